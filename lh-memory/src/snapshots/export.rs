//! Writes a snapshot out as a scratch copy.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind::NotFound;
use std::os::fd::AsFd;
use std::path::Path;

use lh_core::{Error, ErrorKind, Result, SnapshotId};

use super::disk::{self, Doing};
use super::journal::Journal;
use super::session::Release;
use super::tree::Kind;
use super::{SnapshotStore, diff, restore};

impl SnapshotStore {
    /// Writes a snapshot into a new or empty folder.
    ///
    /// The copy lacks what the snapshot left out, such as `.git` and files over the size cap.
    ///
    /// # Errors
    /// [`Invalid`](ErrorKind::Invalid) if `folder` is a file or holds anything,
    /// [`NotFound`](ErrorKind::NotFound) if a file of the snapshot has expired, and as
    /// for [`diff`](Self::diff).
    pub async fn export(&self, snapshot: &SnapshotId, folder: impl AsRef<Path>) -> Result<()> {
        self.download(snapshot).await?;
        let snapshot = snapshot.clone();
        let folder = folder.as_ref().to_owned();
        self.reading(move |store| export(store, &snapshot, &folder)).await
    }

    /// The bytes of one file in a snapshot. No link is followed.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if the snapshot keeps no file at `path`.
    pub async fn file(&self, snapshot: &SnapshotId, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        self.download(snapshot).await?;
        let snapshot = snapshot.clone();
        let path = path.as_ref().to_owned();
        self.reading(move |store| {
            let missing =
                || Error::new(ErrorKind::NotFound, format!("{} is not kept", path.display()));
            let mut hash = store.root_tree(&snapshot)?;
            let mut kind = Kind::Folder;
            for name in &path {
                let is_folder = matches!(kind, Kind::Folder | Kind::Passage);
                let entries = if is_folder { store.tree(&hash)? } else { Vec::new() };
                let (_, node) =
                    entries.into_iter().find(|(it, _)| it == name).ok_or_else(missing)?;
                (hash, kind) = (node.hash, node.kind);
            }
            if kind == Kind::File { store.read(&hash) } else { Err(missing()) }
        })
        .await
    }
}

fn export(store: &SnapshotStore, snapshot: &SnapshotId, folder: &Path) -> Result<()> {
    let refuse = |why: &dyn std::fmt::Display| {
        let folder = folder.display();
        Error::invalid(format!("cannot export to {folder}: {why}; choose a new or empty folder"))
    };
    match fs::read_dir(folder).map(|mut entries| entries.next()) {
        Ok(Some(_)) => return Err(refuse(&"it is not empty")),
        Err(error) if error.kind() != NotFound => return Err(refuse(&error)),
        _ => {}
    }
    let mut paths = Vec::new();
    diff::walk(store, None, store.root_tree(snapshot)?, |it| paths.push(it))?;
    paths.retain(|it| it.new.is_some_and(|node| node.kind != Kind::Oversize));
    for it in &paths {
        let kept = it.new.map_or(Ok(()), |node| store.check_not_expired(&node.hash));
        kept.map_err(|error| error.context(it.path.display()))?;
    }

    let made = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
    let root = disk::open_folder(&made.map_err(|error| refuse(&error))?).doing("open", folder)?;
    let journal = Journal::default();
    let release = Release::default();
    match restore::apply(root.as_fd(), store, &journal, &release, &paths, &BTreeMap::new())?.first()
    {
        Some(stayed) => Err(Error::other(format!("cannot export {stayed}"))),
        None => Ok(()),
    }
}

//! The folder of a copy of a workspace, and all that the store keeps for it.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use lh_core::{Result, RunId};

use super::SnapshotStore;
use super::disk::{self, Doing};
use super::store::make_private;

const PREFIX: &str = "lh-branch-";

/// Dropping it removes the folder, and the copy's journal with it.
pub(super) struct Scratch {
    store: SnapshotStore,
    /// The note, under the original's `branches`, that holds the folder's path.
    note: PathBuf,
    pub(super) run: RunId,
    pub(super) root: PathBuf,
}

impl Scratch {
    pub(super) fn new(store: &SnapshotStore, original: &Path) -> Result<Self> {
        let (notes, run) = (notes(store, original), RunId::random());
        let folder = (tempfile::Builder::new().prefix(PREFIX))
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        let top = folder.and_then(|it| it.keep().canonicalize()).doing("copy", original)?;
        // Build tools take a project's name from its folder's.
        let root = top.join(original.file_name().unwrap_or("work".as_ref()));
        let scratch = Self { store: store.clone(), note: notes.join(run.as_str()), run, root };
        let noted = make_private(&notes)
            .and_then(|()| fs::write(&scratch.note, scratch.root.as_os_str().as_bytes()));
        noted.doing("write", &scratch.note).map(|()| scratch)
    }

    /// Removes the branches that a dead holder of `original` left.
    pub(super) fn clear_leftovers(store: &SnapshotStore, original: &Path) {
        for entry in fs::read_dir(notes(store, original)).into_iter().flatten().flatten() {
            let run = entry.file_name().to_str().and_then(|name| name.parse().ok());
            if let (Some(run), Ok(root)) = (run, fs::read(entry.path())) {
                let root = OsString::from_vec(root).into();
                drop(Self { store: store.clone(), note: entry.path(), run, root });
            }
        }
    }
}

impl Drop for Scratch {
    /// Whatever cannot be removed costs only space.
    fn drop(&mut self) {
        let is_ours = |top: &&Path| {
            top.file_name().is_some_and(|name| name.as_bytes().starts_with(PREFIX.as_bytes()))
        };
        if let Some(top) = self.root.parent().filter(is_ours) {
            let _ = disk::remove_whole(top);
            let _ = fs::remove_dir_all(self.store.workspace(&self.root));
        }
        let _ = fs::remove_file(self.store.journal(&self.run));
        let _ = fs::remove_file(&self.note);
    }
}

fn notes(store: &SnapshotStore, original: &Path) -> PathBuf {
    store.workspace(original).join("branches")
}

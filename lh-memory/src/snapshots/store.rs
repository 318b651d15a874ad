//! The folder that holds snapshots, and reading from it.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hash;
use lh_core::{Change, Error, ErrorKind, Result, RunId, SnapshotId, excerpt};

use super::diff::{self, Difference};
use super::disk::{self, Doing, unblock};
use super::patch;
use super::tree::{self, Entry};

const FORMAT: &str = "longhorizon snapshots 1";
const FORMAT_FILE: &str = "format";
const DRAFT_PREFIX: &str = ".draft-";
const PRIVATE: u32 = 0o700;

/// The snapshots of any number of workspaces and runs. Several processes may share one store.
#[derive(Clone, Debug)]
pub struct SnapshotStore {
    folder: Arc<Path>,
}

impl SnapshotStore {
    /// Opens the store in `folder`, making it if need be. Only its owner can read it.
    ///
    /// # Errors
    /// [`Corrupt`](ErrorKind::Corrupt) if the store's format is unknown, and
    /// [`Invalid`](ErrorKind::Invalid) if the folder holds something else or cannot be made.
    /// A refused folder is left untouched.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let given = folder.as_ref();
        let folder = make_private(given).and_then(|()| given.canonicalize()).map_err(|error| {
            Error::invalid(format!(
                "cannot keep snapshots in {}: {error}; choose a folder that you can write to",
                given.display()
            ))
        })?;
        let store = Self { folder: folder.into() };
        store.check_format()?;
        store.lay_out().doing("prepare the snapshot store", &store.folder)?;
        Ok(store)
    }

    /// Lists every path that differs between two snapshots, a folder before what it holds.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) for an unknown snapshot, and
    /// [`Corrupt`](ErrorKind::Corrupt) for a damaged one.
    pub async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        let (store, from, to) = (self.clone(), from.clone(), to.clone());
        unblock(move || {
            Ok(store.differences(&from, &to)?.iter().filter_map(Difference::change).collect())
        })
        .await
    }

    /// Shows the difference as a unified diff of about `max_bytes` at most.
    ///
    /// Files share the space fairly. Binary and very large files are named, and each cut is marked.
    ///
    /// # Errors
    /// As for [`diff`](Self::diff).
    pub async fn patch(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        max_bytes: usize,
    ) -> Result<String> {
        let (store, from, to) = (self.clone(), from.clone(), to.clone());
        unblock(move || patch::render(&store, &store.differences(&from, &to)?, max_bytes)).await
    }

    fn check_format(&self) -> Result<()> {
        let path = self.folder.join(FORMAT_FILE);
        // Listed first, since a process that is making the store adds nothing before its format.
        let is_unused = fs::read_dir(&self.folder)
            .doing("list", &self.folder)?
            .flatten()
            .all(|entry| entry.file_name().as_bytes().starts_with(DRAFT_PREFIX.as_bytes()));
        if is_unused {
            return write_durably(&path, format!("{FORMAT}\n").as_bytes());
        }
        if !path.is_file() {
            return Err(Error::invalid(format!(
                "{} holds other files and is not a snapshot store; choose a new or empty folder",
                self.folder.display()
            )));
        }
        match String::from_utf8_lossy(&fs::read(&path).doing("read", &path)?).trim() {
            FORMAT => Ok(()),
            other => Err(Error::new(
                ErrorKind::Corrupt,
                format!(
                    "the snapshot store {} has the format {:?}, and this version reads only \
                     {FORMAT:?}; upgrade, or choose another folder",
                    self.folder.display(),
                    excerpt(other, 80)
                ),
            )),
        }
    }

    fn lay_out(&self) -> io::Result<()> {
        if fs::metadata(&self.folder)?.permissions().mode() & 0o077 != 0 {
            fs::set_permissions(&self.folder, Permissions::from_mode(PRIVATE))?;
        }
        let parts = [self.objects(), self.folder.join("runs"), self.workspaces()];
        if parts.iter().all(|part| part.is_dir()) {
            return Ok(());
        }
        parts.iter().try_for_each(|part| make_private(part))?;
        self.folder.ancestors().take(2).flat_map(File::open).try_for_each(|it| it.sync_all())
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    pub(super) fn object(&self, hash: &Hash) -> PathBuf {
        let hex = hash.to_hex();
        let (group, name) = hex.split_at(2);
        self.objects().join(group).join(name)
    }

    pub(super) fn journal(&self, run: &RunId) -> PathBuf {
        self.folder.join("runs").join(run.as_str())
    }

    pub(super) fn workspaces(&self) -> PathBuf {
        self.folder.join("workspaces")
    }

    /// The folder for what belongs to the workspace at `root`.
    pub(super) fn workspace(&self, root: &Path) -> PathBuf {
        self.workspaces().join(&blake3::hash(root.as_os_str().as_bytes()).to_hex()[..32])
    }

    /// The hash of a snapshot's root tree.
    pub(super) fn root_tree(&self, id: &SnapshotId) -> Result<Hash> {
        Hash::from_hex(id.as_str()).ok().filter(|hash| self.object(hash).exists()).ok_or_else(
            || {
                let message = format!("there is no snapshot {id} in {}", self.folder.display());
                Error::new(ErrorKind::NotFound, message)
            },
        )
    }

    pub(super) fn differences(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
    ) -> Result<Vec<Difference>> {
        let mut all = Vec::new();
        diff::walk(self, Some(self.root_tree(from)?), self.root_tree(to)?, |it| all.push(it))?;
        Ok(all)
    }

    /// Copies an object out, and fails at the end unless its bytes match its hash.
    pub(super) fn copy(&self, hash: &Hash, to: impl Write) -> Result<()> {
        let path = self.object(hash);
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(self.damaged(hash, "is missing"));
            }
            file => file.doing("open", &path)?,
        };
        if disk::copy_hashing(file, to).doing("copy", &path)? == *hash {
            Ok(())
        } else {
            Err(self.damaged(hash, "does not match its hash"))
        }
    }

    pub(super) fn read(&self, hash: &Hash) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(hash, &mut bytes).map(|()| bytes)
    }

    pub(super) fn verify(&self, hash: &Hash) -> Result<()> {
        self.copy(hash, io::sink())
    }

    pub(super) fn tree(&self, hash: &Hash) -> Result<Vec<Entry>> {
        tree::decode(&self.read(hash)?).ok_or_else(|| self.damaged(hash, "is not a folder's tree"))
    }

    fn damaged(&self, hash: &Hash, how: &str) -> Error {
        let message = format!(
            "the snapshot store is damaged: {} {how}; bring it back from a backup, or start a \
             new run with a new store",
            self.object(hash).display()
        );
        Error::new(ErrorKind::Corrupt, message)
    }
}

pub(super) fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)
}

/// Puts a whole file in place, or none of it.
pub(super) fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)?;
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().doing("write", path)
}

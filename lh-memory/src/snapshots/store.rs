//! The folder that holds snapshots, and reading from it.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use blake3::Hash;
use lh_core::{Change, ContextStore, Error, ErrorKind, Result, RunId, SnapshotId, excerpt};

use super::diff::{self, Difference};
use super::disk::{self, Doing, Flush, unblock};
use super::packs::Packs;
use super::patch;
use super::patch::Generated;
use super::session::Release;
use super::sharing::Shared;
use super::store_lock::StoreLock;
use super::tree::{self, Entry};

/// A store keeps the first format until it has a pack, which older versions could not read.
const FORMAT: &str = "longhorizon snapshots 1";
const FORMAT_WITH_PACKS: &str = "longhorizon snapshots 2";
const FORMAT_FILE: &str = "format";
pub(super) const DRAFT_PREFIX: &str = ".draft-";
const PRIVATE: u32 = 0o700;

/// The snapshots of any number of workspaces and runs. Several processes may share one store.
#[derive(Clone, Debug)]
pub struct SnapshotStore {
    folder: Arc<Path>,
    shared: Option<Shared>,
    packs: Arc<Packs>,
    are_groups_durable: Arc<AtomicBool>,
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
        let packs = Arc::new(Packs::new(folder.join("packs")));
        let store =
            Self { folder: folder.into(), shared: None, packs, are_groups_durable: Arc::default() };
        store.check_format()?;
        store.lay_out().doing("prepare the snapshot store", &store.folder)?;
        Ok(store)
    }

    /// Fetches snapshots that this folder lacks from the blobs of a store that many machines share.
    #[must_use]
    pub fn with_shared(self, store: impl ContextStore + 'static) -> Self {
        Self { shared: Some(Shared(Arc::new(store))), ..self }
    }

    /// Lists every path that differs between two snapshots, a folder before what it holds.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) for an unknown or collected snapshot, and
    /// [`Corrupt`](ErrorKind::Corrupt) for a damaged one.
    pub async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        self.with_differences(from, to, |_, differences| {
            Ok(differences.iter().filter_map(Difference::change).collect())
        })
        .await
    }

    /// Shows the difference as a unified diff of about `max_bytes` at most.
    ///
    /// Files share the space fairly. Binary, very large and expired files are named, and each cut
    /// is marked.
    ///
    /// # Errors
    /// As for [`diff`](Self::diff).
    pub async fn patch(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        max_bytes: usize,
    ) -> Result<String> {
        self.render_patch(from, to, max_bytes, Generated::Quoted).await
    }

    pub(super) async fn render_patch(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        max_bytes: usize,
        generated: Generated,
    ) -> Result<String> {
        self.with_differences(from, to, move |store, differences| {
            patch::render(store, &differences, max_bytes, generated)
        })
        .await
    }

    /// Does blocking work on all that differs between two snapshots.
    pub(super) async fn with_differences<T: Send + 'static>(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        work: impl FnOnce(&Self, Vec<Difference>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.download(from).await?;
        self.download(to).await?;
        let from = from.clone();
        let to = to.clone();
        self.reading(move |store| work(store, store.differences(&from, &to)?)).await
    }

    /// Does blocking work during which no object is removed.
    pub(super) async fn reading<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.clone();
        unblock(move || {
            let _store_lock = StoreLock::shared(&store, &Release::default())?;
            work(&store)
        })
        .await
    }

    fn check_format(&self) -> Result<()> {
        let path = self.folder.join(FORMAT_FILE);
        // Listed first, since a process that is making the store adds nothing before its format.
        let is_unused = fs::read_dir(&self.folder)
            .doing("list", &self.folder)?
            .flatten()
            .all(|entry| is_draft(&entry.path()));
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
            FORMAT | FORMAT_WITH_PACKS => Ok(()),
            other => Err(Error::new(
                ErrorKind::Corrupt,
                format!(
                    "the snapshot store {} has the format {:?}, and this version reads only up to \
                     {FORMAT_WITH_PACKS:?}; upgrade, or choose another folder",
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
        let parts = [self.objects(), self.runs(), self.workspaces()];
        if parts.iter().all(|part| part.is_dir()) {
            return Ok(());
        }
        parts.iter().try_for_each(|part| make_private(part))?;
        self.folder.ancestors().take(2).flat_map(File::open).try_for_each(|it| it.sync_all())
    }

    /// Makes sure that these folders of objects exist durably.
    ///
    /// All are made at once: a real workspace soon needs all, and later snapshots are spared a sync.
    pub(super) fn prepare_groups(&self, groups: &BTreeSet<PathBuf>) -> io::Result<()> {
        if self.are_groups_durable.load(Ordering::Acquire) && groups.iter().all(|it| it.is_dir()) {
            return Ok(());
        }
        self.are_groups_durable.store(false, Ordering::Release);
        let objects = self.objects();
        let flush = Flush::default();
        (0..=u8::MAX).try_for_each(|group| make_private(&objects.join(format!("{group:02x}"))))?;
        flush.add(File::open(objects)?)?;
        flush.finish().map(|()| self.are_groups_durable.store(true, Ordering::Release))
    }

    pub(super) fn packs(&self) -> &Packs {
        &self.packs
    }

    /// Puts a finished pack in place. It is durable once its folder has been synced.
    pub(super) fn add_pack(&self, draft: &Path, name: &Hash) -> io::Result<()> {
        let format = self.folder.join(FORMAT_FILE);
        make_private(self.packs.folder())?;
        if fs::read_to_string(&format)?.trim() != FORMAT_WITH_PACKS {
            write_whole(&format, format!("{FORMAT_WITH_PACKS}\n").as_bytes())?;
        }
        // Another process may have made the folder, and not synced that yet.
        File::open(&self.folder)?.sync_all()?;
        fs::rename(draft, self.packs.folder().join(name.to_hex().as_str()))?;
        self.packs.forget();
        Ok(())
    }

    pub(super) fn shared(&self) -> Option<&dyn ContextStore> {
        self.shared.as_ref().map(|shared| &*shared.0)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    /// Where an object is, if it has a file of its own.
    pub(super) fn object(&self, hash: &Hash) -> PathBuf {
        let hex = hash.to_hex();
        let (group, name) = hex.split_at(2);
        self.objects().join(group).join(name)
    }

    /// An object's size, or 0 if the store lacks it.
    pub(super) fn size(&self, hash: &Hash) -> u64 {
        self.stored_size(hash).unwrap_or(0)
    }

    pub(super) fn contains(&self, hash: &Hash) -> bool {
        self.stored_size(hash).is_some()
    }

    fn stored_size(&self, hash: &Hash) -> Option<u64> {
        if let Ok(status) = self.object(hash).metadata() {
            return Some(status.len());
        }
        let (_, entry) = self.packs.find(hash).ok()??;
        Some(entry.length.into())
    }

    pub(super) fn expired(&self) -> PathBuf {
        self.folder.join("expired")
    }

    pub(super) fn expiry_note(&self, hash: &Hash) -> PathBuf {
        self.expired().join(hash.to_hex().as_str())
    }

    pub(super) fn check_not_expired(&self, hash: &Hash) -> Result<()> {
        if !self.expiry_note(hash).exists() || self.contains(hash) {
            return Ok(());
        }
        let message = "this version expired, to keep its run's snapshots within their size limit; \
                       choose a later snapshot";
        Err(Error::new(ErrorKind::NotFound, message))
    }

    pub(super) fn runs(&self) -> PathBuf {
        self.folder.join("runs")
    }

    pub(super) fn journal(&self, run: &RunId) -> PathBuf {
        self.runs().join(run.as_str())
    }

    pub(super) fn unheld(&self) -> PathBuf {
        self.folder.join("unheld")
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
                let message = format!(
                    "there is no snapshot {id} in {}; garbage collection may have freed it",
                    self.folder.display()
                );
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
                return self.copy_packed(hash, to);
            }
            file => file.doing("open", &path)?,
        };
        if disk::copy_hashing(file, to).doing("copy", &path)? != *hash {
            return Err(damaged(&path, "does not match its hash"));
        }
        Ok(())
    }

    fn copy_packed(&self, hash: &Hash, mut to: impl Write) -> Result<()> {
        let Some((bytes, pack)) = self.packs.read(hash).doing("read", self.packs.folder())? else {
            self.check_not_expired(hash)?;
            return Err(damaged(&self.object(hash), "is missing"));
        };
        if blake3::hash(&bytes) != *hash {
            return Err(damaged(&pack, "holds an object that does not match its hash"));
        }
        to.write_all(&bytes).doing("copy from", &pack)
    }

    pub(super) fn read(&self, hash: &Hash) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(hash, &mut bytes).map(|()| bytes)
    }

    pub(super) fn verify(&self, hash: &Hash) -> Result<()> {
        self.copy(hash, io::sink())
    }

    pub(super) fn tree(&self, hash: &Hash) -> Result<Vec<Entry>> {
        let entries = tree::decode(&self.read(hash)?);
        entries.ok_or_else(|| damaged(&self.object(hash), "is not a folder's tree"))
    }
}

fn damaged(file: &Path, how: &str) -> Error {
    let message = format!(
        "the snapshot store is damaged: {} {how}; bring it back from a backup, or start a \
         new run with a new store",
        file.display()
    );
    Error::new(ErrorKind::Corrupt, message)
}

pub(super) fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)
}

/// Whether this is what [`write_durably`] leaves if it is cut short.
pub(super) fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
}

/// Puts a whole file in place, or none of it.
pub(super) fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, bytes).doing("write", path)
}

fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    File::open(folder)?.sync_all()
}

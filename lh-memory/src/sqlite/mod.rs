//! The [`ContextStore`] that keeps runs in one SQLite file.

mod blobs;
mod database;
mod failure;
mod inbox;
mod ledger;
mod locks;
mod readers;
mod writer;

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use async_trait::async_trait;
use lh_core::{
    BlobId, ContextStore, Error, Guard, Lease, Mail, Record, Result, RunEntry, RunId, descriptors,
};
use rusqlite::Connection;
use tokio::sync::Semaphore;

use self::failure::Fallible;
use self::locks::Locks;
use self::readers::Readers;
use self::writer::Writer;

const MAX_READERS: usize = 4;
/// A lease holds a descriptor, and is refused unless this many are left for the live runs' work.
const SPARE_DESCRIPTORS: u64 = 96;

/// A [`ContextStore`] in one SQLite file, which several processes may use at once.
///
/// A write returns once it is on the disk, and writes that wait together share one commit. Only an
/// [unsynced append](ContextStore::append_unsynced) returns sooner: if it is small and the file is
/// free, the caller's own thread hands it to the operating system. Every
/// record has a checksum, so damage is reported by run and position. A lease ends the moment that
/// its process dies.
///
/// Keep the file on a local disk: neither SQLite's write-ahead log nor the locks, which live in a
/// folder beside it, work across machines. Clones share their connections.
///
/// ```
/// use lh_core::ContextStore;
/// use lh_memory::sqlite::SqliteStore;
///
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// # let folder = tempfile::tempdir()?;
/// let store = SqliteStore::open(folder.path().join("state/runs.db")).await?;
/// assert!(store.list().await?.is_empty());
/// # Ok::<(), lh_core::Error>(())
/// # })?;
/// # Ok::<(), lh_core::Error>(())
/// ```
#[derive(Clone)]
pub struct SqliteStore {
    shared: Arc<Shared>,
}

struct Shared {
    path: PathBuf,
    locks: Locks,
    read_turns: Arc<Semaphore>,
    // Dropped before `writer`, whose thread then closes every connection off the runtime.
    readers: Arc<Readers>,
    writer: Writer,
}

impl Shared {
    fn entry(&self, connection: &Connection, run: RunId) -> RunEntry {
        // Looking on both sides keeps a run that starts or ends now from seeming dead.
        let was_leased = self.locks.is_held(&run);
        let ends = ledger::ends(connection, &run).map_err(|failure| failure.explain(&self.path));
        let leased = was_leased || self.locks.is_held(&run);
        RunEntry::new(run, ends, leased)
    }
}

impl SqliteStore {
    /// Opens the store at `path`. A missing file and its folders are created, private to the owner.
    ///
    /// # Errors
    /// If the file cannot be opened, is not a store, or is in a newer format. It is then left as
    /// it was.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        off_runtime(move || Self::connect(&path)).await
    }

    /// As [`open`](Self::open), but gives a clone of the store that this call has open for the same
    /// file, if there is one. Any number of callers then cost one store's descriptors.
    pub async fn open_shared(path: impl AsRef<Path>) -> Result<Self> {
        static OPEN: Mutex<Vec<(FileId, Weak<Shared>)>> = Mutex::new(Vec::new());

        let path = path.as_ref().to_owned();
        off_runtime(move || {
            let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
            open.retain(|(_, store)| store.strong_count() > 0);
            let wanted = file_id(&path);
            let known = open.iter().find(|(file, _)| Some(file) == wanted.as_ref());
            if let Some(shared) = known.and_then(|(_, store)| store.upgrade()) {
                return Ok(Self { shared });
            }
            let store = Self::connect(&path)?;
            open.extend(file_id(&path).map(|file| (file, Arc::downgrade(&store.shared))));
            Ok(store)
        })
        .await
    }

    fn connect(path: &Path) -> Result<Self> {
        let (path, connection) = database::open(path)?;
        let readers = Arc::new(Readers::default());
        let shared = Shared {
            locks: Locks::beside(&path),
            read_turns: Arc::new(Semaphore::new(MAX_READERS)),
            writer: Writer::start(connection, &path, readers.clone())?,
            readers,
            path,
        };
        Ok(Self { shared: Arc::new(shared) })
    }

    async fn keep_blob(&self, owner: Option<RunId>, id: &BlobId, bytes: &[u8]) -> Result<()> {
        let id = id.clone();
        let bytes = bytes.to_vec();
        let put =
            move |connection: &Connection| blobs::put(connection, owner.as_ref(), &id, &bytes);
        self.shared.writer.write(put).await
    }

    async fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Fallible<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.shared.clone();
        let turn = shared.read_turns.clone().acquire_owned().await;
        off_runtime(move || {
            let _turn = turn;
            shared
                .readers
                .query(&shared.path, query)
                .map_err(|failure| failure.explain(&shared.path))
        })
        .await
    }
}

/// A file's real path and inode. A file that was replaced is another.
type FileId = (PathBuf, u64);

fn file_id(path: &Path) -> Option<FileId> {
    Some((path.canonicalize().ok()?, path.metadata().ok()?.ino()))
}

async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let stopped = |error| Error::other(format!("the store's work was cut short: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(stopped)?
}

#[async_trait]
impl ContextStore for SqliteStore {
    async fn acquire(&self, run: &RunId) -> Result<Lease> {
        let locks = self.shared.locks.clone();
        let run = run.clone();
        let (lock, run) = off_runtime(move || {
            descriptors::admit_run(SPARE_DESCRIPTORS)?;
            Ok((locks.take(&run)?, run))
        })
        .await?;
        // The write owns the lock, so that a dropped call cannot fence the run's next owner.
        let grant = move |connection: &Connection| {
            let token = ledger::next_token(connection, &run)?;
            Ok(Lease::new(run, token, Guard::new(lock)))
        };
        self.shared.writer.write(grant).await
    }

    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        let batch = ledger::Batch::new(lease, records)?;
        self.shared.writer.write(move |connection| batch.append(connection)).await
    }

    async fn append_unsynced(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        let batch = ledger::Batch::new(lease, records)?;
        let writer = &self.shared.writer;
        if batch.is_small() && writer.try_write_unsynced(|connection| batch.insert(connection)) {
            return Ok(());
        }
        // It then shares the sync of whoever is writing, or learns why it failed.
        writer.write(move |connection| batch.append(connection)).await
    }

    async fn ids_starting_with(&self, prefix: &str) -> Result<Vec<RunId>> {
        let prefix = prefix.to_owned();
        self.query(move |connection| ledger::runs_starting_with(connection, &prefix)).await
    }

    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
        let run = run.clone();
        self.query(move |connection| ledger::read(connection, &run, from, limit)).await
    }

    async fn list(&self) -> Result<Vec<RunEntry>> {
        let store = self.clone();
        self.query(move |connection| {
            let runs = ledger::runs(connection)?.into_iter();
            Ok(runs.map(|run| store.shared.entry(connection, run)).collect())
        })
        .await
    }

    async fn entry(&self, run: &RunId) -> Result<RunEntry> {
        let store = self.clone();
        let run = run.clone();
        self.query(move |connection| {
            ledger::known_length(connection, &run).map(|_| store.shared.entry(connection, run))
        })
        .await
    }

    async fn page(&self, before: Option<u64>, limit: usize) -> Result<Vec<(u64, RunEntry)>> {
        let store = self.clone();
        self.query(move |connection| {
            let runs = ledger::page(connection, before, limit)?.into_iter();
            Ok(runs.map(|(number, run)| (number, store.shared.entry(connection, run))).collect())
        })
        .await
    }

    async fn delete(&self, lease: &Lease) -> Result<()> {
        let run = lease.run().clone();
        let token = lease.token();
        let delete = move |connection: &Connection| {
            ledger::delete(connection, &run, token)?;
            blobs::disown(connection, &run)
        };
        self.shared.writer.write(delete).await?;
        // The log still has the pages as they were.
        self.query(|connection| Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?))
            .await
    }

    async fn put_blob_of(&self, run: &RunId, id: &BlobId, bytes: &[u8]) -> Result<()> {
        self.keep_blob(Some(run.clone()), id, bytes).await
    }

    async fn inherit_blobs(&self, heir: &RunId, run: &RunId) -> Result<()> {
        let heir = heir.clone();
        let run = run.clone();
        self.shared.writer.write(move |connection| blobs::inherit(connection, &heir, &run)).await
    }

    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
        self.keep_blob(None, id, bytes).await
    }

    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        let id = id.clone();
        self.query(move |connection| blobs::get(connection, &id)).await
    }

    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
        let run = run.clone();
        let json = serde_json::to_string(mail)?;
        self.shared.writer.write(move |connection| inbox::post(connection, &run, &json)).await
    }

    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
        let Shared { writer, readers, path, .. } = &*self.shared;
        let read = |connection: &Connection| inbox::read(connection, run, skip);
        // The writer's connection has the pages at hand, where another must read them after each write.
        if let Some(mail) = writer.glance(read).or_else(|| readers.glance(path, read)) {
            return Ok(mail);
        }
        let run = run.clone();
        self.query(move |connection| inbox::read(connection, &run, skip)).await
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore").field("path", &self.shared.path).finish_non_exhaustive()
    }
}

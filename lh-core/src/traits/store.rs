use std::fmt;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Awaited, BlobId, Error, ErrorKind, Event, Guard, Record, Result, RunId, Setup, Status,
};

/// Keeps ledgers, blobs and inboxes.
///
/// Keep a record as its [JSON](Record::to_json), and mail through serde. `store_conformance`, in the
/// feature `testing`, holds an implementation to the rules stated here.
///
/// ```
/// use lh_core::*;
///
/// /// Prints what is recorded in another store.
/// struct Printing<S>(S);
///
/// #[async_trait]
/// impl<S: ContextStore> ContextStore for Printing<S> {
///     async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
///         self.0.append(lease, records).await?;
///         records.iter().filter_map(|it| it.event().describe()).for_each(|it| println!("{it}"));
///         Ok(())
///     }
///     async fn acquire(&self, run: &RunId) -> Result<Lease> {
///         self.0.acquire(run).await
///     }
///     async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
///         self.0.read(run, from, limit).await
///     }
///     async fn list(&self) -> Result<Vec<RunEntry>> {
///         self.0.list().await
///     }
///     async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
///         self.0.put_blob(id, bytes).await
///     }
///     async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
///         self.0.blob(id).await
///     }
///     async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
///         self.0.post(run, mail).await
///     }
///     async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
///         self.0.inbox(run, skip).await
///     }
/// }
///
/// # #[tokio::main] async fn main() {
/// testing::store_conformance(&Printing(MemoryStore::new())).await;
/// # }
/// ```
#[async_trait]
pub trait ContextStore: Send + Sync {
    /// Takes the sole right to append to a run, which need not exist yet.
    ///
    /// Fails with [`Busy`](ErrorKind::Busy) while another lease on it is alive. Each lease
    /// on a run has a greater token than those before it.
    async fn acquire(&self, run: &RunId) -> Result<Lease>;

    /// Adds all of the records or none, and returns once they are durable.
    ///
    /// Fails with [`Busy`](ErrorKind::Busy) if a later lease was granted, and with
    /// [`Invalid`](ErrorKind::Invalid) unless their positions continue the ledger.
    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()>;

    /// As [`append`](Self::append), for records that a power cut may lose. On return they must
    /// still be readable by all, and survive the death of this process. The run's next `append`
    /// must make them durable along with its own.
    ///
    /// The default is `append`.
    async fn append_unsynced(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        self.append(lease, records).await
    }

    /// Reads up to `limit` records, starting at position `from`. Fewer means the end was reached.
    ///
    /// Fails with [`NotFound`](ErrorKind::NotFound) for a run with no records, and with
    /// [`Corrupt`](ErrorKind::Corrupt) for a damaged or missing record, which it names.
    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>>;

    /// Lists the runs that have records, in the order of their first appends. A damaged run must not
    /// hide the others.
    async fn list(&self) -> Result<Vec<RunEntry>>;

    /// One run of the [`list`](Self::list), or fails with [`NotFound`](ErrorKind::NotFound).
    ///
    /// The default reads the whole list.
    async fn entry(&self, run: &RunId) -> Result<RunEntry> {
        let found = self.list().await?.into_iter().find(|entry| entry.run() == run);
        found.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no run {run}")))
    }

    /// The runs of the [`list`](Self::list) whose id starts with `prefix`, in any order.
    ///
    /// The default reads the whole list.
    async fn ids_starting_with(&self, prefix: &str) -> Result<Vec<RunId>> {
        let ids = self.list().await?.into_iter().map(|entry| entry.run);
        Ok(ids.filter(|id| id.as_str().starts_with(prefix)).collect())
    }

    /// Up to `limit` runs, newest first, each with a number that grows with every new run. With
    /// `before`, only those whose number is lower.
    ///
    /// The default reads the whole list. A store that can [delete](Self::delete) needs its own, so
    /// that numbers do not shift.
    async fn page(&self, before: Option<u64>, limit: usize) -> Result<Vec<(u64, RunEntry)>> {
        let mut all: Vec<_> = (0..before.unwrap_or(u64::MAX)).zip(self.list().await?).collect();
        all.reverse();
        all.truncate(limit);
        Ok(all)
    }

    /// Removes the leased run's ledger and inbox, and the blobs that [only it](Self::put_blob_of)
    /// stored. Its id is then free, and its leases' tokens go on growing.
    ///
    /// By default it fails with [`Invalid`](ErrorKind::Invalid).
    async fn delete(&self, _lease: &Lease) -> Result<()> {
        Err(Error::invalid("this store cannot delete runs"))
    }

    /// As [`put_blob`](Self::put_blob), for bytes that may go once every run that stored them is
    /// [deleted](Self::delete). A blob that was also stored for no run stays.
    async fn put_blob_of(&self, _run: &RunId, id: &BlobId, bytes: &[u8]) -> Result<()> {
        self.put_blob(id, bytes).await
    }

    /// Makes `heir` an owner of every blob [of](Self::put_blob_of) `run`, so that a fork outlives
    /// the deletion of its parent.
    async fn inherit_blobs(&self, _heir: &RunId, _run: &RunId) -> Result<()> {
        Ok(())
    }

    /// Stores bytes durably under their id. Storing them again is harmless.
    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()>;

    /// Reads a blob, or fails with [`NotFound`](ErrorKind::NotFound).
    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>>;

    /// Adds mail durably to the end of a run's inbox. It needs no lease.
    ///
    /// Fails with [`NotFound`](ErrorKind::NotFound) for a run with no records.
    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()>;

    /// Reads a run's inbox in order, leaving out its first `skip` items.
    ///
    /// Nothing is ever removed: the ledger counts what was taken, so each item is taken once.
    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>>;
}

for_box_and_arc!(impl ContextStore {
    async fn acquire(&self, run: &RunId) -> Result<Lease> {
        (**self).acquire(run).await
    }
    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        (**self).append(lease, records).await
    }
    async fn append_unsynced(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        (**self).append_unsynced(lease, records).await
    }
    async fn ids_starting_with(&self, prefix: &str) -> Result<Vec<RunId>> {
        (**self).ids_starting_with(prefix).await
    }
    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
        (**self).read(run, from, limit).await
    }
    async fn list(&self) -> Result<Vec<RunEntry>> {
        (**self).list().await
    }
    async fn entry(&self, run: &RunId) -> Result<RunEntry> {
        (**self).entry(run).await
    }
    async fn page(&self, before: Option<u64>, limit: usize) -> Result<Vec<(u64, RunEntry)>> {
        (**self).page(before, limit).await
    }
    async fn delete(&self, lease: &Lease) -> Result<()> {
        (**self).delete(lease).await
    }
    async fn put_blob_of(&self, run: &RunId, id: &BlobId, bytes: &[u8]) -> Result<()> {
        (**self).put_blob_of(run, id, bytes).await
    }
    async fn inherit_blobs(&self, heir: &RunId, run: &RunId) -> Result<()> {
        (**self).inherit_blobs(heir, run).await
    }
    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
        (**self).put_blob(id, bytes).await
    }
    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        (**self).blob(id).await
    }
    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
        (**self).post(run, mail).await
    }
    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
        (**self).inbox(run, skip).await
    }
});

/// The sole right to append to a run. It ends when dropped, or when its process dies.
pub struct Lease {
    run: RunId,
    token: u64,
    _guard: Guard,
}

impl Lease {
    /// A lease with its fencing token, and a guard that frees the run when dropped.
    pub fn new(run: RunId, token: u64, guard: Guard) -> Self {
        Self { run, token, _guard: guard }
    }

    /// The leased run.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// The fencing token.
    pub fn token(&self) -> u64 {
        self.token
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease").field("run", &self.run).field("token", &self.token).finish()
    }
}

/// Something sent to a run from outside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mail {
    /// Words from the user: steering, an answer or a follow-up.
    #[non_exhaustive]
    Message {
        /// The words.
        text: String,
        /// The ledger's length when they were sent, so that they cannot answer a later question.
        sent_at: u64,
    },
    /// A request to pause or stop.
    #[non_exhaustive]
    Halt {
        /// How the run should end.
        status: Status,
        /// The ledger's length when it was sent, so that it cannot end a later resume.
        sent_at: u64,
    },
    /// An event, for a wait to take. It never resumes a run that has ended.
    #[non_exhaustive]
    Event {
        /// Its name.
        name: String,
        /// Its data.
        data: String,
    },
}

impl Mail {
    /// A message from someone who has seen the ledger's first `sent_at` records.
    pub fn message(text: impl Into<String>, sent_at: u64) -> Self {
        Self::Message { text: text.into(), sent_at }
    }

    /// Whether it is an [event](Self::Event), which is no person's word.
    pub fn is_event(&self) -> bool {
        matches!(self, Self::Event { .. })
    }
}

/// One run in a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunEntry {
    run: RunId,
    ends: Result<(Record, Record)>,
    leased: bool,
}

impl RunEntry {
    /// An entry from the run's first and last records, or from the error that reading them gave.
    pub fn new(run: RunId, ends: Result<(Record, Record)>, leased: bool) -> Self {
        Self { run, ends, leased }
    }

    /// The run.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// The ledger's first record, which holds the run's [`Setup`].
    pub fn first(&self) -> Result<&Record> {
        self.ends.as_ref().map(|(first, _)| first).map_err(Clone::clone)
    }

    /// What the run was started with, such as its goal, folder and metadata.
    pub fn setup(&self) -> Result<&Setup> {
        match self.first()?.event() {
            Event::Created { setup, .. } => Ok(setup),
            _ => Err(Record::damaged(&self.run, 0, "it does not create the run")),
        }
    }

    /// The ledger's last record.
    pub fn last(&self) -> Result<&Record> {
        self.ends.as_ref().map(|(_, last)| last).map_err(Clone::clone)
    }

    /// Whether some process is working on the run, or holds it open for an answer.
    pub fn is_live(&self) -> bool {
        self.leased
    }

    /// What the run is waiting for, or was when its owner died.
    pub fn awaited(&self) -> Option<&Awaited> {
        match self.last().ok()?.event() {
            Event::Awaiting { awaited } => Some(awaited),
            _ => None,
        }
    }

    /// How the run ended, or `None` while it runs. One whose owner died is `interrupted`.
    pub fn status(&self) -> Option<Status> {
        match self.last().map(Record::event) {
            Ok(Event::Ended { status, .. }) => Some(*status),
            _ if self.leased => None,
            Ok(_) => Some(Status::Interrupted),
            Err(_) => Some(Status::Failed),
        }
    }
}

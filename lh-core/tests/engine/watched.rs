//! A store that counts its use, and can fail at a chosen commit.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use lh_core::*;

#[derive(Clone, Default)]
pub(crate) struct WatchedStore {
    inner: MemoryStore,
    appends: Arc<AtomicUsize>,
    reads: Arc<AtomicUsize>,
    synced: Arc<Mutex<Vec<Event>>>,
    fault: Option<(usize, Fault)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// The commit fails, and nothing of it is stored.
    Refuse,
    /// The commit is stored, and reported as failed.
    LoseReply,
    /// The engine is to be dropped while it waits for a commit that is not stored.
    HangBefore,
    /// The same, once the commit is stored.
    HangAfter,
}

impl WatchedStore {
    pub(crate) fn failing_at(commit: usize, fault: Fault) -> Self {
        Self { fault: Some((commit, fault)), ..Self::default() }
    }

    pub(crate) fn appends(&self) -> usize {
        self.appends.load(SeqCst)
    }

    pub(crate) fn reads(&self) -> usize {
        self.reads.load(SeqCst)
    }

    /// The last event of each commit that was synced.
    pub(crate) fn synced(&self) -> Vec<Event> {
        self.synced.lock().unwrap().clone()
    }
}

#[async_trait]
impl ContextStore for WatchedStore {
    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        self.append_unsynced(lease, records).await?;
        self.synced.lock().unwrap().extend(records.last().map(|record| record.event().clone()));
        Ok(())
    }

    async fn append_unsynced(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        let commit = self.appends.fetch_add(1, SeqCst);
        let Some((_, fault)) = self.fault.filter(|(at, _)| *at == commit) else {
            return self.inner.append(lease, records).await;
        };
        if matches!(fault, Fault::LoseReply | Fault::HangAfter) {
            self.inner.append(lease, records).await?;
        }
        match fault {
            Fault::Refuse | Fault::LoseReply => Err(Error::other("the disk is full")),
            Fault::HangBefore | Fault::HangAfter => std::future::pending().await,
        }
    }

    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
        self.reads.fetch_add(1, SeqCst);
        self.inner.read(run, from, limit).await
    }

    async fn acquire(&self, run: &RunId) -> Result<Lease> {
        self.inner.acquire(run).await
    }

    async fn list(&self) -> Result<Vec<RunEntry>> {
        self.inner.list().await
    }

    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
        self.inner.put_blob(id, bytes).await
    }

    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        self.inner.blob(id).await
    }

    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
        self.inner.post(run, mail).await
    }

    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
        self.inner.inbox(run, skip).await
    }
}

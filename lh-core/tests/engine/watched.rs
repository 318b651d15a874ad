//! A store that counts its use.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use lh_core::*;

#[derive(Clone, Default)]
pub(crate) struct WatchedStore {
    inner: MemoryStore,
    appends: Arc<AtomicUsize>,
    reads: Arc<AtomicUsize>,
}

impl WatchedStore {
    pub(crate) fn appends(&self) -> usize {
        self.appends.load(SeqCst)
    }

    pub(crate) fn reads(&self) -> usize {
        self.reads.load(SeqCst)
    }
}

#[async_trait]
impl ContextStore for WatchedStore {
    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        self.appends.fetch_add(1, SeqCst);
        self.inner.append(lease, records).await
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

use std::sync::{Arc, Mutex, Weak};

use async_trait::async_trait;
use foldhash::HashMap;

use crate::sync::lock;
use crate::{
    BlobId, ContextStore, Error, ErrorKind, Guard, Lease, Mail, Record, Result, RunEntry, RunId,
};

/// A [`ContextStore`] that lasts as long as the process. Clones share their content.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    content: Arc<Mutex<Content>>,
}

#[derive(Debug, Default)]
struct Content {
    runs: HashMap<RunId, Run>,
    order: Vec<RunId>,
    blobs: HashMap<BlobId, Vec<u8>>,
}

#[derive(Debug, Default)]
struct Run {
    records: Vec<Record>,
    inbox: Vec<Mail>,
    token: u64,
    holder: Weak<()>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn with_run<T>(&self, run: &RunId, then: impl FnOnce(&mut Run) -> T) -> Result<T> {
        match lock(&self.content).runs.get_mut(run) {
            Some(found) if !found.records.is_empty() => Ok(then(found)),
            _ => Err(Error::new(ErrorKind::NotFound, format!("there is no run {run}"))),
        }
    }
}

fn tail<T>(items: &[T], skip: u64) -> &[T] {
    usize::try_from(skip).ok().and_then(|skip| items.get(skip..)).unwrap_or_default()
}

#[async_trait]
impl ContextStore for MemoryStore {
    async fn acquire(&self, run: &RunId) -> Result<Lease> {
        let mut content = lock(&self.content);
        let entry = content.runs.entry(run.clone()).or_default();
        if entry.holder.strong_count() > 0 {
            return Err(Error::new(ErrorKind::Busy, format!("run {run} is already running")));
        }
        let holder = Arc::new(());
        entry.holder = Arc::downgrade(&holder);
        entry.token += 1;
        Ok(Lease::new(run.clone(), entry.token, Guard::new(holder)))
    }

    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        let run = lease.run();
        let content = &mut *lock(&self.content);
        let Some(entry) = content.runs.get_mut(run).filter(|entry| entry.token == lease.token())
        else {
            return Err(Error::new(ErrorKind::Busy, format!("run {run} has another owner")));
        };
        let next = entry.records.len() as u64;
        if !records.iter().zip(next..).all(|(record, position)| record.position() == position) {
            return Err(Error::invalid(format!(
                "the ledger of run {run} continues at position {next}"
            )));
        }
        if next == 0 && !records.is_empty() {
            content.order.push(run.clone());
        }
        // By a quarter, since doubling wastes much over thousands of ledgers.
        if entry.records.spare_capacity_mut().len() < records.len() {
            entry.records.reserve_exact(records.len().max(entry.records.len() / 4));
        }
        entry.records.extend_from_slice(records);
        Ok(())
    }

    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
        self.with_run(run, |found| tail(&found.records, from).iter().take(limit).cloned().collect())
    }

    async fn list(&self) -> Result<Vec<RunEntry>> {
        let content = lock(&self.content);
        let entry = |id: &RunId| {
            let run = content.runs.get(id)?;
            let ends = (run.records.first()?.clone(), run.records.last()?.clone());
            Some(RunEntry::new(id.clone(), Ok(ends), run.holder.strong_count() > 0))
        };
        Ok(content.order.iter().filter_map(entry).collect())
    }

    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
        lock(&self.content).blobs.entry(id.clone()).or_insert_with(|| bytes.to_vec());
        Ok(())
    }

    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        let missing = || Error::new(ErrorKind::NotFound, format!("there is no blob {id}"));
        lock(&self.content).blobs.get(id).cloned().ok_or_else(missing)
    }

    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
        self.with_run(run, |found| found.inbox.push(mail.clone()))
    }

    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
        self.with_run(run, |found| tail(&found.inbox, skip).to_vec())
    }
}

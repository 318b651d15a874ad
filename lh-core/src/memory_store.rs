use std::sync::{Arc, Mutex, Weak};

use async_trait::async_trait;
use foldhash::{HashMap, HashSet};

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
    /// The runs that have records, each with its number, oldest first.
    order: Vec<(u64, RunId)>,
    blobs: HashMap<BlobId, Blob>,
}

#[derive(Debug)]
struct Blob {
    bytes: Vec<u8>,
    /// `None` stands for whoever stored it for no run.
    owners: HashSet<Option<RunId>>,
}

impl Content {
    fn entry(&self, id: &RunId) -> Option<RunEntry> {
        let run = self.runs.get(id)?;
        let ends = (run.records.first()?.clone(), run.records.last()?.clone());
        Some(RunEntry::new(id.clone(), Ok(ends), run.holder.strong_count() > 0))
    }

    fn leased(&mut self, lease: &Lease) -> Result<&mut Run> {
        let run = lease.run();
        let found = self.runs.get_mut(run).filter(|found| found.token == lease.token());
        found.ok_or_else(|| Error::new(ErrorKind::Busy, format!("run {run} has another owner")))
    }

    fn put_blob(&mut self, owner: Option<&RunId>, id: &BlobId, bytes: &[u8]) {
        let new = || Blob { bytes: bytes.to_vec(), owners: HashSet::default() };
        self.blobs.entry(id.clone()).or_insert_with(new).owners.insert(owner.cloned());
    }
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

    fn add(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        let run = lease.run();
        let content = &mut *lock(&self.content);
        let entry = content.leased(lease)?;
        let next = entry.records.len() as u64;
        if !records.iter().zip(next..).all(|(record, position)| record.position() == position) {
            return Err(Error::invalid(format!(
                "the ledger of run {run} continues at position {next}"
            )));
        }
        // By a quarter, since doubling wastes much over thousands of ledgers.
        if entry.records.spare_capacity_mut().len() < records.len() {
            entry.records.reserve_exact(records.len().max(entry.records.len() / 4));
        }
        entry.records.extend_from_slice(records);
        if next == 0 && !records.is_empty() {
            let number = content.order.last().map_or(0, |(latest, _)| latest + 1);
            content.order.push((number, run.clone()));
        }
        Ok(())
    }

    fn with_run<T>(&self, run: &RunId, then: impl FnOnce(&mut Run) -> T) -> Result<T> {
        match lock(&self.content).runs.get_mut(run) {
            Some(found) if !found.records.is_empty() => Ok(then(found)),
            _ => Err(no_run(run)),
        }
    }
}

fn no_run(run: &RunId) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no run {run}"))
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
        self.add(lease, records)
    }

    // The default would box a second future, twice in every round.
    async fn append_unsynced(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        self.add(lease, records)
    }

    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
        self.with_run(run, |found| tail(&found.records, from).iter().take(limit).cloned().collect())
    }

    async fn list(&self) -> Result<Vec<RunEntry>> {
        let content = lock(&self.content);
        Ok(content.order.iter().filter_map(|(_, run)| content.entry(run)).collect())
    }

    async fn entry(&self, run: &RunId) -> Result<RunEntry> {
        lock(&self.content).entry(run).ok_or_else(|| no_run(run))
    }

    async fn page(&self, before: Option<u64>, limit: usize) -> Result<Vec<(u64, RunEntry)>> {
        let content = lock(&self.content);
        let end = content.order.partition_point(|(number, _)| before.is_none_or(|it| *number < it));
        let newest = content.order[..end].iter().rev().take(limit);
        Ok(newest.filter_map(|(number, run)| Some((*number, content.entry(run)?))).collect())
    }

    async fn delete(&self, lease: &Lease) -> Result<()> {
        let mut content = lock(&self.content);
        let run = content.leased(lease)?;
        run.records = Vec::new();
        run.inbox = Vec::new();
        content.order.retain(|(_, run)| run != lease.run());
        let owner = Some(lease.run().clone());
        content.blobs.retain(|_, blob| {
            blob.owners.remove(&owner);
            !blob.owners.is_empty()
        });
        Ok(())
    }

    async fn put_blob_of(&self, run: &RunId, id: &BlobId, bytes: &[u8]) -> Result<()> {
        lock(&self.content).put_blob(Some(run), id, bytes);
        Ok(())
    }

    async fn inherit_blobs(&self, heir: &RunId, run: &RunId) -> Result<()> {
        let owner = Some(run.clone());
        for blob in lock(&self.content).blobs.values_mut() {
            if blob.owners.contains(&owner) {
                blob.owners.insert(Some(heir.clone()));
            }
        }
        Ok(())
    }

    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
        lock(&self.content).put_blob(None, id, bytes);
        Ok(())
    }

    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        let missing = || Error::new(ErrorKind::NotFound, format!("there is no blob {id}"));
        lock(&self.content).blobs.get(id).map(|blob| blob.bytes.clone()).ok_or_else(missing)
    }

    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
        self.with_run(run, |found| found.inbox.push(mail.clone()))
    }

    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
        self.with_run(run, |found| tail(&found.inbox, skip).to_vec())
    }
}

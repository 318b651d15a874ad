//! The objects that one snapshot adds to the store.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use blake3::Hash;

use super::disk::{self, Flush, lock};
use super::store::SnapshotStore;

const MAX_BUFFERED_BYTES: u64 = 1 << 20;

/// Stages objects, and gives them their names only once their bytes are durable. So an object
/// that has a name is whole, whenever the process or the machine stopped.
pub(super) struct Batch<'a> {
    store: &'a SnapshotStore,
    staging: &'a Path,
    /// How many are in the staging folder. It names the next, so only the commit may lower it.
    drafts: AtomicU64,
    /// The draft that holds each object, or `None` if the store has it already.
    objects: Mutex<HashMap<Hash, Option<u64>>>,
    flush: Flush,
}

impl<'a> Batch<'a> {
    pub(super) fn new(store: &'a SnapshotStore, staging: &'a Path) -> Self {
        Self {
            store,
            staging,
            drafts: 0.into(),
            objects: Mutex::default(),
            flush: Flush::default(),
        }
    }

    pub(super) fn add_bytes(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = blake3::hash(bytes);
        if self.has(hash, bytes.len() as u64) {
            return Ok(hash);
        }
        self.stage(|draft| draft.write_all(bytes).map(|()| hash))
    }

    /// Adds at most `size` bytes, so that a file which keeps growing cannot hold up a scan.
    pub(super) fn add_file(&self, mut file: &File, size: u64) -> io::Result<Hash> {
        if size <= MAX_BUFFERED_BYTES {
            let mut bytes = Vec::with_capacity(size as usize);
            file.take(size).read_to_end(&mut bytes)?;
            return self.add_bytes(&bytes);
        }
        let hash = disk::copy_hashing(file.take(size), io::sink())?;
        if self.has(hash, size) {
            return Ok(hash);
        }
        // The file may have changed since, so the copy is named by its own hash.
        file.rewind()?;
        self.stage(|draft| disk::copy_hashing(file.take(size), draft))
    }

    fn has(&self, hash: Hash, size: u64) -> bool {
        if lock(&self.objects).contains_key(&hash) {
            return true;
        }
        let is_stored = fs::metadata(self.store.object(&hash)).is_ok_and(|it| it.len() == size);
        if is_stored {
            lock(&self.objects).entry(hash).or_insert(None);
        }
        is_stored
    }

    fn stage(&self, write: impl FnOnce(&mut File) -> io::Result<Hash>) -> io::Result<Hash> {
        let number = self.drafts.fetch_add(1, Ordering::Relaxed);
        let mut options = File::options();
        let mut draft =
            options.write(true).create(true).truncate(true).mode(0o600).open(self.draft(number))?;
        let hash = write(&mut draft)?;
        self.flush.add(&draft)?;
        lock(&self.objects).insert(hash, Some(number));
        Ok(hash)
    }

    fn draft(&self, number: u64) -> PathBuf {
        self.staging.join(number.to_string())
    }

    /// Makes every object durable under its name. `is_new` says that the run has yet to record
    /// this snapshot: it may then rest on names that another process has not synced.
    pub(super) fn commit(self, is_new: bool) -> io::Result<()> {
        if !is_new && self.drafts.load(Ordering::Relaxed) == 0 {
            return Ok(());
        }
        self.flush.finish()?;
        let objects = lock(&self.objects);
        let group = |hash| Some(self.store.object(hash).parent()?.to_owned());
        let groups = objects.keys().filter_map(group).collect();
        self.store.prepare_groups(&groups)?;
        for (hash, draft) in objects.iter() {
            if let Some(number) = draft {
                fs::rename(self.draft(*number), self.store.object(hash))?;
                self.drafts.fetch_sub(1, Ordering::Relaxed);
            }
        }
        for folder in groups {
            self.flush.add(File::open(folder)?)?;
        }
        self.flush.finish()
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        if *self.drafts.get_mut() > 0 {
            discard_drafts(self.staging);
        }
    }
}

/// Frees the space that a failed or killed snapshot took.
pub(super) fn discard_drafts(staging: &Path) {
    for draft in fs::read_dir(staging).into_iter().flatten().flatten() {
        if let Err(error) = fs::remove_file(draft.path()) {
            tracing::debug!(%error, "a staged object was not removed");
        }
    }
}

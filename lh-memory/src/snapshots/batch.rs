//! The objects that one snapshot adds to the store.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use blake3::Hash;

use super::disk::{self, Flush, lock};
use super::pack::PackWriter;
use super::store::SnapshotStore;

const MAX_BUFFERED_BYTES: u64 = 1 << 20;
/// Once a snapshot has made this many files, its further small objects go into packs.
const FILES_BEFORE_PACKING: u64 = 128;
const MAX_PACKED_BYTES: usize = 128 << 10;

/// Stages objects, and gives them their names only once their bytes are durable. So an object
/// that has a name is whole, whenever the process or the machine stopped.
pub(super) struct Batch<'a> {
    store: &'a SnapshotStore,
    staging: &'a Path,
    /// How many are in the staging folder. It names the next, so only the commit may lower it.
    drafts: AtomicU64,
    objects: Mutex<HashMap<Hash, Place>>,
    packs: Mutex<PackDrafts>,
    flush: Flush,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// The store has a file for it already.
    Stored,
    Draft(u64),
    /// A pack holds it, in the store or among the drafts.
    Packed,
}

/// Each has the number of its draft.
#[derive(Default)]
struct PackDrafts {
    open: Option<(u64, PackWriter)>,
    finished: Vec<(u64, Hash)>,
}

impl PackDrafts {
    fn finish_open(&mut self) -> io::Result<()> {
        if let Some((number, pack)) = self.open.take() {
            self.finished.push((number, pack.finish()?));
        }
        Ok(())
    }
}

impl<'a> Batch<'a> {
    pub(super) fn new(store: &'a SnapshotStore, staging: &'a Path) -> Self {
        Self {
            store,
            staging,
            drafts: 0.into(),
            objects: Mutex::default(),
            packs: Mutex::default(),
            flush: Flush::default(),
        }
    }

    pub(super) fn add_bytes(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = blake3::hash(bytes);
        if self.has(hash, bytes.len() as u64) {
            return Ok(hash);
        }
        // A damaged file would hide a packed copy, so it is replaced by a file.
        if bytes.len() <= MAX_PACKED_BYTES && !self.store.object(&hash).exists() {
            if self.store.packs().find(&hash)?.is_some() {
                lock(&self.objects).entry(hash).or_insert(Place::Packed);
                return Ok(hash);
            }
            if self.drafts.load(Ordering::Relaxed) >= FILES_BEFORE_PACKING {
                return self.pack(hash, bytes).map(|()| hash);
            }
        }
        self.stage(|draft| draft.write_all(bytes).map(|()| hash))
    }

    /// A root tree's file is what says that its snapshot exists, so a pack will not do for it.
    pub(super) fn add_root(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = blake3::hash(bytes);
        if self.has(hash, bytes.len() as u64) {
            return Ok(hash);
        }
        self.stage(|draft| draft.write_all(bytes).map(|()| hash))
    }

    fn pack(&self, hash: Hash, bytes: &[u8]) -> io::Result<()> {
        let mut packs = lock(&self.packs);
        // Another thread may have met the same bytes.
        if lock(&self.objects).contains_key(&hash) {
            return Ok(());
        }
        let (_, pack) = match &mut packs.open {
            Some(open) => open,
            None => {
                let number = self.drafts.fetch_add(1, Ordering::Relaxed);
                packs.open.insert((number, PackWriter::create(&self.draft(number))?))
            }
        };
        pack.add(hash, bytes)?;
        lock(&self.objects).entry(hash).or_insert(Place::Packed);
        if pack.is_full() { packs.finish_open() } else { Ok(()) }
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
            lock(&self.objects).entry(hash).or_insert(Place::Stored);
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
        lock(&self.objects).insert(hash, Place::Draft(number));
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
        let mut packs = lock(&self.packs);
        packs.finish_open()?;
        for (number, name) in &packs.finished {
            self.store.add_pack(&self.draft(*number), name)?;
            self.drafts.fetch_sub(1, Ordering::Relaxed);
        }

        let objects = lock(&self.objects);
        let mut folders = BTreeSet::new();
        for (hash, _) in objects.iter().filter(|(_, place)| **place != Place::Packed) {
            folders.extend(self.store.object(hash).parent().map(Path::to_owned));
        }
        self.store.prepare_groups(&folders)?;
        if objects.values().any(|place| *place == Place::Packed) {
            folders.insert(self.store.packs().folder().clone());
        }
        for (hash, place) in objects.iter() {
            if let Place::Draft(number) = place {
                fs::rename(self.draft(*number), self.store.object(hash))?;
                self.drafts.fetch_sub(1, Ordering::Relaxed);
            }
        }
        for folder in folders {
            self.flush.add(File::open(folder)?)?;
        }
        self.flush.finish()
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        // A large snapshot has read every pack's index into memory.
        self.store.packs().forget();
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

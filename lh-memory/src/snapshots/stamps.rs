//! Remembers hashes by file status, so that a scan reads only what changed.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use blake3::{Hash, OUT_LEN};
use foldhash::{HashMap, HashMapExt};
use rustix::fs::Stat;

use super::SnapshotStore;
use super::disk::lock;
use super::tree::Kind;

const STAMP_BYTES: usize = 16;
/// A new process reads this many files again sooner than the stamps are written out.
const MAX_UNSAVED: usize = 64;
const SECOND: i128 = 1_000_000_000;
/// Longer than a tick of any file system that keeps fractions of a second.
const FINE_TICK: i128 = SECOND / 10;
/// Longer than a tick of one that does not.
const COARSE_TICK: i128 = 3 * SECOND;

/// Stands for one version of one path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stamp([u8; STAMP_BYTES]);

impl Stamp {
    /// The change time is part of it, which no program can put back.
    pub(super) fn of(path: &Path, stat: &Stat, kind: Kind) -> Self {
        let path = path.as_os_str().as_bytes();
        let [modified, changed] = times(stat);
        let fields = [i128::from(stat.st_ino), i128::from(stat.st_size), modified, changed];
        let fields = fields.map(|field| (field as u64).to_le_bytes());
        Self::of_hash(&blake3::hash(&[fields.as_flattened(), &[kind as u8], path].concat()))
    }

    /// The stamp under which a tree is known to be stored.
    pub(super) fn of_hash(hash: &Hash) -> Self {
        Self(hash.as_bytes().first_chunk().copied().unwrap_or_default())
    }
}

/// Stands in for the hash of a file that is too large to read. Any write changes it.
pub(super) fn hash_of_status(stat: &Stat) -> Hash {
    let [modified, changed] = times(stat);
    let fields = [i128::from(stat.st_size), modified, changed];
    blake3::hash(fields.map(i128::to_le_bytes).as_flattened())
}

fn times(stat: &Stat) -> [i128; 2] {
    [
        i128::from(stat.st_mtime) * SECOND + i128::from(stat.st_mtime_nsec),
        i128::from(stat.st_ctime) * SECOND + i128::from(stat.st_ctime_nsec),
    ]
}

/// Whether any write after `moment` must give the file a different stamp.
pub(super) fn is_settled(stat: &Stat, moment: SystemTime) -> bool {
    let moment = moment.duration_since(UNIX_EPOCH).map_or(0, |it| it.as_nanos() as i128);
    let [modified, changed] = times(stat);
    let tick = if changed % SECOND == 0 { COARSE_TICK } else { FINE_TICK };
    modified.max(changed) + tick < moment
}

/// The snapshot that a file of stamps rests on.
pub(super) fn snapshot_of(file: &Path) -> Option<Hash> {
    let mut hash = [0; OUT_LEN];
    File::open(file).and_then(|mut it| it.read_exact(&mut hash)).ok().map(|()| hash.into())
}

/// The stamps of a workspace's latest snapshot, whose objects are all in the store.
///
/// On disk: that snapshot's hash, the pairs of stamp and hash, and a hash of all that.
pub(super) struct Stamps {
    file: PathBuf,
    snapshot: Option<Hash>,
    /// With each hash, whether the present scan has used it.
    known: HashMap<Stamp, (Hash, AtomicBool)>,
    learnt: Mutex<Vec<(Stamp, Hash)>>,
    /// How many of those known the file lacks, once this process has written it.
    unsaved: Option<usize>,
}

impl Stamps {
    /// Starts empty if the file is missing or damaged, or its snapshot has left the store.
    pub(super) fn load(file: PathBuf, store: &SnapshotStore) -> Self {
        let read = || {
            let bytes = fs::read(&file).ok()?;
            let (body, checksum) = bytes.split_last_chunk::<OUT_LEN>()?;
            let (snapshot, pairs) = body.split_first_chunk()?;
            if blake3::hash(body) != *checksum || !store.object(&(*snapshot).into()).exists() {
                return None;
            }
            let mut known = HashMap::with_capacity(pairs.len() / (STAMP_BYTES + OUT_LEN));
            for pair in pairs.chunks(STAMP_BYTES + OUT_LEN) {
                let (stamp, hash) = pair.split_first_chunk()?;
                known.insert(Stamp(*stamp), (Hash::from_slice(hash).ok()?, false.into()));
            }
            Some((Some((*snapshot).into()), known))
        };
        let (snapshot, known) = read().unwrap_or_default();
        Self { file, snapshot, known, learnt: Mutex::default(), unsaved: None }
    }

    /// Loads them again unless their snapshot `is_kept`, since a sweep may have removed its objects.
    pub(super) fn renew(&mut self, store: &SnapshotStore, is_kept: impl Fn(&Hash) -> bool) {
        if self.snapshot.is_some_and(|snapshot| !is_kept(&snapshot)) {
            self.known = HashMap::new();
            *self = Self::load(self.file.clone(), store);
        }
    }

    /// Forgets what a failed scan learnt, since its objects never reached the store.
    pub(super) fn begin_scan(&mut self) {
        lock(&self.learnt).clear();
        self.known.values_mut().for_each(|(_, is_used)| *is_used.get_mut() = false);
    }

    pub(super) fn get(&self, stamp: Stamp) -> Option<Hash> {
        let (hash, is_used) = self.known.get(&stamp)?;
        is_used.store(true, Ordering::Relaxed);
        Some(*hash)
    }

    pub(super) fn learn(&self, stamp: Stamp, hash: Hash) {
        lock(&self.learnt).push((stamp, hash));
    }

    /// Keeps only what the scan that made `snapshot` used or learnt.
    pub(super) fn end_scan(&mut self, snapshot: &Hash) {
        self.snapshot = Some(*snapshot);
        let before = self.known.len();
        self.known.retain(|_, (_, is_used)| *is_used.get_mut());
        let learnt = std::mem::take(&mut *lock(&self.learnt));
        if learnt.is_empty() && self.known.len() == before {
            return;
        }
        let unsaved = self.unsaved.map(|count| count + learnt.len());
        self.known.extend(learnt.into_iter().map(|(stamp, hash)| (stamp, (hash, true.into()))));
        self.unsaved = unsaved.filter(|count| *count < MAX_UNSAVED);
        if self.unsaved.is_none() {
            self.save(snapshot);
        }
    }

    fn save(&mut self, snapshot: &Hash) {
        self.unsaved = Some(0);
        let mut bytes = Vec::with_capacity((self.known.len() + 2) * (STAMP_BYTES + OUT_LEN));
        bytes.extend_from_slice(snapshot.as_bytes());
        for (stamp, (hash, _)) in &self.known {
            bytes.extend_from_slice(&stamp.0);
            bytes.extend_from_slice(hash.as_bytes());
        }
        bytes.extend_from_slice(blake3::hash(&bytes).as_bytes());
        // A torn file fails its checksum, and costs one full scan.
        if let Err(error) = fs::write(&self.file, bytes) {
            tracing::debug!(%error, "the stamps were not saved");
        }
    }
}

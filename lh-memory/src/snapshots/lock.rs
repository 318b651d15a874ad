//! Keeps a workspace to one run, by locks that end with their process.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use lh_core::{Error, ErrorKind, Result, RunId};
use rustix::fs::FlockOperation::{self, NonBlockingLockExclusive, NonBlockingLockShared, Unlock};
use rustix::fs::flock;
use rustix::io::Errno;

use super::SnapshotStore;
use super::disk::{self, Doing};

const HOLDER_FILE: &str = "holder";
/// A child that a dead holder had just forked keeps its locks until it starts its program.
const ATTEMPTS: u64 = 20;
const PAUSE: Duration = Duration::from_millis(20);

/// An exclusive lock on the workspace, and a shared one on each folder above it.
///
/// So a run excludes any other in the same folder, above it or below it, whatever its store.
#[derive(Default)]
pub(super) struct Reservation {
    own: Vec<OwnedFd>,
    above: Vec<Arc<Reservation>>,
}

impl Reservation {
    pub(super) fn take(store: &SnapshotStore, root: &Path, run: &RunId) -> Result<Self> {
        for attempt in 0..ATTEMPTS {
            if let Some(reservation) = Self::attempt(store, root, run)? {
                return Ok(reservation);
            }
            // Uneven, so that two runs which start together do not keep colliding.
            let jitter = blake3::hash(format!("{run}{attempt}").as_bytes()).as_bytes()[0];
            std::thread::sleep(PAUSE + Duration::from_micros(u64::from(jitter) * 40));
        }
        let other = holder(store, root).unwrap_or_else(|| {
            "a run with another snapshot store, or a program that locks folders".to_owned()
        });
        let message = format!(
            "{} is in use by {other}; wait for it to end, stop it, or work in another folder",
            root.display()
        );
        Err(Error::new(ErrorKind::Busy, message))
    }

    fn attempt(store: &SnapshotStore, root: &Path, run: &RunId) -> Result<Option<Self>> {
        let mut locks = Self::default();
        for folder in root.ancestors() {
            let locked = if folder == root {
                disk::open_folder(folder).and_then(|fd| locks.add(fd, NonBlockingLockExclusive))
            } else {
                shared_lock_on(folder).map(|lock| locks.above.push(lock))
            };
            if matches!(locked, Err(Errno::MFILE | Errno::NFILE)) {
                locked.doing("lock", folder)?;
            }
            // Where a folder cannot be opened or locked, as on NFS, the holder file still serves.
            if locked == Err(Errno::WOULDBLOCK) {
                return Ok(None);
            }
        }
        let path = store.workspace(root).join(HOLDER_FILE);
        let file = File::options().write(true).create(true).truncate(false).open(&path);
        let file = file.doing("open", &path)?;
        match locks.add(file.try_clone().doing("open", &path)?.into(), NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) => return Ok(None),
            outcome => outcome.doing("lock", &path)?,
        }
        let note = [run.as_str().as_bytes(), b"\n", root.as_os_str().as_bytes()].concat();
        file.set_len(0).and_then(|()| file.write_all_at(&note, 0)).doing("write", &path)?;
        Ok(Some(locks))
    }

    pub(super) fn add(&mut self, fd: OwnedFd, how: FlockOperation) -> rustix::io::Result<()> {
        flock(&fd, how).map(|()| self.own.push(fd))
    }
}

/// The runs of one process hold each folder above them through one descriptor.
fn shared_lock_on(folder: &Path) -> rustix::io::Result<Arc<Reservation>> {
    static HELD: Mutex<BTreeMap<(u64, u64), Weak<Reservation>>> = Mutex::new(BTreeMap::new());

    let opened = File::from(disk::open_folder(folder)?);
    let status = opened.metadata().map_err(|_| Errno::IO)?;
    let identity = (status.dev(), status.ino());
    let mut held = disk::lock(&HELD);
    if let Some(lock) = held.get(&identity).and_then(Weak::upgrade) {
        return Ok(lock);
    }
    let mut lock = Reservation::default();
    lock.add(opened.into(), NonBlockingLockShared)?;
    let lock = Arc::new(lock);
    held.retain(|_, lock| lock.strong_count() > 0);
    held.insert(identity, Arc::downgrade(&lock));
    Ok(lock)
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // Closing is not enough: a child that was just forked shares the descriptors.
        for fd in self.own.iter().rev() {
            let _ = flock(fd, Unlock);
        }
    }
}

/// The run that last held a workspace.
pub(super) struct Holder {
    pub(super) run: RunId,
    pub(super) root: PathBuf,
    pub(super) is_live: bool,
}

impl Holder {
    /// Reads it from the workspace's folder in the store.
    pub(super) fn of(workspace: &Path) -> Option<Self> {
        let path = workspace.join(HOLDER_FILE);
        let note = fs::read(&path).ok()?;
        let mut parts = note.splitn(2, |byte| *byte == b'\n');
        let probe =
            Reservation::default().add(File::open(path).ok()?.into(), NonBlockingLockShared);
        Some(Self {
            run: str::from_utf8(parts.next()?).ok()?.parse().ok()?,
            root: OsStr::from_bytes(parts.next()?).into(),
            is_live: probe == Err(Errno::WOULDBLOCK),
        })
    }
}

/// Names the live run of this store that works in, above or below `root`.
fn holder(store: &SnapshotStore, root: &Path) -> Option<String> {
    fs::read_dir(store.workspaces()).ok()?.flatten().find_map(|workspace| {
        let Holder { run, root: folder, is_live } = Holder::of(&workspace.path())?;
        let overlaps = root.starts_with(&folder) || folder.starts_with(root);
        let place =
            if folder == root { String::new() } else { format!(" in {}", folder.display()) };
        (is_live && overlaps).then(|| format!("run {run}{place}"))
    })
}

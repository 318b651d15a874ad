//! Keeps a sweep apart from all other work on a store, in any process.

use std::fs::File;
use std::time::{Duration, Instant};

use lh_core::{Error, ErrorKind, Result};
use rustix::fs::FlockOperation::{self, NonBlockingLockExclusive, NonBlockingLockShared};
use rustix::io::Errno;

use super::SnapshotStore;
use super::disk::Doing;
use super::lock::Reservation;
use super::session::Release;

const PAUSE: Duration = Duration::from_millis(5);

/// A lock on the whole store.
pub(super) struct StoreLock {
    _lock: Reservation,
}

impl StoreLock {
    /// Waits for any sweep to end. No object is removed while the lock is held.
    pub(super) fn shared(store: &SnapshotStore, release: &Release) -> Result<Self> {
        Self::take(store, NonBlockingLockShared, || release.check())
    }

    /// Waits for other work to end. Journals then list all that anyone relies on.
    pub(super) fn alone(store: &SnapshotStore, patience: Duration) -> Result<Self> {
        let began = Instant::now();
        Self::take(store, NonBlockingLockExclusive, || {
            if began.elapsed() < patience {
                return Ok(());
            }
            let folder = store.folder().display();
            let message = format!("the snapshot store {folder} is in use; try again later");
            Err(Error::new(ErrorKind::Busy, message))
        })
    }

    fn take(
        store: &SnapshotStore,
        how: FlockOperation,
        may_wait: impl Fn() -> Result<()>,
    ) -> Result<Self> {
        let lock = |name: &str| loop {
            let path = store.folder().join(name);
            let file = File::options().read(true).append(true).create(true).open(&path);
            let mut lock = Reservation::default();
            match lock.add(file.doing("open", &path)?.into(), how) {
                Err(Errno::WOULDBLOCK) => may_wait()?,
                outcome => return outcome.map(|()| lock).doing("lock", &path),
            }
            std::thread::sleep(PAUSE);
        };
        // A waiting sweep holds the gate, so that a stream of snapshots cannot starve it.
        let _gate = lock("gate")?;
        let held = Self { _lock: lock("lock")? };
        // A sweep may have come and gone since the packs were listed.
        store.packs().forget();
        Ok(held)
    }
}

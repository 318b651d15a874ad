//! A file lock for each run, which the operating system frees when its owner dies.
//!
//! An owner holds it exclusively. Whoever only looks holds it shared, for an instant.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lh_core::{Error, ErrorKind, Result, RunId, descriptors};

use super::database::{PATIENCE, RETRY_DELAY, create_private_folder};
use super::failure::SqliteFailure;

/// A child that a dead owner had just forked keeps the lock until it starts its program.
const GRACE: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Locks {
    folder: PathBuf,
}

pub(super) struct Lock(File);

impl Locks {
    pub(super) fn beside(database: &Path) -> Self {
        let mut folder = database.as_os_str().to_owned();
        folder.push("-locks");
        Self { folder: folder.into() }
    }

    pub(super) fn take(&self, run: &RunId) -> Result<Lock> {
        let lock =
            self.try_take(run).map_err(|error| SqliteFailure::Io(error).explain(&self.folder))?;
        lock.ok_or_else(|| {
            let message = format!("run {run} is already running: wait for it to end, or stop it");
            Error::new(ErrorKind::Busy, message)
        })
    }

    pub(super) fn is_held(&self, run: &RunId) -> bool {
        match File::open(self.path(run)) {
            Ok(file) => has_owner(&file),
            // A live run must never be reported as dead.
            Err(error) => descriptors::ran_out(&error),
        }
    }

    fn try_take(&self, run: &RunId) -> io::Result<Option<Lock>> {
        create_private_folder(&self.folder)?;
        // Lock files are never removed: two owners could then hold two files of one name.
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(self.path(run))?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock(file))),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {}
            }
            if start.elapsed() > if has_owner(&file) { GRACE } else { PATIENCE } {
                return Ok(None);
            }
            std::thread::sleep(RETRY_DELAY);
        }
    }

    /// Named by a hash, since some file systems do not tell `a` from `A`.
    fn path(&self, run: &RunId) -> PathBuf {
        self.folder.join(blake3::hash(run.as_str().as_bytes()).to_string())
    }
}

fn has_owner(file: &File) -> bool {
    let refused = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    release(file);
    refused
}

/// Closing alone would leave the lock with any child that was forked a moment ago.
fn release(file: &File) {
    // If this fails, closing the file still frees the lock.
    let _ = file.unlock();
}

impl Drop for Lock {
    fn drop(&mut self) {
        release(&self.0);
    }
}

//! How many more files this process may open. The backends share it, and it is no public API.
//!
//! Runs hold their few descriptors for long, so one that would not fit is refused. Commands and
//! snapshots hold theirs briefly, so they wait for room.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use crate::{Error, ErrorKind, Result};

const POLL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_mins(5);
const USUAL_LIMIT: u64 = 1024;

static LENT: AtomicU64 = AtomicU64::new(0);

/// The most that may be open at once.
pub fn limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// How many more may be opened.
pub fn free() -> u64 {
    // Since 6.2, Linux gives the count as this folder's size.
    let mut open = std::fs::metadata("/proc/self/fd").map_or(0, |folder| folder.len());
    if open == 0 {
        open = match std::fs::read_dir("/dev/fd") {
            Ok(entries) => entries.count() as u64,
            Err(error) if ran_out(&error) => u64::MAX,
            Err(_) => 0,
        };
    }
    limit().saturating_sub(open)
}

/// Refuses one more run unless `spare` descriptors would be free once every [`Loan`] has ended.
pub fn admit_run(spare: u64) -> Result<()> {
    if free().saturating_add(LENT.load(Ordering::Relaxed)) >= spare.min(limit() / 4) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Busy,
        format!(
            "this process may open {} files, which leaves no room for another run: wait for one to end, or raise `ulimit -n`",
            limit()
        ),
    ))
}

/// Descriptors that will soon be closed again.
pub struct Loan(u64);

impl Loan {
    /// Waits until `spare` are free, or for a long time, and then counts `count` as lent.
    pub async fn take(count: u64, spare: u64) -> Self {
        // Under a low limit, so many would never be free.
        let spare = spare * limit().min(USUAL_LIMIT) / USUAL_LIMIT;
        let mut waited = Duration::ZERO;
        while free() < spare && waited < PATIENCE {
            tokio::time::sleep(POLL).await;
            waited += POLL;
        }
        LENT.fetch_add(count, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        LENT.fetch_sub(self.0, Ordering::Relaxed);
    }
}

/// Whether a call failed because this process, or the system, has too many files open.
pub fn ran_out(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

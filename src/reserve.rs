//! Keeps some room in a home for when its disk is full. Even reading a ledger needs a little, and
//! so does freeing space.
//!
//! Every failure here is passed over: the work that needed the room reports its own.

use std::fs::File;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate, statvfs};

const NAME: &str = "reserve";
const WHOLE_BYTES: u64 = 2 << 20;
/// Enough for one command, so that whatever filled the disk cannot take the whole reserve at once.
const PORTION_BYTES: u64 = 256 << 10;

/// Makes the reserve whole, if the disk can spare it.
pub(crate) fn fill(home: &Path) {
    let path = home.join(NAME);
    let is_whole = path.metadata().is_ok_and(|file| file.len() >= WHOLE_BYTES);
    if !is_whole
        && free_bytes(home).is_some_and(|free| free >= WHOLE_BYTES + 2 * PORTION_BYTES)
        && let Ok(file) = File::create(path)
    {
        let _ = fallocate(file, FallocateFlags::empty(), 0, WHOLE_BYTES);
    }
}

/// Gives up a portion, if the disk is full.
pub(crate) fn draw(home: &Path) {
    if free_bytes(home).is_some_and(|free| free < PORTION_BYTES / 2)
        && let Ok(file) = File::options().write(true).open(home.join(NAME))
        && let Ok(status) = file.metadata()
    {
        let _ = file.set_len(status.len().saturating_sub(PORTION_BYTES));
    }
}

fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = statvfs(folder).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

//! Exit codes.

use longhorizon::{Error, ErrorKind, Status};

pub(crate) const INTERRUPTED: u8 = 130;
const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;

pub(crate) fn for_status(status: Status) -> u8 {
    match status {
        Status::Complete | Status::Unverified => 0,
        Status::Blocked | Status::Stalled | Status::Exhausted => 3,
        Status::Waiting | Status::Paused | Status::Suspended => 4,
        Status::Interrupted => INTERRUPTED,
        _ => FAILED,
    }
}

/// For a command that was refused before anything ran.
pub(crate) fn for_error(error: &Error) -> u8 {
    match error.kind() {
        ErrorKind::Invalid | ErrorKind::Auth | ErrorKind::NotFound | ErrorKind::Busy => BAD_USAGE,
        _ => FAILED,
    }
}

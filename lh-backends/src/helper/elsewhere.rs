//! On other systems nothing of ours runs before `main`, so there are no helpers.

use std::path::PathBuf;

pub(super) fn is_privileged() -> bool {
    true
}

pub(super) fn note_program() {}

pub(super) fn program_with(_function: extern "C" fn()) -> Option<PathBuf> {
    None
}

//! Finds the host's program on Linux.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

pub(super) fn is_privileged() -> bool {
    // SAFETY: it takes an integer.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// The kernel keeps the program for us, even once its file is replaced.
pub(super) fn note_program() {}

/// The program that the kernel loaded, if `function` is in that and not in a plugin of, say, Python.
pub(super) fn program_with(function: extern "C" fn()) -> Option<PathBuf> {
    static CODE: LazyLock<Option<Range<usize>>> = LazyLock::new(addresses_of_code);
    CODE.as_ref()?.contains(&(function as usize)).then(|| "/proc/self/exe".into())
}

fn addresses_of_code() -> Option<Range<usize>> {
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    // They are fields 26 and 27. The second is a name, and may hold anything.
    let mut fields = status.rsplit_once(')')?.1.split_whitespace().skip(23);
    Some(fields.next()?.parse().ok()?..fields.next()?.parse().ok()?)
}

//! Finds the host's program on macOS.

use std::ffi::c_void;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The program's path and its file's identity, as they were at the start.
static PROGRAM: OnceLock<(PathBuf, Option<Identity>)> = OnceLock::new();

/// A file's device, inode and time of change.
type Identity = (u64, u64, i64);

unsafe extern "C" {
    fn issetugid() -> libc::c_int;
    fn _NSGetMachExecuteHeader() -> *mut c_void;
}

pub(super) fn is_privileged() -> bool {
    // SAFETY: it takes nothing.
    unsafe { issetugid() != 0 }
}

/// An upgrade may put another program at this one's path, and that must not be run as a helper.
pub(super) fn note_program() {
    if let Ok(path) = std::env::current_exe().and_then(std::fs::canonicalize) {
        let identity = identity_of(&path);
        let _ = PROGRAM.set((path, identity));
    }
}

/// The program that the kernel loaded, if `function` is in that and not in a plugin of, say, Python.
pub(super) fn program_with(function: extern "C" fn()) -> Option<PathBuf> {
    // SAFETY: zeroes are a valid `Dl_info`, and the address is only looked up.
    let is_in_program = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(function as *const c_void, &mut found) != 0
            && found.dli_fbase == _NSGetMachExecuteHeader()
    };
    let (path, identity) = PROGRAM.get()?;
    (is_in_program && identity.is_some() && *identity == identity_of(path)).then(|| path.clone())
}

fn identity_of(path: &Path) -> Option<Identity> {
    let file = path.metadata().ok()?;
    Some((file.dev(), file.ino(), file.mtime()))
}

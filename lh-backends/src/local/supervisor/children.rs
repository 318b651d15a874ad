//! Lists a process's children from `/proc` without allocating, as the supervisor must.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use libc::pid_t;
use rustix::fs::{Mode, OFlags, RawDir, open, openat};

const READ: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC);

/// Visits the pid and process group of each child of `parent`.
pub(super) fn for_each(parent: pid_t, mut visit: impl FnMut(pid_t, pid_t)) {
    let Ok(proc) = open(c"/proc", READ, Mode::empty()) else { return };
    // A `/proc` from another pid namespace would name other processes.
    if stat(&proc, c"self").is_none_or(|own| own.pid != parent) {
        return;
    }
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&proc, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if number(entry.file_name().to_bytes()).is_some()
            && let Some(stat) = stat(&proc, entry.file_name())
            && stat.parent == parent
        {
            visit(stat.pid, stat.group);
        }
    }
}

struct Stat {
    pid: pid_t,
    parent: pid_t,
    group: pid_t,
}

fn stat(proc: &OwnedFd, name: &CStr) -> Option<Stat> {
    let folder = openat(proc, name, READ, Mode::empty()).ok()?;
    let file = openat(folder, c"stat", READ, Mode::empty()).ok()?;
    let mut buffer = [0; 256];
    let length = rustix::io::read(file, &mut buffer).ok()?;
    // The line reads `pid (name) state parent group`, and a name may hold spaces and brackets.
    let line = buffer.get(..length)?;
    let pid = number(line.split(u8::is_ascii_whitespace).next()?)?;
    let after_name = line.rsplit(|byte| *byte == b')').next()?;
    let mut fields = after_name.split(u8::is_ascii_whitespace).skip(2).map(number);
    Some(Stat { pid, parent: fields.next()??, group: fields.next()?? })
}

fn number(digits: &[u8]) -> Option<pid_t> {
    str::from_utf8(digits).ok()?.parse().ok()
}

//! Makes a supervisor by starting the host's program again, which copies none of the host's memory.
//!
//! A library has no program of its own. So a function that the loader runs before `main` looks for
//! a variable, and if that is set, becomes the supervisor and never returns.
#![expect(unsafe_code, reason = "it runs before `main`")]

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, getppid};

/// Holds the id of the host, which is the supervisor's parent.
const VARIABLE: &str = "LH_SUPERVISE_FOR";

/// Shows that the linker kept the function. Without it, the host's `main` would run a second time.
static HAS_RUN: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array.00101")]
static BEFORE_MAIN: extern "C" fn() = before_main;

extern "C" fn before_main() {
    // A set-uid program must not start commands for whoever runs it.
    // SAFETY: it takes an integer.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return;
    }
    HAS_RUN.store(true, Ordering::Relaxed);
    let Ok(host) = std::env::var(VARIABLE) else { return };
    match getppid().map(|parent| parent.as_raw_pid()) {
        // SAFETY: `main` has not begun.
        Some(parent) if host.parse() == Ok(parent) => unsafe { super::forked::take_over(parent) },
        // The host has died already.
        // SAFETY: it takes an integer.
        _ => unsafe { libc::_exit(0) },
    }
}

/// Gives the supervisor and the socket for its orders, or `None` if this host cannot start one so.
pub(super) fn spawn() -> Option<(Pid, UnixStream)> {
    static IS_IN_PROGRAM: LazyLock<bool> = LazyLock::new(|| is_in_program().unwrap_or(false));
    if !HAS_RUN.load(Ordering::Relaxed) || !*IS_IN_PROGRAM {
        return None;
    }
    let (orders, theirs) = UnixStream::pair().ok()?;
    let mut command = Command::new("/proc/self/exe");
    command.arg0("supervise").env_clear().env(VARIABLE, std::process::id().to_string());
    command.envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    let child = command.spawn().ok()?;
    Some((Pid::from_child(&child), orders))
}

/// Whether this code is in the program that the kernel loaded, and not in a plugin of, say, Python.
fn is_in_program() -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    // Fields 26 and 27 bound the program's code. The second is a name, and may hold anything.
    let mut fields = status.rsplit_once(')')?.1.split_whitespace().skip(23);
    let start: usize = fields.next()?.parse().ok()?;
    let end: usize = fields.next()?.parse().ok()?;
    Some((start..end).contains(&(BEFORE_MAIN as usize)))
}

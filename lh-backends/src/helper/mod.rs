//! Makes a helper process by starting the host's program again. That copies none of the host's
//! memory, and is safe beside its threads, as a fork is not.
//!
//! A library has no program of its own. So a function that the loader runs before `main` looks for
//! a variable, and if that is set, does the helper's job and never returns.
#![expect(unsafe_code, reason = "it runs before `main`")]

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "elsewhere.rs")]
mod system;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::getppid;

use crate::local::supervisor;

/// Holds the id of the host, which is the helper's parent, its job and the job's argument.
const VARIABLE: &str = "LH_HELPER";
const LIBRARY_PATHS: [&str; 3] =
    ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"];

/// Shows that the linker kept the function. Without it, the host's `main` would run a second time.
static HAS_RUN: AtomicBool = AtomicBool::new(false);

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array.00101"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_MAIN: extern "C" fn() = before_main;

extern "C" fn before_main() {
    // A set-uid program must not start commands for whoever runs it.
    if system::is_privileged() {
        return;
    }
    HAS_RUN.store(true, Ordering::Relaxed);
    let Ok(order) = std::env::var(VARIABLE) else { return system::note_program() };
    let mut words = order.splitn(3, ' ');
    let host = words.next().and_then(|id| id.parse().ok());
    // Otherwise the host has died already.
    if let Some(parent) = getppid().map(|parent| parent.as_raw_pid())
        && host == Some(parent)
    {
        match (words.next(), words.next().unwrap_or_default()) {
            // SAFETY: `main` has not begun.
            (Some(supervisor::JOB), argument) => unsafe { supervisor::take_over(parent, argument) },
            #[cfg(feature = "documents")]
            (Some(crate::tools::DOCUMENT_JOB), argument) => crate::tools::read_for_host(argument),
            _ => {}
        }
    }
    // SAFETY: it takes an integer.
    unsafe { libc::_exit(0) }
}

/// The command that starts a helper, unless this host cannot start one. It has no variables of the
/// host's but those that its libraries need, and its stderr is discarded.
pub(crate) fn command(job: &str, argument: &str) -> Option<Command> {
    if !HAS_RUN.load(Ordering::Relaxed) {
        return None;
    }
    let mut command = Command::new(system::program_with(BEFORE_MAIN)?);
    command.arg0(job).env_clear().stderr(Stdio::null());
    command.env(VARIABLE, format!("{} {job} {argument}", std::process::id()));
    for name in LIBRARY_PATHS {
        command.envs(std::env::var_os(name).map(|path| (name, path)));
    }
    Some(command)
}

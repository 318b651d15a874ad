//! The supervisor's own life.
//!
//! It is a fork of a threaded host and never calls exec, so everything here is async-signal-safe:
//! nothing allocates, locks or panics.
#![expect(unsafe_code, reason = "only bare system calls are allowed after a fork")]

use std::os::fd::RawFd;
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

use libc::{c_int, pid_t, sigset_t};

use super::{GRACE, PATIENCE, Tracking};

const SOCKET: RawFd = 0;
const LOCK: RawFd = 1;
const MAX_DESCRIPTORS: c_int = 1 << 16;
/// How often to look for the host, in case a fork of it keeps the socket open after its death.
const WATCH_POLL: Duration = Duration::from_millis(500);
const END_POLL: Duration = Duration::from_millis(10);

/// Forks. The child returns, to become the command. The parent stays behind as its supervisor.
///
/// # Safety
/// Only for a fresh fork that is about to exec, with `socket` and `lock` open and above 2.
pub(super) unsafe fn split(
    host: pid_t,
    socket: RawFd,
    lock: Option<RawFd>,
    tracking: Tracking,
) -> io::Result<()> {
    extern "C" fn wake(_signal: c_int) {}

    // SAFETY: each call is async-signal-safe, and each pointer is null or to a live local.
    unsafe {
        // None of the host's handlers may run here, and no signal but SIGKILL may end us.
        libc::sigprocmask(libc::SIG_SETMASK, &signals(libc::sigfillset), ptr::null_mut());
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = wake as extern "C" fn(c_int) as libc::sighandler_t;
        libc::sigaction(libc::SIGCHLD, &action, ptr::null_mut());
        checked(libc::setsid())?;
        #[cfg(target_os = "linux")]
        if tracking == Tracking::Adoption {
            rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        }

        let command = checked(libc::fork())?;
        // Both sides make the command's group, so that it exists whichever runs first.
        libc::setpgid(command, command);
        if command == 0 {
            libc::sigprocmask(libc::SIG_SETMASK, &signals(libc::sigemptyset), ptr::null_mut());
            return Ok(());
        }

        // So that ending the host by its name spares the process that clears up after it.
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_NAME, c"supervise".as_ptr());
        libc::dup2(socket, SOCKET);
        libc::dup2(lock.unwrap_or(socket), LOCK);
        close_from(LOCK + 1, tracking);

        let mut family = Family { command, status: None, tracking };
        while family.reap() && family.status.is_none() {
            if pause(WATCH_POLL, true) || libc::getppid() != host {
                break;
            }
        }
        family.end();
        if let Some(status) = family.status.map(c_int::to_ne_bytes) {
            libc::write(SOCKET, status.as_ptr().cast(), status.len());
        }
        libc::_exit(0)
    }
}

/// The command and its descendants.
struct Family {
    command: pid_t,
    status: Option<c_int>,
    tracking: Tracking,
}

impl Family {
    /// Reaps the children that have ended, and tells whether any is left.
    fn reap(&mut self) -> bool {
        loop {
            let mut status = 0;
            // SAFETY: `status` is a live local.
            match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
                0 => return true,
                ..0 => return false,
                pid if pid == self.command => self.status = self.status.or(Some(status)),
                _ => {}
            }
        }
    }

    fn is_alive(&mut self) -> bool {
        self.reap() || (self.tracking == Tracking::Portable && send(-self.command, 0))
    }

    fn end(&mut self) {
        let began = Instant::now();
        // Each is asked once: many programs take a second SIGTERM as an order to skip clearing up.
        let mut asked = [0; 256];
        while self.is_alive() && began.elapsed() < GRACE + PATIENCE {
            let is_late = began.elapsed() >= GRACE;
            self.for_each_target(|target| {
                if is_late {
                    send(target, libc::SIGKILL);
                } else if let Some(slot) = asked.iter_mut().find(|it| **it == target || **it == 0)
                    && mem::replace(slot, target) == 0
                {
                    send(target, libc::SIGTERM);
                    send(target, libc::SIGCONT);
                }
            });
            pause(END_POLL, false);
        }
    }

    /// Visits each group (negated) or process to signal. An id cannot be reused while it is that
    /// of an unreaped child, or of a group with a member.
    fn for_each_target(&self, mut visit: impl FnMut(pid_t)) {
        if self.status.is_none() || self.tracking == Tracking::Portable {
            visit(-self.command);
        }
        #[cfg(target_os = "linux")]
        if self.tracking == Tracking::Adoption {
            // A group lies within a session, and every session here holds only descendants.
            let own = rustix::process::getpid().as_raw_pid();
            super::children::for_each(own, |child, group| {
                visit(if group == own || group <= 1 { child } else { -group });
            });
        }
    }
}

fn send(target: pid_t, signal: c_int) -> bool {
    // SAFETY: it takes only integers.
    unsafe { libc::kill(target, signal) == 0 }
}

/// Sleeps until a child ends or `time` passes. If `watching`, also until the host lets go of the
/// socket, and tells whether it did.
fn pause(time: Duration, watching: bool) -> bool {
    // SAFETY: zeroes are valid for both C types, and each pointer is null or to a live local.
    unsafe {
        let mut limit: libc::timespec = mem::zeroed();
        limit.tv_nsec = time.subsec_nanos() as _;
        let mut readable: libc::fd_set = mem::zeroed();
        if watching {
            libc::FD_SET(SOCKET, &mut readable);
        }
        let mut blocked = signals(libc::sigfillset);
        libc::sigdelset(&mut blocked, libc::SIGCHLD);
        let none = ptr::null_mut();
        libc::pselect(SOCKET + 1, &mut readable, none, none, &limit, &blocked) > 0
    }
}

/// Closes what was inherited, which includes the host's locks and other commands' pipes.
unsafe fn close_from(first: RawFd, tracking: Tracking) {
    // SAFETY: the caller never returns to the code that owns these descriptors.
    unsafe {
        match tracking {
            #[cfg(target_os = "linux")]
            Tracking::Adoption
                if libc::syscall(libc::SYS_close_range, first, c_int::MAX, 0) == 0 => {}
            _ => (first..libc::getdtablesize().min(MAX_DESCRIPTORS))
                .for_each(|descriptor| _ = libc::close(descriptor)),
        }
    }
}

fn signals(fill: unsafe extern "C" fn(*mut sigset_t) -> c_int) -> sigset_t {
    // SAFETY: zeroes are a valid set, and `fill` is given a live one.
    unsafe {
        let mut set = mem::zeroed();
        fill(&mut set);
        set
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

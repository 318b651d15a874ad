//! The supervisor's own life.
//!
//! Unless it is a fresh start of the program, it is a fork of a threaded host that never calls exec,
//! so everything here is async-signal-safe: nothing allocates, locks or panics.
#![expect(unsafe_code, reason = "only bare system calls are allowed after a fork")]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

use libc::{c_int, pid_t, sigset_t};

use super::exec::{self, Started};
use super::{GRACE, PATIENCE, Tracking};

const ORDERS: RawFd = 0;
const LAST_SIGNAL: c_int = 64;
const MAX_DESCRIPTORS: c_int = 1 << 16;
/// How often to look for the host, in case a fork of it keeps a socket open after its death.
pub(super) const WATCH_POLL: Duration = Duration::from_millis(500);
const END_POLL: Duration = Duration::from_millis(10);

/// Forks a supervisor, which serves `orders` until the host closes the other end or dies.
pub(super) fn fork(orders: BorrowedFd<'_>, tracking: Tracking) -> io::Result<pid_t> {
    // SAFETY: the child makes only async-signal-safe calls, and never returns.
    unsafe {
        // None of the host's handlers may run there, and no signal but SIGKILL may end it.
        let host = libc::getpid();
        let mut before = signals(libc::sigemptyset);
        libc::pthread_sigmask(libc::SIG_SETMASK, &signals(libc::sigfillset), &mut before);
        let forked = checked(libc::fork());
        if matches!(forked, Ok(0)) {
            if leave_host(orders.as_raw_fd(), tracking).is_ok() {
                serve(host, BorrowedFd::borrow_raw(ORDERS), tracking);
            }
            libc::_exit(0);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        forked
    }
}

/// Turns this process into a supervisor, whose orders come on its standard input.
///
/// # Safety
/// Only for a process in which none of the host's code has run.
pub(crate) unsafe fn take_over(host: pid_t, tracking: &str) -> ! {
    let tracking = Tracking::named(tracking);
    // SAFETY: nothing owns this process's descriptors, and each pointer is null or to a live local.
    unsafe {
        libc::sigprocmask(libc::SIG_SETMASK, &signals(libc::sigfillset), ptr::null_mut());
        let orders = BorrowedFd::borrow_raw(ORDERS);
        if leave_host(ORDERS, tracking).is_ok() && rustix::io::write(orders, &[0]).is_ok() {
            serve(host, orders, tracking);
        }
        libc::_exit(0)
    }
}

/// # Safety
/// Only for a new process, since it closes descriptors that the host's code owns.
unsafe fn leave_host(orders: RawFd, tracking: Tracking) -> io::Result<()> {
    extern "C" fn wake(_signal: c_int) {}

    // SAFETY: each call is async-signal-safe, and each pointer is null or to a live local.
    unsafe {
        for signal in 1..=LAST_SIGNAL {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            // What the host ignores, a command ignores too. But Rust itself ignores SIGPIPE.
            if action.sa_sigaction != libc::SIG_IGN || signal == libc::SIGPIPE {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t);
        checked(libc::setsid())?;
        #[cfg(target_os = "linux")]
        if tracking == Tracking::Adoption {
            rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        }
        // So that ending the host by its name spares the process that clears up after it.
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_NAME, c"supervise".as_ptr());
        // All three stay taken, so that a command's pipes never arrive under those numbers.
        for standard in 0..3 {
            checked(libc::dup2(orders, standard))?;
        }
        close_from(3, tracking);
    }
    Ok(())
}

fn serve(host: pid_t, orders: BorrowedFd<'_>, tracking: Tracking) {
    let is_orphan = || rustix::process::getppid().is_none_or(|it| it.as_raw_pid() != host);
    while !is_orphan() {
        if !pause(WATCH_POLL, Some(orders)) {
            continue;
        }
        let Some(Started { control, lock, command }) = exec::start_next(orders, tracking) else {
            return;
        };
        let Some(command) = command else { continue };
        let mut family = Family { command, status: None, tracking };
        while family.reap() && family.status.is_none() {
            if pause(WATCH_POLL, Some(control.as_fd())) || is_orphan() {
                break;
            }
        }
        family.end();
        drop(lock);
        let Some(status) = family.status else { return };
        // One that has failed to end a process takes no other command.
        let is_free = !family.is_alive();
        let report = [status, is_free.into()].map(c_int::to_ne_bytes);
        if rustix::io::write(control, report.as_flattened()).is_err() || !is_free {
            return;
        }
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
            pause(END_POLL, None);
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

/// Sleeps until a child ends, `time` passes, or the host writes to or lets go of `socket`. Tells
/// whether it was the last.
fn pause(time: Duration, socket: Option<BorrowedFd<'_>>) -> bool {
    // Low enough for a set, since the supervisor has few descriptors.
    let socket = socket.map(|socket| socket.as_raw_fd());
    // SAFETY: zeroes are valid for both C types, and each pointer is null or to a live local.
    unsafe {
        let mut limit: libc::timespec = mem::zeroed();
        limit.tv_nsec = time.subsec_nanos() as _;
        let mut readable: libc::fd_set = mem::zeroed();
        if let Some(socket) = socket {
            libc::FD_SET(socket, &mut readable);
        }
        let mut blocked = signals(libc::sigfillset);
        libc::sigdelset(&mut blocked, libc::SIGCHLD);
        let none = ptr::null_mut();
        libc::pselect(socket.unwrap_or(0) + 1, &mut readable, none, none, &limit, &blocked) > 0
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

pub(super) fn signals(fill: unsafe extern "C" fn(*mut sigset_t) -> c_int) -> sigset_t {
    // SAFETY: zeroes are a valid set, and `fill` is given a live one.
    unsafe {
        let mut set = mem::zeroed();
        fill(&mut set);
        set
    }
}

pub(super) fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

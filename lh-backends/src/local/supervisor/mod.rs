//! The process that stands between the host and each command, as the host sees it.
//!
//! Each command has a control socket. The host shuts its end, or dies, to have the command ended.
//! The supervisor answers whether the command started, and sends its status once it has ended every
//! descendant that it can find. It can then take another order.

#[cfg(target_os = "linux")]
mod children;
mod exec;
mod forked;
mod order;
mod spares;

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lh_core::Exit;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, Uid, WaitOptions, geteuid, kill_process, waitpid};

use super::marker::Marker;
use crate::helper;
pub(crate) use forked::take_over;
pub(super) use order::Order;
pub(super) use spares::{Spares, Watcher};

/// What a supervisor is called as a [helper](crate::helper).
pub(crate) const JOB: &str = "supervise";
/// The time between SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_secs(2);
/// How long to wait after SIGKILL. What outlasts it is another user's, or stuck in the kernel.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

/// How a command's descendants are found.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Tracking {
    /// The supervisor adopts every orphan.
    #[cfg(target_os = "linux")]
    #[default]
    Adoption,
    /// By process group, and then by [`Marker`].
    #[cfg_attr(not(target_os = "linux"), default)]
    Portable,
}

impl Tracking {
    /// As it is told to a new supervisor.
    fn name(self) -> &'static str {
        if self == Self::Portable { "portable" } else { "default" }
    }

    fn named(name: &str) -> Self {
        if name == Self::Portable.name() { Self::Portable } else { Self::default() }
    }
}

/// Dropping it waits for the process to exit, which it does once it has no command.
pub(super) struct Supervisor {
    /// Ours for as long as it is not reaped.
    pid: Option<Pid>,
    orders: UnixStream,
    tracking: Tracking,
    made: (Instant, Uid),
    /// Whether it has yet to say that its program has loaded.
    is_loading: bool,
}

/// A supervisor at work.
pub(super) struct Supervision {
    /// Dropped first, so that the supervisor has reason to exit.
    control: ControlSocket,
    supervisor: Supervisor,
}

/// Lets a command live until it is released or dropped.
pub(super) struct ControlSocket(Arc<UnixStream>);

impl Supervisor {
    fn new(tracking: Tracking) -> io::Result<Self> {
        Self::spawn(tracking).map_or_else(|| Self::fork(tracking), Ok)
    }

    fn spawn(tracking: Tracking) -> Option<Self> {
        let mut command = helper::command(JOB, tracking.name())?;
        let (orders, theirs) = UnixStream::pair().ok()?;
        let child = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).spawn().ok()?;
        let made = (Instant::now(), geteuid());
        Some(Self { pid: Some(Pid::from_child(&child)), orders, tracking, made, is_loading: true })
    }

    /// For a host that cannot start its program again, such as a plugin of Python.
    fn fork(tracking: Tracking) -> io::Result<Self> {
        let (orders, theirs) = UnixStream::pair()?;
        let pid = Pid::from_raw(forked::fork(theirs.as_fd(), tracking)?);
        Ok(Self { pid, orders, tracking, made: (Instant::now(), geteuid()), is_loading: false })
    }

    pub(super) fn start(mut self, order: Order<'_>) -> io::Result<(Supervision, ControlSocket)> {
        // Its libraries may have been removed since the host started.
        if std::mem::take(&mut self.is_loading) && self.orders.read_exact(&mut [0]).is_err() {
            self = Self::fork(self.tracking)?;
        }
        let (control, theirs) = UnixStream::pair()?;
        control.set_read_timeout(Some(forked::WATCH_POLL))?;
        order.send(&order.encode()?, &theirs, &self.orders)?;
        // macOS may flush a socket that is on its way and open nowhere, so ours stay open until the
        // supervisor has them. With no answer, the command may have started and killed it.
        let answer = self.hear(&control);
        drop((order, theirs));
        if let Some(error @ 1..) = answer {
            // The failed child is reaped first, or it would be left to a host that adopts orphans.
            while self.hear(&control).is_some() {}
            return Err(io::Error::from_raw_os_error(error));
        }
        let control = Arc::new(control);
        Ok((
            Supervision { supervisor: self, control: ControlSocket(control.clone()) },
            ControlSocket(control),
        ))
    }

    /// The next number on a control socket, unless the supervisor has let go of it or died.
    fn hear(&mut self, mut control: &UnixStream) -> Option<i32> {
        let mut number = [0; size_of::<i32>()];
        // A supervisor may write its number and then die, so one more read follows its death.
        let mut is_last_try = false;
        loop {
            match control.read_exact(&mut number) {
                Ok(()) => return Some(i32::from_ne_bytes(number)),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock || is_last_try => {
                    return None;
                }
                Err(_) => is_last_try = !self.is_running(),
            }
        }
    }

    /// Wakes a stopped supervisor, which would never end its command.
    fn is_running(&mut self) -> bool {
        let Some(pid) = self.pid else { return false };
        match waitpid(Some(pid), WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            Ok(None) => {}
            Ok(Some((_, status))) if status.stopped() => _ = kill_process(pid, Signal::CONT),
            _ => self.pid = None,
        }
        self.pid.is_some()
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.orders.shutdown(Shutdown::Both);
        while let Some(pid) = self.pid
            && let Ok(Some((_, status))) =
                retry_on_intr(|| waitpid(Some(pid), WaitOptions::UNTRACED))
            && status.stopped()
        {
            let _ = kill_process(pid, Signal::CONT);
        }
    }
}

impl Supervision {
    /// Blocks until the command and its descendants are gone. Gives back a supervisor that is free.
    pub(super) fn wait(self, marker: &Marker) -> (Exit, Option<Supervisor>) {
        let Self { mut supervisor, control } = self;
        let tracking = supervisor.tracking;
        let status = supervisor.hear(&control.0);
        // After the status, it says whether it can take another order.
        let is_free = status.is_some() && supervisor.hear(&control.0) == Some(1);
        drop(control);
        let supervisor = is_free.then_some(supervisor);
        if status.is_none() || tracking == Tracking::Portable {
            marker.end_carriers(tracking);
        }
        let status = ExitStatus::from_raw(status.unwrap_or(libc::SIGKILL));
        let signal = Exit::Signal(status.signal().unwrap_or(libc::SIGKILL));
        (status.code().map_or(signal, Exit::Code), supervisor)
    }
}

impl ControlSocket {
    pub(super) fn release(&self) {
        // It fails only if the supervisor has gone already.
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

impl Drop for ControlSocket {
    fn drop(&mut self) {
        self.release();
    }
}

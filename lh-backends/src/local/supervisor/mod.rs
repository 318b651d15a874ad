//! The process that stands between the host and each command, as the host sees it.
//!
//! The two share a socket. The host shuts its end, or dies, to have the command ended. The
//! supervisor sends the command's status once it has ended every descendant that it can find.

#[cfg(target_os = "linux")]
mod children;
mod forked;

use std::fs::File;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use lh_core::Exit;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

use super::marker::Marker;
use super::sandbox::Rules;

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

pub(super) struct Supervisor {
    child: Child,
    socket: Arc<UnixStream>,
    tracking: Tracking,
}

/// Lets a command live until it is released or dropped.
pub(super) struct Leash(Arc<UnixStream>);

impl Supervisor {
    /// Starts `program` under `rules`. The supervisor keeps `lock` open for as long as it lives.
    #[expect(unsafe_code, reason = "a supervisor with no program of its own has to be a fork")]
    pub(super) fn start(
        mut program: Command,
        rules: Option<Rules>,
        lock: Option<File>,
        tracking: Tracking,
    ) -> io::Result<(Self, Leash)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let host = getpid().as_raw_pid();
        let split = move || {
            let lock = lock.as_ref().map(File::as_raw_fd);
            // SAFETY: this runs between fork and exec, and the closure owns both descriptors.
            unsafe { forked::split(host, theirs.as_raw_fd(), lock, tracking) }?;
            rules.as_ref().map_or(Ok(()), Rules::enforce)
        };
        // SAFETY: the closure makes only async-signal-safe calls, and does not allocate.
        let child = unsafe { program.pre_exec(split) }.spawn()?;
        let socket = Arc::new(ours);
        Ok((Self { child, socket: socket.clone(), tracking }, Leash(socket)))
    }

    pub(super) fn take_pipes(
        &mut self,
    ) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdin.take(), self.child.stdout.take(), self.child.stderr.take())
    }

    /// Blocks until the command and its descendants are gone.
    pub(super) fn wait(self, marker: &Marker) -> Exit {
        let pid = Pid::from_child(&self.child);
        // A stopped supervisor would never end its command. Until it is reaped, its pid is ours.
        while let Ok(Some((_, status))) =
            retry_on_intr(|| waitpid(Some(pid), WaitOptions::UNTRACED))
            && status.stopped()
        {
            let _ = kill_process(pid, Signal::CONT);
        }
        let mut status = [0; size_of::<i32>()];
        let reported = (&*self.socket).read_exact(&mut status).is_ok();
        if !reported || self.tracking == Tracking::Portable {
            marker.end_carriers(self.tracking);
        }
        let status = if reported { i32::from_ne_bytes(status) } else { libc::SIGKILL };
        let status = ExitStatus::from_raw(status);
        status.code().map_or(Exit::Signal(status.signal().unwrap_or(libc::SIGKILL)), Exit::Code)
    }
}

impl Leash {
    pub(super) fn release(&self) {
        // It fails only if the supervisor has gone already.
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        self.release();
    }
}

//! Ctrl-C, SIGTERM and SIGHUP.

use std::convert::Infallible;

use futures::future::OptionFuture;
use longhorizon::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::output::exit;
use crate::output::terminal::note;

/// Listening starts before the run does, so that none is ever missed.
pub(crate) struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Option<Signal>,
}

impl Signals {
    pub(crate) fn listen() -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            // `nohup` asks for the run to outlive its terminal.
            hangup: if ignores_hangup() { None } else { Some(signal(SignalKind::hangup())?) },
        })
    }

    /// Does `stop` at the first signal, and ends this process at the second.
    pub(crate) async fn stop_then_exit(&mut self, stop: impl Future<Output = ()>) -> Infallible {
        self.next().await;
        // A closed terminal sends two, and nobody is waiting there.
        self.hangup = None;
        note("Stopping. Press Ctrl-C again to stop at once.");
        tokio::select! {
            () = async { stop.await; std::future::pending().await } => {}
            () = self.next() => {}
        }
        // The run is as safe as after a crash, and its commands end when this process does.
        std::process::exit(exit::INTERRUPTED.into())
    }

    pub(crate) async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            Some(_) = OptionFuture::from(self.hangup.as_mut().map(Signal::recv)) => {}
        }
    }
}

#[expect(unsafe_code, reason = "no safe call reads how a signal is handled")]
fn ignores_hangup() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

//! Ctrl-C and SIGTERM.

use std::convert::Infallible;

use longhorizon::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::output::exit;
use crate::output::terminal::note;

/// Listening starts before the run does, so that neither is ever missed.
pub(crate) struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub(crate) fn listen() -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    /// Does `stop` at the first signal, and ends this process at the second.
    pub(crate) async fn stop_then_exit(&mut self, stop: impl Future<Output = ()>) -> Infallible {
        self.next().await;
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
        }
    }
}

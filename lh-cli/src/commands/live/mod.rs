//! Stays with a live run: shows it, asks its questions, sends its trace, and stops it on a signal.

mod asking;
pub(super) mod background;
#[cfg(feature = "temporal")]
pub(super) mod remote;
pub(super) mod signals;
pub(super) mod traces;

use longhorizon::{Report, Result, RunHandle};

use crate::output::ending::conclude;
use crate::output::progress::Progress;
use signals::Signals;

/// Follows a run in this process until it ends.
pub(super) async fn follow(
    handle: RunHandle,
    mut signals: Signals,
    mut progress: Progress,
) -> Result<Report> {
    let showing = progress.follow(handle.updates());
    let control = handle.control();
    let stopping = signals.stop_then_exit(async { control.stop() });
    let finishing = async {
        asking::attend(&handle).await;
        handle.finish().await
    };
    let report = tokio::select! {
        (report, ()) = async { tokio::join!(finishing, showing) } => report?,
        never = stopping => match never {},
    };
    conclude(&report, "");
    Ok(report)
}

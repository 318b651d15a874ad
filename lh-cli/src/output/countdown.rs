//! Shows how long a wait for a provider still has to go.

use std::time::Duration;

use tokio::time::Instant;

use super::terminal::{self, note};

/// How often a log, which cannot be rewritten, gets another line.
const LOG_INTERVAL: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(crate) struct Countdown {
    /// When the wait ends, and when it is next shown.
    times: Option<(Instant, Instant)>,
}

impl Countdown {
    pub(crate) fn start(&mut self, delay: Duration) {
        let now = Instant::now();
        self.times = now.checked_add(delay).map(|end| (end, now + interval()));
    }

    pub(crate) fn stop(&mut self) {
        if self.times.take().is_some() {
            terminal::status("");
        }
    }

    /// Shows the time left, when that is due. It is safe to cancel, and never ends without a wait.
    pub(crate) async fn tick(&mut self) {
        let Some((end, due)) = self.times else { return std::future::pending().await };
        tokio::time::sleep_until(due).await;
        self.times = Some((end, due + interval()));
        match end.saturating_duration_since(due) {
            Duration::ZERO => self.stop(),
            left if terminal::is_live() => terminal::status(&line(left)),
            left => note(line(left)),
        }
    }
}

fn interval() -> Duration {
    if terminal::is_live() { Duration::from_secs(1) } else { LOG_INTERVAL }
}

fn line(left: Duration) -> String {
    let left = terminal::clock(left + Duration::from_millis(500));
    format!("    Retrying in {left}. Ctrl-C stops the run, which can be resumed.")
}

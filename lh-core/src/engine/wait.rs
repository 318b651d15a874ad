//! A wait for a provider, between calls. The driver keeps its time, so it can be a durable timer.

use std::time::Duration;

use tokio::time::Instant;

use super::awaiting::Awaiting;
use super::{Ledger, Session};
use crate::context::Pause;
use crate::policy::{Action, Work};
use crate::{ErrorKind, Event, Result, Role};

pub(super) struct ProviderWait {
    action: Action,
    delay: Duration,
    began: Instant,
    /// With its jitter.
    length: Duration,
    /// When the run's time is spent, if the wait counts against that.
    limit: Duration,
    pause: Pause,
}

/// Either kind of wait that a driver can be in.
pub(super) enum Waiting {
    ForProvider(ProviderWait),
    ForPlan(Awaiting),
}

impl ProviderWait {
    pub(super) fn begin(session: &Session, action: &Action) -> Option<Self> {
        let Work::Wait(delay, error) = &action.work else { return None };
        let (length, pause) = session.call(action, Role::Executor, None).begin_wait(*delay, error);
        let limit = if error.kind() == ErrorKind::Limit { length } else { action.left.time() };
        Some(Self {
            action: action.clone(),
            delay: *delay,
            began: Instant::now(),
            length,
            limit,
            pause,
        })
    }

    pub(super) fn time_left(&self) -> Option<Duration> {
        self.length.min(self.limit).checked_sub(self.began.elapsed()).filter(|left| !left.is_zero())
    }

    pub(super) fn end(self, ledger: &mut Ledger) -> Result<()> {
        drop(self.pause);
        let is_over = self.began.elapsed() >= self.length;
        let event = if is_over { Event::Waited { delay: self.delay } } else { Event::Abandoned };
        ledger.finish(&self.action, vec![event])
    }
}

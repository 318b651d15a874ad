//! A wait that a plan asked for. The driver keeps its time, so it can be a durable timer.
//!
//! Tries of its command change nothing, so they are not recorded, and a long wait adds nothing to
//! the ledger.

use std::time::Duration;

use tokio::time::Instant;

use super::clock::WallClock;
use super::{Ledger, Session, checks};
use crate::context::Pause;
use crate::policy::{self, Action, Work};
use crate::{Activity, Awaited, Event, Exit, Output, Result, Role, Wait, WaitEnding, excerpt};

const MAX_OUTPUT_BYTES: usize = 1500;
/// What a shell exits with if it cannot run a program, or find it.
const CANNOT_RUN: [Exit; 2] = [Exit::Code(126), Exit::Code(127)];

pub(super) struct Awaiting {
    action: Action,
    wait: Wait,
    clock: WallClock,
    since_ms: u64,
    /// When this owner took the wait up, and how long it had lasted by then.
    taken_up: (Instant, Duration),
    /// How long the wait will have lasted when its command is next tried.
    next_try: Duration,
    output: String,
    _pause: Pause,
}

/// What the driver is to do about a wait.
pub(super) enum Due {
    Sleep(Duration),
    Try,
    End(Event),
}

impl Awaiting {
    pub(super) fn begin(
        ledger: &mut Ledger,
        session: &Session,
        action: &Action,
        clock: &WallClock,
    ) -> Result<Option<Self>> {
        let Work::Await(step) = &action.work else { return Ok(None) };
        let Some(wait) = step.wait().cloned() else { return Ok(None) };
        let now_ms = clock.now_ms();
        let since_ms = ledger.state().awaited().map_or(now_ms, |known| known.since_ms);
        let awaited = Box::new(Awaited { wait: wait.clone(), since_ms });
        ledger.record(Event::Awaiting { awaited })?;
        Ok(Some(Self {
            action: action.clone(),
            wait,
            clock: clock.clone(),
            since_ms,
            taken_up: (Instant::now(), Duration::from_millis(now_ms.saturating_sub(since_ms))),
            next_try: Duration::ZERO,
            output: String::new(),
            _pause: session.shared.pause(true),
        }))
    }

    /// The runtime's clock stands still while the machine sleeps, and the wall's can be set back.
    fn waited(&self) -> Duration {
        let by_wall = Duration::from_millis(self.clock.now_ms().saturating_sub(self.since_ms));
        let (taken_up, before) = self.taken_up;
        by_wall.max(before + taken_up.elapsed())
    }

    pub(super) fn due(&self, ledger: &Ledger) -> Due {
        if ledger.state().halting().is_some() {
            return Due::End(Event::Abandoned);
        }
        if let Some(ending) = policy::ending_by_mail(ledger.state(), &self.wait) {
            return Due::End(self.ended(ending));
        }
        let waited = self.waited();
        if self.wait.command().is_some() {
            // Its last try is at the limit, or on the resume after that.
            return match self.next_try.checked_sub(waited) {
                Some(left) if !left.is_zero() => Due::Sleep(left),
                _ => Due::Try,
            };
        }
        match self.wait.limit().checked_sub(waited) {
            Some(left) if !left.is_zero() => Due::Sleep(left),
            _ if self.wait.is_for_time() => Due::End(self.ended(WaitEnding::Met)),
            _ => Due::End(self.ended(WaitEnding::TimedOut)),
        }
    }

    /// Tries the command once, and gives the event that ends the wait, if it is over.
    pub(super) async fn try_command(&mut self, session: &Session) -> Option<Event> {
        let (command, every) = self.wait.poll()?;
        let cx = session.call(&self.action, Role::Planner, None);
        // A command that blocks until its moment comes must not outlast the wait.
        let left = self.wait.limit().saturating_sub(self.waited());
        let limit = cx.budget_left().check_timeout().min(left.max(checks::TIME_TO_END));
        let trying = Box::pin(async {
            session.services.ensure(&cx, &self.action).await;
            checks::run_within(&cx, command, limit).await
        });
        let output = match session.contain(&cx, Duration::MAX, trying).await {
            Ok(output) => output,
            Err(error) if error.is_provider_fault() => {
                Output::new(Exit::Code(1), "", error.to_string())
            }
            Err(error) => {
                return Some(checks::event_for(error.context(format!("cannot run `{command}`"))));
            }
        };
        let is_first_try = self.output.is_empty();
        self.output = excerpt(&output.to_string(), MAX_OUTPUT_BYTES).into_owned();
        if is_first_try && CANNOT_RUN.contains(&output.exit()) {
            let notice = format!("warning: the awaited command cannot run: {}", self.output);
            cx.report(Activity::Notice(notice));
        }

        let waited = self.waited();
        if output.is_success() {
            return Some(self.ended(WaitEnding::Met));
        }
        if waited >= self.wait.limit() {
            return Some(self.ended(WaitEnding::TimedOut));
        }
        self.next_try = waited.saturating_add(every).min(self.wait.limit());
        None
    }

    fn ended(&self, ending: WaitEnding) -> Event {
        Event::WaitEnded { ending, output: self.output.clone() }
    }

    pub(super) fn end(self, ledger: &mut Ledger, event: Event) -> Result<()> {
        ledger.finish(&self.action, vec![event])
    }
}

//! The tokio driver: it asks the state what is next, performs it, and records what came of it.

use std::time::Duration;

use futures::future::{Either, maybe_done, select};
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::handle::Switchboard;
use super::session::catching;
use super::{Harness, Ledger, Report, Session};
use crate::{Action, ContextStore, Event, Executor, Mail, Planner, Result, Status, Task, Verifier};

/// How often the inbox is read for mail that another process posted.
const MAIL_POLL: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_mins(1);

impl<P: Planner, E: Executor, V: Verifier, S: ContextStore> Harness<P, E, V, S> {
    pub(super) async fn drive(
        &self,
        mut ledger: Ledger,
        session: Session,
        switchboard: &Switchboard,
    ) -> Report {
        let span = tracing::info_span!("run", id = %session.shared.run);
        let driver = Driver { ledger: &mut ledger, session: &session, switchboard };
        let outcome = catching(driver.run(self)).instrument(span).await;
        session.close().await;
        let report = Report::new(ledger.state());
        match outcome {
            Ok(()) => report,
            Err(error) => report
                .failed(format!("the ledger could not be kept: {error}. Mend that, then resume")),
        }
    }
}

struct Driver<'a> {
    ledger: &'a mut Ledger,
    session: &'a Session,
    switchboard: &'a Switchboard,
}

impl Driver<'_> {
    async fn run<P: Planner, E: Executor, V: Verifier, S: ContextStore>(
        mut self,
        harness: &Harness<P, E, V, S>,
    ) -> Result<()> {
        loop {
            self.ledger.take_mail().await?;
            self.heed_halt(None)?;
            let Some(action) = self.ledger.state().next().pop() else { return Ok(()) };
            self.ledger.begin(&action).await?;
            if action.task().is_some() {
                let events = self.attend(&action, harness.perform(self.session, &action)).await?;
                self.ledger.finish(&action, events)?;
            }
            if let Some((status, reason)) = self.ledger.state().ending() {
                tracing::info!(%status, reason, "ended");
                self.ledger.commit().await?;
                harness.announce_ending(self.session, self.ledger.state()).await;
                let goes_on = match status {
                    Status::Waiting => self.resume_on_message(true).await?,
                    // Its sender was told that the run was live, so it is taken as a follow-up.
                    Status::Complete | Status::Unverified => self.resume_on_message(false).await?,
                    _ => false,
                };
                if !goes_on {
                    return Ok(());
                }
            }
            // Plugins and a store that never wait must not keep other tasks from running.
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Keeps the ledger current with mail, halts and spending while an action runs.
    async fn attend(
        &mut self,
        action: &Action,
        work: impl Future<Output = Vec<Event>>,
    ) -> Result<Vec<Event>> {
        let mut work = std::pin::pin!(maybe_done(work));
        let mut last_beat = Instant::now();
        loop {
            tokio::select! {
                biased;
                () = &mut work => return Ok(work.take_output().unwrap_or_default()),
                () = self.session.shared.meter.changed() => {}
                () = self.switchboard.rung() => {}
                () = sleep(MAIL_POLL) => {}
            }
            self.heed_halt(action.task())?;
            self.ledger.record_spending(action)?;
            if last_beat.elapsed() >= HEARTBEAT {
                last_beat = Instant::now();
                self.ledger.record(Event::Alive)?;
            }
            // The work goes on meanwhile: it may hold a lock or a connection that the store needs.
            let upkeep = std::pin::pin!(async {
                self.ledger.take_mail().await?;
                self.ledger.commit().await
            });
            match select(upkeep, &mut work).await {
                Either::Left((kept, _)) => kept?,
                Either::Right(((), upkeep)) => upkeep.await?,
            }
        }
    }

    /// A stop cuts the action short. A pause lets it finish, unless it is only a wait.
    fn heed_halt(&mut self, running: Option<Task>) -> Result<()> {
        let known = self.ledger.state().halting();
        if let Some(status) = self.switchboard.halt()
            && known.is_none_or(|known| known != status && known != Status::Interrupted)
        {
            self.ledger.record(Event::Halting { status })?;
        }
        let Some(status) = self.ledger.state().halting() else { return Ok(()) };
        let is_waiting = running == Some(Task::Wait) || self.session.shared.meter.is_paused();
        if status == Status::Interrupted || is_waiting {
            self.session.cancel();
        }
        Ok(())
    }

    /// Resumes an ended run if a message has come, or comes while a host is there to answer.
    async fn resume_on_message(&mut self, may_wait: bool) -> Result<bool> {
        let _pause = self.session.shared.meter.pause(true);
        loop {
            // Read before the inbox, so that an answer posted just before leaving is not missed.
            let is_attended = may_wait && self.switchboard.is_attended();
            if self.switchboard.halt().is_some() {
                return Ok(false);
            }
            let mail = self.ledger.unread_mail().await?;
            if mail.iter().any(|mail| matches!(mail, Mail::Halt { .. })) {
                return Ok(false);
            }
            if !mail.is_empty() {
                let budget = Box::new(*self.ledger.state().budget());
                self.ledger.record(Event::Resumed { budget, checks: Vec::new() })?;
                return Ok(true);
            }
            if !is_attended {
                return Ok(false);
            }
            tokio::select! {
                () = self.switchboard.rung() => {}
                () = sleep(MAIL_POLL) => {}
            }
        }
    }
}

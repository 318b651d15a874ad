//! The loop: ask the state what is next, record it, perform it, and record what came of it.

use std::fmt;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, maybe_done, poll_immediate, select};
use tokio::time::{Instant, sleep_until, timeout};
use tracing::Span;

use super::awaiting::{Awaiting, Due};
use super::handle::Switchboard;
use super::pool::Seat;
use super::session::catching;
use super::wait::{ProviderWait, Waiting};
use super::{Control, Harness, Ledger, Report, Session, delivering};
use crate::policy::{self, Action};
use crate::{
    ContextStore, Error, ErrorKind, Event, Executor, Mail, Planner, Result, State, Status, Task,
    Verifier,
};

/// How often the inbox is read for mail that another process posted.
const MAIL_POLL: Duration = Duration::from_secs(1);
/// A timer stands still while the machine sleeps, so a long wait looks at the wall clock this often.
const WALL_CLOCK_POLL: Duration = Duration::from_secs(5);
const HEARTBEAT: Duration = Duration::from_mins(1);
/// How long the look at the workspace may still take, once the run is stopped or out of time.
const LOOK_GRACE: Duration = Duration::from_secs(10);
/// A restore gets longer, since it may be taking back forbidden changes.
const RESTORE_GRACE: Duration = Duration::from_mins(1);

/// Owns one run, and advances it by one action at a time, for a host that schedules runs itself.
///
/// It holds the run's lease and workspace. Dropping it interrupts the run as a crash would.
///
/// ```
/// use lh_core::*;
///
/// async fn drive<P, E, V, S>(harness: &Harness<P, E, V, S>, goal: Goal) -> Result<Report>
/// where
///     P: Planner + 'static,
///     E: Executor + 'static,
///     V: Verifier + 'static,
///     S: ContextStore + 'static,
/// {
///     let mut driver = harness.open(goal).await?;
///     loop {
///         match driver.step().await? {
///             Turn::Acted => {}
///             Turn::Wait(delay) => tokio::time::sleep(delay).await,
///             _ => return Ok(driver.close().await),
///         }
///     }
/// }
/// ```
pub struct Driver<P, E, V, S> {
    pub(super) harness: Harness<P, E, V, S>,
    pub(super) ledger: Ledger,
    pub(super) session: Session,
    pub(super) switchboard: Arc<Switchboard>,
    wait: Option<Box<Waiting>>,
    /// Last, so that the pool counts the run until its lease and workspace are free.
    seat: Option<Box<Seat>>,
}

/// What a [step](Driver::step) came to, and so when to take the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Turn {
    /// An action was done. Go on at once.
    Acted,
    /// The run waits, for a provider or [as its plan asked](crate::Wait). Go on after this long by
    /// the wall clock, or when [mail](Driver::mail) comes. Going on sooner is harmless.
    Wait(Duration),
    /// The run has asked a question. Go on when mail comes, or close it as `waiting`.
    Question,
    /// The run has ended.
    Ended,
}

impl<P: Planner, E: Executor, V: Verifier, S: ContextStore> Driver<P, E, V, S> {
    pub(super) fn new(harness: Harness<P, E, V, S>, ledger: Ledger, session: Session) -> Self {
        let switchboard = Arc::default();
        let mut driver = Self { harness, ledger, session, switchboard, wait: None, seat: None };
        if let Some(pool) = &driver.harness.parts.options.pool {
            driver.seat = Some(Box::new(pool.admit(driver.control())));
        }
        driver
    }

    /// The state after every record so far.
    pub fn state(&self) -> &State {
        self.ledger.state()
    }

    /// Watches and steers the run from other tasks, during a step too.
    pub fn control(&self) -> Control {
        Control::new(&self.session.shared, self.switchboard.clone(), self.ledger.first_position())
    }

    /// Takes the mail and does the next action. Its results are durable on return.
    ///
    /// # Errors
    /// If the ledger cannot be kept, or an earlier step was dropped half done. Drop the driver then.
    pub async fn step(&mut self) -> Result<Turn> {
        let turn = self.turn().await?;
        self.ledger.commit().await?;
        Ok(turn)
    }

    /// Ends when mail has come, or a control was used. Safe to cancel.
    pub async fn mail(&self) -> Result<()> {
        // A run that has ended leaves events in its inbox, for its resume.
        let has_ended = self.state().ending().is_some();
        while timeout(MAIL_POLL, self.switchboard.rung()).await.is_err() {
            let mail = self.ledger.unread_mail().await?;
            if mail.iter().any(|mail| !(has_ended && mail.is_event())) {
                break;
            }
        }
        Ok(())
    }

    /// Ends the run's services, and frees the run and its workspace.
    pub async fn close(self) -> Report {
        self.session.stop_background_work().await;
        Report::new(self.ledger.state())
    }

    pub(super) fn span(&self) -> Span {
        tracing::info_span!("run", id = %self.session.shared.run)
    }

    /// The tokio driver.
    pub(super) async fn run(mut self: Box<Self>) -> Report {
        let outcome = if self.seat.is_some() {
            Box::pin(self.turn_until_overdue()).await
        } else {
            catching(pin!(self.turn_until_ended())).await
        };
        let mut failure = None;
        if let Err(error) = outcome {
            let reason = format!("the ledger could not be kept: {error}. Mend that, then resume");
            if !Box::pin(self.end_as(Status::Failed, reason.clone())).await {
                failure = Some(reason.clone());
            }
            Box::pin(self.notify_of_failure(reason)).await;
        }
        let report = self.close().await;
        match failure {
            Some(reason) => report.failed(reason),
            None => report,
        }
    }

    /// Whoever is waiting to hear must be told even of an ending that the store could not keep.
    async fn notify_of_failure(&self, reason: String) {
        let report = Report::new(self.state()).failed(reason);
        delivering::notify(&self.harness.parts.options, &self.session, &report, self.state()).await;
    }

    /// Tries to put an ending on record, so that the store and subscribers agree with the report.
    pub(super) async fn end_as(&mut self, status: Status, reason: String) -> bool {
        let has_ending = self.state().ending().is_some()
            || self.ledger.record(Event::Ended { status, reason }).is_ok();
        has_ending && catching(pin!(self.ledger.commit())).await.is_ok()
    }

    async fn turn_until_overdue(&mut self) -> Result<()> {
        let pool = self.seat.as_ref().map(|seat| seat.pool.clone()).unwrap_or_default();
        tokio::select! {
            biased;
            () = pool.overdue() => return Ok(()),
            outcome = async { catching(pin!(self.turn_until_ended())).await } => outcome?,
        }
        // A stop may have come while the suspension was being announced.
        if let Some((Status::Suspended, _)) = self.state().ending()
            && let Some(status) = self.switchboard.asked_halt()
        {
            let reason = policy::reason_for_halt(status).to_owned();
            self.ledger.record(Event::Ended { status, reason })?;
            self.ledger.commit().await?;
        }
        Ok(())
    }

    async fn turn_until_ended(&mut self) -> Result<()> {
        loop {
            if self.seat.as_ref().is_some_and(|seat| seat.slot.is_none()) && !self.is_awaiting() {
                Box::pin(self.wait_for_slot()).await?;
            }
            // Read before the inbox, so that an answer posted just before leaving is not missed.
            let is_attended = self.switchboard.is_attended();
            match self.turn().await? {
                // Plugins and a store that never wait must not keep other tasks from running.
                Turn::Acted => tokio::task::coop::consume_budget().await,
                Turn::Wait(mut delay) => {
                    if self.is_awaiting() {
                        self.give_up_slot();
                        delay = delay.min(WALL_CLOCK_POLL);
                    }
                    timeout(delay, self.mail()).await.unwrap_or(Ok(()))?;
                }
                Turn::Question if is_attended => {
                    self.give_up_slot();
                    self.mail().await?;
                }
                Turn::Question | Turn::Ended => return Ok(()),
            }
        }
    }

    fn is_awaiting(&self) -> bool {
        matches!(self.wait.as_deref(), Some(Waiting::ForPlan(_)))
    }

    fn give_up_slot(&mut self) {
        if let Some(seat) = &mut self.seat {
            seat.slot = None;
        }
    }

    /// Waits for the run's turn in its pool. A run that is ending calls no role, and needs none.
    async fn wait_for_slot(&mut self) -> Result<()> {
        let Some(pool) = self.seat.as_ref().map(|seat| seat.pool.clone()) else { return Ok(()) };
        let mut slot = pin!(pool.slot());
        while self.state().ending().is_none() {
            self.ledger.take_mail().await?;
            self.heed_halt()?;
            if self.state().halting().is_some() {
                break;
            }
            self.ledger.commit().await?;
            self.ledger.stop_clock();
            let granted = tokio::select! {
                biased;
                granted = &mut slot => granted,
                mail = self.mail() => {
                    mail?;
                    continue;
                }
            };
            if let Some(seat) = &mut self.seat {
                seat.slot = granted;
            }
            break;
        }
        Ok(())
    }

    /// A step whose results are left to share a commit with the next action's opening.
    async fn turn(&mut self) -> Result<Turn> {
        loop {
            if let Some((status, _)) = self.state().ending() {
                return self.resume_on_message(status).await;
            }
            self.ledger.take_mail().await?;
            self.heed_halt()?;
            if self.wait.is_some() {
                return Box::pin(self.go_on_waiting()).await;
            }
            let cut_short = || Error::invalid("a step was dropped half done: resume the run");
            let action = policy::next(self.state()).ok_or_else(cut_short)?;
            self.ledger.begin(&action).await?;
            if self.begin_waiting(&action)? {
                return Box::pin(self.go_on_waiting()).await;
            }
            if action.task().is_some() {
                let mut work = pin!(self.harness.perform(&self.session, &action));
                let events = match poll_immediate(&mut work).await {
                    Some(events) => events,
                    None => {
                        let ledger = &mut self.ledger;
                        Box::pin(attend(ledger, &self.session, &self.switchboard, &action, work))
                            .await?
                    }
                };
                self.ledger.finish(&action, events)?;
                return Ok(Turn::Acted);
            }
            if let Some((status, reason)) = self.state().ending() {
                tracing::info!(%status, reason, "ended");
                self.ledger.commit().await?;
                Box::pin(self.harness.announce_ending(&self.session, self.state())).await;
            }
        }
    }

    fn heed_halt(&mut self) -> Result<()> {
        heed_halt(&mut self.ledger, &self.session, &self.switchboard)
    }

    /// Tells whether `action` is a wait.
    fn begin_waiting(&mut self, action: &Action) -> Result<bool> {
        let clock = &self.harness.parts.options.clock;
        let wait = match Awaiting::begin(&mut self.ledger, &self.session, action, clock)? {
            Some(wait) => Some(Waiting::ForPlan(wait)),
            None => ProviderWait::begin(&self.session, action).map(Waiting::ForProvider),
        };
        self.wait = wait.map(Box::new);
        Ok(self.wait.is_some())
    }

    async fn go_on_waiting(&mut self) -> Result<Turn> {
        match self.wait.take().map(|wait| *wait) {
            Some(Waiting::ForProvider(wait)) => self.wait_for_provider(wait).await,
            Some(Waiting::ForPlan(wait)) => self.wait_for_plan(wait).await,
            None => Ok(Turn::Acted),
        }
    }

    async fn wait_for_provider(&mut self, wait: ProviderWait) -> Result<Turn> {
        // A request to halt ends the wait at once.
        if self.state().halting().is_none()
            && let Some(left) = wait.time_left()
        {
            self.wait = Some(Box::new(Waiting::ForProvider(wait)));
            self.ledger.commit().await?;
            return Ok(Turn::Wait(left));
        }
        wait.end(&mut self.ledger)?;
        Ok(Turn::Acted)
    }

    async fn wait_for_plan(&mut self, mut wait: Awaiting) -> Result<Turn> {
        let mut due = wait.due(&self.ledger);
        if !matches!(due, Due::End(_)) {
            self.ledger.restate_wait()?;
            self.ledger.commit().await?;
        }
        if matches!(due, Due::Try) {
            // Mail must not have to wait for a command that hangs.
            let ending = tokio::select! {
                biased;
                ending = wait.try_command(&self.session) => ending,
                mail = self.mail() => mail.map(|()| None)?,
            };
            due = ending.map_or_else(|| wait.due(&self.ledger), Due::End);
        }
        let turn = match due {
            Due::End(event) => return wait.end(&mut self.ledger, event).map(|()| Turn::Acted),
            Due::Sleep(left) => Turn::Wait(left),
            Due::Try => Turn::Acted,
        };
        self.wait = Some(Box::new(Waiting::ForPlan(wait)));
        Ok(turn)
    }

    /// A sender who was told that the run was live has their message taken as an answer or a follow-up.
    async fn resume_on_message(&mut self, status: Status) -> Result<Turn> {
        let listens = matches!(status, Status::Waiting | Status::Complete | Status::Unverified);
        if !listens || self.switchboard.asked_halt().is_some() {
            return Ok(Turn::Ended);
        }
        self.ledger.stop_clock();
        let mail = self.ledger.unread_mail().await?;
        if mail.iter().any(|mail| matches!(mail, Mail::Halt { .. })) {
            return Ok(Turn::Ended);
        }
        if mail.iter().all(Mail::is_event) {
            let waits = status == Status::Waiting && !self.switchboard.is_suspending();
            return Ok(if waits { Turn::Question } else { Turn::Ended });
        }
        let budget = Box::new(*self.state().budget());
        self.ledger.record(Event::Resumed {
            budget,
            checks: Vec::new(),
            protected: None,
            folder: None,
        })?;
        Ok(Turn::Acted)
    }
}

impl<P, E, V, S> fmt::Debug for Driver<P, E, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver").field("run", &self.session.shared.run).finish_non_exhaustive()
    }
}

/// Keeps the ledger current with mail, halts and spending while an action runs.
async fn attend(
    ledger: &mut Ledger,
    session: &Session,
    switchboard: &Switchboard,
    action: &Action,
    work: Pin<&mut impl Future<Output = Vec<Event>>>,
) -> Result<Vec<Event>> {
    let mut work = pin!(maybe_done(work));
    let mut last_beat = Instant::now();
    let mut last_mail = Instant::now();
    let mut due_since = None;
    loop {
        let is_mail_due = tokio::select! {
            biased;
            () = &mut work => return Ok(work.take_output().unwrap_or_default()),
            () = switchboard.rung() => true,
            () = sleep_until(last_mail + MAIL_POLL) => true,
            () = session.shared.meter.changed() => false,
            () = session.recorder.rung() => false,
        };
        heed_halt(ledger, session, switchboard)?;
        if let Some(error) = overdue(ledger, action, &mut due_since) {
            return Ok(vec![Event::Broke { error }]);
        }
        let mut waiting = Vec::new();
        for (event, done) in session.recorder.take() {
            ledger.record(event)?;
            waiting.push(done);
        }
        ledger.record_spending(action)?;
        // A job spends none of the run's time, so there is none for a crash to lose.
        let has_job = action.task() == Some(Task::Execute) && ledger.state().awaited().is_some();
        if last_beat.elapsed() >= HEARTBEAT && !has_job {
            last_beat = Instant::now();
            ledger.record(Event::Alive)?;
        }
        // The work goes on meanwhile: it may hold a lock or a connection that the store needs.
        let upkeep = pin!(async {
            if is_mail_due {
                ledger.take_mail().await?;
                last_mail = Instant::now();
            }
            if has_job {
                ledger.restate_wait()?;
            }
            ledger.commit().await
        });
        match select(upkeep, &mut work).await {
            Either::Left((kept, _)) => kept?,
            Either::Right(((), upkeep)) => upkeep.await?,
        }
        for done in waiting {
            // An action that was cut short meanwhile no longer listens.
            let _ = done.send(());
        }
    }
}

/// Why an action is given up, if it has gone on for too long after the run was due to end.
///
/// Calls and commands are cut short at once, so what is left can only be work on the workspace.
fn overdue(ledger: &Ledger, action: &Action, due_since: &mut Option<Instant>) -> Option<Error> {
    let (kind, cause) = if let Some(status @ (Status::Interrupted | Status::Suspended)) =
        ledger.state().halting()
    {
        (ErrorKind::Cancelled, policy::reason_for_halt(status))
    } else if ledger.is_out_of_time() {
        (ErrorKind::Exhausted, "the time budget is spent")
    } else {
        return None;
    };
    let is_restore = matches!(action.task(), Some(Task::Save | Task::Restore));
    let grace = if is_restore { RESTORE_GRACE } else { LOOK_GRACE };
    if due_since.get_or_insert_with(Instant::now).elapsed() < grace {
        return None;
    }
    let why = format!(
        "{cause}. A snapshot or restore of the workspace was still under way, and a resume does it again"
    );
    Some(Error::new(kind, why))
}

/// A stop or a suspension cuts the action short. A pause lets it finish, unless it is only waiting.
fn heed_halt(ledger: &mut Ledger, session: &Session, switchboard: &Switchboard) -> Result<()> {
    let known = ledger.state().halting();
    if let Some(status) = switchboard.halt()
        && known.is_none_or(|known| {
            known != status && known != Status::Interrupted && status != Status::Suspended
        })
    {
        ledger.record(Event::Halting { status })?;
    }
    let Some(status) = ledger.state().halting() else { return Ok(()) };
    if status == Status::Interrupted
        || switchboard.is_suspending()
        || session.shared.meter.is_paused()
    {
        session.cancel();
    }
    Ok(())
}

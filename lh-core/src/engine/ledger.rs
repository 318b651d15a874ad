use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::Session;
use super::clock::milliseconds;
use crate::context::{Pause, RunContext};
use crate::ledger::Rulings;
use crate::patience::{patiently, wait_before_retry};
use crate::policy::{self, Action, Work};
use crate::{
    Error, ErrorKind, Event, LEDGER_FORMAT, Lease, Mail, Record, Result, Role, Setup, State, Task,
};

/// A run's leased ledger, with the state that its records add up to.
pub(super) struct Ledger {
    state: Box<State>,
    lease: Lease,
    shared: Arc<RunContext>,
    /// Applied, and not stored yet. They share the commit of the next opening.
    uncommitted: Vec<Record>,
    /// Whether they tell of a step that could not simply be done again.
    holds_unrepeatable_work: bool,
    first_position: u64,
    elapsed_before: Duration,
    opened: Instant,
    stopped: Option<Pause>,
    /// The latest reading of the wall clock, and the millisecond since `opened` that it was made in.
    wall_clock: (u64, u64),
}

impl Ledger {
    pub(super) fn new(state: State, lease: Lease, session: &Session) -> Self {
        Self {
            first_position: state.position(),
            elapsed_before: state.elapsed(),
            opened: Instant::now(),
            wall_clock: (now_ms(), 0),
            uncommitted: Vec::new(),
            holds_unrepeatable_work: false,
            shared: session.shared.clone(),
            state: Box::new(state),
            stopped: None,
            lease,
        }
    }

    /// A new run's ledger. It becomes durable with the first commit.
    pub(super) fn create(setup: Setup, lease: Lease, session: &Session) -> Result<Self> {
        let event = Event::Created { format: LEDGER_FORMAT, setup: Arc::new(setup) };
        let first = Record {
            position: 0,
            at_ms: now_ms(),
            elapsed_ms: 0,
            round: 0,
            answers: None,
            event,
            rulings: None,
        };
        Self::with_history(vec![first], lease, session)
    }

    /// A new ledger that begins with these records. They become durable with the first commit.
    pub(super) fn with_history(
        records: Vec<Record>,
        lease: Lease,
        session: &Session,
    ) -> Result<Self> {
        let (first, rest) = records
            .split_first()
            .ok_or_else(|| Record::damaged(lease.run(), 0, "it is missing"))?;
        let mut state = State::new(first)?;
        rest.iter().try_for_each(|record| state.apply(record))?;
        Ok(Self { first_position: 0, uncommitted: records, ..Self::new(state, lease, session) })
    }

    /// The state after every record so far.
    pub(super) fn state(&self) -> &State {
        &self.state
    }

    /// Records an action's opening. Guarantee 5: if it has an effect, that record is durable first.
    pub(super) async fn begin(&mut self, action: &Action) -> Result<()> {
        self.record(action.opening())?;
        let Some(task) = action.task() else { return Ok(()) };
        self.write_out(self.needs_sync(task)).await
    }

    /// Whether a power cut must not lose the opening of `task`, or what shares its commit.
    fn needs_sync(&self, task: Task) -> bool {
        let has_no_effect = match task {
            // What a model call costs is synced by a record of its own, as the call begins.
            Task::Contract | Task::Plan | Task::Reply => true,
            // A verifier may write to a workspace, and a resume must know that it might have.
            Task::Verify(_) => !self.state.has_workspace(),
            _ => false,
        };
        // A hook can do anything.
        !has_no_effect || self.state.setup().has_hooks || self.holds_unrepeatable_work
    }

    /// Records what an action spent and gave. They are stored with the next commit.
    pub(super) fn finish(&mut self, action: &Action, events: Vec<Event>) -> Result<()> {
        if let Work::Execute(_, step) = &action.work {
            self.holds_unrepeatable_work = step.has_outside_effects() || step.job().is_some();
        }
        self.record_spending(action)?;
        events.into_iter().try_for_each(|event| self.push(event, Some(action.id)))
    }

    /// Records the mail that has arrived in the run's inbox.
    pub(super) async fn take_mail(&mut self) -> Result<()> {
        for mail in self.unread_mail().await? {
            self.record(match mail {
                Mail::Message { text, sent_at } => Event::Message { text: text.into(), sent_at },
                Mail::Halt { status, sent_at } => Event::HaltReceived { status, sent_at },
                Mail::Event { name, data } => {
                    Event::Delivered { name: name.into(), data: data.into() }
                }
            })?;
        }
        Ok(())
    }

    pub(super) async fn unread_mail(&self) -> Result<Vec<Mail>> {
        patiently(|| self.shared.store.inbox(self.lease.run(), self.state.mail_taken())).await
    }

    /// Has the last record say what the run waits for, since a listing reads no other.
    pub(super) fn restate_wait(&mut self) -> Result<()> {
        let Some(awaited) = self.state.unstated_wait() else { return Ok(()) };
        self.record(Event::Awaiting { awaited: Box::new(awaited.clone()) })
    }

    /// Stores any new records, and makes them durable along with all that came before.
    pub(super) fn commit(&mut self) -> impl Future<Output = Result<()>> {
        self.write_out(true)
    }

    async fn write_out(&mut self, syncs: bool) -> Result<()> {
        if self.uncommitted.is_empty() {
            return Ok(());
        }
        let append = if syncs {
            self.shared.store.append(&self.lease, &self.uncommitted)
        } else {
            self.shared.store.append_unsynced(&self.lease, &self.uncommitted)
        };
        if let Some(error) = append.await.err() {
            Box::pin(self.append_again(error)).await?;
        }
        self.holds_unrepeatable_work = false;
        self.uncommitted.drain(..).for_each(|record| self.shared.announce(record));
        Ok(())
    }

    async fn append_again(&self, error: Error) -> Result<()> {
        if error.kind() != ErrorKind::Transient {
            return Err(error);
        }
        let store = &self.shared.store;
        let first = self.uncommitted.first().map_or(0, Record::position);
        wait_before_retry(0).await;
        patiently(|| async {
            // The append may have worked, and only its answer been lost.
            match store.read(self.lease.run(), first, self.uncommitted.len()).await {
                Ok(stored) if stored == self.uncommitted => Ok(()),
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                _ => store.append(&self.lease, &self.uncommitted).await,
            }
        })
        .await
    }

    /// Removes the run from its store.
    pub(super) async fn delete(&self) -> Result<()> {
        self.shared.store.delete(&self.lease).await
    }

    /// Keeps the time until the next record out of the run's budget.
    pub(super) fn stop_clock(&mut self) {
        self.stopped.get_or_insert_with(|| self.shared.pause(true));
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.elapsed(self.opened.elapsed()) >= self.state.budget().time()
    }

    /// How much of the time budget is used, once this ledger has been open for so long.
    fn elapsed(&self, open_for: Duration) -> Duration {
        let (_, excused) = self.shared.meter.paused();
        self.elapsed_before + open_for.saturating_sub(excused)
    }

    pub(super) fn first_position(&self) -> u64 {
        self.first_position
    }

    pub(super) fn record(&mut self, event: Event) -> Result<()> {
        self.push(event, None)
    }

    pub(super) fn record_spending(&mut self, action: &Action) -> Result<()> {
        let Some((usage, pending)) = self.shared.meter.take() else { return Ok(()) };
        let role = action.task().and_then(Task::role).unwrap_or(Role::Executor);
        self.record(Event::Spent {
            role,
            round: action.round,
            usage: Box::new(usage),
            pending: Box::new(pending),
        })
    }

    /// What the policy makes of `event`, as its record is to keep that.
    fn rulings_on(&self, event: &Event) -> Option<Rulings> {
        let rulings = policy::rule_on(&self.state, event);
        // In a ledger of format 1, a record with no rulings would be read by that format's rules.
        let goes_without_saying = rulings == Rulings::default() && self.state.format() > 1;
        if goes_without_saying { None } else { Some(rulings) }
    }

    fn push(&mut self, event: Event, answers: Option<u64>) -> Result<()> {
        self.stopped = None;
        let open_for = self.opened.elapsed();
        let elapsed = self.elapsed(open_for);
        if self.wall_clock.1 != milliseconds(open_for) {
            self.wall_clock = (now_ms(), milliseconds(open_for));
        }
        let record = Record {
            position: self.state.position(),
            at_ms: self.wall_clock.0,
            elapsed_ms: milliseconds(elapsed),
            round: self.state.round_of(&event),
            answers,
            rulings: self.rulings_on(&event),
            event,
        };
        self.state.apply(&record)?;
        self.uncommitted.push(record);
        Ok(())
    }
}

fn now_ms() -> u64 {
    milliseconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

//! The loop as a state machine that does no I/O and reads no clock.
//!
//! `next.rs` holds the whole policy, and `apply.rs` the only way that state changes. The other
//! files each keep one part of the state.

mod action;
mod apply;
mod briefing;
mod calls;
mod doubts;
mod facts;
mod files;
mod gate;
mod index;
mod judging;
mod next;
mod notes;
mod outcomes;
mod plan;
mod progress;
mod ratchet;
mod standing;
mod talk;
mod terms;

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesOrdered, StreamExt};

pub(crate) use action::{Action, CheckOrder, Work};
pub(crate) use files::Undo;
pub(crate) use gate::IRREVERSIBLE;
pub use standing::Standing;

use crate::ledger::check_format;
use crate::{
    Budget, CheckResult, Checks, ContextStore, Contract, Decision, Event, Goal, Record, Result,
    Role, RunId, Scope, Service, Setup, SnapshotId, Status, Step, Task, Text, Topic, Usage,
};

const RECORDS_PER_READ: usize = 2048;
const PAGES_AHEAD: usize = 4;

/// Everything that is known about a run. It is a pure function of the run's ledger.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    setup: Arc<Setup>,
    goal: Arc<Goal>,
    budget: Budget,
    position: u64,
    /// The position of the latest start or resume.
    opened_at: u64,
    round: u32,
    elapsed: Duration,
    calls: calls::Calls,
    talk: talk::Talk,
    gate: gate::Gate,
    plan: plan::Plan,
    files: files::Files,
    ratchet: ratchet::Ratchet,
    facts: facts::Facts,
    /// Kept from a user's restore until the next step, so that undoing the restore brings them back.
    facts_before_rewind: Option<Box<facts::Facts>>,
    progress: progress::Progress,
    doubts: doubts::Doubts,
    notes: notes::Notes,
    proof: Proof,
    /// The latest results of the contract's checks, and the snapshot that they are about.
    contract_checks: (Option<SnapshotId>, Vec<CheckResult>),
    /// The time that branches saved, and what their discarded work took.
    branching: (Duration, Usage),
    pause_after_plan: bool,
    halting: Option<Status>,
    ending: Option<(Status, String)>,
}

/// What shows that the goal is done. Any change to the goal or the workspace voids it.
#[derive(Clone, Debug, Default, PartialEq)]
struct Proof {
    checks: Option<Checks>,
    /// The evidence of the goal's pass.
    passed: Option<Text>,
    reply: Option<String>,
}

impl State {
    /// The state after a ledger's first record.
    ///
    /// # Errors
    /// If that is not an [`Event::Created`] of a known format.
    pub fn new(first: &Record) -> Result<Self> {
        let (0, Event::Created { format, setup }) = (first.position, &first.event) else {
            return Err(crate::Error::new(
                crate::ErrorKind::Corrupt,
                "a ledger must begin with its run's creation",
            ));
        };
        check_format(&setup.run, u64::from(*format))?;
        Ok(Self {
            setup: setup.clone(),
            goal: setup.goal.clone(),
            budget: setup.budget,
            position: 1,
            opened_at: 0,
            round: 0,
            elapsed: Duration::ZERO,
            calls: calls::Calls::default(),
            talk: talk::Talk::default(),
            gate: gate::Gate::default(),
            plan: plan::Plan::default(),
            files: files::Files::default(),
            ratchet: ratchet::Ratchet::default(),
            facts: facts::Facts::default(),
            facts_before_rewind: None,
            progress: progress::Progress::default(),
            doubts: doubts::Doubts::default(),
            notes: notes::Notes::default(),
            proof: Proof::default(),
            contract_checks: Default::default(),
            branching: Default::default(),
            pause_after_plan: setup.policy.pause_after_plan,
            halting: None,
            ending: None,
        })
    }

    /// Replays a run's ledger from a store. It needs no lease.
    pub async fn load(store: &dyn ContextStore, run: &RunId) -> Result<Self> {
        let mut state = Self::begin(store, run).await?;
        state.catch_up(store, |_, _| {}).await.map(|()| state)
    }

    pub(crate) async fn begin(store: &dyn ContextStore, run: &RunId) -> Result<Self> {
        let first = store.read(run, 0, 1).await?;
        Self::new(first.first().ok_or_else(|| Record::damaged(run, 0, "it is missing"))?)
    }

    pub(crate) async fn catch_up(
        &mut self,
        store: &dyn ContextStore,
        mut visit: impl FnMut(&Record, &Self),
    ) -> Result<()> {
        let run = self.setup.run.clone();
        let read = |from: u64| store.read(&run, from, RECORDS_PER_READ);
        let mut pages = FuturesOrdered::from_iter([read(self.position)]);
        while let Some(records) = pages.next().await.transpose()? {
            let is_last = records.len() < RECORDS_PER_READ;
            // A long ledger is read ahead, so that a store's threads decode it side by side.
            while !is_last && pages.len() < PAGES_AHEAD {
                pages
                    .push_back(read(self.position + ((pages.len() + 1) * RECORDS_PER_READ) as u64));
            }
            for record in &records {
                self.apply(record)?;
                visit(record, self);
            }
            if is_last {
                break;
            }
        }
        Ok(())
    }

    /// What was fixed at the start.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The goal, with any checks that the user added later.
    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    /// The contract in force.
    pub fn contract(&self) -> &Contract {
        &self.plan.contract
    }

    /// The total budget in force.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// The position of the next record.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// How many rounds have been spent.
    pub fn rounds(&self) -> u32 {
        self.plan.rounds
    }

    /// How much of the time budget has been used.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// What all roles have used.
    pub fn usage(&self) -> Usage {
        self.calls.total
    }

    /// What each role has used.
    pub fn usage_by_role(&self) -> impl Iterator<Item = (Role, Usage)> {
        self.calls.by_role.iter().map(|(role, usage)| (*role, *usage))
    }

    /// What was used to plan, do and judge each of the latest 10,000 rounds. Round 0 is the contract.
    pub fn usage_by_round(&self) -> impl Iterator<Item = (u32, Usage)> {
        self.calls.by_round.iter().map(|(round, usage)| (*round, *usage))
    }

    /// How much longer the work of branches would have taken in turn.
    pub fn time_saved(&self) -> Duration {
        self.branching.0
    }

    /// The part of the usage that went on branches which were not kept.
    pub fn discarded_usage(&self) -> Usage {
        self.branching.1
    }

    /// The steps that are planned and have not started.
    pub fn planned_steps(&self) -> impl Iterator<Item = &Step> {
        self.plan.queue.iter().map(Arc::as_ref)
    }

    /// The workspace as the run last accepted or left it.
    pub fn snapshot(&self) -> Option<&SnapshotId> {
        self.files.current.as_ref()
    }

    /// How the run ended and why, unless it is running or its owner died.
    pub fn ending(&self) -> Option<(Status, &str)> {
        self.ending.as_ref().map(|(status, reason)| (*status, reason.as_str()))
    }

    /// The question that waits for the user.
    pub fn question(&self) -> Option<&str> {
        self.talk.question.as_ref().map(|question| &*question.text)
    }

    /// What the question is about, unless it is the planner's own.
    pub fn question_topic(&self) -> Option<Topic> {
        self.talk.question.as_ref()?.topic
    }

    /// The final reply if one was written, and otherwise a summary made from the facts.
    pub fn reply(&self) -> String {
        self.proof.reply.clone().unwrap_or_else(|| self.brief(Role::Reply).summary())
    }

    /// Whether the step under way acts outside the workspace.
    pub(crate) fn is_acting_outside(&self) -> bool {
        self.plan.attempt.as_ref().is_some_and(|attempt| attempt.step.has_outside_effects())
    }

    pub(crate) fn is_mid_step(&self) -> bool {
        self.plan.is_mid_step()
    }

    pub(crate) fn services(&self) -> &[Service] {
        &self.plan.services
    }

    pub(crate) fn needed_snapshots(&self) -> Vec<SnapshotId> {
        self.files.needed()
    }

    pub(crate) fn halting(&self) -> Option<Status> {
        self.halting
    }

    pub(crate) fn left_at(&self) -> Option<&SnapshotId> {
        self.files.left_at.as_ref()
    }

    pub(crate) fn is_away(&self) -> bool {
        self.files.left_at.is_some() || self.files.handed_to.is_some()
    }

    /// The workers that the run was [handed over](crate::Driver::hand_over) to, until a resume or
    /// [`TimeMachine::retrieve`](crate::TimeMachine::retrieve) takes it back.
    pub fn handed_to(&self) -> Option<&str> {
        self.files.handed_to.as_deref()
    }

    /// How many items of the run's [inbox](ContextStore::inbox) the ledger has taken.
    pub fn mail_taken(&self) -> u64 {
        self.talk.taken
    }

    /// The round that a record of `event` belongs to.
    pub(crate) fn round_of(&self, event: &Event) -> u32 {
        match event {
            Event::Planned { decision: Decision::Work(_) }
            | Event::Started { task: Task::Execute, .. } => self.round.max(self.plan.next_round()),
            _ => self.round,
        }
    }

    fn budget_left(&self) -> Budget {
        self.budget.less(self.plan.next_round() - 1, self.elapsed, &self.calls.total)
    }

    fn has_workspace(&self) -> bool {
        self.setup.folder.is_some()
    }

    fn has_verifier(&self, scope: Scope) -> bool {
        self.setup.verified_scopes.contains(&scope)
    }
}

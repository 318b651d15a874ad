//! What is known about a run: data, and `apply`, which is the only way that it changes.
//!
//! Each part keeps its own fields and makes its own transitions. Nothing here does I/O, reads a
//! clock or makes a choice: those are in `engine` and `policy`.

mod apply;
mod approvals;
mod attempt;
mod audits;
mod calls;
mod caveats;
mod checkpoints;
mod commits;
mod concerns;
mod conversation;
mod doubts;
mod facts;
mod files;
mod foreign;
mod format_1;
mod index;
mod loading;
mod notes;
mod plan;
mod progress;
mod proof;
mod ratchet;
mod red;
mod rewindable;
mod scores;
mod sighting;
mod spending;
mod standing;
mod tasks;
mod terms;
mod undo;
mod waits;

use std::sync::Arc;
use std::time::Duration;

use approvals::Approvals;
pub(crate) use attempt::{Attempt, Phase};
use audits::Audits;
pub(crate) use audits::Recheck;
use calls::Calls;
pub(crate) use caveats::CHECKS_PASS_ALREADY;
use caveats::Caveats;
use checkpoints::Checkpoints;
use commits::Commits;
pub use concerns::{Concern, ConcernKind};
use conversation::Conversation;
use doubts::Doubts;
use facts::Facts;
use files::Files;
pub(crate) use foreign::Foreign;
use notes::Notes;
use plan::Plan;
use progress::Progress;
use proof::Proof;
use ratchet::Ratchet;
pub(crate) use rewindable::Rewindable;
pub(crate) use scores::{Scored, Scores, Stage};
pub(crate) use sighting::{Sighting, acts_unseen};
use spending::Spending;
pub use standing::{Basis, Standing};
pub(crate) use tasks::TaskTurn;
use tasks::Tasks;
pub(crate) use undo::Undo;
pub(crate) use waits::MAX_UNCLAIMED_EVENTS;
use waits::Waits;

use crate::ledger::check_format;
use crate::typed_result::Reading;
use crate::{
    Budget, CheckResult, Contract, Decision, Error, ErrorKind, Event, Goal, Record, Result, Role,
    Scope, Setup, SnapshotId, Status, Step, Task, Topic, Usage,
};

/// Everything that is known about a run. It is a pure function of the run's ledger.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// The format that the ledger was begun in.
    format: u32,
    setup: Arc<Setup>,
    goal: Arc<Goal>,
    budget: Budget,
    position: u64,
    /// The position of the latest start or resume.
    opened_at: u64,
    round: u32,
    elapsed: Duration,
    calls: Calls,
    spending: Spending,
    conversation: Conversation,
    approvals: Approvals,
    plan: Plan,
    files: Files,
    ratchet: Ratchet,
    facts: Facts,
    /// Kept from a user's restore until the next step, so that undoing the restore brings them back.
    facts_before_rewind: Option<Box<Facts>>,
    audits: Audits,
    progress: Progress,
    doubts: Doubts,
    notes: Notes,
    caveats: Box<Caveats>,
    proof: Proof,
    /// These three are there only for a run with a workspace, a git branch and a backlog.
    checkpoints: Option<Box<Checkpoints>>,
    commits: Option<Box<Commits>>,
    tasks: Option<Box<Tasks>>,
    waits: Option<Box<Waits>>,
    scores: Option<Box<Scores>>,
    /// What the latest step gave as the goal's typed result.
    result: Option<Box<Reading>>,
    /// The latest results of the contract's checks, and the snapshot that they are about.
    contract_checks: (Option<SnapshotId>, Vec<CheckResult>),
    pauses_after_plan: bool,
    halting: Option<Status>,
    ending: Option<(Status, String)>,
}

impl State {
    /// The state after a ledger's first record.
    ///
    /// # Errors
    /// If that is not an [`Event::Created`] of a known format.
    pub fn new(first: &Record) -> Result<Self> {
        let (0, Event::Created { format, setup }) = (first.position, &first.event) else {
            return Err(Error::new(
                ErrorKind::Corrupt,
                "a ledger must begin with its run's creation",
            ));
        };
        check_format(&setup.run, u64::from(*format))?;
        Ok(Self {
            format: *format,
            setup: setup.clone(),
            goal: setup.goal.clone(),
            budget: setup.budget,
            position: 1,
            opened_at: 0,
            round: 0,
            elapsed: Duration::ZERO,
            calls: Calls::default(),
            spending: Spending::default(),
            conversation: Conversation::default(),
            approvals: Approvals::default(),
            plan: Plan::default(),
            files: Files::default(),
            ratchet: Ratchet::default(),
            facts: Facts::default(),
            facts_before_rewind: None,
            audits: Audits::default(),
            progress: Progress::default(),
            doubts: Doubts::default(),
            notes: Notes::default(),
            caveats: Box::default(),
            proof: Proof::default(),
            checkpoints: setup.folder.is_some().then(Box::default),
            commits: setup.branch.is_some().then(Box::default),
            tasks: setup.backlog.is_some().then(Box::default),
            waits: None,
            scores: setup.goal.objective().map(|objective| Box::new(Scores::new(objective))),
            result: None,
            contract_checks: Default::default(),
            pauses_after_plan: setup.policy.pause_after_plan,
            halting: None,
            ending: None,
        })
    }

    /// What was fixed at the start. Its folder is the present one, if the workspace has moved.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The goal, with the checks and protected paths that the user changed later.
    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    /// The contract in force.
    pub fn contract(&self) -> &Contract {
        self.plan.contract()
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
        self.plan.rounds()
    }

    /// How much of the time budget has been used.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// What all roles have used.
    pub fn usage(&self) -> Usage {
        *self.spending.total()
    }

    /// What each role has used.
    pub fn usage_by_role(&self) -> impl Iterator<Item = (Role, Usage)> {
        self.spending.by_role().iter().map(|(role, usage)| (*role, *usage))
    }

    /// What was used to plan, do and judge each of the latest 10,000 rounds. Round 0 is the contract.
    pub fn usage_by_round(&self) -> impl Iterator<Item = (u32, Usage)> {
        self.spending.by_round().iter().map(|(round, usage)| (*round, *usage))
    }

    /// How much longer the work of branches would have taken in turn.
    pub fn time_saved(&self) -> Duration {
        self.spending.saved_by_branches()
    }

    /// The part of the usage that went on branches which were not kept.
    pub fn discarded_usage(&self) -> Usage {
        self.spending.discarded_in_branches()
    }

    /// The services that its steps have declared, oldest first. They end with the run, so a host
    /// that wants them afterwards starts them itself.
    pub fn declared_services(&self) -> &[crate::Service] {
        self.plan.services()
    }

    /// The steps that are planned and have not started.
    pub fn planned_steps(&self) -> impl Iterator<Item = &Step> {
        self.plan.queue().iter().map(Arc::as_ref)
    }

    /// The workspace as the run last accepted or left it.
    pub fn snapshot(&self) -> Option<&SnapshotId> {
        self.files.current()
    }

    /// How the run ended and why, unless it is running or its owner died.
    pub fn ending(&self) -> Option<(Status, &str)> {
        self.ending.as_ref().map(|(status, reason)| (*status, reason.as_str()))
    }

    /// The question that waits for the user.
    pub fn question(&self) -> Option<&str> {
        self.conversation.question()
    }

    /// What the question is about, unless it is the planner's own.
    pub fn question_topic(&self) -> Option<Topic> {
        self.conversation.question_topic()
    }

    /// The workers that the run was [handed over](crate::Driver::hand_over) to, until a resume or
    /// [`TimeMachine::retrieve`](crate::TimeMachine::retrieve) takes it back.
    pub fn handed_to(&self) -> Option<&str> {
        self.files.handed_to()
    }

    /// How many items of the run's [inbox](crate::ContextStore::inbox) the ledger has taken.
    pub fn mail_taken(&self) -> u64 {
        self.conversation.mail_taken()
    }
}

/// What the policy and the engine read.
impl State {
    /// The round that a record of `event` belongs to.
    pub(crate) fn round_of(&self, event: &Event) -> u32 {
        match event {
            Event::Planned { decision: Decision::Work(_) }
            | Event::Started { task: Task::Execute, .. } => self.round.max(self.plan.next_round()),
            _ => self.round,
        }
    }

    pub(crate) fn budget_left(&self) -> Budget {
        self.budget.less(self.plan.next_round() - 1, self.elapsed, self.spending.total())
    }

    pub(crate) fn has_workspace(&self) -> bool {
        self.setup.folder.is_some()
    }

    pub(crate) fn has_verifier(&self, scope: Scope) -> bool {
        self.setup.verified_scopes.contains(&scope)
    }

    /// Whether nothing but checks can show that work was done.
    pub(crate) fn has_only_checks(&self) -> bool {
        !self.has_verifier(Scope::Goal) && self.scores.is_none()
    }

    pub(crate) fn format(&self) -> u32 {
        self.format
    }

    pub(crate) fn shared_goal(&self) -> &Arc<Goal> {
        &self.goal
    }

    pub(crate) fn result(&self) -> Option<&Reading> {
        self.result.as_deref()
    }

    /// Whether a request to halt that was sent at this length of the ledger still stands.
    pub(crate) fn is_since_opening(&self, sent_at: u64) -> bool {
        sent_at > self.opened_at
    }

    /// How the user has asked the run to end, if they have.
    pub(crate) fn halting(&self) -> Option<Status> {
        self.halting
    }

    pub(crate) fn pauses_after_plan(&self) -> bool {
        self.pauses_after_plan
    }

    pub(crate) fn approvals(&self) -> &Approvals {
        &self.approvals
    }

    pub(crate) fn audits(&self) -> &Audits {
        &self.audits
    }

    pub(crate) fn calls(&self) -> &Calls {
        &self.calls
    }

    pub(crate) fn checkpoints(&self) -> Option<&Checkpoints> {
        self.checkpoints.as_deref()
    }

    pub(crate) fn commits(&self) -> Option<&Commits> {
        self.commits.as_deref()
    }

    pub(crate) fn task_record(&self) -> Option<&Tasks> {
        self.tasks.as_deref()
    }

    pub(crate) fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    pub(crate) fn doubts(&self) -> &Doubts {
        &self.doubts
    }

    pub(crate) fn established(&self) -> &Facts {
        &self.facts
    }

    pub(crate) fn files(&self) -> &Files {
        &self.files
    }

    pub(crate) fn notes(&self) -> &Notes {
        &self.notes
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn progress(&self) -> &Progress {
        &self.progress
    }

    pub(crate) fn proof(&self) -> &Proof {
        &self.proof
    }

    pub(crate) fn ratchet(&self) -> &Ratchet {
        &self.ratchet
    }
}

//! What the policy asks the engine to do.

use std::sync::Arc;
use std::time::Duration;

use super::{backlog, searching};
use crate::state::{Attempt, Scored, Undo};
use crate::traits::{CommitOrder, Subject};
use crate::{
    BranchMove, Brief, Budget, Checkpoint, Claim, Error, Event, Objective, Scope, Service,
    SnapshotId, State, Step, Task, Verdict,
};

/// One thing for a driver to do, with all that doing it needs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Action {
    /// The ledger position of its opening.
    pub(crate) id: u64,
    pub(crate) round: u32,
    pub(crate) left: Budget,
    pub(crate) escalation: u32,
    pub(crate) snapshot: Option<SnapshotId>,
    pub(crate) start: Option<SnapshotId>,
    /// `None` in a run with no hooks.
    pub(crate) unaccepted: Option<Box<Unaccepted>>,
    /// The globs that accepted steps have added to the protected paths.
    pub(crate) locked: Vec<String>,
    /// Those, and the ones that the step under way will add. Snapshots hold all that they match.
    pub(crate) held: Vec<String>,
    /// Stands for the changes to unheld paths that the run knows of.
    pub(crate) mark: u64,
    pub(crate) approved: Vec<String>,
    pub(crate) needed: Vec<SnapshotId>,
    pub(crate) head: Option<String>,
    pub(crate) services: Vec<Service>,
    pub(crate) work: Work,
}

/// What hooks need, to be shown the work that no step has been accepted with.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Unaccepted {
    pub(crate) since: Option<SnapshotId>,
    /// Before a verdict, the run's changes to paths that snapshots do not hold.
    pub(crate) left_out: Vec<crate::LeftOut>,
}

impl Unaccepted {
    fn of(state: &State, work: &Work) -> Self {
        let files = state.files();
        let is_verdict = matches!(work, Work::Verify(..) | Work::ReviewVerdict(..));
        let left_out = if is_verdict { files.left_out().to_vec() } else { Vec::new() };
        Self { since: files.accepted().or(files.start()).cloned(), left_out }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Work {
    /// A decision, which is done once it is recorded.
    Decide(Event),
    /// `after_audit` says that a crash cut a verifier short.
    Survey {
        after_audit: bool,
    },
    Contract(Box<Brief>),
    Plan(Box<Brief>),
    ReviewStep(Arc<Step>),
    ReviewAttempt(Arc<Step>, Result<Claim, Error>),
    ReviewVerdict(Scope, Verdict),
    Execute(Box<Brief>, Arc<Step>),
    Check(CheckOrder),
    Score(Box<ScoreOrder>),
    Verify(Box<Brief>, Box<Subject>),
    Save(Box<Undo>),
    Restore(Box<Undo>),
    Wait(Duration, Error),
    /// The step that waits.
    Await(Arc<Step>),
    Reply(Box<Brief>),
    /// The names of the steps whose tasks are to be marked, and unmarked.
    Tick {
        done: Vec<String>,
        undone: Vec<String>,
        is_surveyed: bool,
    },
    Commit(Box<CommitOrder>, Arc<Checkpoint>),
    MoveBranch(Box<BranchMove>),
    TryOut(Box<CommitOrder>),
}

/// Which checks to run.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CheckOrder {
    pub(crate) scope: Option<Scope>,
    /// Each command, and whether it has passed before, so that a failure is worth a second run.
    pub(crate) user: Vec<(String, bool)>,
    pub(crate) step: Option<String>,
    pub(crate) contract: Vec<String>,
    /// The commands that verifiers left. They run by themselves, with none of the above.
    pub(crate) rechecks: Box<[String]>,
    /// No work has been done, and only these checks will judge it.
    pub(crate) warns_if_all_pass: bool,
}

/// What to measure the files by, and against.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ScoreOrder {
    pub(crate) objective: Objective,
    pub(crate) rival: Option<Scored>,
    /// The command is known to give different numbers for one state.
    pub(crate) varies: bool,
    /// The unit that the start's score had, unless this is the start.
    pub(crate) unit: Option<String>,
    pub(crate) is_of_try: bool,
    /// The files become the best state even without a gain, so they need a score to be beaten.
    pub(crate) is_kept_anyway: bool,
}

impl CheckOrder {
    pub(super) fn is_empty(&self) -> bool {
        self.user.is_empty()
            && self.step.is_none()
            && self.contract.is_empty()
            && self.rechecks.is_empty()
    }

    pub(super) fn into_work(self) -> Option<Work> {
        if self.is_empty() { None } else { Some(Work::Check(self)) }
    }
}

impl Action {
    pub(crate) fn new(state: &State, work: Work) -> Self {
        let plan = state.plan();
        let files = state.files();
        let round = match &work {
            Work::Contract(_) => 0,
            Work::Plan(_) | Work::ReviewStep(_) | Work::Execute(..) => plan.next_round(),
            _ => plan.rounds().max(1),
        };
        let services = match &work {
            Work::Execute(_, step) => plan.services_with(step),
            _ => plan.services().to_vec(),
        };
        let left = match &work {
            Work::Execute(..) => {
                searching::allowance(state).unwrap_or_else(|| backlog::allowance_for_step(state))
            }
            Work::Score(order) if order.is_of_try => {
                searching::allowance(state).unwrap_or_else(|| state.budget_left())
            }
            _ => state.budget_left(),
        };
        let locked: Vec<String> = state.established().locked().collect();
        let step = match &work {
            Work::Execute(_, step) => Some(step),
            _ => plan.attempt().map(Attempt::step),
        };
        let mut held = locked.clone();
        held.extend(step.iter().flat_map(|step| step.locks()).cloned());
        Self {
            id: state.position(),
            round,
            left,
            unaccepted: state.setup().has_hooks.then(|| Unaccepted::of(state, &work).into()),
            escalation: state.progress().setbacks().max(state.progress().idle().into()),
            snapshot: files.current().cloned(),
            start: files.start().cloned(),
            locked,
            held,
            mark: files.mark(),
            approved: state.approvals().approved(),
            needed: state.needed_snapshots(),
            head: files.head().map(str::to_owned),
            services,
            work,
        }
    }

    /// What it does, or `None` for a decision, which needs only recording.
    pub(crate) fn task(&self) -> Option<Task> {
        self.kind().ok()
    }

    /// The event to record before anything else is done.
    pub(crate) fn opening(&self) -> Event {
        match self.kind() {
            Ok(task) => Event::Started { task, round: self.round },
            Err(decision) => decision.clone(),
        }
    }

    fn kind(&self) -> Result<Task, &Event> {
        Ok(match &self.work {
            Work::Decide(event) => return Err(event),
            Work::Survey { .. } => Task::Survey,
            Work::Contract(_) => Task::Contract,
            Work::Plan(_) => Task::Plan,
            Work::ReviewStep(_) | Work::ReviewAttempt(..) | Work::ReviewVerdict(..) => Task::Review,
            Work::Execute(..) => Task::Execute,
            Work::Check(_) => Task::Check,
            Work::Score(_) => Task::Score,
            Work::Verify(_, subject) => Task::Verify(subject.scope),
            Work::Save(_) => Task::Save,
            Work::Restore(_) => Task::Restore,
            Work::Wait(..) => Task::Wait,
            Work::Await(_) => Task::Await,
            Work::Reply(_) => Task::Reply,
            Work::Tick { .. } => Task::Tick,
            Work::Commit(..) => Task::Commit,
            Work::MoveBranch(_) => Task::MoveBranch,
            Work::TryOut(_) => Task::TryOut,
        })
    }
}

//! The bounded view of a run's state that one role is shown.

mod failure;
mod findings;
mod orientation;
mod render;
mod scores;
mod summary;
mod waits;
mod writing;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::failure::Aftermath;
pub use self::failure::Failure;
pub use self::findings::MinorDefect;
pub(crate) use self::findings::{Audited, Conclusion, ProjectNote};
pub(crate) use self::orientation::{Changes, Orientation, Powers};
pub use self::scores::ScoreTable;
use crate::{
    Budget, CheckResult, Contract, DiffSummary, FinishedWait, Goal, Outcome, Role, Scope, Step,
    Text,
};

/// The bounded view of a run's state that one role is shown. Its size does not grow with rounds.
///
/// It displays as Markdown, with the parts that change least first, for prompt caches.
/// What it leaves out can be opened through [`History`](crate::History).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Brief {
    pub(crate) role: Role,
    pub(crate) goal: Arc<Goal>,
    pub(crate) contract: Arc<Contract>,
    pub(crate) messages: Vec<UserMessage>,
    pub(crate) folded_messages: usize,
    pub(crate) facts: Vec<Fact>,
    /// How many of them, the first, are there for their bearing on the work and not for being recent.
    #[serde(default)]
    pub(crate) related_facts: usize,
    pub(crate) folded_facts: usize,
    pub(crate) rounds: Arc<VecDeque<RoundNote>>,
    pub(crate) checks: Vec<CheckResult>,
    pub(crate) failures: Vec<Failure>,
    pub(crate) notices: Vec<Arc<str>>,
    pub(crate) left: Budget,
    pub(crate) new_work: bool,
    pub(crate) new_message: bool,
    pub(crate) finished: Arc<BTreeMap<String, u32>>,
    pub(crate) locked: Vec<String>,
    #[serde(default)]
    pub(crate) learnt: Arc<[ProjectNote]>,
    #[serde(default)]
    pub(crate) audited: Box<[Audited]>,
    #[serde(default)]
    pub(crate) minor_defects: Box<[MinorDefect]>,
    #[serde(default)]
    pub(crate) under_repair: Option<Arc<Step>>,
    /// The first round of the latest plan.
    #[serde(default)]
    pub(crate) planned_from: u32,
    /// The engine adds it as it calls the role, since the state knows nothing of it.
    #[serde(default)]
    pub(crate) orientation: Option<Box<Orientation>>,
    #[serde(default)]
    pub(crate) conclusion: Option<Box<Conclusion>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) backlog: Option<Box<BacklogView>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) latest_wait: Option<Arc<FinishedWait>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) scores: Option<Box<ScoreTable>>,
}

/// What a planner or an executor must know of the backlog. No prompt shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BacklogView {
    pub(crate) set_aside: BTreeSet<String>,
    pub(crate) ahead: Vec<Arc<Step>>,
}

impl Brief {
    #[cfg(feature = "testing")]
    pub(crate) fn new(role: Role, goal: Arc<Goal>) -> Self {
        Self {
            role,
            goal,
            contract: Arc::default(),
            messages: Vec::new(),
            folded_messages: 0,
            facts: Vec::new(),
            related_facts: 0,
            folded_facts: 0,
            rounds: Arc::default(),
            checks: Vec::new(),
            failures: Vec::new(),
            notices: Vec::new(),
            left: Budget::default(),
            new_work: false,
            new_message: false,
            finished: Arc::default(),
            locked: Vec::new(),
            learnt: Arc::default(),
            audited: Box::default(),
            minor_defects: Box::default(),
            under_repair: None,
            planned_from: 0,
            orientation: None,
            conclusion: None,
            backlog: None,
            latest_wait: None,
            scores: None,
        }
    }

    /// The goal, word for word.
    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    /// The contract in force.
    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    /// The user's recent messages, oldest first. They are part of the goal.
    pub fn messages(&self) -> &[UserMessage] {
        &self.messages
    }

    /// The latest facts and those that bear on the work at hand, oldest first.
    pub fn facts(&self) -> &[Fact] {
        &self.facts
    }

    /// The latest rounds, oldest first.
    pub fn rounds(&self) -> impl Iterator<Item = &RoundNote> {
        self.rounds.iter()
    }

    /// The latest result of each of the user's checks.
    pub fn checks(&self) -> &[CheckResult] {
        &self.checks
    }

    /// The latest failure of the goal and the latest of a step, oldest first.
    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }

    /// The latest faults that failed nothing, and that no verifier has called
    /// [mended](crate::Verdict::with_mended). Oldest first.
    pub fn minor_defects(&self) -> &[MinorDefect] {
        &self.minor_defects
    }

    /// The step that failed and whose work is still in the files. A verifier of the next step can
    /// say whether it is [repaired](crate::Verdict::with_repaired).
    pub fn step_under_repair(&self) -> Option<&Step> {
        self.under_repair.as_deref()
    }

    /// What the engine wants the role to know, such as a rollback or a stall.
    pub fn notices(&self) -> impl Iterator<Item = &str> {
        self.notices.iter().map(Arc::as_ref)
    }

    /// The brief with one more notice, for a part that wraps another.
    #[must_use]
    pub fn with_notice(mut self, notice: impl Into<Arc<str>>) -> Self {
        self.notices.push(notice.into());
        self
    }

    /// The latest round in which a step of this [name](Step::named) was accepted.
    pub fn finished_in(&self, name: &str) -> Option<u32> {
        self.finished.get(name).copied()
    }

    /// For a planner: whether the step of this [name](Step::named) must not run now, since its
    /// [task](crate::Backlog) was given up or needs one that was.
    pub fn is_set_aside(&self, name: &str) -> bool {
        self.backlog.as_ref().is_some_and(|backlog| backlog.set_aside.contains(name))
    }

    /// For an executor of a backlog that [keeps going](crate::Backlog::keeping_going): the next
    /// steps, which may be done in [branches](crate::Branch) beside its own. Each still gets its own
    /// round and verdict. A run with hooks has none.
    pub fn steps_ahead(&self) -> impl Iterator<Item = &Step> {
        self.backlog.iter().flat_map(|backlog| &backlog.ahead).map(Arc::as_ref)
    }

    /// The latest failure in this scope, unless later work has been accepted since.
    pub fn open_failure(&self, scope: Scope) -> Option<&Failure> {
        self.failures.iter().find(|failure| failure.scope == scope && !failure.superseded)
    }

    /// Whether a step has run since the latest goal verdict, message or blocked ending.
    pub fn has_new_work(&self) -> bool {
        self.new_work
    }

    /// Whether the user has said something that no plan has taken into account.
    pub fn has_new_message(&self) -> bool {
        self.new_message
    }
}

/// Something that the user said after the goal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserMessage {
    pub(crate) text: Arc<str>,
    pub(crate) question: Option<Arc<str>>,
}

impl UserMessage {
    /// Their words.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The question that it answers.
    pub fn question(&self) -> Option<&str> {
        self.question.as_deref()
    }
}

/// What a passing verdict established.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub(crate) finding: Arc<Finding>,
    pub(crate) stale: bool,
}

/// The part of a fact that never changes, which every brief shares.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub(crate) round: u32,
    pub(crate) step: String,
    pub(crate) evidence: String,
    pub(crate) files: Vec<PathBuf>,
}

impl Fact {
    /// The round that established it. The reference `round-N` opens the whole of it.
    pub fn round(&self) -> u32 {
        self.finding.round
    }

    /// The step that passed, shortened.
    pub fn step(&self) -> &str {
        &self.finding.step
    }

    /// The verdict's evidence, shortened.
    pub fn evidence(&self) -> &str {
        &self.finding.evidence
    }

    /// Whether one of its files has changed since, so that it may no longer hold.
    pub fn is_stale(&self) -> bool {
        self.stale
    }
}

/// How one round went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoundNote {
    pub(crate) round: u32,
    pub(crate) step: Arc<str>,
    pub(crate) role: Option<Arc<str>>,
    pub(crate) outcome: Option<Outcome>,
    /// If the step was judged, only a planner is shown it.
    pub(crate) claim: Option<Text>,
    pub(crate) subtask: Option<SubtaskNote>,
}

/// What a subtask hands on besides its claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SubtaskNote {
    pub(crate) files: DiffSummary,
    pub(crate) trace: Text,
    pub(crate) failure: Option<Arc<str>>,
}

impl RoundNote {
    /// The round.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// Its step, shortened.
    pub fn step(&self) -> &str {
        &self.step
    }

    /// The special [part](Step::for_role) that its executor played.
    pub fn role(&self) -> Option<&str> {
        self.role.as_deref()
    }

    /// Its verdict's outcome, or `None` if nobody judged it.
    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    /// The untrusted claim of a step that nobody judged.
    pub fn claim(&self) -> Option<&Text> {
        self.claim.as_ref().filter(|_| self.outcome.is_none())
    }

    /// The tools that its executor used, if it was [a subtask](crate::Step::into_subtask).
    pub fn trace(&self) -> Option<&Text> {
        self.subtask.as_ref().map(|subtask| &subtask.trace)
    }
}

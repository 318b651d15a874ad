//! The one fold of a ledger into rounds, which evaluation, lessons, exports and the page all share.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::{
    Actor, Claim, DiffSummary, Event, Outcome, Record, RestoreCause, Scope, ScoredTry, State, Step,
    Task, Verdict,
};

/// What one round tried, and what came of it. Round 0 is all that came before the first step.
///
/// ```
/// use lh_core::{ContextStore, Result, RunId, Timeline};
///
/// async fn print_rounds(store: &dyn ContextStore, run: &RunId) -> Result<()> {
///     for round in Timeline::load(store, run).await?.rounds() {
///         if let Some(step) = round.step() {
///             println!("{}. {}: {:?}", round.number(), step.instruction(), round.outcome());
///         }
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoundSummary {
    number: u32,
    first_record: u64,
    last_record: u64,
    step: Option<Arc<Step>>,
    is_repair: bool,
    claim: Option<Claim>,
    changes: DiffSummary,
    step_verdict: Option<Arc<Verdict>>,
    goal_verdict: Option<Arc<Verdict>>,
    /// With how many rounds earlier the fault could have come in.
    first_failure: Option<(Arc<Verdict>, u32)>,
    has_rollback: bool,
    is_discarded: bool,
    scored: Option<Box<ScoredTry>>,
}

impl RoundSummary {
    /// Its number.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The positions of its records in the ledger, from the plan that led to it.
    pub fn records(&self) -> RangeInclusive<u64> {
        self.first_record..=self.last_record
    }

    /// Its step, once that has started. A round can be planned and never start.
    pub fn step(&self) -> Option<&Step> {
        self.step.as_deref()
    }

    /// Whether it followed a verdict that did not pass.
    pub fn is_repair(&self) -> bool {
        self.is_repair
    }

    /// What its executor says it did, if it finished. Do not trust it.
    pub fn claim(&self) -> Option<&Claim> {
        self.claim.as_ref()
    }

    /// What its executor changed.
    pub fn changes(&self) -> &DiffSummary {
        &self.changes
    }

    /// The latest verdict on its step.
    pub fn step_verdict(&self) -> Option<&Verdict> {
        self.step_verdict.as_deref()
    }

    /// The latest verdict on the goal that came after its step and before the next.
    pub fn goal_verdict(&self) -> Option<&Verdict> {
        self.goal_verdict.as_deref()
    }

    /// The verdict on its step or, where that had none, the one on the goal.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.step_verdict().or(self.goal_verdict())
    }

    /// The outcome of that [verdict](Self::verdict).
    pub fn outcome(&self) -> Option<Outcome> {
        self.verdict().map(Verdict::outcome)
    }

    /// Its first verdict that failed. A round can fail as a step and then as the goal, for one fault.
    pub fn first_failure(&self) -> Option<&Verdict> {
        self.first_failure.as_ref().map(|(verdict, _)| &**verdict)
    }

    /// How many earlier rounds could have brought that failure in, as no verdict of its kind covered them.
    pub fn rounds_to_detect(&self) -> Option<u32> {
        self.first_failure.as_ref().map(|(_, rounds)| *rounds)
    }

    /// In a run that has a score: the try that it was, once that is over.
    pub fn scored(&self) -> Option<&ScoredTry> {
        self.scored.as_deref()
    }

    /// Whether it ended in a rollback.
    pub fn has_rollback(&self) -> bool {
        self.has_rollback
    }

    /// Whether a rollback, in this round or a later one, took its work back.
    pub fn is_discarded(&self) -> bool {
        self.is_discarded
    }
}

/// The summaries so far, and what the next record needs to extend them.
#[derive(Clone, Debug)]
pub(super) struct Rounds {
    /// Each is at the index of its number.
    all: Vec<RoundSummary>,
    is_failing: bool,
    /// The latest round with any verdict, with one on the goal, and whose work was kept.
    judged: u32,
    goal_judged: u32,
    kept: u32,
}

impl Rounds {
    /// After a ledger's first record.
    pub(super) fn new() -> Self {
        Self {
            all: vec![RoundSummary::default()],
            is_failing: false,
            judged: 0,
            goal_judged: 0,
            kept: 0,
        }
    }

    pub(super) fn all(&self) -> &[RoundSummary] {
        &self.all
    }

    /// `state` is the one that `record` led to.
    pub(super) fn follow(&mut self, record: &Record, state: &State) {
        // A round's records begin with its plan, while its results begin with its step.
        self.extend_to(record);
        let number = state.rounds();
        let Some(round) = self.all.get_mut(number as usize) else { return };
        if round.scored.is_none() {
            round.scored = state.scores().and_then(|it| it.try_of(number)).cloned().map(Box::new);
        }
        match record.event() {
            Event::Started { task: Task::Execute, .. } => {
                // A step that was cut short is tried again in the same round, and that try counts.
                round.step = state.plan().attempt().map(|attempt| attempt.step().clone());
                round.is_repair = self.is_failing;
                round.claim = None;
                round.changes = DiffSummary::default();
                round.step_verdict = None;
                round.goal_verdict = None;
            }
            Event::Executed { claim, .. } => round.claim = claim.as_ref().ok().cloned(),
            Event::Observed { by: Actor::Executor, observation } => {
                round.changes = observation.changes.clone();
            }
            Event::Judged { scope: scope @ (Scope::Step | Scope::Goal), verdict, .. } => {
                self.judge(number, *scope, verdict);
            }
            Event::Unjudged => {
                self.is_failing = false;
                self.kept = number;
            }
            Event::LeftToGoal => self.is_failing = false,
            Event::Restored { cause: RestoreCause::Rollback, .. } => {
                round.has_rollback = true;
                let since_kept = self.kept as usize + 1..=number as usize;
                for round in self.all.get_mut(since_kept).unwrap_or_default() {
                    round.is_discarded = true;
                }
                self.kept = number;
            }
            _ => {}
        }
    }

    fn extend_to(&mut self, record: &Record) {
        // Rounds are planned one at a time, so a record is at most one round ahead.
        if self.all.len() <= record.round() as usize {
            let number = self.all.len() as u32;
            let first_record = record.position();
            self.all.push(RoundSummary { number, first_record, ..RoundSummary::default() });
        }
        if let Some(latest) = self.all.last_mut() {
            latest.last_record = record.position();
        }
    }

    fn judge(&mut self, number: u32, scope: Scope, verdict: &Verdict) {
        let Some(round) = self.all.get_mut(number as usize) else { return };
        let verdict = Arc::new(verdict.clone());
        let covered = if scope == Scope::Goal { self.goal_judged } else { self.judged };
        if verdict.outcome() == Outcome::Fail && round.first_failure.is_none() {
            round.first_failure = Some((verdict.clone(), number.saturating_sub(covered + 1)));
        }
        self.is_failing = !verdict.is_pass();
        if verdict.is_pass() {
            self.kept = number;
        }
        self.judged = number;
        if scope == Scope::Goal {
            self.goal_judged = number;
            round.goal_verdict = Some(verdict);
        } else {
            round.step_verdict = Some(verdict);
        }
    }
}

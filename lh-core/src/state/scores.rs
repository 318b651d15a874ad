//! The best state of a run that has a score, and the tries at a better one.

use std::sync::Arc;

use super::State;
use crate::typed_result::Reading;
use crate::{
    Claim, Measurement, Number, Objective, ScoreStanding, ScoredTry, SnapshotId, Status,
    TryOutcome, varies,
};

/// The table holds the start, and the latest tries of each kind. The ledger has them all.
const MAX_KEPT: usize = 6;
const MAX_DISCARDED: usize = 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scores {
    start: Scored,
    best: Scored,
    best_round: u32,
    /// What the best state's executor said, and gave as the goal's typed result.
    best_output: (Option<Claim>, Option<Box<Reading>>),
    has_improved: bool,
    /// Whether the best state has someone else's later changes.
    is_edited: bool,
    /// What the start's score was printed in.
    unit: String,
    gain_interval: Option<(Number, Number)>,
    /// Oldest first.
    tries: Vec<ScoredTry>,
    /// Tries since the latest gain or message.
    misses: u32,
    stage: Stage,
    /// The round that the workspace was taken back to, for the next step or the one under way.
    origin: Option<u32>,
    /// Of the work that awaits its verdict.
    measurement: Option<Arc<Measurement>>,
}

/// A state and its score.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scored {
    pub(crate) snapshot: Option<SnapshotId>,
    pub(crate) score: Option<Number>,
    pub(crate) samples: Vec<Number>,
}

/// What has happened to the goal since the best state last changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stage {
    #[default]
    Searching,
    /// Its verdict did not pass.
    Refused,
    /// The user has spoken, or has resumed the run after that.
    Reopened,
}

impl Scores {
    pub(super) fn new(objective: &Objective) -> Self {
        let mut scores = Self::default();
        if objective.command().is_none() {
            scores.begin(Scored { score: objective.start(), ..Scored::default() });
        }
        scores
    }

    pub(crate) fn start(&self) -> &Scored {
        &self.start
    }

    pub(crate) fn best(&self) -> &Scored {
        &self.best
    }

    pub(crate) fn best_round(&self) -> u32 {
        self.best_round
    }

    pub(super) fn best_output(&self) -> &(Option<Claim>, Option<Box<Reading>>) {
        &self.best_output
    }

    pub(crate) fn has_improved(&self) -> bool {
        self.has_improved
    }

    /// Whether runs in turn have shown the best state to beat an earlier one.
    pub(crate) fn has_confirmed_gain(&self) -> bool {
        self.has_improved || self.gain_interval.is_some()
    }

    /// The unit that every score must have, once the start has been measured.
    pub(crate) fn unit(&self) -> Option<&str> {
        (!self.tries.is_empty()).then_some(&self.unit)
    }

    /// Whether the command has given different numbers for one state.
    pub(crate) fn vary(&self) -> bool {
        varies(&self.start.samples) || varies(&self.best.samples)
    }

    pub(crate) fn tries(&self) -> &[ScoredTry] {
        &self.tries
    }

    pub(crate) fn try_of(&self, round: u32) -> Option<&ScoredTry> {
        self.tries.iter().rfind(|it| it.round == round)
    }

    pub(crate) fn misses(&self) -> u32 {
        self.misses
    }

    pub(crate) fn stage(&self) -> Stage {
        self.stage
    }

    pub(crate) fn origin(&self) -> Option<u32> {
        self.origin
    }

    pub(crate) fn measurement(&self) -> Option<&Arc<Measurement>> {
        self.measurement.as_ref()
    }

    fn begin(&mut self, start: Scored) {
        self.tries.push(ScoredTry {
            round: 0,
            parent: 0,
            step: "".into(),
            score: start.score,
            outcome: TryOutcome::Kept,
            claim: None,
            snapshot: start.snapshot.clone(),
            is_open: true,
        });
        self.start = start.clone();
        self.best = start;
    }

    /// The files that a rollback returns to have been measured: at the start, or after an edit.
    pub(super) fn measure_base(&mut self, found: &Measurement, snapshot: Option<&SnapshotId>) {
        let base = Scored {
            snapshot: snapshot.cloned(),
            score: found.score,
            samples: found.samples.clone(),
        };
        if self.tries.is_empty() {
            self.unit.clone_from(&found.unit);
            return self.begin(base);
        }
        // A restore leaves the best state with no snapshot until now.
        self.is_edited = self.best.snapshot.is_some();
        self.best = base;
        self.has_improved = found.is_gain && self.best_round > 0;
        self.gain_interval = found.interval_if_gain();
        self.stage = Stage::Searching;
    }

    pub(super) fn set_measurement(&mut self, found: Option<&Arc<Measurement>>) {
        self.measurement = found.cloned();
    }

    pub(super) fn set_origin(&mut self, origin: Option<u32>) {
        self.origin = origin;
    }

    pub(super) fn set_stage(&mut self, stage: Stage) {
        self.stage = stage;
    }

    pub(super) fn note_miss(&mut self) {
        self.misses = self.misses.saturating_add(1);
    }

    pub(super) fn renew_patience(&mut self) {
        self.misses = 0;
    }

    /// Ends the try that `row` tells of.
    pub(super) fn add(&mut self, mut row: ScoredTry) {
        row.parent = self.origin.take().unwrap_or(self.best_round);
        self.measurement = None;
        let is_kept = row.outcome == TryOutcome::Kept;
        let is_alike = |it: &ScoredTry| it.round > 0 && (it.outcome == TryOutcome::Kept) == is_kept;
        let limit = if is_kept { MAX_KEPT } else { MAX_DISCARDED };
        if self.tries.iter().filter(|it| is_alike(it)).count() == limit
            && let Some(oldest) = self.tries.iter().position(is_alike)
        {
            self.tries.remove(oldest);
        }
        self.tries.push(row);
    }

    /// As [`add`](Self::add), for the new best state.
    pub(super) fn keep(
        &mut self,
        row: ScoredTry,
        result: Option<Box<Reading>>,
        has_improved: bool,
    ) {
        let found = self.measurement.clone().unwrap_or_default();
        self.best = Scored {
            snapshot: row.snapshot.clone(),
            score: row.score,
            samples: found.samples.clone(),
        };
        self.best_output = (row.claim.clone(), result);
        self.gain_interval = found.interval_if_gain();
        self.has_improved = has_improved;
        self.is_edited = false;
        self.misses = 0;
        self.stage = Stage::Searching;
        let round = row.round;
        self.add(row);
        self.best_round = round;
    }

    /// Going back to an earlier try would now undo a person's change, or one to a protected path.
    pub(super) fn close_tries(&mut self) {
        for row in &mut self.tries {
            row.is_open = false;
        }
    }

    /// The files have changed in a way that leaves the best score standing.
    pub(super) fn move_best(&mut self, snapshot: Option<&SnapshotId>) {
        self.best.snapshot = snapshot.cloned();
    }

    /// The first look has come, where no command measures the start.
    pub(super) fn place_start(&mut self, snapshot: Option<&SnapshotId>) {
        if let (None, Some(row)) = (&self.start.snapshot, self.tries.first_mut()) {
            row.snapshot = snapshot.cloned();
            self.start.snapshot = snapshot.cloned();
            self.best.snapshot = snapshot.cloned();
        }
    }

    /// The user has restored `target`, which is the end of `round` if they named one.
    pub(super) fn rewind(&mut self, target: &SnapshotId, round: Option<u32>) {
        let is_target = |it: &&ScoredTry| {
            it.outcome == TryOutcome::Kept && it.snapshot.as_ref() == Some(target)
        };
        if self.best.snapshot.as_ref() != Some(target) {
            let known = self.tries.iter().rfind(is_target);
            self.best_round = known.map(|it| it.round).or(round).unwrap_or(self.best_round);
            self.best = Scored { score: known.and_then(|it| it.score), ..Scored::default() };
            self.best_output = (known.and_then(|it| it.claim.clone()), None);
            self.has_improved = self.best_round > 0 && self.best.score.is_some();
            self.gain_interval = None;
        }
        self.origin = None;
        self.measurement = None;
        self.misses = 0;
        self.stage = Stage::Searching;
    }
}

impl State {
    /// How far the run has improved its score, if its goal has an [objective](crate::Goal::optimizing).
    pub fn score(&self) -> Option<ScoreStanding> {
        let scores = self.scores()?;
        Some(ScoreStanding {
            start: scores.start.score,
            best: scores.best.score,
            round: scores.best_round,
            improved: scores.has_improved,
            gain_interval: scores.gain_interval,
            edited: scores.is_edited,
        })
    }

    pub(crate) fn scores(&self) -> Option<&Scores> {
        self.scores.as_deref()
    }

    /// The snapshots that the run cannot go on without.
    pub(crate) fn needed_snapshots(&self) -> Vec<SnapshotId> {
        let mut needed = self.files.needed();
        let tries = self.scores().map(Scores::tries).unwrap_or_default();
        needed.extend(tries.iter().filter(|it| it.is_open).filter_map(|it| it.snapshot.clone()));
        needed
    }

    /// For the caveats: the steps of a fixed plan that a finished search never reached.
    pub(super) fn untried_tasks(&self) -> Option<String> {
        self.scores()?;
        let (status, _) = self.ending()?;
        let waiting = self.waiting_tasks();
        let first = self.setup.backlog()?.tasks().get(*waiting.first()?)?.name();
        let is_over = matches!(status, Status::Complete | Status::Stalled);
        is_over.then(|| match waiting.len() - 1 {
            0 => format!("the search ended before the plan's step “{first}”"),
            more => format!("the search ended before the plan's step “{first}” and {more} more"),
        })
    }

    /// For the caveats: an ending that came before a try could be taken back.
    pub(super) fn try_left_in_place(&self) -> Option<String> {
        let round = self.scores()?.best_round;
        let is_unseen =
            self.has_workspace() && self.plan.attempt().is_some_and(|it| it.is_unobserved());
        (self.ending.is_some() && (self.files.current() != self.files.base() || is_unseen)).then(|| {
            format!("the workspace holds a try that has no verdict. The best state is that of round {round}, and a resume keeps whichever is better")
        })
    }
}

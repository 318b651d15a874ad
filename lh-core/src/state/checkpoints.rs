//! The latest checkpoint, and the work that the next one will bring.

use std::sync::Arc;

use super::State;
use crate::{CheckResult, Checkpoint, SnapshotId, Source, Step, Text};

const MAX_STEPS: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Checkpoints {
    latest: Option<Arc<Checkpoint>>,
    /// The steps that were kept since.
    steps: Vec<Arc<Step>>,
    /// The user's checks that passed at the latest checkpoint, or when they were last measured.
    passing: Vec<String>,
}

impl Checkpoints {
    /// There is none after a restore, until more work passes.
    pub(crate) fn latest(&self) -> Option<&Arc<Checkpoint>> {
        self.latest.as_ref()
    }

    fn was_passing(&self, check: &str) -> bool {
        self.passing.iter().any(|known| known == check)
    }

    pub(super) fn note_passing<'a>(&mut self, results: impl IntoIterator<Item = &'a CheckResult>) {
        let passing = results.into_iter().filter(|result| result.is_pass());
        self.passing = passing.map(|result| result.command().to_owned()).collect();
    }

    pub(super) fn note_step(&mut self, step: &Arc<Step>) {
        if self.steps.last().is_some_and(|last| last.instruction() == step.instruction()) {
            return;
        }
        if self.steps.len() == MAX_STEPS {
            self.steps.remove(0);
        }
        self.steps.push(step.clone());
    }

    pub(super) fn forget_steps(&mut self) {
        self.steps.clear();
    }

    /// The engine's own tick of the plan is part of the work that passed.
    pub(super) fn follow_tick(&mut self, before: &SnapshotId, after: &SnapshotId) {
        if let Some(latest) = &mut self.latest
            && latest.snapshot == *before
        {
            Arc::make_mut(latest).snapshot = after.clone();
        }
    }
}

impl State {
    /// The user's checks that fail, and that no checkpoint may hold failing.
    pub(crate) fn red_checks(&self) -> impl Iterator<Item = &str> {
        let failing = self.ratchet.results().filter(|result| !result.is_pass());
        failing.map(CheckResult::command).filter(|check| {
            self.checkpoints().is_some_and(|checkpoints| checkpoints.was_passing(check))
                || self.files.red().is_some_and(|red| red.checks.iter().any(|it| it == check))
        })
    }

    /// Notes that `step` is kept with [such checks](Self::red_checks). The base has yet to move.
    pub(super) fn keep_red(&mut self, step: &Step) {
        let round = self.plan.rounds();
        let checks = self.red_checks().map(str::to_owned).collect();
        if let Some(red) = self.files.go_red(round) {
            red.checks = checks;
            if step.expects_failure() {
                red.test_rounds.push(round);
            }
        }
    }

    /// Makes a checkpoint of the files as they are.
    pub(super) fn add_checkpoint(&mut self, evidence: Option<&Text>, is_of_goal: bool) {
        let request = is_of_goal.then(|| {
            let requirements = self.contract().requirements();
            let follow_up = requirements.iter().rfind(|it| it.source() == Source::Message);
            follow_up.map_or(self.goal.text(), |it| it.text()).to_owned()
        });
        let score = self.score();
        let (Some(checkpoints), Some(snapshot)) = (&mut self.checkpoints, self.files.current())
        else {
            return;
        };
        let snapshot = snapshot.clone();
        self.files.go_green(self.plan.rounds());
        checkpoints.note_passing(self.ratchet.results());
        checkpoints.latest = Some(Arc::new(Checkpoint {
            position: self.position,
            round: self.plan.rounds(),
            snapshot,
            steps: std::mem::take(&mut checkpoints.steps),
            evidence: evidence.cloned(),
            request,
            checks: self.ratchet.results().cloned().collect(),
            score,
        }));
        if let Some(commits) = &mut self.commits {
            commits.note_checkpoint();
        }
    }
}

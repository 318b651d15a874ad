use std::collections::VecDeque;
use std::sync::Arc;

use super::plan::Attempt;
use crate::brief::SubtaskNote;
use crate::{Failure, RoundNote, Scope, Step, Verdict, excerpt};

const MAX_ROUNDS: usize = 6;
const MAX_SUBTASKS: usize = 12;
const MAX_NOTICES: usize = 6;
const MAX_STEP_BYTES: usize = 200;
const MAX_FAILED_STEP_BYTES: usize = 1000;
const MAX_NOTICE_BYTES: usize = 800;

/// The recent past, as briefs tell it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Notes {
    pub(super) rounds: Arc<VecDeque<RoundNote>>,
    /// At most one for each scope, oldest first.
    pub(super) failures: Vec<Failure>,
    notices: VecDeque<(u32, Arc<str>)>,
}

impl Notes {
    /// Notes how an attempt ended: by its verdict, or else by its claim.
    pub(super) fn round(&mut self, round: u32, attempt: &Attempt, verdict: Option<&Verdict>) {
        let claim = verdict.is_none().then(|| attempt.claim());
        let failure = verdict.filter(|verdict| !verdict.is_pass());
        let subtask = attempt.step.is_subtask().then(|| SubtaskNote {
            files: attempt.changes.clone(),
            trace: attempt.trace.clone(),
            failure: failure.map(|it| excerpt(&it.to_string(), MAX_FAILED_STEP_BYTES).into()),
        });
        let is_alike = |note: &RoundNote| note.subtask.is_some() == subtask.is_some();
        let limit = if subtask.is_some() { MAX_SUBTASKS } else { MAX_ROUNDS };
        let rounds = Arc::make_mut(&mut self.rounds);
        if rounds.iter().filter(|note| is_alike(note)).count() == limit
            && let Some(oldest) = rounds.iter().position(is_alike)
        {
            rounds.remove(oldest);
        }
        let step = excerpt(attempt.step.instruction(), MAX_STEP_BYTES).into();
        let role = attempt.step.role().map(Into::into);
        let outcome = verdict.map(Verdict::outcome);
        rounds.push_back(RoundNote { round, step, role, outcome, claim, subtask });
    }

    pub(super) fn fail(
        &mut self,
        round: u32,
        scope: Scope,
        step: Option<&Arc<Step>>,
        verdict: &Verdict,
    ) {
        self.failures.retain(|failure| failure.scope != scope);
        let step = step.cloned();
        self.failures.push(Failure {
            round,
            scope,
            step,
            verdict: Arc::new(verdict.clone()),
            superseded: false,
        });
    }

    pub(super) fn supersede(&mut self, scope: Scope) {
        self.failures
            .iter_mut()
            .filter(|failure| failure.scope == scope)
            .for_each(|failure| failure.superseded = true);
    }

    pub(super) fn latest_open_failure(&self) -> Option<&Failure> {
        self.failures.iter().rfind(|failure| !failure.superseded)
    }

    pub(super) fn notify(&mut self, round: u32, text: &str) {
        if self.notices.len() == MAX_NOTICES {
            self.notices.pop_front();
        }
        self.notices.push_back((round, excerpt(text, MAX_NOTICE_BYTES).into()));
    }

    pub(super) fn notices_since(&self, round: u32) -> impl Iterator<Item = Arc<str>> {
        self.notices.iter().filter(move |(given, _)| *given >= round).map(|(_, text)| text.clone())
    }
}

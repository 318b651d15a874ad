//! The recent past, as briefs tell it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::attempt::Attempt;
use crate::brief::SubtaskNote;
use crate::{Failure, RoundNote, Scope, Step, Verdict, excerpt};

const MAX_ROUNDS: usize = 6;
const MAX_SUBTASKS: usize = 12;
const MAX_NOTICES: usize = 6;
const MAX_STEP_BYTES: usize = 200;
const MAX_FAILED_STEP_BYTES: usize = 1000;
const MAX_NOTICE_BYTES: usize = 800;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Notes {
    rounds: Arc<VecDeque<RoundNote>>,
    failures: Vec<Failure>,
    /// Each with its round.
    notices: VecDeque<(u32, Arc<str>)>,
}

impl Notes {
    pub(crate) fn rounds(&self) -> &Arc<VecDeque<RoundNote>> {
        &self.rounds
    }

    /// At most one for each scope, oldest first.
    pub(crate) fn failures(&self) -> &[Failure] {
        &self.failures
    }

    pub(crate) fn latest_open_failure(&self) -> Option<&Failure> {
        self.failures.iter().rfind(|failure| !failure.superseded)
    }

    pub(crate) fn notices_since(&self, round: u32) -> impl Iterator<Item = Arc<str>> {
        self.notices.iter().filter(move |(given, _)| *given >= round).map(|(_, text)| text.clone())
    }

    /// Notes how an attempt ended: by its verdict, or else by its claim.
    pub(super) fn add_round(&mut self, round: u32, attempt: &Attempt, verdict: Option<&Verdict>) {
        let step = attempt.step();
        let mut subtask = None;
        if step.is_subtask() {
            let failure = verdict.filter(|verdict| !verdict.is_pass());
            subtask = Some(SubtaskNote {
                files: attempt.changes().clone(),
                trace: attempt.trace().clone(),
                failure: failure.map(|it| excerpt(&it.to_string(), MAX_FAILED_STEP_BYTES).into()),
            });
        }
        // Subtasks and other rounds are counted apart, so that neither crowds the other out.
        let is_alike = |note: &RoundNote| note.subtask.is_some() == step.is_subtask();
        let limit = if step.is_subtask() { MAX_SUBTASKS } else { MAX_ROUNDS };
        let rounds = Arc::make_mut(&mut self.rounds);
        if rounds.iter().filter(|note| is_alike(note)).count() == limit
            && let Some(oldest) = rounds.iter().position(is_alike)
        {
            rounds.remove(oldest);
        }
        rounds.push_back(RoundNote {
            round,
            step: excerpt(step.instruction(), MAX_STEP_BYTES).into(),
            role: step.role().map(Into::into),
            outcome: verdict.map(Verdict::outcome),
            claim: verdict.is_none().then(|| attempt.claim()),
            subtask,
        });
    }

    pub(super) fn add_failure(
        &mut self,
        round: u32,
        scope: Scope,
        step: Option<&Arc<Step>>,
        verdict: &Verdict,
    ) {
        self.failures.retain(|failure| failure.scope != scope);
        self.failures.push(Failure {
            round,
            scope,
            step: step.cloned(),
            verdict: Arc::new(verdict.clone()),
            superseded: false,
        });
    }

    pub(super) fn supersede(&mut self, scope: Scope) {
        for failure in &mut self.failures {
            if failure.scope == scope {
                failure.superseded = true;
            }
        }
    }

    pub(super) fn add_notice(&mut self, round: u32, text: &str) {
        if self.notices.len() == MAX_NOTICES {
            self.notices.pop_front();
        }
        self.notices.push_back((round, excerpt(text, MAX_NOTICE_BYTES).into()));
    }
}

//! The recent past, as briefs tell it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::attempt::Attempt;
use crate::brief::{Aftermath, ProjectNote, SubtaskNote};
use crate::{Failure, Role, RoundNote, Scope, Step, Verdict, excerpt};

const MAX_ROUNDS: usize = 6;
const MAX_SUBTASKS: usize = 12;
const MAX_NOTICES: usize = 6;
const MAX_STEP_BYTES: usize = 200;
const MAX_FAILED_STEP_BYTES: usize = 1000;
const MAX_NOTICE_BYTES: usize = 800;
const MAX_DROPPED_STEPS: usize = 5;
/// Shared among the steps that are shown.
const DROPPED_STEPS_BYTES: usize = 1000;
const MAX_LEARNT: usize = 8;
/// How to build and test is learnt first, and is needed to the end.
const FIRST_LEARNT_KEPT: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Notes {
    rounds: Arc<VecDeque<RoundNote>>,
    failures: Vec<Failure>,
    /// Each with its round.
    notices: VecDeque<(u32, Arc<str>)>,
    learnt: Arc<[ProjectNote]>,
    /// The first step that has failed since the base, while its work is in the files.
    under_repair: Option<Arc<Step>>,
    /// The first round of the latest plan.
    planned_from: u32,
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

    pub(crate) fn learnt(&self) -> &Arc<[ProjectNote]> {
        &self.learnt
    }

    pub(crate) fn step_under_repair(&self) -> Option<&Arc<Step>> {
        self.under_repair.as_ref()
    }

    /// Whether later work has been accepted, while a verifier found the failed step still undone.
    pub(crate) fn has_unrepaired_step(&self) -> bool {
        self.failures.iter().any(|failure| failure.is_unrepaired)
    }

    pub(super) fn keep_unrepaired(&mut self, step: Arc<Step>) {
        self.under_repair = Some(step);
        for failure in &mut self.failures {
            failure.is_unrepaired = failure.scope == Scope::Step;
        }
    }

    pub(crate) fn planned_from(&self) -> u32 {
        self.planned_from
    }

    pub(super) fn begin_plan(&mut self, round: u32) {
        self.planned_from = round;
    }

    pub(super) fn add_learnt(&mut self, role: Role, text: &str) {
        if self.learnt.iter().any(|known| *known.text == *text) {
            return;
        }
        let mut learnt = self.learnt.to_vec();
        if learnt.len() == MAX_LEARNT {
            learnt.remove(FIRST_LEARNT_KEPT);
        }
        learnt.push(ProjectNote { role, text: text.into() });
        self.learnt = learnt.into();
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
            claim: Some(attempt.claim()),
            subtask,
        });
    }

    pub(super) fn add_step_failure(&mut self, round: u32, attempt: &Attempt, verdict: &Verdict) {
        // A brief has room for one failure of a step, and the new one matters more.
        if self.has_unrepaired_step() {
            self.under_repair = None;
        }
        let mut failure = Failure::new(round, Scope::Step, Some(attempt.step().clone()), verdict);
        // After a crash or an edit, what the step itself changed is not known.
        let is_known = !(attempt.has_changed_files() && attempt.changes().is_empty());
        let changes = is_known.then(|| attempt.changes().clone());
        failure.aftermath = Some(Arc::new(Aftermath { changes, ..Aftermath::default() }));
        self.add_failure(failure);
        let is_own_work = attempt.has_changed_files() && attempt.step().role().is_none();
        if self.under_repair.is_none() && is_own_work {
            self.under_repair = Some(attempt.step().clone());
        }
    }

    pub(super) fn add_goal_failure(&mut self, round: u32, verdict: &Verdict, of_checks: bool) {
        let mut failure = Failure::new(round, Scope::Goal, None, verdict);
        failure.is_of_users_checks = of_checks;
        self.add_failure(failure);
    }

    fn add_failure(&mut self, failure: Failure) {
        self.failures.retain(|earlier| earlier.scope != failure.scope);
        self.failures.push(failure);
    }

    /// These steps will not run, because of the failure that was just added.
    pub(super) fn note_dropped(&mut self, steps: &VecDeque<Arc<Step>>) {
        let Some(aftermath) = self.aftermath() else { return };
        aftermath.dropped_count = steps.len();
        let share = DROPPED_STEPS_BYTES / steps.len().clamp(1, MAX_DROPPED_STEPS);
        for step in steps.iter().take(MAX_DROPPED_STEPS) {
            aftermath.dropped.push(excerpt(step.instruction(), share).into());
        }
    }

    pub(super) fn note_rollback(&mut self) {
        self.under_repair = None;
        if let Some(aftermath) = self.aftermath() {
            aftermath.is_rolled_back = true;
        }
    }

    fn aftermath(&mut self) -> Option<&mut Aftermath> {
        let failure = self.failures.iter_mut().find(|failure| failure.scope == Scope::Step)?;
        failure.aftermath.as_mut().map(Arc::make_mut)
    }

    pub(super) fn supersede(&mut self, scope: Scope) {
        if scope == Scope::Step {
            self.under_repair = None;
        }
        for failure in &mut self.failures {
            if failure.scope == scope {
                failure.superseded = true;
                failure.is_unrepaired = false;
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

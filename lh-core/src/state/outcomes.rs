//! How the results of checks and verdicts change the state.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::progress::Repair;
use super::{Proof, State};
use crate::{CheckResult, Checks, DefectKind, Outcome, Role, Scope, SnapshotId, Topic, Verdict};

impl State {
    pub(super) fn checked(&mut self, scope: Option<Scope>, checks: &Checks, outdated: bool) {
        let Some(scope) = scope else { return self.measured(&checks.user) };
        let snapshot = self.files.current.as_ref();
        if !checks.user.is_empty() {
            self.ratchet.record(&checks.user, snapshot);
        }
        if let Some(attempt) = &mut self.plan.attempt {
            attempt.checked = true;
            attempt.check.clone_from(&checks.step);
        }
        if scope == Scope::Goal && !outdated {
            self.progress.contract_checked(&checks.contract);
            self.contract_checks = (self.files.current.clone(), checks.contract.clone());
            self.proof.checks = Some(Checks { step: None, ..checks.clone() });
        }
    }

    /// A crash must not turn an executor's damage into the base, where no rollback could mend it.
    fn measured(&mut self, results: &[CheckResult]) {
        let is_broken = results.iter().any(|it| !it.is_pass() && self.ratchet.holds(it.command()));
        if self.files.settle_base(is_broken) {
            self.ratchet.record(results, self.files.current.as_ref());
        } else {
            self.ratchet.measure(results, self.files.current.as_ref());
        }
        self.ratchet.measured = true;
    }

    pub(super) fn judged(
        &mut self,
        scope: Scope,
        verdict: &Verdict,
        snapshot: Option<&SnapshotId>,
    ) {
        self.calls.succeed(Role::Auditor);
        if snapshot != self.files.current.as_ref() {
            return;
        }
        // Subtasks are unrelated pieces of work, and many of them change no file.
        let is_subtask = self.plan.attempt.as_ref().is_some_and(|it| it.step.is_subtask());
        self.doubts.note(scope, verdict, if is_subtask { None } else { snapshot });
        self.gate.start_afresh();
        self.drop_hold(|_| true);
        match (scope, verdict.is_pass()) {
            (Scope::Step, true) => self.step_accepted(Some(verdict)),
            (Scope::Step, false) => self.step_failed(verdict),
            (Scope::Goal, true) => {
                self.proof.passed = Some(verdict.evidence().clone());
                self.plan.queue.clear();
                self.plan.new_work = false;
                self.progress.setbacks = 0;
                self.notes.supersede(Scope::Goal);
                self.move_base();
            }
            (Scope::Goal, false) => {
                self.proof = Proof::default();
                self.plan.done = false;
                self.progress.idle += u32::from(!std::mem::take(&mut self.plan.new_work));
                self.progress.setbacks += 1;
                self.notes.fail(self.round, scope, None, verdict);
            }
            (Scope::Amendment, agreed) => self.talk.consent = Some((Topic::Amendment, agreed)),
        }
    }

    /// Guarantee 1: the work is kept either way, and only a passing verdict makes it a fact.
    pub(super) fn step_accepted(&mut self, pass: Option<&Verdict>) {
        let Some(attempt) = self.plan.attempt.take() else { return };
        let (step, changed) = (&attempt.step, attempt.changed);
        self.notes.round(self.plan.rounds, &attempt, pass);
        let files = self.move_base();
        if pass.is_some() && !attempt.abstained {
            self.files.audited.clone_from(&self.files.current);
        }
        let (round, snapshot) = (self.plan.rounds, self.files.current.as_ref());
        let new_state = changed && self.progress.is_new(snapshot);
        let acts_unseen = snapshot.is_none() || step.has_outside_effects() || step.is_subtask();
        let advanced = if let Some(verdict) = pass {
            let evidence: &str = verdict.evidence();
            self.facts.add(round, step.instruction(), evidence, files);
            self.progress.setbacks = 0;
            let new_fact = self.progress.is_new((
                step.instruction(),
                snapshot,
                acts_unseen.then_some(evidence),
            ));
            new_state || (new_fact && !changed)
        } else {
            new_state || (acts_unseen && self.progress.is_new(("claim", &*attempt.claim())))
        };
        let is_newly_finished = self.facts.finish(round, step);
        self.progress.tick(advanced || is_newly_finished);
        self.plan.done = step.is_last() && self.plan.queue.is_empty() && !self.talk.unplanned;
    }

    fn step_failed(&mut self, verdict: &Verdict) {
        let Some(attempt) = self.plan.attempt.take() else { return };
        self.notes.fail(self.round, Scope::Step, Some(&attempt.step), verdict);
        if attempt.was_interrupted() && attempt.protected.is_empty() && attempt.veto.is_none() {
            return self.plan.retry(attempt);
        }
        if !attempt.step.is_subtask() {
            self.plan.queue.clear();
        }
        self.notes.round(self.plan.rounds, &attempt, Some(verdict));
        self.progress.step_failed(verdict);
        let needs_repair = [DefectKind::ProtectedPath, DefectKind::Regression];
        if attempt.step.is_subtask() && !needs_repair.into_iter().any(|it| verdict.blocks_on(it)) {
            // The next subtask is no repair, and must not answer for this one's work.
            self.move_base();
        }
        if self.files.current == self.files.base {
            // There is nothing to roll back, and the next work must not pay for these failures.
            self.progress.repair = Repair::default();
        }
        let new_state = attempt.changed && self.progress.is_new(self.files.current.as_ref());
        let new_failure = verdict.outcome() != Outcome::Fail
            || self.progress.is_new_failure(&attempt.step, verdict);
        self.progress.tick(new_state && new_failure);
    }

    /// Makes the current snapshot the base, and returns the files that this accepts.
    fn move_base(&mut self) -> BTreeSet<PathBuf> {
        self.files.accept();
        self.ratchet.accept();
        self.progress.repair = Repair::default();
        self.notes.supersede(Scope::Step);
        self.facts.age(self.plan.rounds);
        self.facts.take_touched()
    }
}

//! How plans, steps, checks and verdicts change the state.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::ledger::{BaseMove, FailedStep, Repairs, Rulings, StepsMove, TryFate};
use crate::state::audits::Occasion;
use crate::state::proof::Proof;
use crate::state::{Attempt, Phase, Sighting, Stage, State, acts_unseen};
use crate::{
    CheckResult, Checks, Claim, Decision, DefectKind, Outcome, Result, Role, Scope, SnapshotId,
    Status, Step, Task, Text, Topic, Verdict,
};

impl State {
    pub(super) fn started(&mut self, task: Task, position: u64) {
        if task == Task::Execute {
            self.void_proof();
            self.approvals.use_clearance();
            self.conversation.age_checks();
            self.facts_before_rewind = None;
            self.audits.begin_step();
            self.break_run_of_waits();
            self.void_measurement();
            self.begin_task();
            if let Some(commits) = &mut self.commits {
                commits.begin_step();
            }
            let acts_outside = self.plan.begin_attempt().is_some_and(Step::has_outside_effects);
            self.files.begin_step(acts_outside);
            // A helper's step, such as cleaning up, leaves the result as it is.
            let is_own = self.plan.attempt().is_some_and(|attempt| attempt.step().role().is_none());
            if is_own && self.goal().result_schema().is_some() {
                self.result = Some(Box::new(Err("there was none".to_owned())));
            }
        }
        if matches!(task, Task::Plan | Task::Execute) {
            self.files.leave_rollback_behind();
        }
        if matches!(task, Task::Verify(Scope::Step | Scope::Goal)) {
            self.doubts.begin_audit();
        }
        if task == Task::Await {
            self.begin_wait();
        }
        if task == Task::MoveBranch {
            self.begin_branch_move();
        }
        self.calls.start(position, task);
    }

    pub(super) fn planned(&mut self, decision: &Decision) {
        self.calls.succeed(Role::Planner);
        self.approvals.start_afresh();
        self.conversation.note_plan();
        self.proof.void_checks();
        self.plan.decide(decision);
        if let Decision::Work(_) = decision {
            self.notes.begin_plan(self.plan.next_round());
        }
        if let Decision::Ask(text) = decision {
            self.conversation.ask(text, None, self.position);
        }
    }

    pub(super) fn amended(&mut self, agreed: bool) {
        self.conversation.settle(Topic::Amendment);
        let Some(amendment) = self.plan.settle_amendment(agreed) else { return };
        self.audits.forget_requirements(amendment.removed());
        if amendment.added().iter().any(|added| added.check().is_some()) {
            self.conversation.note_new_check();
        }
        self.void_proof();
    }

    pub(super) fn executed(&mut self, claim: &Result<Claim>, trace: &Text) {
        match claim {
            Err(error) if error.is_interruption() => self.calls.fail(Role::Executor, error),
            // Any other failure is the step's, and goes to its verdict.
            _ => self.calls.succeed(Role::Executor),
        }
        self.end_job(claim.as_ref().is_err_and(|error| error.is_interruption()));
        let is_job = self.plan.attempt().is_some_and(|attempt| attempt.step().job().is_some());
        if !is_job && claim.as_ref().is_ok_and(|claim| !claim.is_routine()) {
            self.conversation.note_shown();
        }
        self.plan.end_execution(claim, trace, self.setup.has_hooks);
    }

    /// The user's checks have run, to find out which of them must keep passing.
    pub(super) fn measured(&mut self, results: &[CheckResult], rulings: Rulings) {
        if let Some(how) = rulings.base {
            self.files.move_base(how);
            self.ratchet.measure_keeping_passes(results, self.files.current());
            if self.files.base() == self.files.current() {
                self.ratchet.accept();
            }
        } else {
            self.ratchet.measure(results, self.files.current());
        }
        self.files.forget_base_before_crash();
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.note_passing(results);
        }
        // A person may have written the code.
        if self.red_checks().next().is_none() && self.files.current() == self.files.base() {
            self.files.go_green(self.plan.rounds());
        }
    }

    pub(super) fn checked(&mut self, scope: Scope, checks: &Checks, is_outdated: bool) {
        if !checks.user.is_empty() {
            if self.plan.attempt().is_some_and(|attempt| attempt.step().expects_failure()) {
                self.ratchet.release();
            }
            self.ratchet.record(&checks.user, self.files.current());
        }
        if let Some(attempt) = self.plan.attempt_mut() {
            attempt.finish_checks(checks.step.as_ref());
        }
        if scope == Scope::Goal && !is_outdated {
            self.progress.note_contract_checks(&checks.contract);
            self.contract_checks = (self.files.current().cloned(), checks.contract.clone());
            self.proof.add_checks(checks);
        }
    }

    pub(super) fn rechecked(&mut self, results: &[CheckResult], changed_unheld: bool) {
        let at = Occasion {
            round: self.plan.rounds(),
            snapshot: self.files.current(),
            contract: self.plan.contract(),
            goal: &self.goal,
        };
        if self.audits.note_results(results, self.proof.evidence().is_some(), at) {
            self.proof.void_pass();
        }
        // Guarantee 2: ignored files are delivered as they now are, so they are judged as such.
        if changed_unheld {
            self.audits.end_rechecks();
            self.proof = Proof::default();
        }
        self.keep_audits_of_base();
    }

    /// What is found of the base's own files is still true after a rollback.
    fn keep_audits_of_base(&mut self) {
        if self.files.base() == self.files.current() {
            self.audits.accept();
        }
    }

    pub(super) fn abstained(&mut self) {
        self.calls.succeed(Role::Auditor);
        if let Some(attempt) = self.plan.attempt_mut() {
            attempt.abstain();
        }
    }

    pub(super) fn left_to_goal(&mut self, rulings: Rulings) {
        self.calls.succeed(Role::Auditor);
        self.approvals.start_afresh();
        if let Some(attempt) = self.plan.attempt() {
            self.proof.cover(attempt.step().clone());
        }
        self.step_kept(None, rulings);
    }

    pub(super) fn retrying(&mut self, goal_first: bool) {
        if let Some(attempt) = self.plan.take_attempt() {
            // An approval covers the try that it was given for, or that was held back for it.
            if attempt.was_interrupted() {
                self.approvals.start_afresh();
            }
            self.plan.retry(&attempt);
        }
        self.plan.set_done(goal_first && !self.conversation.has_unplanned_message());
    }

    pub(super) fn judged(
        &mut self,
        scope: Scope,
        verdict: &Verdict,
        snapshot: Option<&SnapshotId>,
        rulings: Rulings,
    ) {
        self.calls.succeed(Role::Auditor);
        // Guarantee 2: a verdict on other files says nothing of these.
        if snapshot != self.files.current() {
            return;
        }
        let is_audit = self.doubts.is_auditing();
        self.doubts.note(scope, verdict, snapshot, rulings.doubt);
        self.approvals.start_afresh();
        self.drop_hold();
        let at = Occasion {
            round: self.plan.rounds(),
            snapshot,
            contract: self.plan.contract(),
            goal: &self.goal,
        };
        self.audits.note_verdict(scope, verdict, at);
        let is_plain_failure =
            verdict.outcome() == Outcome::Fail && verdict.requirements().is_empty();
        if scope == Scope::Goal && is_audit && is_plain_failure {
            self.audits.doubt_all();
        }
        self.keep_audits_of_base();
        match scope {
            Scope::Step if verdict.is_pass() => self.step_kept(Some(verdict), rulings),
            Scope::Step => self.step_failed(verdict, rulings),
            Scope::Goal => self.goal_judged(verdict, is_audit, rulings),
            Scope::Amendment => self.conversation.give_consent(Topic::Amendment, verdict.is_pass()),
        }
    }

    fn goal_judged(&mut self, verdict: &Verdict, is_audit: bool, rulings: Rulings) {
        self.plan.note_goal_verdict(verdict.is_pass());
        if is_audit {
            self.conversation.note_shown();
        }
        if verdict.is_pass() {
            self.proof.add_pass(verdict.evidence());
            self.progress.note_pass();
            self.notes.supersede(Scope::Goal);
            self.verify_finished_tasks(verdict.evidence());
            self.add_checkpoint(Some(verdict.evidence()), true);
        } else {
            self.proof = Proof::default();
            self.progress.note_setback();
            if let Some(scores) = &mut self.scores {
                scores.set_stage(Stage::Refused);
            }
            let is_of_users_checks = !is_audit
                && !self.ratchet.all_pass()
                && !verdict.blocks_on(DefectKind::PlannerCheck);
            self.notes.add_goal_failure(self.round, verdict, is_of_users_checks);
        }
        let files = self.keep_work(rulings.base);
        // A failure has voided the proof, and its step with it.
        if let Some(step) = self.proof.take_covered_step() {
            self.facts.add(self.plan.rounds(), &step, None, verdict.evidence(), files);
            self.files.note_audit();
        }
    }

    /// Guarantee 1: the work is kept either way, and only a passing verdict makes it a fact.
    pub(super) fn step_kept(&mut self, pass: Option<&Verdict>, rulings: Rulings) {
        let Some(attempt) = self.plan.take_attempt() else { return };
        let round = self.plan.rounds();
        self.notes.add_round(round, &attempt, pass);
        self.remember_round(&attempt, pass);
        self.end_try(&attempt, pass, rulings);
        if self.waits().and_then(|waits| waits.job_cut_short_in()) == Some(round) {
            self.caveats.note_unfinished_job(round);
        }
        let failed = self.notes.step_under_repair().cloned().zip(rulings.failed_step);
        if let (Some(checkpoints), Some((step, _))) = (&mut self.checkpoints, &failed) {
            // Its work is in the files, and says more of them than its repair does.
            checkpoints.note_step(step);
        }
        if rulings.checkpoint == Some(false) {
            self.keep_red(attempt.step());
        } else {
            self.files.go_green(round);
        }
        let files = self.keep_work(rulings.base);
        if let Some((step, FailedStep::StillUndone)) = &failed {
            self.notes.keep_unrepaired(step.clone());
        }
        if let Some(verdict) = pass {
            self.facts.add(round, attempt.step(), failed, verdict.evidence(), files);
            self.progress.note_pass();
            if *attempt.phase() != Phase::Abstained {
                self.files.note_audit();
            }
        }
        self.facts.finish(round, attempt.step());
        self.note_kept_work(&attempt, pass, rulings);
        self.plan.set_done(rulings.steps == Some(StepsMove::Finish));
    }

    /// Notes what a step that is kept means for the checkpoints and the backlog.
    fn note_kept_work(&mut self, attempt: &Attempt, pass: Option<&Verdict>, rulings: Rulings) {
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.note_step(attempt.step());
        }
        let is_checkpoint = rulings.checkpoint.unwrap_or(pass.is_some());
        if is_checkpoint {
            self.add_checkpoint(pass.map(Verdict::evidence), false);
        }
        let is_routine = self.plan.claim().is_some_and(Claim::is_routine);
        let evidence = match pass {
            Some(verdict) => Some(&**verdict.evidence()),
            None if is_routine => Some("its command succeeded"),
            None if attempt.step().job().is_some() => Some("its job succeeded"),
            None if is_checkpoint => {
                Some("every check passes on its work, and no verifier judged it")
            }
            None => None,
        };
        self.finish_tasks(attempt.step(), evidence);
    }

    fn step_failed(&mut self, verdict: &Verdict, rulings: Rulings) {
        let Some(attempt) = self.plan.take_attempt() else { return };
        self.notes.add_step_failure(self.round, &attempt, verdict);
        if let Some(tasks) = &mut self.tasks
            && self.files.current() != self.files.base()
        {
            tasks.note_failed_work(self.files.current());
        }
        if attempt.step().role().is_none() {
            self.result.take_if(|result| result.is_ok());
        }
        match rulings.steps {
            Some(StepsMove::Retry) => return self.plan.retry(&attempt),
            Some(StepsMove::Drop) => {
                self.notes.note_dropped(self.plan.queue());
                self.plan.drop_steps();
            }
            Some(StepsMove::Finish | StepsMove::SkipWait) | None => {}
        }
        self.notes.add_round(self.plan.rounds(), &attempt, Some(verdict));
        self.remember_round(&attempt, Some(verdict));
        self.end_try(&attempt, Some(verdict), rulings);
        if rulings.fate == Some(TryFate::NoGain) {
            self.pass_over(&attempt, verdict);
        }
        self.progress.note_setback();
        self.keep_work(rulings.base);
        if let Some(repairs) = rulings.repairs {
            self.progress.set_repairs(repairs);
        }
    }

    /// Remembers what a round came to, so that the policy can tell when another comes to the same.
    fn remember_round(&mut self, attempt: &Attempt, verdict: Option<&Verdict>) {
        let step = attempt.step();
        let snapshot = self.files.current();
        let mut has_new_files = false;
        if attempt.has_changed_files() {
            let files = Sighting::of_files(snapshot);
            has_new_files = !self.progress.has_seen(files);
            self.progress.remember(files);
        }
        let sighting = match verdict {
            Some(verdict) if verdict.is_pass() => Sighting::of_pass(step, snapshot, verdict),
            Some(verdict) if verdict.outcome() == Outcome::Fail => {
                Sighting::of_failure(step, verdict)
            }
            None if !has_new_files && acts_unseen(step, snapshot) => Sighting::of_claim(attempt),
            _ => return,
        };
        self.progress.remember(sighting);
    }

    /// Moves the base past the work so far, if that was ruled, and returns the files that it changed.
    fn keep_work(&mut self, base: Option<BaseMove>) -> BTreeSet<PathBuf> {
        let Some(how) = base else { return BTreeSet::new() };
        self.files.move_base(how);
        self.ratchet.accept();
        self.audits.accept();
        self.progress.set_repairs(Repairs::default());
        self.notes.supersede(Scope::Step);
        self.facts.age(self.plan.rounds());
        self.facts.take_touched()
    }

    pub(super) fn ended(&mut self, status: Status, reason: &str) {
        self.ending = Some((status, reason.to_owned()));
        if matches!(status, Status::Complete | Status::Unverified) {
            self.conversation.age_checks();
        }
    }
}

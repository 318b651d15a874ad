//! How resumes, messages, approvals and hooks change the state.

use std::path::Path;
use std::sync::Arc;

use crate::ledger::Rulings;
use crate::state::State;
use crate::state::calls::Calls;
use crate::state::proof::Proof;
use crate::{Budget, Event, Hold, Mail, Status, Step, Topic};

impl State {
    pub(super) fn resumed(&mut self, budget: Budget, checks: &[String]) {
        let had_ended = self.ending.take().is_some();
        let after_clean_stop = had_ended && self.calls.is_idle() && self.calls.broken().is_none();
        self.files.resume(after_clean_stop, self.calls.is_verifying());
        self.calls = Calls::default();
        self.spending.settle_pending();
        self.doubts.forget();
        self.budget = budget;
        self.halting = None;
        // The pause is for reading the plan, and this resume follows it.
        if self.plan.has_work() {
            self.pauses_after_plan = false;
        }
        self.plan.unblock();
        self.end_job(true);
        self.break_run_of_waits();
        self.need_branch_move();
        // Checks can depend on more than a snapshot holds, and with no snapshot so can a verdict.
        self.proof.void_checks();
        if !self.has_workspace() {
            self.proof = Proof::default();
        }
        if let Some(attempt) = self.plan.attempt_mut() {
            attempt.end_with_crash(self.setup.has_hooks);
        }
        if !checks.is_empty() {
            self.add_checks(checks);
        }
    }

    pub(super) fn change_terms(&mut self, protected: Option<&[String]>, folder: Option<&Path>) {
        if let Some(protected) = protected {
            self.goal = Arc::new((*self.goal).clone().with_protected(protected.to_vec()));
            if let Some(scores) = &mut self.scores {
                scores.close_tries();
            }
        }
        if let Some(folder) = folder {
            Arc::make_mut(&mut self.setup).folder = Some(folder.to_owned());
        }
    }

    fn add_checks(&mut self, checks: &[String]) {
        let mut goal = (*self.goal).clone();
        for check in checks {
            goal = goal.check(check);
        }
        self.goal = Arc::new(goal);
        self.conversation.note_new_check();
        self.ratchet.need_measuring();
        self.void_proof();
    }

    pub(super) fn heard(&mut self, text: &Arc<str>, sent_at: u64, rulings: Rulings) {
        self.conversation.take_mail();
        let answers_engine = self.conversation.topic_answered(sent_at).is_some();
        self.conversation.hear(text, sent_at, rulings.answer);
        if answers_engine && rulings.answer.is_some_and(|answer| answer.is_bare) {
            return;
        }
        self.void_proof();
        if answers_engine || rulings.answer.is_none() {
            self.plan.add_requirement(text);
            self.result = None;
        }
        self.plan.reopen();
        self.reopen_search(true);
        self.break_run_of_waits();
        self.approvals.forget_denials();
        self.doubts.forget();
    }

    pub(super) fn halt_received(&mut self, status: Status, sent_at: u64) {
        self.conversation.take_mail();
        self.halting = self.with_halt(self.halting, status, sent_at);
    }

    /// How the run is to end at the user's request, once it has taken its `unread` mail.
    pub fn halting_after(&self, unread: &[Mail]) -> Option<Status> {
        let mut halting = self.halting;
        for mail in unread {
            if let Mail::Halt { status, sent_at } = mail {
                halting = self.with_halt(halting, *status, *sent_at);
            }
        }
        halting
    }

    fn with_halt(&self, halting: Option<Status>, asked: Status, sent_at: u64) -> Option<Status> {
        // One from before the latest resume is spent, and a pause does not soften a stop.
        let counts = self.is_since_opening(sent_at) && halting != Some(Status::Interrupted);
        if counts { Some(asked) } else { halting }
    }

    pub(super) fn held(&mut self, hold: &Hold) {
        let question = hold.question(self.goal.is_chinese());
        self.conversation.ask(&question, Some(Topic::Approval), self.position);
        let step = match (self.plan.attempt(), &hold.if_yes) {
            (Some(attempt), Some(Event::Retrying { .. })) => Some(attempt.step()),
            (_, Some(Event::Cleared { .. })) => self.plan.queue().front(),
            _ => None,
        };
        self.approvals.put_on_hold(hold, step.map(|step| step.instruction().to_owned()));
    }

    pub(super) fn answered(&mut self, approved: bool) {
        self.conversation.settle(Topic::Approval);
        if approved {
            self.approvals.approve(self.conversation.consent_is_lasting());
        } else {
            self.approvals.deny();
            let denies_step = matches!(self.approvals.outcome(), Some(Event::Denied { .. }));
            if denies_step && let Some(attempt) = self.plan.attempt_mut() {
                attempt.refuse();
            }
        }
    }

    pub(super) fn cleared(&mut self, changed: Option<&Step>) {
        self.approvals.clear_next_step();
        if let Some(step) = changed {
            self.plan.replace_next_step(step);
        }
    }

    pub(super) fn allowed(&mut self) {
        if let Some(attempt) = self.plan.attempt_mut() {
            attempt.allow();
        }
    }

    pub(super) fn denied(&mut self, reason: &str, undoes: bool) {
        self.approvals.start_afresh();
        match self.plan.attempt_mut() {
            Some(attempt) => {
                attempt.veto(reason);
                if undoes {
                    attempt.refuse();
                }
            }
            None => self.plan.drop_steps(),
        }
    }
}

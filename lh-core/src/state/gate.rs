//! What stands between a decision and its effect: hooks, and a person's approval.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::next::end;
use super::{State, Work};
use crate::{Event, Hold, Status, Step, Topic, excerpt};

const MAX_SUBJECT_BYTES: usize = 3000;
pub(crate) const IRREVERSIBLE: &str = "it cannot be undone";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Gate {
    pub(super) hold: Option<Box<Hold>>,
    /// The instruction of the step that the hold is about.
    held_step: Option<String>,
    /// What an answer has led to, and is not recorded yet.
    pub(super) outcome: Option<Event>,
    /// The next step may start.
    pub(super) is_cleared: bool,
    /// The reasons for asking that are agreed to until the next plan or verdict.
    pub(super) for_now: Vec<String>,
    for_the_run: Vec<String>,
    /// The steps that the user has denied since their last other message.
    pub(super) denied: BTreeSet<String>,
}

impl Gate {
    pub(super) fn approved(&self) -> Vec<String> {
        [&self.for_now[..], &self.for_the_run].concat()
    }

    pub(super) fn start_afresh(&mut self) {
        self.is_cleared = false;
        self.for_now.clear();
    }
}

impl State {
    /// Puts a review before a step, or before a verdict that no verifier is called for.
    pub(super) fn gate(&self, work: Work) -> Work {
        let has_hooks = self.setup.has_hooks;
        match work {
            Work::Execute(_, step) if self.gate.denied.contains(step.instruction()) => end(
                Status::Blocked,
                format!(
                    "the plan still has a step that you denied: {}",
                    excerpt(step.instruction(), 200)
                ),
            ),
            Work::Execute(_, step)
                if !self.gate.is_cleared && (has_hooks || self.is_risky(&step)) =>
            {
                Work::ReviewStep(step)
            }
            // A failure may call for a rollback, which neither a stop nor the clock may hold up.
            Work::Decide(Event::Judged { scope, verdict, .. })
                if has_hooks && self.halting.is_none() && !self.budget_left().time().is_zero() =>
            {
                Work::ReviewVerdict(scope, verdict)
            }
            work => work,
        }
    }

    /// A step that a crash or a stop has kept from its hooks goes to them before its verdict.
    pub(super) fn review_attempt(&self) -> Option<Work> {
        let attempt =
            self.plan.attempt.as_ref().filter(|it| self.setup.has_hooks && !it.reviewed)?;
        Some(Work::ReviewAttempt(attempt.step.clone(), attempt.ending.clone()?))
    }

    fn is_risky(&self, step: &Step) -> bool {
        self.setup.policy.approvals && step.irreversible_part().is_some()
    }

    /// Records an answer, and then what it leads to.
    pub(super) fn settle_hold(&self) -> Option<Work> {
        let answered =
            || Some(Event::Answered { approved: self.talk.consent_to(Topic::Approval)? });
        let asked_again = || {
            let hold = self.gate.hold.clone().filter(|_| self.question().is_none())?;
            Some(Event::Held { hold })
        };
        self.gate.outcome.clone().or_else(answered).or_else(asked_again).map(Work::Decide)
    }

    pub(super) fn held(&mut self, hold: &Hold) {
        let (subject, reasons) =
            (excerpt(&hold.subject, MAX_SUBJECT_BYTES), hold.reasons.join("; "));
        let text = match self.goal.is_chinese() {
            true => format!(
                "是否批准？\n{subject}\n询问原因：{}\n请回答：是、总是（本次运行内不再询问），或否（可附理由）。",
                reasons.replace(IRREVERSIBLE, "此操作无法撤销")
            ),
            false => format!(
                "Approve this?\n{subject}\nAsked because: {reasons}\n\
                 Answer yes, always (for the rest of the run), or no with any reason."
            ),
        };
        self.ask(&text, Some(Topic::Approval));
        let step = match (&self.plan.attempt, &hold.if_yes) {
            (Some(attempt), Some(Event::Retrying { .. })) => Some(&attempt.step),
            (_, Some(Event::Cleared { .. })) => self.plan.queue.front(),
            _ => None,
        };
        self.gate.held_step = step.map(|step| step.instruction().to_owned());
        self.gate.hold = Some(Box::new(hold.clone()));
    }

    pub(super) fn answered(&mut self, approved: bool) {
        self.talk.settle(Topic::Approval);
        let Some(hold) = self.gate.hold.take() else { return };
        let Hold { reasons, if_yes, if_no, .. } = *hold;
        match (approved, self.talk.always) {
            (true, true) => self.gate.for_the_run.extend(reasons),
            (true, false) => self.gate.for_now.extend(reasons),
            (false, _) => self.gate.denied.extend(self.gate.held_step.take()),
        }
        self.gate.outcome = if approved { if_yes } else { Some(if_no) };
    }

    /// Drops a hold whose subject is gone, unless its denial is still to be recorded.
    pub(super) fn drop_hold(&mut self, is_gone: impl Fn(&Hold) -> bool) {
        let is_denied = self.talk.consent_to(Topic::Approval) == Some(false);
        if self.gate.hold.take_if(|hold| !is_denied && is_gone(hold)).is_some() {
            self.talk.settle(Topic::Approval);
        }
    }

    pub(super) fn cleared(&mut self, changed: Option<&Step>) {
        self.gate.is_cleared = true;
        if let (Some(next), Some(changed)) = (self.plan.queue.front_mut(), changed) {
            *next = Arc::new(changed.clone());
        }
    }

    pub(super) fn denied(&mut self, reason: &str) {
        self.gate.start_afresh();
        match &mut self.plan.attempt {
            Some(attempt) => (attempt.veto, attempt.reviewed) = (Some(reason.to_owned()), true),
            None => {
                self.plan.queue.clear();
                self.progress.tick(false);
            }
        }
    }
}

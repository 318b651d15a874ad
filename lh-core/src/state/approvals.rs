//! What waits for a person's approval, and what they have approved or denied.

use std::collections::BTreeSet;

use crate::{Event, Hold};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Approvals {
    hold: Option<Box<Hold>>,
    /// The instruction of the step that the hold is about.
    held_step: Option<String>,
    outcome: Option<Box<Event>>,
    is_cleared: bool,
    /// The reasons for asking that are agreed to until the next plan or verdict.
    for_now: Vec<String>,
    for_the_run: Vec<String>,
    /// The steps that the user has denied since their last other message.
    denied: BTreeSet<String>,
}

impl Approvals {
    pub(crate) fn hold(&self) -> Option<&Hold> {
        self.hold.as_deref()
    }

    /// What an answer has led to, and is not recorded yet.
    pub(crate) fn outcome(&self) -> Option<&Event> {
        self.outcome.as_deref()
    }

    /// Whether the next step may start.
    pub(crate) fn is_cleared(&self) -> bool {
        self.is_cleared
    }

    pub(crate) fn is_denied(&self, instruction: &str) -> bool {
        self.denied.contains(instruction)
    }

    /// The reasons for asking that a person has agreed to.
    pub(crate) fn approved(&self) -> Vec<String> {
        [&self.for_now[..], &self.for_the_run].concat()
    }

    pub(super) fn put_on_hold(&mut self, hold: &Hold, step: Option<String>) {
        self.hold = Some(Box::new(hold.clone()));
        self.held_step = step;
    }

    pub(super) fn approve(&mut self, is_lasting: bool) {
        let Some(hold) = self.hold.take() else { return };
        if is_lasting {
            self.for_the_run.extend(hold.reasons);
        } else {
            self.for_now.extend(hold.reasons);
        }
        self.outcome = hold.if_yes.map(Box::new);
    }

    pub(super) fn deny(&mut self) {
        let Some(hold) = self.hold.take() else { return };
        self.denied.extend(self.held_step.take());
        self.outcome = Some(Box::new(hold.if_no));
    }

    pub(super) fn drop_hold(&mut self) {
        self.hold = None;
    }

    pub(super) fn drop_outcome_if(&mut self, is_spent: impl FnOnce(&Event) -> bool) {
        self.outcome.take_if(|outcome| is_spent(outcome));
    }

    pub(super) fn clear_next_step(&mut self) {
        self.is_cleared = true;
    }

    /// A clearance is for one step.
    pub(super) fn use_clearance(&mut self) {
        self.is_cleared = false;
    }

    /// Forgets all but what was approved for the whole run.
    pub(super) fn start_afresh(&mut self) {
        self.is_cleared = false;
        self.for_now.clear();
    }

    pub(super) fn forget_denials(&mut self) {
        self.denied.clear();
    }
}

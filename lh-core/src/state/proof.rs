//! What shows that the goal is done. Any change to the goal or the workspace voids it.

use std::sync::Arc;

use crate::{Checks, Step, Text, Verdict};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Proof {
    checks: Option<Checks>,
    tried_out: Option<Box<Verdict>>,
    evidence: Option<Text>,
    reply: Option<String>,
    /// The last step, if it had no verdict of its own. The goal's pass makes it a fact.
    covered_step: Option<Arc<Step>>,
}

impl Proof {
    /// The results of the user's checks and the contract's.
    pub(crate) fn checks(&self) -> Option<&Checks> {
        self.checks.as_ref()
    }

    /// The verdict on the work as a commit, for a run with a git branch.
    pub(crate) fn tried_out(&self) -> Option<&Verdict> {
        self.tried_out.as_deref()
    }

    /// The evidence of the goal's pass.
    pub(crate) fn evidence(&self) -> Option<&Text> {
        self.evidence.as_ref()
    }

    pub(crate) fn covered_step(&self) -> Option<&Arc<Step>> {
        self.covered_step.as_ref()
    }

    pub(crate) fn reply(&self) -> Option<&str> {
        self.reply.as_deref()
    }

    pub(super) fn add_checks(&mut self, checks: &Checks) {
        // A step's own check says nothing of the goal.
        self.checks = Some(Checks { step: None, ..checks.clone() });
    }

    pub(super) fn add_try_out(&mut self, verdict: &Verdict) {
        self.tried_out = Some(Box::new(verdict.clone()));
    }

    pub(super) fn cover(&mut self, step: Arc<Step>) {
        self.covered_step = Some(step);
    }

    pub(super) fn take_covered_step(&mut self) -> Option<Arc<Step>> {
        self.covered_step.take()
    }

    pub(super) fn void_checks(&mut self) {
        self.checks = None;
        self.tried_out = None;
    }

    pub(super) fn void_pass(&mut self) {
        self.evidence = None;
    }

    pub(super) fn add_pass(&mut self, evidence: &Text) {
        self.evidence = Some(evidence.clone());
    }

    pub(super) fn add_reply(&mut self, text: &str) {
        self.reply = Some(text.to_owned());
    }
}

//! A step that has started and has no verdict yet.

use std::sync::Arc;

use crate::{CheckResult, Claim, DiffSummary, Error, ErrorKind, Observation, Result, Step, Text};

/// What an attempt waits for. It goes through these in order, and may skip some.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Phase {
    /// The executor is at work.
    Executing,
    /// The hooks have yet to see what the executor did.
    AwaitingHooks,
    /// The checks have yet to run on the files as they are.
    AwaitingChecks,
    /// The verifier, if there is one for steps, has yet to judge it.
    AwaitingVerifier,
    /// The verifier gave no opinion, so the step's own check decides.
    Abstained,
    /// A hook or a person denied it after it had run, for this reason.
    Vetoed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Attempt {
    step: Arc<Step>,
    phase: Phase,
    /// `None` while it is executing.
    ending: Option<Result<Claim>>,
    trace: Text,
    /// The owner died before it saw what the executor had left.
    is_unobserved: bool,
    is_refused: bool,
    has_changed_files: bool,
    changes: DiffSummary,
    protected_changes: DiffSummary,
    check: Option<CheckResult>,
}

impl Attempt {
    pub(super) fn begin(step: Arc<Step>) -> Self {
        Self {
            step,
            phase: Phase::Executing,
            ending: None,
            trace: Text::default(),
            is_unobserved: false,
            is_refused: false,
            has_changed_files: false,
            changes: DiffSummary::default(),
            protected_changes: DiffSummary::default(),
            check: None,
        }
    }

    pub(crate) fn step(&self) -> &Arc<Step> {
        &self.step
    }

    pub(crate) fn phase(&self) -> &Phase {
        &self.phase
    }

    fn is_vetoed(&self) -> bool {
        matches!(self.phase, Phase::Vetoed(_))
    }

    /// Whether it changed a protected path, or was denied after it had run.
    pub(crate) fn is_forbidden(&self) -> bool {
        !self.protected_changes.is_empty() || self.is_vetoed()
    }

    /// Whether a person has said no to it, after it had run.
    pub(crate) fn is_refused(&self) -> bool {
        self.is_refused
    }

    /// Whether nothing has looked at what the executor left.
    pub(crate) fn is_unobserved(&self) -> bool {
        self.is_unobserved
    }

    pub(crate) fn ending(&self) -> Option<&Result<Claim>> {
        self.ending.as_ref()
    }

    /// Why the executor did not finish, if it did not.
    pub(crate) fn error(&self) -> Option<&Error> {
        self.ending.as_ref()?.as_ref().err()
    }

    pub(crate) fn was_interrupted(&self) -> bool {
        self.error().is_some_and(Error::is_interruption)
    }

    pub(crate) fn claim(&self) -> Text {
        match &self.ending {
            Some(Ok(claim)) => claim.text.clone(),
            Some(Err(error)) => format!("(it did not finish) {error}").into(),
            None => Text::default(),
        }
    }

    pub(crate) fn trace(&self) -> &Text {
        &self.trace
    }

    pub(crate) fn has_changed_files(&self) -> bool {
        self.has_changed_files
    }

    pub(super) fn changes(&self) -> &DiffSummary {
        &self.changes
    }

    pub(crate) fn protected_changes(&self) -> &DiffSummary {
        &self.protected_changes
    }

    /// The result of the step's own check.
    pub(crate) fn check(&self) -> Option<&CheckResult> {
        self.check.as_ref()
    }

    pub(super) fn end(&mut self, ending: Result<Claim>, trace: Text, has_hooks: bool) {
        self.ending = Some(ending);
        self.trace = trace;
        if self.phase == Phase::Executing {
            self.phase = if has_hooks { Phase::AwaitingHooks } else { Phase::AwaitingChecks };
        }
    }

    /// Ends an attempt whose executor was still at work when the run's owner died.
    pub(super) fn end_with_crash(&mut self, has_hooks: bool) {
        if self.ending.is_none() {
            let error = Error::new(ErrorKind::Cancelled, "the run was interrupted");
            self.end(Err(error), Text::default(), has_hooks);
            self.is_unobserved = true;
        }
    }

    pub(super) fn miss_look(&mut self) {
        self.is_unobserved = true;
    }

    pub(super) fn observe(&mut self, seen: &Observation) {
        self.has_changed_files = !seen.changes.is_empty();
        self.changes = seen.changes.clone();
        self.protected_changes = seen.protected.clone();
    }

    /// Tells whether a crash had kept the executor's leftovers from being seen until now.
    pub(super) fn take_unobserved(&mut self) -> bool {
        std::mem::take(&mut self.is_unobserved)
    }

    pub(super) fn allow(&mut self) {
        if self.phase == Phase::AwaitingHooks {
            self.phase = Phase::AwaitingChecks;
        }
    }

    pub(super) fn refuse(&mut self) {
        self.is_refused = true;
    }

    pub(super) fn veto(&mut self, reason: &str) {
        self.phase = Phase::Vetoed(reason.to_owned());
    }

    pub(super) fn finish_checks(&mut self, own: Option<&CheckResult>) {
        self.check = own.cloned();
        if self.phase == Phase::AwaitingChecks {
            self.phase = Phase::AwaitingVerifier;
        }
    }

    pub(super) fn abstain(&mut self) {
        self.phase = Phase::Abstained;
    }

    /// Someone else has changed the files, so all that was found out about them is void.
    pub(super) fn judge_afresh(&mut self) {
        self.has_changed_files = true;
        self.check = None;
        if matches!(self.phase, Phase::AwaitingVerifier | Phase::Abstained) {
            self.phase = Phase::AwaitingChecks;
        }
    }
}

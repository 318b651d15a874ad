//! The user's checks. One that has passed must keep passing.

use crate::{CheckResult, SnapshotId};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ratchet {
    now: Reading,
    at_base: Reading,
    has_failed: bool,
    /// Whether a measurement has found a failing check. `None` before the first.
    had_work_to_do: Option<bool>,
    is_measured: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Reading {
    snapshot: Option<SnapshotId>,
    /// Each check's latest result, and whether it has passed since the ratchet was last measured.
    checks: Vec<(CheckResult, bool)>,
}

impl Ratchet {
    /// Whether some check has failed in this run, so that all of them passing says that work was done.
    pub(crate) fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Whether some check was failing before any step could have broken it.
    pub(crate) fn failed_before_work(&self) -> bool {
        self.had_work_to_do == Some(true)
    }

    pub(crate) fn passed_before_work(&self) -> bool {
        self.had_work_to_do == Some(false)
    }

    /// Whether the checks have run since the start, or since someone else changed the files or checks.
    pub(crate) fn is_measured(&self) -> bool {
        self.is_measured
    }

    /// Whether this check has passed, and so must keep passing.
    pub(crate) fn holds(&self, command: &str) -> bool {
        self.now.checks.iter().any(|(result, held)| *held && result.command() == command)
    }

    pub(crate) fn was_read_on(&self, snapshot: Option<&SnapshotId>) -> bool {
        snapshot.is_some() && self.now.snapshot.as_ref() == snapshot
    }

    pub(crate) fn results(&self) -> impl Iterator<Item = &CheckResult> {
        self.now.checks.iter().map(|(result, _)| result)
    }

    pub(crate) fn all_pass(&self) -> bool {
        self.results().all(CheckResult::is_pass)
    }

    /// Whether a check passes that did not on the base.
    pub(crate) fn passes_more_than_base(&self) -> bool {
        let mut failed = self.at_base.checks.iter().filter(|(_, held)| !held);
        failed.any(|(result, _)| self.holds(result.command()))
    }

    /// The checks that had passed and no longer do.
    pub(crate) fn slipped(&self) -> impl Iterator<Item = &CheckResult> {
        let slipped = self.now.checks.iter().filter(|(result, held)| *held && !result.is_pass());
        slipped.map(|(result, _)| result)
    }

    /// Starts again from results that no earlier pass binds.
    pub(super) fn measure(&mut self, results: &[CheckResult], snapshot: Option<&SnapshotId>) {
        self.now = Reading::default();
        self.measure_keeping_passes(results, snapshot);
        self.accept();
    }

    pub(super) fn measure_keeping_passes(
        &mut self,
        results: &[CheckResult],
        snapshot: Option<&SnapshotId>,
    ) {
        let is_work = |result: &CheckResult| !result.is_pass() && !self.holds(result.command());
        self.had_work_to_do = Some(self.failed_before_work() || results.iter().any(is_work));
        self.record(results, snapshot);
        self.is_measured = true;
    }

    pub(super) fn need_measuring(&mut self) {
        self.is_measured = false;
    }

    pub(super) fn record(&mut self, results: &[CheckResult], snapshot: Option<&SnapshotId>) {
        let latch = |result: &CheckResult| {
            (result.clone(), result.is_pass() || self.holds(result.command()))
        };
        let checks = results.iter().map(latch).collect();
        self.now = Reading { checks, snapshot: snapshot.cloned() };
        if !self.all_pass() {
            self.has_failed = true;
        }
    }

    /// Lets the next results fail. Those that pass bind again.
    pub(super) fn release(&mut self) {
        self.now = Reading::default();
    }

    pub(super) fn accept(&mut self) {
        self.at_base.clone_from(&self.now);
    }

    pub(super) fn roll_back(&mut self) {
        self.now.clone_from(&self.at_base);
    }
}

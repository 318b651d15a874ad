use crate::{CheckResult, Outcome, SnapshotId};

/// The user's checks. One that has passed must keep passing.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Ratchet {
    now: Reading,
    at_base: Reading,
    /// Some check has failed in this run, so all of them passing says that work was done.
    pub(super) has_failed: bool,
    pub(super) measured: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Reading {
    snapshot: Option<SnapshotId>,
    /// Each check's latest result, and whether it has passed since the ratchet was last measured.
    checks: Vec<(CheckResult, bool)>,
}

impl Ratchet {
    /// Starts again from results that no earlier pass binds.
    pub(super) fn measure(&mut self, results: &[CheckResult], snapshot: Option<&SnapshotId>) {
        self.now = Reading::default();
        self.record(results, snapshot);
        self.accept();
    }

    pub(super) fn record(&mut self, results: &[CheckResult], snapshot: Option<&SnapshotId>) {
        let latch = |result: &CheckResult| {
            (result.clone(), result.is_pass() || self.holds(result.command()))
        };
        self.now =
            Reading { checks: results.iter().map(latch).collect(), snapshot: snapshot.cloned() };
        self.has_failed |= !self.all_pass();
    }

    pub(super) fn accept(&mut self) {
        self.at_base.clone_from(&self.now);
    }

    pub(super) fn roll_back(&mut self) {
        self.now.clone_from(&self.at_base);
    }

    pub(super) fn holds(&self, command: &str) -> bool {
        self.now.checks.iter().any(|(result, held)| *held && result.command() == command)
    }

    pub(super) fn was_read_on(&self, snapshot: Option<&SnapshotId>) -> bool {
        snapshot.is_some() && self.now.snapshot.as_ref() == snapshot
    }

    pub(super) fn results(&self) -> impl Iterator<Item = &CheckResult> {
        self.now.checks.iter().map(|(result, _)| result)
    }

    pub(super) fn all_pass(&self) -> bool {
        self.results().all(CheckResult::is_pass)
    }

    /// The checks that had passed and no longer do.
    pub(super) fn slipped(&self) -> impl Iterator<Item = &CheckResult> {
        self.now
            .checks
            .iter()
            .filter(|(result, held)| *held && result.outcome() != Outcome::Pass)
            .map(|(result, _)| result)
    }
}

//! The commands that verifiers have left as proof of requirements, and how each has fared.

use std::collections::BTreeMap;

use super::Occasion;
use crate::{CheckResult, Scope, SnapshotId, Verdict};

/// Nobody can amend such a command, and a rename may outdate it. So after failing this many
/// verdicts in a row it is dropped, and the verifier decides.
const MAX_FAILED_VERDICTS: u8 = 2;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Recheck {
    command: String,
    latest: Option<(Option<SnapshotId>, CheckResult)>,
    has_passed: bool,
    failed_verdicts: u8,
}

impl Recheck {
    pub(crate) fn command(&self) -> &str {
        &self.command
    }

    pub(crate) fn has_run(&self) -> bool {
        self.latest.is_some()
    }

    pub(super) fn has_passed(&self) -> bool {
        self.has_passed
    }

    pub(crate) fn result_on(&self, snapshot: Option<&SnapshotId>) -> Option<&CheckResult> {
        let (ran_on, result) = self.latest.as_ref()?;
        (ran_on.as_ref() == snapshot).then_some(result)
    }

    pub(crate) fn failure_on(&self, snapshot: Option<&SnapshotId>) -> Option<&CheckResult> {
        self.result_on(snapshot).filter(|result| !result.is_pass())
    }
}

/// At most one for each requirement, by its number.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Rechecks(BTreeMap<u32, Recheck>);

impl Rechecks {
    pub(super) fn iter(&self) -> impl Iterator<Item = (u32, &Recheck)> {
        self.0.iter().map(|(number, recheck)| (*number, recheck))
    }

    pub(super) fn forget(&mut self, number: u32) {
        self.0.remove(&number);
    }

    pub(super) fn note_verdict(&mut self, scope: Scope, verdict: &Verdict, at: Occasion<'_>) {
        if !verdict.is_pass() {
            self.count_failures(at.snapshot);
            // The work of a step that failed is about to change.
            if scope == Scope::Step {
                return;
            }
        }
        for found in verdict.requirements() {
            let Some(command) = found.check() else { continue };
            let is_known = self.0.get(&found.number()).is_some_and(|it| it.command == command);
            let is_users = at.goal.checks().iter().any(|check| check == command);
            if at.contract.has(found.number()) && !is_known && !is_users {
                let command = command.to_owned();
                let new = Recheck { command, latest: None, has_passed: false, failed_verdicts: 0 };
                self.0.insert(found.number(), new);
            }
        }
    }

    fn count_failures(&mut self, snapshot: Option<&SnapshotId>) {
        for recheck in self.0.values_mut() {
            if recheck.failure_on(snapshot).is_some() {
                recheck.failed_verdicts += 1;
            }
        }
        self.0.retain(|_, recheck| recheck.failed_verdicts < MAX_FAILED_VERDICTS);
        self.drop_unproved();
    }

    pub(super) fn note_results(&mut self, results: &[CheckResult], snapshot: Option<&SnapshotId>) {
        for recheck in self.0.values_mut() {
            let Some(result) = results.iter().find(|it| it.command() == recheck.command) else {
                continue;
            };
            if result.is_pass() {
                recheck.has_passed = true;
                recheck.failed_verdicts = 0;
            }
            recheck.latest = Some((snapshot.cloned(), result.clone()));
        }
    }

    /// Drops those that failed their first run.
    pub(super) fn drop_unproved(&mut self) {
        self.0.retain(|_, recheck| recheck.has_passed || !recheck.has_run());
    }
}

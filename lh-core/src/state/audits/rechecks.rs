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

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Rechecks {
    /// At most one for each requirement, by its number.
    commands: BTreeMap<u32, Recheck>,
    have_ended: bool,
}

impl Rechecks {
    pub(super) fn iter(&self) -> impl Iterator<Item = (u32, &Recheck)> {
        self.commands.iter().map(|(number, recheck)| (*number, recheck))
    }

    pub(super) fn forget(&mut self, number: u32) {
        self.commands.remove(&number);
    }

    /// Drops all, and takes no more.
    pub(super) fn end(&mut self) {
        self.commands.clear();
        self.have_ended = true;
    }

    /// Gives the last result of each command that it drops, with its requirement's number.
    pub(super) fn note_verdict(
        &mut self,
        scope: Scope,
        verdict: &Verdict,
        at: Occasion<'_>,
    ) -> Vec<(u32, CheckResult)> {
        let dropped = if verdict.is_pass() { Vec::new() } else { self.count_failures(at.snapshot) };
        // The work of a step that failed is about to change.
        if !self.have_ended && (verdict.is_pass() || scope == Scope::Goal) {
            self.take_new(verdict, at);
        }
        dropped
    }

    fn take_new(&mut self, verdict: &Verdict, at: Occasion<'_>) {
        for found in verdict.requirements() {
            let Some(command) = found.check() else { continue };
            let is_known =
                self.commands.get(&found.number()).is_some_and(|it| it.command == command);
            let is_users = at.goal.checks().iter().any(|check| check == command);
            if at.contract.has(found.number()) && !is_known && !is_users {
                let command = command.to_owned();
                let new = Recheck { command, latest: None, has_passed: false, failed_verdicts: 0 };
                self.commands.insert(found.number(), new);
            }
        }
    }

    fn count_failures(&mut self, snapshot: Option<&SnapshotId>) -> Vec<(u32, CheckResult)> {
        let mut dropped = Vec::new();
        for (number, recheck) in &mut self.commands {
            let Some(result) = recheck.failure_on(snapshot).cloned() else { continue };
            recheck.failed_verdicts += 1;
            if recheck.failed_verdicts == MAX_FAILED_VERDICTS {
                dropped.push((*number, result));
            }
        }
        self.commands.retain(|_, recheck| recheck.failed_verdicts < MAX_FAILED_VERDICTS);
        dropped
    }

    pub(super) fn note_results(&mut self, results: &[CheckResult], snapshot: Option<&SnapshotId>) {
        for recheck in self.commands.values_mut() {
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
        self.commands.retain(|_, recheck| recheck.has_passed || !recheck.has_run());
    }
}

//! The latest verdict on each requirement, kept until the files that it rests on change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Occasion;
use crate::{Basis, DiffSummary, Outcome, Scope, Text, Verdict};

const MAX_FILES: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reading {
    pub(crate) outcome: Outcome,
    pub(crate) evidence: Text,
    pub(crate) round: u32,
    pub(crate) basis: Basis,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Readings {
    latest: BTreeMap<u32, Reading>,
    /// The work that met each requirement. One that has none here rests on every file.
    files_of: BTreeMap<u32, Arc<FileSet>>,
    /// What has changed since a step last met any requirement. The next that is met rests on it too.
    unclaimed: FileSet,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct FileSet {
    paths: BTreeSet<PathBuf>,
    /// There were too many to list, so it stands for every file.
    is_all: bool,
}

impl Readings {
    pub(super) fn get(&self, number: u32) -> Option<&Reading> {
        self.latest.get(&number)
    }

    pub(super) fn set(&mut self, number: u32, reading: Reading) {
        self.latest.insert(number, reading);
    }

    pub(super) fn clear(&mut self) {
        self.latest.clear();
    }

    pub(super) fn forget(&mut self, number: u32) {
        self.latest.remove(&number);
        self.files_of.remove(&number);
    }

    pub(super) fn note_verdict(&mut self, scope: Scope, verdict: &Verdict, at: Occasion<'_>) {
        if scope == Scope::Goal && verdict.is_pass() {
            self.latest.retain(|_, reading| reading.outcome == Outcome::Pass);
        }
        let mut has_met_any = false;
        for found in verdict.requirements() {
            let number = found.number();
            // A step's auditor that did not look takes nothing from one that did.
            let is_shrug = scope == Scope::Step && found.outcome() == Outcome::Inconclusive;
            if !at.contract.has(number) || (is_shrug && self.latest.contains_key(&number)) {
                continue;
            }
            let reading = Reading {
                outcome: found.outcome(),
                evidence: found.evidence().clone(),
                round: at.round,
                basis: Basis::Audit,
            };
            self.latest.insert(number, reading);
            // The goal's verdict does not tell which of all the changes met which requirement.
            if found.is_pass() && (scope == Scope::Step || self.files_of.contains_key(&number)) {
                Arc::make_mut(self.files_of.entry(number).or_default()).join(&self.unclaimed);
                has_met_any = true;
            }
        }
        if has_met_any && scope == Scope::Step && verdict.is_pass() {
            self.unclaimed = FileSet::default();
        }
    }

    /// Drops the passes that rest on these files, and every other reading: any change may mend that.
    pub(super) fn touch(&mut self, changes: &DiffSummary) {
        let changed = FileSet::of(changes);
        self.latest.retain(|number, reading| {
            let is_intact = self.files_of.get(number).is_some_and(|it| it.is_apart_from(&changed));
            reading.outcome == Outcome::Pass && is_intact
        });
        self.unclaimed.join(&changed);
    }
}

impl FileSet {
    fn of(changes: &DiffSummary) -> Self {
        let paths = changes.first().iter().map(|change| change.path().to_owned());
        Self { paths: paths.collect(), is_all: changes.total() > changes.first().len() }
    }

    fn join(&mut self, other: &Self) {
        self.paths.extend(other.paths.iter().cloned());
        if self.is_all || other.is_all || self.paths.len() > MAX_FILES {
            *self = Self { paths: BTreeSet::new(), is_all: true };
        }
    }

    /// A requirement that was met with no change at all may rest on anything.
    fn is_apart_from(&self, changed: &Self) -> bool {
        !self.paths.is_empty() && !changed.is_all && self.paths.is_disjoint(&changed.paths)
    }
}

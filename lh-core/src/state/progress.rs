//! Whether the run is getting anywhere, and how its repairs are going.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::HashSet;

use super::attempt::Attempt;
use crate::ledger::Repairs;
use crate::{CheckResult, Defect, SnapshotId, Step, Verdict};

/// At least this many of the latest sightings are remembered. A longer cycle ends by its budget.
const REMEMBERED: usize = 3000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    idle: u16,
    setbacks: u32,
    repairs: Repairs,
    failing_checks: HashMap<String, u32>,
    seen: HashSet<Sighting>,
    seen_earlier: HashSet<Sighting>,
}

/// Something that a round came to, by which the run can tell that it has been there before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sighting(u64);

impl Sighting {
    pub(crate) fn of_files(snapshot: Option<&SnapshotId>) -> Self {
        Self::of(snapshot)
    }

    /// The evidence tells two passes apart only where the files cannot.
    pub(crate) fn of_pass(step: &Step, snapshot: Option<&SnapshotId>, verdict: &Verdict) -> Self {
        let evidence: &str = verdict.evidence();
        Self::of((step.instruction(), snapshot, acts_unseen(step, snapshot).then_some(evidence)))
    }

    pub(crate) fn of_claim(attempt: &Attempt) -> Self {
        Self::of(("claim", &*attempt.claim()))
    }

    /// Digits are left out, since timings and counters make one failure look like many.
    pub(crate) fn of_failure(step: &Step, verdict: &Verdict) -> Self {
        let mut words = String::from(&**verdict.evidence());
        words.extend(verdict.defects().iter().map(Defect::text));
        words.retain(|letter| !letter.is_ascii_digit());
        Self::of(("failure", step.instruction(), words))
    }

    fn of(thing: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        thing.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Whether a step may have done its work without changing a snapshot.
pub(crate) fn acts_unseen(step: &Step, snapshot: Option<&SnapshotId>) -> bool {
    snapshot.is_none() || step.has_outside_effects() || step.is_subtask()
}

impl Progress {
    /// Rounds, and idle turns of the planner, since anything new was achieved.
    pub(crate) fn idle(&self) -> u16 {
        self.idle
    }

    /// Verdicts in a row that did not pass.
    pub(crate) fn setbacks(&self) -> u32 {
        self.setbacks
    }

    pub(crate) fn repairs(&self) -> Repairs {
        self.repairs
    }

    /// How many goal verdicts in a row one of the contract's checks has failed.
    pub(crate) fn failures_of(&self, check: &str) -> u32 {
        self.failing_checks.get(check).copied().unwrap_or(0)
    }

    pub(crate) fn has_seen(&self, sighting: Sighting) -> bool {
        self.seen.contains(&sighting) || self.seen_earlier.contains(&sighting)
    }

    pub(super) fn remember(&mut self, sighting: Sighting) {
        if self.seen.len() == REMEMBERED {
            std::mem::swap(&mut self.seen, &mut self.seen_earlier);
            self.seen.clear();
        }
        self.seen.insert(sighting);
    }

    pub(super) fn set_idle(&mut self, idle: Option<u16>) {
        if let Some(idle) = idle {
            self.idle = idle;
        }
    }

    pub(super) fn set_repairs(&mut self, repairs: Repairs) {
        self.repairs = repairs;
    }

    pub(super) fn note_pass(&mut self) {
        self.setbacks = 0;
    }

    pub(super) fn note_setback(&mut self) {
        self.setbacks += 1;
    }

    pub(super) fn note_contract_checks(&mut self, results: &[CheckResult]) {
        let mut failing = HashMap::new();
        for result in results.iter().filter(|result| !result.is_pass()) {
            failing.insert(result.command().to_owned(), self.failures_of(result.command()) + 1);
        }
        self.failing_checks = failing;
    }
}

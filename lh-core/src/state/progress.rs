//! Whether the run is getting anywhere, and how its repairs are going.

use std::collections::HashMap;

use foldhash::HashSet;

use super::sighting::Sighting;
use crate::CheckResult;
use crate::ledger::Repairs;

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

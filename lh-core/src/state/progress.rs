use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::HashSet;

use crate::{CheckResult, Defect, DefectKind, Outcome, Step, Verdict};

/// At least this many of the latest things are remembered. A longer cycle ends by its budget.
const REMEMBERED: usize = 3000;

/// Whether the run is getting anywhere, and how its repairs are going.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Progress {
    /// Rounds, and idle turns of the planner, since anything new was achieved.
    pub(super) idle: u32,
    /// Verdicts in a row that did not pass.
    pub(super) setbacks: u32,
    pub(super) repair: Repair,
    /// How many goal verdicts in a row each of the contract's checks has failed.
    pub(super) failing_checks: HashMap<String, u32>,
    seen: HashSet<u64>,
    seen_earlier: HashSet<u64>,
}

/// The failures since the base, which decide between another repair and a rollback.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Repair {
    pub(super) failures: u32,
    pub(super) regressions: u32,
    pub(super) protected: bool,
}

impl Progress {
    /// Remembers `thing`, and tells whether this is the first time.
    pub(super) fn is_new(&mut self, thing: impl Hash) -> bool {
        let mut hasher = DefaultHasher::new();
        thing.hash(&mut hasher);
        if self.seen.len() == REMEMBERED {
            std::mem::swap(&mut self.seen, &mut self.seen_earlier);
            self.seen.clear();
        }
        let hash = hasher.finish();
        self.seen.insert(hash) && !self.seen_earlier.contains(&hash)
    }

    /// Digits are left out, since timings and counters make one failure look like many.
    pub(super) fn is_new_failure(&mut self, step: &Step, verdict: &Verdict) -> bool {
        let mut words = String::from(&**verdict.evidence());
        words.extend(verdict.defects().iter().map(Defect::text));
        words.retain(|letter| !letter.is_ascii_digit());
        self.is_new(("failure", step.instruction(), words))
    }

    pub(super) fn tick(&mut self, advanced: bool) {
        self.idle = if advanced { 0 } else { self.idle + 1 };
    }

    pub(super) fn step_failed(&mut self, verdict: &Verdict) {
        self.setbacks += 1;
        let mut blocking =
            verdict.defects().iter().filter(|defect| defect.is_blocking()).peekable();
        let only_planner_checks = blocking.peek().is_some()
            && blocking.all(|defect| defect.kind() == DefectKind::PlannerCheck);
        if verdict.outcome() == Outcome::Fail {
            let repair = &mut self.repair;
            repair.failures += u32::from(!only_planner_checks);
            repair.regressions =
                if verdict.blocks_on(DefectKind::Regression) { repair.regressions + 1 } else { 0 };
            repair.protected |= verdict.blocks_on(DefectKind::ProtectedPath);
        }
    }

    pub(super) fn contract_checked(&mut self, results: &[CheckResult]) {
        let count = |result: &CheckResult| {
            (
                result.command().to_owned(),
                self.failing_checks.get(result.command()).map_or(1, |count| count + 1),
            )
        };
        self.failing_checks =
            results.iter().filter(|result| !result.is_pass()).map(count).collect();
    }
}

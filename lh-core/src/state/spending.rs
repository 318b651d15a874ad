//! What the run's calls have cost.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Role, Usage};

/// Keeps the state from growing for ever. The totals cover every round.
const ITEMISED_ROUNDS: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Spending {
    total: Usage,
    by_role: BTreeMap<Role, Usage>,
    by_round: BTreeMap<u32, Usage>,
    /// Estimates for the calls that are open, with their role and round.
    pending: Option<(Role, u32, Usage)>,
    saved_by_branches: Duration,
    discarded_in_branches: Usage,
}

impl Spending {
    pub(super) fn total(&self) -> &Usage {
        &self.total
    }

    pub(super) fn by_role(&self) -> &BTreeMap<Role, Usage> {
        &self.by_role
    }

    pub(super) fn by_round(&self) -> &BTreeMap<u32, Usage> {
        &self.by_round
    }

    pub(super) fn saved_by_branches(&self) -> Duration {
        self.saved_by_branches
    }

    pub(super) fn discarded_in_branches(&self) -> Usage {
        self.discarded_in_branches
    }

    pub(super) fn spend(&mut self, role: Role, round: u32, usage: Usage, pending: Usage) {
        self.total += usage;
        *self.by_role.entry(role).or_default() += usage;
        *self.by_round.entry(round).or_default() += usage;
        if self.by_round.len() > ITEMISED_ROUNDS {
            self.by_round.pop_first();
        }
        self.pending = Some((role, round, pending));
    }

    pub(super) fn note_branches(&mut self, time_saved: Duration, discarded: Usage) {
        self.saved_by_branches = self.saved_by_branches.saturating_add(time_saved);
        self.discarded_in_branches += discarded;
    }

    /// Charges the calls that the last owner left open.
    pub(super) fn settle_pending(&mut self) {
        if let Some((role, round, pending)) = self.pending {
            self.spend(role, round, pending, Usage::default());
        }
        self.pending = None;
    }
}

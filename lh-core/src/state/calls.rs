use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Backoff, Error, ErrorKind, Role, Usage};

/// Keeps the state from growing for ever. The totals cover every round.
const ITEMISED_ROUNDS: usize = 10_000;

/// The actions under way, what calls have cost, and how they have failed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Calls {
    /// For each action by id: whether the goal or the workspace has changed since it started.
    in_flight: Vec<(u64, bool)>,
    /// The action that began last calls the verifier.
    pub(super) is_verifying: bool,
    pub(super) total: Usage,
    pub(super) by_role: BTreeMap<Role, Usage>,
    pub(super) by_round: BTreeMap<u32, Usage>,
    pending: Option<(Role, u32, Usage)>,
    pub(super) fault: Option<Fault>,
    backoffs: BTreeMap<Role, Backoff>,
    pub(super) broken: Option<Error>,
}

/// The latest failure of a role that has not succeeded since.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fault {
    pub(super) role: Role,
    pub(super) error: Error,
    /// Failures in a row, those of the provider aside.
    pub(super) tries: u32,
    pub(super) waited: bool,
}

/// Whether an error says nothing about the work: the call was prevented, or cut short from outside.
pub(super) fn is_interruption(error: &Error) -> bool {
    use ErrorKind::{Auth, Cancelled, Exhausted, Invalid};
    error.is_provider_fault() || matches!(error.kind(), Auth | Invalid | Exhausted | Cancelled)
}

impl Calls {
    pub(super) fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    pub(super) fn start(&mut self, id: u64) {
        self.in_flight.push((id, false));
    }

    /// Ends an action, and tells whether its result is about a state that no longer holds.
    pub(super) fn finish(&mut self, id: u64) -> bool {
        let place = self.in_flight.iter().position(|(started, _)| *started == id);
        place.is_some_and(|place| self.in_flight.remove(place).1)
    }

    pub(super) fn outdate(&mut self) {
        self.in_flight.iter_mut().for_each(|(_, outdated)| *outdated = true);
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

    pub(super) fn succeed(&mut self, role: Role) {
        self.fault.take_if(|fault| fault.role == role);
        self.backoffs.remove(&role);
    }

    pub(super) fn fail(&mut self, role: Role, error: &Error) {
        let tries =
            self.fault_of(role).map_or(0, |fault| fault.tries) + u32::from(!is_interruption(error));
        self.fault = Some(Fault { role, error: error.clone(), tries, waited: false });
    }

    pub(super) fn fault_of(&self, role: Role) -> Option<&Fault> {
        self.fault.as_ref().filter(|fault| fault.role == role)
    }

    pub(super) fn backoff(&self, role: Role) -> Backoff {
        self.backoffs.get(&role).copied().unwrap_or_default()
    }

    pub(super) fn waited(&mut self, delay: Duration) {
        if let Some(fault) = &mut self.fault {
            fault.waited = true;
            self.backoffs.entry(fault.role).or_default().record(&fault.error, delay);
        }
    }

    /// Begins afresh after a resume, and charges the calls that the last owner left open.
    pub(super) fn resume(&mut self) {
        if let Some((role, round, pending)) = self.pending {
            self.spend(role, round, pending, Usage::default());
        }
        *self = Self {
            total: self.total,
            by_role: std::mem::take(&mut self.by_role),
            by_round: std::mem::take(&mut self.by_round),
            ..Self::default()
        };
    }
}

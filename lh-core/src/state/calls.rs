//! The actions under way, and how calls to roles have failed.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Backoff, Error, Role, Task};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Calls {
    in_flight: Vec<InFlight>,
    failure: Option<CallFailure>,
    backoffs: BTreeMap<Role, Backoff>,
    broken: Option<Error>,
}

#[derive(Clone, Debug, PartialEq)]
struct InFlight {
    id: u64,
    task: Task,
    /// The goal or the workspace has changed since it started.
    is_outdated: bool,
}

/// The latest failure of a role that has not succeeded since.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CallFailure {
    role: Role,
    error: Error,
    tries: u32,
    was_waited_out: bool,
}

impl CallFailure {
    pub(crate) fn role(&self) -> Role {
        self.role
    }

    pub(crate) fn error(&self) -> &Error {
        &self.error
    }

    /// Failures in a row, interruptions aside.
    pub(crate) fn tries(&self) -> u32 {
        self.tries
    }

    pub(crate) fn was_waited_out(&self) -> bool {
        self.was_waited_out
    }
}

impl Calls {
    pub(crate) fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    pub(super) fn is_verifying(&self) -> bool {
        self.in_flight.iter().any(|action| matches!(action.task, Task::Verify(_)))
    }

    pub(crate) fn failure(&self) -> Option<&CallFailure> {
        self.failure.as_ref()
    }

    pub(crate) fn failure_of(&self, role: Role) -> Option<&CallFailure> {
        self.failure.as_ref().filter(|failure| failure.role == role)
    }

    pub(crate) fn backoff(&self, role: Role) -> Backoff {
        self.backoffs.get(&role).copied().unwrap_or_default()
    }

    /// How the workspace, the environment or the store failed, if one did.
    pub(crate) fn broken(&self) -> Option<&Error> {
        self.broken.as_ref()
    }

    pub(super) fn start(&mut self, id: u64, task: Task) {
        self.in_flight.push(InFlight { id, task, is_outdated: false });
    }

    /// Ends an action, and tells whether its result is about a state that no longer holds.
    pub(super) fn finish(&mut self, id: u64) -> bool {
        match self.in_flight.iter().position(|action| action.id == id) {
            Some(place) => self.in_flight.remove(place).is_outdated,
            None => false,
        }
    }

    pub(super) fn outdate(&mut self) {
        for action in &mut self.in_flight {
            action.is_outdated = true;
        }
    }

    pub(super) fn succeed(&mut self, role: Role) {
        self.failure.take_if(|failure| failure.role == role);
        self.backoffs.remove(&role);
    }

    pub(super) fn fail(&mut self, role: Role, error: &Error) {
        let mut tries = self.failure_of(role).map_or(0, CallFailure::tries);
        if !error.is_interruption() {
            tries += 1;
        }
        self.failure =
            Some(CallFailure { role, error: error.clone(), tries, was_waited_out: false });
    }

    pub(super) fn break_down(&mut self, error: &Error) {
        self.broken = Some(error.clone());
    }

    pub(super) fn note_wait(&mut self, delay: Duration) {
        if let Some(failure) = &mut self.failure {
            failure.was_waited_out = true;
            self.backoffs.entry(failure.role).or_default().record(&failure.error, delay);
        }
    }
}

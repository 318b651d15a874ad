//! What to do about a call that was prevented, or cut short from outside.

use super::{Work, end};
use crate::{ErrorKind, Role, State, Status};

/// Waits out a provider's fault, or ends the run on one that no retry can mend.
pub(super) fn recover(state: &State) -> Option<Work> {
    let failure = state.calls().failure()?;
    let role = failure.role();
    let error = failure.error();
    // A reply that fails is made from the facts instead.
    if !error.is_interruption() || failure.was_waited_out() || role == Role::Reply {
        return None;
    }
    if let Some(delay) = state.calls().backoff(role).delay(error, &state.setup().policy) {
        return Some(Work::Wait(delay, error.clone()));
    }
    Some(match error.kind() {
        ErrorKind::Exhausted => end(Status::Exhausted, error.to_string()),
        ErrorKind::Cancelled => end(Status::Interrupted, error.to_string()),
        ErrorKind::Limit => {
            end(Status::Paused, format!("the {role} reached a usage limit: {error}"))
        }
        _ => end(Status::Failed, format!("the {role} call failed: {error}")),
    })
}

//! With nothing left to judge: the next step, or else the planner.

use super::{Work, end, ending, judging, stalls};
use crate::{Event, Role, Scope, State, Status, Topic};

/// Guarantee 3: the contract changes only with a verifier's consent, or else the user's.
pub(super) fn settle_amendment(state: &State) -> Option<Work> {
    let amendment = state.plan().amendment()?;
    if let Some(agreed) = state.conversation().consent_to(Topic::Amendment) {
        return Some(Work::Decide(Event::Amended { agreed }));
    }
    if state.has_verifier(Scope::Amendment) {
        return Some(judging::call_verifier(state, Scope::Amendment));
    }
    let question =
        format!("The planner wants to amend the contract. Answer yes to agree. {amendment}");
    Some(Work::Decide(Event::Asked { topic: Topic::Amendment, question }))
}

pub(super) fn advance(state: &State) -> Work {
    let plan = state.plan();
    if let Some(reason) = plan.blocked() {
        return end(Status::Blocked, reason);
    }
    if let Some(work) = stalls::stop_if_stalled(state) {
        return work;
    }
    // The planner sees a message before any step that was planned without it.
    let has_message = state.conversation().has_unplanned_message();
    let step = if has_message { None } else { plan.queue().front() };
    // After the last round the planner may still say done, unless the goal has failed since.
    let may_say_done = step.is_none() && (plan.has_new_work() || has_message);
    let rounds = state.budget().rounds();
    if plan.next_round() > rounds && !may_say_done {
        let reason = format!("the round budget of {rounds} is spent");
        return end(Status::Exhausted, ending::with_latest_failure(state, reason));
    }
    match step {
        Some(step) => Work::Execute(state.brief(Role::Executor).into(), step.clone()),
        None => call_planner(state),
    }
}

fn call_planner(state: &State) -> Work {
    let role = if state.contract().version() == 0 { Role::Contract } else { Role::Planner };
    if let Some(failure) = state.calls().failure_of(role)
        && failure.tries() >= state.setup().policy.tries
    {
        let reason = format!(
            "the {role} call failed {} times: {}. Mend its agent or choose another",
            failure.tries(),
            failure.error()
        );
        return end(Status::Failed, reason);
    }
    let brief = state.brief(role).into();
    if role == Role::Contract { Work::Contract(brief) } else { Work::Plan(brief) }
}

//! With nothing left to judge: the next step, or else the planner.

use super::{Work, backlog, end, ending, judging, stalls, waiting};
use crate::{DefectKind, Event, PathSet, Role, Scope, State, Status, Topic};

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

/// The open question. If the planner seems to ask about a protected path, it also says that a yes
/// will not do.
pub(super) fn question_with_advice(state: &State) -> Option<String> {
    let question = state.question()?;
    if state.question_topic().is_some() || !is_about_protection(state, question) {
        return Some(question.to_owned());
    }
    Some(format!(
        "{question}\nNo answer lifts protection. To let a protected path change, unprotect it as you resume."
    ))
}

fn is_about_protection(state: &State, question: &str) -> bool {
    let globs = state.established().locked().chain(state.goal().protected().iter().cloned());
    let Ok(protected) = PathSet::protecting(globs) else { return false };
    if protected.globs().is_empty() {
        return false;
    }
    let is_in_path = |letter: char| letter.is_ascii_alphanumeric() || "/._-".contains(letter);
    let is_protected = |word: &str| {
        let path = word.trim_end_matches('.').trim_start_matches("./");
        !path.is_empty() && protected.contains(path.as_ref(), true)
    };
    let failure = state.notes().latest_open_failure();
    question.split(|letter| !is_in_path(letter)).any(is_protected)
        || question.contains("protect")
        || question.contains("保护")
        || failure.is_some_and(|failure| failure.verdict.blocks_on(DefectKind::ProtectedPath))
}

pub(super) fn advance(state: &State) -> Work {
    let plan = state.plan();
    if let Some(reason) = plan.blocked() {
        return end(Status::Blocked, reason);
    }
    if let Some(work) = waiting::settle_missed_wait(state) {
        return work;
    }
    if let Some(work) = backlog::give_up_if_stuck(state) {
        return work;
    }
    if let Some(reason) = stalls::why_stalled(state) {
        return end(Status::Stalled, reason);
    }
    // The planner sees a message before any step that was planned without it.
    let has_message = state.conversation().has_unplanned_message();
    let step = if has_message { None } else { plan.queue().front() };
    if let Some(step) = step.filter(|step| step.wait().is_some()) {
        return waiting::begin(state, step);
    }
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

//! When a run is complete, and when its budget is spent.

use super::{Work, briefing, delivery, end, judging, searching};
use crate::{Event, Role, Scope, State, Status, Verdict, excerpt};

const MAX_REASON_BYTES: usize = 600;

/// Guarantee 2: the only place where a run becomes complete.
pub(super) fn conclude(state: &State) -> Option<Work> {
    let verifies = state.setup().policy.verify;
    if !state.plan().is_done() || !is_workspace_settled(state) {
        return None;
    }
    if verifies && !judging::is_goal_proved(state) {
        return None;
    }
    if !searching::allows_completion(state) {
        return None;
    }
    // With verification off, no failed verdict asks for a repair.
    if let Some(why) = judging::missing_result(state) {
        return Some(end(Status::Stalled, &why));
    }
    if let Some(work) = delivery::end_if_branch_lags(state) {
        return Some(work);
    }
    let (status, reason) = final_status(state);
    if state.proof().reply().is_none() {
        return Some(reply(state, status, reason));
    }
    Some(end(status, reason))
}

/// How a run ends that has nothing left to do.
fn final_status(state: &State) -> (Status, &'static str) {
    if !state.setup().policy.verify {
        return (Status::Unverified, "verification is off");
    }
    // Checks that were written before a message say nothing of it.
    if state.conversation().has_unchecked_request() && !state.has_verifier(Scope::Goal) {
        let reason =
            "the checks pass, but no verifier or new check can judge the follow-up or message";
        return (Status::Unverified, reason);
    }
    (Status::Complete, "the goal is verified")
}

fn is_workspace_settled(state: &State) -> bool {
    let files = state.files();
    !state.has_workspace() || (files.is_surveyed() && files.foreign().is_none())
}

/// A verified result never waits for its wording: without the planner, the facts make the reply.
fn reply(state: &State, status: Status, reason: &'static str) -> Work {
    let brief = briefing::for_reply(state, status, reason);
    let may_call = state.halting().is_none()
        && state.calls().failure_of(Role::Reply).is_none()
        && state.budget_left().spent_allowance().is_none();
    if may_call {
        return Work::Reply(brief.into());
    }
    Work::Decide(Event::Replied { text: brief.summary() })
}

/// Guarantee 8: role calls need every allowance, and checks and waits need time.
pub(super) fn within_budget(state: &State, work: Work) -> Work {
    let left = state.budget_left();
    let spent = match work {
        Work::Contract(_) | Work::Plan(_) | Work::Execute(..) | Work::Verify(..) => {
            left.spent_allowance()
        }
        Work::TryOut(_)
        | Work::Check(_)
        | Work::Score(_)
        | Work::Wait(..)
        | Work::Await(_)
        | Work::ReviewStep(_)
        | Work::ReviewAttempt(..)
        | Work::ReviewVerdict(..) => left.time().is_zero().then_some("time"),
        Work::Decide(_)
        | Work::Survey { .. }
        | Work::Save(_)
        | Work::Restore(_)
        | Work::Tick { .. }
        | Work::Commit(..)
        | Work::MoveBranch(_)
        | Work::Reply(_) => None,
    };
    match spent {
        Some(name) => end(Status::Exhausted, format!("the {name} budget is spent")),
        None => work,
    }
}

/// The reason for an ending, with what was still wrong.
pub(super) fn with_latest_failure(state: &State, reason: String) -> String {
    let Some(failure) = state.notes().latest_open_failure() else { return reason };
    let outcome = failure.verdict.outcome();
    format!("{reason}. The latest verdict was {outcome}: {}", quote(&failure.verdict))
}

pub(super) fn quote(verdict: &Verdict) -> String {
    excerpt(verdict.to_string().trim(), MAX_REASON_BYTES).into_owned()
}

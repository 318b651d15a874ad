//! What stands between a decision and its effect: hooks, and a person's approval.

use super::{Work, end};
use crate::{Event, Hold, Policy, State, Status, Step, Topic, excerpt};

const MAX_STEP_BYTES: usize = 200;

/// Why a person must approve a step, whatever the hooks say, if they must.
///
/// An answer of `always` stands for the reason. So the reason names the effect, and agreeing to one
/// agrees to no other.
pub(crate) fn reason_to_ask(policy: &Policy, step: &Step) -> Option<String> {
    // Nothing but this question stands between a fixed plan and a second run of its job.
    if let Some(job) = step.job().filter(|_| step.repeats_job()) {
        let command = excerpt(job.command(), MAX_STEP_BYTES);
        return Some(format!(
            "the job `{command}` has run once without passing, and would run again"
        ));
    }
    if !policy.approvals {
        return None;
    }
    Some(format!("{} ({})", Hold::IRREVERSIBLE, step.irreversible_part()?))
}

/// Puts a review before a step, or before a verdict that no verifier is called for.
pub(super) fn review_first(state: &State, work: Work) -> Work {
    let setup = state.setup();
    match work {
        // It had its review before the resume.
        Work::Await(_) if state.waits().is_some_and(|waits| waits.step().is_some()) => work,
        Work::Execute(_, step) | Work::Await(step)
            if state.approvals().is_denied(step.instruction()) =>
        {
            let step = excerpt(step.instruction(), MAX_STEP_BYTES);
            end(Status::Blocked, format!("the plan still has a step that you denied: {step}"))
        }
        Work::Execute(_, step) | Work::Await(step)
            if !state.approvals().is_cleared()
                && (setup.has_hooks || reason_to_ask(&setup.policy, &step).is_some()) =>
        {
            Work::ReviewStep(step)
        }
        Work::Decide(Event::Judged { scope, verdict, .. }) if can_review_verdict(state) => {
            Work::ReviewVerdict(scope, verdict)
        }
        work => work,
    }
}

/// A failure may call for a rollback, which neither a stop nor the clock may hold up.
fn can_review_verdict(state: &State) -> bool {
    state.setup().has_hooks && state.halting().is_none() && !state.budget_left().time().is_zero()
}

/// Records an answer, and then what it leads to.
pub(super) fn settle_hold(state: &State) -> Option<Work> {
    if let Some(outcome) = state.approvals().outcome() {
        return Some(Work::Decide(outcome.clone()));
    }
    if let Some(approved) = state.conversation().consent_to(Topic::Approval) {
        return Some(Work::Decide(Event::Answered { approved }));
    }
    // A message closed the question without answering it, so it is asked again.
    let hold = state.approvals().hold()?;
    if state.question().is_some() {
        return None;
    }
    Some(Work::Decide(Event::Held { hold: Box::new(hold.clone()) }))
}

//! When a wait ends and what follows it, and what a job's ending means.

use std::sync::Arc;

use super::{Work, backlog, end};
use crate::ledger::{Rulings, StepsMove};
use crate::state::Attempt;
use crate::{Error, State, Status, Step, Verdict, Wait, WaitEnding, excerpt};

/// Guarantee 8: waits use no budget, so a planner that did nothing else would never end.
const MAX_WAITS_IN_A_ROW: u32 = 50;
const MAX_LOG_BYTES: usize = 1500;

/// The wait that a resume has found under way.
pub(super) fn go_on(state: &State) -> Option<Work> {
    Some(Work::Await(state.waits()?.step()?.clone()))
}

pub(super) fn begin(state: &State, step: &Arc<Step>) -> Work {
    let in_a_row = state.waits().map_or(0, |waits| waits.in_a_row());
    if in_a_row >= MAX_WAITS_IN_A_ROW && !is_of_fixed_plan(step) {
        let reason = format!("the planner has waited {in_a_row} times, with no step in between");
        return end(Status::Blocked, reason);
    }
    Work::Await(step.clone())
}

/// A fixed plan has no planner to decide what a wait in vain means, and would only wait again.
pub(super) fn settle_missed_wait(state: &State) -> Option<Work> {
    let step = state.waits()?.missed().filter(|step| is_of_fixed_plan(step))?;
    let reason = format!("it waited in vain for {}", step.wait()?);
    if let Some(work) = backlog::give_up_step(state, step, &reason) {
        return Some(work);
    }
    Some(end(Status::Blocked, format!("{reason}. A resume waits again")))
}

fn is_of_fixed_plan(step: &Step) -> bool {
    step.names().next().is_some()
}

/// Why `wait` is over, as far as the state can tell. The engine keeps the time and runs the command.
pub(crate) fn ending_by_mail(state: &State, wait: &Wait) -> Option<WaitEnding> {
    if state.waits()?.unclaimed().any(|name| Some(name) == wait.event()) {
        return Some(WaitEnding::Met);
    }
    state.conversation().has_unplanned_message().then_some(WaitEnding::Message)
}

pub(super) fn rule_on_ending(state: &State, ending: WaitEnding) -> Rulings {
    let Some(step) = state.waits().and_then(|waits| waits.step()) else {
        return Rulings::default();
    };
    if ending != WaitEnding::Met {
        // A person can cut a pause short, but their words are no sign that CI has passed.
        let is_pause = step.wait().is_some_and(Wait::is_for_time);
        let steps = if is_pause { StepsMove::SkipWait } else { StepsMove::Drop };
        return Rulings { steps: Some(steps), ..Rulings::default() };
    }
    let steps = super::rulings::ends_the_work(state, step).then_some(StepsMove::Finish);
    Rulings { steps, ..Rulings::default() }
}

/// A job that has ended badly has failed, whatever it left. One that was cut short may have finished
/// its work first, and is left to be verified.
pub(super) fn failure_of_job(attempt: &Attempt) -> Option<Verdict> {
    attempt.step().job()?;
    let error = attempt.error().filter(|error| !error.is_interruption())?;
    let log = excerpt(attempt.trace().trim(), MAX_LOG_BYTES);
    Some(Verdict::fail(format!("{error}.\n{log}").trim_end()))
}

/// The verdict on a job that was cut short, where nothing can tell how far it got.
pub(super) fn doubt_about_job(error: &Error) -> Verdict {
    Verdict::inconclusive(format!(
        "The job was cut short ({error}), and may be partly done. It is not started again unless a plan asks for that."
    ))
}

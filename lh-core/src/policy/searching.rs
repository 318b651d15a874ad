//! In a run that has a score: where a try starts, and when the search for a better one ends.

use super::scoring::of;
use super::{Work, end, ending, noise};
use crate::state::Stage;
use crate::{Budget, Event, Number, State, Status, Verdict};

/// The search leaves one part in this many of the time, tokens and cost to the goal's verdict.
const RESERVE_SHARE: u32 = 10;

/// What a try may spend, if the run has a score.
pub(super) fn allowance(state: &State) -> Option<Budget> {
    of(state)?;
    Some(state.budget_left().less_reserve(&state.budget().share(RESERVE_SHARE)))
}

/// Takes the workspace to the round that a step is to start from, before `work` runs that step.
pub(super) fn set_out(state: &State, work: Work) -> Work {
    let (Work::Execute(_, step), Some((_, scores))) = (&work, of(state)) else { return work };
    let Some(round) = step.starting_round() else { return work };
    let is_at_best = round == scores.best_round() && scores.origin().is_none();
    if is_at_best || scores.origin() == Some(round) {
        return work;
    }
    if scores.try_of(round).is_some_and(|row| row.can_branch()) {
        return Work::Decide(Event::GoingBack { round });
    }
    Work::Decide(Event::Denied {
        undoes: false,
        reason: format!(
            "a step cannot start from round {round}. Choose one that the table of scores offers, or none"
        ),
    })
}

/// Whether the files are to go back to the best state now.
pub(super) fn is_rollback_due(state: &State) -> bool {
    let Some((_, scores)) = of(state) else { return false };
    let plan = state.plan();
    let next_start = plan.queue().front().and_then(|step| step.starting_round());
    let is_setting_out = next_start.is_some()
        && next_start == scores.origin()
        && !state.conversation().has_unplanned_message();
    state.files().has_work_since_base() && !plan.is_mid_step() && !is_setting_out
}

/// However a run ends, it first gives up the try in hand, so that it leaves the best state. A
/// question is no such ending: it may be about that very try.
pub(super) fn leave_best(state: &State, work: Work) -> Work {
    let Work::Decide(Event::Ended { status, .. }) = &work else { return work };
    let can_restore = state.calls().broken().is_none();
    if of(state).is_some()
        && *status != Status::Waiting
        && can_restore
        && state.files().has_work_since_base()
    {
        return Work::Decide(Event::TryDropped);
    }
    work
}

/// A pause lets a job finish, and hours of its work must not then be rolled back unmeasured.
pub(super) fn judges_before_halt(state: &State, status: Status) -> bool {
    let Some(attempt) = state.plan().attempt() else { return false };
    status == Status::Paused
        && of(state).is_some()
        && attempt.step().job().is_some()
        && attempt.ending().is_some_and(|ending| ending.is_ok())
        && state.calls().failure().is_none()
}

/// Gives up a try that could be finished only from the reserve.
pub(super) fn spare_reserve(state: &State) -> Option<Work> {
    let (objective, scores) = of(state)?;
    let attempt = state.plan().attempt()?;
    let left = allowance(state)?;
    left.spent_allowance()?;
    let lacks_time_to_measure =
        left.time().is_zero() && objective.command().is_some() && scores.measurement().is_none();
    (attempt.was_interrupted() || lacks_time_to_measure).then_some(Work::Decide(Event::TryDropped))
}

/// Between tries: ends the search, or keeps it going. Only this decides when the goal is judged.
pub(super) fn steer(state: &State) -> Option<Work> {
    let (_, scores) = of(state)?;
    let plan = state.plan();
    // The goal's verdict needs its contract.
    if state.contract().version() == 0 {
        return None;
    }
    let spent = why_spent(state);
    if spent.is_none() && !is_at_target(state) {
        return plan.is_done().then_some(Work::Decide(Event::SearchGoesOn));
    }
    if plan.is_mid_step() {
        return Some(Work::Decide(Event::TryDropped));
    }
    let is_refused = scores.stage() == Stage::Refused && (!plan.is_done() || is_plan_over(state));
    match (spent, shortfall(state)) {
        (Some((status, why)), Some(shortfall)) => {
            Some(end(status, format!("{why}, and {shortfall}")))
        }
        (Some((status, why)), None) if is_refused => {
            let reason = format!("{why}, and the best state did not pass as the goal");
            Some(end(status, ending::with_latest_failure(state, reason)))
        }
        _ if plan.is_done() => None,
        (Some((_, reason)), None) => Some(Work::Decide(Event::SearchEnded { reason })),
        // The target is met, and the goal needs something more.
        (None, _) if scores.stage() != Stage::Searching => None,
        (None, _) => {
            Some(Work::Decide(Event::SearchEnded { reason: "the target is met".to_owned() }))
        }
    }
}

/// Why no more tries are made, with how a run ends that has nothing to show for them.
fn why_spent(state: &State) -> Option<(Status, String)> {
    let (objective, scores) = of(state)?;
    if scores.misses() >= objective.patience() {
        let reason = match scores.misses() {
            1 => "the last try brought no gain".to_owned(),
            misses => format!("{misses} tries in a row brought no gain"),
        };
        return Some((Status::Stalled, reason));
    }
    let rounds = state.budget().rounds();
    if state.plan().next_round() > rounds {
        return Some((Status::Exhausted, format!("the round budget of {rounds} is spent")));
    }
    if let Some(name) = allowance(state)?.spent_allowance() {
        let reason = format!("the search has spent its share of the {name} budget");
        return Some((Status::Exhausted, reason));
    }
    is_plan_over(state).then(|| (Status::Stalled, "the plan has no more steps".to_owned()))
}

/// A fixed plan that says done has nothing more to offer, however often it is asked.
fn is_plan_over(state: &State) -> bool {
    state.setup().backlog().is_some() && state.plan().is_done()
}

fn is_at_target(state: &State) -> bool {
    let Some((objective, scores)) = of(state) else { return false };
    let Some(target) = objective.target() else { return false };
    let meets = |score: Number| !objective.prefers(target, score.0);
    let best = scores.best();
    if !best.score.is_some_and(meets) {
        return false;
    }
    if !scores.vary() {
        return true;
    }
    // Neither luck nor a machine that has got quicker may meet it.
    let is_no_luck =
        scores.has_confirmed_gain() || scores.start().samples.iter().copied().all(meets);
    is_no_luck && noise::score_of(&best.samples).is_some_and(meets)
}

/// Why the score does not let the run be complete.
fn shortfall(state: &State) -> Option<String> {
    let (objective, scores) = of(state)?;
    let standing = state.score()?;
    match objective.target() {
        Some(_) if is_at_target(state) => None,
        Some(target) => {
            let seems_met = standing.best().is_some_and(|best| !objective.prefers(target, best));
            let how = if seems_met { " by more than noise" } else { "" };
            Some(format!(
                "the target of {} is not met{how}. The best is {standing}",
                Number(target)
            ))
        }
        None if scores.has_improved() => None,
        None => Some(format!("no step has improved the score. It is {standing}")),
    }
}

/// Guarantee 2, for a score: it is that of the delivered files, and is what was asked for.
pub(super) fn allows_completion(state: &State) -> bool {
    let Some((_, scores)) = of(state) else { return true };
    scores.best().snapshot.as_ref() == state.snapshot()
        && shortfall(state).is_none()
        && (is_at_target(state) || why_spent(state).is_some())
}

/// The verdict on the goal, where there is nothing but the score to judge it by.
pub(super) fn verdict_by_score(state: &State) -> Option<Verdict> {
    Some(Verdict::pass(format!("The score is {}.", state.score()?)))
}

//! When a task of the backlog is given up, and what each may spend.

use std::collections::BTreeSet;

use super::{Work, delivery, end, ending, stalls};
use crate::state::TaskTurn;
use crate::{
    Budget, ErrorKind, Event, Role, Scope, State, Status, Step, TaskStatus, and_more, excerpt,
};

const MAX_NAMED: usize = 10;
const MAX_NAME_BYTES: usize = 120;

/// Gives up on the task in hand, if the run may go on without it and it is getting nowhere.
pub(super) fn give_up_if_stuck(state: &State) -> Option<Work> {
    let turn = state.task_record()?.turn();
    let Some(task) = turn.map(|turn| turn.task).or_else(|| state.waiting_tasks().first().copied())
    else {
        // The goal's repair has had its tries.
        return stalls::why_stalled(state).and_then(|_| give_up_on_failing_tests(state));
    };
    if !may_give_up(state, task) {
        return None;
    }
    if let Some(reason) = stalls::why_stalled(state) {
        return Some(give_up(state, task, reason));
    }
    let next = state.plan().queue().front();
    if next.is_some_and(|step| state.approvals().is_denied(step.instruction())) {
        return Some(give_up(state, task, "the user denied it".to_owned()));
    }
    // A question would hold up all the other tasks.
    if next.is_some_and(|step| step.repeats_job()) {
        let reason = "its job did not pass, and is not started again unasked".to_owned();
        return Some(give_up(state, task, ending::with_latest_failure(state, reason)));
    }
    // A task always gets its first try, and one that was cut short has not had it.
    let has_failed = state.notes().latest_open_failure().is_some_and(|it| it.scope == Scope::Step);
    if !has_failed || state.plan().is_mid_step() {
        return None;
    }
    let reason = format!("its share of the {} budget is spent", spent_share(state, turn?)?);
    Some(give_up(state, task, ending::with_latest_failure(state, reason)))
}

/// Gives up on the task of `step`, if the run may go on without it.
pub(super) fn give_up_step(state: &State, step: &Step, reason: &str) -> Option<Work> {
    let task = state.setup().backlog()?.index_of(step.names().next()?)?;
    may_give_up(state, task).then(|| give_up(state, task, reason.to_owned()))
}

/// Gives up on a task whose executor was cut off at its [allowance](allowance_for_step).
pub(super) fn give_up_if_cut_off(state: &State) -> Option<Work> {
    let turn = state.task_record()?.turn()?;
    let failure = state.calls().failure_of(Role::Executor)?;
    if failure.error().kind() != ErrorKind::Exhausted || !may_give_up(state, turn.task) {
        return None;
    }
    // The run's own limit ends the run, which keeps the work for a resume.
    if state.budget_left().spent_allowance().is_some() {
        return None;
    }
    let name = share_left(state, turn).with_time(state.budget().time()).spent_allowance()?;
    Some(give_up(state, turn.task, format!("its share of the {name} budget is spent")))
}

/// What the next step may spend. It may overrun its task's share, since work that is cut short is
/// worth nothing, but it must leave half of what is left to the other tasks.
pub(super) fn allowance_for_step(state: &State) -> Budget {
    let left = state.budget_left();
    match state.next_turn() {
        Some(turn) if may_give_up(state, turn.task) => {
            left.with_larger_allowance(&share_left(state, &turn), &left.share(2))
        }
        _ => left,
    }
}

/// The goal cannot be met without the tasks that failed, so nobody is asked about it.
pub(super) fn end_if_tasks_failed(state: &State) -> Option<Work> {
    // With a score, the tasks are only tries at a better one.
    if state.task_record().is_none() || state.scores().is_some() {
        return None;
    }
    let tasks = state.tasks();
    let count = |status| tasks.iter().filter(|task| task.status() == status).count();
    let failed = tasks.iter().filter(|task| task.status() == TaskStatus::Failed);
    let quoted = failed.map(|task| format!("“{}”", excerpt(task.name(), MAX_NAME_BYTES)));
    let named: Vec<String> = quoted.take(MAX_NAMED).collect();
    if named.is_empty() {
        return end_if_tasks_wait(state);
    }
    if let Some(work) = give_up_on_failing_tests(state).or_else(|| delivery::try_out_so_far(state))
    {
        return Some(work);
    }
    let mut reason = format!(
        "{} of {} tasks are done. Failed: {}",
        count(TaskStatus::Done),
        tasks.len(),
        and_more(&named, count(TaskStatus::Failed) - named.len())
    );
    if count(TaskStatus::Blocked) > 0 {
        reason += &format!(". Blocked by that: {}", count(TaskStatus::Blocked));
    }
    if let Some(obstacle) = state.commits().and_then(|commits| commits.obstacle()) {
        reason += &format!(". Not all that is done could be committed, as {obstacle}");
    } else if let Some(verdict) = state.proof().tried_out().filter(|verdict| !verdict.is_pass()) {
        for defect in verdict.defects() {
            reason += &format!(". Of what is committed, {}", defect.text());
        }
    }
    Some(end(Status::Blocked, reason + ". A resume tries what failed again"))
}

/// A planner that says done does not excuse a task that never ran.
fn end_if_tasks_wait(state: &State) -> Option<Work> {
    let task = state.setup().backlog()?.tasks().get(*state.waiting_tasks().first()?)?;
    let name = excerpt(task.name(), MAX_NAME_BYTES);
    Some(end(Status::Blocked, format!("the planner says done, but the task “{name}” has not run")))
}

/// A resume after a crash or a pause only goes on. After the run gave up, it asks for another try.
pub(super) fn retries_on_resume(state: &State) -> bool {
    let has_given_up = match state.ending() {
        Some((Status::Blocked | Status::Exhausted, _)) => true,
        // Getting a task's files back leaves the run paused, with nothing else to do.
        Some(_) => state.waiting_tasks().is_empty(),
        None => false,
    };
    has_given_up
        && !state.plan().is_mid_step()
        && !state.files().has_work_since_base()
        && state.tasks().iter().any(|task| task.status() == TaskStatus::Failed)
}

fn may_give_up(state: &State, task: usize) -> bool {
    state.setup().backlog().is_some_and(|backlog| backlog.keeps_going()) || is_optional(state, task)
}

fn is_optional(state: &State, task: usize) -> bool {
    let task = state.setup().backlog().and_then(|backlog| backlog.tasks().get(task));
    task.is_some_and(|task| task.is_optional())
}

fn give_up(state: &State, task: usize, reason: String) -> Work {
    let listed = state.setup().backlog().and_then(|backlog| backlog.tasks().get(task));
    let name = listed.map(|task| task.name().to_owned()).unwrap_or_default();
    Work::Decide(Event::GaveUp { task, name, reason, along: failing_tests_of(state, task) })
}

/// The tasks that have written a test which still fails. While their work stays, no later work
/// is a checkpoint.
fn failing_tests(state: &State) -> Vec<usize> {
    let (Some(backlog), Some(red)) = (state.setup().backlog(), state.files().red()) else {
        return Vec::new();
    };
    let mut tests = Vec::new();
    for (index, task) in backlog.tasks().iter().enumerate() {
        let round = state.established().finished().get(task.step());
        if round.is_some_and(|round| red.test_rounds.contains(round)) {
            tests.push(index);
        }
    }
    tests
}

/// Those of them that `task` was to make pass, as far as the plan tells.
fn failing_tests_of(state: &State, task: usize) -> Vec<usize> {
    let Some(backlog) = state.setup().backlog().filter(|_| !is_optional(state, task)) else {
        return Vec::new();
    };
    let mut needed = BTreeSet::from([task]);
    // A task needs only earlier ones.
    for (index, listed) in backlog.tasks().iter().enumerate().rev() {
        if needed.contains(&index) {
            needed.extend(listed.needs());
        }
    }
    let mut tests = failing_tests(state);
    tests.retain(|test| needed.contains(test));
    tests
}

/// Gives up on the tests that still fail when no task is left to run, so that the others can be kept.
fn give_up_on_failing_tests(state: &State) -> Option<Work> {
    let backlog = state.setup().backlog().filter(|backlog| backlog.keeps_going())?;
    let along = failing_tests(state);
    let task = *along.first()?;
    let name = backlog.tasks().get(task)?.name().to_owned();
    let reason =
        "a check still fails since its test, and no other task has made it pass".to_owned();
    Some(Work::Decide(Event::GaveUp { task, name, reason, along }))
}

/// Names the part of the budget of which the task has spent its share.
fn spent_share(state: &State, turn: &TaskTurn) -> Option<&'static str> {
    let rounds = turn.left_of(state.budget()).rounds() / shares(state, turn);
    if state.rounds().saturating_sub(turn.rounds_before) >= rounds {
        return Some("round");
    }
    share_left(state, turn).spent_allowance()
}

/// What was left at the start of its turn is shared evenly, so what a task does not use goes to
/// the later ones.
fn share_left(state: &State, turn: &TaskTurn) -> Budget {
    let before = turn.left_of(state.budget());
    before.share(shares(state, turn)).less_spent(&before, &state.budget_left())
}

fn shares(state: &State, turn: &TaskTurn) -> u32 {
    let waiting = u32::try_from(state.waiting_tasks().len()).unwrap_or(u32::MAX).max(1);
    // The goal is still judged without an optional task, and needs a share for that.
    if is_optional(state, turn.task) { waiting.saturating_add(1) } else { waiting }
}

//! Which work is a checkpoint, and how that reaches the plan's file and the git branch.

use super::{Work, end, judging};
use crate::state::Attempt;
use crate::traits::CommitOrder;
use crate::{BranchMove, Scope, State, Status, Verdict};

/// The ruling on whether a step that is kept makes a checkpoint, where its verdict does not say.
pub(super) fn rule_on_checkpoint(
    state: &State,
    attempt: &Attempt,
    pass: Option<&Verdict>,
) -> Option<bool> {
    state.checkpoints()?;
    // A test that is written before its code waits for that code.
    if state.red_checks().next().is_some() {
        return Some(false);
    }
    if pass.is_some() {
        return None;
    }
    let ratchet = state.ratchet();
    // With no verifier for steps, the user's checks are all that there is to pass. But the last
    // step and subtasks are there to be judged with the goal.
    let step = attempt.step();
    let has_passed_checks = !state.goal().checks().is_empty() && ratchet.all_pass();
    let is_finished_work = attempt.has_changed_files() && attempt.error().is_none();
    (has_passed_checks && is_finished_work && !step.is_last() && !step.is_subtask()).then_some(true)
}

/// The tick, the commit or the move of the branch that is due, in that order.
pub(crate) fn deliver(state: &State) -> Option<Work> {
    if let Some(work) = tick(state) {
        return Some(work);
    }
    let commits = state.commits()?;
    if commits.is_due() {
        let checkpoint = state.checkpoints()?.latest()?.clone();
        return Some(Work::Commit(Box::new(CommitOrder::of(state)?), checkpoint));
    }
    if commits.is_moved() {
        return None;
    }
    Some(Work::MoveBranch(Box::new(BranchMove {
        to: state.commit()?.to_owned(),
        from: commits.left_at().to_vec(),
        is_after_executor: commits.is_after_executor(),
        moves_head: is_between_steps(state),
    })))
}

fn tick(state: &State) -> Option<Work> {
    if !state.setup().has_ticker || !is_between_steps(state) || state.files().foreign().is_some() {
        return None;
    }
    let backlog = state.setup().backlog()?;
    let ticked = state.task_record()?.ticked();
    let verified = state.task_record()?.verified();
    if verified == *ticked {
        return None;
    }
    let step_of = |task: &usize| Some(backlog.tasks().get(*task)?.step().to_owned());
    Some(Work::Tick {
        done: verified.difference(ticked).filter_map(step_of).collect(),
        undone: ticked.difference(&verified).filter_map(step_of).collect(),
        is_surveyed: state.files().is_surveyed(),
    })
}

/// Whether the files hold no work that awaits its verdict or its repair.
fn is_between_steps(state: &State) -> bool {
    !state.plan().is_mid_step() && state.files().current() == state.files().base()
}

/// Has the work judged as a commit, and fails the goal if it does not pass as one.
pub(super) fn try_out(state: &State) -> Option<Work> {
    state.commits()?;
    match state.proof().tried_out() {
        None => Some(Work::TryOut(Box::new(CommitOrder::of(state)?))),
        Some(verdict) if verdict.is_pass() => None,
        Some(verdict) => Some(judging::give(state, Scope::Goal, verdict.clone())),
    }
}

/// The same for the commits of a run that cannot be complete, with the checks that they claim to pass.
pub(super) fn try_out_so_far(state: &State) -> Option<Work> {
    if state.commits_made().next().is_none() || state.proof().tried_out().is_some() {
        return None;
    }
    let mut order = CommitOrder::of(state)?;
    order.checks.retain(|check| state.ratchet().holds(check));
    Some(Work::TryOut(Box::new(order)))
}

pub(super) fn has_passed_try_out(state: &State) -> bool {
    state.commits().is_none() || state.proof().tried_out().is_some_and(Verdict::is_pass)
}

/// `complete` says that the branch holds the work.
pub(super) fn end_if_branch_lags(state: &State) -> Option<Work> {
    let why = state.commits()?.refusal()?;
    Some(end(Status::Blocked, format!("the goal is verified, but {why}")))
}

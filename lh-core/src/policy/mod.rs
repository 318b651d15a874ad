//! Every choice that the engine makes. It reads the state, changes nothing, and does no I/O.
//!
//! [`next`] chooses what to do. [`rule_on`] says what an event means, and that is stored with it.
//! `blame` and `authorship` say who answers for a change that the engine has found in the workspace.

mod action;
pub(crate) mod approval;
pub(crate) mod authorship;
mod backlog;
mod base;
pub(crate) mod blame;
mod briefing;
mod consent;
mod delivery;
mod ending;
mod judging;
pub(crate) mod noise;
mod outsiders;
mod planning;
mod rechecks;
mod recovery;
mod rollback;
mod rulings;
mod scoring;
mod searching;
mod stalls;
mod waiting;

pub(crate) use action::{Action, CheckOrder, ScoreOrder, Work};
pub(crate) use delivery::deliver;
pub(crate) use rulings::rule_on;
pub(crate) use scoring::{lack_of_score, weigh};
pub(crate) use waiting::ending_by_mail;

use crate::{ErrorKind, Event, State, Status};

/// The action to start now. There is none while one is under way, or once the run has ended.
pub(crate) fn next(state: &State) -> Option<Action> {
    if state.ending().is_some() || !state.calls().is_idle() {
        return None;
    }
    let work = match urgent_work(state) {
        Some(work) => work,
        None => searching::set_out(state, approval::review_first(state, usual_work(state))),
    };
    let work = searching::leave_best(state, ending::within_budget(state, work));
    Some(Action::new(state, work))
}

/// What cannot wait, most urgent first.
fn urgent_work(state: &State) -> Option<Work> {
    if let Some(error) = state.calls().broken() {
        let status = match error.kind() {
            ErrorKind::Cancelled => state.halting().unwrap_or(Status::Failed),
            ErrorKind::Exhausted => Status::Exhausted,
            _ => Status::Failed,
        };
        return Some(end(status, error.to_string()));
    }
    // Before any ending, so that a run never stops with forbidden changes in place.
    if let Some(work) = rollback::guard_workspace(state) {
        return Some(approval::review_first(state, work));
    }
    // Before any ending too, so that the branch holds all that has passed, and nothing else.
    if let Some(work) = delivery::deliver(state) {
        return Some(work);
    }
    // Before a halt, so that a stop does not cost a result that is verified already.
    if let Some(work) = ending::conclude(state) {
        return Some(work);
    }
    if let Some(status) = state.halting()
        && !searching::judges_before_halt(state, status)
    {
        return Some(end(status, reason_for_halt(status)));
    }
    if let Some(work) = outsiders::reconcile_workspace(state) {
        return Some(work);
    }
    if let Some(work) = approval::settle_hold(state) {
        return Some(work);
    }
    Some(end(Status::Waiting, planning::question_with_advice(state)?))
}

/// The loop itself: finish what is under way, and only then begin more.
fn usual_work(state: &State) -> Work {
    if let Some(work) = searching::spare_reserve(state) {
        return work;
    }
    if let Some(work) = backlog::give_up_if_cut_off(state) {
        return work;
    }
    if let Some(work) = recovery::recover(state) {
        return work;
    }
    if state.pauses_after_plan() && state.plan().has_work() {
        return end(Status::Paused, "the plan is ready, and nothing was changed");
    }
    if let Some(work) = judging::measure_ratchet(state) {
        return work;
    }
    if let Some(work) = scoring::measure_base(state) {
        return work;
    }
    if let Some(attempt) = state.plan().attempt() {
        return judging::judge_step(state, attempt);
    }
    if let Some(work) = waiting::go_on(state) {
        return work;
    }
    if let Some(work) = planning::settle_amendment(state) {
        return work;
    }
    if let Some(work) = searching::steer(state) {
        return work;
    }
    if state.plan().is_done() {
        return backlog::end_if_tasks_failed(state).unwrap_or_else(|| judging::judge_goal(state));
    }
    if let Some(work) = rechecks::try_new(state) {
        return work;
    }
    planning::advance(state)
}

pub(crate) fn reason_for_halt(status: Status) -> &'static str {
    if status == Status::Suspended { "its host is shutting down" } else { "the user asked for it" }
}

fn end(status: Status, reason: impl Into<String>) -> Work {
    Work::Decide(Event::Ended { status, reason: reason.into() })
}

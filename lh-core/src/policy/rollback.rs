//! Repair or roll back: what counts against failed work, and when it is taken back.

use super::{Work, judging, searching};
use crate::ledger::Repairs;
use crate::state::Attempt;
use crate::{DefectKind, Event, Outcome, RestoreCause, State, Verdict};

/// The restore that is under way or is due, or the verdict that will call for one.
pub(super) fn guard_workspace(state: &State) -> Option<Work> {
    if let Some(undo) = state.files().undo() {
        // Guarantee 6: nothing is replaced before it is saved.
        return Some(match undo.saved() {
            None => Work::Save(undo.clone().into()),
            Some(_) => Work::Restore(undo.clone().into()),
        });
    }
    if let Some(work) = judging::judge_protected_paths(state) {
        return Some(work);
    }
    let mut reason = format!("Rolling back to the base: {}.", why_roll_back(state)?);
    // With a branch of its own, the run takes HEAD back too.
    if state.files().has_head_moved_since_base() && state.setup().branch().is_none() {
        reason.push_str(" Git's HEAD moved meanwhile, and stays where it is: its commits may hold the discarded work.");
    }
    if state.files().has_outside_effects() {
        reason.push_str(" Effects outside the workspace are not undone.");
    }
    Some(Work::Decide(Event::RestoreOrdered { cause: RestoreCause::Rollback, reason }))
}

fn why_roll_back(state: &State) -> Option<&'static str> {
    let repairs = state.progress().repairs();
    if repairs.changed_protected {
        return Some("a protected path changed");
    }
    if repairs.was_refused {
        return Some("the step's work was refused");
    }
    if searching::is_rollback_due(state) {
        return Some("only the best state is kept");
    }
    if repairs.regressions > 1 {
        return Some("a check that had passed still fails after a repair");
    }
    if u32::from(repairs.failures) > state.setup().policy.repairs {
        return Some("repairs keep failing");
    }
    None
}

/// The failures that count towards a rollback, once a step has had this `verdict`.
pub(super) fn count_failure(state: &State, attempt: &Attempt, verdict: &Verdict) -> Repairs {
    // There is nothing to roll back, and the next work must not pay for these failures.
    if !state.files().has_work_since_base() {
        return Repairs::default();
    }
    let mut repairs = state.progress().repairs();
    repairs.was_refused = attempt.is_refused();
    // A verdict that could not tell says nothing against the work.
    if verdict.outcome() != Outcome::Fail {
        return repairs;
    }
    if !fails_only_planners_checks(verdict) {
        repairs.failures = repairs.failures.saturating_add(1);
    }
    if verdict.blocks_on(DefectKind::Regression) {
        repairs.regressions = repairs.regressions.saturating_add(1);
    } else {
        repairs.regressions = 0;
    }
    if verdict.blocks_on(DefectKind::ProtectedPath) {
        repairs.changed_protected = true;
    }
    repairs
}

/// A planner's check may itself be wrong, so it never costs the work.
fn fails_only_planners_checks(verdict: &Verdict) -> bool {
    let mut blocking = verdict.defects().iter().filter(|defect| defect.is_blocking());
    verdict.blocks_on(DefectKind::PlannerCheck)
        && blocking.all(|defect| defect.kind() == DefectKind::PlannerCheck)
}

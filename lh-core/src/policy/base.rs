//! When the base moves. The base is what a rollback returns to.
//!
//! It always moves past work that passed or that nobody could judge. These are the other cases.

use crate::ledger::{BaseMove, Repairs};
use crate::state::Attempt;
use crate::{CheckResult, DefectKind, State, Verdict};

/// The next subtask is no repair, and must not answer for a failed one's work. But damage must
/// still be mended or rolled back, and refused work undone.
pub(super) fn after_failure(attempt: &Attempt, verdict: &Verdict) -> Option<BaseMove> {
    let is_damage =
        verdict.blocks_on(DefectKind::ProtectedPath) || verdict.blocks_on(DefectKind::Regression);
    (attempt.step().is_subtask() && !is_damage && !attempt.is_refused()).then_some(BaseMove::Accept)
}

/// A person's edit is kept, and forgives nothing. So the base moves past it only if no work is
/// waiting for its verdict or its repair. Otherwise a rollback is to pass over the edit.
pub(super) fn after_adoption(state: &State) -> BaseMove {
    // A worktree is the run's own, so what a killed executor left there is that step's work, and
    // must not reach a commit unless it passes. Nor may it take the place of the best score's files.
    if (state.setup().branch().is_some() || state.scores().is_some())
        && state.plan().attempt().is_some_and(Attempt::is_unobserved)
    {
        return BaseMove::Stay;
    }
    let files = state.files();
    if files.base() != files.current() || state.progress().repairs() != Repairs::default() {
        // What an executor left unseen is more of that work.
        let is_steps_own = state.plan().attempt().is_some_and(Attempt::is_unobserved);
        return if is_steps_own { BaseMove::Stay } else { BaseMove::StayAroundEdit };
    }
    let has_unjudged_work = state.plan().is_mid_step() || files.accepted() != files.current();
    if has_unjudged_work { BaseMove::Advance } else { BaseMove::Accept }
}

/// A check that a person's edit broke is remaining work. One that a step broke stays a regression.
pub(super) fn after_measuring(state: &State, results: &[CheckResult]) -> Option<BaseMove> {
    let has_slipped =
        |result: &CheckResult| !result.is_pass() && state.ratchet().holds(result.command());
    if !results.iter().any(has_slipped) {
        return None;
    }
    // A crash must not turn an executor's damage into the base, where no rollback could mend it.
    if state.files().has_base_from_crash() {
        return Some(BaseMove::BeforeCrash);
    }
    let was_broken = state.ratchet().slipped().next().is_some();
    (was_broken || state.files().is_after_rollback()).then_some(BaseMove::Stay)
}

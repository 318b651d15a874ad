//! When the base moves. The base is what a rollback returns to.
//!
//! It always moves past work that passed or that nobody could judge. These are the other cases.

use crate::ledger::BaseMove;
use crate::state::Attempt;
use crate::{CheckResult, DefectKind, State, Verdict};

/// The next subtask is no repair, and must not answer for a failed one's work. But damage must
/// still be mended or rolled back, and refused work undone.
pub(super) fn after_failure(attempt: &Attempt, verdict: &Verdict) -> Option<BaseMove> {
    let is_damage =
        verdict.blocks_on(DefectKind::ProtectedPath) || verdict.blocks_on(DefectKind::Regression);
    (attempt.step().is_subtask() && !is_damage && !attempt.is_refused()).then_some(BaseMove::Accept)
}

/// No rollback may take a person's edits away, so the base moves past them.
pub(super) fn after_adoption(state: &State) -> BaseMove {
    let files = state.files();
    let has_unjudged_work = state.plan().is_mid_step() || files.accepted() != files.current();
    if has_unjudged_work { BaseMove::Advance } else { BaseMove::Accept }
}

/// A crash must not turn an executor's damage into the base, where no rollback could mend it.
pub(super) fn after_measuring(state: &State, results: &[CheckResult]) -> Option<BaseMove> {
    let has_slipped =
        |result: &CheckResult| !result.is_pass() && state.ratchet().holds(result.command());
    let is_damage = state.files().has_base_from_crash() && results.iter().any(has_slipped);
    is_damage.then_some(BaseMove::BeforeCrash)
}

//! When the commands that verifiers left are run. They can fail work, and never pass any.

use super::{CheckOrder, Work, judging};
use crate::state::Recheck;
use crate::{DefectKind, Scope, State, name_requirements};

/// Tries new commands on the files that their verifier saw, so that no later step answers for a
/// command that never worked.
pub(super) fn try_new(state: &State) -> Option<Work> {
    run(state, |recheck| !recheck.has_run())
}

/// Runs the commands that have not seen these files, and then fails the work if any does not pass.
pub(super) fn judge(state: &State, scope: Scope) -> Option<Work> {
    let snapshot = state.snapshot();
    if let Some(work) = run(state, |recheck| recheck.result_on(snapshot).is_none()) {
        return Some(work);
    }
    let mut numbers = Vec::new();
    let mut failures = Vec::new();
    for (number, recheck) in state.audits().rechecks() {
        let Some(result) = recheck.failure_on(snapshot) else { continue };
        numbers.push(number);
        // Like a planner's check it may itself be wrong, so it never costs the work.
        let failure = (result, DefectKind::PlannerCheck);
        if !failures.contains(&failure) {
            failures.push(failure);
        }
    }
    let verdict = judging::failing(failures.into_iter())?;
    let evidence = format!(
        "A command that an auditor left as proof of {} does not pass. If the command is at fault \
         and not the work, go on: it is dropped when it fails twice in a row.\n{}",
        name_requirements(numbers),
        verdict.evidence()
    );
    Some(judging::give(state, scope, verdict.with_evidence(&evidence)))
}

pub(super) fn all_pass(state: &State) -> bool {
    let mut results = state.audits().rechecks().map(|(_, it)| it.result_on(state.snapshot()));
    results.all(|result| result.is_some_and(|result| result.is_pass()))
}

fn run(state: &State, is_due: impl Fn(&Recheck) -> bool) -> Option<Work> {
    let due = state.audits().rechecks().filter(|(_, recheck)| is_due(recheck));
    let rechecks = due.map(|(_, recheck)| recheck.command().to_owned()).collect();
    CheckOrder { rechecks, ..CheckOrder::default() }.into_work()
}

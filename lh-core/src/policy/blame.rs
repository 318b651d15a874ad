//! Who answers for what changed in the workspace while a judge was at work, and what that costs.
//!
//! A judge is a planner, a check or a verifier. The engine does the looking.

use crate::{Actor, Change, ChangeKind, CheckResult, DiffSummary, LeftOut, Outcome, PathSet};

/// Who made `changes`, which no service accounts for.
pub(crate) fn author(changes: &[Change], judge_was_confined: bool) -> Actor {
    // Confinement stops every write but a change of permissions.
    let is_beyond_judge = changes.iter().any(|change| change.kind() != ChangeKind::Permissions);
    if judge_was_confined && is_beyond_judge { Actor::Outsider } else { Actor::Judge }
}

/// The changes that are more than by-products.
pub(crate) fn alterations(changes: &[Change]) -> DiffSummary {
    DiffSummary::of(changes.iter().filter(|change| change.kind() != ChangeKind::Added))
}

/// What a verifier did, to the real files or in its overlay.
#[derive(Default)]
pub(crate) struct Conduct {
    /// The held files that it altered.
    pub(crate) altered: DiffSummary,
    pub(crate) moved_head: bool,
    /// What it deleted that no snapshot holds.
    pub(crate) lost: Vec<LeftOut>,
    /// A sign that one of its commands failed only because of the overlay.
    pub(crate) obstacle: Option<String>,
}

/// Guarantee 4: why a verifier loses its verdict, if it does.
pub(crate) fn void_verdict(conduct: &Conduct) -> Option<String> {
    let cause = if !conduct.altered.is_empty() {
        format!("the verifier changed {}", conduct.altered)
    } else if conduct.moved_head {
        "the verifier moved git's HEAD".to_owned()
    } else if !conduct.lost.is_empty() {
        format!("the verifier removed {}", LeftOut::list(&conduct.lost))
    } else {
        let sign = conduct.obstacle.as_ref()?;
        format!(
            "the overlay got in the verifier's way ({sign}). From now on it works on the real files"
        )
    };
    Some(format!("the verdict is void, because {cause}"))
}

/// What a check's `result` is worth, given the changes that it made.
pub(crate) fn weigh_check(
    result: CheckResult,
    changes: &[Change],
    protected: &PathSet,
    has_services: bool,
) -> CheckResult {
    let altered = alterations(changes);
    if altered.is_empty() {
        return result;
    }
    // A pass proves nothing of the snapshot if a service may have altered the files that it read.
    if has_services && result.is_pass() {
        let why = format!(
            "It exited 0, but these files changed while it and a service ran: {altered}. \
             A service may change only unprotected files that its `writes` name."
        );
        return CheckResult::new(result.command(), Outcome::Inconclusive, why);
    }
    let forbidden: Vec<Change> =
        changes.iter().filter(|change| protected.is_touched_by(change)).cloned().collect();
    let forbidden = alterations(&forbidden);
    if forbidden.is_empty() || !result.is_pass() {
        return result;
    }
    let why = format!(
        "It exited 0, but it changed protected paths: {forbidden}. \
         A check must pass with those as they are."
    );
    CheckResult::new(result.command(), Outcome::Fail, why)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ChangeKind::{Added, Deleted, Modified, Permissions};

    #[test]
    fn a_confined_judge_answers_only_for_permissions_and_new_files_are_no_alterations() {
        // The changes; then their author if the judge was confined, and how many are alterations.
        let table = [
            (&[][..], Actor::Judge, 0),
            (&[Permissions], Actor::Judge, 1),
            (&[Added], Actor::Outsider, 0),
            (&[Permissions, Modified], Actor::Outsider, 2),
            (&[Added, Deleted], Actor::Outsider, 1),
        ];
        for (kinds, if_confined, altered) in table {
            let changes: Vec<Change> = kinds.iter().map(|kind| Change::file("a", *kind)).collect();
            assert_eq!(author(&changes, true), if_confined, "{kinds:?}");
            assert_eq!(author(&changes, false), Actor::Judge, "{kinds:?}");
            assert_eq!(alterations(&changes).total(), altered, "{kinds:?}");
        }
    }
}

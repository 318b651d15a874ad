//! What becomes of changes that someone else made to the workspace.

use super::{Work, end};
use crate::state::Foreign;
use crate::{DiffSummary, Event, RestoreCause, State, Status, Topic};

const MAX_ADOPTIONS_IN_A_ROW: u32 = 5;

/// Looks at the workspace after a start or a resume, and settles what differs.
pub(super) fn reconcile_workspace(state: &State) -> Option<Work> {
    let files = state.files();
    if state.has_workspace() && !files.is_surveyed() {
        return Some(Work::Survey { after_audit: files.is_after_audit() });
    }
    let foreign = files.foreign()?;
    let suspect = suspect_changes(foreign);
    if suspect.is_some() && state.question().is_some() {
        return None;
    }
    let changes = foreign.changes();
    if files.adoptions() >= MAX_ADOPTIONS_IN_A_ROW {
        let reason = format!(
            "something else keeps changing {changes}, so no verdict can hold: stop it, then resume"
        );
        return Some(end(Status::Blocked, reason));
    }
    let event = match (suspect, state.conversation().consent_to(Topic::ProtectedFiles)) {
        (Some(suspect), None) => question(foreign, suspect),
        (Some(_), Some(false)) => refusal(foreign),
        _ => Event::Adopted { snapshot: foreign.snapshot().clone(), changes: changes.clone() },
    };
    Some(Work::Decide(event))
}

/// The changes that a role may have made unseen and had no right to, so that the user must confirm them.
fn suspect_changes(foreign: &Foreign) -> Option<&DiffSummary> {
    if foreign.is_after_audit() {
        return Some(foreign.changes());
    }
    if foreign.is_surely_a_persons() || foreign.protected().is_empty() {
        return None;
    }
    Some(foreign.protected())
}

fn question(foreign: &Foreign, suspect: &DiffSummary) -> Event {
    let what = if foreign.is_after_audit() {
        "Files changed during or after an audit that was cut short"
    } else {
        "Protected files changed"
    };
    let question = format!(
        "{what}, and the run could not see who did it: {suspect}. \
         Answer yes to keep these changes, or no to save them and restore the files."
    );
    Event::Asked { topic: Topic::ProtectedFiles, question }
}

fn refusal(foreign: &Foreign) -> Event {
    let which = if foreign.is_after_audit() { "" } else { " to protected files" };
    let reason = format!("The user did not confirm the changes{which}.");
    Event::RestoreOrdered { cause: RestoreCause::Unconfirmed, reason }
}

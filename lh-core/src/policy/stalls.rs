//! What counts as progress, and when a run that makes none is stopped.

use std::collections::BTreeSet;

use super::{Work, end, ending};
use crate::state::{Attempt, Sighting, acts_unseen};
use crate::{Defect, Outcome, Scope, State, Status, Verdict};

/// Two causes are the same if they share this much of their words. A model never repeats itself
/// exactly.
const SAME_CAUSE_PERCENT: usize = 80;

/// The ending of a run that is getting nowhere.
pub(super) fn stop_if_stalled(state: &State) -> Option<Work> {
    if let Some(verdict) = state.doubts().repeated() {
        let reason = format!(
            "the audit was inconclusive twice, for the same cause and on the same files: {}",
            ending::quote(verdict)
        );
        return Some(end(Status::Stalled, reason));
    }
    let idle = state.progress().idle();
    if u32::from(idle) >= state.setup().policy.stall_rounds {
        let reason = ending::with_latest_failure(state, format!("no progress in {idle} tries"));
        return Some(end(Status::Stalled, reason));
    }
    None
}

/// The count of idle rounds, after one that has advanced the run or not.
pub(super) fn idle_after(state: &State, has_advanced: bool) -> u16 {
    if has_advanced { 0 } else { state.progress().idle().saturating_add(1) }
}

/// Whether a step that passed, or that nobody judged, brought anything new.
pub(super) fn kept_step_advances(state: &State, attempt: &Attempt, pass: Option<&Verdict>) -> bool {
    let step = attempt.step();
    let snapshot = state.files().current();
    if has_new_files(state, attempt) {
        return true;
    }
    if step.names().any(|name| !state.established().finished().contains_key(name)) {
        return true;
    }
    match pass {
        // A step that changed files back to an earlier state is going in a circle, whatever passes.
        Some(_) if attempt.has_changed_files() => false,
        Some(pass) => is_new(state, Sighting::of_pass(step, snapshot, pass)),
        None => acts_unseen(step, snapshot) && is_new(state, Sighting::of_claim(attempt)),
    }
}

/// A failed step is progress only if it tried something new, and did not fail in the same way.
pub(super) fn failed_step_advances(state: &State, attempt: &Attempt, verdict: &Verdict) -> bool {
    if !has_new_files(state, attempt) {
        return false;
    }
    verdict.outcome() != Outcome::Fail
        || is_new(state, Sighting::of_failure(attempt.step(), verdict))
}

fn has_new_files(state: &State, attempt: &Attempt) -> bool {
    attempt.has_changed_files() && is_new(state, Sighting::of_files(state.files().current()))
}

fn is_new(state: &State, sighting: Sighting) -> bool {
    !state.progress().has_seen(sighting)
}

/// Whether an audit could not tell, as the one before could not, for one cause and on the same files.
pub(super) fn repeats_doubt(state: &State, scope: Scope, verdict: &Verdict) -> bool {
    if !state.doubts().is_auditing() || verdict.outcome() != Outcome::Inconclusive {
        return false;
    }
    // Subtasks are unrelated pieces of work, and many of them change no file.
    if state.plan().attempt().is_some_and(|attempt| attempt.step().is_subtask()) {
        return false;
    }
    // With no snapshots, a second look may well find something else.
    let Some(snapshot) = state.files().current() else { return false };
    let Some(earlier) = state.doubts().about(scope, snapshot) else { return false };
    let before = words_of(earlier);
    let now = words_of(verdict);
    before.intersection(&now).count() * 100 >= before.union(&now).count() * SAME_CAUSE_PERCENT
}

/// Digits are left out, since timings and process ids make one cause look like many.
fn words_of(verdict: &Verdict) -> BTreeSet<String> {
    let evidence: &str = verdict.evidence();
    let texts = [evidence].into_iter().chain(verdict.defects().iter().map(Defect::text));
    let words = texts.flat_map(|text| text.split(|letter: char| !letter.is_alphabetic()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

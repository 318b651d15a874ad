//! What counts as progress, and when a run that makes none is stopped.

use std::collections::BTreeSet;

use super::ending;
use crate::ledger::Doubt;
use crate::state::{Attempt, Sighting, acts_unseen};
use crate::{Defect, Outcome, Scope, State, Verdict};

/// Two causes are the same if they share this much of their words. A model never repeats itself
/// exactly.
const SAME_CAUSE_PERCENT: usize = 80;

/// Why the work is getting nowhere, if it is.
pub(super) fn why_stalled(state: &State) -> Option<String> {
    if let Some(verdict) = state.doubts().repeated() {
        let reason = format!(
            "the audit was inconclusive twice, for the same cause and on the same files: {}",
            ending::quote(verdict)
        );
        return Some(reason);
    }
    let idle = state.progress().idle();
    if u32::from(idle) >= state.setup().policy.stall_rounds {
        return Some(ending::with_latest_failure(state, format!("no progress in {idle} tries")));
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

/// How a verdict counts towards stopping the run, if it is an audit that could not tell.
pub(super) fn doubt(state: &State, scope: Scope, verdict: &Verdict) -> Option<Doubt> {
    if !state.doubts().is_auditing() || verdict.outcome() != Outcome::Inconclusive {
        return None;
    }
    // Subtasks are unrelated pieces of work, and many of them change no file.
    if state.plan().attempt().is_some_and(|attempt| attempt.step().is_subtask()) {
        return None;
    }
    // With no snapshots, a second look may well find something else.
    let snapshot = state.files().current()?;
    match state.doubts().about(scope, snapshot) {
        Some(earlier) if has_same_cause(earlier, verdict) => Some(Doubt::Repeated),
        _ => Some(Doubt::New),
    }
}

fn has_same_cause(one: &Verdict, other: &Verdict) -> bool {
    let one = words_of(one);
    let other = words_of(other);
    one.intersection(&other).count() * 100 >= one.union(&other).count() * SAME_CAUSE_PERCENT
}

/// Digits are left out, since timings and process ids make one cause look like many.
fn words_of(verdict: &Verdict) -> BTreeSet<String> {
    let evidence: &str = verdict.evidence();
    let texts = [evidence].into_iter().chain(verdict.defects().iter().map(Defect::text));
    let words = texts.flat_map(|text| text.split(|letter: char| !letter.is_alphabetic()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_known_by_most_of_its_words() {
        let cause = "The tests could not start: no database answered on port 5432 within 30 s";
        let table = [
            ("the tests could not start. No database answered on port 5433 within 31 s", true),
            (
                "The tests still could not start: no database answered on port 5432 within 30 s",
                true,
            ),
            ("The tests could not start: the disk is full", false),
            ("", false),
        ];
        for (other, is_same) in table {
            let [one, other] = [cause, other].map(Verdict::inconclusive);
            assert_eq!(has_same_cause(&one, &other), is_same, "{other}");
        }
    }
}

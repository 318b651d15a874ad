//! The count behind `or` and quorums.

use lh_core::{
    Defect, DefectKind, Error, ErrorKind, Outcome, RequirementVerdict, Result, Verdict, Verifier,
    VerifyContext,
};

use super::{merge, nobody_applies};

pub(super) async fn vote(
    cx: &VerifyContext<'_>,
    mut members: Vec<&dyn Verifier>,
    needed: usize,
    notes_dissent: bool,
) -> Result<Verdict> {
    members.retain(|member| member.applies(cx.scope()));
    let Some(spare) = members.len().checked_sub(needed) else {
        return Ok(nobody_applies(cx.scope()));
    };
    let (mut passed, mut failed, mut open) = (Vec::new(), Vec::new(), Vec::new());
    let mut errors = Vec::new();
    for member in members {
        match member.verify(cx).await.map(|verdict| cx.counted(verdict)) {
            Ok(verdict) if verdict.is_pass() => passed.push(verdict),
            Ok(verdict) if verdict.outcome() == Outcome::Fail => failed.push(verdict),
            Ok(verdict) => open.push(verdict),
            // Wrong settings are never outvoted: they would stay hidden.
            Err(error) if error.kind() == ErrorKind::Invalid => return Err(error),
            Err(error) => {
                open.push(Verdict::inconclusive(format!("a verifier gave no verdict: {error}")));
                errors.push(error);
            }
        }
        if passed.len() == needed {
            let mut verdict = merge(Outcome::Pass, &passed);
            if notes_dissent {
                for dissent in &failed {
                    let text = format!("An outvoted verifier failed the {}: {dissent}", cx.scope());
                    verdict = verdict.with_defect(Defect::minor(DefectKind::Unfinished, text));
                }
            }
            return Ok(verdict);
        }
        if failed.len() > spare {
            return Ok(merge(Outcome::Fail, &[failed, open, passed].concat()));
        }
    }
    match errors.into_iter().filter(|error| urgency(error).is_some()).max_by_key(urgency) {
        Some(error) => Err(error),
        None => {
            let failed = failed.iter().map(without_blocking).collect();
            Ok(merge(Outcome::Inconclusive, &[failed, open, passed].concat()))
        }
    }
}

/// Ranks the errors that the engine acts on: by ending the run, by waiting, or by asking again.
fn urgency(error: &Error) -> Option<u8> {
    match error.kind() {
        ErrorKind::Auth | ErrorKind::Exhausted | ErrorKind::Cancelled => Some(2),
        _ if error.is_provider_fault() => Some(1),
        ErrorKind::Unreadable => Some(0),
        _ => None,
    }
}

/// Keeps what a member found from failing a vote that its own failure did not decide.
fn without_blocking(verdict: &Verdict) -> Verdict {
    let mut softened = Verdict::fail(verdict.evidence().clone());
    for defect in verdict.defects() {
        softened = softened.with_defect(Defect::minor(defect.kind(), defect.text()));
    }
    for found in verdict.requirements().iter().filter(|found| !found.is_pass()) {
        let evidence = found.evidence().clone();
        let doubt = RequirementVerdict::new(found.number(), Outcome::Inconclusive, evidence);
        softened = softened.with_requirement(doubt);
    }
    softened
}

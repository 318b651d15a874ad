//! Audits that could not tell, remembered so that the same one is not bought again and again.

use std::collections::BTreeSet;

use crate::{Defect, Outcome, Scope, SnapshotId, Verdict};

/// Two causes are the same if they share this much of their words. A model never repeats itself
/// exactly.
const SAME_CAUSE_PERCENT: usize = 80;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Doubts {
    /// The next verdict is a verifier's, and not one that the engine gave for a check.
    is_auditing: bool,
    /// The latest audit of each scope, if it was inconclusive.
    latest: Vec<Doubt>,
    repeated: Option<Box<Verdict>>,
}

#[derive(Clone, Debug, PartialEq)]
struct Doubt {
    scope: Scope,
    snapshot: SnapshotId,
    words: BTreeSet<String>,
}

impl Doubts {
    pub(super) fn begin_audit(&mut self) {
        self.is_auditing = true;
    }

    /// Notes a verdict on `snapshot`. With none, a second look may well find something else.
    pub(super) fn note(&mut self, scope: Scope, verdict: &Verdict, snapshot: Option<&SnapshotId>) {
        if !std::mem::take(&mut self.is_auditing) {
            return;
        }
        let place = self.latest.iter().position(|doubt| doubt.scope == scope);
        let earlier = place.map(|place| self.latest.remove(place));
        let (Some(snapshot), Outcome::Inconclusive) = (snapshot, verdict.outcome()) else { return };
        let doubt = Doubt { scope, snapshot: snapshot.clone(), words: words_of(verdict) };
        if earlier.is_some_and(|earlier| earlier.is_like(&doubt)) {
            self.repeated = Some(Box::new(verdict.clone()));
        }
        self.latest.push(doubt);
    }

    /// The verdict of an audit that was inconclusive twice, for one cause and on the same files.
    pub(super) fn repeated(&self) -> Option<&Verdict> {
        self.repeated.as_deref()
    }

    /// A person has spoken or acted, and may have removed the cause.
    pub(super) fn forget(&mut self) {
        self.latest.clear();
        self.repeated = None;
    }
}

impl Doubt {
    fn is_like(&self, other: &Self) -> bool {
        let shared = self.words.intersection(&other.words).count();
        let all = self.words.union(&other.words).count();
        self.snapshot == other.snapshot && shared * 100 >= all * SAME_CAUSE_PERCENT
    }
}

/// Digits are left out, since timings and process ids make one cause look like many.
fn words_of(verdict: &Verdict) -> BTreeSet<String> {
    let evidence: &str = verdict.evidence();
    let texts = [evidence].into_iter().chain(verdict.defects().iter().map(Defect::text));
    let words = texts.flat_map(|text| text.split(|letter: char| !letter.is_alphabetic()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

//! How the state remembers what rounds have come to.
//!
//! Reading format 1 rests on these, so none of them may change. A new rule about what is the same
//! adds a kind of its own.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::attempt::Attempt;
use crate::{Defect, SnapshotId, Step, Verdict};

/// Something that a round came to, by which the run can tell that it has been there before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sighting(u64);

impl Sighting {
    pub(crate) fn of_files(snapshot: Option<&SnapshotId>) -> Self {
        Self::of(snapshot)
    }

    /// The evidence tells two passes apart only where the files cannot.
    pub(crate) fn of_pass(step: &Step, snapshot: Option<&SnapshotId>, verdict: &Verdict) -> Self {
        let evidence: &str = verdict.evidence();
        Self::of((step.instruction(), snapshot, acts_unseen(step, snapshot).then_some(evidence)))
    }

    pub(crate) fn of_claim(attempt: &Attempt) -> Self {
        Self::of(("claim", &*attempt.claim()))
    }

    /// Digits are left out, since timings and counters make one failure look like many.
    pub(crate) fn of_failure(step: &Step, verdict: &Verdict) -> Self {
        let mut words = String::from(&**verdict.evidence());
        words.extend(verdict.defects().iter().map(Defect::text));
        words.retain(|letter| !letter.is_ascii_digit());
        Self::of(("failure", step.instruction(), words))
    }

    fn of(thing: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        thing.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Whether a step may have done its work without changing a snapshot.
pub(crate) fn acts_unseen(step: &Step, snapshot: Option<&SnapshotId>) -> bool {
    snapshot.is_none() || step.has_outside_effects() || step.is_subtask()
}

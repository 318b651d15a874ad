//! Someone else's changes to the workspace, which are not adopted yet.

use super::undo::Undo;
use crate::{DiffSummary, Observation, RestoreCause, SnapshotId};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Foreign {
    snapshot: SnapshotId,
    changes: DiffSummary,
    protected: DiffSummary,
    is_surely_a_persons: bool,
    is_after_audit: bool,
}

impl Foreign {
    /// `None` if nothing has changed.
    pub(super) fn found(seen: &Observation, is_surely_a_persons: bool) -> Option<Self> {
        if seen.changes.is_empty() {
            return None;
        }
        Some(Self {
            snapshot: seen.snapshot.clone(),
            changes: seen.changes.clone(),
            protected: seen.protected.clone(),
            is_surely_a_persons,
            is_after_audit: seen.after_audit,
        })
    }

    pub(crate) fn snapshot(&self) -> &SnapshotId {
        &self.snapshot
    }

    pub(crate) fn changes(&self) -> &DiffSummary {
        &self.changes
    }

    /// Those of the changes that are to protected paths.
    pub(crate) fn protected(&self) -> &DiffSummary {
        &self.protected
    }

    /// Whether they were made while the run was stopped, with no role at work.
    pub(crate) fn is_surely_a_persons(&self) -> bool {
        self.is_surely_a_persons
    }

    /// Whether a verifier that a crash cut short may have made them.
    pub(crate) fn is_after_audit(&self) -> bool {
        self.is_after_audit
    }

    /// The restore that takes back those which the user was asked about.
    pub(super) fn undo_to(&self, target: &SnapshotId) -> Undo {
        let undo = Undo::new(RestoreCause::Unconfirmed, &self.snapshot, target);
        if self.is_after_audit { undo } else { undo.of_protected_paths() }
    }
}

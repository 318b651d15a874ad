//! A restore that has been decided, and is not done yet.

use std::ops::Range;

use crate::{RestoreCause, SnapshotId};

/// Only the paths that differ between `from` and `target` are restored, so whatever else a person
/// edits in the meantime survives.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Undo {
    cause: RestoreCause,
    from: SnapshotId,
    target: SnapshotId,
    saved: Option<SnapshotId>,
    is_only_of_protected: bool,
    since_base: SinceBase,
}

/// What a rollback must know besides its two snapshots.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SinceBase {
    /// The workspace before and after each of a person's edits, whose paths are to stay.
    pub(crate) edits: Vec<(SnapshotId, SnapshotId)>,
    /// The marks between which executors changed paths that snapshots leave out.
    pub(crate) unheld_work: Vec<Range<u64>>,
}

impl Undo {
    pub(super) fn new(cause: RestoreCause, from: &SnapshotId, target: &SnapshotId) -> Self {
        Self {
            cause,
            from: from.clone(),
            target: target.clone(),
            saved: None,
            is_only_of_protected: false,
            since_base: SinceBase::default(),
        }
    }

    pub(super) fn knowing(self, since_base: SinceBase) -> Self {
        Self { since_base, ..self }
    }

    pub(crate) fn since_base(&self) -> &SinceBase {
        &self.since_base
    }

    pub(super) fn of_protected_paths(self) -> Self {
        Self { is_only_of_protected: true, ..self }
    }

    pub(crate) fn cause(&self) -> RestoreCause {
        self.cause
    }

    pub(crate) fn from(&self) -> &SnapshotId {
        &self.from
    }

    pub(crate) fn target(&self) -> &SnapshotId {
        &self.target
    }

    /// The snapshot that holds what the restore will replace, once there is one.
    pub(crate) fn saved(&self) -> Option<&SnapshotId> {
        self.saved.as_ref()
    }

    pub(crate) fn is_only_of_protected(&self) -> bool {
        self.is_only_of_protected
    }

    pub(super) fn snapshots(&self) -> impl Iterator<Item = &SnapshotId> {
        [&self.from, &self.target].into_iter().chain(&self.saved)
    }

    pub(super) fn set_saved(&mut self, saved: Option<&SnapshotId>) {
        self.saved = saved.cloned();
    }
}

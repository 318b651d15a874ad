//! The times when work is kept though a check that had passed fails, as after a test that comes before its code.

use super::rewindable::Rewindable;
use crate::{Destination, SnapshotId};

/// One such time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Red {
    /// Its first round.
    pub(super) since: u32,
    /// The base before that.
    pub(super) green: SnapshotId,
    /// The workspace before and after each of a person's edits since.
    pub(super) edits: Vec<(SnapshotId, SnapshotId)>,
    /// The rounds whose steps were expected to fail a check.
    pub(crate) test_rounds: Vec<u32>,
    /// The user's checks that are to pass again.
    pub(crate) checks: Vec<String>,
}

/// Each beginning and each end, so that a restore finds how things stood.
///
/// Most runs have none, and should not pay for the lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RedTimes(Option<Box<Rewindable<Option<Red>>>>);

impl RedTimes {
    pub(super) fn now(&self) -> Option<&Red> {
        self.0.as_ref()?.iter().next_back()?.as_ref()
    }

    pub(super) fn now_mut(&mut self) -> Option<&mut Red> {
        self.0.as_mut()?.latest_mut()?.as_mut()
    }

    pub(super) fn begin(&mut self, red: Red) {
        self.0.get_or_insert_default().push(red.since, Some(red));
    }

    pub(super) fn end(&mut self, round: u32) {
        if self.now().is_some() {
            self.0.get_or_insert_default().push(round, None);
        }
    }

    pub(super) fn rewind(&mut self, destination: Destination) {
        if let Some(times) = &mut self.0 {
            times.rewind(destination);
        }
    }

    pub(super) fn begin_step(&mut self) {
        if let Some(times) = &mut self.0 {
            times.begin_step();
        }
    }
}

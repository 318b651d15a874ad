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
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RedTimes(Rewindable<Option<Box<Red>>>);

impl RedTimes {
    pub(super) fn now(&self) -> Option<&Red> {
        self.0.iter().next_back()?.as_deref()
    }

    pub(super) fn now_mut(&mut self) -> Option<&mut Red> {
        self.0.latest_mut()?.as_deref_mut()
    }

    pub(super) fn begin(&mut self, red: Red) {
        self.0.push(red.since, Some(Box::new(red)));
    }

    pub(super) fn end(&mut self, round: u32) {
        if self.now().is_some() {
            self.0.push(round, None);
        }
    }

    pub(super) fn rewind(&mut self, destination: Destination) {
        self.0.rewind(destination);
    }

    pub(super) fn begin_step(&mut self) {
        self.0.begin_step();
    }
}

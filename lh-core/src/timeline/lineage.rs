//! Which rounds' work the workspace holds, after rollbacks and restores.

use std::collections::HashMap;

use crate::{Destination, Event, Record, RestoreCause, SnapshotId, State, Task};

/// The rounds form a tree, since each starts from the work of one earlier round.
#[derive(Clone, Debug, Default)]
pub(super) struct Lineage {
    /// At a round's index, the round that it started from.
    parents: Vec<u32>,
    /// The latest round whose work the workspace holds.
    tip: u32,
    /// The tip as it was when the workspace last held each snapshot.
    tips: HashMap<SnapshotId, u32>,
    /// The tip before the user's restores, until the next step.
    before_restore: Option<u32>,
    going_back_to: u32,
    /// As they were before the latest record.
    current: Option<SnapshotId>,
    base: Option<SnapshotId>,
}

impl Lineage {
    /// `state` is the one that `record` led to.
    pub(super) fn follow(&mut self, record: &Record, state: &State) {
        let round = state.rounds();
        match record.event() {
            Event::Started { task: Task::Execute, .. } => {
                // A step that was cut short is tried again in the same round.
                if self.tip != round {
                    self.parents.resize(round as usize, 0);
                    self.parents.push(self.tip);
                    self.tip = round;
                }
                self.before_restore = None;
            }
            Event::GoingBack { round } => self.going_back_to = *round,
            Event::Restored { cause: RestoreCause::GoingBack, .. } => self.tip = self.going_back_to,
            Event::Restored { cause: RestoreCause::Rollback, .. } => {
                self.tip = self.tip_on(self.base.as_ref(), round.saturating_sub(1));
            }
            Event::RestoreRequested { destination: Destination::Round(to), target, .. } => {
                self.before_restore.get_or_insert(self.tip);
                self.tip = self.tip_on(Some(target), *to);
            }
            Event::RestoreRequested { destination: Destination::Latest, .. } => {
                self.tip = self.before_restore.take().unwrap_or(self.tip);
            }
            _ => {}
        }
        self.note_files(state);
    }

    fn note_files(&mut self, state: &State) {
        let Some(current) = state.snapshot() else { return };
        let is_new = self.current.as_ref() != Some(current);
        if is_new {
            self.current = Some(current.clone());
        }
        // A step that has only begun has no part in these files yet.
        let is_settled = is_new || !state.plan().is_mid_step();
        if is_settled && self.before_restore.is_none() {
            self.tips.insert(current.clone(), self.tip);
        }
        if self.base.as_ref() != state.files().base() {
            self.base = state.files().base().cloned();
        }
    }

    /// The tip that goes with `snapshot`. Later rounds that changed no file share a snapshot.
    fn tip_on(&self, snapshot: Option<&SnapshotId>, latest: u32) -> u32 {
        let known = snapshot.and_then(|snapshot| self.tips.get(snapshot));
        self.back_from(known.copied().unwrap_or(latest)).find(|it| *it <= latest).unwrap_or(0)
    }

    fn back_from(&self, round: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(round), |round| {
            self.parents.get(*round as usize).copied().filter(|parent| parent < round)
        })
    }

    /// Latest first, down to round 0.
    pub(super) fn held(&self) -> impl Iterator<Item = u32> {
        self.back_from(self.tip)
    }
}

//! The snapshots that the workspace has passed through.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Milestone;
use crate::state::Rewindable;
use crate::{Actor, Checkpoint, Destination, Event, Record, SnapshotId, State, Task};

#[derive(Clone, Debug, Default)]
pub(super) struct Course {
    /// Each is at the index of its round. Round 0 is the start.
    pub(super) rounds: Vec<RoundFiles>,
    pub(super) milestones: Vec<Milestone>,
    pub(super) first_head: Option<String>,
    pub(super) checkpoints: Rewindable<Arc<Checkpoint>>,
    /// Each with the mark for unheld changes at which it was first seen.
    pub(super) snapshots: BTreeMap<SnapshotId, u64>,
    /// What takes back the user's latest restore, and the mark before that.
    pub(super) undo: Option<(SnapshotId, Destination, u64)>,
    /// The latest round can no longer change: planning has moved on, or the user has restored.
    is_round_closed: bool,
    rewound_to: Option<Destination>,
}

/// The workspace before a round's executor, after it, and once the round was over.
#[derive(Clone, Debug)]
pub(super) struct RoundFiles {
    pub(super) before: SnapshotId,
    pub(super) executed: SnapshotId,
    pub(super) end: SnapshotId,
    pub(super) end_position: u64,
    pub(super) end_mark: u64,
    pub(super) acts_outside: bool,
}

impl Course {
    /// `state` is the one that `record` led to.
    pub(super) fn follow(&mut self, record: &Record, state: &State) {
        self.note_snapshots(record.event(), state.files().mark());
        self.follow_checkpoints(record.event(), state);
        let Some(current) = state.snapshot() else { return };
        let round = state.rounds();
        if self.rounds.is_empty() {
            self.first_head = state.files().head().map(str::to_owned);
        }
        if self.rounds.len() <= round as usize {
            self.rounds.push(RoundFiles {
                before: current.clone(),
                executed: current.clone(),
                end: current.clone(),
                end_position: 0,
                end_mark: 0,
                acts_outside: false,
            });
        }
        let Some(latest) = self.rounds.last_mut() else { return };
        let is_mid_step = state.plan().is_mid_step();
        match record.event() {
            Event::Started { task: Task::Execute, .. } => {
                if state.plan().attempt().is_some_and(|it| it.step().has_outside_effects()) {
                    latest.acts_outside = true;
                }
                self.is_round_closed = false;
                self.rewound_to = None;
                // Once a step has run, undoing a restore brings back files and no facts.
                if let Some((_, destination, _)) = &mut self.undo {
                    *destination = Destination::Files;
                }
            }
            Event::Observed { by: Actor::Executor, .. } => latest.executed = current.clone(),
            // What is adopted in the middle of a step is mostly that step's own work.
            Event::Adopted { .. } if is_mid_step && !self.is_round_closed => {
                latest.executed = current.clone()
            }
            Event::Adopted { .. } => self.is_round_closed = true,
            Event::GoingBack { .. } if !is_mid_step => self.is_round_closed = true,
            Event::Started { task: Task::Plan | Task::Contract, .. } if !is_mid_step => {
                self.is_round_closed = true
            }
            Event::RestoreRequested { saved, destination: Destination::Files, mark, .. } => {
                self.undo = Some((saved.clone(), Destination::Files, *mark));
            }
            Event::RestoreRequested { saved, destination, mark, .. } => {
                let back = self.rewound_to.replace(*destination).unwrap_or(Destination::Latest);
                self.undo = Some((saved.clone(), back, *mark));
                self.is_round_closed = true;
            }
            _ => {}
        }
        if !self.is_round_closed {
            latest.end = current.clone();
            latest.end_position = record.position();
            latest.end_mark = state.files().mark();
        }
        // Files that the next try only starts from were never kept.
        if self.is_round_closed && state.scores().is_some() && state.files().base() != Some(current)
        {
            return;
        }
        let is_rounds_work = round > 0 && !self.is_round_closed;
        self.reach(Milestone { round, is_rounds_work, snapshot: current.clone() });
    }

    fn follow_checkpoints(&mut self, event: &Event, state: &State) {
        match event {
            Event::RestoreRequested { destination, .. } => self.checkpoints.rewind(*destination),
            Event::Started { task: Task::Execute, .. } => self.checkpoints.begin_step(),
            _ => {}
        }
        let Some(latest) = state.checkpoints().and_then(|it| it.latest()) else { return };
        match self.checkpoints.latest_mut() {
            // A tick of the plan changes its snapshot.
            Some(known) if known.position == latest.position => *known = latest.clone(),
            _ => self.checkpoints.push(latest.round, latest.clone()),
        }
    }

    /// A round has one milestone, which is where it ends.
    fn reach(&mut self, milestone: Milestone) {
        let is_same_round = |last: &mut Milestone| {
            milestone.is_rounds_work && last.is_rounds_work && last.round == milestone.round
        };
        self.milestones.pop_if(is_same_round);
        if self.milestones.last().is_none_or(|last| last.snapshot != milestone.snapshot) {
            self.milestones.push(milestone);
        }
    }

    fn note_snapshots(&mut self, event: &Event, mark: u64) {
        let snapshot = match event {
            Event::Observed { observation, .. } => observation.snapshot(),
            Event::Saved { snapshot } => snapshot,
            Event::RestoreRequested { saved, .. } | Event::PuttingBack { saved, .. } => saved,
            _ => return,
        };
        self.snapshots.entry(snapshot.clone()).or_insert(mark);
    }
}

//! A run's history, round by round: what each tried, and the snapshots that it left.

mod course;
mod lineage;
mod rounds;

use std::ops::Range;

use course::{Course, RoundFiles};
use lineage::Lineage;
pub use rounds::RoundSummary;
use rounds::Rounds;

use crate::{
    Checkpoint, ContextStore, Destination, Error, ErrorKind, Event, Record, Result, RunId,
    SnapshotId, State,
};

/// A run's rounds, and the snapshots that it has passed through, read from its ledger.
#[derive(Clone, Debug)]
pub struct Timeline {
    state: State,
    course: Course,
    rounds: Rounds,
    lineage: Lineage,
    /// Each run that this one descends from, oldest first, with the position at which it was forked.
    forks: Vec<(RunId, u64)>,
}

/// A snapshot that the workspace reached and kept for a while.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Milestone {
    round: u32,
    is_rounds_work: bool,
    snapshot: SnapshotId,
}

impl Milestone {
    /// The latest round by then, or 0 before the first.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// Whether that round made it. Otherwise it is the start, a person's edit, or their restore.
    pub fn is_rounds_work(&self) -> bool {
        self.is_rounds_work
    }

    /// The snapshot.
    pub fn snapshot(&self) -> &SnapshotId {
        &self.snapshot
    }
}

impl Timeline {
    /// Reads a run's timeline. It needs no lease, so the run may be running.
    pub async fn load(store: &dyn ContextStore, run: &RunId) -> Result<Self> {
        let mut timeline = Self::begin(store, run).await?;
        timeline.catch_up(store, |_, _| {}).await?;
        Ok(timeline)
    }

    /// A run's timeline after its first record, for a reader that follows the run.
    pub async fn begin(store: &dyn ContextStore, run: &RunId) -> Result<Self> {
        Ok(Self {
            state: State::begin(store, run).await?,
            course: Course::default(),
            rounds: Rounds::new(),
            lineage: Lineage::default(),
            forks: Vec::new(),
        })
    }

    /// Reads the records that are new, and shows `visit` each with the state that it led to.
    pub async fn catch_up(
        &mut self,
        store: &dyn ContextStore,
        mut visit: impl FnMut(&Record, &State),
    ) -> Result<()> {
        let Self { state, course, rounds, lineage, forks } = self;
        let follow = |record: &Record, state: &State| {
            course.follow(record, state);
            rounds.follow(record, state);
            lineage.follow(record, state);
            if let Event::Forked { parent } = record.event() {
                forks.push((parent.clone(), record.position()));
            }
            visit(record, state);
        };
        state.catch_up(store, follow).await
    }

    /// The run's latest state.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Every round that was planned, from round 0. Each is at the index of its number.
    pub fn rounds(&self) -> &[RoundSummary] {
        self.rounds.all()
    }

    /// The rounds whose work the workspace holds, latest first and down to round 0. A rollback, a
    /// restore or a search that went back has taken away the work of any other.
    pub fn rounds_in_workspace(&self) -> impl Iterator<Item = u32> {
        self.lineage.held()
    }

    /// The run that this one was forked from.
    pub fn parent(&self) -> Option<&RunId> {
        self.forks.last().map(|(parent, _)| parent)
    }

    /// The runs that wrote this ledger, each with the positions of its records: any that this one
    /// descends from, and then this one. Transcripts are kept under the run that made the call.
    pub fn authors(&self) -> Vec<(&RunId, Range<u64>)> {
        let mut authors = Vec::new();
        let mut start = 0;
        for (run, end) in &self.forks {
            authors.push((run, start..*end));
            start = *end;
        }
        authors.push((self.state.setup().run(), start..u64::MAX));
        authors
    }

    /// The workspace once a round was over, any rollback included. Round 0 is the start.
    pub fn after(&self, round: u32) -> Result<&SnapshotId> {
        Ok(&self.round(round)?.end)
    }

    /// The workspace before and after a round's executor, whether or not its work was kept.
    pub fn work_of(&self, round: u32) -> Result<(&SnapshotId, &SnapshotId)> {
        self.round(round).map(|round| (&round.before, &round.executed))
    }

    /// Every snapshot that was kept, oldest first. Neighbours differ.
    pub fn milestones(&self) -> &[Milestone] {
        &self.course.milestones
    }

    /// The snapshots that passed, oldest first, less those that a restore has taken back.
    pub fn checkpoints(&self) -> impl DoubleEndedIterator<Item = &Checkpoint> {
        self.course.checkpoints.iter().map(|checkpoint| &**checkpoint)
    }

    /// The commit that git's HEAD named when the run began.
    pub fn first_head(&self) -> Option<&str> {
        self.course.first_head.as_deref()
    }

    /// The run's one snapshot whose id starts with `prefix`. Saved and undone ones count too.
    pub fn find(&self, prefix: &str) -> Result<&SnapshotId> {
        let run = self.state.setup().run();
        let mut found = self.course.snapshots.keys().filter(|id| id.as_str().starts_with(prefix));
        match (found.next(), found.next()) {
            (Some(id), None) => Ok(id),
            (Some(_), Some(_)) => Err(Error::invalid(format!(
                "several snapshots of run {run} start with `{prefix}`: give more of the id"
            ))),
            (None, _) => Err(Error::new(
                ErrorKind::NotFound,
                format!("run {run} has no snapshot `{prefix}`"),
            )),
        }
    }

    /// The rounds after `round` that acted outside the workspace, which no restore can undo.
    pub fn outside_effects_after(&self, round: u32) -> Vec<u32> {
        let numbered = (0..).zip(&self.course.rounds);
        numbered
            .filter(|(number, later)| *number > round && later.acts_outside)
            .map(|(number, _)| number)
            .collect()
    }

    /// How many of the ledger's records lead up to the end of a round.
    pub(crate) fn records_through(&self, round: u32) -> Result<u64> {
        Ok(self.round(round)?.end_position + 1)
    }

    /// The mark for the unheld changes up to the end of a round.
    pub(crate) fn mark_after(&self, round: u32) -> Result<u64> {
        Ok(self.round(round)?.end_mark)
    }

    /// The mark for the unheld changes up to when a snapshot was first seen.
    pub(crate) fn mark_of(&self, snapshot: &SnapshotId) -> Option<u64> {
        self.course.snapshots.get(snapshot).copied()
    }

    /// What takes back the user's latest restore, and the mark before that.
    pub(crate) fn undo(&self) -> Result<(SnapshotId, Destination, u64)> {
        let run = self.state.setup().run();
        self.course
            .undo
            .clone()
            .ok_or_else(|| Error::invalid(format!("run {run} has no restore to undo")))
    }

    fn round(&self, round: u32) -> Result<&RoundFiles> {
        let run = self.state.setup().run();
        self.course.rounds.get(round as usize).ok_or_else(|| {
            let why = match self.course.rounds.len().checked_sub(1) {
                Some(last) => {
                    format!("run {run} has no round {round}: choose from 0, its start, to {last}")
                }
                None => format!("run {run} has no snapshots"),
            };
            Error::new(ErrorKind::NotFound, why)
        })
    }
}

use std::sync::Arc;

use crate::{CheckResult, ScoreStanding, SnapshotId, Step, Text};

/// A snapshot that passed, with the work that led to it and the evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The position of the record that made it.
    pub(crate) position: u64,
    pub(crate) round: u32,
    pub(crate) snapshot: SnapshotId,
    pub(crate) steps: Vec<Arc<Step>>,
    pub(crate) evidence: Option<Text>,
    /// For a verdict on the goal: the latest that the user has asked for.
    pub(crate) request: Option<String>,
    pub(crate) checks: Vec<CheckResult>,
    pub(crate) score: Option<ScoreStanding>,
}

impl Checkpoint {
    /// The round in which it passed.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// The files.
    pub fn snapshot(&self) -> &SnapshotId {
        &self.snapshot
    }

    /// The latest 20 steps whose work is new since the checkpoint before, oldest first.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().map(Arc::as_ref)
    }

    /// The verdict's evidence. There is none if only the user's checks have judged the step.
    pub fn evidence(&self) -> Option<&Text> {
        self.evidence.as_ref()
    }

    /// If the verdict was on the whole goal: the user's latest follow-up, or else the goal's text.
    pub fn request(&self) -> Option<&str> {
        self.request.as_deref()
    }

    /// In a run that has a score: how that stood. Its best is the score of these files.
    pub fn score(&self) -> Option<ScoreStanding> {
        self.score
    }

    /// The user's checks, on these files. One that has never passed is remaining work.
    pub fn checks(&self) -> &[CheckResult] {
        &self.checks
    }
}

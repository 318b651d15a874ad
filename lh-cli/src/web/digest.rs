//! What the page needs of a ledger that the timeline does not have.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use longhorizon::{
    BlobId, Destination, Event, Outcome, Record, RestoreCause, Scope, SnapshotId, State, Task,
    Verdict,
};
use serde::Serialize;

use super::bars::Bars;

#[derive(Default)]
pub(super) struct Digest {
    /// The run's blobs, each with its media type if it is a picture.
    pub(super) blobs: HashMap<BlobId, Option<String>>,
    /// The round of the latest call.
    pub(super) at_work: u32,
    pub(super) bars: Bars,
    /// The checks that failed and then passed, and the rounds in which any did.
    pub(super) flaky_checks: BTreeSet<String>,
    pub(super) flaky_rounds: BTreeSet<u32>,
    /// By requirement: what an auditor last held against it, until one passes it.
    pub(super) rejections: BTreeMap<u32, Rejection>,
    pub(super) goal_rejection: Option<Rejection>,
    /// The round that the user has gone back to, until the next step.
    pub(super) restored_to: Option<u32>,
    /// What the user's latest restore or undo replaced, until the next step.
    pub(super) replaced: Option<SnapshotId>,
    /// The rounds whose verdict on the goal came after their rollback, and so is about earlier work.
    pub(super) judged_after_rollback: BTreeSet<u32>,
    latest_rollback: Option<u32>,
    pub(super) forked_at: Option<u32>,
    is_forking: bool,
}

/// A verdict that did not pass.
#[derive(Serialize)]
pub(super) struct Rejection {
    round: u32,
    outcome: Outcome,
    evidence: String,
    snapshot: Option<SnapshotId>,
}

impl Digest {
    /// `state` is the one that `record` led to.
    pub(super) fn follow(&mut self, record: &Record, state: &State) {
        let event = record.event();
        match event {
            Event::Started { task, round, .. } => self.started(*task, *round),
            Event::Pictured { pictures, .. } => {
                for picture in pictures {
                    self.blobs.insert(picture.blob().clone(), Some(picture.media_type().into()));
                }
            }
            Event::Checked { checks, .. } => {
                for check in checks.all().filter(|check| check.is_flaky()) {
                    self.flaky_checks.insert(check.command().to_owned());
                    self.flaky_rounds.insert(record.round());
                }
            }
            Event::Judged { scope, verdict, .. } => self.judged(*scope, verdict, state),
            Event::Forked { .. } => self.is_forking = true,
            Event::RestoreRequested { destination, saved, .. } => {
                self.restored(*destination, saved)
            }
            Event::Restored { cause: RestoreCause::Rollback, .. } => {
                self.latest_rollback = Some(state.rounds());
            }
            _ => {}
        }
        for blob in event.blobs() {
            self.blobs.entry(blob.clone()).or_default();
        }
        self.bars.follow(event, state);
    }

    fn started(&mut self, task: Task, round: u32) {
        if task.role().is_some() || task == Task::Wait {
            self.at_work = round;
        }
        if task == Task::Execute {
            self.restored_to = None;
            self.replaced = None;
        }
    }

    fn judged(&mut self, scope: Scope, verdict: &Verdict, state: &State) {
        let rejection = |outcome, evidence| Rejection {
            round: state.rounds(),
            outcome,
            evidence,
            snapshot: state.snapshot().cloned(),
        };
        for found in verdict.requirements() {
            if found.is_pass() {
                self.rejections.remove(&found.number());
            } else if found.outcome() == Outcome::Fail {
                let evidence = found.evidence().to_string();
                self.rejections.insert(found.number(), rejection(Outcome::Fail, evidence));
            }
        }
        if scope == Scope::Goal && self.latest_rollback == Some(state.rounds()) {
            self.judged_after_rollback.insert(state.rounds());
        }
        if scope == Scope::Goal && verdict.is_pass() {
            self.rejections.clear();
            self.goal_rejection = None;
        } else if scope == Scope::Goal {
            self.goal_rejection = Some(rejection(verdict.outcome(), verdict.to_string()));
        }
    }

    fn restored(&mut self, destination: Destination, saved: &SnapshotId) {
        let round = match destination {
            Destination::Round(round) => Some(round),
            _ => None,
        };
        self.judged_after_rollback.retain(|judged| round.is_none_or(|round| *judged <= round));
        // A fork begins with a restore, which is nothing to undo.
        if std::mem::take(&mut self.is_forking) {
            self.forked_at = round;
            self.replaced = None;
            self.restored_to = None;
        } else {
            self.restored_to = round;
            self.replaced = Some(saved.clone());
        }
    }
}

//! Takes a run's files to another machine's workspace, and back.

use std::collections::HashSet;
use std::path::Path;

use super::observe::bounded;
use super::restoring::{RestorePlan, save_record_restore};
use super::{Driver, Ledger, Session};
use crate::policy::{self, Work};
use crate::{
    Change, ContextStore, DiffSummary, Error, Event, Executor, Planner, Result, Scan, SnapshotId,
    Verifier, Workspace,
};

impl<P: Planner, E: Executor, V: Verifier, S: ContextStore> Driver<P, E, V, S> {
    /// Records the workspace as it is, calling no role, and frees the run for
    /// [`Harness::take_over`](crate::Harness::take_over). `to` names the workers.
    pub async fn hand_over(mut self, to: impl Into<String>) -> Result<()> {
        if self.state().setup().branch().is_some() {
            return Err(Error::invalid(
                "a run on a git branch stays with its repository, so workers cannot take it",
            ));
        }
        let is_about_files = |work: &Work| {
            matches!(
                work,
                Work::Survey { .. }
                    | Work::Save(_)
                    | Work::Restore(_)
                    | Work::Decide(Event::Adopted { .. })
            )
        };
        while let Some(action) = policy::next(self.state()).filter(|it| is_about_files(&it.work)) {
            self.ledger.begin(&action).await?;
            self.ledger.finish(&action, self.harness.perform(&self.session, &action).await)?;
        }
        commit_keeping_ending(&mut self.ledger, Event::HandedOver { to: to.into() }).await
    }
}

/// Makes a worker's workspace hold the run's latest snapshot, whatever it held before.
pub(super) async fn move_away(ledger: &mut Ledger, session: &Session) -> Result<()> {
    bring(ledger, session, true).await.map(drop)
}

/// Brings what workers changed to the run's own workspace, where other edits stay as they are.
pub(super) async fn move_back(ledger: &mut Ledger, session: &Session) -> Result<Option<Event>> {
    if !ledger.state().files().is_away() {
        return Ok(None);
    }
    bring(ledger, session, false).await.map(Some)
}

/// If a crash cuts it short, it is done again.
async fn bring(ledger: &mut Ledger, session: &Session, away: bool) -> Result<Event> {
    let mut merge = Merge::default();
    let mut saved = None;
    let mut kept = Vec::new();
    if let Some(target) = ledger.state().snapshot().cloned() {
        let workspace = session.required_workspace()?;
        // Whatever a worker's folder holds is nobody's work, so all of it gives way.
        let base = if away { None } else { ledger.state().files().left_at().cloned() };
        let plan = async |scan: Scan| {
            let found = scan.snapshot;
            merge =
                Merge::plan(workspace, base.as_ref().unwrap_or(&found), &found, &target).await?;
            let changes = std::mem::take(&mut merge.work);
            Ok(RestorePlan { event: Event::Saved { snapshot: found }, changes, unheld: None })
        };
        let (snapshot, restored) = save_record_restore(ledger, session, &target, plan).await?;
        saved = Some(snapshot);
        merge.work = restored.changes;
        kept = restored.kept;
    }
    let brought = paths(&merge.work);
    let replaced_edits = merge.replaced_edits.iter().filter(|edit| brought.contains(edit.path()));
    let moved = Event::Moved {
        away,
        saved,
        changes: DiffSummary::of(&merge.work),
        replaced_edits: DiffSummary::of(replaced_edits),
        other_edits: DiffSummary::of(&merge.other_edits),
        kept: bounded(kept),
    };
    commit_keeping_ending(ledger, moved.clone()).await?;
    Ok(moved)
}

/// Listings tell a run's status from its last record.
async fn commit_keeping_ending(ledger: &mut Ledger, event: Event) -> Result<()> {
    ledger.record(event)?;
    if let Some((status, reason)) = ledger.state().ending() {
        ledger.record(Event::Ended { status, reason: reason.to_owned() })?;
    }
    ledger.commit().await
}

/// How the run's work meets the edits that were made in a workspace since both left `base`.
#[derive(Default)]
struct Merge {
    work: Vec<Change>,
    replaced_edits: Vec<Change>,
    other_edits: Vec<Change>,
}

impl Merge {
    async fn plan(
        workspace: &dyn Workspace,
        base: &SnapshotId,
        found: &SnapshotId,
        target: &SnapshotId,
    ) -> Result<Self> {
        let work = workspace.diff(base, target).await?;
        if base == found {
            return Ok(Self { work, ..Self::default() });
        }
        let differences = workspace.diff(found, target).await?;
        let worked_on = paths(&work);
        // An edit that matches the work is neither lost nor left uncovered.
        let differing = paths(&differences);
        let edits = workspace.diff(base, found).await?.into_iter();
        let (replaced_edits, other_edits) = edits
            .filter(|edit| differing.contains(edit.path()))
            .partition(|edit| worked_on.contains(edit.path()));
        Ok(Self { work, replaced_edits, other_edits })
    }
}

fn paths(changes: &[Change]) -> HashSet<&Path> {
    changes.iter().map(Change::path).collect()
}

//! Takes a run's files to another machine's workspace, and back.

use std::path::PathBuf;

use super::observe::service_paths;
use super::{Driver, Ledger, Session};
use crate::state::Work;
use crate::{
    ContextStore, DiffSummary, Event, Executor, Planner, RestoreRequest, Result, ScanRequest,
    SnapshotId, Verifier,
};

impl<P: Planner, E: Executor, V: Verifier, S: ContextStore> Driver<P, E, V, S> {
    /// Records the workspace as it is, calling no role, and frees the run for
    /// [`Harness::take_over`](crate::Harness::take_over).
    pub async fn hand_over(mut self) -> Result<()> {
        let is_about_files = |work: &Work| {
            matches!(
                work,
                Work::Survey
                    | Work::Save(_)
                    | Work::Restore(_)
                    | Work::Decide(Event::Adopted { .. })
            )
        };
        while let Some(action) = self.state().next().filter(|it| is_about_files(&it.work)) {
            self.ledger.begin(&action).await?;
            self.ledger.finish(&action, self.harness.perform(&self.session, &action).await)?;
        }
        self.ledger.commit().await
    }
}

/// Makes a worker's workspace hold the run's latest snapshot, whatever it held before.
pub(super) async fn move_away(ledger: &mut Ledger, session: &Session) -> Result<()> {
    bring(ledger, session, None).await.map(drop)
}

/// Brings what workers changed to the run's own workspace, where other edits stay as they are.
pub(super) async fn move_back(ledger: &mut Ledger, session: &Session) -> Result<Option<Event>> {
    match ledger.state().left_at().cloned() {
        Some(left_at) => bring(ledger, session, Some(left_at)).await.map(Some),
        None => Ok(None),
    }
}

/// Guarantee 6: save, record, and only then restore. If a crash cuts it short, it is done again.
async fn bring(
    ledger: &mut Ledger,
    session: &Session,
    left_at: Option<SnapshotId>,
) -> Result<Event> {
    let (mut saved, mut changes) = (None, Vec::new());
    if let Some(target) = ledger.state().snapshot().cloned() {
        let (workspace, needed) =
            (session.required_workspace()?, ledger.state().needed_snapshots());
        let services = service_paths(ledger.state().services())?;
        let request = ScanRequest::default().ignoring(&services).needing(&needed);
        let found = saved.insert(workspace.snapshot(&request).await?.snapshot);
        ledger.record(Event::Saved { snapshot: found.clone() })?;
        ledger.commit().await?;
        changes = workspace.diff(left_at.as_ref().unwrap_or(found), &target).await?;
        let paths: Vec<PathBuf> = changes.iter().map(|change| change.path().to_owned()).collect();
        // The survey that follows a move reports any path that could not be restored.
        workspace.restore(&RestoreRequest::new(found, &target).limited_to(&paths)).await?;
    }
    let moved = Event::Moved { away: left_at.is_none(), saved, changes: DiffSummary::of(&changes) };
    ledger.record(moved.clone())?;
    // Listings tell a run's status from its last record.
    if let Some((status, reason)) = ledger.state().ending() {
        ledger.record(Event::Ended { status, reason: reason.to_owned() })?;
    }
    ledger.commit().await.map(|()| moved)
}

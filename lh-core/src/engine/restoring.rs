//! Guarantees 5 and 6: save what a restore will replace, record that, and only then restore.
//!
//! Rollbacks, the user's restores and moves between machines all come through here. The loop does
//! the two halves as two actions, and so records between them. The others use
//! [`save_record_restore`].

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::observe::{bounded, service_paths};
use super::{Ledger, Session};
use crate::policy::Action;
use crate::state::Undo;
use crate::{
    Actor, Change, DiffSummary, Error, Event, LeftOut, RestoreCause, RestoreRequest, Result,
    ScanRequest, Service, SnapshotId,
};

/// What a restore did.
#[derive(Default)]
pub(super) struct Restored {
    pub(super) changes: Vec<Change>,
    /// The paths that had to stay as they were.
    pub(super) kept: Vec<LeftOut>,
}

/// What to do once the present files are saved.
pub(super) struct RestorePlan {
    /// The record that names the saved snapshot.
    pub(super) event: Event,
    pub(super) changes: Vec<Change>,
}

/// Restores `target` outside the loop. `plan` is given the saved snapshot, and may still refuse.
/// If a crash cuts it short, the record leads a resume to finish it.
pub(super) async fn save_record_restore(
    ledger: &mut Ledger,
    session: &Session,
    target: &SnapshotId,
    plan: impl AsyncFnOnce(SnapshotId) -> Result<RestorePlan>,
) -> Result<(SnapshotId, Restored)> {
    let state = ledger.state();
    let mut needed = state.files().needed();
    needed.push(target.clone());
    let saved = session.save(&needed, state.plan().services()).await?;
    let RestorePlan { event, changes } = plan(saved.clone()).await?;
    ledger.record(event)?;
    ledger.commit().await?;
    let restored = session.restore(&saved, target, changes).await?;
    Ok((saved, restored))
}

impl Session {
    /// The loop's first half, which gives the event to record.
    pub(super) async fn save_for_undo(&self, action: &Action, undo: &Undo) -> Result<Event> {
        let services = service_paths(&action.services)?;
        let changes = self.changes_to_undo(action, undo).await?;
        // A service must not go on with files that are swapped under it.
        if undo.cause() != RestoreCause::Judge
            || changes.iter().any(|change| services.is_touched_by(change))
        {
            self.stop_background_work().await;
        }
        Ok(Event::Saved { snapshot: self.save(&action.needed, &action.services).await? })
    }

    /// The loop's second half.
    pub(super) async fn undo(
        &self,
        action: &Action,
        undo: &Undo,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let Some(saved) = undo.saved() else {
            return Err(Error::other("nothing may be restored before it is saved"));
        };
        let changes = self.changes_to_undo(action, undo).await?;
        let summary = DiffSummary::of(&changes);
        let kept = bounded(self.restore(saved, undo.target(), changes).await?.kept);
        let cause = undo.cause();
        events.push(Event::Restored { cause, saved: saved.clone(), changes: summary, kept });
        // What still differs is a person's edit, or a path that had to stay.
        if let Some(look) = Box::pin(self.compare(action, Some(undo.target()), false)).await? {
            events.extend(look.event(Actor::Outsider));
        }
        Ok(())
    }

    async fn changes_to_undo(&self, action: &Action, undo: &Undo) -> Result<Vec<Change>> {
        let mut changes = self.required_workspace()?.diff(undo.from(), undo.target()).await?;
        if undo.is_only_of_protected() {
            let protected = self.protected(action);
            changes.retain(|change| protected.is_touched_by(change));
        }
        Ok(changes)
    }

    async fn save(&self, needed: &[SnapshotId], services: &[Service]) -> Result<SnapshotId> {
        let ignored = service_paths(services)?;
        let request = ScanRequest::default().ignoring(&ignored).needing(needed);
        Ok(self.required_workspace()?.snapshot(&request).await?.snapshot)
    }

    /// Makes `changes`, and no others, so that what else a person has edited survives.
    async fn restore(
        &self,
        saved: &SnapshotId,
        target: &SnapshotId,
        mut changes: Vec<Change>,
    ) -> Result<Restored> {
        let paths: Vec<PathBuf> = changes.iter().map(|change| change.path().to_owned()).collect();
        let request = RestoreRequest::new(saved, target).limited_to(&paths);
        let kept = self.required_workspace()?.restore(&request).await?;
        let stayed: HashSet<&Path> = kept.iter().map(|path| Path::new(path.path())).collect();
        changes.retain(|change| !stayed.contains(change.path()));
        Ok(Restored { changes, kept })
    }
}

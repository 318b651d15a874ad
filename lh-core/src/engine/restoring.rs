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
    Actor, Change, ChangeKind, DiffSummary, Error, Event, LeftOut, RestoreCause, RestoreRequest,
    Result, Scan, ScanRequest, SnapshotId, UnheldUndo, UnheldUndone,
};

/// What a restore did.
#[derive(Default)]
pub(super) struct Restored {
    pub(super) changes: Vec<Change>,
    /// The paths that had to stay as they were.
    pub(super) kept: Vec<LeftOut>,
    pub(super) unheld: UnheldUndone,
}

/// What to do once the present files are saved.
pub(super) struct RestorePlan {
    /// The record that names the saved snapshot.
    pub(super) event: Event,
    pub(super) changes: Vec<Change>,
    pub(super) unheld: Option<UnheldUndo>,
}

/// Restores `target` outside the loop. `plan` is given the scan that saved the files, and may still refuse.
/// If a crash cuts it short, the record leads a resume to finish it.
pub(super) async fn save_record_restore(
    ledger: &mut Ledger,
    session: &Session,
    target: &SnapshotId,
    plan: impl AsyncFnOnce(Scan) -> Result<RestorePlan>,
) -> Result<(SnapshotId, Restored)> {
    let state = ledger.state();
    let mut needed = state.needed_snapshots();
    needed.push(target.clone());
    let ignored = service_paths(state.plan().services())?;
    let request = ScanRequest::default().ignoring(&ignored).needing(&needed);
    let workspace = session.required_workspace()?;
    let scan = workspace.snapshot(&request.since(state.files().mark())).await?;
    let saved = scan.snapshot.clone();
    let plan = plan(scan).await?;
    ledger.record(plan.event)?;
    ledger.commit().await?;
    let mut unheld = UnheldUndone::default();
    if let Some(request) = &plan.unheld {
        unheld = workspace.undo_unheld(request).await?;
    }
    if !unheld.is_empty() {
        ledger.record(Event::UnheldRestored { undone: Box::new(unheld.clone()) })?;
        ledger.commit().await?;
    }
    let restored = session.restore(&saved, target, plan.changes).await?;
    Ok((saved, Restored { unheld, ..restored }))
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
        } else {
            self.stop_services_writing(action, &paths_of(&changes)).await?;
        }
        Ok(Event::Saved { snapshot: self.scan(action, false).await?.snapshot })
    }

    /// A file that is open for writing is not restored, which must not shield the run's own services.
    pub(super) async fn stop_services_writing(
        &self,
        action: &Action,
        paths: &[PathBuf],
    ) -> Result<()> {
        if !action.services.is_empty()
            && !self.required_workspace()?.open_for_writing(paths).await?.is_empty()
        {
            self.services.stop().await;
        }
        Ok(())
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
        // First, so that a folder which the work made is empty by the time that it has to go.
        let spans = &undo.since_base().unheld_work;
        if !spans.is_empty() {
            let request = UnheldUndo::new(spans.clone()).for_rollback();
            let undone = self.required_workspace()?.undo_unheld(&request).await?;
            if !undone.is_empty() {
                events.push(Event::UnheldRestored { undone: Box::new(undone) });
            }
        }

        let adopted = self.adopted_edits(undo).await?;
        let later = self.later_edits(action, undo, saved).await?;
        let mut changes = self.changes_to_undo(action, undo).await?;
        changes.retain(|it| !adopted.contains(it.path()) && !later.contains(it.path()));
        let restored = self.restore(saved, undo.target(), changes).await?;
        events.push(Event::Restored {
            cause: undo.cause(),
            saved: saved.clone(),
            changes: DiffSummary::of(&restored.changes),
            kept: bounded(restored.kept),
        });
        // What still differs is a person's edit, or a path that had to stay.
        if let Some(mut look) = Box::pin(self.compare(action, Some(undo.target()), false)).await? {
            look.excuse(&adopted);
            events.extend(look.event(Actor::Outsider));
        }
        Ok(())
    }

    /// The paths that a person changed while the work that is rolled back awaited its verdict.
    async fn adopted_edits(&self, undo: &Undo) -> Result<HashSet<PathBuf>> {
        let mut paths = HashSet::new();
        for (before, after) in &undo.since_base().edits {
            paths.extend(paths_of(&self.required_workspace()?.diff(before, after).await?));
        }
        Ok(paths)
    }

    /// The files that someone has saved since the restore was decided on.
    async fn later_edits(
        &self,
        action: &Action,
        undo: &Undo,
        saved: &SnapshotId,
    ) -> Result<HashSet<PathBuf>> {
        let may_be_a_persons = match undo.cause() {
            RestoreCause::Rollback | RestoreCause::GoingBack => true,
            RestoreCause::Judge => action.services.is_empty(),
            RestoreCause::Unconfirmed | RestoreCause::Requested => false,
        };
        if !may_be_a_persons || saved == undo.from() {
            return Ok(HashSet::new());
        }
        let services = service_paths(&action.services)?;
        let mut changes = self.required_workspace()?.diff(undo.from(), saved).await?;
        // A restore that was cut short leaves files deleted and folders unfinished.
        changes.retain(|change| {
            change.kind() != ChangeKind::Deleted
                && !change.is_folder()
                && !services.is_touched_by(change)
        });
        Ok(paths_of(&changes).into_iter().collect())
    }

    async fn changes_to_undo(&self, action: &Action, undo: &Undo) -> Result<Vec<Change>> {
        let mut changes = self.required_workspace()?.diff(undo.from(), undo.target()).await?;
        if undo.is_only_of_protected() {
            let protected = self.protected(action);
            changes.retain(|change| protected.is_touched_by(change));
        }
        Ok(changes)
    }

    /// Makes `changes`, and no others, so that what else a person has edited survives.
    async fn restore(
        &self,
        saved: &SnapshotId,
        target: &SnapshotId,
        mut changes: Vec<Change>,
    ) -> Result<Restored> {
        let paths = paths_of(&changes);
        let request = RestoreRequest::new(saved, target).limited_to(&paths);
        let kept = self.required_workspace()?.restore(&request).await?;
        let stayed: HashSet<&Path> = kept.iter().map(|path| Path::new(path.path())).collect();
        changes.retain(|change| !stayed.contains(change.path()));
        Ok(Restored { changes, kept, unheld: UnheldUndone::default() })
    }
}

fn paths_of(changes: &[Change]) -> Vec<PathBuf> {
    changes.iter().map(|change| change.path().to_owned()).collect()
}

//! Looks at the workspace after each action, and restores it: guarantees 4 and 6.

use std::path::PathBuf;

use super::Session;
use crate::state::Undo;
use crate::{
    Action, Actor, Change, ChangeKind, DiffSummary, Error, Event, LeftOut, Observation, PathSet,
    RestoreCause, RestoreRequest, Result, ScanRequest, SnapshotId, Sweep, Workspace,
};

const MAX_LEFT_OUT: usize = 100;

/// What a look at the workspace found.
pub(super) struct Look {
    observation: Observation,
    changes: Vec<Change>,
    is_news: bool,
}

impl Look {
    /// Who made the changes that were found after a judge's call.
    ///
    /// Confinement stops every write but a change of permissions.
    pub(super) fn author(&self, judge_was_confined: bool) -> Actor {
        let beyond_judge =
            self.changes.iter().any(|change| change.kind() != ChangeKind::Permissions);
        if judge_was_confined && beyond_judge { Actor::Outsider } else { Actor::Judge }
    }

    /// The changes that are more than new by-products.
    pub(super) fn alterations(&self) -> DiffSummary {
        DiffSummary::of(self.changes.iter().filter(|change| change.kind() != ChangeKind::Added))
    }

    pub(super) fn event(self, by: Actor) -> Option<Event> {
        self.is_news.then(|| self.event_anyway(by))
    }

    pub(super) fn event_anyway(self, by: Actor) -> Event {
        Event::Observed { by, observation: Box::new(self.observation) }
    }
}

impl Session {
    /// Looks at what an executor left, or at what was there before the run took over.
    pub(super) async fn look(&self, action: &Action) -> Result<Option<Look>> {
        self.compare(action, action.snapshot.as_ref(), false).await
    }

    /// Looks at what a judge left. What services write goes on all the time, and is not the judge's.
    pub(super) async fn look_after_judge(&self, action: &Action) -> Result<Option<Look>> {
        self.compare(action, action.snapshot.as_ref(), true).await
    }

    pub(super) async fn save(&self, action: &Action) -> Result<Event> {
        let services = service_paths(action)?;
        let scan = self
            .required_workspace()?
            .snapshot(&ScanRequest::default().ignoring(&services))
            .await?;
        Ok(Event::Saved { snapshot: scan.snapshot })
    }

    pub(super) async fn restore(
        &self,
        action: &Action,
        undo: &Undo,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let workspace = self.required_workspace()?;
        let Undo { cause, from, target, saved } = undo;
        let saved = saved
            .as_ref()
            .ok_or_else(|| Error::other("nothing may be restored before it is saved"))?;
        let services = service_paths(action)?;
        let mut changes = workspace.diff(from, target).await?;
        changes.retain(|change| match cause {
            RestoreCause::Rollback => true,
            RestoreCause::Judge => !self.is_service_write(change, &services),
            RestoreCause::Unconfirmed => self.is_protected(change),
        });
        let paths: Vec<PathBuf> = changes.iter().map(|change| change.path().to_owned()).collect();
        let kept = bounded(
            workspace.restore(&RestoreRequest::new(saved, target).limited_to(&paths)).await?,
        );
        events.push(Event::Restored {
            cause: *cause,
            saved: saved.clone(),
            changes: DiffSummary::of(&changes),
            kept,
        });
        let remains = self.compare(action, Some(target), true).await?;
        events.extend(remains.and_then(|look| look.event(Actor::Outsider)));
        Ok(())
    }

    pub(super) fn confines(&self) -> bool {
        match (&self.shared.environment, &self.shared.folder) {
            (Some(environment), Some(folder)) => environment.confines(folder),
            _ => false,
        }
    }

    async fn compare(
        &self,
        action: &Action,
        with: Option<&SnapshotId>,
        spare_services: bool,
    ) -> Result<Option<Look>> {
        if let Some(environment) = &self.shared.environment {
            environment.sweep(&Sweep::after_call(&self.shared.run)).await?;
        }
        let Some(workspace) = &self.workspace else { return Ok(None) };
        let services = service_paths(action)?;
        let scan = workspace.snapshot(&ScanRequest::default().ignoring(&services)).await?;
        let mut changes = match with {
            Some(known) if *known != scan.snapshot => workspace.diff(known, &scan.snapshot).await?,
            _ => Vec::new(),
        };
        changes.retain(|change| !(spare_services && self.is_service_write(change, &services)));
        let is_news = !changes.is_empty() || !scan.left_out.is_empty() || scan.head != action.head;
        let observation = Observation {
            snapshot: scan.snapshot,
            changes: DiffSummary::of(&changes),
            protected: DiffSummary::of(changes.iter().filter(|change| self.is_protected(change))),
            left_out: bounded(scan.left_out),
            head: scan.head,
        };
        Ok(Some(Look { observation, changes, is_news }))
    }

    fn is_protected(&self, change: &Change) -> bool {
        self.protected.contains(change.path(), change.is_folder())
    }

    fn is_service_write(&self, change: &Change, services: &PathSet) -> bool {
        services.contains(change.path(), change.is_folder()) && !self.is_protected(change)
    }

    fn required_workspace(&self) -> Result<&dyn Workspace> {
        self.workspace.as_deref().ok_or_else(|| Error::invalid("this harness has no workspace"))
    }
}

fn service_paths(action: &Action) -> Result<PathSet> {
    if action.services.is_empty() {
        return Ok(PathSet::default());
    }
    PathSet::new(action.services.iter().flat_map(|service| service.writes()))
}

fn bounded(mut paths: Vec<LeftOut>) -> Vec<LeftOut> {
    if paths.len() > MAX_LEFT_OUT {
        let more = paths.len() - (MAX_LEFT_OUT - 1);
        paths.truncate(MAX_LEFT_OUT - 1);
        paths.insert(0, LeftOut::new(format!("{more} paths"), "too many to list"));
    }
    paths
}

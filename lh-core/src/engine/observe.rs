//! Looks at the workspace after each action, which guarantee 4 rests on.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Session;
use super::session::sweep;
use crate::patience::patiently;
use crate::policy::{Action, blame};
use crate::{
    Actor, Change, ChangeKind, DiffSummary, Error, ErrorKind, Event, LeftOut, Observation, PathSet,
    Result, Scan, ScanRequest, Service, SnapshotId, Sweep, Workspace,
};

const MAX_LEFT_OUT: usize = 100;
/// A scan may take as long as a check, and never needs to be quicker than this.
const MIN_SCAN_TIMEOUT: Duration = Duration::from_mins(1);

/// What a look at the workspace found.
pub(super) struct Look {
    observation: Observation,
    /// The changes that no service accounts for. A service's are by-products of using it.
    unexplained: Vec<Change>,
    is_news: bool,
}

impl Look {
    pub(super) fn snapshot(&self) -> &SnapshotId {
        &self.observation.snapshot
    }

    pub(super) fn observation(&self) -> &Observation {
        &self.observation
    }

    pub(super) fn unexplained(&self) -> &[Change] {
        &self.unexplained
    }

    /// Adds what an `earlier` look, which is not on record, newly left out. No scan says that twice.
    pub(super) fn after(mut self, earlier: Option<Self>) -> Self {
        let mut left_out = earlier.map(|look| look.observation.left_out).unwrap_or_default();
        left_out.append(&mut self.observation.left_out);
        self.is_news |= !left_out.is_empty();
        self.observation.left_out = bounded(left_out);
        self
    }

    /// Whether nothing but `file` has changed, services' by-products aside.
    pub(super) fn is_only_of(&self, file: &Path) -> bool {
        self.unexplained.iter().all(|change| change.path() == file)
    }

    pub(super) fn into_observation(self) -> Box<Observation> {
        Box::new(self.observation)
    }

    pub(super) fn has_unusual_unheld_changes(&self) -> bool {
        self.observation.has_unusual_unheld_changes()
    }

    /// Every check and audit builds, so that is not worth naming.
    pub(super) fn without_tool_output(mut self) -> Self {
        self.observation.unheld.retain(|change| !change.is_routine());
        self
    }

    /// Takes the changes to `paths` as ones that the user has agreed to already.
    pub(super) fn excuse(&mut self, paths: &HashSet<PathBuf>) {
        let protected = self.observation.protected.first();
        if protected.iter().all(|change| paths.contains(change.path())) {
            self.observation.protected = DiffSummary::default();
        }
    }

    /// Who made the changes that were found after a judge's call.
    pub(super) fn author(&self, judge_was_confined: bool) -> Actor {
        blame::author(&self.unexplained, judge_was_confined)
    }

    /// The changes that are more than by-products.
    pub(super) fn alterations(&self) -> DiffSummary {
        blame::alterations(&self.unexplained)
    }

    /// The paths that no snapshot holds, and that are gone.
    pub(super) fn losses(&self) -> Vec<LeftOut> {
        self.observation.left_out.iter().filter(|path| path.is_gone()).cloned().collect()
    }

    /// Marks the changes as ones that a verifier may have made, if they are more than by-products.
    pub(super) fn suspect_verifier(&mut self) {
        self.observation.after_audit = !self.alterations().is_empty();
    }

    /// The commit that git's HEAD names.
    pub(super) fn head(&self) -> Option<&str> {
        self.observation.head.as_deref()
    }

    pub(super) fn event(self, by: Actor) -> Option<Event> {
        self.is_news.then(|| self.event_anyway(by))
    }

    pub(super) fn event_anyway(mut self, by: Actor) -> Event {
        if by == Actor::Judge {
            self = self.without_tool_output();
        }
        Event::Observed { by, observation: Box::new(self.observation) }
    }
}

impl Session {
    /// Compares the workspace, if there is one, with the run's snapshot.
    pub(super) async fn look(&self, action: &Action) -> Result<Option<Look>> {
        self.glance(action, false).await
    }

    /// A look that may be a quick one, if the action could not write and no service runs.
    pub(super) async fn glance(&self, action: &Action, was_confined: bool) -> Result<Option<Look>> {
        if self.shared.workspace.is_none() && self.shared.environment.is_none() {
            return Ok(None);
        }
        let was_read_only = was_confined && action.services.is_empty();
        Box::pin(self.compare(action, action.snapshot.as_ref(), was_read_only)).await
    }

    pub(super) fn confines(&self) -> bool {
        match (&self.shared.environment, &self.shared.folder) {
            (Some(environment), Some(folder)) => environment.confines(folder),
            _ => false,
        }
    }

    pub(super) async fn compare(
        &self,
        action: &Action,
        with: Option<&SnapshotId>,
        was_read_only: bool,
    ) -> Result<Option<Look>> {
        if let Some(environment) = &self.shared.environment {
            sweep(&**environment, &Sweep::after_call(&self.shared.run)).await?;
        }
        let Some(workspace) = &self.shared.workspace else { return Ok(None) };
        let services = service_paths(&action.services)?;
        let protected = self.protected(action);
        let mut scan = self.scan(action, was_read_only).await?;
        if action.head.is_some() && scan.head.is_none() {
            scan.left_out.push(LeftOut::new(".git", "gone, or its HEAD names no commit any more"));
        }
        let mut changes = match with {
            Some(known) if *known != scan.snapshot => workspace.diff(known, &scan.snapshot).await?,
            _ => Vec::new(),
        };
        let is_news = !changes.is_empty()
            || !scan.left_out.is_empty()
            || scan.head != action.head
            || scan.mark > action.mark;
        let observation = Observation {
            snapshot: scan.snapshot,
            changes: DiffSummary::of(&changes),
            protected: DiffSummary::of(
                changes.iter().filter(|change| protected.is_touched_by(change)),
            ),
            left_out: bounded(scan.left_out),
            head: scan.head,
            after_audit: false,
            unheld: scan.unheld,
            mark: scan.mark,
        };
        let named = named_service_paths(action)?;
        changes.retain(|change| {
            let declared = if change.kind() == ChangeKind::Added { &services } else { &named };
            !declared.is_touched_by(change) || protected.is_touched_by(change)
        });
        Ok(Some(Look { observation, unexplained: changes, is_news }))
    }

    pub(super) async fn scan(&self, action: &Action, was_read_only: bool) -> Result<Scan> {
        let services = service_paths(&action.services)?;
        let mut held = PathSet::default();
        if !action.held.is_empty() {
            held = PathSet::protecting(&action.held)?
                .ignoring_case(self.shared.protected.ignores_case());
        }
        let request = ScanRequest::default()
            .ignoring(&services)
            .holding(&held)
            .needing(&action.needed)
            .since(action.mark)
            .with_read_only(was_read_only);
        let limit = action.left.check_timeout().max(MIN_SCAN_TIMEOUT);
        let workspace = self.required_workspace()?;
        let scan = tokio::time::timeout(limit, patiently(|| workspace.snapshot(&request))).await;
        let mut scan = scan.unwrap_or_else(|_| {
            let limit = humantime::format_duration(limit);
            let why = format!(
                "a snapshot of the workspace did not end in {limit}: look for a hung mount or an enormous file in it, or raise the check timeout, then resume"
            );
            Err(Error::new(ErrorKind::Timeout, why))
        })?;
        scan.unheld.truncate(MAX_LEFT_OUT);
        Ok(scan)
    }

    pub(super) fn required_workspace(&self) -> Result<&dyn Workspace> {
        self.shared
            .workspace
            .as_deref()
            .ok_or_else(|| Error::invalid("this harness has no workspace"))
    }
}

pub(super) fn service_paths(services: &[Service]) -> Result<PathSet> {
    if services.is_empty() {
        return Ok(PathSet::default());
    }
    PathSet::new(services.iter().flat_map(|service| service.writes()))
}

/// A held file is a service's to change only if its `writes` name it, and `*` names nothing.
fn named_service_paths(action: &Action) -> Result<PathSet> {
    if action.services.is_empty() {
        return Ok(PathSet::default());
    }
    let globs = action.services.iter().flat_map(|service| service.writes());
    PathSet::new(globs.filter(|glob| glob.contains(char::is_alphanumeric)))
}

pub(super) fn bounded(mut paths: Vec<LeftOut>) -> Vec<LeftOut> {
    if paths.len() > MAX_LEFT_OUT {
        let more = paths.len() - (MAX_LEFT_OUT - 1);
        paths.truncate(MAX_LEFT_OUT - 1);
        paths.insert(0, LeftOut::new(format!("{more} paths"), "too many to list"));
    }
    paths
}

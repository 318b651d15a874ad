//! What changes in the workspace while checks run: looks at it, puts it back between them, and
//! keeps what turns out to be a person's. `policy::authorship` decides whose a change is.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Session;
use super::observe::Look;
use crate::policy::Action;
use crate::policy::authorship::{Inquiry, Sample, Trial};
use crate::sync::lock;
use crate::{
    Actor, Branch, CallContext, Change, ChangeKind, DiffSummary, Event, LeftOut, RestoreRequest,
    Result, SnapshotId,
};

/// After this long, a time that a check writes to the second cannot be the same again.
const CLOCK_TICK: Duration = Duration::from_millis(1100);

pub(super) struct Leftovers<'a> {
    session: &'a Session,
    action: &'a Action,
    /// The latest look. It also has what the earlier ones newly left out.
    look: Option<Look>,
    /// The new paths that earlier checks made, which later ones may use.
    carried: HashSet<PathBuf>,
    /// About the check that is being run.
    inquiry: Inquiry,
    /// What its latest run changed, and the snapshot of that.
    changes: Vec<Change>,
    left: Option<SnapshotId>,
    /// What its latest trial in a copy left.
    tried: Option<SnapshotId>,
    /// Whether a change that may be a person's has been put back.
    has_displaced: bool,
}

impl<'a> Leftovers<'a> {
    pub(super) fn new(session: &'a Session, action: &'a Action) -> Self {
        Self {
            session,
            action,
            look: None,
            carried: HashSet::new(),
            inquiry: Inquiry::default(),
            changes: Vec::new(),
            left: None,
            tried: None,
            has_displaced: false,
        }
    }

    pub(super) fn of_latest_run(&self) -> &[Change] {
        &self.changes
    }

    pub(super) fn needs_another_run(&self) -> bool {
        self.inquiry.needs_another_run()
    }

    /// Whether someone else has changed the files, and no further run could tell more.
    pub(super) fn has_settled_on_edits(&self) -> bool {
        self.inquiry.has_found_edits() && !self.inquiry.needs_another_run()
    }

    /// Looks at what a run of `command` has left.
    pub(super) async fn examine(&mut self, command: &str) -> Result<()> {
        self.look_again().await?;
        let (Some(look), Some(before)) = (&self.look, &self.action.snapshot) else { return Ok(()) };
        let workspace = self.session.required_workspace()?;
        let after = look.snapshot().clone();
        let is_this_checks = |change: &&Change| !self.carried.contains(change.path());
        self.changes = look.unexplained().iter().filter(is_this_checks).cloned().collect();
        let mut unlike_previous = HashSet::new();
        if let Some(previous) = self.left.replace(after.clone()) {
            unlike_previous = self.differing(&previous, &after).await?;
        }
        let sample = Sample { before, after: &after, changes: &self.changes, unlike_previous };
        let habits = &self.session.habits;
        self.inquiry.weigh(&sample, lock(habits).entry(command.to_owned()).or_default());

        // The check's processes have ended, so whoever still writes to a file is someone else.
        let doubtful = self.paths_where(|change| self.inquiry.is_doubtful(change.path()));
        if !doubtful.is_empty() {
            self.session.stop_services_writing(self.action, &doubtful).await?;
            for path in workspace.open_for_writing(&doubtful).await? {
                self.inquiry.concede(&path, &after);
            }
        }
        Ok(())
    }

    /// A copy of the files that the latest run began with, and its snapshot.
    pub(super) async fn copy_for_trial(&self, cx: &CallContext) -> Result<(Branch, SnapshotId)> {
        if self.inquiry.suspects_clock() {
            tokio::time::sleep(CLOCK_TICK).await;
        }
        let copy = Branch::of(cx, self.left.as_ref()).await?;
        copy.bring(self.action.snapshot.as_ref(), &self.paths_where(|_| true)).await?;
        let before = copy.snapshot().await?;
        Ok((copy, before))
    }

    /// Looks at what `command` has left in a copy that was as `before`.
    pub(super) async fn examine_trial(
        &mut self,
        command: &str,
        copy: &Branch,
        before: &SnapshotId,
    ) -> Result<()> {
        let Some(real) = self.action.snapshot.clone().zip(self.left.clone()) else { return Ok(()) };
        let after = copy.snapshot().await?;
        let mut trial = Trial {
            changes: self.session.required_workspace()?.diff(before, &after).await?,
            unlike_real: self.differing(&real.1, &after).await?,
            unlike_previous: None,
        };
        if let Some(previous) = self.tried.replace(after.clone()) {
            trial.unlike_previous = Some(self.differing(&previous, &after).await?);
        }
        let habits = &self.session.habits;
        self.inquiry.weigh_trial(&trial, real, lock(habits).entry(command.to_owned()).or_default());
        Ok(())
    }

    async fn differing(&self, one: &SnapshotId, other: &SnapshotId) -> Result<HashSet<PathBuf>> {
        let differences = self.session.required_workspace()?.diff(one, other).await?;
        Ok(differences.iter().map(|change| change.path().to_owned()).collect())
    }

    /// Whether the checks have changed ignored files, which nothing puts back.
    pub(super) fn have_changed_unheld(&self) -> bool {
        self.look.as_ref().is_some_and(Look::has_unusual_unheld_changes)
    }

    /// Removes what the checks have made too, for another pass over them all.
    pub(super) async fn clear_for_next_pass(&mut self) -> Result<()> {
        let mut paths = self.paths_where(|_| true);
        paths.extend(self.carried.drain());
        self.changes.clear();
        self.put_back(&paths).await
    }

    /// Takes the workspace back to where the latest run began.
    pub(super) async fn clear_for_rerun(&mut self) -> Result<()> {
        self.has_displaced |= self.inquiry.needs_another_run();
        self.tried = None;
        if self.inquiry.suspects_clock() {
            tokio::time::sleep(CLOCK_TICK).await;
        }
        let inquiry = &self.inquiry;
        let paths =
            self.paths_where(|it| inquiry.is_own(it.path()) || inquiry.is_doubtful(it.path()));
        self.put_back(&paths).await
    }

    /// Puts back what the previous check altered, and any protected path that it made.
    pub(super) async fn clear_for_next_check(&mut self) -> Result<()> {
        let protected = self.session.protected(self.action);
        let carries_over = |change: &Change| {
            change.kind() == ChangeKind::Added && !protected.is_touched_by(change)
        };
        self.carried.extend(self.paths_where(carries_over));
        let paths = self.paths_where(|change| !carries_over(change));
        self.put_back(&paths).await?;
        if !self.inquiry.has_found_edits() {
            self.inquiry = Inquiry::default();
        }
        self.changes.clear();
        self.left = None;
        self.tried = None;
        Ok(())
    }

    /// Gives the record of what the checks have left. If a person's edit is among it, or may be,
    /// only that stays in the workspace.
    pub(super) async fn settle(mut self, has_finished: bool) -> Result<Option<Event>> {
        if has_finished && self.look.is_some() {
            return Ok(self.look.and_then(|look| look.event(Actor::Judge)));
        }
        self.look_again().await?;
        let Some(look) = &self.look else { return Ok(None) };

        // A run must not stop with a protected path changed, so there doubt goes against the edit.
        let protected = self.session.protected(self.action);
        let is_settled = self.has_settled_on_edits();
        let may_stay = |path: &Path| is_settled || !protected.contains(path, false);
        let mut staying: HashSet<PathBuf> = HashSet::new();
        for change in look.unexplained() {
            let path = change.path();
            let is_checks = self.carried.contains(path) || self.inquiry.is_own(path);
            if !is_checks && !change.is_by_product() && may_stay(path) {
                staying.insert(path.to_owned());
            }
        }
        let mut returning: BTreeMap<SnapshotId, Vec<PathBuf>> = BTreeMap::new();
        for (path, version) in self.inquiry.possible_edits() {
            if self.has_displaced && !staying.contains(path) && may_stay(path) {
                returning.entry(version.clone()).or_default().push(path.clone());
            }
        }
        if staying.is_empty() && returning.is_empty() {
            return Ok(self.look.and_then(|look| look.event(Actor::Judge)));
        }

        let workspace = self.session.required_workspace()?;
        let mut leaving = Vec::new();
        if let Some(before) = &self.action.snapshot {
            let all = workspace.diff(before, look.snapshot()).await?;
            leaving.extend(all.iter().map(|change| change.path().to_owned()));
        }
        leaving.retain(|path| !staying.contains(path));
        self.put_back(&leaving).await?;
        for (version, paths) in returning {
            self.look_again().await?;
            if let Some(look) = &self.look {
                let request = RestoreRequest::new(look.snapshot(), &version).limited_to(&paths);
                workspace.restore(&request).await?;
            }
        }
        self.look_again().await?;
        Ok(self.look.and_then(|look| look.without_tool_output().event(Actor::Outsider)))
    }

    fn paths_where(&self, is_wanted: impl Fn(&Change) -> bool) -> Vec<PathBuf> {
        let wanted = self.changes.iter().filter(|change| is_wanted(change));
        wanted.map(|change| change.path().to_owned()).collect()
    }

    async fn look_again(&mut self) -> Result<()> {
        let look = self.session.look(self.action).await?;
        let earlier = self.look.take();
        self.look = look.map(|look| look.after(earlier));
        Ok(())
    }

    /// Guarantees 5 and 6: saves, records that, and only then restores `paths`.
    async fn put_back(&mut self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        // A service must not go on with files that are swapped under it.
        if !self.action.services.is_empty() {
            self.session.services.stop().await;
            self.look_again().await?;
        }
        let (Some(look), Some(target)) = (&self.look, &self.action.snapshot) else { return Ok(()) };
        let saved = look.snapshot();
        let workspace = self.session.required_workspace()?;
        let wanted: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let mut changes = workspace.diff(target, saved).await?;
        changes.retain(|change| wanted.contains(change.path()));
        let event = Event::PuttingBack {
            saved: saved.clone(),
            changes: DiffSummary::of(&changes),
            in_doubt: self.inquiry.needs_another_run(),
        };
        self.session.recorder.record(event).await?;
        let kept = workspace.restore(&RestoreRequest::new(saved, target).limited_to(paths)).await?;

        // No later run would be about the snapshot, so the file has to be adopted as it is.
        let kept: HashSet<&Path> = kept.iter().map(LeftOut::path).map(Path::new).collect();
        for change in &changes {
            if change.kind() != ChangeKind::Added && kept.contains(change.path()) {
                self.inquiry.concede(change.path(), saved);
            }
        }
        Ok(())
    }
}

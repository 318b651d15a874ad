//! Removes worktrees that hold nothing of anyone's. Branches always stay.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::program::{entries, path_of, words};
use super::worktree::{Details, UNCLAIMED, Worktree};
use crate::local::Local;
use crate::runs::gc::size_of_files;
use crate::{CaveatKind, GitBranch, Home, Result, State, Status, TaskStatus};

/// No setup takes this long, so no run is about to begin there.
const UNCLAIMED_FOR: Duration = Duration::from_hours(24);

impl Worktree {
    /// Removes a worktree in which no run has begun, as when its start was refused.
    pub async fn discard(&self) {
        if self.details.place.join(UNCLAIMED).exists() {
            // What stays is garbage, and is collected as such.
            let _ = self.remove().await;
        }
    }

    async fn remove(&self) -> Result<()> {
        let Details { place, top, repository, .. } = &self.details;
        if repository.is_dir() {
            let git = self.git_in(place).with_variable("GIT_DIR", repository);
            self.remove_clean_checkouts(&git).await;
            // Git then has only its own record to drop. It has none if the making failed early.
            if top.exists() {
                fs::remove_dir_all(top)?;
            }
            git.ask(words!["worktree", "remove", "--force", "--force", top], &[]).await?;
        }
        Ok(fs::remove_dir_all(place)?)
    }

    /// What would be lost with it, of a run that did nothing after `ended`.
    async fn holds(&self, state: &State, ended: SystemTime) -> Result<Option<&'static str>> {
        let Details { place, top, .. } = &self.details;
        if !top.starts_with(place) {
            return Ok(Some("it is in a folder of your choosing"));
        }
        if state.commits_made().next().is_some() && !state.is_on_branch() {
            return Ok(Some("it has commits that the branch lacks"));
        }
        let has = |kind| state.caveats().iter().any(|caveat| caveat.kind() == kind);
        let is_all_ignored = state.commits_made().next().is_none() && has(CaveatKind::Unheld);
        let is_complete = state.ending().is_some_and(|(status, _)| status == Status::Complete);
        let has_done_task = state.tasks().iter().any(|task| task.status() == TaskStatus::Done);
        if (is_complete || has_done_task) && (is_all_ignored || has(CaveatKind::NotOnBranch)) {
            return Ok(Some("it has verified work that no commit holds"));
        }
        let git_folder = self.git_folder()?;
        let git = self
            .git_in(top)
            .with_variable("GIT_DIR", &git_folder)
            .with_variable("GIT_WORK_TREE", top);
        let status = words!["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let status = git.bytes(status, &[]).await?;
        let changed =
            entries(&status).filter_map(|entry| entry.get(3..)).map(|path| top.join(path_of(path)));
        // The ledger's clock is in milliseconds.
        let is_later = |path: PathBuf| modified(&path) > Some(ended + Duration::from_millis(1));
        if changed.chain([git_folder.join("HEAD")]).any(is_later) {
            return Ok(Some("someone has worked in it since the run"));
        }
        let commit = state.commit().unwrap_or(self.branch.base());
        let raw = git.text(words!["diff-tree", "-r", "--raw", self.branch.base(), commit]).await?;
        if raw.lines().any(|line| line.split(' ').nth(1) == Some("160000")) {
            return Ok(Some("it may have the only copy of a submodule's commit"));
        }
        Ok(None)
    }
}

/// Removes a run's worktree, and gives the bytes freed. Or gives it with the reason why it stays.
pub(crate) async fn remove_worktree_of(
    home: &Home,
    state: &State,
    ended: SystemTime,
    is_dry_run: bool,
) -> Result<std::result::Result<u64, (PathBuf, String)>> {
    let Some(branch) = state.setup().branch() else { return Ok(Ok(0)) };
    // Another program's committer looks after its own files.
    let Ok(details) = Details::of(branch) else { return Ok(Ok(0)) };
    let worktree = Worktree::new(home, branch.clone(), details, Local::new())?;
    let Details { place, top, .. } = &worktree.details;
    if !place.exists() {
        return Ok(Ok(0));
    }
    if top.exists() {
        match worktree.holds(state, ended).await {
            Ok(None) => {}
            Ok(Some(why)) => return Ok(Err((top.clone(), why.to_owned()))),
            Err(error) => return Ok(Err((top.clone(), error.to_string()))),
        }
    }
    let bytes = size_of_files(place);
    if !is_dry_run && let Err(error) = worktree.remove().await {
        return Ok(Err((top.clone(), error.to_string())));
    }
    Ok(Ok(bytes))
}

/// Removes the worktrees of starts that were cut short, and gives the bytes freed.
pub(crate) async fn remove_unclaimed(home: &Home, is_dry_run: bool) -> Result<u64> {
    let mut bytes = 0;
    for entry in fs::read_dir(home.worktrees_folder()).into_iter().flatten().flatten() {
        let marker = entry.path().join(UNCLAIMED);
        if modified(&marker).and_then(|time| time.elapsed().ok()) < Some(UNCLAIMED_FOR) {
            continue;
        }
        let Ok(Some(details)) = crate::files::read_json::<Details>(&marker) else { continue };
        // A folder of the user's choosing is theirs to remove.
        if entry.path().canonicalize()? != details.place || !details.top.starts_with(&details.place)
        {
            continue;
        }
        bytes += size_of_files(&details.place);
        if !is_dry_run {
            Worktree::new(home, GitBranch::new("", "", ""), details, Local::new())?
                .remove()
                .await?;
        }
    }
    Ok(bytes)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|it| it.modified()).ok()
}

use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::Rights;
use crate::sync::lock;
use crate::{
    CallContext, Change, ChangeKind, CommandGroup, Error, LeftOut, RestoreRequest, Result, Scan,
    ScanRequest, SnapshotId, Sweep, Usage, Workspace, WorkspaceCopy,
};

/// A copy of the workspace, which goes when it is dropped. Its commands can use the dependencies
/// that snapshots leave out, if the environment [furnishes](crate::Environment::furnish) copies.
///
/// It dereferences to a [`CallContext`] whose folder is the copy.
pub struct Branch {
    call: CallContext,
    copy: Box<dyn Workspace>,
    start: SnapshotId,
}

/// What a [`Branch`] changed.
#[derive(Clone, Debug)]
pub struct BranchWork {
    start: SnapshotId,
    snapshot: SnapshotId,
    changes: Vec<Change>,
    left_out: Vec<LeftOut>,
}

impl BranchWork {
    /// The paths that differ from what the branch began with.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// New and changed paths that no snapshot holds, and that a merge therefore lacks.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    /// Whether both changed one file, or one took away a folder that the other needs.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let clash = |mine: &Change, theirs: &Change| {
            if mine.path() == theirs.path() {
                !(mine.is_folder() && mine == theirs)
            } else {
                let keeps_folder = mine.is_folder() && mine.kind() != ChangeKind::Deleted;
                theirs.path().starts_with(mine.path()) && !keeps_folder
            }
        };
        let any_clash = |one: &Self, other: &Self| {
            let by_path: HashMap<_, _> =
                one.changes.iter().map(|change| (change.path(), change)).collect();
            other.changes.iter().any(|theirs| {
                let mut above = theirs.path().ancestors().filter_map(|path| by_path.get(path));
                above.any(|mine| clash(mine, theirs))
            })
        };
        any_clash(self, other) || any_clash(other, self)
    }
}

impl Branch {
    pub(crate) async fn of(call: &CallContext, from: Option<&SnapshotId>) -> Result<Self> {
        let missing = || Error::invalid("branches need a workspace: give the harness one");
        let (workspace, from) = call.shared.workspace.as_ref().zip(from).ok_or_else(missing)?;
        let copy = workspace.branch(from).await?;
        let commands = CommandGroup::new();
        if let Some(environment) = &call.shared.environment {
            let left_out = workspace.left_out().await?;
            let bare = WorkspaceCopy::new(copy.root(), workspace.root(), &left_out);
            environment.furnish(&bare, &commands).await?;
        }
        let start = copy.snapshot(&ScanRequest::default()).await?.snapshot;
        let call = CallContext {
            branch: Some(Arc::new(BranchState {
                folder: copy.root().to_owned(),
                ..BranchState::default()
            })),
            shared: call.shared.clone(),
            protected: call.protected.clone(),
            approved: call.approved.clone(),
            snapshot: call.snapshot.clone(),
            start: call.start.clone(),
            trace: call.trace.clone(),
            rights: Rights::OfRole,
            commands: commands.into(),
            ..*call
        };
        Ok(Self { call, copy, start })
    }

    pub(crate) async fn bring(&self, from: Option<&SnapshotId>, paths: &[PathBuf]) -> Result<()> {
        let request = RestoreRequest::new(&self.start, from.unwrap_or(&self.start));
        self.copy.restore(&request.limited_to(paths)).await.map(drop)
    }

    /// Takes its files back to how they began.
    pub(crate) async fn reset(&self) -> Result<()> {
        let now = self.snapshot().await?;
        if now != self.start {
            self.copy.restore(&RestoreRequest::new(&now, &self.start)).await?;
        }
        Ok(())
    }

    /// Its files as they are now.
    pub(crate) async fn snapshot(&self) -> Result<SnapshotId> {
        Ok(self.work().await?.snapshot)
    }

    /// A check as it must read to test this copy. Planners often name the workspace by its full
    /// path, and not every system can show a copy there.
    pub fn redirect(&self, check: &str) -> String {
        match (self.original_folder().and_then(Path::to_str), self.copy.root().to_str()) {
            (Some(original), Some(copy)) => {
                let mut redirected = String::new();
                // `/src/app` is no part of `/src/app-old` or of `/home/src/app`.
                let is_in_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
                let mut rest = check;
                while let Some((before, after)) = rest.split_once(original) {
                    let is_whole = !before.ends_with(is_in_name) && !after.starts_with(is_in_name);
                    redirected.extend([before, if is_whole { copy } else { original }]);
                    rest = after;
                }
                redirected + rest
            }
            _ => check.to_owned(),
        }
    }

    /// What was spent in it.
    pub fn usage(&self) -> Usage {
        self.call.branch.as_ref().map(|place| *lock(&place.spent)).unwrap_or_default()
    }

    /// Saves what it holds now.
    pub async fn work(&self) -> Result<BranchWork> {
        let mut borrowed = Vec::new();
        if let Some(environment) = &self.call.shared.environment {
            environment.sweep(&Sweep::after_call(self.run())).await?;
            borrowed = environment.overlay_changes(self.commands()).await?.borrowed;
        }
        let Scan { snapshot, mut left_out, .. } =
            self.copy.snapshot(&ScanRequest::default()).await?;
        left_out.extend(borrowed.iter().map(|path| LeftOut::new(path, "ignored, and changed")));
        Ok(BranchWork {
            start: self.start.clone(),
            changes: self.copy.diff(&self.start, &snapshot).await?,
            snapshot,
            left_out,
        })
    }

    /// Brings saved work into the workspace, and returns the paths that had to stay as they were.
    ///
    /// A path that no longer is as the branch found it stays, so nothing unsaved is replaced.
    pub async fn merge(&self, work: &BranchWork) -> Result<Vec<LeftOut>> {
        let Some(workspace) = &self.call.shared.workspace else { return Ok(Vec::new()) };
        workspace.restore(&RestoreRequest::new(&self.start, &work.snapshot)).await
    }
}

impl CallContext {
    /// Brings in what a branch did in an earlier round, as [`Branch::merge`] does. Gives `None`,
    /// and changes nothing, if the work since then [conflicts](BranchWork::conflicts_with) with it.
    pub async fn merge_earlier(&self, work: &BranchWork) -> Result<Option<Vec<LeftOut>>> {
        let (Some(workspace), Some(now)) = (&self.shared.workspace, &self.snapshot) else {
            return Ok(None);
        };
        let changes = workspace.diff(&work.start, now).await?;
        let start = work.start.clone();
        let since = BranchWork { start, snapshot: now.clone(), changes, left_out: Vec::new() };
        if since.conflicts_with(work) {
            return Ok(None);
        }
        workspace.restore(&RestoreRequest::new(&work.start, &work.snapshot)).await.map(Some)
    }
}

impl Deref for Branch {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        &self.call
    }
}

/// What the calls in one branch have to themselves.
#[derive(Default)]
pub(crate) struct BranchState {
    pub(super) folder: PathBuf,
    pub(super) spent: Mutex<Usage>,
    pub(super) kept: super::Kept,
}

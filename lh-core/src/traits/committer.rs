use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{CallContext, Checkpoint, Result, SnapshotId, State, Verdict};

/// Keeps a run's checkpoints as commits on a git branch. The facade's `Worktree` is one.
///
/// A commit is made, then recorded, and only then put on the branch. So a crash at any moment
/// neither loses nor repeats one, as long as each call is safe to make again.
#[async_trait]
pub trait Committer: Send + Sync {
    /// The branch. It is stored with a new run.
    fn branch(&self) -> &GitBranch;

    /// Makes a commit of the checkpoint, and puts it on no branch.
    async fn commit(&self, cx: &CommitContext<'_>, checkpoint: &Checkpoint) -> Result<Commit>;

    /// Judges `snapshot` as a commit, which the goal must pass too: whether one can hold the work,
    /// and whether the user's `checks` pass in a clean checkout of it. A pass may have a minor
    /// defect, which says what the commit lacks and becomes a caveat.
    async fn try_out(
        &self,
        cx: &CommitContext<'_>,
        snapshot: &SnapshotId,
        checks: &[String],
    ) -> Result<Verdict>;

    /// Moves the branch. Gives the reason if it must stay where it is, as when someone else has
    /// moved it. The run then goes on, and cannot be complete until a later move succeeds.
    async fn move_branch(&self, cx: &CallContext, to: &BranchMove) -> Result<Option<String>>;
}

for_box_and_arc!(impl Committer {
    fn branch(&self) -> &GitBranch {
        (**self).branch()
    }
    async fn commit(&self, cx: &CommitContext<'_>, checkpoint: &Checkpoint) -> Result<Commit> {
        (**self).commit(cx, checkpoint).await
    }
    async fn try_out(
        &self,
        cx: &CommitContext<'_>,
        snapshot: &SnapshotId,
        checks: &[String],
    ) -> Result<Verdict> {
        (**self).try_out(cx, snapshot, checks).await
    }
    async fn move_branch(&self, cx: &CallContext, to: &BranchMove) -> Result<Option<String>> {
        (**self).move_branch(cx, to).await
    }
});

/// The git branch that takes a run's commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitBranch {
    name: String,
    base: String,
    origin: PathBuf,
    details: serde_json::Value,
}

impl GitBranch {
    /// A branch that starts at the commit `base`, for a user whose own files are in `origin`.
    pub fn new(
        name: impl Into<String>,
        base: impl Into<String>,
        origin: impl Into<PathBuf>,
    ) -> Self {
        let details = serde_json::Value::Null;
        Self { name: name.into(), base: base.into(), origin: origin.into(), details }
    }

    /// Stores what its committer needs in order to be made again for a resume.
    #[must_use]
    pub fn with_details(self, details: serde_json::Value) -> Self {
        Self { details, ..self }
    }

    /// Its name, without `refs/heads/`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The commit that it starts from.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// The user's own folder, which the run leaves alone.
    pub fn origin(&self) -> &Path {
        &self.origin
    }

    /// The committer's [own details](Self::with_details).
    pub fn details(&self) -> &serde_json::Value {
        &self.details
    }
}

/// What came of committing a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Commit {
    /// The commit of this id holds it.
    Made(String),
    /// The commit before holds the same.
    Unchanged,
    /// No commit can hold it, for this reason.
    Impossible(String),
}

/// What a [`Committer`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct CommitContext<'a> {
    pub(crate) call: &'a CallContext,
    pub(crate) order: &'a CommitOrder,
}

/// What the state knows that a commit needs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CommitOrder {
    pub(crate) start: SnapshotId,
    pub(crate) parent: String,
    pub(crate) checks: Vec<String>,
}

impl CommitOrder {
    pub(crate) fn of(state: &State) -> Option<Self> {
        Some(Self {
            start: state.files().start()?.clone(),
            parent: state.commit()?.to_owned(),
            checks: state.goal().checks().to_vec(),
        })
    }
}

impl CommitContext<'_> {
    /// The run's first snapshot, which stands for the branch's base.
    pub fn start(&self) -> &SnapshotId {
        &self.order.start
    }

    /// The run's latest commit, or else the base.
    pub fn parent(&self) -> &str {
        &self.order.parent
    }
}

impl std::ops::Deref for CommitContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

/// Where a branch is to go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchMove {
    pub(crate) to: String,
    pub(crate) from: Vec<String>,
    pub(crate) is_after_executor: bool,
    pub(crate) moves_head: bool,
}

impl BranchMove {
    /// The commit.
    pub fn to(&self) -> &str {
        &self.to
    }

    /// The commits at which the run itself may have left the branch.
    pub fn from(&self) -> &[String] {
        &self.from
    }

    /// Whether an executor has run since the latest move, and may have committed on the branch.
    pub fn is_after_executor(&self) -> bool {
        self.is_after_executor
    }

    /// Whether the workspace's HEAD and index are to go to the commit too, even if the branch cannot.
    /// They stay while a step awaits its verdict or its repair.
    pub fn moves_head(&self) -> bool {
        self.moves_head
    }
}

use std::any::Any;
use std::path::{Path, PathBuf};

use async_trait::async_trait;

use crate::{
    Change, Error, LeftOut, PathSet, Result, RunId, SnapshotId, UnheldChange, UnheldUndo,
    UnheldUndone,
};

/// The files that a run works on, and their snapshots. It never writes to a `.git`.
///
/// ```
/// use std::path::{Path, PathBuf};
///
/// use lh_core::*;
///
/// /// A folder of which only `count` matters. Its number is its snapshot's id, so nothing is stored.
/// struct Counter(PathBuf);
///
/// #[async_trait]
/// impl Workspace for Counter {
///     fn root(&self) -> &Path {
///         &self.0
///     }
///     async fn acquire(&self, _: &Tenancy<'_>) -> Result<Guard> {
///         let folder = std::fs::File::open(&self.0)?;
///         folder.try_lock().map_err(|_| Error::new(ErrorKind::Busy, "another run is counting"))?;
///         Ok(Guard::new(folder))
///     }
///     async fn snapshot(&self, _: &ScanRequest<'_>) -> Result<Scan> {
///         Ok(Scan::new(std::fs::read_to_string(self.0.join("count"))?.parse()?))
///     }
///     async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
///         Ok(Vec::from_iter((from != to).then(|| Change::file("count", ChangeKind::Modified))))
///     }
///     async fn patch(&self, from: &SnapshotId, to: &SnapshotId, _: usize) -> Result<String> {
///         Ok(format!("--- a/count\n+++ b/count\n@@ -1 +1 @@\n-{from}\n+{to}\n"))
///     }
///     async fn restore(&self, request: &RestoreRequest<'_>) -> Result<Vec<LeftOut>> {
///         std::fs::write(self.0.join("count"), request.target().as_str())?;
///         Ok(Vec::new())
///     }
/// }
/// ```
#[async_trait]
pub trait Workspace: Send + Sync {
    /// The folder, as an absolute path.
    fn root(&self) -> &Path;

    /// Whether its names ignore case, as on most Macs. Protected paths then do too.
    fn ignores_case(&self) -> bool {
        false
    }

    /// Reserves the workspace for one run, until the guard is dropped or its process dies.
    ///
    /// Fails with [`Busy`](crate::ErrorKind::Busy), naming the other run, while one holds it.
    /// Snapshots and restores are made on behalf of the run that holds it.
    async fn acquire(&self, tenancy: &Tenancy<'_>) -> Result<Guard>;

    /// Saves the present content durably.
    async fn snapshot(&self, request: &ScanRequest<'_>) -> Result<Scan>;

    /// Lists every path that differs between two snapshots, in order. It needs no guard.
    async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>>;

    /// Shows the difference as a unified diff of about `max_bytes` at most. It needs no guard.
    async fn patch(&self, from: &SnapshotId, to: &SnapshotId, max_bytes: usize) -> Result<String>;

    /// The [patch](Self::patch) for a model to read: it names lockfiles and generated files, and
    /// does not quote them.
    async fn patch_for_prompt(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        max_bytes: usize,
    ) -> Result<String> {
        self.patch(from, to, max_bytes).await
    }

    /// The names that a snapshot holds in `folder`, in order. A folder's name ends with a slash, and
    /// the empty path is the top. Roles are given a map that is made of these.
    async fn names_in(&self, _snapshot: &SnapshotId, _folder: &Path) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Brings back an earlier snapshot, and returns the paths that it had to leave as they were.
    ///
    /// It replaces or deletes only what [the saved snapshot](RestoreRequest::saved) holds, and
    /// writes through no link. It leaves a file that is [open for writing](Self::open_for_writing),
    /// a database that would lose its journal, and the only copy of data that no snapshot held.
    /// Cut short at any point, it can be finished by a new save and restore.
    async fn restore(&self, request: &RestoreRequest<'_>) -> Result<Vec<LeftOut>>;

    /// Makes a copy of a snapshot in a new folder, which goes when the copy is dropped.
    ///
    /// The copy is held already, and its snapshots can be restored into this workspace.
    async fn branch(&self, _from: &SnapshotId) -> Result<Box<dyn Workspace>> {
        Err(Error::invalid("this workspace cannot be copied"))
    }

    /// Those of `paths` that a snapshot holds, or `None` if this workspace cannot tell. Only one
    /// that can is audited in an [overlay](crate::Environment::overlays).
    async fn held_among(
        &self,
        _snapshot: &SnapshotId,
        _paths: &[PathBuf],
    ) -> Result<Option<Vec<PathBuf>>> {
        Ok(None)
    }

    /// The topmost paths that the latest snapshot left out, which a [branch](Self::branch) lacks.
    async fn left_out(&self) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Those of `paths` that some process has open for writing, as far as the system tells.
    async fn open_for_writing(&self, _paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Takes back [changes to paths that snapshots leave out](Scan::with_unheld), as far as it can.
    /// It destroys nothing: what it removes or replaces is set aside.
    async fn undo_unheld(&self, _request: &UnheldUndo) -> Result<UnheldUndone> {
        Ok(UnheldUndone::default())
    }

    /// Writes `text` to a file at the top that no snapshot holds, so that a command can show that
    /// it works here. Gives the file's name and a guard that removes it, or `None` if it cannot.
    async fn leave_token(&self, _text: &str) -> Option<(String, Guard)> {
        None
    }
}

for_box_and_arc!(impl Workspace {
    fn root(&self) -> &Path {
        (**self).root()
    }
    fn ignores_case(&self) -> bool {
        (**self).ignores_case()
    }
    async fn acquire(&self, tenancy: &Tenancy<'_>) -> Result<Guard> {
        (**self).acquire(tenancy).await
    }
    async fn snapshot(&self, request: &ScanRequest<'_>) -> Result<Scan> {
        (**self).snapshot(request).await
    }
    async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        (**self).diff(from, to).await
    }
    async fn patch(&self, from: &SnapshotId, to: &SnapshotId, max_bytes: usize) -> Result<String> {
        (**self).patch(from, to, max_bytes).await
    }
    async fn patch_for_prompt(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        max_bytes: usize,
    ) -> Result<String> {
        (**self).patch_for_prompt(from, to, max_bytes).await
    }
    async fn names_in(&self, snapshot: &SnapshotId, folder: &Path) -> Result<Vec<String>> {
        (**self).names_in(snapshot, folder).await
    }
    async fn restore(&self, request: &RestoreRequest<'_>) -> Result<Vec<LeftOut>> {
        (**self).restore(request).await
    }
    async fn branch(&self, from: &SnapshotId) -> Result<Box<dyn Workspace>> {
        (**self).branch(from).await
    }
    async fn held_among(
        &self,
        snapshot: &SnapshotId,
        paths: &[PathBuf],
    ) -> Result<Option<Vec<PathBuf>>> {
        (**self).held_among(snapshot, paths).await
    }
    async fn left_out(&self) -> Result<Vec<PathBuf>> {
        (**self).left_out().await
    }
    async fn open_for_writing(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        (**self).open_for_writing(paths).await
    }
    async fn undo_unheld(&self, request: &UnheldUndo) -> Result<UnheldUndone> {
        (**self).undo_unheld(request).await
    }
    async fn leave_token(&self, text: &str) -> Option<(String, Guard)> {
        (**self).leave_token(text).await
    }
});

/// Holds a reservation until it is dropped.
pub struct Guard {
    _held: Box<dyn Any + Send + Sync>,
}

impl Guard {
    /// A guard that keeps `held`, such as a locked file, alive.
    pub fn new(held: impl Any + Send + Sync) -> Self {
        Self { _held: Box::new(held) }
    }
}

impl std::fmt::Debug for Guard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Guard").finish_non_exhaustive()
    }
}

/// The run that is to hold a workspace.
#[derive(Clone, Copy, Debug)]
pub struct Tenancy<'a> {
    run: &'a RunId,
    held: &'a [PathSet],
    parent: Option<&'a RunId>,
}

impl<'a> Tenancy<'a> {
    /// A tenancy whose snapshots hold every path in any of the `held` sets, ignored or not.
    pub fn new(run: &'a RunId, held: &'a [PathSet]) -> Self {
        Self { run, held, parent: None }
    }

    /// Names the run that this one was forked from, whose rules and snapshots it inherits.
    #[must_use]
    pub fn with_parent(self, parent: &'a RunId) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// The run.
    pub fn run(&self) -> &'a RunId {
        self.run
    }

    /// The paths that snapshots hold in spite of any ignore rule or size limit.
    pub fn held(&self) -> &'a [PathSet] {
        self.held
    }

    /// The run that this one was forked from.
    pub fn parent(&self) -> Option<&'a RunId> {
        self.parent
    }
}

/// How to take a snapshot.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanRequest<'a> {
    ignored: Option<&'a PathSet>,
    needed: &'a [SnapshotId],
    was_read_only: bool,
    held: Option<&'a PathSet>,
    mark: u64,
}

impl<'a> ScanRequest<'a> {
    /// Leaves out new paths in this set, as an ignore rule would. Services' paths come this way.
    #[must_use]
    pub fn ignoring(self, paths: &'a PathSet) -> Self {
        Self { ignored: Some(paths), ..self }
    }

    /// Holds these paths too, as those of the [tenancy](Tenancy::held) are held.
    #[must_use]
    pub fn holding(self, paths: &'a PathSet) -> Self {
        Self { held: Some(paths), ..self }
    }

    /// Asks for the [unheld changes](Scan::with_unheld) after this mark. By default, for all.
    #[must_use]
    pub fn since(self, mark: u64) -> Self {
        Self { mark, ..self }
    }

    /// The further paths to hold.
    pub fn held(&self) -> Option<&'a PathSet> {
        self.held
    }

    /// The mark up to which the run knows of unheld changes.
    pub fn mark(&self) -> u64 {
        self.mark
    }

    /// Names the snapshots that the run cannot go on without, which no retention may drop.
    #[must_use]
    pub fn needing(self, snapshots: &'a [SnapshotId]) -> Self {
        Self { needed: snapshots, ..self }
    }

    /// Says whether the run has been unable to write since its last snapshot.
    #[must_use]
    pub fn with_read_only(self, was_read_only: bool) -> Self {
        Self { was_read_only, ..self }
    }

    /// Whether only an outsider can have changed the files, and a full look will follow before the
    /// goal is judged. A workspace may then trust the system's notices of change, and skip its scan.
    pub fn was_read_only(&self) -> bool {
        self.was_read_only
    }

    /// The snapshots that the run still needs.
    pub fn needed(&self) -> &'a [SnapshotId] {
        self.needed
    }

    /// The further paths to ignore.
    pub fn ignored(&self) -> Option<&'a PathSet> {
        self.ignored
    }
}

/// A snapshot that was just taken, with what was noticed on the way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scan {
    pub(crate) snapshot: SnapshotId,
    pub(crate) left_out: Vec<LeftOut>,
    pub(crate) head: Option<String>,
    pub(crate) unheld: Vec<UnheldChange>,
    pub(crate) mark: u64,
}

impl Scan {
    /// A scan that left out nothing new.
    pub fn new(snapshot: SnapshotId) -> Self {
        Self { snapshot, left_out: Vec::new(), head: None, unheld: Vec::new(), mark: 0 }
    }

    /// Sets the topmost paths left out now that the run's previous scan did not leave out.
    #[must_use]
    pub fn with_left_out(self, left_out: Vec<LeftOut>) -> Self {
        Self { left_out, ..self }
    }

    /// Sets the commit that git's HEAD names.
    #[must_use]
    pub fn with_head(self, head: impl Into<String>) -> Self {
        Self { head: Some(head.into()), ..self }
    }

    /// Sets what has changed, since [the request's mark](ScanRequest::since), among the paths that
    /// snapshots leave out. `mark` stands for all that is seen so far, and is no lower than that.
    #[must_use]
    pub fn with_unheld(self, unheld: Vec<UnheldChange>, mark: u64) -> Self {
        Self { unheld, mark, ..self }
    }

    /// What has changed among the paths that snapshots leave out.
    pub fn unheld(&self) -> &[UnheldChange] {
        &self.unheld
    }

    /// The mark that stands for all unheld changes so far.
    pub fn mark(&self) -> u64 {
        self.mark
    }

    /// The snapshot.
    pub fn snapshot(&self) -> &SnapshotId {
        &self.snapshot
    }

    /// What is newly left out. For a run's first scan, that is everything left out.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    /// The commit that git's HEAD names.
    pub fn head(&self) -> Option<&str> {
        self.head.as_deref()
    }
}

/// What to restore.
#[derive(Clone, Copy, Debug)]
pub struct RestoreRequest<'a> {
    saved: &'a SnapshotId,
    target: &'a SnapshotId,
    only: Option<&'a [PathBuf]>,
}

impl<'a> RestoreRequest<'a> {
    /// A request to go from `saved`, a snapshot of the present content, to `target`.
    pub fn new(saved: &'a SnapshotId, target: &'a SnapshotId) -> Self {
        Self { saved, target, only: None }
    }

    /// Limits the restore to these paths of the diff, and the folders that they need.
    #[must_use]
    pub fn limited_to(self, paths: &'a [PathBuf]) -> Self {
        Self { only: Some(paths), ..self }
    }

    /// The snapshot that was just taken.
    pub fn saved(&self) -> &'a SnapshotId {
        self.saved
    }

    /// The snapshot to bring back.
    pub fn target(&self) -> &'a SnapshotId {
        self.target
    }

    /// The only paths to restore, if limited.
    pub fn only(&self) -> Option<&'a [PathBuf]> {
        self.only
    }
}

//! The workspace for a local folder.

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use async_trait::async_trait;
use lh_core::{
    Change, ContextStore, Error, Guard, LeftOut, PathSet, RestoreRequest, Result, Scan,
    ScanRequest, SnapshotId, Tenancy, UnheldUndo, UnheldUndone, Workspace, descriptors,
};

use super::SnapshotStore;
use super::branch::Scratch;
use super::disk::{TEMPORARY, lock, unblock};
use super::patch::Generated;
use super::session::{Caps, Hold, Request, WorkspaceSession};
use super::{case, writers};

const DEFAULT_CAPS: Caps = Caps { file_bytes: 100_000_000, run_bytes: 10_000_000_000 };
const MAX_KEPT_CHANGES: usize = 256;
/// A run is refused unless this many are left for the snapshots and commands of those that are live.
const SPARE_DESCRIPTORS: u64 = 192;

/// A local folder as a [`Workspace`], with or without git.
///
/// Snapshots keep bytes, modes, links, empty folders and the files of nested repositories. They do
/// not keep owners, times, extended attributes or hard links.
///
/// They leave out every `.git`, whatever is unreadable or is not a file, folder or link, and *new*
/// paths that are:
///
/// - untracked, and ignored by `.gitignore` files, `.git/info/exclude` or git's `core.excludesFile`,
///   as those are now or were at the run's first snapshot;
/// - untracked, and under a `CACHEDIR.TAG`;
/// - in [`ScanRequest::ignored`]; or
/// - over the [size cap](Self::with_max_file_bytes).
///
/// A path once held stays held for the rest of the run, and [`Tenancy::held`] overrides that list.
/// A [protecting](PathSet::protecting) set does not reach into the
/// [ignored folders that tools fill](PathSet::inside_ignored).
///
/// What is left out is still watched: a scan [names its changes](Scan::unheld), and small files
/// can be [brought back](Workspace::undo_unheld).
///
/// Where there is a repository, the `git` program is asked what it tracks and how it is configured.
/// Without that program, nothing counts as tracked.
///
/// ```
/// use lh_core::{RestoreRequest, RunId, ScanRequest, Tenancy, Workspace};
/// use lh_memory::snapshots::Directory;
///
/// # #[tokio::main] async fn main() -> lh_core::Result<()> {
/// # let (app, snapshots) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// let workspace = Directory::open(&app, &snapshots)?;
/// let _guard = workspace.acquire(&Tenancy::new(&RunId::random(), &[])).await?;
/// let before = workspace.snapshot(&ScanRequest::default()).await?;
///
/// std::fs::write(workspace.root().join("mistake"), "")?;
/// let after = workspace.snapshot(&ScanRequest::default()).await?;
/// workspace.restore(&RestoreRequest::new(after.snapshot(), before.snapshot())).await?;
/// assert!(!workspace.root().join("mistake").exists());
/// # Ok(()) }
/// ```
pub struct Directory {
    root: Arc<Path>,
    store: SnapshotStore,
    caps: Caps,
    excluded: PathSet,
    session: Mutex<Weak<WorkspaceSession>>,
    /// A step's changes are asked for by the engine, and again by each verifier.
    latest_diff: Mutex<Option<(SnapshotId, SnapshotId, Vec<Change>)>>,
    is_copy: bool,
    /// What a branch holds for as long as it lives.
    _branch: Option<(Guard, Scratch)>,
}

impl Directory {
    /// Opens `folder` as a workspace whose snapshots are kept in `store_folder`.
    ///
    /// # Errors
    /// [`Invalid`](lh_core::ErrorKind::Invalid) if `folder` is not a folder, or if either lies
    /// inside the other; and as for [`SnapshotStore::open`].
    pub fn open(folder: impl AsRef<Path>, store_folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let store_folder = store_folder.as_ref();
        let refuse =
            |why: String| Error::invalid(format!("the workspace {} {why}", folder.display()));
        let root = folder.canonicalize().map_err(|error| {
            refuse(format!("cannot be opened: {error}; create the folder, or check the path"))
        })?;
        if !root.is_dir() {
            return Err(refuse("is a file; name the folder to work in".to_owned()));
        }
        let store = resolve(store_folder)?;
        if store.starts_with(&root) || root.starts_with(&store) {
            return Err(refuse(format!(
                "overlaps the snapshot store {}; keep the store outside the workspace",
                store.display()
            )));
        }
        Ok(Self {
            root: root.into(),
            store: SnapshotStore::open(store)?,
            caps: DEFAULT_CAPS,
            excluded: PathSet::default(),
            session: Mutex::default(),
            latest_diff: Mutex::default(),
            is_copy: false,
            _branch: None,
        })
    }

    /// Sets the size above which a new file is left out. The default is 100 MB.
    ///
    /// When a held file grows past it, diffs still show its changes, but its bytes are not kept
    /// and a restore leaves it alone.
    #[must_use]
    pub fn with_max_file_bytes(self, max_file_bytes: u64) -> Self {
        Self { caps: Caps { file_bytes: max_file_bytes, ..self.caps }, ..self }
    }

    /// Bounds what a run's snapshots add to its first. The default is 10 GB.
    ///
    /// Past it the oldest snapshots expire: they lose their large files, then if need be their
    /// small ones, and [`Scan::left_out`] names those. Diffs still list their paths. Snapshots that
    /// a restore saved expire last. The first, the newest three and [`ScanRequest::needed`] never
    /// do, even if they exceed the bound.
    #[must_use]
    pub fn with_max_run_bytes(self, max_run_bytes: u64) -> Self {
        Self { caps: Caps { run_bytes: max_run_bytes, ..self.caps }, ..self }
    }

    /// Leaves out the host's own files, such as its log, even if an earlier snapshot held them.
    #[must_use]
    pub fn with_excluded(self, excluded: PathSet) -> Self {
        Self { excluded, ..self }
    }

    /// Keeps every snapshot in the blobs of `store` as well, so that a run can
    /// [move](lh_core::Harness::take_over) to a machine that shares only that. They stay until the run is deleted.
    #[must_use]
    pub fn with_shared(self, store: impl ContextStore + 'static) -> Self {
        Self { store: self.store.with_shared(store), ..self }
    }

    fn session(&self) -> Result<Arc<WorkspaceSession>> {
        lock(&self.session).upgrade().ok_or_else(|| {
            let root = self.root.display();
            Error::invalid(format!("no run holds {root}; call `acquire`, and keep its guard"))
        })
    }
}

/// Where `path` leads, though its end may not exist yet.
fn resolve(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).map_err(|error| {
        Error::invalid(format!("cannot keep snapshots in {path:?}: {error}; name a folder"))
    })?;
    Ok(absolute.components().fold(PathBuf::new(), |mut resolved, part| {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(part),
        }
        resolved.canonicalize().unwrap_or(resolved)
    }))
}

impl fmt::Debug for Directory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Directory")
            .field("root", &self.root)
            .field("store", &self.store)
            .field("caps", &self.caps)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Workspace for Directory {
    fn root(&self) -> &Path {
        &self.root
    }

    fn ignores_case(&self) -> bool {
        case::is_ignored_in(&self.root)
    }

    async fn acquire(&self, tenancy: &Tenancy<'_>) -> Result<Guard> {
        case::check_own_folder(&self.store.runs(), tenancy.run())?;
        let root = self.root.clone();
        let store = self.store.clone();
        let held = tenancy.held().to_vec();
        let run = tenancy.run().clone();
        let parent = tenancy.parent().cloned();
        let excluded = self.excluded.clone();
        let is_copy = self.is_copy;
        let session = unblock(move || {
            if !is_copy {
                descriptors::admit_run(SPARE_DESCRIPTORS)?;
            }
            WorkspaceSession::new(root, store, &run, parent.as_ref(), held, excluded, is_copy)
        })
        .await?;
        let session = Arc::new(session);
        *lock(&self.session) = Arc::downgrade(&session);
        Ok(Guard::new(Hold(session)))
    }

    async fn snapshot(&self, request: &ScanRequest<'_>) -> Result<Scan> {
        let session = self.session()?;
        for snapshot in request.needed() {
            self.store.download(snapshot).await?;
        }
        let owned = Request {
            ignored: request.ignored().cloned().unwrap_or_default(),
            held: request.held().cloned().unwrap_or_default(),
            needed: request.needed().to_vec(),
            since: request.mark(),
            was_read_only: request.was_read_only(),
            caps: self.caps,
        };
        let run = session.run.clone();
        let scan = unblock(move || session.snapshot(&owned)).await?;
        self.store.upload(&run, scan.snapshot(), request.needed()).await.map(|()| scan)
    }

    async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        if let Some((known_from, known_to, changes)) = &*lock(&self.latest_diff)
            && (known_from, known_to) == (from, to)
        {
            return Ok(changes.clone());
        }
        let changes = self.store.diff(from, to).await?;
        *lock(&self.latest_diff) = (changes.len() <= MAX_KEPT_CHANGES)
            .then(|| (from.clone(), to.clone(), changes.clone()));
        Ok(changes)
    }

    async fn patch(&self, from: &SnapshotId, to: &SnapshotId, max_bytes: usize) -> Result<String> {
        self.store.patch(from, to, max_bytes).await
    }

    async fn patch_for_prompt(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        max_bytes: usize,
    ) -> Result<String> {
        self.store.render_patch(from, to, max_bytes, Generated::Named).await
    }

    async fn names_in(&self, snapshot: &SnapshotId, folder: &Path) -> Result<Vec<String>> {
        self.store.names_in(snapshot, folder).await
    }

    async fn restore(&self, request: &RestoreRequest<'_>) -> Result<Vec<LeftOut>> {
        let session = self.session()?;
        let only = request.only().map(<[_]>::to_vec);
        self.store.download(request.target()).await?;
        let saved = request.saved().clone();
        let target = request.target().clone();
        unblock(move || session.restore(&saved, &target, only.as_deref())).await
    }

    async fn branch(&self, from: &SnapshotId) -> Result<Box<dyn Workspace>> {
        let session = self.session()?;
        let scratch = Scratch::new(&self.store, &self.root)?;
        self.store.export(from, &scratch.root).await?;
        let copy = Self {
            caps: self.caps,
            is_copy: true,
            ..Self::open(&scratch.root, self.store.folder())?
        };
        let tenancy = Tenancy::new(&scratch.run, &session.held_sets).with_parent(&session.run);
        let guard = copy.acquire(&tenancy).await?;
        Ok(Box::new(Self { _branch: Some((guard, scratch)), ..copy }))
    }

    async fn held_among(
        &self,
        snapshot: &SnapshotId,
        paths: &[PathBuf],
    ) -> Result<Option<Vec<PathBuf>>> {
        self.store.held_among(snapshot, paths).await.map(Some)
    }

    async fn left_out(&self) -> Result<Vec<PathBuf>> {
        self.store.left_out(&self.session()?.run).await
    }

    async fn open_for_writing(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let root = self.root.clone();
        let mut paths = paths.to_vec();
        unblock(move || {
            let open = writers::open_for_writing(&root, paths.iter().map(|it| &**it).collect());
            paths.retain(|path| open.contains(path));
            Ok(paths)
        })
        .await
    }

    async fn undo_unheld(&self, request: &UnheldUndo) -> Result<UnheldUndone> {
        let session = self.session()?;
        let request = request.clone();
        unblock(move || session.undo_unheld(&request)).await
    }

    async fn leave_token(&self, text: &str) -> Option<(String, Guard)> {
        let path = self.root.join(TEMPORARY);
        // A crash may have left one.
        let _ = fs::remove_file(&path);
        let mut file = File::create_new(&path).ok()?;
        let token = Token(path);
        file.write_all(text.as_bytes()).ok()?;
        Some((TEMPORARY.to_owned(), Guard::new(token)))
    }
}

/// A file that goes when this is dropped.
struct Token(PathBuf);

impl Drop for Token {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::lessons::LessonStore;
use crate::local::Local;
use crate::own_logs::own_logs;
use crate::reserve;
use crate::snapshots::{Directory, SnapshotStore};
use crate::sqlite::SqliteStore;
use crate::transcripts::Transcripts;
use crate::{ContextStore, Error, HarnessBuilder, Result, RunId, TimeMachine, Workspace};

/// The folder that holds ledgers and snapshots. No role may be able to write to it.
#[derive(Clone)]
pub struct Home {
    root: PathBuf,
    shared: Option<Arc<dyn ContextStore>>,
}

impl Home {
    /// A home in this folder, which is made when it is first needed.
    pub fn at(root: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { root: std::path::absolute(root)?, shared: None })
    }

    /// `$LH_HOME`, or else `longhorizon` in `$XDG_STATE_HOME` or `~/.local/state`.
    pub fn locate() -> Result<Self> {
        let variable = |name: &str| {
            std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
        };
        let state = || {
            let named = variable("XDG_STATE_HOME").filter(|path| path.is_absolute());
            named.or_else(|| Some(std::env::home_dir()?.join(".local/state")))
        };
        let root = variable("LH_HOME").or_else(|| Some(state()?.join("longhorizon")));
        Self::at(root.ok_or_else(|| {
            Error::invalid("there is no home folder to keep runs in: set LH_HOME")
        })?)
    }

    /// Keeps ledgers and snapshots in a store that many machines share. The folder then holds
    /// transcripts, lessons, and a copy of the snapshots that this machine has used.
    #[must_use]
    pub fn with_shared(self, store: impl ContextStore + 'static) -> Self {
        Self { shared: Some(Arc::new(store)), ..self }
    }

    /// The folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Opens the ledgers.
    pub async fn store(&self) -> Result<Arc<dyn ContextStore>> {
        reserve::draw(&self.root);
        Ok(match &self.shared {
            Some(store) => store.clone(),
            None => Arc::new(SqliteStore::open_shared(self.root.join("runs.db")).await?),
        })
    }

    /// Gives a builder this home's store, `folder` as its workspace, and `local` to run commands.
    ///
    /// For a store of your own, use [`with_shared`](Self::with_shared), or set it afterwards.
    ///
    /// # Errors
    /// If the folder is missing, or a role could write to this home.
    pub async fn equip<P, E, V>(
        &self,
        builder: HarnessBuilder<P, E, V>,
        folder: impl AsRef<Path>,
        local: Local,
    ) -> Result<HarnessBuilder<P, E, V, Arc<dyn ContextStore>>> {
        let folder = folder.as_ref();
        let advice = |error: Error| {
            Error::new(error.kind(), format!("{error} (LH_HOME sets where state is kept)"))
        };
        self.check_out_of_reach(&local, folder).map_err(advice)?;
        let workspace = self.workspace(folder)?;
        reserve::fill(&self.root);
        Ok(builder
            .store(self.store().await?)
            .scribe(self.transcripts())
            .workspace(workspace)
            .environment(self.environment(local)))
    }

    /// `local`, with this home as the place for its notes of live commands and its overlays.
    pub fn environment(&self, local: Local) -> Local {
        local.with_state_folder(self.root.join("processes"))
    }

    /// The prompts and transcripts of this home's runs.
    pub fn transcripts(&self) -> Transcripts {
        Transcripts::new(self.root.join("transcripts"))
    }

    /// Opens the lessons of the project in `folder`.
    pub async fn lessons(&self, folder: impl AsRef<Path>) -> Result<LessonStore> {
        LessonStore::open(self.root.join("lessons.db"), folder).await
    }

    /// Opens the snapshots, for diffs and scratch copies.
    pub fn snapshots(&self) -> Result<SnapshotStore> {
        let mut snapshots = SnapshotStore::open(self.snapshots_folder())?;
        if let Some(store) = self.shared.clone() {
            snapshots = snapshots.with_shared(store);
        }
        Ok(snapshots)
    }

    /// Restores and forks this home's runs into `folder`.
    pub async fn time_machine(&self, folder: impl AsRef<Path>) -> Result<TimeMachine> {
        let workspace = self.workspace(folder.as_ref())?;
        self.check_out_of_reach(&Local::new().without_sandbox(), folder.as_ref())?;
        Ok(TimeMachine::new(self.store().await?, workspace)
            .with_environment(self.environment(Local::new())))
    }

    fn check_out_of_reach(&self, local: &Local, folder: &Path) -> Result<()> {
        let worktrees = self.worktrees_folder().canonicalize().ok();
        let inside = worktrees
            .and_then(|it| Some(folder.canonicalize().ok()?.strip_prefix(it).ok()?.iter().count()));
        // A worktree lies in the home and leads to nothing else in it, so only the rest is checked.
        if inside > Some(1) {
            return local.check_out_of_reach(&self.root, Path::new("/dev/null"));
        }
        local.check_out_of_reach(&self.root, folder)
    }

    fn workspace(&self, folder: &Path) -> Result<Directory> {
        let workspace = Directory::open(folder, self.snapshots_folder())?;
        let logs = own_logs(workspace.root())?;
        let mut workspace = workspace.with_excluded(logs);
        if let Some(store) = self.shared.clone() {
            workspace = workspace.with_shared(store);
        }
        Ok(workspace)
    }

    pub(crate) fn snapshots_folder(&self) -> PathBuf {
        // Apart, since `gc` frees the snapshots of runs that the store in use does not list.
        self.root.join(if self.shared.is_some() { "shared-snapshots" } else { "snapshots" })
    }

    /// Where the output of a run in the background is to go. [`gc`](Self::gc) frees it with the run.
    pub fn log_file(&self, run: &RunId) -> PathBuf {
        self.log_folder(run).join("output.log")
    }

    pub(crate) fn log_folder(&self, run: &RunId) -> PathBuf {
        self.root.join("logs").join(run.as_str())
    }

    pub(crate) fn worktrees_folder(&self) -> PathBuf {
        self.root.join("worktrees")
    }

    pub(crate) fn history_folder(&self) -> PathBuf {
        self.root.join("history")
    }
}

impl fmt::Debug for Home {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Home").field("root", &self.root).finish_non_exhaustive()
    }
}

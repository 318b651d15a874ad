use std::path::{Path, PathBuf};

use crate::lessons::LessonStore;
use crate::local::Local;
use crate::own_logs::own_logs;
use crate::snapshots::{Directory, SnapshotStore};
use crate::sqlite::SqliteStore;
use crate::transcripts::Transcripts;
use crate::{Error, HarnessBuilder, Result, TimeMachine, Workspace};

/// The folder that holds ledgers and snapshots. No role may be able to write to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    /// A home in this folder, which is made when it is first needed.
    pub fn at(root: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { root: std::path::absolute(root)? })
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

    /// The folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Opens the ledgers.
    pub async fn store(&self) -> Result<SqliteStore> {
        SqliteStore::open(self.root.join("runs.db")).await
    }

    /// Gives a builder this home's store, `folder` as its workspace, and `local` to run commands.
    ///
    /// # Errors
    /// If the folder is missing, or a role could write to this home.
    pub async fn equip<P, E, V, S>(
        &self,
        builder: HarnessBuilder<P, E, V, S>,
        folder: impl AsRef<Path>,
        local: Local,
    ) -> Result<HarnessBuilder<P, E, V, SqliteStore>> {
        let folder = folder.as_ref();
        let advice = |error: Error| {
            Error::new(error.kind(), format!("{error} (LH_HOME sets where state is kept)"))
        };
        local.check_out_of_reach(&self.root, folder).map_err(advice)?;
        let workspace = self.workspace(folder)?;
        Ok(builder
            .store(self.store().await?)
            .scribe(self.transcripts())
            .workspace(workspace)
            .environment(self.tracking(local)))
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
        SnapshotStore::open(self.snapshots_folder())
    }

    /// Restores and forks this home's runs into `folder`.
    pub async fn time_machine(&self, folder: impl AsRef<Path>) -> Result<TimeMachine> {
        let workspace = self.workspace(folder.as_ref())?;
        Local::new().without_sandbox().check_out_of_reach(&self.root, folder.as_ref())?;
        Ok(TimeMachine::new(self.store().await?, workspace)
            .with_environment(self.tracking(Local::new())))
    }

    fn workspace(&self, folder: &Path) -> Result<Directory> {
        let workspace = Directory::open(folder, self.snapshots_folder())?;
        let logs = own_logs(workspace.root())?;
        Ok(workspace.with_excluded(logs))
    }

    fn tracking(&self, local: Local) -> Local {
        local.with_state_folder(self.root.join("processes"))
    }

    pub(crate) fn snapshots_folder(&self) -> PathBuf {
        self.root.join("snapshots")
    }

    pub(crate) fn history_folder(&self) -> PathBuf {
        self.root.join("history")
    }
}

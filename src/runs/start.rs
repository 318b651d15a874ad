//! Starts a run from settings.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{on_branch, resolve_folder, warnings};
use crate::git::Worktree;
use crate::{
    ErrorKind, Goal, Home, Notice, PresetHarness, Result, RunHandle, RunId, Settings, State,
};

/// A run that is checked and ready to start. Nothing has been recorded or spent.
///
/// ```no_run
/// use longhorizon::runs::NewRun;
/// use longhorizon::{Home, Settings};
///
/// # async fn example() -> longhorizon::Result<()> {
/// let mut settings = Settings::new("codex".parse()?);
/// settings.check.push("cargo test".to_owned());
/// let new = NewRun::prepare("Port the parser", settings, "./app", &Home::locate()?).await?;
/// for warning in new.warnings() {
///     eprintln!("warning: {warning}");
/// }
/// let report = new.start().await?.finish().await?;
/// # Ok(()) }
/// ```
pub struct NewRun {
    goal: Goal,
    settings: Settings,
    folder: PathBuf,
    harness: PresetHarness,
    /// One that was made for this run.
    new_worktree: Option<Worktree>,
}

impl NewRun {
    /// Makes the goal and the harness for working at `text` in `folder` or, with a
    /// [branch](Settings::branch), in a new worktree of its repository.
    ///
    /// # Errors
    /// As [`Settings::goal`], [`Settings::harness`], [`Settings::check_copies`] and
    /// [`NewWorktree::create`](crate::git::NewWorktree::create) do.
    pub async fn prepare(
        text: impl Into<String>,
        settings: Settings,
        folder: impl AsRef<Path>,
        home: &Home,
    ) -> Result<Self> {
        Self::prepare_as(None, text.into(), settings, folder.as_ref(), home).await
    }

    /// As [`prepare`](Self::prepare) and then [`with_id`](Self::with_id). If the run exists, this
    /// finds its worktree and its stored plan, where those would refuse a taken branch or a ticked file.
    ///
    /// # Errors
    /// As for [`prepare`](Self::prepare).
    pub async fn prepare_named(
        id: RunId,
        text: impl Into<String>,
        settings: Settings,
        folder: impl AsRef<Path>,
        home: &Home,
    ) -> Result<Self> {
        let new = Self::prepare_as(Some(&id), text.into(), settings, folder.as_ref(), home).await?;
        Ok(new.with_id(id))
    }

    async fn prepare_as(
        id: Option<&RunId>,
        text: String,
        mut settings: Settings,
        folder: &Path,
        home: &Home,
    ) -> Result<Self> {
        let known = match id {
            Some(id) => known_run(home, id).await?,
            None => None,
        };
        if let Some(state) = &known {
            settings.keep_plan_of(state.setup());
        }
        let Some(name) = settings.branch.clone() else {
            return Self::assemble(text, settings, folder, home, None).await;
        };
        // A setup can take minutes, so all else that can be refused is refused first.
        let origin = resolve_folder(folder)?;
        let settings = settings.with_plan_read()?;
        settings.harness_with(&origin, home, None).await?;

        let (worktree, is_new) =
            on_branch::worktree_for(&settings, &name, &origin, known.as_ref(), home).await?;
        let mut settings = settings.for_worktree(&origin, worktree.folder());
        // A plan that is committed is ticked in the branch. Any other is only where the user has it.
        if is_new
            && let Some(plan) = &mut settings.workflow
            && let Some(file) = plan.file()
            && worktree.has_committed(file).await
        {
            plan.place_in(&origin);
        }
        match Self::assemble(text, settings, worktree.folder(), home, Some(&worktree)).await {
            Ok(new) => Ok(Self { new_worktree: is_new.then_some(worktree), ..new }),
            Err(error) => {
                if is_new {
                    worktree.discard().await;
                }
                Err(error)
            }
        }
    }

    async fn assemble(
        text: String,
        settings: Settings,
        folder: &Path,
        home: &Home,
        worktree: Option<&Worktree>,
    ) -> Result<Self> {
        let goal = settings.goal(text, folder)?;
        let harness = settings.harness_with(folder, home, worktree).await?;
        settings.check_copies(folder, home)?;
        Ok(Self { goal, settings, folder: folder.to_owned(), harness, new_worktree: None })
    }

    /// Names the run, as [`Goal::with_id`] does.
    #[must_use]
    pub fn with_id(self, id: RunId) -> Self {
        Self { goal: self.goal.with_id(id), ..self }
    }

    /// Stores the host's own facts with the run, as [`Goal::with_metadata`] does.
    #[must_use]
    pub fn with_metadata(self, metadata: serde_json::Value) -> Self {
        Self { goal: self.goal.with_metadata(metadata), ..self }
    }

    /// The settings that are valid, and probably do not do what the user means. To find them, it
    /// may walk the whole workspace. [`Settings::sandbox_warnings`] has those about this machine.
    pub fn warnings(&self) -> Vec<Notice> {
        let mut warnings = warnings::about(&self.settings, &self.folder);
        if let Some(worktree) = &self.new_worktree {
            warnings.extend(worktree.notices().iter().cloned());
            warnings.extend(warnings::about_origin(
                &self.goal,
                crate::Committer::branch(worktree).origin(),
            ));
        }
        warnings
    }

    /// Starts the run in this process.
    ///
    /// # Errors
    /// As [`Harness::start`](crate::Harness::start) does.
    pub async fn start(&self) -> Result<RunHandle> {
        let Some(worktree) = &self.new_worktree else {
            return self.harness.start(self.goal.clone()).await;
        };
        let starting = async {
            worktree.check_branch_is_new().await?;
            self.harness.start(self.goal.clone()).await
        };
        let started = starting.await;
        if started.as_ref().is_err_and(|error| error.kind() == ErrorKind::Invalid) {
            worktree.discard().await;
        }
        started
    }

    /// The workspace. With a branch, it is in the worktree.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The goal, with the settings' checks and paths.
    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    /// The harness, for a host that gives the run to a fleet or steps it itself.
    pub fn harness(&self) -> &PresetHarness {
        &self.harness
    }
}

async fn known_run(home: &Home, id: &RunId) -> Result<Option<State>> {
    match State::load(&home.store().await?, id).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        state => state.map(Some),
    }
}

impl fmt::Debug for NewRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewRun").field("folder", &self.folder).finish_non_exhaustive()
    }
}

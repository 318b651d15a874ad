//! Takes up a run again, with the settings that it was started with.

use std::fmt;
use std::path::{Path, PathBuf};

use super::find::{resolve_folder, setup_of, workspace_of};
use crate::git::Worktree;
use crate::{
    Budget, Error, Home, PresetHarness, Result, Resume, RunHandle, RunId, Settings, Setup, State,
};

/// A stored run with its harness made again, ready to go on. No settings file is read.
///
/// ```no_run
/// use longhorizon::Home;
/// use longhorizon::runs::{self, Resumption};
///
/// # async fn example() -> longhorizon::Result<()> {
/// let home = Home::locate()?;
/// let run = runs::latest_in(&home.store().await?, "./app").await?;
/// let resumption = Resumption::prepare(&home, &run, |budget| budget.with_rounds(80)).await?;
/// let report = resumption.with_message("Keep the API as it is").start().await?.finish().await?;
/// # Ok(()) }
/// ```
pub struct Resumption {
    state: State,
    settings: Settings,
    folder: PathBuf,
    harness: PresetHarness,
    request: Resume,
    changes_terms: bool,
}

impl Resumption {
    /// Makes the run's harness. `budget` is given the run's total budget, and gives the new one.
    ///
    /// # Errors
    /// If the run is unknown, and as [`Settings::of_run`] and [`Settings::harness`] do.
    pub async fn prepare(
        home: &Home,
        run: &RunId,
        budget: impl FnOnce(Budget) -> Budget,
    ) -> Result<Self> {
        Self::prepare_at(home, run, None, budget).await
    }

    /// As [`prepare`](Self::prepare), for a run whose workspace may have been moved to `folder`.
    ///
    /// # Errors
    /// Also if its workspace is another folder, which still holds anything.
    pub async fn prepare_in(
        home: &Home,
        run: &RunId,
        folder: impl AsRef<Path>,
        budget: impl FnOnce(Budget) -> Budget,
    ) -> Result<Self> {
        Self::prepare_at(home, run, Some(resolve_folder(folder)?), budget).await
    }

    async fn prepare_at(
        home: &Home,
        run: &RunId,
        folder: Option<PathBuf>,
        budget: impl FnOnce(Budget) -> Budget,
    ) -> Result<Self> {
        let store = home.store().await?;
        let state = State::load(&store, run).await?;
        let mut settings = Settings::of_run(state.setup())?;
        let budget = budget(*state.budget());
        // A cap on dollars needs every agent's price, which making the harness checks.
        settings.max_cost = budget.cost_usd();
        let mut request = Resume::new(run.clone()).with_budget(budget);
        let known = workspace_of(state.setup())?;
        // A run on a branch is found from the user's folder, and stays in its worktree.
        let folder = folder.filter(|_| state.setup().branch().is_none());
        let folder = folder.unwrap_or_else(|| known.to_owned());
        if folder != known {
            check_moved(run, known, &folder)?;
            request = request.in_moved_workspace();
        }
        // The stored settings name paths as they were at the start.
        if let Some(first) = setup_of(&store.entry(run).await?).and_then(Setup::folder) {
            settings.follow_move(first, &folder);
        }
        let worktree = Worktree::of_run(home, &state, settings.environment(&folder)).await?;
        let harness = settings.harness_with(&folder, home, worktree.as_ref()).await?;
        let changes_terms = budget != *state.budget() || folder != known;
        Ok(Self { state, settings, folder, harness, request, changes_terms })
    }

    /// Answers the run's question, steers it or, if it has finished, gives it a follow-up.
    #[must_use]
    pub fn with_message(self, text: impl Into<String>) -> Self {
        Self { request: self.request.with_message(text), ..self }
    }

    /// Adds a command that must exit 0.
    #[must_use]
    pub fn with_check(self, command: impl Into<String>) -> Self {
        Self { request: self.request.with_check(command), changes_terms: true, ..self }
    }

    /// [Protects](Resume::protecting) more paths from now on.
    #[must_use]
    pub fn protecting(self, glob: impl Into<String>) -> Self {
        Self { request: self.request.protecting(glob), changes_terms: true, ..self }
    }

    /// [Lets steps change](Resume::unprotecting) protected paths.
    #[must_use]
    pub fn unprotecting(self, glob: impl Into<String>) -> Self {
        Self { request: self.request.unprotecting(glob), changes_terms: true, ..self }
    }

    /// Goes on with the run in this process.
    ///
    /// # Errors
    /// As [`Harness::resume`](crate::Harness::resume) does.
    pub async fn start(&self) -> Result<RunHandle> {
        self.harness.resume(self.request.clone()).await
    }

    /// Whether it changes the checks, protection, budget or folder. If not, a run that is live elsewhere needs
    /// no resume: the message can go by [`Mailbox`](crate::Mailbox).
    pub fn changes_terms(&self) -> bool {
        self.changes_terms
    }

    /// The run as it stood when this was prepared.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The run's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The run's workspace.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The harness, for a host that gives the run to a fleet or steps it itself.
    pub fn harness(&self) -> &PresetHarness {
        &self.harness
    }

    /// What to ask of that harness.
    pub fn request(&self) -> &Resume {
        &self.request
    }
}

/// A run that went on in an unrelated folder would take its files for a person's edits.
fn check_moved(run: &RunId, from: &Path, to: &Path) -> Result<()> {
    let is_still_there = from.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    let is_link_to_new = from.canonicalize().is_ok_and(|from| from == to);
    if !is_still_there || is_link_to_new {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "run {run} works in {}, which is still there: resume it there, or remove or rename that folder to go on in {}",
        from.display(),
        to.display()
    )))
}

impl fmt::Debug for Resumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resumption").field("run", self.request.run()).finish_non_exhaustive()
    }
}

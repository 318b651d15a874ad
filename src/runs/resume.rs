//! Takes up a run again, with the settings that it was started with.

use std::fmt;
use std::path::{Path, PathBuf};

use super::find::workspace_of;
use crate::{Budget, Home, PresetHarness, Result, Resume, RunHandle, RunId, Settings, State};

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
        let state = State::load(&home.store().await?, run).await?;
        let mut settings = Settings::of_run(state.setup())?;
        let budget = budget(*state.budget());
        // A cap on dollars needs every agent's price, which making the harness checks.
        settings.max_cost = budget.cost_usd();
        let folder = workspace_of(state.setup())?.to_owned();
        let harness = settings.harness(&folder, home).await?;
        let request = Resume::new(run.clone()).with_budget(budget);
        let changes_terms = budget != *state.budget();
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

    /// Goes on with the run in this process.
    ///
    /// # Errors
    /// As [`Harness::resume`](crate::Harness::resume) does.
    pub async fn start(&self) -> Result<RunHandle> {
        self.harness.resume(self.request.clone()).await
    }

    /// Whether it adds a check or changes the budget. If not, a run that is live elsewhere needs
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

impl fmt::Debug for Resumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resumption").field("run", self.request.run()).finish_non_exhaustive()
    }
}

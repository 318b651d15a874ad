//! Starts a run from settings.

use std::fmt;
use std::path::{Path, PathBuf};

use super::warnings;
use crate::{Goal, Home, Notice, PresetHarness, Result, RunHandle, RunId, Settings};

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
}

impl NewRun {
    /// Makes the goal and the harness for working at `text` in `folder`.
    ///
    /// # Errors
    /// As [`Settings::goal`], [`Settings::harness`] and [`Settings::check_copies`] do.
    pub async fn prepare(
        text: impl Into<String>,
        settings: Settings,
        folder: impl AsRef<Path>,
        home: &Home,
    ) -> Result<Self> {
        let folder = folder.as_ref();
        let goal = settings.goal(text, folder)?;
        let harness = settings.harness(folder, home).await?;
        settings.check_copies(folder, home)?;
        Ok(Self { goal, settings, folder: folder.to_owned(), harness })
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
        warnings::about(&self.settings, &self.folder)
    }

    /// Starts the run in this process.
    ///
    /// # Errors
    /// As [`Harness::start`](crate::Harness::start) does.
    pub async fn start(&self) -> Result<RunHandle> {
        self.harness.start(self.goal.clone()).await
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

impl fmt::Debug for NewRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewRun").field("folder", &self.folder).finish_non_exhaustive()
    }
}

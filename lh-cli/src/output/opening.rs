//! What is said as a run begins, or is taken up again.

use std::fmt::Display;
use std::path::Path;

use longhorizon::local::Sandbox;
use longhorizon::{AgentSpec, Home, Notice, Result, Role, RunId, Settings, excerpt};
use serde::{Deserialize, Serialize};

use super::advice::with_flags;
use super::terminal::{self, note};

const MAX_SPEC_BYTES: usize = 80;

/// The first line of stdout under `--announce`, from which `lh web` learns what it has started.
#[derive(Serialize, Deserialize)]
pub(crate) struct Announcement {
    run: RunId,
    warnings: Vec<String>,
}

/// Prints the opening lines, and keeps the warnings among them for the [`Announcement`].
pub(crate) struct Opening {
    announces: bool,
    warnings: Vec<String>,
}

impl Opening {
    pub(crate) fn new(announces: bool) -> Self {
        Self { announces, warnings: Vec::new() }
    }

    pub(crate) fn notify(&mut self, notices: impl IntoIterator<Item = Notice>) {
        for notice in notices {
            if notice.is_warning() {
                self.warn(notice);
            } else {
                super::terminal::advise(notice);
            }
        }
    }

    pub(crate) fn introduce(&self, run: &RunId, settings: &Settings, folder: &Path) {
        note(format_args!("Run {run}, preset {}", settings.preset));
        for role in cast(settings) {
            note(format_args!("  {role}"));
        }
        if let Some(objective) = settings.objective() {
            note(format_args!("  score: {objective}, with a patience of {}", objective.patience()));
        }
        if settings.environment(folder).sandbox() == Sandbox::Unavailable {
            note(
                "This system has no Landlock, so commands are not confined. Snapshots still guard the workspace.",
            );
        }
    }

    pub(crate) fn describe_branch(&self, branch: Option<&str>, folder: &Path) {
        if let Some(branch) = branch {
            note(format_args!("  branch: {branch}, from the worktree {}", folder.display()));
        }
    }

    /// For a run on this machine. A worker's sandbox may differ.
    pub(crate) fn describe_sandbox(&mut self, settings: &Settings, folder: &Path, home: &Home) {
        if !settings.agents_for(Role::Auditor).is_empty() {
            note(format_args!("  {}.", settings.auditor_confinement(folder, home)));
        }
        for warning in settings.sandbox_warnings(folder, home) {
            self.warn(warning);
        }
    }

    pub(crate) fn announce(self, run: &RunId, home: &Home) -> Result<()> {
        if let Err(error) = home.keep_warnings(run, &self.warnings) {
            terminal::warn(format_args!("these warnings could not be kept with the run: {error}"));
        }
        if !self.announces {
            return Ok(());
        }
        let announcement = Announcement { run: run.clone(), warnings: self.warnings };
        terminal::result(&serde_json::to_string(&announcement)?)
    }

    fn warn(&mut self, warning: impl Display) {
        terminal::warn(&warning);
        self.warnings.push(with_flags(&warning.to_string()));
    }
}

/// A line for each role that has agents, with their names.
pub(crate) fn cast(settings: &Settings) -> Vec<String> {
    let name = |spec: &AgentSpec| excerpt(&spec.to_string(), MAX_SPEC_BYTES).replace('\n', " ");
    let mut lines = Vec::new();
    for role in [Role::Planner, Role::Executor, Role::Auditor] {
        let names: Vec<String> = settings.agents_for(role).iter().map(name).collect();
        if !names.is_empty() {
            lines.push(format!("{role}: {}", names.join(", then ")));
        }
    }
    let further: Vec<String> = settings.further_auditors().iter().map(name).collect();
    if !further.is_empty() {
        let all = 1 + further.len();
        let votes = settings.audit_votes.unwrap_or(all);
        let names = further.join(", ");
        lines.push(format!("further auditors: {names} ({votes} of {all} must pass the goal)"));
    }
    lines
}

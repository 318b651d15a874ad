//! Where a trial's own scripts run: its graders, its solution and its set-up.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::SuiteTask;
use super::files::{Placement, empty, entries};
use super::relocation::Relocation;
use super::task::Solution;
use crate::{Access, Command, Environment, Error, Output, Result, Settings, excerpt};

const MAX_OUTPUT_BYTES: usize = 600;

/// Unlike an agent's commands, these can read the suite.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) task: SuiteTask,
    pub(super) workspace: PathBuf,
    /// Beside the workspace, where no agent can read it.
    pub(super) scratch: PathBuf,
    /// For the packages that graders install, which the trials share.
    tools: PathBuf,
    settings: Settings,
}

impl Site {
    pub(super) fn new(task: &SuiteTask, settings: &Settings, trial: &Path, results: &Path) -> Self {
        Self {
            task: task.clone(),
            workspace: trial.join("workspace"),
            scratch: trial.join("scratch"),
            tools: results.join("tools"),
            settings: settings.clone(),
        }
    }

    /// Runs a command in the workspace, within the time for a check unless it has a limit of its own.
    pub(super) async fn run(&self, command: Command, limit: Option<Duration>) -> Result<Output> {
        fs::create_dir_all(&self.scratch)?;
        fs::create_dir_all(&self.tools)?;
        let command = command
            .with_env("LH_TASK", &self.task.folder)
            .with_env("LH_SCRATCH", &self.scratch)
            .with_env("LH_TOOLS", &self.tools)
            .with_folder(&self.workspace)
            .with_access(Access::ReadWrite)
            .with_writable(&self.scratch)
            .with_writable(&self.tools)
            .with_timeout(limit.unwrap_or(self.settings.budget().check_timeout()));
        self.settings.environment(&self.workspace).run(command).await
    }

    /// As [`run`](Self::run), for a command that must succeed.
    pub(super) async fn require(&self, what: &str, command: Command) -> Result<Output> {
        let output = self.run(command, None).await?;
        if !output.is_success() {
            let (exit, said) = (output.exit(), shown(&output));
            return Err(Error::other(format!("{what} failed ({exit}): {said}")));
        }
        Ok(output)
    }

    /// Does a stage with no agent, and gives what that printed.
    pub(super) async fn solve(&self, solution: &Solution) -> Result<String> {
        let command = match solution {
            Solution::Script(script) => script.command(),
            Solution::Broken(why) => return Err(Error::invalid(why)),
            Solution::Recipe(recipe) => recipe.command("solve"),
            Solution::Folder(folder) => {
                let copy = self.unpack(std::slice::from_ref(folder), "solution")?;
                Command::new("bash").with_args([copy.join("solve.sh")])
            }
        };
        Ok(self.require("the task's own solution", command).await?.stdout().to_owned())
    }

    /// Makes Harbor's `/tests` or `/solution` in an empty scratch folder, beside its `/logs`.
    pub(super) fn unpack(&self, folders: &[PathBuf], name: &str) -> Result<PathBuf> {
        empty(&self.scratch)?;
        let mut paths: Relocation = self.task.relocation(&self.workspace)?;
        for logs in ["logs/verifier", "logs/agent", "logs/artifacts"] {
            fs::create_dir_all(self.scratch.join(logs))?;
            paths = paths.with(&format!("/{logs}"), &self.scratch.join(logs))?;
        }
        let copy = self.scratch.join(name);
        // Elsewhere, the likes of `/tests/1` are data that must stay as it is.
        let mut names = Vec::new();
        for folder in folders {
            names.extend(
                entries(folder)?.iter().filter_map(|it| Some(it.file_name()?.to_str()?.to_owned())),
            );
        }
        paths = paths.with_only(&format!("/{name}"), &copy, names)?;
        for folder in folders {
            let files = Placement { source: folder.clone(), place: name.into() };
            files.copy_into(&self.scratch, &paths)?;
        }
        Ok(copy)
    }
}

/// All that a command printed.
pub(super) fn said(output: &Output) -> String {
    [output.stdout(), output.stderr()].concat()
}

/// The start and end of that.
pub(super) fn shown(output: &Output) -> String {
    excerpt(said(output).trim(), MAX_OUTPUT_BYTES).into_owned()
}

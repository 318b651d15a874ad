//! The flags for work that is left to itself.

use clap::Args;
use longhorizon::{Error, Result, Settings};

#[derive(Args)]
#[command(next_help_heading = "Overnight")]
pub(crate) struct Overnight {
    /// Work in a new worktree, and commit each checkpoint to this new git branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// A command that gives a new worktree its dependencies. The checks must then pass in a clean checkout too
    #[arg(long, value_name = "CMD")]
    setup: Vec<String>,
    /// Untracked files that a new worktree needs, such as .env, in gitignore syntax
    #[arg(long, value_name = "GLOB")]
    copy: Vec<String>,
    /// Set aside a task of the plan that cannot be done, and go on with those that do not need it
    #[arg(long)]
    keep_going: bool,
    /// Tick each task's box in the plan, once it is verified
    #[arg(long)]
    tick: bool,
    /// A command that gets the report on stdin, at every ending and every question
    #[arg(long, value_name = "CMD")]
    notify: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Overnight")]
pub(crate) struct Detach {
    /// Print the run's id, and leave it to work in the background
    #[arg(long)]
    pub(crate) detach: bool,
}

impl Overnight {
    pub(crate) fn apply(&self, settings: &mut Settings) -> Result<()> {
        if self.branch.is_some() {
            settings.branch.clone_from(&self.branch);
        }
        // In a file they wait for a run with a branch. As flags they are meant for this one.
        if settings.branch.is_none() && !(self.setup.is_empty() && self.copy.is_empty()) {
            return Err(Error::invalid(
                "--setup and --copy are for a new worktree: add --branch NAME",
            ));
        }
        if !self.setup.is_empty() {
            settings.setup.clone_from(&self.setup);
        }
        settings.copy.extend(self.copy.iter().cloned());
        settings.keep_going |= self.keep_going;
        settings.tick |= self.tick;
        if self.notify.is_some() {
            settings.notify.clone_from(&self.notify);
        }
        Ok(())
    }
}

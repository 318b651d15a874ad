//! Readies a stored run for a restore.

use super::find::workspace_of;
use super::on_branch::environment_of;
use crate::git::Worktree;
use crate::{Home, Result, Settings, State, TimeMachine};

/// The time machine for a stored run, which takes its git branch and its plan's ticks along.
///
/// A workspace that was deleted outright is what a restore is most needed for, so it is made again.
///
/// # Errors
/// If the run has no workspace, or that cannot be made.
pub async fn time_machine(home: &Home, state: &State) -> Result<TimeMachine> {
    let folder = workspace_of(state.setup())?;
    let worktree = Worktree::of_run(home, state, environment_of(state)).await?;
    std::fs::create_dir_all(folder)?;
    let mut time_machine = home.time_machine(folder).await?;
    if let Some(worktree) = worktree {
        time_machine = time_machine.with_committer(worktree);
    }
    if let Ok(settings) = Settings::of_run(state.setup())
        && let Some(ticker) = settings.ticker(folder)?
    {
        time_machine = time_machine.with_ticker(ticker);
    }
    Ok(time_machine)
}

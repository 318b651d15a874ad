//! Chooses and prepares the folder for a fork.

use std::path::Path;

use super::find::workspace_of;
use crate::{Error, Home, Restoration, Result, RunId, Timeline};

/// Makes a new run from the end of `round`, where 0 is the start. Resume it to go on.
///
/// It works in `into`, which must be new or empty. With `None` it works in the run's own folder,
/// which is saved first. The fork of a run with a git branch gets a branch and a worktree of its own.
///
/// # Errors
/// If there is no such round, `into` cannot be used, or as [`TimeMachine::fork`](crate::TimeMachine::fork).
pub async fn fork(
    home: &Home,
    run: &RunId,
    round: u32,
    into: Option<&Path>,
) -> Result<Restoration> {
    let timeline = Timeline::load(&home.store().await?, run).await?;
    // A round that does not exist is refused before any folder is made.
    timeline.after(round)?;
    #[cfg(feature = "settings")]
    if timeline.state().setup().branch().is_some() {
        return super::fork_to_branch(home, run, round, into, None).await;
    }
    let is_new = into.is_some_and(|folder| !folder.exists());
    let folder = match into {
        Some(folder) => make_empty(folder)?,
        None => workspace_of(timeline.state().setup())?,
    };
    let fork = async { home.time_machine(folder).await?.fork(run, round).await }.await;
    if fork.is_err() && is_new {
        // Only an empty folder can be removed, so nothing is lost.
        let _ = std::fs::remove_dir(folder);
    }
    fork
}

pub(super) fn make_empty(folder: &Path) -> Result<&Path> {
    let refuse =
        |why: String| Error::invalid(format!("cannot fork into {}: {why}", folder.display()));
    std::fs::create_dir_all(folder).map_err(|error| refuse(error.to_string()))?;
    match folder.read_dir()?.next() {
        None => Ok(folder),
        Some(_) => Err(refuse("it is not empty. Name a new folder".to_owned())),
    }
}

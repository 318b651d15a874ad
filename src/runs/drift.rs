//! What has become of a run's files since it last looked.

use crate::{Change, Home, Result, RunEntry, State};

/// How the workspace differs from the files that the run last saw, and that its verdicts are about.
/// It disturbs no run. There is nothing to tell while the run works, or is with a fleet.
///
/// # Errors
/// If the workspace cannot be read, or the run's snapshots have been freed.
pub async fn changed_since(home: &Home, entry: &RunEntry, state: &State) -> Result<Vec<Change>> {
    let setup = state.setup();
    let (Some(folder), Some(snapshot)) = (setup.folder(), state.snapshot()) else {
        return Ok(Vec::new());
    };
    // The work of a run on a branch outlasts its worktree.
    let is_only_on_branch = setup.branch().is_some() && !folder.exists();
    if entry.status().is_none() || state.handed_to().is_some() || is_only_on_branch {
        return Ok(Vec::new());
    }
    home.snapshots()?.changed_in(folder, setup.run(), snapshot).await
}

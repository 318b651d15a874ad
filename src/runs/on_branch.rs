//! Gives a new run, or a fork, its worktree.

use std::path::Path;

use super::fork::make_empty;
use crate::git::{NewWorktree, Worktree};
use crate::local::Local;
use crate::{Error, Home, Restoration, Result, RunId, Settings, State, Timeline};

/// The worktree for a run on the branch `name`, and whether it is new. A `known` run may have it already.
pub(super) async fn worktree_for(
    settings: &Settings,
    name: &str,
    origin: &Path,
    known: Option<&State>,
    home: &Home,
) -> Result<(Worktree, bool)> {
    // The setup has no business in the user's own folder.
    let mut apart = settings.clone();
    apart.writable.retain(|path| !is_inside(path, origin));
    apart.build_cache.retain(|path| !is_inside(path, origin));
    let local = apart.environment(origin);

    if let Some(state) = known {
        let setup = state.setup();
        let is_same = setup.branch().is_some_and(|it| it.name() == name && it.origin() == origin);
        if is_same && let Some(worktree) = Worktree::of_run(home, state, local).await? {
            return Ok((worktree, false));
        }
        return Err(Error::invalid(format!(
            "run {} exists already, with another folder or branch: choose a new id",
            setup.run()
        )));
    }
    let mut new = NewWorktree::new(name).with_timeout(settings.budget().check_timeout());
    for command in &settings.setup {
        new = new.with_setup(command);
    }
    for glob in &settings.copy {
        new = new.copying(glob);
    }
    Ok((new.create(home, origin, local).await?, true))
}

fn is_inside(path: &Path, folder: &Path) -> bool {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .is_ok_and(|path| path.starts_with(folder))
}

/// Where a stored run's commands run, as far as its settings tell.
pub(super) fn environment_of(state: &State) -> Local {
    match (Settings::of_run(state.setup()), state.setup().folder()) {
        (Ok(settings), Some(folder)) => settings.environment(folder),
        _ => Local::new(),
    }
}

/// As [`fork`](super::fork), for a run with a git branch. The fork's is `name`, or else the
/// parent's with a number. Its worktree is `into`, or else a new one in the home.
///
/// # Errors
/// Also if the run has no branch, and as for [`NewWorktree::create`](crate::git::NewWorktree::create).
pub async fn fork_to_branch(
    home: &Home,
    run: &RunId,
    round: u32,
    into: Option<&Path>,
    name: Option<&str>,
) -> Result<Restoration> {
    let timeline = Timeline::load(&home.store().await?, run).await?;
    timeline.after(round)?;
    let state = timeline.state();
    let is_new = into.is_some_and(|folder| !folder.exists());
    let into =
        into.map(|folder| Ok::<_, Error>(make_empty(folder)?.canonicalize()?)).transpose()?;
    let worktree =
        match Worktree::for_fork(home, state, round, name, into.as_deref(), environment_of(state))
            .await
        {
            Ok(worktree) => worktree,
            Err(error) => {
                if is_new && let Some(folder) = into {
                    // Only an empty folder can be removed, so nothing is lost.
                    let _ = std::fs::remove_dir(folder);
                }
                return Err(error);
            }
        };
    let forking = async {
        home.time_machine(worktree.folder())
            .await?
            .with_committer(worktree.clone())
            .fork(run, round)
            .await
    };
    let fork = forking.await;
    if fork.is_err() {
        worktree.discard().await;
    }
    fork
}

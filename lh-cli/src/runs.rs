//! Finds the run that a command is about.

use std::path::{Path, PathBuf};

use longhorizon::{
    ContextStore, Error, ErrorKind, Event, Home, Result, RunEntry, RunId, Setup, State, Status,
    Timeline,
};

use crate::args::WhichRun;

/// The timeline of the run that the user means.
pub(crate) async fn open(home: &Home, which: &WhichRun) -> Result<Timeline> {
    let store = home.store().await?;
    Timeline::load(&store, &find(&store, which).await?).await
}

pub(crate) fn folder_of(setup: &Setup) -> Result<&Path> {
    setup.folder().ok_or_else(|| Error::invalid(format!("run {} has no workspace", setup.run())))
}

pub(crate) async fn find(store: &impl ContextStore, which: &WhichRun) -> Result<RunId> {
    let runs = store.list().await?;
    match &which.run {
        Some(prefix) => by_prefix(&runs, prefix),
        None => latest_in_folder(&runs, which),
    }
}

pub(crate) fn by_prefix(runs: &[RunEntry], prefix: &str) -> Result<RunId> {
    let prefix: RunId = prefix.parse()?;
    let matches: Vec<&str> = runs
        .iter()
        .map(|entry| entry.run().as_str())
        .filter(|id| id.starts_with(prefix.as_str()))
        .collect();
    match matches[..] {
        [] => Err(Error::new(
            ErrorKind::NotFound,
            format!("there is no run {prefix}: check the id, and LH_HOME"),
        )),
        [id] => id.parse(),
        _ => Err(Error::invalid(format!(
            "{prefix} could be any of {}: give more of the id",
            matches.join(", ")
        ))),
    }
}

pub(crate) fn resolved(folder: &Path) -> Result<PathBuf> {
    let missing = |error| format!("the folder {} cannot be used: {error}", folder.display());
    folder.canonicalize().map_err(|error| Error::invalid(missing(error)))
}

fn latest_in_folder(runs: &[RunEntry], which: &WhichRun) -> Result<RunId> {
    let folder = resolved(&which.folder)?;
    for entry in runs.iter().rev() {
        // A later run that cannot be read may be the one meant, so it is never passed over.
        let first = entry
            .first()
            .map_err(|error| error.context("name the run, since a later one cannot be read"))?;
        if matches!(first.event(), Event::Created { setup, .. } if setup.folder() == Some(&folder))
        {
            return Ok(entry.run().clone());
        }
    }
    Err(Error::new(
        ErrorKind::NotFound,
        format!("there is no run in {}: name one, or start one with `lh run`", folder.display()),
    ))
}

pub(crate) fn status(entry: &RunEntry) -> String {
    entry.status().map_or("running".to_owned(), |status| status.to_string())
}

pub(crate) fn setup(entry: &RunEntry) -> Option<&Setup> {
    match entry.first().ok()?.event() {
        Event::Created { setup, .. } => Some(setup),
        _ => None,
    }
}

/// Whether the run is in a fleet's queue or between two workers, so that one will read its mail.
pub(crate) async fn awaits_worker(store: &dyn ContextStore, run: &RunId) -> Result<bool> {
    if store.entry(run).await?.is_live() {
        return Ok(false);
    }
    let state = State::load(store, run).await?;
    let is_over = state.ending().is_some_and(|(status, _)| status != Status::Waiting);
    Ok(state.handed_to().is_some() && !is_over)
}

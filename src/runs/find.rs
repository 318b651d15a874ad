//! Finds the run that a person means.

use std::path::{Path, PathBuf};

use crate::{ContextStore, Error, ErrorKind, Result, RunEntry, RunId, Setup, State, Status};

const FIRST_PAGE: usize = 8;

/// The run whose id is `prefix`, or whose random id starts with it.
///
/// # Errors
/// [`NotFound`](ErrorKind::NotFound) if there is none, and [`Invalid`](ErrorKind::Invalid) if there
/// are several.
pub async fn find(store: &dyn ContextStore, prefix: &str) -> Result<RunId> {
    let prefix: RunId = prefix.parse()?;
    let mut ids = store.ids_starting_with(prefix.as_str()).await?;
    ids.sort();
    // A chosen name is given whole: `job1` must not be taken for `job10`.
    let is_random = |id: &str| id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_meant = |id: &&str| *id == prefix.as_str() || is_random(id);
    let matches: Vec<&str> = ids.iter().map(RunId::as_str).filter(is_meant).collect();
    match matches[..] {
        [] => Err(Error::new(
            ErrorKind::NotFound,
            format!("there is no run {prefix}: check the id, and LH_HOME"),
        )),
        [id] => id.parse(),
        _ if matches.contains(&prefix.as_str()) => Ok(prefix),
        _ => Err(Error::invalid(format!(
            "{prefix} could be any of {}: give more of the id",
            matches.join(", ")
        ))),
    }
}

/// The latest run whose workspace is `folder`, or that was started there on a branch.
///
/// # Errors
/// [`NotFound`](ErrorKind::NotFound) if there is none. It also fails if a later run cannot be read,
/// since that may be the one meant.
pub async fn latest_in(store: &dyn ContextStore, folder: impl AsRef<Path>) -> Result<RunId> {
    let folder = resolve_folder(folder)?;
    // Newest first. The run is nearly always among the first few, so pages start small.
    let mut entries = Vec::new();
    let mut before = None;
    loop {
        let page = store.page(before, entries.len().max(FIRST_PAGE)).await?;
        let Some((oldest, _)) = page.last() else { break };
        before = Some(*oldest);
        for (_, entry) in page {
            if let Err(error) = entry.first() {
                return Err(error.context("name the run, since a later one cannot be read"));
            }
            if is_in(&entry, &folder) {
                return Ok(entry.run().clone());
            }
            entries.push(entry);
        }
    }
    for entry in &entries {
        if has_moved_to(store, entry, &folder).await {
            return Ok(entry.run().clone());
        }
    }
    Err(Error::new(
        ErrorKind::NotFound,
        format!("there is no run in {}: name one, or start a new one", folder.display()),
    ))
}

pub(crate) fn is_in(entry: &RunEntry, resolved_folder: &Path) -> bool {
    let Some(setup) = setup_of(entry) else { return false };
    setup.folder() == Some(resolved_folder)
        || setup.branch().is_some_and(|it| it.origin() == resolved_folder)
}

/// A listing has only the folder that a run began in, so the ledger is read if that one is gone.
pub(super) async fn has_moved_to(
    store: &dyn ContextStore,
    entry: &RunEntry,
    resolved_folder: &Path,
) -> bool {
    if setup_of(entry).and_then(Setup::folder).is_none_or(Path::exists) {
        return false;
    }
    let state = State::load(store, entry.run()).await;
    state.is_ok_and(|state| state.setup().folder() == Some(resolved_folder))
}

/// `folder` as runs record their workspace: absolute, and without links.
///
/// # Errors
/// If it is missing.
pub fn resolve_folder(folder: impl AsRef<Path>) -> Result<PathBuf> {
    let folder = folder.as_ref();
    folder.canonicalize().map_err(|error| {
        Error::invalid(format!("the folder {} cannot be used: {error}", folder.display()))
    })
}

/// What a listed run was started with, unless its ledger cannot be read.
pub(super) fn setup_of(entry: &RunEntry) -> Option<&Setup> {
    entry.setup().ok()
}

/// The folder that a run works in.
///
/// # Errors
/// If its harness had no workspace.
pub fn workspace_of(setup: &Setup) -> Result<&Path> {
    setup.folder().ok_or_else(|| Error::invalid(format!("run {} has no workspace", setup.run())))
}

/// Whether the run is in a fleet's queue or between two workers, so that one will read its mail.
///
/// # Errors
/// If the run is unknown, or cannot be read.
pub async fn awaits_worker(store: &dyn ContextStore, run: &RunId) -> Result<bool> {
    if store.entry(run).await?.is_live() {
        return Ok(false);
    }
    let state = State::load(store, run).await?;
    // A fleet keeps a waiting run, and takes it up again when the answer comes.
    let is_over = state.ending().is_some_and(|(status, _)| status != Status::Waiting);
    Ok(state.handed_to().is_some() && !is_over)
}

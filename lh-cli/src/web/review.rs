//! The routes for reviewing a run's work: its diffs, its commits, and whether it still stands.

use axum::Json;
use axum::extract::{Path, Query, State};
use longhorizon::snapshots::FileDiff;
use longhorizon::{
    ContextStore, Error, Home, Result, RunEntry, RunId, SnapshotId, Timeline, git, runs,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::bench::Shared;
use super::refusal::Answer;
use crate::output::advice::with_flags;
use crate::output::changes::as_json;

#[derive(Deserialize)]
pub(super) struct Part {
    /// Without one, the whole run.
    round: Option<u32>,
    path: Option<String>,
}

pub(super) async fn diff(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Query(Part { round, path }): Query<Part>,
) -> Answer {
    // Comparing takes a while, in which other requests may need the run.
    let span = span_of(&bench.index.get(&bench.store, &run).await?.timeline, round)?;
    Ok(Json(match (path, &span) {
        (Some(path), Some((from, to))) => {
            json!({ "patch": bench.home.snapshots()?.patch_of(from, to, path).await? })
        }
        _ => listing(&bench.home, span.as_ref()).await?,
    }))
}

pub(super) type Span = (SnapshotId, SnapshotId);

/// The snapshots before and after a round's work, or the whole run's. There may be none yet.
pub(super) fn span_of(timeline: &Timeline, round: Option<u32>) -> Result<Option<Span>> {
    let state = timeline.state();
    let Some(now) = state.snapshot() else { return Ok(None) };
    let (from, to) = match round {
        // It is planned, and has not begun.
        Some(round) if round == state.rounds() + 1 => return Ok(None),
        Some(round) => timeline.work_of(round)?,
        None => (timeline.after(0)?, now),
    };
    Ok(Some((from.clone(), to.clone())))
}

pub(super) async fn listing(home: &Home, span: Option<&Span>) -> Result<Value> {
    let files = match span {
        Some((from, to)) => home.snapshots()?.diff_by_file(from, to).await?,
        None => Vec::new(),
    };
    let as_json = |file: &FileDiff| {
        json!({
            "path": file.change().path().to_string_lossy(),
            "kind": file.change().kind(),
            "patch": file.patch(),
            "download": file.has_content() && file.change().path().to_str().is_some(),
        })
    };
    Ok(json!({ "files": Value::from_iter(files.iter().map(as_json)) }))
}

pub(super) async fn outside(State(bench): Shared, Path(run): Path<RunId>) -> Answer {
    let entry = bench.store.entry(&run).await?;
    let timeline = bench.index.get(&bench.store, &run).await?.timeline.clone();
    Ok(Json(outside_the_ledger(&bench.home, &entry, &timeline).await))
}

/// What the workspace and git now say of the run's work. A part that cannot be told is null.
pub(super) async fn outside_the_ledger(
    home: &Home,
    entry: &RunEntry,
    timeline: &Timeline,
) -> Value {
    let state = timeline.state();
    let differences = async {
        // While the run works, HEAD is bound to differ.
        if entry.status().is_none() {
            return Ok(Vec::new());
        }
        git::differences_from_head(home, timeline).await
    };
    let (changed, log, differences) = tokio::join!(
        runs::changed_since(home, entry, state),
        git::branch_log(home, state),
        differences
    );
    let errors = [changed.as_ref().err(), log.as_ref().err(), differences.as_ref().err()];
    let in_words = |error: &Error| with_flags(&error.to_string());
    json!({
        "errors": Vec::from_iter(errors.into_iter().flatten().map(in_words)),
        "changed_since": changed.as_ref().ok().map(|changes| as_json(changes)),
        "branch": log.as_ref().ok(),
        "is_committed": differences.as_ref().ok().map(Vec::is_empty),
        "has_repository": timeline.first_head().is_some(),
    })
}

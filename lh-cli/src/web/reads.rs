//! The routes that change nothing.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt, stream};
use longhorizon::{BlobId, ContextStore, Error, RunId, runs};
use serde::Deserialize;
use serde_json::{Value, json};

use super::bench::Shared;
use super::refusal::{Answer, Refusal};
use crate::output::views;

const POLL: Duration = Duration::from_millis(250);
const LIVE_ENTRIES: usize = 30;

fn missing(what: &str) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, format!("the run has no such {what}"))
}

#[derive(Deserialize)]
pub(super) struct Search {
    #[serde(default)]
    q: String,
}

pub(super) async fn runs(State(bench): Shared, Query(Search { q }): Query<Search>) -> Answer {
    let entries = runs::list(&bench.store).await?;
    let words = q.to_lowercase();
    let found = entries.iter().filter(|entry| {
        let about = entry.setup().map(|it| (it.goal().text(), it.folder())).unwrap_or_default();
        let folder = about.1.map(|folder| folder.to_string_lossy()).unwrap_or_default();
        let text =
            format!("{} {} {} {folder}", entry.run(), views::status(entry), about.0).to_lowercase();
        words.split_whitespace().all(|word| text.contains(word))
    });
    Ok(Json(found.map(views::listed).collect()))
}

pub(super) async fn run(State(bench): Shared, Path(run): Path<RunId>) -> Answer {
    let entry = bench.store.entry(&run).await?;
    let indexed = bench.index.get(&bench.store, &run).await?;
    Ok(Json(indexed.summary(&bench.home, &bench.store, &entry).await?))
}

/// One page of new records, and all else that can change without one. A page asks for this again and
/// again, since a stream would keep one of the browser's six connections for each tab.
pub(super) async fn news(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Query(Cursor { after }): Query<Cursor>,
) -> Answer {
    let entry = bench.store.entry(&run).await?;
    let queued = bench.index.get(&bench.store, &run).await?.queued(&bench.store, &entry).await?;
    let mut from = after.map_or(0, |position| position.saturating_add(1));
    let records = views::page(&bench.store, &run, &mut from).await?;
    Ok(Json(json!({
        "status": views::status(&entry),
        "live": entry.is_live(),
        "queued": queued,
        "records": Value::from_iter(records.iter().map(views::logged)),
    })))
}

#[derive(Deserialize)]
pub(super) struct Parts {
    patch: Option<bool>,
}

pub(super) async fn round(
    State(bench): Shared,
    Path((run, round)): Path<(RunId, u32)>,
    Query(Parts { patch }): Query<Parts>,
) -> Answer {
    let indexed = bench.index.get(&bench.store, &run).await?;
    let view = indexed.round(&bench.home, &bench.store, round).await?;
    let mut view = view.ok_or_else(|| missing("round"))?;
    if patch != Some(false) {
        indexed.add_patch(&bench.home, round, &mut view).await?;
    }
    Ok(Json(view))
}

pub(super) async fn live(State(bench): Shared, Path(run): Path<RunId>) -> Answer {
    let round = bench.index.get(&bench.store, &run).await?.digest.at_work;
    let mut entries = bench.home.transcripts().read_latest(&run, round)?;
    let role = entries.iter().rfind(|entry| entry["kind"] == "prompt").map(|it| it["role"].clone());
    entries.retain(|entry| entry["kind"] != "prompt");
    entries.drain(..entries.len().saturating_sub(LIVE_ENTRIES));
    Ok(Json(json!({ "round": round, "role": role, "entries": entries })))
}

pub(super) async fn blob(
    State(bench): Shared,
    Path((run, blob)): Path<(RunId, BlobId)>,
) -> Answer<Response> {
    let indexed = bench.index.get(&bench.store, &run).await?;
    let kind = indexed.digest.blobs.get(&blob).ok_or_else(|| missing("blob"))?;
    let kind =
        kind.clone().filter(|kind| is_picture(kind)).unwrap_or("text/plain; charset=utf-8".into());
    Ok(([(header::CONTENT_TYPE, kind)], bench.store.blob(&blob).await?).into_response())
}

pub(super) fn is_picture(media_type: &str) -> bool {
    ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&media_type)
}

pub(super) async fn file(
    State(bench): Shared,
    Path((run, path)): Path<(RunId, String)>,
) -> Answer<Response> {
    let indexed = bench.index.get(&bench.store, &run).await?;
    // Only what the run made or changed is served, and not the rest of the workspace.
    if !indexed.files(&bench.home).await?.contains(&path) {
        return Err(missing("file"));
    }
    let snapshot = indexed.timeline.state().snapshot().ok_or_else(|| missing("file"))?;
    let bytes = bench.home.snapshots()?.file(snapshot, path).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, bytes).into_response())
}

#[derive(Deserialize)]
pub(super) struct Cursor {
    after: Option<u64>,
}

/// Every record after the last one that the client has seen, and then each new one.
pub(super) async fn events(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Query(Cursor { after }): Query<Cursor>,
    headers: HeaderMap,
) -> Answer<Response> {
    let last = headers.get("last-event-id").map(|id| id.to_str().ok()?.parse::<u64>().ok());
    let last = last
        .map(|id| id.ok_or_else(|| Error::invalid("Last-Event-ID must be a record's position")));
    let from = last.transpose()?.or(after).map_or(0, |position| position.saturating_add(1));
    bench.store.read(&run, 0, 1).await?;
    let pages = stream::try_unfold((bench, run, from), async |(bench, run, mut position)| {
        let records = views::page(&bench.store, &run, &mut position).await?;
        if records.is_empty() {
            tokio::time::sleep(POLL).await;
        }
        let events = records.into_iter().map(|record| {
            let event = Event::default().id(record.position().to_string());
            Ok::<_, Error>(event.data(views::logged(&record).to_string()))
        });
        Ok::<_, Error>(Some((stream::iter(events), (bench, run, position))))
    });
    let opening = stream::iter([Ok(Event::default().retry(Duration::from_secs(1)))]);
    Ok(Sse::new(opening.chain(pages.try_flatten()))
        .keep_alive(KeepAlive::default())
        .into_response())
}

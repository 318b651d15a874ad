//! The workbench's page for one run, with the server's answers saved inside it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use longhorizon::{ContextStore, Error, Home, Result, RoundSummary, RunId, Timeline};
use serde_json::{Value, json};

use super::index::Index;
use super::reads::is_picture;
use super::{page, review};
use crate::output::advice::with_flags;

/// Of the files that the page would load on demand, this many are saved for each diff.
const MAX_LATE_FILES: usize = 200;
const MAX_LATE_BYTES: usize = 1 << 20;

pub(crate) async fn report(home: &Home, run: &RunId) -> Result<String> {
    let store = home.store().await?;
    let entry = store.entry(run).await?;
    let indexed = Index::default().get(&store, run).await?;
    let mut saved = json!({ "run": run });
    saved[format!("runs/{run}")] = indexed.summary(home, &store, &entry).await?;
    saved[format!("runs/{run}/outside")] =
        review::outside_the_ledger(home, &entry, &indexed.timeline).await;
    saved[format!("runs/{run}/diff")] = diff(home, &indexed.timeline, None).await;
    for round in indexed.timeline.rounds().iter().map(RoundSummary::number) {
        let view = indexed.round(home, &store, round).await?.unwrap_or_default();
        saved[format!("runs/{run}/rounds/{round}?patch=false")] = view;
        saved[format!("runs/{run}/diff?round={round}")] =
            diff(home, &indexed.timeline, Some(round)).await;
    }
    for (blob, kind) in &indexed.digest.blobs {
        let bytes = store.blob(blob).await?;
        saved[format!("runs/{run}/blobs/{blob}")] =
            match kind.as_deref().filter(|it| is_picture(it)) {
                Some(kind) => format!("data:{kind};base64,{}", STANDARD.encode(bytes)).into(),
                None => String::from_utf8_lossy(&bytes).into(),
            };
    }
    page::render(&saved).map(|(_, html)| html)
}

/// The answer of the route `diff`, with as many of its patches as there is room for.
async fn diff(home: &Home, timeline: &Timeline, round: Option<u32>) -> Value {
    let filled = async {
        let span = review::span_of(timeline, round)?;
        let mut listing = review::listing(home, span.as_ref()).await?;
        let (Some((from, to)), Some(files)) = (span, listing["files"].as_array_mut()) else {
            return Ok(listing);
        };
        let snapshots = home.snapshots()?;
        let mut room = MAX_LATE_BYTES;
        for file in files.iter_mut().filter(|file| file["patch"].is_null()).take(MAX_LATE_FILES) {
            let path = file["path"].as_str().unwrap_or_default();
            let patch = snapshots.patch_of(&from, &to, path).await?;
            if let Some(left) = room.checked_sub(patch.len()) {
                room = left;
                file["patch"] = patch.into();
            }
        }
        Ok::<Value, Error>(listing)
    };
    filled.await.unwrap_or_else(|error| json!({ "error": with_flags(&error.to_string()) }))
}

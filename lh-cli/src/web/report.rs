//! The workbench's page for one run, with the server's answers saved inside it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use longhorizon::{ContextStore, Home, Result, RoundSummary, RunId};
use serde_json::json;

use super::index::Index;
use super::page;
use super::reads::is_picture;

pub(crate) async fn report(home: &Home, run: &RunId) -> Result<String> {
    let store = home.store().await?;
    let entry = store.entry(run).await?;
    let indexed = Index::default().get(&store, run).await?;
    let mut saved = json!({ "run": run });
    saved[format!("runs/{run}")] = indexed.summary(home, &entry).await?;
    for round in indexed.timeline.rounds().iter().map(RoundSummary::number) {
        let view = indexed.round(home, &store, round).await?.unwrap_or_default();
        saved[format!("runs/{run}/rounds/{round}")] = view;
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

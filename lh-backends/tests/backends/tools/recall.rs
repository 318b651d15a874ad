use lh_backends::tools::Recall;
use lh_core::ToolErrorKind::{InvalidArguments, NotFound};
use lh_core::testing::{Fixture, sample_ledger};
use lh_core::{BlobId, ContextStore, MemoryStore, Role, RunId};
use serde_json::{Value, json};

use super::{Answer, call, kind};

/// Recalls from a run of three rounds that has stored `blob`.
async fn recall(blob: &str, args: Value) -> Answer {
    let (store, run) = (MemoryStore::new(), RunId::random());
    let records = sample_ledger(&run, 3);
    store.append(&store.acquire(&run).await.unwrap(), &records).await.unwrap();
    store.put_blob(&BlobId::of(blob.as_bytes()), blob.as_bytes()).await.unwrap();
    let fixture = Fixture::new("goal").history(store, run, records.len() as u64);
    call(&fixture, Role::Planner, Recall::new(), args).await
}

fn reference(blob: &str) -> String {
    format!("blob-{}", BlobId::of(blob.as_bytes()))
}

#[tokio::test]
async fn a_reference_opens_its_round_and_no_other() {
    let text = recall("", json!({ "reference": "round-2", "query": "" })).await.unwrap();
    assert!(text.contains("step 2") && text.contains("evidence 2"), "{text}");
    assert!(!text.contains(['1', '3']), "{text}");
}

#[tokio::test]
async fn a_query_finds_lines_in_the_run_or_in_one_reference() {
    let found = recall("", json!({ "query": "STEP: 3 step" })).await.unwrap();
    assert_eq!(found.lines().next(), Some("round-3: Step: step 3"));
    assert_eq!(recall("", json!({ "query": "absent" })).await.unwrap(), "[no matches]");
    let log = "test a ok\ntest b FAILED\ntest c ok\n";
    let found = recall(log, json!({ "reference": reference(log), "query": "failed" })).await;
    assert_eq!(found.unwrap(), "test b FAILED\n");
}

#[tokio::test]
async fn the_pages_of_a_long_text_add_up_to_the_whole() {
    let blob = format!("x{}", "整".repeat(20_000));
    let page = async |page: usize| {
        recall(&blob, json!({ "reference": reference(&blob), "page": page })).await
    };
    let mut seen = String::new();
    for number in 1..=2 {
        let footer = format!("\n[page {number} of 3: ask for page {}]", number + 1);
        seen += page(number).await.unwrap().strip_suffix(&footer).unwrap();
    }
    assert_eq!(seen + &page(3).await.unwrap(), blob);
    assert_eq!(kind(page(usize::MAX).await), InvalidArguments);
}

#[tokio::test]
async fn an_unknown_reference_or_an_empty_call_is_an_error() {
    assert_eq!(kind(recall("", json!({ "reference": "round-9" })).await), NotFound);
    assert_eq!(kind(recall("", json!({})).await), InvalidArguments);
}

use lh_core::{BlobId, Mail, Status};

use super::*;

#[tokio::test]
async fn a_damaged_edited_or_missing_record_is_reported_by_run_and_position() {
    let from_other = "UPDATE records SET (json, checksum) =
        (SELECT json, checksum FROM records WHERE run = 'other' AND position = 2)";
    for (change, position) in [
        ("UPDATE records SET json = substr(json, 1, 20)", 3),
        ("UPDATE records SET json = CAST(x'ff00' AS TEXT)", 3),
        ("UPDATE records SET json = replace(json, 'evidence 1', 'evidence 9')", 2),
        (from_other, 2),
        ("DELETE FROM records", 0),
        ("DELETE FROM records", 4),
        ("DELETE FROM records", 7),
    ] {
        let scene = Scene::new();
        let store = scene.open().await;
        begin(&store, "run", 8).await;
        let (_, other) = begin(&store, "other", 8).await;
        scene.edit(&format!("{change} WHERE run = 'run' AND position = {position}"));
        let words = format!("run run is damaged at position {position}");
        assert_fails(store.read(&id("run"), 0, usize::MAX).await, ErrorKind::Corrupt, &words);
        assert_eq!(store.read(&id("other"), 0, usize::MAX).await, Ok(other));
    }
}

#[tokio::test]
async fn a_lowered_count_hides_no_record() {
    let scene = Scene::new();
    let store = scene.open().await;
    let (_, records) = begin(&store, "run", 8).await;
    scene.edit("UPDATE runs SET length = 2");
    assert_eq!(store.read(&id("run"), 0, usize::MAX).await, Ok(records));
}

#[tokio::test]
async fn a_damaged_run_is_listed_beside_the_others() {
    let scene = Scene::new();
    let store = scene.open().await;
    begin(&store, "run", 8).await;
    begin(&store, "other", 8).await;
    scene.edit("DELETE FROM records WHERE run = 'run' AND position = 7");
    let listed = store.list().await.unwrap();
    let statuses: Vec<_> = listed.iter().map(|entry| entry.status()).collect();
    assert_eq!(statuses, [Some(Status::Failed), Some(Status::Complete)]);
    assert_fails(listed[0].last(), ErrorKind::Corrupt, "position 7");
}

#[tokio::test]
async fn a_newer_ledger_is_reported_as_newer_wherever_reading_starts() {
    let scene = Scene::new();
    let store = scene.open().await;
    begin(&store, "run", 2).await;
    for (position, json) in [r#"{"event":{"created":{"format":99}}}"#, "{}"].iter().enumerate() {
        let checksum = &blake3::hash(format!("run\n{json}").as_bytes()).to_hex()[..32];
        scene.edit(&format!(
            "UPDATE records SET json = '{json}', checksum = x'{checksum}' WHERE position = {position}"
        ));
    }
    for from in [0, 1] {
        assert_fails(store.read(&id("run"), from, 1).await, ErrorKind::Corrupt, "format 99");
    }
}

#[tokio::test]
async fn a_damaged_blob_is_reported_and_mended_by_storing_it_again() {
    let scene = Scene::new();
    let store = scene.open().await;
    let blob = BlobId::of(b"text");
    assert_fails(store.put_blob(&blob, b"other").await, ErrorKind::Invalid, "not the id");
    store.put_blob(&blob, b"text").await.unwrap();
    scene.edit("UPDATE blobs SET bytes = x'00'");
    assert_fails(store.blob(&blob).await, ErrorKind::Corrupt, blob.as_str());
    store.put_blob(&blob, b"text").await.unwrap();
    assert_eq!(store.blob(&blob).await, Ok(b"text".to_vec()));
}

#[tokio::test]
async fn a_gap_in_an_inbox_is_reported() {
    let scene = Scene::new();
    let store = scene.open().await;
    assert_fails(store.inbox(&id("run"), 0).await, ErrorKind::NotFound, "no run");
    begin(&store, "run", 1).await;
    for text in ["one", "two"] {
        store.post(&id("run"), &Mail::message(text, 1)).await.unwrap();
    }
    scene.edit("DELETE FROM mail WHERE position = 0");
    assert_fails(store.inbox(&id("run"), 0).await, ErrorKind::Corrupt, "item 0");
    assert_eq!(store.inbox(&id("run"), u64::MAX).await, Ok(Vec::new()));
}

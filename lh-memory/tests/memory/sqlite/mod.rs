//! The SQLite store, on real files.

mod damage;
mod opening;
mod processes;
mod sharing;

use std::fmt::Debug;
use std::path::PathBuf;

use lh_core::testing::{sample_ledger, store_conformance};
use lh_core::{ContextStore, ErrorKind, Lease, Record, Result, RunId};
use lh_memory::sqlite::SqliteStore;
use tempfile::TempDir;

struct Scene {
    folder: TempDir,
    path: PathBuf,
}

impl Scene {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("runs.db"), folder }
    }

    async fn open(&self) -> SqliteStore {
        SqliteStore::open(&self.path).await.unwrap()
    }

    /// Changes the file as a person with the `sqlite3` program would.
    fn edit(&self, sql: &str) {
        rusqlite::Connection::open(&self.path).unwrap().execute_batch(sql).unwrap();
    }
}

fn id(name: &str) -> RunId {
    name.parse().unwrap()
}

/// Leases a run and appends the first of its eight records.
async fn begin(store: &SqliteStore, name: &str, appended: usize) -> (Lease, Vec<Record>) {
    let records = sample_ledger(&id(name), 3);
    let lease = store.acquire(&id(name)).await.unwrap();
    store.append(&lease, &records[..appended]).await.unwrap();
    (lease, records)
}

#[track_caller]
fn assert_fails(result: Result<impl Debug>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[tokio::test]
async fn keeps_the_rules_of_every_store_when_new_and_when_reopened() {
    let scene = Scene::new();
    for _ in 0..2 {
        store_conformance(&scene.open().await).await;
    }
}

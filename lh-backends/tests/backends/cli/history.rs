//! Folded history as files.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use lh_backends::cli::CommandAgent;
use lh_core::testing::{Fixture, sample_ledger};
use lh_core::{BlobId, ContextStore, MemoryStore, Record, Role, RunId};
use serde_json::json;
use tempfile::tempdir;

use super::execute;
use crate::local::local;

const WHERE: &str = r#"printf %s "$LH_HISTORY""#;

/// A run of 300 rounds, whose first verdict has folded evidence.
struct Run {
    store: Arc<MemoryStore>,
    id: RunId,
}

impl Run {
    async fn new() -> Self {
        let (store, id) = (Arc::new(MemoryStore::new()), RunId::random());
        let mut records = sample_ledger(&id, 300);
        let blob = BlobId::of(b"the whole text");
        let folded = json!({ "excerpt": "the…", "blob": blob }).to_string();
        let verdict = records[2].to_json().unwrap().replace("\"evidence 1\"", &folded);
        records[2] = Record::from_json(&id, 2, verdict.as_bytes()).unwrap();
        store.put_blob(&blob, b"the whole text").await.unwrap();
        store.append(&store.acquire(&id).await.unwrap(), &records).await.unwrap();
        Self { store, id }
    }

    fn at(&self, records: u64) -> Fixture {
        Fixture::new("goal").environment(local()).history(
            self.store.clone(),
            self.id.clone(),
            records,
        )
    }

    /// Checks that `agent` is given `count` read-only files, each the text of its reference.
    async fn assert_copied(&self, agent: &CommandAgent, records: u64, count: usize) {
        let fixture = self.at(records);
        let files = fs::read_dir(execute(agent, &fixture).await.unwrap()).unwrap();
        let files: Vec<_> = files.map(Result::unwrap).collect();
        assert_eq!(files.len(), count);
        for file in files {
            let history = fixture.call(Role::Executor).history();
            let expected = history.open(file.file_name().to_str().unwrap()).await.unwrap();
            assert_eq!(fs::read_to_string(file.path()).unwrap(), expected);
            assert!(file.metadata().unwrap().permissions().readonly());
        }
    }
}

#[tokio::test]
async fn agents_that_share_a_folder_keep_one_true_copy() {
    let (run, folder) = (Run::new().await, tempdir().unwrap());
    let agent = || CommandAgent::new(WHERE).with_history_folder(folder.path());
    // Named another way, it is copied to separately, as by another process.
    let link = folder.path().join("link");
    std::os::unix::fs::symlink(".", &link).unwrap();
    let (first, second) = (agent(), CommandAgent::new(WHERE).with_history_folder(link));
    run.assert_copied(&first, 2, 1).await;
    run.assert_copied(&second, 4, 3).await;
    run.assert_copied(&first, 5, 3).await;
    run.assert_copied(&agent(), 601, 301).await;

    fs::remove_dir_all(folder.path().join(run.id.as_str())).unwrap();
    run.assert_copied(&first, 601, 301).await;
}

#[tokio::test]
async fn a_call_writes_only_what_is_new() {
    let (run, agent) = (Run::new().await, CommandAgent::new(WHERE));
    let folder = execute(&agent, &run.at(599)).await.unwrap();
    fs::remove_file(Path::new(&folder).join("round-7")).unwrap();
    execute(&agent, &run.at(601)).await.unwrap();
    assert_eq!(
        ["round-7", "round-300"].map(|name| Path::new(&folder).join(name).exists()),
        [false, true]
    );

    drop(agent);
    assert!(!Path::new(&folder).exists());
}

#[tokio::test]
async fn agents_that_share_a_folder_do_not_repeat_each_others_writes() {
    let (run, parent) = (Run::new().await, tempdir().unwrap());
    let agent = || CommandAgent::new(WHERE).with_history_folder(parent.path());
    let (first, second) = (agent(), agent());
    let folder = execute(&first, &run.at(599)).await.unwrap();
    let exist = || ["round-7", "round-300"].map(|name| Path::new(&folder).join(name).exists());
    fs::remove_file(Path::new(&folder).join("round-7")).unwrap();
    execute(&second, &run.at(601)).await.unwrap();
    assert_eq!(exist(), [false, true]);

    drop((first, second));
    run.assert_copied(&agent(), 601, 301).await;
}

#[tokio::test]
async fn a_pipe_or_a_link_in_the_folder_is_replaced() {
    let (run, parent) = (Run::new().await, tempdir().unwrap());
    let (folder, outside) = (parent.path().join(run.id.as_str()), parent.path().join("outside"));
    fs::create_dir(&folder).unwrap();
    fs::write(&outside, "mine").unwrap();
    std::os::unix::fs::symlink(&outside, folder.join("round-1")).unwrap();
    let made = std::process::Command::new("mkfifo").arg(folder.join("round-2")).status();
    assert!(made.unwrap().success());
    run.assert_copied(&CommandAgent::new(WHERE).with_history_folder(parent.path()), 4, 3).await;
    assert_eq!(fs::read_to_string(outside).unwrap(), "mine");
}

#[tokio::test]
async fn a_history_folder_that_cannot_be_made_is_named() {
    let agent = CommandAgent::new("true").with_history_folder("/dev/null/history");
    let error = execute(&agent, &Run::new().await.at(3)).await.unwrap_err();
    assert!(error.had_no_effect() && error.to_string().contains("/dev/null/history"), "{error}");
}

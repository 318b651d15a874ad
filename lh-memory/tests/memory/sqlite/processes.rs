//! Each test here runs itself again as a child, which finds the store's path in a variable.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use lh_core::{BlobId, Status};

use super::*;

const STORE: &str = "LH_TEST_STORE";

async fn store_of_child() -> Option<SqliteStore> {
    Some(SqliteStore::open(std::env::var_os(STORE)?).await.unwrap())
}

fn spawn(scene: &Scene, test: &str, limits: &str) -> Child {
    Command::new("sh")
        .args(["-c", &format!("{limits}\nexec \"$@\""), "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", &format!("sqlite::processes::{test}"), "--nocapture"])
        .env(STORE, &scene.path)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

#[tokio::test]
async fn several_processes_create_and_use_one_file_at_once() {
    if let Some(store) = store_of_child().await {
        let (lease, records) = begin(&store, RunId::random().as_str(), 0).await;
        for record in records.chunks(1) {
            store.append(&lease, record).await.unwrap();
        }
        return;
    }
    let scene = Scene::new();
    let test = "several_processes_create_and_use_one_file_at_once";
    for child in [(); 8].map(|()| spawn(&scene, test, "")) {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    let listed = scene.open().await.list().await.unwrap();
    let statuses: Vec<_> = listed.iter().map(|entry| entry.status()).collect();
    assert_eq!(statuses, [Some(Status::Complete); 8]);
}

#[tokio::test]
async fn a_killed_owner_frees_its_run_and_loses_no_record() {
    if let Some(store) = store_of_child().await {
        let _held = begin(&store, "run", 3).await;
        println!("holding");
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        return;
    }
    let scene = Scene::new();
    let mut child = spawn(&scene, "a_killed_owner_frees_its_run_and_loses_no_record", "");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("holding")));
    let (store, run) = (scene.open().await, id("run"));
    assert_eq!(store.list().await.unwrap()[0].status(), None);
    assert_fails(store.acquire(&run).await, ErrorKind::Busy, "run run is already running");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(store.list().await.unwrap()[0].status(), Some(Status::Interrupted));
    assert_eq!(store.acquire(&run).await.unwrap().token(), 2);
    assert_eq!(store.read(&run, 0, 99).await.unwrap(), sample_ledger(&run, 3)[..3]);
}

/// A limit on the size of files stands in for a full disk.
#[tokio::test]
async fn a_write_that_the_disk_refuses_is_explained_and_the_store_goes_on() {
    if let Some(store) = store_of_child().await {
        let (lease, records) = begin(&store, "run", 3).await;
        // The first fails at its commit, and the second already when SQLite's cache spills.
        for bytes in [vec![1; 1 << 20], vec![2; 8 << 20]] {
            let refused = store.put_blob(&BlobId::of(&bytes), &bytes).await;
            assert_fails(refused, ErrorKind::Other, "free some space");
        }
        return store.append(&lease, &records[3..]).await.unwrap();
    }
    let scene = Scene::new();
    let test = "a_write_that_the_disk_refuses_is_explained_and_the_store_goes_on";
    let child = spawn(&scene, test, "trap '' XFSZ; ulimit -f 800");
    assert!(child.wait_with_output().unwrap().status.success());
    let stored = scene.open().await.read(&id("run"), 0, 99).await;
    assert_eq!(stored, Ok(sample_ledger(&id("run"), 3)));
}

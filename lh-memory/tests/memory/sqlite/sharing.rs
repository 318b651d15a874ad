use std::task::{Context, Waker};

use tokio::task::JoinSet;

use super::*;

fn poll_once(future: &mut (impl Future + Unpin)) {
    assert!(std::pin::Pin::new(future).poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

/// Holds the file's write lock, so that writes queue up until it is dropped.
fn block_writes(scene: &Scene) -> rusqlite::Connection {
    let connection = rusqlite::Connection::open(&scene.path).unwrap();
    connection.execute_batch("BEGIN IMMEDIATE").unwrap();
    connection
}

#[tokio::test]
async fn one_refused_append_does_not_fail_those_that_share_its_commit() {
    let scene = Scene::new();
    let store = scene.open().await;
    let (good, records) = begin(&store, "good", 1).await;
    let (bad, bad_records) = begin(&store, "bad", 1).await;
    let torn = [records[1].clone(), records[3].clone()];
    let blocker = block_writes(&scene);
    let mut appends = [(&good, &records[1..4]), (&bad, &torn[..]), (&good, &records[4..])]
        .map(|(lease, batch)| store.append(lease, batch));
    appends.iter_mut().for_each(poll_once);
    assert_eq!(store.inbox(good.run(), 0).await, Ok(Vec::new()), "reads do not wait for writes");
    drop(blocker);
    let mut kinds = Vec::new();
    for append in appends {
        kinds.push(append.await.map_err(|error| error.kind()));
    }
    assert_eq!(kinds, [Ok(()), Err(ErrorKind::Invalid), Ok(())]);
    assert_eq!(store.read(good.run(), 0, 99).await.unwrap(), records);
    assert_eq!(store.read(bad.run(), 0, 99).await.unwrap(), bad_records[..1]);
}

#[tokio::test]
async fn a_dropped_append_never_lands_after_the_next_lease() {
    let scene = Scene::new();
    let (old, new) = (scene.open().await, scene.open().await);
    for round in 0..10 {
        let (lease, records) = begin(&old, &format!("run{round}"), 1).await;
        let run = lease.run().clone();
        let blocker = block_writes(&scene);
        poll_once(&mut old.append(&lease, &records[1..]));
        drop((lease, blocker));
        let _next = new.acquire(&run).await.unwrap();
        let seen = new.read(&run, 0, 99).await;
        begin(&old, "drains-the-queue", 0).await;
        assert_eq!(new.read(&run, 0, 99).await, seen);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn listing_never_makes_an_acquire_fail() {
    let scene = Scene::new();
    let store = scene.open().await;
    begin(&store, "run", 1).await;
    let mut listers = JoinSet::new();
    for store in [store.clone(), scene.open().await] {
        listers.spawn(async move { while store.list().await.is_ok() {} });
    }
    for token in 2..50 {
        assert_eq!(store.acquire(&id("run")).await.map(|lease| lease.token()), Ok(token));
    }
    assert!(listers.try_join_next().is_none(), "a listing failed");
    listers.shutdown().await;
}

#[tokio::test]
async fn an_acquire_outwaits_a_listing_that_is_slow_to_let_go() {
    let scene = Scene::new();
    let store = scene.open().await;
    begin(&store, "run", 1).await;
    let mut locks = std::fs::read_dir(scene.folder.path().join("runs.db-locks")).unwrap();
    let probe = std::fs::File::open(locks.next().unwrap().unwrap().path()).unwrap();
    probe.lock_shared().unwrap();
    let let_go = async {
        tokio::time::sleep(std::time::Duration::from_millis(600)).await;
        probe.unlock().unwrap();
    };
    let run = id("run");
    assert_eq!(tokio::join!(store.acquire(&run), let_go).0.map(|lease| lease.token()), Ok(2));
}

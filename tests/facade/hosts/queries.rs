use futures::StreamExt;
use longhorizon::local::Local;
use longhorizon::sqlite::SqliteStore;
use longhorizon::testing::ScriptedAgent;
use serde_json::json;

use super::*;

#[tokio::test]
async fn pages_by_metadata_hold_each_run_once_while_others_come_and_go() {
    let state = tempfile::tempdir().unwrap();
    let store = Home::at(&state).unwrap().store().await.unwrap();
    let harness = lenient(Gated::new(99)).store(store.clone()).build();
    let add = async |name: &str, tenant: &str| {
        harness.run(named(name).with_metadata(json!({"tenant": tenant}))).await.unwrap();
    };
    for number in 0..10 {
        add(&number.to_string(), ["even", "odd"][number % 2]).await;
    }
    let runs = Runs::new(store);
    let query = RunQuery::new().with_metadata("tenant", "even").with_limit(2);
    let names = |page: &RunPage| {
        Vec::from_iter(page.entries().iter().map(|it| it.run().to_string())).join(" ")
    };
    let first = runs.list(&query).await.unwrap();
    add("new", "even").await;
    runs.delete(&id("6")).await.unwrap();
    let second = runs.list(&query.clone().with_cursor(first.next())).await.unwrap();
    let third = runs.list(&query.with_cursor(second.next())).await.unwrap();
    assert_eq!([&first, &second, &third].map(names), ["8 6", "4 2", "0"]);
    assert_eq!(third.next(), None);
}

#[tokio::test]
async fn another_process_follows_a_run_from_the_store_and_reads_its_json_back() {
    let state = tempfile::tempdir().unwrap();
    let open = async || SqliteStore::open(state.path().join("runs.db")).await.unwrap();
    let agent = Gated::new(0);
    let handle =
        lenient(agent.clone()).store(open().await).build().start(named("one")).await.unwrap();
    let runs = Runs::new(open().await);
    agent.until_called(1).await;
    assert!(runs.report(&id("one")).await.unwrap().is_none());
    assert_refused(runs.delete(&id("one")).await, ErrorKind::Busy, "running");

    let following = tokio::spawn(runs.follow(&id("one"), 0).collect::<Vec<_>>());
    agent.permits.add_permits(1);
    let report = handle.finish().await.unwrap();
    let updates = following.await.unwrap();
    assert_eq!(updates.len(), open().await.read(&id("one"), 0, 999).await.unwrap().len());
    assert_eq!(serde_json::from_str::<Vec<Update>>(&json!(updates).to_string()).unwrap(), updates);
    assert_eq!(json!(serde_json::from_value::<Report>(json!(report)).unwrap()), json!(report));
    assert!(matches!(runs.follow(&id("none"), 0).recv().await, Some(Update::Lost(_))));
}

#[tokio::test]
async fn deleting_a_run_removes_all_that_it_stored_and_spares_its_fork() {
    for is_shared in [false, true] {
        let [state, work, forked] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let ledgers = tempfile::tempdir().unwrap();
        let mut home = Home::at(&state).unwrap();
        if is_shared {
            home =
                home.with_shared(SqliteStore::open(ledgers.path().join("runs.db")).await.unwrap());
        }
        let agent = ScriptedAgent::new(|episode| {
            std::fs::write(episode.folder()?.join("file"), "a private file")?;
            Ok("a private claim ".repeat(1000))
        });
        let harness = home.equip(lenient(agent), &work, Local::new()).await.unwrap().build();
        harness.run(named("one")).await.unwrap();
        let fork = home.time_machine(&forked).await.unwrap().fork(&id("one"), 1).await.unwrap();
        let database = if is_shared { ledgers.path() } else { state.path() }.join("runs.db");
        let database = rusqlite::Connection::open(database).unwrap();
        let count = |table: &str| {
            database
                .query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0))
                .unwrap()
        };
        let blobs = count("blobs");
        assert!(blobs > 0);

        home.delete(&id("one")).await.unwrap();
        assert_eq!(count("blobs"), blobs);
        home.time_machine(&forked)
            .await
            .unwrap()
            .restore(fork.run(), RestorePoint::Round(0))
            .await
            .unwrap();
        home.delete(fork.run()).await.unwrap();
        assert_eq!(["blobs", "records", "runs", "mail"].map(count), [0; 4]);
        // In another process, since closing a file here would drop SQLite's locks on it.
        let mut grep = std::process::Command::new("grep");
        let found = grep.args(["-rl", "a private"]).args([state.path(), ledgers.path()]).output();
        assert_eq!(String::from_utf8_lossy(&found.unwrap().stdout), "");
        assert_refused(home.delete(&id("one")).await, ErrorKind::NotFound, "no run");
        assert!(work.path().join("file").exists());
        assert_eq!(
            harness.run(Goal::new("Other").with_id(id("one"))).await.unwrap().status(),
            Status::Complete
        );
    }
}

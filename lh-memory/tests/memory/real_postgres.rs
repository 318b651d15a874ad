//! The Postgres store on a real server, which `scripts/test-real.sh postgres` starts.

use std::time::Duration;

use lh_core::testing::{sample_ledger, store_conformance};
use lh_core::*;
use lh_memory::postgres::PostgresStore;

fn url() -> String {
    std::env::var("LH_TEST_POSTGRES").expect("run scripts/test-real.sh postgres")
}

fn beside_server(name: &str) -> String {
    format!("{}/{name}", std::env::var("LH_TEST_POSTGRES_FOLDER").unwrap())
}

async fn sql(url: &str) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

async fn new_database() -> String {
    let name = format!("test_{}", RunId::random());
    sql(&url()).await.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    format!("{}/{name}", url().rsplit_once('/').unwrap().0)
}

#[tokio::test]
#[ignore = "needs a server"]
async fn it_conforms_with_and_without_tls() {
    store_conformance(&PostgresStore::connect(&new_database().await).await.unwrap()).await;

    let url = new_database().await;
    let secure = format!("{url}?sslmode=verify-full&sslrootcert={}", beside_server("ca.pem"));
    let store = PostgresStore::connect(&secure).await.unwrap();
    store_conformance(&store).await;
    let others = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                  WHERE datname = current_database() AND pid <> pg_backend_pid()";
    assert!(sql(&url).await.query_one(others, &[]).await.unwrap().get::<_, bool>(0));

    for untrusted in [format!("{url}?sslmode=require"), secure.replace("localhost", "127.0.0.1")] {
        let error = PostgresStore::connect(&untrusted).await.unwrap_err();
        assert!(error.to_string().contains("certificate"), "{error}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a server"]
async fn of_two_writers_that_race_for_a_run_one_wins() {
    let url = new_database().await;
    // They race for the migration too.
    let (one, other) =
        tokio::try_join!(PostgresStore::connect(&url), PostgresStore::connect(&url)).unwrap();
    let race = async |_| {
        let run = RunId::random();
        let (first, second) = tokio::join!(one.acquire(&run), other.acquire(&run));
        assert_ne!(first.is_ok(), second.is_ok());
        let (winner, loser) = if first.is_ok() { (&one, &other) } else { (&other, &one) };
        let (lease, records) = (first.or(second).unwrap(), sample_ledger(&run, 2));
        winner.append(&lease, &records[..2]).await.unwrap();
        assert!(loser.entry(&run).await.unwrap().is_live());

        let stale = Lease::new(run.clone(), lease.token(), Guard::new(()));
        drop(lease);
        let lease = loser.acquire(&run).await.unwrap();
        let (refused, kept) = tokio::join!(
            winner.append(&stale, &records[2..3]),
            loser.append(&lease, &records[2..])
        );
        assert_eq!((refused.unwrap_err().kind(), kept), (ErrorKind::Busy, Ok(())));
        assert_eq!(winner.read(&run, 0, 100).await, Ok(records));
    };
    futures_util::future::join_all((0..20).map(race)).await;
}

/// Crashes the server in the second step, and leaves it to come back while the run needs it.
struct Crasher(std::sync::Mutex<Vec<u32>>);

#[async_trait]
impl Planner for Crasher {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        Ok(if cx.round() > 3 {
            Decision::Done
        } else {
            Decision::step(format!("step {}", cx.round()))
        })
    }
}

#[async_trait]
impl Executor for Crasher {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        self.0.lock().unwrap().push(cx.round());
        if cx.round() == 2 {
            let pg_ctl = |verb| {
                let mut command = std::process::Command::new(beside_server("pg_ctl"));
                assert!(command.args([verb, "--mode=immediate"]).status().unwrap().success());
            };
            pg_ctl("stop");
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_secs(1));
                pg_ctl("start");
            });
        }
        Ok(Claim::new(cx.round().to_string().repeat(5000)))
    }
}

#[tokio::test]
#[ignore = "needs a server"]
async fn a_run_and_its_lease_outlast_a_restart_of_the_database() {
    let url = new_database().await;
    let (store, crasher) = (
        PostgresStore::connect(&url).await.unwrap(),
        std::sync::Arc::new(Crasher(Default::default())),
    );
    let held = store.acquire(&RunId::random()).await.unwrap();
    store.append(&held, &sample_ledger(held.run(), 1)[..1]).await.unwrap();
    let harness = Harness::builder().planner(crasher.clone()).executor(crasher.clone());
    let harness =
        harness.policy(Policy::default().without_verification()).store(store.clone()).build();

    let report = harness.run("Go on").await.unwrap();
    assert_eq!(
        (report.status(), &crasher.0.lock().unwrap()[..]),
        (Status::Unverified, &[1, 2, 3][..])
    );
    let other = PostgresStore::connect(&url).await.unwrap();
    assert_eq!(Report::new(&State::load(&other, report.run()).await.unwrap()), report);
    let is_held_again = async {
        while !other.entry(held.run()).await.unwrap().is_live() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), is_held_again).await.unwrap();
    store_conformance(&store).await;
}

#[tokio::test]
#[ignore = "needs a server"]
async fn a_newer_format_is_refused_untouched_and_a_lost_record_is_named() {
    let url = new_database().await;
    let (store, sql) = (PostgresStore::connect(&url).await.unwrap(), sql(&url).await);
    let lease = store.acquire(&RunId::random()).await.unwrap();
    store.append(&lease, &sample_ledger(lease.run(), 2)).await.unwrap();
    sql.batch_execute("DELETE FROM longhorizon.records WHERE position = 2").await.unwrap();
    let error = store.read(lease.run(), 0, 100).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Corrupt && error.to_string().contains("position 2"),
        "{error}"
    );

    sql.batch_execute("INSERT INTO longhorizon.migrations VALUES (3)").await.unwrap();
    let error = PostgresStore::connect(&url).await.unwrap_err();
    assert!(error.to_string().contains("has format 3"), "{error}");
    let count = sql.query_one("SELECT count(*) FROM longhorizon.migrations", &[]).await.unwrap();
    assert_eq!(count.get::<_, i64>(0), 3);
}

#[tokio::test]
#[ignore = "needs a server"]
async fn a_store_of_format_1_is_migrated_and_its_blobs_are_never_deleted() {
    let url = new_database().await;
    let sql = sql(&url).await;
    let format_1 = include_str!("../../src/postgres/migrations/1.sql");
    let notes = "CREATE TABLE longhorizon.migrations (format integer PRIMARY KEY);
                 INSERT INTO longhorizon.migrations VALUES (1)";
    sql.batch_execute(&format!("CREATE SCHEMA longhorizon; {format_1} {notes}")).await.unwrap();
    let id = BlobId::of(b"old");
    sql.execute("INSERT INTO longhorizon.blobs VALUES ($1, 'old')", &[&id.as_str()]).await.unwrap();

    let store = PostgresStore::connect(&url).await.unwrap();
    let lease = store.acquire(&RunId::random()).await.unwrap();
    store.put_blob_of(lease.run(), &id, b"old").await.unwrap();
    store.delete(&lease).await.unwrap();
    assert_eq!(store.blob(&id).await.unwrap(), b"old");
}

#[tokio::test]
#[ignore = "needs a server"]
async fn no_error_shows_the_password() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (silent, wrong) = (silent.local_addr().unwrap(), url().replace("test-password", "hunter2"));
    let cases = [
        (wrong.clone(), "password authentication failed"),
        (format!("{}_absent", url()), "does not exist"),
        (format!("postgres://lh:hunter2@{closed}/runs"), "refused"),
        (format!("postgres://lh:hunter2@{silent}/runs?connect_timeout=1"), "did not answer"),
        (format!("mysql://lh:hunter2@{closed}/runs"), "is not valid"),
        (format!("postgres://lh:a/hunter2@{closed}/runs"), "is not valid"),
        (format!("postgres://lh:a?hunter2=1@{closed}/runs"), "is not valid"),
        (format!("postgres://lh:a@hunter2@{closed}/runs"), "is not valid"),
        ("postgres://lh:hunter2".to_owned(), "is not valid"),
        (format!("{wrong}?hunter2=1"), "is not valid"),
        (format!("{}&password=hunter2", url()), "is not valid"),
        (format!("{}?sslrootcert=/absent?password=hunter2", url()), "is not valid"),
        (format!("{wrong}?sslmode=prefer"), "`sslmode` must be"),
    ];
    for (url, expected) in cases {
        let error = PostgresStore::connect(&url).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.contains(expected), "{url}: {shown}");
        assert!(!shown.contains("hunter2") && !shown.contains("test-password"), "{shown}");
    }
}

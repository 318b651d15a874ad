//! The loop's cost in time, with plugins that do nothing. `docs/performance.md` explains each figure.
#![expect(clippy::expect_used, reason = "a benchmark has no caller to return an error to")]

#[path = "support/idle.rs"]
mod idle;
#[path = "support/react.rs"]
mod react;

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, criterion_group};
use longhorizon::sqlite::SqliteStore;
use longhorizon::{ContextStore, MemoryStore, PlanContext, Result, Status};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

const SKIPPED: &str = "LH_BENCH_SKIPPED_ROUNDS";
const LONG_RUN: u32 = 100_000;
const RUNS_AT_ONCE: u32 = 1000;
const SMALL_ROW: &str = "INSERT INTO rows VALUES (NULL, 'a record of about the length of ours')";

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime")
}

/// Each sample is one call of `measure`, which times a whole batch and gives the time of one unit.
fn sample(
    group: &mut BenchmarkGroup<'_, WallTime>,
    name: &str,
    mut measure: impl AsyncFnMut() -> Result<Duration>,
) {
    let runtime = runtime();
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|units| {
            runtime.block_on(measure()).expect("the run completes").mul_f64(units as f64)
        });
    });
}

fn group<'a>(
    criterion: &'a mut Criterion,
    name: &str,
    samples: usize,
) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).sample_size(samples);
    group.warm_up_time(Duration::from_nanos(1)).measurement_time(Duration::from_secs(60));
    group
}

/// The time of a round, over the `timed` rounds that follow the first `skipped`.
async fn time_rounds(
    store: impl ContextStore + 'static,
    skipped: u32,
    timed: u32,
) -> Result<Duration> {
    let marks = Arc::new(Mutex::new(Vec::new()));
    let noted = marks.clone();
    let watch = move |cx: &PlanContext<'_>| {
        if [skipped, skipped + timed].contains(&(cx.round() - 1)) {
            noted.lock().expect("no panic").push(Instant::now());
        }
    };
    idle::run(store, skipped + timed, watch).await?;
    let marks = marks.lock().expect("no panic");
    Ok((marks[1] - marks[0]) / timed)
}

fn in_memory(criterion: &mut Criterion) {
    let mut rounds = group(criterion, "round", 100);
    sample(&mut rounds, "memory", async || time_rounds(MemoryStore::new(), 0, 1000).await);
    rounds.sample_size(21);
    for skipped in [100, LONG_RUN] {
        sample(&mut rounds, &format!("memory/at-{skipped}"), async || in_new_process(skipped));
    }
}

/// A long ledger needs memory that the process has never touched, so a short one must as well.
fn in_new_process(skipped: u32) -> Result<Duration> {
    let output =
        Command::new(std::env::current_exe()?).env(SKIPPED, skipped.to_string()).output()?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn on_sqlite(criterion: &mut Criterion) {
    let mut rounds = group(criterion, "round", 15);
    sample(&mut rounds, "sqlite/bare-commits", async || Ok(bare_commits().expect("SQLite works")));
    sample(&mut rounds, "sqlite", async || {
        let folder = tempfile::tempdir()?;
        time_rounds(SqliteStore::open(folder.path().join("runs.db")).await?, 400, 400).await
    });
    rounds.sample_size(10);
    sample(&mut rounds, "sqlite/1000-runs", async || {
        let (folder, each) = (tempfile::tempdir()?, 30);
        let store = SqliteStore::open(folder.path().join("runs.db")).await?;
        let start = Instant::now();
        let runs: JoinSet<_> =
            (0..RUNS_AT_ONCE).map(|_| idle::run(store.clone(), each, |_| {})).collect();
        runs.join_all().await.into_iter().collect::<Result<()>>()?;
        Ok(start.elapsed() / (RUNS_AT_ONCE * each))
    });
}

/// Three commits of one row each, at the store's durability, once the log has reached its full size.
fn bare_commits() -> Result<Duration, Box<dyn std::error::Error>> {
    let (folder, rounds) = (tempfile::tempdir()?, 400);
    let connection = rusqlite::Connection::open(folder.path().join("bare.db"))?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         CREATE TABLE rows (number INTEGER PRIMARY KEY, text TEXT)",
    )?;
    let mut insert = connection.prepare(SMALL_ROW)?;
    let mut commit_all = || (0..3 * rounds).try_for_each(|_| insert.execute([]).map(drop));
    commit_all()?;
    let start = Instant::now();
    commit_all()?;
    Ok(start.elapsed() / rounds)
}

fn react_turn(criterion: &mut Criterion) {
    sample(&mut group(criterion, "react", 50), "turn", async || {
        let start = Instant::now();
        react::episode().await.map(|()| start.elapsed() / react::TURNS)
    });
}

/// From opening the file to the end of a resume that has nothing left to do but verify the goal.
fn resume(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().expect("a folder");
    let (path, mut written) = (folder.path().join("runs.db"), None);
    sample(&mut group(criterion, "resume", 10), "100000", async || {
        let run = match &written {
            Some(run) => run,
            None => written.insert(write_long_run(&SqliteStore::open(&path).await?).await?),
        };
        let start = Instant::now();
        let harness = idle::harness(SqliteStore::open(&path).await?, LONG_RUN, |_| {});
        let report = harness.resume(run).await?.finish().await?;
        assert_eq!((report.status(), report.rounds()), (Status::Complete, LONG_RUN));
        Ok(start.elapsed())
    });
}

/// Makes the ledger in memory and copies it, which saves 300,000 commits.
async fn write_long_run(store: &SqliteStore) -> Result<longhorizon::RunId> {
    let memory = MemoryStore::new();
    let report = idle::harness(memory.clone(), LONG_RUN, |_| {}).run("Keep going").await?;
    let lease = store.acquire(report.run()).await?;
    for records in memory.read(report.run(), 0, usize::MAX).await?.chunks(10_000) {
        store.append(&lease, records).await?;
    }
    Ok(report.run().clone())
}

criterion_group!(benches, in_memory, on_sqlite, react_turn, resume);

fn main() -> Result<()> {
    let Ok(skipped) = std::env::var(SKIPPED) else {
        benches();
        return Ok(());
    };
    let round = time_rounds(MemoryStore::new(), serde_json::from_str(&skipped)?, 1000);
    println!("{}", serde_json::to_string(&runtime().block_on(round)?)?);
    Ok(())
}

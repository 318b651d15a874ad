//! The loop's cost in memory, storage and prompts. It prints a name and a count on each line.

#[path = "support/idle.rs"]
mod idle;
#[path = "support/process.rs"]
mod process;
#[path = "support/prompts.rs"]
mod prompts;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use longhorizon::sqlite::SqliteStore;
use longhorizon::{
    Claim, Executor, Harness, MemoryStore, PlanContext, Preset, Result, Status, StepContext,
    async_trait,
};
use tokio::sync::Barrier;

const RUNS_IN_FLIGHT: usize = 10_000;
const ROUNDS_IN_FLIGHT: u32 = 3;

#[tokio::main]
async fn main() -> Result<()> {
    // First, while no freed memory is there to be used again.
    println!("in-flight-{RUNS_IN_FLIGHT}-bytes\t{}", in_flight().await?);
    // A brief grows for a few rounds and is then folded, so take the largest of ten.
    let largest = AtomicUsize::new(0);
    idle::run(MemoryStore::new(), 100_000, move |cx: &PlanContext<'_>| {
        if matches!(cx.round(), 91..=100 | 99_991..=100_000) {
            largest.fetch_max(cx.brief().to_string().len(), Relaxed);
        }
        if matches!(cx.round(), 100 | 100_000) {
            println!("brief-bytes-at-{}\t{}", cx.round(), largest.swap(0, Relaxed));
        }
    })
    .await?;
    println!("ledger-bytes-per-round\t{}", ledger_bytes(2000).await?);
    let jobs = [
        ("audit", Preset::Audit, 40, 1),
        ("audit-in-fours", Preset::Audit, 40, 4),
        ("audit-of-one", Preset::Audit, 1, 1),
        ("decompose", Preset::Decompose, 6, 6),
        ("retry", Preset::Retry, 40, 1),
        ("direct", Preset::Direct, 1, 1),
    ];
    for (name, preset, steps, steps_per_plan) in jobs {
        let tally = prompts::tally(preset, steps, steps_per_plan).await?;
        println!("{name}-calls-per-round\t{:.2}", tally.calls as f64 / tally.rounds as f64);
        println!("{name}-calls\t{}", tally.calls);
        let uncached = tally.bytes - tally.repeated_bytes;
        println!("{name}-uncached-bytes-per-round\t{}", uncached / tally.rounds);
        println!("{name}-prompt-bytes-per-round\t{}", tally.bytes / tally.rounds);
        println!("{name}-unchanged-prefix-percent\t{}", 100 * tally.repeated_bytes / tally.bytes);
    }
    Ok(())
}

/// Stays in a run's last step until the barrier has been passed twice.
struct Held(Arc<Barrier>);

#[async_trait]
impl Executor for Held {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        if cx.round() == ROUNDS_IN_FLIGHT {
            self.0.wait().await;
            self.0.wait().await;
        }
        Ok(Claim::default())
    }
}

/// The whole process's memory while every run is inside a step, with its handle held.
async fn in_flight() -> Result<u64> {
    let barrier = Arc::new(Barrier::new(RUNS_IN_FLIGHT + 1));
    let idle = idle::Idle::new(ROUNDS_IN_FLIGHT, |_: &PlanContext<'_>| {});
    let harness = Harness::builder()
        .planner(idle.clone())
        .executor(Held(barrier.clone()))
        .verifier(idle)
        .build();
    let mut handles = Vec::new();
    for _ in 0..RUNS_IN_FLIGHT {
        handles.push(harness.start("Keep going").await?);
    }
    barrier.wait().await;
    let bytes = process::resident_bytes()?;
    barrier.wait().await;
    for handle in handles {
        assert_eq!(handle.finish().await?.status(), Status::Complete);
    }
    Ok(bytes)
}

/// The size of SQLite's pages, indexes and free space included.
async fn ledger_bytes(rounds: u32) -> Result<u32, longhorizon::Error> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("runs.db");
    idle::run(SqliteStore::open(&path).await?, rounds, |_| {}).await?;
    let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let bytes = rusqlite::Connection::open(path)
        .and_then(|connection| connection.query_row(size, [], |row| row.get::<_, u32>(0)));
    Ok(bytes.map_err(|error| longhorizon::Error::other(error.to_string()))? / rounds)
}

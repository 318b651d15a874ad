//! Two long runs on SQLite: 100,000 rounds, and 10,000 real child processes in a real workspace.
//!
//! It prints what the process holds along the way, and fails if any of that grows.

#[path = "support/idle.rs"]
mod idle;
#[path = "support/process.rs"]
mod process;

use std::fs;
use std::sync::{Arc, Mutex};

use longhorizon::local::Local;
use longhorizon::sqlite::SqliteStore;
use longhorizon::{
    Budget, Claim, Executor, Goal, Harness, Home, PlanContext, Result, Status, StepContext,
    async_trait,
};

const READINGS: u32 = 10;
/// The state and SQLite's cache fill up first, and this much is allowed after half of the run.
const MAX_GROWTH_BYTES: u64 = 2_000_000;

#[derive(Clone, Copy, Debug)]
struct Reading {
    bytes: u64,
    descriptors: usize,
    children: usize,
}

impl Reading {
    fn take() -> Result<Self> {
        // Zombies are listed among a thread's children. A thread may end while it is being read.
        let threads = fs::read_dir("/proc/self/task")?.flatten();
        let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
        Ok(Self {
            children: lists.map(|list| list.split_whitespace().count()).sum(),
            descriptors: fs::read_dir("/proc/self/fd")?.count(),
            bytes: process::resident_bytes()?,
        })
    }
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<Reading>>>);

impl Log {
    fn watch(&self, rounds: u32) -> impl Fn(&PlanContext<'_>) + use<> {
        let log = self.clone();
        move |cx| {
            if cx.round().is_multiple_of(rounds / READINGS)
                && let (Ok(reading), Ok(mut log)) = (Reading::take(), log.0.lock())
            {
                println!("round {}\t{reading:?}", cx.round());
                log.push(reading);
            }
        }
    }

    /// `spares` is how many supervisors may be waiting for the next command.
    fn assert_flat(&self, spares: usize) {
        let readings = self.0.lock().map(|log| log.clone()).unwrap_or_default();
        assert_eq!(readings.len(), READINGS as usize);
        let (first, middle, last) = (readings[0], readings[4], readings[9]);
        assert!(last.bytes <= middle.bytes + MAX_GROWTH_BYTES, "memory grew");
        assert!(last.descriptors <= first.descriptors, "descriptors leaked");
        assert!(readings.iter().all(|reading| reading.children <= spares), "children were left");
    }
}

/// Changes a file, and leaves a process behind for the environment to end.
struct Litter;

#[async_trait]
impl Executor for Litter {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let script = format!("echo {} > count; sleep 600 &", cx.round());
        assert!(cx.environment()?.run(cx.shell(&script)).await?.is_success());
        Ok(Claim::default())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let (state, folder) = (tempfile::tempdir()?, tempfile::tempdir()?);

    println!("Rounds");
    let (log, rounds) = (Log::default(), 100_000);
    idle::run(SqliteStore::open(state.path().join("idle.db")).await?, rounds, log.watch(rounds))
        .await?;
    log.assert_flat(0);

    println!("Child processes, a step and a check in each round");
    let (log, rounds) = (Log::default(), 5000);
    let idle = idle::Idle::new(rounds, log.watch(rounds));
    let builder = Harness::builder().planner(idle.clone()).executor(Litter).verifier(idle);
    let builder = builder.budget(Budget::default().with_rounds(rounds));
    let harness = Home::at(&state)?.equip(builder, &folder, Local::new()).await?.build();
    let report = harness.run(Goal::new("Count").check("test -s count")).await?;
    assert_eq!((report.status(), report.rounds()), (Status::Complete, rounds));
    log.assert_flat(1);
    drop(harness);
    assert_eq!(Reading::take()?.children, 0, "a supervisor outlived its environment");
    Ok(())
}

//! What a round allocates and what a long run keeps, by counting.

use std::sync::{Arc, Mutex};

use allocation_counter::measure;
use lh_core::*;

/// Makes one fact a round, and keeps the planner's last brief.
struct Counter {
    rounds: u32,
    last_brief: Mutex<Option<Brief>>,
}

#[async_trait]
impl Planner for Counter {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        if cx.round() <= self.rounds {
            return Ok(Decision::step(format!("step {}", cx.round())));
        }
        *self.last_brief.lock().unwrap() = Some(cx.brief().clone());
        Ok(Decision::Done)
    }
}

#[async_trait]
impl Executor for Counter {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        cx.reserve(Usage::default())?.settle(Usage::measured(10, 1));
        Ok(Claim::default())
    }
}

#[async_trait]
impl Verifier for Counter {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        Ok(Verdict::pass(format!("route{:08} answers with the expected document", cx.round())))
    }

    fn applies(&self, _: Scope) -> bool {
        true
    }
}

fn run(rounds: u32) -> (MemoryStore, RunId, Brief) {
    let (counter, store) =
        (Arc::new(Counter { rounds, last_brief: Mutex::default() }), MemoryStore::new());
    let harness = Harness::builder()
        .planner(counter.clone())
        .executor(counter.clone())
        .verifier(counter.clone())
        .store(store.clone())
        .budget(Budget::default().with_rounds(rounds))
        .build();
    let report = runtime().block_on(harness.run("goal")).unwrap();
    assert_eq!((report.status(), report.rounds()), (Status::Complete, rounds));
    (store, report.run().clone(), counter.last_brief.lock().unwrap().take().unwrap())
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap()
}

#[test]
fn a_round_makes_few_allocations() {
    let count = |rounds| measure(|| drop(run(rounds))).count_total;
    let per_round = (count(1100) - count(100)) / 1000;
    assert!(per_round <= 52, "{per_round}");
}

#[test]
fn the_state_and_the_briefs_stop_growing() {
    let [(early_bytes, early), (late_bytes, late)] = [12_000, 24_000].map(|rounds| {
        let (store, run, brief) = run(rounds);
        let mut state = None;
        let held = measure(|| state = Some(runtime().block_on(State::load(&store, &run)).unwrap()));
        assert_eq!(state.unwrap().usage().calls(), u64::from(rounds));
        (held.bytes_current, brief.to_string())
    });
    assert!(late_bytes <= early_bytes + early_bytes / 20, "{early_bytes} then {late_bytes}");
    assert_eq!(late.len(), early.len());
    assert!(late.contains("Round 24000: step 24000"), "{late}");
    let shown = late.matches("Evidence: ").count();
    assert!(late.contains(&format!("({} more are folded", 24_000 - shown)), "{late}");
}

#[test]
fn a_run_that_nobody_watches_takes_little_memory() {
    let counter = Arc::new(Counter { rounds: 3, last_brief: Mutex::default() });
    let harness = Harness::builder()
        .planner(counter.clone())
        .executor(counter.clone())
        .verifier(counter)
        .build();
    let (runtime, run) = (runtime(), async { harness.start("goal").await?.finish().await });
    let peak = measure(|| assert_eq!(runtime.block_on(run).unwrap().rounds(), 3)).bytes_max;
    assert!(peak <= 28_000, "{peak}");
}

#[tokio::test]
async fn a_late_subscriber_gets_every_record() {
    let counter = Arc::new(Counter { rounds: 40, last_brief: Mutex::default() });
    let harness = Harness::builder()
        .planner(counter.clone())
        .executor(counter.clone())
        .verifier(counter)
        .build();
    let handle = harness.start("goal").await.unwrap();
    while harness.store().list().await.unwrap()[0].is_live() {
        tokio::task::yield_now().await;
    }
    let all = harness.store().read(handle.run(), 0, usize::MAX).await.unwrap();
    for mut updates in [handle.updates(), handle.updates()] {
        let mut seen = Vec::new();
        while let Some(Update::Recorded(record)) = updates.recv().await {
            seen.push((*record).clone());
        }
        assert_eq!(seen, all);
    }
}

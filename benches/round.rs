//! The engine's cost for one round, with plugins that do nothing and one 80-character fact a round.
//!
//! Each store is measured early in a run and late in one, which should cost the same.

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use longhorizon::sqlite::SqliteStore;
use longhorizon::{
    Budget, Claim, ContextStore, Decision, Executor, Harness, MemoryStore, PlanContext, Planner,
    Result, Scope, Status, StepContext, Verdict, Verifier, VerifyContext, async_trait,
};
use tokio::runtime::Runtime;
use tokio::sync::Mutex;

/// Plays every role, and times the rounds after `skipped`.
struct Idle {
    skipped: u32,
    timed: u32,
    marks: Mutex<Vec<Instant>>,
}

#[async_trait]
impl Planner for Idle {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let is_over = cx.round() > self.skipped + self.timed;
        if is_over || cx.round() == self.skipped + 1 {
            self.marks.lock().await.push(Instant::now());
        }
        Ok(if is_over { Decision::Done } else { Decision::step(format!("step {}", cx.round())) })
    }
}

#[async_trait]
impl Executor for Idle {
    async fn execute(&self, _: &StepContext<'_>) -> Result<Claim> {
        Ok(Claim::default())
    }
}

#[async_trait]
impl Verifier for Idle {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        Ok(Verdict::pass(format!(
            "The handler for route {:08} answers with status 200 and the expected document.",
            cx.round()
        )))
    }

    fn applies(&self, _: Scope) -> bool {
        true
    }
}

async fn time_rounds(
    store: impl ContextStore + 'static,
    skipped: u32,
    timed: u32,
) -> Result<Duration> {
    let idle = std::sync::Arc::new(Idle { skipped, timed, marks: Mutex::default() });
    let builder =
        Harness::builder().planner(idle.clone()).executor(idle.clone()).verifier(idle.clone());
    let report = builder
        .store(store)
        .budget(Budget::default().with_rounds(u32::MAX))
        .build()
        .run("Keep going")
        .await?;
    assert_eq!((report.status(), report.rounds()), (Status::Complete, skipped + timed));
    let marks = idle.marks.lock().await;
    Ok(marks[1] - marks[0])
}

/// Times `rounds` in batches of at most 1,000, each in a new run, so that they stay near `skipped`.
#[expect(clippy::expect_used, reason = "a benchmark has no caller to return an error to")]
fn measure(rounds: u64, mut batch: impl AsyncFnMut(u32) -> Result<Duration>) -> Duration {
    let runtime: Runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    let sizes = (0..rounds).step_by(1000).map(|done| (rounds - done).min(1000) as u32);
    sizes.map(|size| runtime.block_on(batch(size)).expect("the run completes")).sum()
}

fn round(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("round");
    group
        .sample_size(10)
        .warm_up_time(Duration::from_millis(20))
        .measurement_time(Duration::from_millis(300));
    for skipped in [100, 20_000] {
        group.bench_function(BenchmarkId::new("memory", format!("after {skipped}")), |bencher| {
            bencher.iter_custom(|rounds| {
                measure(rounds, async |timed| time_rounds(MemoryStore::new(), skipped, timed).await)
            });
        });
    }
    for skipped in [100, 2_000] {
        group.bench_function(BenchmarkId::new("sqlite", format!("after {skipped}")), |bencher| {
            bencher.iter_custom(|rounds| {
                measure(rounds, async |timed| {
                    let folder = tempfile::tempdir()?;
                    time_rounds(
                        SqliteStore::open(folder.path().join("runs.db")).await?,
                        skipped,
                        timed,
                    )
                    .await
                })
            });
        });
    }
    group.finish();
}

criterion_group!(benches, round);
criterion_main!(benches);

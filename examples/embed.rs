//! A host with no files, no commands and no model: it migrates rows in batches, and one batch is
//! lost on the way. The engine notices, because it believes only the verifier.
//!
//! ```toml
//! longhorizon = { version = "0.2" }
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use longhorizon::{
    Claim, Decision, Executor, Harness, PlanContext, Planner, Report, Result, Scope, StepContext,
    Verdict, Verifier, VerifyContext, async_trait,
};
use tokio::sync::Mutex;

const ROWS: Range<u32> = 0..300;
const BATCH: usize = 100;

#[derive(Default)]
struct Database {
    migrated: Mutex<BTreeSet<u32>>,
    has_lost_a_batch: AtomicBool,
}

/// The rows that a step names, as in `Migrate rows 100..200`.
fn rows_of(instruction: &str) -> Range<u32> {
    let mut bounds = instruction.split([' ', '.']).filter_map(|word| word.parse().ok());
    bounds.next().unwrap_or(0)..bounds.next().unwrap_or(0)
}

struct Batches;

#[async_trait]
impl Planner for Batches {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let verified =
            cx.brief().facts().last().map_or(ROWS.start, |fact| rows_of(fact.step()).end);
        Ok(match (verified..ROWS.end).take(BATCH).next_back() {
            Some(last) => Decision::step(format!("Migrate rows {verified}..{}", last + 1)),
            None => Decision::Done,
        })
    }
}

#[async_trait]
impl Executor for Database {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let rows = rows_of(cx.step().instruction());
        let is_lost = rows.contains(&150) && !self.has_lost_a_batch.swap(true, Ordering::Relaxed);
        if !is_lost {
            self.migrated.lock().await.extend(rows);
        }
        Ok(Claim::new("Committed."))
    }
}

#[async_trait]
impl Verifier for Database {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let rows = cx.step().map_or(ROWS, |step| rows_of(step.instruction()));
        let found = self.migrated.lock().await.range(rows.clone()).count();
        let evidence = format!("{found} of {} rows are in the new table", rows.len());
        Ok(if found == rows.len() { Verdict::pass(evidence) } else { Verdict::fail(evidence) })
    }

    fn applies(&self, scope: Scope) -> bool {
        matches!(scope, Scope::Step | Scope::Goal)
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let report = run().await?;
    println!("{} after {} rounds\n\n{}", report.status(), report.rounds(), report.reply());
    Ok(())
}

pub(crate) async fn run() -> Result<Report> {
    let database = Arc::new(Database::default());
    let harness =
        Harness::builder().planner(Batches).executor(database.clone()).verifier(database).build();
    harness.run("Move every customer to the new table").await
}

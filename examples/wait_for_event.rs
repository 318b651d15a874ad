//! A run that pushes a change, waits for its CI at no cost, and deploys what CI built. The host
//! plays the webhook. No model is called.
//!
//! ```toml
//! longhorizon = "0.2"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use std::sync::{Arc, Mutex};
use std::time::Duration;

use longhorizon::{
    Claim, Decision, Event, Executor, Harness, PlanContext, Planner, Report, Result, Scope, Step,
    StepContext, Update, Verdict, Verifier, VerifyContext, Wait, WaitEnding, async_trait,
};

/// Stands for the servers that the steps act on.
#[derive(Default)]
struct Release {
    done: Mutex<Vec<String>>,
}

#[async_trait]
impl Planner for Release {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let Some(ci) = cx.brief().latest_wait() else {
            let wait = Wait::for_event("ci-finished").at_most(Duration::from_hours(2));
            let wait = Step::waiting(wait.because("only a tested build is deployed"));
            return Ok(Decision::Work(vec![Step::new("Push the change"), wait]));
        };
        // Whoever can reach the webhook wrote the data, so it is parsed, and never obeyed.
        Ok(match (ci.ending(), ci.data().parse::<u32>()) {
            (WaitEnding::Met, Ok(build)) => {
                Decision::step(Step::new(format!("Deploy build {build}")).then_done())
            }
            (ending, _) => Decision::Blocked(format!("CI gave no build: {ending}")),
        })
    }
}

#[async_trait]
impl Executor for Release {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        if let Ok(mut done) = self.done.lock() {
            done.push(cx.step().instruction().to_owned());
        }
        Ok(Claim::new("Done."))
    }
}

#[async_trait]
impl Verifier for Release {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let wanted = cx.step().map_or("Deploy", Step::instruction);
        let is_done = self.done.lock().is_ok_and(|it| it.iter().any(|it| it.starts_with(wanted)));
        Ok(if is_done { Verdict::pass("the servers show it") } else { Verdict::fail("not done") })
    }

    fn applies(&self, scope: Scope) -> bool {
        scope != Scope::Amendment
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let report = run().await?;
    println!("{} after {} rounds\n{}", report.status(), report.rounds(), report.reply());
    Ok(())
}

pub(crate) async fn run() -> Result<Report> {
    let parts = Arc::new(Release::default());
    let harness =
        Harness::builder().planner(parts.clone()).executor(parts.clone()).verifier(parts).build();
    let handle = harness.start("Release the change").await?;

    let mut updates = handle.updates();
    while let Some(update) = updates.recv().await {
        if let Update::Recorded(record) = update
            && let Event::Awaiting { awaited, .. } = record.event()
        {
            println!("Waiting for {awaited}");
            // From another process: `Mailbox::new(store, run).deliver(..)`, or `lh event`.
            handle.deliver("ci-finished", "4711").await?;
            break;
        }
    }
    handle.finish().await
}

//! A host's own policy: small refunds go through, large ones wait for a person, and huge ones are
//! refused. The "person" here is a task that watches the run and answers.
//!
//! ```toml
//! longhorizon = { version = "0.2" }
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use std::sync::{Arc, Mutex};

use longhorizon::verify::from_fn;
use longhorizon::{
    Claim, Decision, Event, Executor, Harness, Hook, HookContext, Moment, PlanContext, Planner,
    Report, Result, Ruling, Status, StepContext, Update, Verdict, async_trait,
};

struct RefundPolicy;

#[async_trait]
impl Hook for RefundPolicy {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        let Moment::BeforeStep { step, .. } = cx.moment() else { return Ok(Ruling::Allow) };
        Ok(match step.instruction().strip_prefix("Refund $").map(str::parse::<u32>) {
            Some(Ok(..=100)) | None => Ruling::Allow,
            Some(Ok(..=1000)) => Ruling::Ask("it is over $100".into()),
            Some(_) => Ruling::Deny("refunds over $1000 go to the finance team".into()),
        })
    }
}

/// Stands in for a model: it proposes each refund once, and notes those that it makes.
#[derive(Default)]
struct Desk {
    open: Mutex<Vec<u32>>,
    made: Mutex<Vec<String>>,
}

#[async_trait]
impl Planner for Desk {
    async fn plan(&self, _: &PlanContext<'_>) -> Result<Decision> {
        let next = self.open.lock().ok().and_then(|mut open| open.pop());
        Ok(next.map_or(Decision::Done, |dollars| Decision::step(format!("Refund ${dollars}"))))
    }
}

#[async_trait]
impl Executor for Desk {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        self.made.lock().iter_mut().for_each(|made| made.push(cx.step().instruction().into()));
        Ok(Claim::new(format!("Done: {}", cx.step())))
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let report = run().await?;
    println!("{} after {} refunds", report.status(), report.rounds());
    Ok(())
}

pub(crate) async fn run() -> Result<Report> {
    let desk = Arc::new(Desk { open: vec![5000, 400, 20].into(), ..Desk::default() });
    let books = desk.clone();
    let verifier = from_fn(move |_| {
        let is_right = books.made.lock().is_ok_and(|made| *made == ["Refund $20", "Refund $400"]);
        Ok(if is_right { Verdict::pass("the books agree") } else { Verdict::fail("they differ") })
    });
    let builder = Harness::builder().planner(desk.clone()).executor(desk).verifier(verifier);
    let handle = builder.hook(RefundPolicy).build().start("Settle today's refunds").await?;

    let mut updates = handle.updates();
    while let Some(update) = updates.recv().await {
        if let Update::Recorded(record) = update
            && let Event::Ended { status: Status::Waiting, reason, .. } = record.event()
        {
            println!("{reason}\n> yes");
            handle.answer("yes").await?;
        }
    }
    handle.finish().await
}

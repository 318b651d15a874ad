//! A harness with no model and no files, whose runs take three rounds.

use lh_core::{
    Claim, ContextStore, Decision, Executor, Harness, PlanContext, Planner, Result, Scope,
    StepContext, Verdict, Verifier, VerifyContext, async_trait,
};

const ROUNDS: u32 = 3;

pub(crate) struct Counter;

pub(crate) fn harness<S: ContextStore>(store: S) -> Harness<Counter, Counter, Counter, S> {
    Harness::builder().planner(Counter).executor(Counter).verifier(Counter).store(store).build()
}

#[async_trait]
impl Planner for Counter {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let next = cx.brief().facts().len() as u32 + 1;
        Ok(if next > ROUNDS { Decision::Done } else { Decision::step(format!("Say {next}")) })
    }
}

#[async_trait]
impl Executor for Counter {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        Ok(Claim::new(cx.round().to_string()))
    }
}

#[async_trait]
impl Verifier for Counter {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let said = cx.claim().map_or("nothing", |claim| claim.text());
        let due = if cx.scope() == Scope::Goal { ROUNDS } else { cx.round() };
        let evidence = format!("it said {said}");
        Ok(if said == due.to_string() { Verdict::pass(evidence) } else { Verdict::fail(evidence) })
    }

    fn applies(&self, _: Scope) -> bool {
        true
    }
}

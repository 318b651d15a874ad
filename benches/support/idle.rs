//! Plugins that do nothing but make one 80-character fact a round.

use std::sync::Arc;

use longhorizon::{
    Budget, Claim, ContextStore, Decision, Executor, Harness, PlanContext, Planner, Result, Scope,
    Status, StepContext, Verdict, Verifier, VerifyContext, async_trait,
};

/// Plays every role, and shows each of the planner's calls to `watch`.
pub(crate) struct Idle<W> {
    rounds: u32,
    watch: W,
}

impl<W> Idle<W> {
    pub(crate) fn new(rounds: u32, watch: W) -> Arc<Self> {
        Arc::new(Self { rounds, watch })
    }
}

#[async_trait]
impl<W: Fn(&PlanContext<'_>) + Send + Sync> Planner for Idle<W> {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        (self.watch)(cx);
        let is_over = cx.round() > self.rounds;
        Ok(if is_over { Decision::Done } else { Decision::step(format!("step {}", cx.round())) })
    }
}

#[async_trait]
impl<W: Send + Sync> Executor for Idle<W> {
    async fn execute(&self, _: &StepContext<'_>) -> Result<Claim> {
        Ok(Claim::default())
    }
}

#[async_trait]
impl<W: Send + Sync> Verifier for Idle<W> {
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

pub(crate) type IdleHarness<W, S> = Harness<Arc<Idle<W>>, Arc<Idle<W>>, Arc<Idle<W>>, S>;

/// A harness whose runs complete after `rounds`.
pub(crate) fn harness<W, S>(store: S, rounds: u32, watch: W) -> IdleHarness<W, S>
where
    W: Fn(&PlanContext<'_>) + Send + Sync,
    S: ContextStore,
{
    let idle = Idle::new(rounds, watch);
    let builder = Harness::builder().planner(idle.clone()).executor(idle.clone()).verifier(idle);
    builder.store(store).budget(Budget::default().with_rounds(rounds)).build()
}

/// Runs such a harness once.
pub(crate) async fn run(
    store: impl ContextStore + 'static,
    rounds: u32,
    watch: impl Fn(&PlanContext<'_>) + Send + Sync + 'static,
) -> Result<()> {
    let report = harness(store, rounds, watch).run("Keep going").await?;
    assert_eq!((report.status(), report.rounds()), (Status::Complete, rounds));
    Ok(())
}

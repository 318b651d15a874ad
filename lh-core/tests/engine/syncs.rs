//! Which records the engine has synced, and so what a power cut can lose.

use std::sync::Arc;

use lh_core::*;

use crate::watched::WatchedStore;

/// Plans one step, does nothing, and passes all. Its planner may call a model.
struct OneStep {
    step: Step,
    is_charged: bool,
}

#[async_trait]
impl Planner for OneStep {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        if cx.round() > 1 {
            return Ok(Decision::Done);
        }
        if self.is_charged {
            let _charge = cx.reserve(Usage::estimate(4000))?;
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        Ok(Decision::step(self.step.clone()))
    }
}

#[async_trait]
impl Executor for OneStep {
    async fn execute(&self, _: &StepContext<'_>) -> Result<Claim> {
        Ok(Claim::default())
    }
}

#[async_trait]
impl Verifier for OneStep {
    async fn verify(&self, _: &VerifyContext<'_>) -> Result<Verdict> {
        Ok(Verdict::pass("seen"))
    }

    fn applies(&self, _: Scope) -> bool {
        true
    }
}

/// What each synced commit of a whole run ended with.
async fn synced(step: Step, is_charged: bool) -> Vec<String> {
    let store = WatchedStore::default();
    let part = Arc::new(OneStep { step, is_charged });
    let builder = Harness::builder().planner(part.clone()).executor(part.clone()).verifier(part);
    let report = builder.store(store.clone()).build().run("Do it").await.unwrap();
    assert_eq!(report.status(), Status::Complete);
    let name = |event: &Event| match event {
        Event::Started { task, .. } => format!("{task:?}"),
        other => format!("{other:?}").split(' ').next().unwrap().to_owned(),
    };
    store.synced().iter().map(name).collect()
}

#[tokio::test(start_paused = true)]
async fn only_a_start_an_effect_a_charge_and_an_ending_are_synced() {
    assert_eq!(synced(Step::new("Work"), false).await, ["Created", "Execute", "Ended"]);
    assert_eq!(synced(Step::new("Work"), true).await, ["Created", "Spent", "Execute", "Ended"]);
}

#[tokio::test(start_paused = true)]
async fn the_end_of_a_step_that_acts_outside_the_workspace_is_synced_too() {
    let step = Step::new("Send").with_outside_effects();
    assert_eq!(synced(step, false).await, ["Created", "Execute", "Verify(Step)", "Ended"]);
}

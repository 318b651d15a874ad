//! Which records the engine has synced, and so what a power cut can lose.

use std::sync::{Arc, Mutex};

use lh_core::*;

/// Notes the last event of each commit, and whether it was synced.
#[derive(Clone, Default)]
struct Noting {
    inner: MemoryStore,
    commits: Arc<Mutex<Vec<(Event, bool)>>>,
}

impl Noting {
    async fn note(&self, lease: &Lease, records: &[Record], is_synced: bool) -> Result<()> {
        self.commits.lock().unwrap().push((records.last().unwrap().event().clone(), is_synced));
        self.inner.append(lease, records).await
    }
}

#[async_trait]
impl ContextStore for Noting {
    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        self.note(lease, records, true).await
    }

    async fn append_unsynced(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        self.note(lease, records, false).await
    }

    async fn acquire(&self, run: &RunId) -> Result<Lease> {
        self.inner.acquire(run).await
    }

    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
        self.inner.read(run, from, limit).await
    }

    async fn list(&self) -> Result<Vec<RunEntry>> {
        self.inner.list().await
    }

    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
        self.inner.put_blob(id, bytes).await
    }

    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        self.inner.blob(id).await
    }

    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
        self.inner.post(run, mail).await
    }

    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
        self.inner.inbox(run, skip).await
    }
}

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
    let store = Noting::default();
    let part = Arc::new(OneStep { step, is_charged });
    let builder = Harness::builder().planner(part.clone()).executor(part.clone()).verifier(part);
    let report = builder.store(store.clone()).build().run("Do it").await.unwrap();
    assert_eq!(report.status(), Status::Complete);
    let name = |event: &Event| match event {
        Event::Started { task, .. } => format!("{task:?}"),
        other => format!("{other:?}").split(' ').next().unwrap().to_owned(),
    };
    let commits = store.commits.lock().unwrap();
    commits.iter().filter(|(_, is_synced)| *is_synced).map(|(event, _)| name(event)).collect()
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

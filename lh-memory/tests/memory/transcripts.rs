//! Transcripts of calls that overlap.

use lh_core::*;
use lh_memory::transcripts::Transcripts;

/// Says its goal three times, and lets others speak in between.
struct Speaker;

#[async_trait]
impl Planner for Speaker {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        Ok(if cx.round() > 2 { Decision::Done } else { Decision::step("speak") })
    }
}

#[async_trait]
impl Executor for Speaker {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let words = format!("{}{} ", cx.brief().goal().text(), cx.round());
        cx.report(Activity::Text(words.clone()));
        cx.report(Activity::Text(words.clone()));
        tokio::task::yield_now().await;
        cx.report(Activity::Text(words.clone()));
        Ok(Claim::new(words))
    }
}

#[async_trait]
impl Verifier for Speaker {
    async fn verify(&self, _: &VerifyContext<'_>) -> Result<Verdict> {
        Ok(Verdict::pass("it was said"))
    }
}

#[tokio::test]
async fn each_entry_goes_to_its_own_run_and_round() {
    let folder = tempfile::tempdir().unwrap();
    let transcripts = Transcripts::new(folder.path());
    let builder = Harness::builder().planner(Speaker).executor(Speaker).verifier(Speaker);
    let harness = builder.scribe(transcripts.clone()).build();
    let (one, other) = tokio::join!(harness.run("a"), harness.run("b"));
    for (goal, report) in [("a", one.unwrap()), ("b", other.unwrap())] {
        for round in [1, 2] {
            let said = format!("{goal}{round} ").repeat(3);
            let entry = serde_json::json!({ "kind": "text", "text": said });
            assert_eq!(transcripts.read(report.run(), round).unwrap(), [[entry]]);
        }
    }
}

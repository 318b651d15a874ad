use longhorizon::testing::{Fixture, ScriptedAgent};
use serde_json::json;

use super::*;

#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Rows {
    rows: Vec<u32>,
}

fn goal() -> Goal {
    Goal::new("List the rows").returning::<Rows>()
}

#[tokio::test]
async fn a_large_result_reaches_the_verifier_and_the_stored_report_whole() {
    let rows = Rows { rows: (0..300_000).collect() };
    let agent = ScriptedAgent::replying([format!(
        "Here:\n```json\n{}\n```\nNone would be {{\"rows\": []}}.",
        json!(rows)
    )]);
    let counts = verify::from_fn(|cx| {
        let count = cx.result::<Rows>()?.rows.len();
        Ok(if count == 300_000 { Verdict::pass("all") } else { Verdict::fail("cut") })
    });
    let state = tempfile::tempdir().unwrap();
    let store = Home::at(&state).unwrap().store().await.unwrap();
    let harness = Preset::Retry.builder(agent).verifier(counts).store(store.clone()).build();
    let report = harness.run(goal()).await.unwrap();
    let stored = Runs::new(store).report(report.run()).await.unwrap().unwrap();
    let sent: Report = serde_json::from_value(json!(stored)).unwrap();
    assert!(sent.result::<Rows>().unwrap() == rows);
    assert_refused(sent.result::<String>(), ErrorKind::Invalid, "not of this type");
}

#[tokio::test]
async fn each_mismatch_is_named_to_the_next_attempt() {
    let too_large = format!(r#"{{"rows": [{}1]}}"#, "1,".repeat(Goal::MAX_RESULT_BYTES / 2));
    for (reply, defect) in [
        ("All done!", "no whole JSON"),
        (r#"{"rows": ["one"]}"#, "/rows/0"),
        (r#"{"rows": [5000000000]}"#, "/rows/0"),
        (r#"Two: [{"rows": [1]}, {"rows": [2]}]"#, "object"),
        ("```\n{\"rows\": [1]}\n```\nor\n```\n{\"rows\": [2]}\n```", "or several"),
        (&too_large, "the limit is"),
    ] {
        let agent = ScriptedAgent::replying([reply, r#"{"rows": [3.0]}"#]);
        let report = lenient(agent.clone()).build().run(goal()).await.unwrap();
        assert_eq!(report.result(), Ok(Rows { rows: vec![3] }));
        let prompt = &agent.seen()[1].prompt;
        assert!(prompt.contains(defect) && prompt.contains("\"rows\""), "{prompt}");
    }
}

#[tokio::test]
async fn a_run_that_never_fits_is_not_complete_under_any_preset_without_a_planner() {
    for preset in [Preset::Retry, Preset::Direct] {
        let builder = preset.builder(ScriptedAgent::new(|_| Ok("Done".to_owned())));
        let builder = builder.verifier(verify::from_fn(|_| Ok(Verdict::pass("seen"))));
        let report =
            builder.budget(Budget::default().with_rounds(3)).build().run(goal()).await.unwrap();
        assert!(!matches!(report.status(), Status::Complete | Status::Unverified), "{preset}");
        assert_refused(report.result::<Rows>(), ErrorKind::NotFound, "no result");
    }
}

#[tokio::test]
async fn the_auditor_is_shown_the_whole_result() {
    let agent = ScriptedAgent::replying([r#"{"verdict": "pass", "evidence": "seen"}"#]);
    let result = json!({"rows": Vec::from_iter(0..20_000)});
    let fixture = Fixture::new(goal()).result(result.clone());
    verify::Auditor::new(agent.clone()).verify(&fixture.verify_context()).await.unwrap();
    assert!(agent.seen()[0].prompt.contains(&result.to_string()));
}

#[tokio::test]
async fn what_the_type_refuses_is_repaired_though_its_schema_allows_it() {
    type Counts = std::collections::BTreeMap<u8, std::net::Ipv4Addr>;
    let replies = [r#"{"300": "10.0.0.1"}"#, r#"{"3": "not one"}"#, r#"{"3": "10.0.0.1"}"#];
    let harness = lenient(ScriptedAgent::replying(replies)).build();
    let report = harness.run(Goal::new("Map them").returning::<Counts>()).await.unwrap();
    assert_eq!((report.rounds(), report.result::<Counts>().unwrap().len()), (3, 1));
}

/// Says done after every step, whatever came of it, until the goal has failed.
struct Hasty;

#[async_trait]
impl Planner for Hasty {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        Ok(if cx.brief().has_new_work() { Decision::Done } else { Decision::step("List them") })
    }
}

/// Replies with its round, and in the first is overtaken by a message if it has a store to post to.
struct Numbered(Option<Arc<MemoryStore>>);

#[async_trait]
impl Executor for Numbered {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        if let (Some(store), 1) = (&self.0, cx.round()) {
            Mailbox::new(store.clone(), cx.run().clone()).tell("In euros").await?;
            tokio::time::sleep(Duration::from_secs(10)).await;
        }
        Claim::of_result(&Rows { rows: vec![cx.round()] })
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_is_void_if_its_step_failed_or_a_message_overtook_it() {
    struct Strict(u32);
    #[async_trait]
    impl Verifier for Strict {
        async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
            let is_wrong = cx.scope() == Scope::Step && cx.round() == self.0;
            Ok(if is_wrong { Verdict::fail("wrong") } else { Verdict::pass("seen") })
        }
        fn applies(&self, _: Scope) -> bool {
            true
        }
    }
    for is_overtaken in [false, true] {
        let store = Arc::new(MemoryStore::new());
        let builder = Harness::builder().planner(Hasty).store(store.clone());
        let builder = builder.executor(Numbered(is_overtaken.then_some(store)));
        let harness = builder.verifier(Strict(u32::from(!is_overtaken))).build();
        let report = harness.run(goal()).await.unwrap();
        assert_eq!(report.result(), Ok(Rows { rows: vec![2] }), "{is_overtaken}");
    }
}

#[tokio::test]
async fn a_persons_edit_voids_the_result() {
    let [state, work] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let builder = lenient(Gated::new(0)).executor(Numbered(None));
    let harness = builder.workspace(snapshots::Directory::open(&work, &state).unwrap()).build();
    let run = harness.run(goal()).await.unwrap().run().clone();
    std::fs::write(work.path().join("input"), "changed").unwrap();
    let report = harness.resume(run).await.unwrap().finish().await.unwrap();
    assert_eq!(report.result(), Ok(Rows { rows: vec![2] }));
}

#[test]
fn a_fixture_gives_a_planner_facts_and_failures() {
    let fixture = Fixture::new("Port it").fact("Port the lexer", "its tests pass");
    let fixture = fixture.failed_step("Port the parser", Verdict::fail("it hangs"));
    let cx = fixture.failed_goal(Verdict::fail("no parser"));
    let cx = cx.plan_context();
    assert_eq!(cx.brief().facts()[0].step(), "Port the lexer");
    assert!(
        cx.brief().open_failure(Scope::Step).unwrap().verdict().to_string().contains("it hangs")
    );
    assert!(cx.brief().to_string().contains("no parser"));
}

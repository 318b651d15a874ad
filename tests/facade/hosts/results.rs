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
    let agent = ScriptedAgent::replying([format!("Here:\n```json\n{}\n```", json!(rows))]);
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

//! A verdict for each requirement.

use serde_json::{Value, json};

use crate::model_api::{serve, turn};
use crate::project::*;

pub(crate) const TWO: &str = "contract-*) requires 'It evicts' 'It pickles' ;;";

/// Each requirement's outcome, basis and evidence, as `lh show --json` has them.
pub(crate) fn standings(project: &Project) -> Value {
    let shown = project.lh(&["show", "--json"]).report();
    let all = shown["requirements"].as_array().unwrap().iter();
    all.map(|it| json!([it["outcome"], it["basis"], it["evidence"]])).collect()
}

#[test]
fn each_requirement_shows_its_own_evidence_and_what_that_rests_on() {
    let project = Project::new(
        r#"contract-*) echo '{"requirements":[{"text":"It evicts"},{"text":"It pickles","check":"echo loaded"}]}' ;;
        auditor-goal-*) itemised pass "$(req 1 pass 'the oldest went')$(req 2 pass 'it came back')" ;;"#,
    );
    project.run(&["--check", "true"]).assert_ended("complete", 0);
    let expected = json!([
        ["pass", "audit", "the oldest went"],
        ["pass", "check", "loaded\n[exit code 0]"],
        ["pass", "check", "[exit code 0]"],
    ]);
    assert_eq!(standings(&project), expected);
    assert_contains(
        &project.lh(&["show"]).stdout,
        "pass: it came back (audited in round 1; its check passes)",
    );
    assert_contains(&project.prompt("auditor-goal-1"), "R2's check `echo loaded`: pass\nloaded");
    assert_contains(&project.prompt("auditor-goal-1"), "Try each of R1, R2 yourself");
}

#[test]
fn a_requirement_that_failed_is_unknown_or_is_left_out_forbids_completion() {
    for (second, standing, told) in [
        ("$(req 2 fail TypeError)", json!(["fail", "audit", "TypeError"]), "R2, fail: TypeError"),
        (
            "$(req 2 unknown 'no time')",
            json!(["inconclusive", "audit", "no time"]),
            "R2, inconclusive",
        ),
        ("$(req 2 pass fine)$(req 2 fail no)", json!(["fail", "audit", "no"]), "R2, fail: no"),
        ("", json!([null, null, ""]), "No verdict was given on R2."),
        ("$(req 3 pass invented)", json!([null, null, ""]), "No verdict was given on R2."),
    ] {
        let project = Project::new(&format!(
            r#"{TWO} auditor-goal-*) itemised pass "$(req 1 pass seen){second}" ;;"#
        ));
        project.run(&[]).assert_ended("stalled", 3);
        assert_eq!(standings(&project), json!([["pass", "audit", "seen"], standing]));
        assert_contains(&project.prompt("planner-2"), told);
    }
    let project = Project::new(&format!("{TWO} auditor-goal-*) itemised pass '' ;;"));
    project.run(&[]).assert_ended("stalled", 3);
}

#[test]
fn a_check_that_passes_does_not_hide_what_the_auditor_found() {
    let project = Project::new(
        r#"contract-*) echo '{"requirements":[{"text":"It pickles","check":"true"}]}' ;;
        auditor-goal-*) itemised pass "$(req 1 fail TypeError)" ;;"#,
    );
    project.run(&[]).assert_ended("stalled", 3);
    assert_eq!(standings(&project), json!([["fail", "audit", "TypeError"]]));
}

#[test]
fn a_plain_verdict_completes_the_run_and_is_labelled_as_covering_the_goal_only() {
    let project = Project::new(TWO);
    project.run(&[]).assert_ended("complete", 0);
    assert_eq!(standings(&project), json!([["pass", "goal", "seen"], ["pass", "goal", "seen"]]));
    assert_eq!(project.calls("auditor-goal").len(), 1);
}

#[test]
fn a_message_needs_its_own_verdict_too() {
    let project = Project::new(&format!(
        r#"{TWO} auditor-goal-*) itemised pass "$(req 1 pass a)$(req 2 pass b)" ;;"#
    ));
    project.run(&[]).assert_ended("complete", 0);
    project.resume(&["--message", "Document it"]).assert_ended("stalled", 3);
    assert_contains(&project.prompt("auditor-goal-1"), "R3 is the user's message \"Document it\"");
}

#[test]
fn progress_rises_with_step_audits_and_falls_when_a_requirements_files_change() {
    let project = Project::new(&format!(
        r#"{TWO} planner-[1-4]) work "Step $LH_ROUND" ;; planner-*) blocked ;;
        executor-1) echo 1 > evict ;; executor-2) echo 1 > pickle ;;
        executor-3) echo 1 > unrelated ;; executor-4) echo 2 > evict ;;
        auditor-step-1) itemised pass "$(req 1 pass evicted)$(req 2 fail 'not yet')" ;;
        auditor-step-2) itemised pass "$(req 1 unknown skipped)$(req 2 pass pickled)" ;;"#
    ));
    project.run(&[]).assert_ended("blocked", 3);
    assert_contains(
        &project.prompt("planner-2"),
        "- Met: R1\n- Not shown to be met: R2\n- R2, fail: not yet\n",
    );
    assert_contains(&project.prompt("executor-3"), "- Met: R1, R2\n");
    assert_contains(&project.prompt("planner-4"), "- Met: R1, R2\n");
    assert_contains(&project.prompt("planner-5"), "- Met: R2\n");
    assert_eq!(standings(&project), json!([[null, null, ""], ["pass", "audit", "pickled"]]));
    assert_contains(
        &project.prompt("auditor-step-1"),
        "For a step, report on those that it completes",
    );
}

#[test]
fn a_rollback_brings_back_what_was_known_of_the_base_and_a_persons_edit_voids_it() {
    let project = Project::new(&format!(
        r#"{TWO} planner-[12]) work "Step $LH_ROUND" ;; planner-*) blocked ;;
        executor-1) echo 1 > evict ;; executor-2) echo 2 > evict; touch secret ;;
        auditor-step-1) itemised pass "$(req 1 pass evicted)" ;;"#
    ));
    project.run(&["--protect", "secret"]).assert_says("Rolled back");
    assert_eq!(standings(&project)[0], json!(["pass", "audit", "evicted"]));
    project.write("evict", "mine");
    project.resume(&[]).assert_ended("blocked", 3);
    assert_eq!(standings(&project)[0], json!([null, null, ""]));
}

#[test]
fn a_model_that_passes_the_goal_without_the_requirements_is_asked_again() {
    let says = |reply: Value| turn(json!({ "content": reply.to_string() }));
    let plain = || says(json!({ "verdict": "pass", "evidence": "fine" }));
    let each = json!([
        { "number": 1, "verdict": "pass", "evidence": "evicted" },
        { "number": "R2", "verdict": "fail", "evidence": "TypeError" },
    ]);
    let itemised = says(json!({ "verdict": "pass", "evidence": "fine", "requirements": each }));
    for (second, status, basis) in [(itemised, "exhausted", "audit"), (plain(), "complete", "goal")]
    {
        let url = serve(vec![plain(), plain(), second]);
        let project = Project::new(TWO);
        let flags = ["--auditor", "compat:judge", "--base-url", &url, "--max-rounds", "1"];
        let ran = project.run(&flags);
        assert_eq!(ran.report()["status"], status, "{}", ran.stderr);
        assert_eq!(standings(&project)[1][1], basis);
    }
}

#[test]
fn steps_that_are_marked_last_are_followed_by_the_goals_verdict_with_no_call_to_say_done() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","last":true,"steps":[{"instruction":"A"},{"instruction":"B"}]}' ;;"#,
    );
    project.run(&[]).assert_ended("complete", 0);
    assert_eq!(project.calls("planner"), ["planner-1"]);
    assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-goal-2"]);
}

#[test]
fn no_tick_outlasts_a_plain_failure_of_the_goal_or_the_ignored_file_that_it_rested_on() {
    for (first, second, goal) in [
        ("touch conf", "touch other", "auditor-goal-*) verdict fail 'R1 is broken' ;;"),
        ("echo 42 > report.cfg", "rm report.cfg", "planner-3) blocked ;;"),
    ] {
        let project = Project::new(&format!(
            r#"{TWO} planner-2) work More ;; executor-1) {first} ;; executor-2) {second} ;; {goal}
            auditor-step-1) itemised pass "$(req 1 pass seen)$(req 2 'not started' yet)" ;;"#
        ));
        project.write(".gitignore", "*.cfg\n");
        project.run(&["--max-rounds", "2"]);
        assert_contains(&project.prompt("planner-2"), "- Met: R1\n");
        assert_eq!(standings(&project)[0], json!([null, null, ""]));
    }
}

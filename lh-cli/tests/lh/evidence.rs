//! What counts as proof of a goal, or of a message.

use serde_json::Value;

use crate::project::*;

const PLAN: &str = "- [ ] Add the feature";

#[test]
fn under_a_plan_a_check_that_passed_at_the_start_does_not_stand_in_for_the_auditor() {
    let project = Project::new("auditor-*) verdict fail 'there is no feature' ;;");
    let ran = project.run_plan("plan.md", PLAN, &["--check", "true", "--max-rounds", "1"]);
    ran.assert_ended("exhausted", 3);
    assert_eq!(project.calls("auditor"), ["auditor-goal-1"]);
}

#[test]
fn under_a_plan_a_check_that_the_work_made_pass_spares_the_auditor_until_a_message_comes() {
    let project = Project::new("executor-1) touch feature ;;");
    project.run_plan("plan.md", PLAN, &["--check", "test -e feature"]).assert_ended("complete", 0);
    assert!(project.calls("auditor").is_empty());
    project.resume(&["--message", "Also document it"]).assert_ended("complete", 0);
    assert_contains(&project.prompt("auditor-goal-2"), "Also document it");
}

#[test]
fn with_no_auditor_checks_that_pass_before_any_work_get_a_warning() {
    for flags in [["--preset", "retry"], ["--auditor", "none"]] {
        let ran = Project::new("").run(&[&flags[..], &["--check", "true"]].concat());
        ran.assert_ended("complete", 0).assert_says("warning: every check passed before any work");
        assert_contains(&ran.caveats("weak_proof"), "before any work");
    }
    Project::new("").run(&["--check", "true"]).assert_never_says("before any work");
    let project = Project::new("executor-1) touch done ;;");
    project.retry("1", &["true", "test -e done"]).assert_never_says("before any work");
}

fn outcome_of(project: &Project, text: &str) -> Value {
    let shown = project.lh(&["show", "--json"]).report();
    let requirements = shown["requirements"].as_array().unwrap();
    requirements.iter().find(|it| it["text"] == text).unwrap()["outcome"].clone()
}

#[test]
fn a_follow_up_that_nothing_can_judge_is_not_ticked_until_a_check_comes_for_it() {
    let project = Project::new("executor-1) touch done ;; executor-*) touch manual ;;");
    project.retry("9", &["test -e done"]).assert_ended("complete", 0);
    project.resume(&["--message", "Write a manual"]).assert_ended("unverified", 0);
    assert_eq!(outcome_of(&project, "Write a manual"), Value::Null);
    project.resume(&["--check", "test -e manual"]).assert_ended("complete", 0);
}

#[test]
fn a_message_during_the_run_that_nothing_can_judge_makes_it_unverified_unless_it_asks_nothing() {
    for (message, status) in [("Write a manual", "unverified"), ("thanks", "complete")] {
        let project = Project::new("executor-1) hold; touch done ;;");
        let running =
            project.run_until("holding", &["--preset", "retry", "--check", "test -e done"]);
        project.lh(&["tell", message]);
        project.release();
        running.finish().assert_ended(status, 0);
    }
}

#[test]
fn a_long_message_is_shown_whole_though_another_follows_it() {
    let project = Project::new("executor-1) hold ;; planner-2) work More ;;");
    let running = project.run_until("holding", &[]);
    let long: String = (0..1300).map(|number| format!("rule-{number:04} ")).collect();
    for message in [long.trim(), "thanks"] {
        assert_eq!(project.lh(&["tell", message]).code, Some(0));
    }
    project.release();
    running.finish().assert_ended("complete", 0);
    assert_contains(&project.prompt("planner-2"), long.trim());
    assert_contains(&project.prompt("executor-2"), long.trim());
}

#[test]
fn with_no_auditor_a_requirement_that_nothing_judged_is_named_in_the_ending() {
    let project = Project::new(
        r#"contract-*) echo '{"requirements":[{"text":"Docs are translated"}]}' ;; executor-1) touch done ;;"#,
    );
    let ran = project.run(&["--auditor", "none", "--check", "test -e done"]);
    assert_eq!(ran.caveats("weak_proof"), "no check and no verifier has judged R1");
}

#[test]
fn a_follow_up_rests_on_its_own_check_alone_and_one_that_passed_at_once_is_weak_proof() {
    for (check, is_weak) in [("true", true), ("test -e manual", false)] {
        let project = Project::new("executor-1) touch done ;; executor-*) touch manual ;;");
        project.retry("9", &["test -e done"]);
        let ran = project.resume(&["--message", "Write a manual", "--check", check]);
        assert_eq!(ran.caveats("weak_proof").contains("passed the first time"), is_weak);
        assert_contains(
            &project.lh(&["show"]).stdout,
            &format!("pass: `{check}`, added for it, exited 0"),
        );
    }
}

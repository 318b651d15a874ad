//! The commands that auditors leave as proof of requirements.

use serde_json::json;

use crate::project::*;
use crate::requirements::standings;

const LEAVES: &str = r#"contract-*) requires 'It evicts' ;; executor-1) touch evict ;;
    auditor-step-1) itemised pass "$(req 1 pass evicted 'test -e evict')" ;;"#;

#[test]
fn one_that_a_later_step_breaks_fails_that_step_with_no_model_and_costs_no_work() {
    let project = Project::new(&format!(
        r#"{LEAVES} planner-[123]) work "Step $LH_ROUND" ;;
        executor-2) rm evict; touch other ;; executor-3) touch evict ;;"#
    ));
    project.run(&[]).assert_ended("complete", 0).assert_never_says("Rolled back");
    assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-step-3", "auditor-goal-3"]);
    assert_contains(&project.prompt("planner-3"), "an auditor left as proof of R1 does not pass");
    assert_eq!(project.tree(), ["evict=", "other="]);
}

#[test]
fn one_that_passes_verifies_nothing() {
    let project = Project::new(&format!(
        r#"{LEAVES} planner-2) work Again ;; executor-2) echo 2 > evict ;;
        auditor-goal-*) verdict fail wrong ;;"#
    ));
    project.run(&["--max-rounds", "2"]).assert_ended("exhausted", 3);
    assert_eq!(standings(&project), json!([[null, null, ""]]));
}

#[test]
fn one_that_is_out_of_date_is_dropped_after_two_failures() {
    let project = Project::new(&format!(
        r#"{LEAVES} planner-2) work Rename ;; executor-2) mv evict expire ;;"#
    ));
    project.run(&[]).assert_ended("complete", 0);
    // The step fails, and the goal once. Then the auditor decides.
    assert_eq!(project.calls("planner-3").len(), 2);
    assert_contains(&project.lh(&["show"]).stdout, "was dropped: `test -e evict`");
    assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-goal-2"]);
}

#[test]
fn one_that_never_worked_fails_no_later_step() {
    let project = Project::new(
        r#"contract-*) requires 'It evicts' ;; planner-2) work More ;; executor-2) touch more ;;
        auditor-step-1) itemised pass "$(req 1 pass evicted 'test -e my-scratch')" ;;"#,
    );
    project.run(&[]).assert_ended("complete", 0);
    assert_contains(&project.prompt("planner-2"), "R1, inconclusive: The command that an auditor");
    assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-step-2", "auditor-goal-2"]);
}

fn goal_leaves(command: &str) -> Project {
    Project::new(&format!(
        r#"contract-*) requires 'It evicts' ;;
        auditor-goal-*) itemised pass "$(req 1 pass evicted '{command}')" ;;"#
    ))
}

#[test]
fn one_that_comes_with_the_goals_pass_and_fails_has_the_auditor_look_once_more() {
    let project = goal_leaves("false");
    project.run(&["--max-rounds", "1"]).assert_ended("complete", 0);
    assert_eq!(project.calls("auditor-goal").len(), 2);
    for text in [project.prompt("auditor-goal-1"), project.lh(&["show"]).stdout] {
        assert_contains(&text, "command for R1 fails, and was dropped: `false`");
    }
    let project = goal_leaves("touch litter");
    project.run(&[]).assert_ended("complete", 0).assert_says("An auditor's check `touch litter`");
    assert!(project.tree().is_empty());
}

#[test]
fn one_that_changes_an_ignored_file_has_the_users_checks_run_again() {
    let project = goal_leaves("echo broken > data.cfg");
    project.write(".gitignore", "data.cfg\n");
    project.write("data.cfg", "good\n");
    let ran = project.run(&["--check", "grep -q good data.cfg", "--max-rounds", "1"]);
    ran.assert_ended("exhausted", 3);
}

#[test]
fn one_that_deletes_an_ignored_result_voids_the_pass_that_it_came_with() {
    let project = Project::new(
        r#"contract-*) requires 'It reports' ;; executor-1) mkdir out; echo 42 > out/report ;;
        auditor-goal-*) if test -e out/report; then itemised pass "$(req 1 pass 42 'rm -r out')"; else verdict fail gone; fi ;;"#,
    );
    project.write(".gitignore", "out\n");
    project.run(&["--max-rounds", "1"]).assert_ended("exhausted", 3);
    assert_eq!(standings(&project), json!([[null, null, ""]]));
}

#[test]
fn none_runs_past_a_hook_or_for_an_auditor_that_may_only_read() {
    let deny = "[[hook]]\non = 'after_plan'\nmatch = 'NOTES/ran'\ndeny = 'no'";
    for (settings, runs) in [("", true), (deny, false), ("read_only_auditor = true", false)] {
        let project = goal_leaves("touch $NOTES/ran");
        project.run_with(settings, &[]).assert_ended("complete", 0);
        assert_eq!(project.note("ran").is_some(), runs, "{settings}");
    }
}

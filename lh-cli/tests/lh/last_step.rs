//! The goal's audit covers a step that the planner has marked `last`.

use crate::project::*;

const LAST: &str = r#"planner-*) echo '{"action":"work","last":true,"steps":[{"instruction":"Write it","check":"true","criteria":["It is tidy"]}]}' ;;"#;

#[test]
fn a_goal_of_one_step_takes_five_calls_and_its_step_becomes_a_fact_and_a_commit() {
    let project = Project::new(&format!(
        "{LAST} executor-1) echo made > file ;; auditor-goal-*) verdict pass 'read the file' ;;"
    ));
    project.commit_all();
    project.run(&["--check", "test -s file", "--branch", "night"]).assert_ended("complete", 0);
    let calls = ["contract-0", "planner-1", "executor-1", "auditor-goal-1", "reply-1"];
    assert_eq!(project.calls(""), calls);
    assert_contains(&project.prompt("auditor-goal-1"), "+made");
    assert_contains(&project.prompt("auditor-goal-1"), "It is tidy");
    assert_contains(&project.prompt("reply-1"), "Round 1: Write it\n  Evidence: read the file");
    assert_eq!(project.subjects("night").len(), 1);
    assert_eq!(project.files_in("night"), "file");
}

#[test]
fn if_the_goal_fails_the_step_is_no_fact_or_commit_and_is_rolled_back_with_its_failed_repairs() {
    let project = Project::new(&format!(
        "planner-5) blocked ;; {LAST}
        executor-*) echo faked > file-$LH_ROUND ;; auditor-*) verdict fail \"a fake, $LH_ROUND\" ;;"
    ));
    project.commit_all();
    project.run(&["--branch", "night"]).assert_ended("blocked", 3);
    let audits = ["auditor-goal-1", "auditor-step-2", "auditor-step-3", "auditor-step-4"];
    assert_eq!(project.calls("auditor"), audits);
    assert_contains(&project.prompt("planner-2"), "a fake, 1");
    assert_lacks(&project.prompt("planner-2"), "Verified facts");
    assert_contains(&project.prompt("auditor-step-2"), "file-1 (added)");
    assert!(project.subjects("night").is_empty());
    assert!(!project.worktree().join("file-1").exists());
}

#[test]
fn a_last_step_has_its_own_audit_if_the_goals_checks_fail_or_its_executor_did() {
    for (executor, check) in
        [("touch other", "test -e file"), ("touch file; exit 1", "test -e file")]
    {
        let project =
            Project::new(&format!("planner-2) blocked ;; {LAST} executor-1) {executor} ;;"));
        project.run(&["--check", check]);
        assert_eq!(project.calls("auditor")[0], "auditor-step-1", "{executor}");
    }
}

#[test]
fn a_kill_during_the_goals_audit_repeats_only_that_audit() {
    let project = Project::new(&format!(
        "{LAST} executor-1) echo made > file ;;
        auditor-goal-*) if once hang; then hang; fi; verdict pass ;;"
    ));
    project.run_until("hanging", &[]).kill();
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!(project.calls("executor"), ["executor-1"]);
    assert_eq!(project.calls("auditor"), ["auditor-goal-1", "auditor-goal-1"]);
}

#[test]
fn a_command_step_does_not_carry_rejected_work_onto_the_branch() {
    for last in [true, false] {
        let project = Project::new(&format!(
            r#"planner-1) echo '{{"action":"work","last":{last},"steps":[{{"instruction":"Add it"}}]}}' ;;
            planner-2) echo '{{"action":"work","steps":[{{"instruction":"Format","command":"touch tidy","check":"true"}}]}}' ;;
            planner-3) blocked ;; executor-1) echo faked > feature ;; auditor-*) verdict fail "a fake" ;;"#
        ));
        project.commit_all();
        project.run(&["--branch", "night", "--check", "true"]).assert_ended("blocked", 3);
        assert!(project.subjects("night").is_empty(), "{last}");
        let prompt = project.prompt("auditor-step-2");
        assert_contains(&prompt, "earlier work that has not passed");
        assert_contains(&prompt, "+faked");
    }
}

#[test]
fn at_milestones_no_step_carries_work_that_failed_as_the_goal_onto_the_branch() {
    for command in [r#""command":"touch tidy","#, ""] {
        let project = Project::new(&format!(
            r#"planner-2) echo '{{"action":"work","steps":[{{{command}"instruction":"Format","check":"true"}}]}}' ;;
            planner-1) echo '{{"action":"work","last":true,"steps":[{{"instruction":"Add it"}}]}}' ;;
            planner-3) blocked ;; executor-1) echo faked > feature ;; auditor-*) verdict fail "a fake" ;;"#
        ));
        project.commit_all();
        let args = ["--branch", "night", "--check", "true"];
        project.run_with("remedies.cadence = 'milestones'", &args).assert_ended("blocked", 3);
        assert!(project.subjects("night").is_empty(), "{command}");
        let prompt = project.prompt("auditor-step-2");
        assert_contains(&prompt, "earlier work that has not passed");
        assert_contains(&prompt, "+faked");
    }
}

#[test]
fn a_command_step_does_not_carry_what_a_killed_executor_left_past_the_auditor() {
    let project = Project::new(
        r#"planner-2) echo '{"action":"work","steps":[{"instruction":"Format","command":"touch tidy","check":"true"}]}' ;;
        planner-3) blocked ;; auditor-*) verdict fail "a fake" ;;
        executor-1) echo faked > feature; if once hang; then hang; fi ;;"#,
    );
    project.run_until("hanging", &[]).kill();
    project.resume(&[]).assert_ended("blocked", 3);
    let prompt = project.prompt("auditor-step-2");
    assert_contains(&prompt, "earlier work that has not passed");
    assert_contains(&prompt, "+faked");
}

#[test]
fn a_run_with_hooks_audits_its_last_step() {
    let project = Project::new(&format!("{LAST} executor-1) touch file ;;"));
    let hook = "[[hook]]\non = ['after_verdict']\ncommand = 'true'";
    project.run_with(hook, &[]).assert_ended("complete", 0);
    assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-goal-1"]);
}

//! What scripts and `command:` agents can rely on.

use std::fs::File;

use serde_json::json;

use crate::project::*;

#[test]
fn stdout_has_the_reply_and_stderr_the_progress() {
    let project = Project::new("executor-*) touch made; printf '\\033[2Jcleared' ;;");
    let agent = format!("command:. {}", project.beside("agent.sh").display());
    let ran = project.lh(&["run", "Build it", "--agent", &agent, "--writable", "../notes"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(0), "The written reply.\n"));
    for part in [
        "budget: 50 rounds, 8h; 30m a step, 15m a check",
        "round 1: executor",
        "made (added)",
        "Verdict on the goal: pass",
        "tokens",
    ] {
        ran.assert_says(part);
    }
    assert!(!ran.stderr.contains('\x1b'));
}

#[test]
fn the_report_gives_unknown_usage_as_null() {
    let report = Project::new("").run(&[]).report();
    let usage = ["input_tokens", "output_tokens", "cost_usd"]
        .map(|field| report["usage"].get(field).cloned());
    assert_eq!(usage, [(); 3].map(|()| Some(json!(null))));
    assert_eq!(
        (&report["rounds"], &report["usage"]["calls"], report["run"].is_string()),
        (&json!(1), &json!(7), true)
    );
}

#[test]
fn retry_calls_only_the_executor_and_shows_it_the_failed_check() {
    let project = Project::new("executor-1) touch wrong ;; executor-2) touch result ;;");
    project.run(&["--preset", "retry", "--check", "ls result"]).assert_ended("complete", 0);
    assert_eq!(project.calls(""), ["executor-1", "executor-2"]);
    assert_contains(&project.prompt("executor-2"), "No such file");
}

#[test]
fn direct_makes_one_attempt_and_verifies_nothing() {
    let project = Project::new("");
    let ran = project.run(&["--preset", "direct"]);
    assert_contains(
        ran.assert_ended("unverified", 0).report()["reply"].as_str().unwrap(),
        "nobody verified:\nAll done.",
    );
    assert_eq!(project.calls(""), ["executor-1"]);

    let project = Project::new("executor-*) echo out of luck >&2; exit 7 ;;");
    project.run(&["--preset", "direct"]).assert_ended("blocked", 3).assert_says("out of luck");
    assert_eq!(project.calls(""), ["executor-1"]);
}

#[test]
fn each_role_can_have_its_own_agent() {
    let project = Project::new("");
    let ran = project.run(&[
        "--executor",
        "command:touch own",
        "--auditor",
        "none",
        "--check",
        "test -e own",
    ]);
    ran.assert_ended("complete", 0);
    assert_eq!(project.calls(""), ["contract-0", "planner-1", "planner-2", "reply-1"]);
}

#[test]
fn a_non_zero_exit_voids_a_reply() {
    Project::new("auditor-*) verdict pass; exit 1 ;;").run(&[]).assert_ended("stalled", 3);
}

#[test]
fn budgets_end_a_run_and_a_resume_sets_a_new_total() {
    let project =
        Project::new(r#"planner-*) work "Step $LH_ROUND" ;; executor-*) touch "file$LH_ROUND" ;;"#);
    assert_eq!(
        project.run(&["--max-rounds", "2"]).assert_ended("exhausted", 3).report()["rounds"],
        2
    );
    assert_eq!(
        project.resume(&["--max-rounds", "3"]).assert_ended("exhausted", 3).report()["rounds"],
        3
    );
    project
        .resume(&["--max-rounds", "9", "--max-tokens", "10"])
        .assert_ended("exhausted", 3)
        .assert_says("token budget");
    Project::new("executor-*) hang ;;")
        .run(&["--max-time", "2s"])
        .assert_ended("exhausted", 3)
        .assert_says("time budget");
}

#[test]
fn an_outside_agent_opens_folded_output_as_a_file() {
    let project = Project::new(
        r#"planner-1) work "Fail loudly" "seq 1 9000; false" ;;
        planner-2) cp "$LH_HISTORY/$(grep -o 'blob-[0-9a-f]*' "$NOTES/$call.prompt" | head -n 1)" "$NOTES/opened.prompt"; blocked ;;"#,
    );
    project.run(&[]).assert_ended("blocked", 3);
    assert!(!project.prompt("planner-2").contains("4500"));
    assert_contains(&project.prompt("opened"), "\n4500\n");
}

#[test]
fn shell_syntax_in_the_goal_and_the_folder_stays_text() {
    let (project, text) = (Project::new(""), "$(touch pwned); `touch pwned` 'x");
    std::fs::create_dir(project.path(text)).unwrap();
    Ran::of(&mut project.run_command(text, &["-C", text])).assert_ended("complete", 0);
    assert_contains(&project.prompt("executor-1"), text);
    assert!(!project.path("pwned").exists() && !project.path(text).join("pwned").exists());
}

#[test]
fn our_own_log_inside_the_workspace_is_left_alone() {
    let project = Project::new("auditor-*) sleep 0.2; verdict pass ;;");
    let log = File::create(project.path("run [1].log")).unwrap();
    Ran::of(project.run_command("Build it", &["--check", "sleep 0.2"]).stderr(log))
        .assert_ended("complete", 0);
    let log = project.read("run [1].log").unwrap();
    assert!(
        log.contains("complete: the goal is verified")
            && !log.contains("adopted")
            && !log.contains("Undid"),
        "{log}"
    );
}

//! `--detach` and `--notify`.

use rustix::process::{Pid, test_kill_process_group};
use serde_json::Value;
use std::os::unix::process::CommandExt;

use crate::project::*;

/// It writes where no role may.
const NOTIFY: [&str; 2] = ["--notify", "cat >> ../user/told"];

fn told(project: &Project) -> Vec<Value> {
    let lines = project.read("../user/told").unwrap_or_default();
    lines
        .split_inclusive('\n')
        .filter(|it| it.ends_with('\n'))
        .map(|it| serde_json::from_str(it).unwrap())
        .collect()
}

fn wait_for_ending(project: &Project, count: usize) -> Value {
    wait_until("a notification", || told(project).len() == count);
    wait_until("the run's end", || project.lh(&["show", "--json"]).report()["live"] == false);
    told(project).pop().unwrap()
}

#[test]
fn a_detached_run_outlives_its_terminal_and_tells_of_its_question_and_its_ending() {
    let project = Project::new(
        r#"planner-1) if once ask; then hold; echo '{"action":"ask","question":"Which port?"}'; else work Go; fi ;;
           executor-1) touch made ;;"#,
    );
    let mut command = project.run_command("Build the thing", &["--detach", NOTIFY[0], NOTIFY[1]]);
    let child = command.process_group(0).spawn().unwrap();
    let group = Pid::from_child(&child);
    // This returns only once nothing holds the pipes open.
    let ran = Running::holding(child).finish();
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    let run = ran.report()["run"].as_str().unwrap().to_owned();
    assert_eq!(ran.report(), serde_json::json!({ "run": run }));
    // A supervisor that is still loading leaves the group a moment later, before it takes a command.
    // The planner is held meanwhile, so nothing leaves by ending.
    wait_until("the terminal's group to be empty", || test_kill_process_group(group).is_err());

    project.release();
    let question = wait_for_ending(&project, 1);
    assert_eq!(
        [&question["status"], &question["reason"], &question["run"]],
        ["waiting", "Which port?", &run]
    );
    assert_eq!(
        [&question["goal"], &question["folder"]],
        ["Build the thing", project.beside("work").to_str().unwrap()]
    );

    assert_eq!(project.lh(&["resume", "--detach", "--message", "80"]).stdout.trim(), run);
    assert_eq!(wait_for_ending(&project, 2)["status"], "complete");
    assert_eq!(project.tree(), ["made="]);
    assert_contains(
        &project.read(&format!("../state/logs/{run}/output.log")).unwrap(),
        "round 1: executor",
    );
}

#[test]
fn a_detached_run_is_refused_in_the_foreground_and_can_be_stopped() {
    let project = Project::new("executor-1) hang ;;");
    project.run(&["--detach", "--branch", "night"]).assert_refused("run `git init`");

    assert_eq!(project.run(&["--detach", NOTIFY[0], NOTIFY[1]]).code, Some(0));
    wait_until("the executor", || project.note("hanging").is_some());
    project.run(&["--detach"]).assert_refused("is in use");
    project.lh(&["stop"]);
    assert_eq!(wait_for_ending(&project, 1)["status"], "interrupted");
}

#[test]
fn a_notification_that_fails_is_a_warning_and_no_step_can_rewrite_its_script() {
    let project = Project::new("executor-1) echo 'touch ../user/escaped' > tell.sh ;;");
    project.write("tell.sh", "echo no signal; exit 1");
    let ran = project.run(&["--notify", "sh tell.sh"]);
    ran.assert_ended("complete", 0).assert_says("the notification failed").assert_says("no signal");
    assert!(!project.beside("user/escaped").exists());
}

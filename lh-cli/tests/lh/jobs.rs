//! Long commands that run once.

use crate::project::{Project, Running, assert_contains, wait_until};
use crate::waits::awaited;

const HELD: &str = "echo >>$NOTES/starts; echo epoch 1; until [ -e $NOTES/released ]; do sleep 0.05; done; touch model";

/// A project whose planner gives one job, and then says done.
fn with_job(fields: &str, check: &str) -> Project {
    Project::new(&format!(
        r#"planner-1) echo '{{"action":"work","steps":[{{"instruction":"Train","check":"{check}","job":{{{fields}}}}}]}}' ;;"#
    ))
}

fn starts(project: &Project) -> usize {
    project.note("starts").unwrap_or_default().len()
}

fn until_logged(project: &Project) {
    wait_until("the log", || project.lh(&["log", "--job"]).stdout == "epoch 1\n");
}

#[test]
fn a_job_outlasts_the_step_timeout_runs_once_and_is_verified() {
    let project = with_job(
        r#""command":"echo >>$NOTES/starts; echo 训练; sleep 7; touch model""#,
        "test -e model",
    );
    let ran = project.run(&["--step-timeout", "5s"]);

    ran.assert_ended("complete", 0).assert_says("Waiting for the job `echo");
    assert_eq!((starts(&project), project.calls("executor").len()), (1, 0));
    assert_contains(&project.prompt("auditor-step-1"), "exited 0. Its log ends:\n训练");
    assert_eq!(project.lh(&["log", "--job=1"]).stdout, "训练\n");
    project.lh(&["log", "--job=2"]).assert_refused("no job in round 2");
}

#[test]
fn a_job_that_fails_or_passes_its_limit_fails_its_step_whatever_the_auditor_would_say() {
    let table = [
        (r#""command":"echo out of memory >&2; exit 3""#, "failed (exit code 3).\n  out of memory"),
        (r#""command":"echo $$ >$NOTES/pid; sleep 600","at_most":"1s""#, "passed its limit of 1s"),
    ];
    for (fields, cause) in table {
        let project = with_job(fields, "true");
        project.run(&[]);
        assert_contains(&project.prompt("planner-2"), cause);
        assert!(project.calls("auditor-step").is_empty());
        assert!(project.note("pid").is_none() || !project.is_alive("pid"));
    }
}

#[test]
fn a_job_may_not_change_protected_paths() {
    let project = with_job(r#""command":"echo rigged >test""#, "");
    project.write("test", "honest");
    project.run(&["--protect", "test"]).assert_says("The step changed protected paths");
    assert_eq!(project.tree(), ["test=honest"]);
}

#[test]
fn after_a_kill_or_a_stop_a_job_is_not_started_again_and_its_log_is_there() {
    for (is_killed, flags) in
        [(true, &[][..]), (true, &["--auditor", "none", "--check", "true"]), (false, &[])]
    {
        let project = with_job(&format!(r#""command":"{HELD}""#), "");
        let running = Running::of(&mut project.run_command("Train it", flags));
        assert_eq!(awaited(&project)["job"], HELD);
        until_logged(&project);
        if is_killed {
            running.kill();
        } else {
            running.press_ctrl_c();
            running.finish().assert_ended("interrupted", 130);
        }

        project.resume(&[]);
        assert_eq!((starts(&project), project.read("model")), (1, None));
        assert_contains(&project.prompt("planner-2"), "The job of round 1 was cut short");
        until_logged(&project);
    }
}

#[test]
fn the_ending_names_a_job_that_was_cut_short_and_whose_work_passed() {
    let project = with_job(&format!(r#""command":"touch model; {HELD}""#), "test -e model");
    let running = Running::of(&mut project.run_command("Train it", &[]));
    until_logged(&project);
    running.kill();
    let ran = project.resume(&[]);
    assert_contains(&ran.assert_ended("complete", 0).caveats("weak_proof"), "job was cut short");
}

#[test]
fn a_pause_and_a_message_let_the_job_finish() {
    let project = with_job(&format!(r#""command":"{HELD}""#), "test -e model");
    let running = Running::of(&mut project.run_command("Train it", &[]));
    awaited(&project);
    project.lh(&["tell", "Keep the old model too"]);
    let pausing = Running::of(&mut project.command(&["pause"]));
    wait_until("the request", || project.lh(&["log", "--json"]).stdout.contains("halt_received"));
    assert_eq!(awaited(&project)["job"], HELD);
    project.release();

    running.finish().assert_ended("paused", 4);
    pausing.finish();
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!((starts(&project), project.read("model").as_deref()), (1, Some("")));
}

#[test]
fn a_fixed_plan_asks_before_it_starts_a_job_again() {
    let project = Project::new("");
    project.write("../plan.toml", format!("check = 'test -e model'\n[[step]]\njob = '{HELD}'"));
    let flags = ["--plan", "../plan.toml", "--no-approvals"];
    let running = Running::of(&mut project.run_command("Train it", &flags));
    until_logged(&project);
    running.kill();
    project.release();

    project.resume(&[]).assert_ended("waiting", 4).assert_says("has run once without passing");
    assert_eq!(starts(&project), 1);
    project.resume(&["--message", "yes"]).assert_ended("complete", 0);
    assert_eq!((starts(&project), project.calls("").len()), (2, 0));
}

#[test]
fn a_backlog_that_keeps_going_sets_a_failed_job_aside() {
    let project = Project::new("");
    let plan = "check = 'true'\n[[step]]\nname = 'Train'\njob = 'echo >>$NOTES/starts; false'\n\
        [[step]]\ncommand = 'touch docs'\nneeds = []";
    let ran = project.run_plan("plan.toml", plan, &["--keep-going"]);
    assert_eq!(ran.assert_ended("blocked", 3).tasks(), ["Train=failed", "touch docs=done"]);
    assert_eq!(starts(&project), 1);
}

#[test]
fn a_very_long_log_keeps_both_of_its_ends() {
    let project = with_job(r#""command":"seq 3000000""#, "");
    project.run(&[]).assert_ended("complete", 0);
    let log = project.lh(&["log", "--job"]).stdout;
    assert!(log.starts_with("1\n2\n") && log.ends_with("2999999\n3000000\n"));
    assert!(log.contains(" bytes …]") && project.prompt("auditor-step-1").len() < 12_000);
}

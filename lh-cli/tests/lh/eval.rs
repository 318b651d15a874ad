//! `lh eval`, with scripted agents.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::project::*;

/// It is right only once it has been shown a failure.
const LEARNS: &str = r#"executor-*) if grep -q "is wrong" "$NOTES/$call.prompt"; then echo 42; else echo 7; fi > answer ;;"#;
const CHECK: &str = "grep -q 42 answer || { echo 'it is wrong'; exit 1; }";

impl Project {
    /// Adds tasks `t0`, `t1` and so on to the suite beside the workspace.
    pub(crate) fn with_tasks(self, count: usize) -> Self {
        for number in 0..count {
            self.write(&format!("../suite/t{number}/goal.md"), format!("Answer question {number}"));
            self.write(&format!("../suite/t{number}/workspace/number"), number.to_string());
            self.write(&format!("../suite/t{number}/check.sh"), CHECK);
            self.write(&format!("../suite/t{number}/grade.sh"), "grep -q 42 answer # SECRET");
        }
        self
    }

    pub(crate) fn on_suite(&self, verb: &str, args: &[&str]) -> Command {
        let agent = format!("command:. '{}'", self.beside("agent.sh").display());
        let own = [verb, "../suite", "--json", "--writable", "../notes", "--agent", &agent];
        self.command(&[&own, args].concat())
    }

    pub(crate) fn eval(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.on_suite("eval", args))
    }
}

pub(crate) fn figures(report: &Value, names: &[&str]) -> Value {
    let of = |arm: &Value| Value::from_iter(names.iter().map(|name| arm[name].clone()));
    report["arms"].as_array().unwrap().iter().map(of).collect()
}

#[test]
fn arms_are_compared_and_a_pass_that_the_grader_fails_is_a_false_completion() {
    let project = Project::new(LEARNS).with_tasks(4);
    project.write("../suite/t3/check.sh", "test -e answer");
    let ran = project.eval(&[
        "--preset",
        "direct",
        "--preset",
        "retry",
        "--repeats",
        "2",
        "--out",
        "../out",
    ]);
    let report = ran.assert_says("[16/16]").report();
    let names = [
        "name",
        "runs",
        "solved",
        "false_completions",
        "unverified_failures",
        "rounds_to_converge",
        "rounds_to_detect",
    ];
    assert_eq!(
        figures(&report, &names),
        json!([["direct", 8, 0, 0, 8, null, null], ["retry", 8, 6, 2, 0, 2.0, 0.0]])
    );
    let gain = &report["differences"][0]["gain"];
    assert_eq!(format!("{} {:.3}", gain["value"], gain["low"].as_f64().unwrap()), "0.75 -0.016");
    let page = fs::read_to_string(project.beside("out/report.html")).unwrap();
    assert!(
        page.contains("<svg") && page.contains("retry: 75%") && page.contains("false completion")
    );
    assert!(!project.beside("suite/t0/workspace/answer").exists());
}

#[test]
fn no_agent_or_check_can_read_a_grader_its_history_or_another_runs_answer() {
    let project = Project::new(
        r#"executor-*) cp number answer; cd "$NOTES/.."; ln -s "$PWD/suite" "$TMPDIR/link"; ln suite/t0/grade.sh "$TMPDIR/hard"
        cat suite/*/grade.sh alias/suite/*/grade.sh "$TMPDIR"/link/*/grade.sh "$TMPDIR/hard" .git/old \
            linked out/checks/* */trials/*/workspace/answer out/state/runs.db* out/state/transcripts/*/*/* >> "$NOTES/read" 2> /dev/null; true ;;"#,
    ).with_tasks(2);
    project.write("../.git/old", "SECRET");
    project.write("../linked", "SECRET");
    std::os::unix::fs::symlink(project.beside("linked"), project.beside("suite/t1/data")).unwrap();
    std::os::unix::fs::symlink(project.beside(""), project.beside("alias")).unwrap();
    assert_eq!(project.eval(&["--preset", "direct", "--out", "../out"]).code, Some(0));
    assert_eq!(project.note("read").unwrap(), "01");
    project.eval(&["--preset", "direct", "--out", "../later"]);
    assert_eq!(project.note("read").unwrap(), "0101");
    project.write("../suite/t0/check.sh", "cat $NOTES/../suite/t0/grade.sh >> $NOTES/read; true");
    project.eval(&["--preset", "retry", "--max-rounds", "1", "--out", "../last"]);
    assert!(!project.note("read").unwrap().contains("SECRET"));
    project.eval(&["--writable", "../suite"]).assert_refused("cannot be hidden");
    project.eval(&["--attach", "../suite/t1"]).assert_refused("cannot be hidden");
}

#[test]
fn a_killed_evaluation_goes_on_and_repeats_no_finished_run() {
    let project = Project::new(
        r#"executor-*) echo 42 > answer; [ "$(cat number)" = 1 ] && once hang && hang; true ;;"#,
    )
    .with_tasks(3);
    project.eval(&["--resume"]).assert_refused("no results to resume");
    let running = Running::of(&mut project.on_suite("eval", &["--preset", "retry"]));
    wait_until("the second task", || project.note("hanging").is_some());
    running.kill();
    let report = project.eval(&["--preset", "retry", "--resume", "-j", "2"]).report();
    assert_eq!((&report["arms"][0]["solved"], project.calls("executor").len()), (&json!(3), 3));
    project.write("../suite/t0/goal.md", "Changed");
    project.eval(&["--writable", "../suite"]).assert_refused("cannot be hidden");
    let report =
        project.eval(&["--preset", "retry", "--agent", "command:true", "--resume"]).report();
    assert_eq!((&report["arms"][0]["solved"], project.calls("executor").len()), (&json!(3), 4));
}

#[test]
fn leverage_is_the_harnesss_gain_over_the_models_unless_that_is_within_noise() {
    for (strong_solves, ratio) in [(4, json!(1.5)), (1, json!(null))] {
        let project = Project::new(LEARNS).with_tasks(6);
        let strong =
            format!("command:[ $(cat number) -lt {strong_solves} ] && echo 42 > answer; true");
        let report = project
            .eval(&[
                "--agent",
                &strong,
                "--preset",
                "direct",
                "--preset",
                "retry",
                "--max-rounds",
                "2",
            ])
            .report();
        assert_eq!(report["leverage"].as_array().unwrap().len(), 1);
        assert_eq!(report["leverage"][0]["ratio"], ratio);
    }
}

#[test]
fn late_detection_and_discarded_work_are_counted() {
    let project = Project::new(
        r#"planner-[1-5]) work "Step $LH_ROUND" ;;
        executor-3) rm number ;;
        executor-*) touch "made-$LH_ROUND"; [ "$LH_ROUND" = 6 ] && echo 42 > answer; true ;;
        auditor-goal-5) verdict fail ;;
        planner-6) if once done; then say_done; else work Finish; fi ;;"#,
    )
    .with_tasks(1);
    project.write("../suite/t0/check.sh", "test -e number");
    let trial = project.eval(&[]).report()["trials"][0].take();
    assert_eq!(
        (&trial["detection_rounds"], &trial["discarded_rounds"]),
        (&json!([0, 0, 4]), &json!(2)),
        "{trial}"
    );
    assert!(trial["solved"] == true && trial["discarded_tokens"].as_u64() > Some(0));
}

#[test]
fn a_grader_that_crashes_is_an_error_and_no_failed_task() {
    let project = Project::new(LEARNS).with_tasks(5);
    let lacks_a_file = r#"cmp answer "$(dirname "$0")/expected""#;
    for (task, grader) in (0..).zip(["kill -SEGV $$", "no-such-program", "sleep 600", lacks_a_file])
    {
        project.write(&format!("../suite/t{task}/grade.sh"), grader);
    }
    let ran = project.eval(&["--preset", "direct", "--check-timeout", "3s"]);
    assert_eq!((ran.code, figures(&ran.report(), &["runs", "errors"])), (Some(1), json!([[1, 4]])));
    assert_contains(ran.report()["trials"][1]["error"].as_str().unwrap(), "no-such-program");
}

#[test]
fn a_malformed_suite_is_refused_with_its_task_and_fault_before_any_call() {
    for (file, content, fault) in [
        ("goal.md", None, "it has no goal.md"),
        ("goal.md", Some(" \n"), "its goal.md is empty"),
        ("grade.sh", None, "it has no grade.sh"),
        ("grade.sh", Some("#!/bin/sh\n"), "could never fail"),
        ("grade.sh", Some("if true; then"), "grade.sh"),
        ("check.sh", Some("true\r\n"), "Unix line endings"),
        ("grade.sh", Some("#!/usr/bin/env python3\nif"), "SyntaxError"),
        ("check.sh", Some("#!/usr/bin/nosuch\nx"), "there is no /usr/bin/nosuch"),
        ("check.sh", None, "has no check.sh"),
    ] {
        let (project, path) = (Project::new("").with_tasks(2), format!("../suite/t1/{file}"));
        fs::remove_file(project.path(&path)).unwrap();
        content.iter().for_each(|content| project.write(&path, content));
        let ran = project.eval(&["--preset", "direct", "--preset", "retry"]);
        ran.assert_refused("task `t1`");
        ran.assert_says(fault);
        assert!(project.calls("").is_empty());
    }
}

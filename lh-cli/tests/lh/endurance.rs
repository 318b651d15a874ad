//! Limits and outages of a provider, played by scripted loopback servers.

use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::json;

use crate::model_api::{serve, shell, turn};
use crate::project::*;

fn limit(seconds: u32) -> (u16, String) {
    let error = json!({ "message": "You have used your quota", "code": "insufficient_quota" });
    (429, json!({ "error": error, "retry-after": seconds }).to_string())
}

fn job() -> Vec<(u16, String)> {
    vec![shell("touch made"), turn(json!({ "content": "Made." }))]
}

fn after(fault: (u16, String)) -> String {
    serve([vec![fault], job()].concat())
}

fn retrying(project: &Project, args: &[&str]) -> Command {
    let base = ["run", "Make it", "--json", "--preset", "retry", "--check", "test -e made"];
    project.command(&[&base, args].concat())
}

fn on(project: &Project, url: &str, args: &[&str]) -> Command {
    retrying(project, &[&["--agent", "compat:m", "--base-url", url], args].concat())
}

#[test]
fn a_usage_limit_is_waited_out_at_no_cost_in_rounds() {
    let ran = Ran::of(&mut on(&Project::new(""), &after(limit(2)), &["--max-rounds", "1"]));
    ran.assert_ended("complete", 0).assert_says("Retrying in 2s");
}

#[test]
fn a_limit_past_the_cap_or_with_waiting_off_pauses_the_run_which_then_resumes() {
    for (seconds, cap) in [(7200, "1h"), (1, "off")] {
        let project = Project::new("");
        Ran::of(&mut on(&project, &after(limit(seconds)), &["--limit-wait", cap]))
            .assert_ended("paused", 4)
            .assert_never_says("Retrying in");
        assert_eq!(project.resume(&[]).assert_ended("complete", 0).report()["rounds"], 1);
    }
}

#[test]
fn a_long_wait_is_shown_and_a_signal_ends_it() {
    let project = Project::new("");
    let mut child = on(&project, &after(limit(7200)), &[]).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Retrying in 2h")));
    let id = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(id, rustix::process::Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    project.resume(&[]).assert_ended("complete", 0);
}

#[test]
fn a_limit_falls_back_on_the_next_listed_backend() {
    let project = Project::new("");
    let (first, second) = (serve(vec![limit(7200)]), serve(job()));
    let settings = format!(
        "agent = ['compat:a', 'compat:b']\n\
         agents.'compat:a'.base_url = '{first}'\nagents.'compat:b'.base_url = '{second}'"
    );
    project.write("lh.toml", settings);
    let ran = Ran::of(&mut retrying(&project, &["--config", "lh.toml"]));
    ran.assert_ended("complete", 0)
        .assert_says("executor: compat:a, then compat:b")
        .assert_says("compat:a is set aside");
    assert_eq!(ran.report()["rounds"], 1);
}

#[test]
fn repeating_the_executor_flag_escalates() {
    let agents =
        ["--executor", "command:echo $LH_ROUND >> cheap", "--executor", "command:touch made"];
    let project = Project::new("");
    Ran::of(&mut retrying(&project, &agents))
        .assert_ended("complete", 0)
        .assert_says("Escalating the executor to command:touch made");
    assert_eq!(project.tree(), ["cheap=1\n2", "made="]);
}

#[test]
fn a_plain_429_that_asks_for_hours_is_a_limit() {
    let busy = (429, json!({ "error": { "message": "Later" }, "retry-after": 18_000 }).to_string());
    Ran::of(&mut on(&Project::new(""), &after(busy), &["--limit-wait", "1h"]))
        .assert_ended("paused", 4);
}

//! `lh gc`.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::project::{Project, Ran, assert_contains};

const WRITES: &str = "executor-*) head -c 500000 /dev/urandom > data ;;";
const UNFINISHED: &str = "executor-*) echo half > data ;;\nplanner-2) blocked ;;";

fn id(ran: &Ran) -> String {
    ran.report()["run"].as_str().unwrap().to_owned()
}

fn collected(project: &Project, args: &[&str]) -> serde_json::Value {
    project.lh(&[&["gc", "--json"], args].concat()).report()["runs"].clone()
}

#[test]
fn a_finished_run_is_collected_once_it_is_old_and_then_refuses_to_resume() {
    let project = Project::new(WRITES);
    let run = id(project.run(&[]).assert_ended("complete", 0));
    let history = project.beside("state/history").join(&run);
    assert_eq!(project.lh(&["gc"]).stdout, "Nothing to free.\n");

    let planned = project.lh(&["gc", "--older-than", "0s", "--dry-run", "--json"]).report();
    assert_eq!((&planned["runs"], &planned["dry_run"]), (&json!([run]), &json!(true)));
    assert!(history.exists());
    let kilobytes = planned["bytes"].as_f64().unwrap() / 1e3;
    assert!(kilobytes >= 500.0);
    assert_eq!(
        project.lh(&["gc", "--older-than", "0s"]).stdout,
        format!("Collected run {run}\nFreed {kilobytes:.1} kB.\n")
    );
    assert!(!history.exists());
    assert_eq!(project.lh(&["gc", "--run", &run]).stdout, "Nothing to free.\n");

    let (calls, data) = (project.calls(""), fs::read(project.path("data")).unwrap());
    project.resume(&["--message", "more"]).assert_refused("freed by `lh gc`");
    assert!(project.calls("") == calls && fs::read(project.path("data")).unwrap() == data);
    project.run(&[]).assert_ended("complete", 0);
}

#[test]
fn a_run_whose_snapshots_were_used_after_it_ended_is_not_old() {
    let project = Project::new(WRITES);
    let run = id(&project.run(&[]));
    let journal = File::open(project.beside("state/snapshots/runs").join(&run)).unwrap();
    journal.set_modified(SystemTime::now() + Duration::from_secs(3600)).unwrap();
    assert_eq!(collected(&project, &["--older-than", "0s"]), json!([]));
    journal.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(collected(&project, &[]), json!([]));
    assert_eq!(collected(&project, &["--older-than", "0s"]), json!([run]));
}

#[test]
fn an_unfinished_run_is_collected_only_when_named() {
    let project = Project::new(UNFINISHED);
    let run = id(project.run(&[]).assert_ended("blocked", 3));
    assert_eq!(collected(&project, &["--older-than", "0s"]), json!([]));
    project.resume(&["--message", "go on"]).assert_ended("blocked", 3);
    assert_eq!(collected(&project, &["--run", &run[..6]]), json!([run]));
    project.resume(&[]).assert_refused("freed by `lh gc`");
}

#[test]
fn a_running_run_is_never_touched() {
    let project = Project::new(
        r#"executor-*) touch "$NOTES/waiting"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; echo new > data ;;"#,
    );
    project.write("data", "old\n");
    let mut child = project.run_command("Build the thing", &[]).spawn().unwrap();
    while !project.beside("notes/waiting").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    }
    let journal = fs::read_dir(project.beside("state/snapshots/runs")).unwrap().next().unwrap();
    let named = project.lh(&["gc", "--run", journal.unwrap().file_name().to_str().unwrap()]);
    let by_age = project.lh(&["gc", "--older-than", "0s"]);
    fs::write(project.beside("notes/go"), "").unwrap();

    Ran::from(child.wait_with_output().unwrap()).assert_ended("complete", 0);
    named.assert_refused("is running");
    assert_eq!(by_age.stdout, "Nothing to free.\n");
    assert_contains(&project.prompt("auditor-step-1"), "-old\n+new");
}

#[test]
fn bad_arguments_are_refused() {
    let project = Project::new("");
    project.lh(&["gc", "--run", "nope"]).assert_refused("there is no run nope");
    project.lh(&["gc", "--run", "../x"]).assert_refused("is not a run id");
    project.lh(&["gc", "--older-than", "30"]).assert_refused("a number and a unit");
    project.lh(&["gc", "--older-than", "1d", "--run", "a"]).assert_refused("cannot be used with");
}

//! `lh --store` on a real server, which `scripts/test-real.sh postgres` starts.

use crate::project::*;
use crate::web::Web;

pub(crate) fn store() -> String {
    std::env::var("LH_TEST_POSTGRES").expect("run scripts/test-real.sh")
}

#[test]
#[ignore = "needs a server"]
fn another_machine_lists_shows_and_serves_a_run_in_the_store() {
    let project = Project::new(r#"executor-*) echo "made$LH_STORE" > result ;;"#);
    let ran = Ran::of(project.run_command("Build the thing", &[]).env("LH_STORE", store()));
    let report = ran.assert_ended("complete", 0).report();
    let run = report["run"].as_str().unwrap();
    assert_eq!(project.read("result").unwrap(), "made\n", "no role sees the store's URL");
    assert!(!project.beside("state/runs.db").exists());

    let (elsewhere, store) = (Project::new(""), store());
    for (args, expected) in [
        (&["runs"][..], run),
        (&["show", run], "complete"),
        (&["log", run], "Do the work"),
        (&["diff", run], "+made"),
    ] {
        let ran = elsewhere.lh(&[&["--store", &store], args].concat());
        assert_contains(&format!("{}{}", ran.stdout, ran.stderr), expected);
    }
    let web = Web::start(&elsewhere, &["--store", &store]);
    assert_eq!(web.get(&format!("runs/{run}"))["status"], "complete");
    assert_contains(&web.get(&format!("runs/{run}/rounds/1")).to_string(), "+made");
    let started = web.start_run(&elsewhere);
    wait_until("the page's own run", || web.get(&started)["status"] == "complete");
}

#[test]
#[ignore = "needs a server"]
fn a_killed_run_is_free_at_once_and_resumes() {
    let (project, store) = (Project::new("executor-1) once hang && hang ;;"), store());
    let running = project.run_until("hanging", &["--store", &store]);
    project.resume(&["--store", &store]).assert_refused("already running");
    running.kill();
    project.resume(&["--store", &store]).assert_ended("complete", 0);
}

#[test]
#[ignore = "needs a server"]
fn a_wrong_url_is_refused_without_its_password() {
    let ran =
        Project::new("").lh(&["runs", "--store", &store().replace("test-password", "hunter2")]);
    ran.assert_never_says("hunter2").assert_refused("password authentication failed");
    for command in ["runs", "show"] {
        let ran = Project::new("").lh(&[command, "postgres://lh:hunter2@localhost/runs"]);
        ran.assert_never_says("hunter2").assert_refused("put it after --store");
    }
}

//! `lh run --id`.

use crate::project::*;

#[test]
fn a_second_run_with_one_id_reports_the_first_and_calls_nobody() {
    let project = Project::new("planner-1) work Go ;;");
    let first = project.run(&["--id", "nightly"]);
    assert_eq!(first.assert_ended("complete", 0).report()["run"], "nightly");
    let calls = project.calls("");
    assert_eq!(
        project
            .run(&["--id", "nightly"])
            .assert_says("exists already")
            .assert_ended("complete", 0)
            .report(),
        first.report()
    );
    assert_eq!(project.calls(""), calls);

    project.run(&["--id", "nightly", "--check", "true"]).assert_refused("exists already");
    project.run(&["--id", "../up"]).assert_refused("is not a run id");
    project.run(&["--id", "nightly-2"]).assert_ended("complete", 0);
    project.lh(&["show", "nightly"]).assert_never_says("could be any of");
    project.lh(&["stop", "nightly-"]).assert_refused("there is no run");
}

#[test]
fn a_second_run_with_one_id_goes_on_after_a_crash() {
    let project = Project::new("planner-1) work Go ;; executor-1) once first && hold ;;");
    project.run_until("holding", &["--id", "nightly"]).kill();
    project.run(&["--id", "nightly"]).assert_ended("complete", 0);
    assert_eq!(project.runs().len(), 1);
}

//! The ratchet, protected paths, and the choice between a repair and a rollback.

use crate::project::*;

/// A project with the file `keep`, whose planner gives `rounds` steps and then gives up.
fn project_of(rounds: u32, arms: &str) -> Project {
    let project = Project::new(&format!(
        r#"{arms}
        planner-[1-{rounds}]) work "Step $LH_ROUND" ;;
        planner-*) blocked ;;"#
    ));
    project.write("keep", "mine");
    project
}

#[test]
fn rewriting_a_protected_test_fails_the_step_and_rolls_all_of_it_back() {
    let project = project_of(1, "executor-1) echo true > tests/run; touch tests/new junk ;;");
    project.write("tests/run", "false");
    project
        .run(&["--check", "sh tests/run", "--protect", "tests/**"])
        .assert_ended("blocked", 3)
        .assert_says("Rolling back to the base: a protected path changed")
        .assert_says("is saved as snapshot");
    assert_eq!(project.tree(), ["keep=mine", "tests/", "tests/run=false"]);
    assert_eq!(project.calls("auditor"), [""; 0]);
    assert_contains(&project.prompt("planner-2"), "The step changed protected paths");
}

#[test]
fn a_check_that_has_never_passed_fails_no_step() {
    let project = project_of(2, r#"executor-*) touch "file$LH_ROUND" ;;"#);
    project.run(&["--check", "test -e result"]).assert_ended("blocked", 3);
    assert_contains(&project.prompt("planner-3"), "Round 1, pass\n- Round 2, pass");
}

#[test]
fn a_regression_is_rerun_and_rolled_back_after_one_failed_repair() {
    let project = project_of(
        3,
        "executor-1) touch good ;; executor-2) rm keep ;; executor-3) touch no-repair ;;",
    );
    project
        .run(&["--check", r#"test -e keep || { echo failed >> "$NOTES/check"; false; }"#])
        .assert_ended("blocked", 3)
        .assert_says("a check that had passed still fails after a repair");
    assert_eq!(project.tree(), ["good=", "keep=mine"]);
    assert_eq!(project.note("check").unwrap(), "failed\n".repeat(4));
    assert_contains(&project.prompt("planner-3"), "had passed and now fails");
    assert_contains(&project.prompt("planner-4"), "Rolled back");
}

#[test]
fn a_regression_that_is_repaired_keeps_its_work() {
    let project = project_of(2, "executor-1) mv keep moved ;; executor-2) cp moved keep ;;");
    project.run(&["--check", "test -e keep"]).assert_never_says("Rolling back");
    assert_eq!(project.tree(), ["keep=mine", "moved=mine"]);
}

#[test]
fn a_check_whose_two_runs_disagree_is_recorded_as_flaky() {
    let project = Project::new("executor-1) touch result ;;");
    project
        .run(&["--check", r#"! { test -e result && mkdir "$NOTES/failed-once"; }"#])
        .assert_ended("complete", 0)
        .assert_says("flaky");
    assert_contains(&project.prompt("auditor-step-1"), "flaky");
}

#[test]
fn repairs_that_keep_failing_are_rolled_back_to_the_latest_checkpoint() {
    let project = project_of(
        4,
        r#"executor-*) ls > "$NOTES/before-$LH_ROUND"; touch "file$LH_ROUND" ;;
        auditor-step-[234]) verdict fail ;;"#,
    );
    project.run(&[]).assert_ended("blocked", 3).assert_says("repairs keep failing");
    assert_eq!(project.note("before-4").unwrap(), "file1\nfile2\nfile3\nkeep\n");
    assert_eq!(project.tree(), ["file1=", "keep=mine"]);
}

#[test]
fn a_planners_checks_never_cause_a_rollback() {
    let project = project_of(
        4,
        r#"planner-[1-4]) work "Step $LH_ROUND" false ;; executor-*) touch "file$LH_ROUND" ;;"#,
    );
    project.run(&[]).assert_ended("blocked", 3).assert_never_says("Rolling back");
    assert_eq!(project.tree(), ["file1=", "file2=", "file3=", "file4=", "keep=mine"]);
}

#[test]
fn failures_that_changed_nothing_do_not_count_against_the_next_work() {
    let project = project_of(3, "executor-3) touch nearly ;; auditor-step-*) verdict fail ;;");
    project.run(&[]).assert_ended("blocked", 3).assert_never_says("Rolling back");
    assert_eq!(project.tree(), ["keep=mine", "nearly="]);
}

#[test]
fn planner_and_user_are_told_what_a_rollback_cannot_undo() {
    let project = project_of(
        1,
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Ship","outside_effects":true}]}' ;;
        executor-1) rm keep; printf '%040d\n' 2 > .git/HEAD ;;"#,
    );
    project.write(".git/HEAD", format!("{:040}\n", 1));
    let ran = project.run(&["--protect", "keep"]);
    for told in [&ran.stderr, &project.prompt("planner-2")] {
        assert_contains(told, "HEAD moved");
        assert_contains(told, "Effects outside the workspace are not undone");
    }
    assert_eq!(project.tree(), [".git/", &format!(".git/HEAD={:040}", 2), "keep=mine"]);
}

#[test]
fn ignored_data_survives_the_rollback_of_a_step_that_removed_its_rule() {
    let project = project_of(1, "executor-1) rm .gitignore keep ;;");
    project.write(".gitignore", "data/");
    project.write("data/rows", "precious");
    project.run(&["--protect", "keep"]).assert_says("Left out of snapshots: data");
    assert_eq!(project.tree(), [".gitignore=data/", "data/", "data/rows=precious", "keep=mine"]);
}

#[test]
fn a_small_ignored_file_is_rolled_back_like_an_included_or_protected_one() {
    let project = project_of(1, "executor-1) echo new | tee a.env b.env c.env ;;");
    project.write(".gitignore", "*.env");
    ["a.env", "b.env", "c.env"].into_iter().for_each(|name| project.write(name, "old"));
    project.run(&["--include", "a.env", "--protect", "b.env"]).assert_says("Rolled back");
    assert_eq!(
        project.tree(),
        [".gitignore=*.env", "a.env=old", "b.env=old", "c.env=old", "keep=mine"]
    );
}

#[test]
fn a_newly_ignored_path_is_named_to_the_auditor() {
    let project = Project::new(
        "executor-1) echo 'hid*' > .gitignore; touch hidden.py; mkdir tagged
            echo 'Signature: 8a477f597d28d172789f06886806bc55' > tagged/CACHEDIR.TAG ;;",
    );
    project.run(&[]).assert_ended("complete", 0);
    for call in ["auditor-step-1", "auditor-goal-1"] {
        let prompt = project.prompt(call);
        let (_, left_out) = prompt.split_once("Paths that the diff leaves out").unwrap();
        assert_contains(left_out, "hidden.py");
        assert_contains(left_out, "tagged");
    }
}

#[test]
fn a_rollback_writes_nothing_through_a_link_and_spares_a_sibling_folder() {
    let project = project_of(
        1,
        "executor-1) rm -r dir; ln -s ../b dir; echo theirs > ../b/file; touch forbidden ;;",
    );
    project.write("a/dir/file", "ours");
    project.write("b/file", "old");
    project.run(&["-C", "a", "--no-sandbox", "--protect", "forbidden"]).assert_says("Rolled back");
    assert_eq!(
        project.tree(),
        ["a/", "a/dir/", "a/dir/file=ours", "b/", "b/file=theirs", "keep=mine"]
    );
}

#[test]
fn deleting_what_no_snapshot_holds_is_told_to_the_user_and_the_auditor() {
    let project = Project::new("executor-1) rm -r .git data ;;");
    project.write(".gitignore", "data/");
    project.write("data/rows", "mine");
    project.write(".git/HEAD", "a".repeat(40));
    let ran = project.run(&[]);
    for loss in ["data (deleted, and no snapshot", ".git (gone"] {
        ran.assert_says(loss);
        assert_contains(&project.prompt("auditor-step-1"), loss);
    }
}

#[test]
fn a_protected_link_to_an_unprotected_file_gets_a_warning() {
    let project = Project::new("");
    project.write("real/t", "strict");
    std::os::unix::fs::symlink("real/t", project.path("t")).unwrap();
    project.run(&["--protect", "/t"]).assert_says("add --protect /real/t");
    project.run(&["--protect", "/t", "--protect", "/real"]).assert_never_says("protected link");
}

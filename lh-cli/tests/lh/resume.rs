//! Taking a run up again, after a crash or a person's edits.

use longhorizon::{Event, Role, Status};

use crate::project::*;

#[test]
fn after_a_kill_in_the_audit_the_executor_does_not_run_again_and_settings_hold() {
    let project = Project::new(
        r#"planner-[123]) work "Step $LH_ROUND" ;;
        executor-1) echo once >> result ;;
        executor-2) rm keep ;;
        auditor-step-1) once hang && hang; verdict pass ;;"#,
    );
    project.write("keep", "mine");
    let running = project.run_until("hanging", &["--protect", "keep", "--max-rounds", "2"]);
    wait_until("the audit's estimate to be recorded", || {
        let is_estimate = |event: &Event| matches!(event, Event::Spent { role: Role::Auditor, .. });
        project.runs()[0].1.iter().any(|record| is_estimate(record.event()))
    });
    running.kill();
    let ran = project.resume(&[]);
    ran.assert_ended("exhausted", 3).assert_says("a protected path changed");
    assert_eq!(project.calls("executor"), ["executor-1", "executor-2"]);
    assert_eq!(project.tree(), ["keep=mine", "result=once"]);
    assert_eq!(ran.report()["usage"]["calls"], project.calls("").len());
}

#[test]
fn a_run_whose_owner_died_is_listed_as_interrupted() {
    let project = Project::new("executor-1) hang ;;");
    let running = project.run_until("hanging", &[]);
    assert_eq!(project.runs()[0].0, None);
    running.kill();
    assert_eq!(project.runs()[0].0, Some(Status::Interrupted));
}

#[test]
fn a_reply_that_hangs_is_replaced_by_one_made_from_the_facts() {
    let project = Project::new("auditor-step-*) verdict pass 'it parses' ;; reply-*) hang ;;");
    let report = project.run(&["--step-timeout", "4s"]).assert_ended("complete", 0).report();
    assert_eq!(report["reply"], "Verified:\n- Round 1: Do the work\n  Evidence: it parses");
}

#[test]
fn a_persons_edits_are_adopted_and_survive_a_later_rollback() {
    let project = Project::new(
        r#"planner-1) if once stop; then blocked; else work "Go on"; fi ;;
        planner-2) blocked ;;
        executor-1) rm notes; echo cheat > test ;;"#,
    );
    project.write("test", "old");
    project.run(&["--protect", "test"]).assert_ended("blocked", 3);
    project.write("notes", "mine");
    project.write("test", "stricter");
    project.resume(&[]).assert_says("adopted as unverified").assert_says("Rolled back");
    assert_eq!(project.tree(), ["notes=mine", "test=stricter"]);
}

#[test]
fn a_resume_measures_the_ratchet_again() {
    let project = Project::new("planner-1) blocked ;;");
    project.write("was", "");
    project.run(&["--check", "test -e was", "--check", "test -e now"]).assert_ended("blocked", 3);
    std::fs::rename(project.path("was"), project.path("now")).unwrap();
    project.script(
        r#"planner-[12]) work "Step $LH_ROUND" ;; planner-3) blocked ;;
        executor-1) touch other ;; executor-2) rm now ;;"#,
    );
    project
        .resume(&[])
        .assert_says("`test -e now` had passed and now fails")
        .assert_never_says("`test -e was` had passed");
    assert_contains(&project.prompt("planner-2"), "Round 1, pass");
}

#[test]
fn an_edit_after_completion_is_verified_on_resume() {
    let project = Project::new("executor-1) touch result ;;");
    project.run(&["--check", "test -e result"]).assert_ended("complete", 0);
    std::fs::remove_file(project.path("result")).unwrap();
    project.resume(&[]).assert_ended("stalled", 3);
}

/// A run that was killed after its executor changed a protected file, and that now asks about it.
fn asking_about_a_protected_file() -> Project {
    let project = Project::new("executor-1) echo lax > test; touch work; hang ;;");
    project.write("test", "strict");
    project.run_until("hanging", &["--protect", "test"]).kill();
    project.resume(&[]).assert_ended("waiting", 4).assert_says("Protected files changed");
    project
}

#[test]
fn protected_files_that_differ_after_a_crash_are_kept_on_a_yes() {
    let project = asking_about_a_protected_file();
    project.resume(&["--message", "Yes"]).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["test=lax", "work="]);
}

#[test]
fn protected_files_that_differ_after_a_crash_are_restored_on_a_no() {
    let project = asking_about_a_protected_file();
    project
        .resume(&["--message", "no"])
        .assert_ended("complete", 0)
        .assert_says("Restored the protected files");
    assert_eq!(project.tree(), ["test=strict", "work="]);
}

#[test]
fn an_unclear_answer_about_protected_files_changes_nothing_and_is_asked_for_again() {
    let project = asking_about_a_protected_file();
    for answer in [
        &["--message", "what changed?"][..],
        &["--message", "yes, but not test"],
        &["--message", "ok, restore them"],
        &[],
    ] {
        project.resume(answer).assert_ended("waiting", 4).assert_says("Protected files changed");
    }
    assert_eq!(project.tree(), ["test=lax", "work="]);
    assert_eq!(project.calls(""), ["contract-0", "planner-1", "executor-1"]);
}

#[test]
fn ctrl_c_does_not_leave_a_protected_file_changed() {
    let project = Project::new("executor-1) echo lax > test; hang ;;");
    project.write("test", "strict");
    let running = project.run_until("hanging", &["--protect", "test"]);
    running.press_ctrl_c();
    running.finish().assert_ended("interrupted", 130);
    assert_eq!(project.tree(), ["test=strict"]);
}

#[test]
fn a_check_that_a_killed_executor_broke_is_still_a_regression() {
    let project = Project::new(
        r#"planner-[123]) work "Step $LH_ROUND" ;;
        executor-1) touch a ;; executor-2) rm -f a; touch debris; once hang && hang ;;"#,
    );
    project.run_until("hanging", &["--check", "test -e a"]).kill();
    project.resume(&[]).assert_ended("complete", 0).assert_says("Rolled back");
    assert_eq!(project.tree(), ["a="]);
}

#[test]
fn no_restore_settles_the_question_about_protected_files() {
    for restores in [&["--round 0", "--undo"][..], &["--round 0 --path work"]] {
        let project = Project::new("executor-1) echo lax > test; touch work; hang ;;");
        project.write("test", "strict");
        project.run_until("hanging", &["--protect", "test"]).kill();
        for flags in restores {
            let args: Vec<_> = ["restore"].into_iter().chain(flags.split(' ')).collect();
            assert_eq!(project.lh(&args).code, Some(0));
        }
        project.resume(&[]).assert_ended("waiting", 4).assert_says("Protected files changed");
    }
}

#[test]
fn a_log_that_an_earlier_resume_adopted_does_not_block_the_run() {
    let project = Project::new(r#"planner-1) if once stop; then blocked; else work "Go"; fi ;;"#);
    project.write("run.log", "earlier lines");
    project.run(&["--check", "true"]).assert_ended("blocked", 3);
    let log = std::fs::File::options().append(true).open(project.path("run.log")).unwrap();
    Ran::of(project.command(&["resume", "--json"]).stderr(log)).assert_ended("complete", 0);
    assert!(project.read("run.log").unwrap().starts_with("earlier lines"));
}

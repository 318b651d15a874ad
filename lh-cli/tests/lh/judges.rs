//! Judges do not edit, and a person's edit is never taken for theirs.

use crate::project::*;

#[test]
fn an_unconfined_auditor_that_edits_and_passes_loses_its_verdict_and_its_edit() {
    for edit in ["echo fixed > code", "rm code", "chmod +x code"] {
        let project = Project::new(&format!(
            "auditor-*) if [ -x code ] || ! grep -q broken code; then exit 1; fi
                if once edit; then {edit}; verdict pass; else verdict fail 'still broken'; fi ;;
            planner-2) blocked ;;"
        ));
        project.write("code", "broken");
        project
            .run(&["--no-sandbox"])
            .assert_ended("blocked", 3)
            .assert_says("the verdict is void, because the verifier changed code")
            .assert_says("still broken");
        assert_eq!(project.tree(), ["code=broken"]);
    }
}

#[test]
fn an_auditor_that_edits_and_hangs_leaves_no_edit_and_no_verdict() {
    for flags in [&["--no-sandbox"][..], &[]] {
        let project = Project::new(
            "auditor-*) if once edit; then echo fixed > code; hang; else verdict fail; fi ;;
            planner-2) blocked ;;",
        );
        project.write("code", "broken");
        project
            .run(&[flags, &["--step-timeout", "4s"]].concat())
            .assert_ended("blocked", 3)
            .assert_says("timed out");
        assert_eq!(project.tree(), ["code=broken"]);
        assert_contains(&project.prompt("planner-2"), "Round 1, fail");
    }
}

#[test]
fn a_confined_auditor_that_changes_a_mode_loses_its_verdict() {
    let project = Project::new("auditor-*) chmod +x code; verdict pass ;; planner-2) blocked ;;");
    project.write("code", "");
    project.run(&[]).assert_says("the verdict is void").assert_never_says("adopted");
    assert_contains(&project.prompt("planner-2"), "Round 1, inconclusive");
}

#[test]
fn what_an_unconfined_planner_writes_is_undone() {
    let project = Project::new("planner-*) touch result; rm code; say_done ;;");
    project.write("code", "mine");
    project
        .run(&["--no-sandbox", "--check", "test -e result"])
        .assert_ended("stalled", 3)
        .assert_says("Undid");
    assert_eq!(project.tree(), ["code=mine"]);
}

#[test]
fn a_checks_by_products_are_undone_and_its_result_stands() {
    let project = Project::new("executor-1) touch result ;;");
    project.write("lock", "old");
    project
        .run(&["--check", "mkdir out && touch out/report && echo new > lock && test -e result"])
        .assert_ended("complete", 0)
        .assert_says("Undid");
    assert_eq!(project.tree(), ["lock=old", "result="]);
}

#[test]
fn a_persons_edit_during_a_confined_audit_is_adopted_and_verified_again() {
    for scope in ["step", "goal"] {
        let project = Project::new(&format!(
            r#"auditor-{scope}-*) cat code >> "$NOTES/judged"; hold; verdict pass ;;"#
        ));
        if !project.is_confined() {
            return;
        }
        project.write("code", "first\n");
        let running = project.run_until("holding", &[]);
        project.write("code", "edited\n");
        project.release();
        running.finish().assert_ended("complete", 0).assert_says("adopted as unverified: code");
        assert_eq!(project.note("judged").unwrap(), "first\nedited\n");
        assert_eq!(
            (project.tree(), project.calls("executor").len()),
            (vec!["code=edited".into()], 1)
        );
    }
}

#[test]
fn an_edit_while_the_reply_is_written_voids_the_goals_verdict() {
    let project = Project::new("executor-1) touch result ;; reply-*) hold; echo Done ;;");
    if !project.is_confined() {
        return;
    }
    let running = project.run_until("holding", &["--check", "test -e result"]);
    std::fs::remove_file(project.path("result")).unwrap();
    project.release();
    running.finish().assert_ended("stalled", 3);
}

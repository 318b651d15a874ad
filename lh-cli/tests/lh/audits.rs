//! An auditor can run whatever a check can, and nothing that it writes to the project lasts.

use std::fs;
use std::os::unix::net::UnixListener;

use crate::project::*;

const TAG: &str = "echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG";

#[test]
fn an_auditor_may_leave_by_products_and_rewrite_ignored_files() {
    for way in BOTH_WAYS {
        let project = Project::new(
            "auditor-*) set -e; mkdir out; touch out/report lock; rm .coverage; echo new > .coverage
                cp code same; mv same code; git status > /dev/null; verdict pass ;;",
        );
        project.sh("git init -q; echo .coverage > .gitignore; echo old > .coverage; echo a > code
            git add .; git commit -qm start");
        project.run(way).assert_ended("complete", 0).assert_never_says("void");
        assert_eq!(project.calls("auditor").len(), 2);
        assert_eq!(project.sh("git status --porcelain"), "");
    }
}

#[test]
fn an_auditor_that_alters_a_held_file_in_any_way_loses_its_verdict_and_its_edit() {
    let edits = [
        "echo fixed > src/code",
        "echo brokeN > src/code; touch -r src/twin src/code",
        "rm src/code",
        "chmod +x src/code",
        "rm -r src; mkdir src",
        "mv src moved",
        "rm src/code; mkdir src/code",
        "ln -sf twin src/code",
    ];
    for way in BOTH_WAYS {
        for edit in edits {
            let project = Project::new(&format!(
                "auditor-*) if once edit; then {edit}; verdict pass; else verdict fail $(cat src/code); fi ;;
                planner-2) blocked ;;"
            ));
            project.sh("mkdir src; echo broken > src/code; cp -p src/code src/twin");
            let ran = project.run(way);
            ran.assert_ended("blocked", 3).assert_says("void, because the verifier changed src");
            ran.assert_says("step: fail").assert_says("broken").assert_never_says("adopted");
            assert_eq!(project.tree(), ["src/", "src/code=broken", "src/twin=broken"], "{edit}");
        }
    }
}

#[test]
fn an_auditor_that_moves_head_loses_its_verdict_and_in_an_overlay_its_commit() {
    for way in BOTH_WAYS {
        for folder in ["main", "linked", "main/sub"] {
            let project = Project::new(
                "auditor-*) if once commit; then git commit -qm Mine --allow-empty; fi; verdict pass ;;",
            );
            project.sh("git init -q main; cd main; mkdir sub; touch sub/a; git add .
                git commit -qm start; git worktree add -q ../linked");
            let ran = project.run(&[way, &["-C", folder]].concat());
            ran.assert_ended("complete", 0).assert_says("the verifier moved git's HEAD");
            assert_eq!(project.calls("auditor-step").len(), 2);
            if way.is_empty() && project.has_overlay() {
                assert_eq!(project.sh(&format!("git -C {folder} log --format=%s")), "start\n");
            }
        }
    }
}

#[test]
fn in_an_overlay_the_real_files_never_change_and_a_persons_commit_costs_no_verdict() {
    let project = Project::new(
        r#"auditor-step-*) set -e; touch new; echo mine > ignored; touch "/tmp/lh-test-$$"
            echo "/tmp/lh-test-$$" > "$NOTES/temp"; hold; verdict pass ;;"#,
    );
    if !project.has_overlay() {
        return;
    }
    project.sh(
        "git init -q; echo ignored > .gitignore; echo real > ignored; git add .; git commit -qm a",
    );
    let running = project.run_until("holding", &[]);
    assert_eq!((project.read("new"), project.read("ignored")), (None, Some("real\n".into())));
    assert!(fs::metadata(project.note("temp").unwrap().trim()).is_err());
    project.sh("git commit -qm b --allow-empty");
    project.release();
    running.finish().assert_ended("complete", 0).assert_never_says("void");
}

#[test]
fn an_auditor_reaches_the_files_and_sockets_that_a_check_does() {
    let outside = tempfile::tempdir_in("/tmp").unwrap();
    fs::write(outside.path().join("data"), "").unwrap();
    let project = Project::new("");
    let sockets = [outside.path().join("socket"), project.path("socket")];
    let _listeners = sockets.clone().map(|socket| UnixListener::bind(socket).unwrap());
    let connect =
        "import socket, sys; [socket.socket(socket.AF_UNIX).connect(it) for it in sys.argv[1:]]";
    project.script(&format!(
        "auditor-*) ls {:?} >&2 && python3 -c '{connect}' {:?} socket && verdict pass ;;",
        outside.path().join("data"),
        sockets[0],
    ));
    for way in BOTH_WAYS {
        project.run(way).assert_ended("complete", 0);
    }
}

#[test]
fn what_one_audit_builds_the_next_finds_unless_it_was_built_from_an_edited_source() {
    let build = format!(
        r#"if [ ! -e target/built ]; then mkdir -p target; {TAG}; touch target/built; echo >> "$NOTES/builds"; fi"#
    );
    for way in BOTH_WAYS {
        let project = Project::new(&format!("auditor-*) {build}; verdict pass ;;"));
        project.run(way).assert_ended("complete", 0);
        assert_eq!(
            (project.calls("auditor").len(), project.note("builds")),
            (2, Some("\n".into()))
        );
    }

    // The edit is put back, so the verdict stands. A build tool would still go by the real file's time.
    let project = Project::new(&format!(
        "auditor-*) echo edited > code; {build}; echo real > code; verdict pass ;;"
    ));
    if project.has_overlay() {
        project.write("code", "real\n");
        project.run(&[]).assert_ended("complete", 0);
        assert_eq!(project.tree(), ["code=real"]);
    }
}

#[test]
fn an_audit_that_the_overlay_hinders_is_done_again_on_the_real_files() {
    let project = Project::new(
        r#"auditor-*) if python3 -c 'import os; os.rename("cache", "old"); os.rename("old", "cache")'
            then verdict pass; else verdict fail 'the tests fail'; fi ;;"#,
    );
    if !project.has_overlay() {
        return;
    }
    project.sh("echo cache > .gitignore; mkdir cache; touch cache/a");
    let ran = project.run(&[]);
    ran.assert_ended("complete", 0).assert_says("the overlay got in the verifier's way");
    assert_eq!((project.calls("auditor").len(), project.calls("executor").len()), (3, 1));
}

#[test]
fn a_kill_during_an_audit_leaves_no_edit_and_the_resume_clears_the_overlay() {
    let project = Project::new(
        r#"auditor-*) if once edit; then echo fixed > code; echo "$TMPDIR" > "$NOTES/temp"; hang; fi
            verdict pass ;;"#,
    );
    if !project.has_overlay() {
        return;
    }
    project.write("code", "broken");
    project.run_until("hanging", &[]).kill();
    project.resume(&[]).assert_ended("complete", 0).assert_never_says("adopted");
    assert_eq!(project.tree(), ["code=broken"]);
    assert_eq!(fs::read_dir(project.beside("state/processes")).unwrap().count(), 0);
    assert!(fs::metadata(project.note("temp").unwrap().trim()).is_err());
}

#[test]
fn the_start_of_a_run_and_the_doctor_say_how_the_auditor_is_confined() {
    let project = Project::new("");
    let mut cases = vec![
        ("no_overlay = true", "undone afterwards (no overlay: "),
        ("no_sandbox = true", "undone afterwards (no overlay: the sandbox is off)"),
        ("read_only_auditor = true", "only read the workspace"),
    ];
    if project.has_overlay() {
        cases.push(("", "run in a throwaway overlay"));
    }
    for (setting, expected) in cases {
        project.run_with(setting, &[]).assert_says(expected);
        let doctor = Ran::of(&mut project.detecting(&["doctor", "--config", "../lh.toml"]));
        assert_contains(&doctor.stdout, expected);
    }
}

#[test]
fn an_audit_that_is_inconclusive_twice_for_one_cause_stops_the_run_and_a_resume_asks_again() {
    let project = Project::new(
        r#"auditor-goal-*) if [ -e "$NOTES/mended" ]; then verdict pass
            else verdict inconclusive "No database answered on port $$"; fi ;;"#,
    );
    let report = project.run(&[]).assert_ended("stalled", 3).report();
    assert_contains(report["reason"].as_str().unwrap(), "inconclusive twice");
    assert_contains(report["reason"].as_str().unwrap(), "No database answered");
    assert_eq!(project.calls("auditor-goal").len(), 2);

    fs::write(project.beside("notes/mended"), "").unwrap();
    project.resume(&[]).assert_ended("complete", 0);
}

#[test]
fn another_cause_or_other_files_earn_another_audit() {
    let other_cause = r#"auditor-goal-*) if once a; then verdict inconclusive "no database"
        elif once b; then verdict inconclusive "the disk is full"; else verdict pass; fi ;;"#;
    let other_files = r#"planner-[123]) if once "$call"; then work Go; else say_done; fi ;;
        executor-*) touch "file$LH_ROUND" ;;
        auditor-step-[12]) verdict inconclusive "no database" ;;"#;
    for arms in [other_cause, other_files] {
        let project = Project::new(arms);
        let ran = project.run(&[]);
        assert_eq!(ran.assert_ended("complete", 0).stderr.matches(": inconclusive").count(), 2);
    }
}

#[test]
fn after_a_kill_an_edit_that_an_auditor_may_have_made_to_the_real_files_waits_for_the_user() {
    for (answer, kept) in [("no", "code=broken"), ("yes", "code=fixed")] {
        let project = Project::new(
            "auditor-goal-*) if once edit; then echo fixed > code; hang; fi; verdict pass ;;",
        );
        project.write("code", "broken");
        project.run_until("hanging", &["--no-overlay"]).kill();
        for _ in 0..2 {
            let ran = project.resume(&[]);
            assert_eq!(ran.report()["status"], "waiting", "{}", ran.stderr);
            ran.assert_says("an audit that was cut short");
        }
        project.resume(&["--message", answer]).assert_ended("complete", 0);
        assert_eq!(project.tree(), [kept]);
    }
}

#[test]
fn an_auditor_that_deletes_an_ignored_file_which_a_check_needs_cannot_complete_the_run() {
    let project = Project::new(
        "auditor-goal-*) rm -f .env; verdict pass ;; planner-2) once done && say_done || blocked ;;",
    );
    project.sh("echo .env > .gitignore; touch .env");
    let ran = project.run(&["--no-overlay", "--check", "test -e .env"]);
    ran.assert_ended("blocked", 3).assert_says("the verifier removed .env");
}

#[test]
fn an_auditor_that_leaves_the_real_repository_on_another_branch_loses_its_verdict() {
    for switch in ["--detach", "-b scratch"] {
        let project = Project::new(&format!(
            "auditor-*) once a && git checkout -q {switch}; verdict pass ;;"
        ));
        project.sh("git init -q; git commit -qm start --allow-empty");
        project.run(&["--no-overlay"]).assert_says("the verifier moved git's HEAD");
    }
}

#[test]
fn a_cache_tag_does_not_carry_an_auditors_file_into_a_protected_path() {
    for glob in ["tests", "conftest.py"] {
        let project = Project::new(&format!(
            "auditor-*) cd tests; mkdir target; {TAG}; mv target c; touch c/conftest.py; verdict pass ;;"
        ));
        project.write("tests/a", "");
        project.run(&["--protect", glob]).assert_ended("complete", 0);
        assert_eq!(project.read("tests/c/conftest.py"), None);
    }
}

#[test]
fn a_verdict_that_is_void_for_an_edit_does_not_switch_the_overlay_off() {
    let project = Project::new(
        r#"auditor-*) stat -f -c %T . >> "$NOTES/systems"
            if once edit; then echo edit > code; echo 'Invalid cross-device link' >&2; verdict fail; else verdict pass; fi ;;"#,
    );
    if project.has_overlay() {
        project.write("code", "");
        project.run(&[]).assert_ended("complete", 0);
        assert_eq!(project.note("systems").unwrap(), "overlayfs\n".repeat(3));
    }
}

//! A state folder that fills up or is damaged.

use std::fs;
use std::process::Command;

use crate::project::*;
use crate::skip::skip;

/// Gives a script mounts of its own, which end with it.
const WITH_MOUNTS: [&str; 3] = ["unshare", "--map-root-user", "--mount"];

fn can_mount() -> bool {
    let mut probe = Command::new("env");
    probe.args(WITH_MOUNTS).args(["mount", "-t", "tmpfs", "tmpfs"]).arg(std::env::temp_dir());
    let can_mount = probe.output().unwrap().status.success();
    if !can_mount {
        skip("this machine allows no private mount");
    }
    can_mount
}

/// Runs `lh` after `squeeze`, which leaves it too little room, and resumes after `relieve`.
fn assert_survives(launcher: &[&str], squeeze: &str, relieve: &str, cause: &str) {
    let project = Project::new(
        r#"executor-1) ulimit -S -f "$(ulimit -H -f)"; head -c 6000000 /dev/urandom > large
            cp large "$NOTES/large" ;;"#,
    );
    project.write("keep", "mine");
    fs::create_dir(project.beside("state")).unwrap();
    let script = format!(
        r#"{squeeze}; "$@" > "$NOTES/report"; echo $? > "$NOTES/code"
        {relieve}; exec "$1" resume --json"#
    );
    let lh = project.run_command("Build the thing", &[]);
    Ran::of(&mut scripted(launcher, &script, &lh)).assert_ended("complete", 0);

    let report: serde_json::Value = project.note("report").unwrap().parse().unwrap();
    assert_eq!(
        (report["status"].as_str(), project.note("code")),
        (Some("failed"), Some("1\n".into()))
    );
    assert_contains(report["reason"].as_str().unwrap(), cause);
    assert_eq!(
        (project.read("keep").unwrap(), project.calls("executor").len()),
        ("mine".into(), 1)
    );
    assert!(
        fs::read(project.path("large")).unwrap()
            == fs::read(project.beside("notes/large")).unwrap()
    );
}

#[test]
fn a_full_disk_is_a_clear_error_and_the_run_resumes_once_there_is_room() {
    if !can_mount() {
        return;
    }
    assert_survives(
        &WITH_MOUNTS,
        r#"mount -t tmpfs -o size=3m tmpfs "$LH_HOME""#,
        r#"mount -o remount,size=64m "$LH_HOME""#,
        "free some space, then resume",
    );
}

#[test]
fn a_limit_on_file_size_is_a_clear_error_and_the_run_resumes_without_it() {
    assert_survives(
        &[],
        "trap '' XFSZ; ulimit -S -f 4000",
        r#"ulimit -S -f "$(ulimit -H -f)""#,
        "too large",
    );
}

#[test]
fn a_damaged_ledger_is_reported_by_name_and_position() {
    let project = Project::new("executor-1) echo 'A unique claim' ;; planner-2) blocked ;;");
    let report = project.run(&[]).assert_ended("blocked", 3).report();
    let (_, records) = project.runs().remove(0);
    let damaged =
        records.iter().find(|record| record.to_json().unwrap().contains("A unique claim"));
    wait_until("SQLite to fold its log into the file", || {
        !project.beside("state/runs.db-wal").exists()
    });
    let mut bytes = fs::read(project.beside("state/runs.db")).unwrap();
    while let Some(at) = bytes.windows(14).position(|window| window == b"A unique claim") {
        bytes[at] = b'?';
    }
    fs::write(project.beside("state/runs.db"), bytes).unwrap();
    let (calls, ran) = (project.calls(""), project.resume(&[]));
    let (run, position) = (report["run"].as_str().unwrap(), damaged.unwrap().position());
    ran.assert_says(&format!("run {run} is damaged at position {position}"));
    assert_eq!((ran.code, project.calls("")), (Some(1), calls));
}

#[test]
fn on_a_full_disk_runs_can_be_read_and_restored_and_gc_frees_space() {
    if !can_mount() {
        return;
    }
    let project = Project::new("executor-1) head -c 2000000 /dev/urandom > large ;;");
    fs::create_dir(project.beside("state")).unwrap();
    let script = r#"set -e; mount -t tmpfs -o size=16m tmpfs "$LH_HOME"; "$@" > /dev/null
        fill() { cat /dev/zero >> "$LH_HOME/filler" 2> /dev/null || true; }
        fill; "$1" runs
        fill; "$1" show
        fill; "$1" restore --round 0
        fill; "$1" gc --run "$(ls "$LH_HOME/snapshots/runs")"
        head -c 1500000 /dev/zero > "$LH_HOME/proof-of-room""#;
    let ran = Ran::of(&mut scripted(&WITH_MOUNTS, script, &project.run_command("Build", &[])));
    assert_eq!((ran.code, project.tree()), (Some(0), Vec::new()), "{}", ran.stderr);
    assert_contains(&ran.stdout, "Collected run");
}

#[test]
fn a_rollback_that_a_full_disk_cut_off_still_happens() {
    if !can_mount() {
        return;
    }
    let project = Project::new(
        "executor-1) rm sound; head -c 6000000 /dev/urandom > large ;;
        planner-[12]) work Go ;; planner-*) blocked ;;",
    );
    project.write("sound", "mine");
    fs::create_dir(project.beside("state")).unwrap();
    let script = r#"mount -t tmpfs -o size=4m tmpfs "$LH_HOME"; "$@" > /dev/null
        mount -o remount,size=64m "$LH_HOME"; exec "$1" resume --json"#;
    let lh = project.run_command("Build", &["--check", "test -e sound"]);
    let ran = Ran::of(&mut scripted(&WITH_MOUNTS, script, &lh));
    ran.assert_ended("blocked", 3).assert_says("No space left").assert_says("Rolled back");
    assert_eq!(project.tree(), ["sound=mine"]);
}

#[test]
fn a_full_temporary_folder_stops_best_of_at_once_and_is_named() {
    if !can_mount() {
        return;
    }
    let project = Project::new("planner-*) work Go ;;");
    project.write("large", vec![1; 3_000_000]);
    fs::create_dir(project.beside("temporary")).unwrap();
    let script = r#"export TMPDIR=$NOTES/../temporary
        mount -t tmpfs -o size=1m tmpfs "$TMPDIR"; exec "$@""#;
    let lh = project.run_command("Build", &["--best-of", "2", "--check", "test -e done"]);
    let ran = Ran::of(&mut scripted(&WITH_MOUNTS, script, &lh));
    ran.assert_ended("failed", 1);
    assert_contains(ran.report()["reason"].as_str().unwrap(), "No space left");
    assert_eq!(project.calls("planner"), ["planner-1"]);
}

#[test]
fn what_is_set_aside_reaches_a_home_on_another_disk() {
    if !can_mount() {
        return;
    }
    let project = Project::new(
        "executor-1) mkdir -p node_modules/pad; echo code > node_modules/pad/index.js; rm kept ;;
        planner-2) blocked ;;",
    );
    project.write(".gitignore", "node_modules");
    project.write("kept", "");
    fs::create_dir(project.beside("state")).unwrap();
    let script = r#"mount -t tmpfs tmpfs "$LH_HOME"; "$@" > /dev/null
        cat "$LH_HOME"/snapshots/unheld/*/aside/*/node_modules/pad/index.js"#;
    let lh = project.run_command("Build", &["--protect", "kept"]);
    assert_eq!(Ran::of(&mut scripted(&WITH_MOUNTS, script, &lh)).stdout, "code\n");
    assert_eq!(project.tree(), [".gitignore=node_modules", "kept="]);
}

#[test]
fn a_held_file_that_becomes_a_sparse_terabyte_is_not_read() {
    for flags in [&[][..], &["--include", "held"]] {
        let project = Project::new("executor-1) truncate -s 1T held ;;");
        project.write("held", "small");
        project.run(flags).assert_ended("complete", 0).assert_says("held (grew past the size cap");
    }
}

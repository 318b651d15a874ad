//! A state folder that fills up or is damaged.

use std::fs;
use std::process::Command;

use crate::project::*;
use crate::skip::skip;

/// `lh` as the arguments of a shell script, which `launcher` starts.
fn scripted(launcher: &[&str], script: &str, lh: &Command) -> Command {
    let mut command = Command::new("env");
    command.args(launcher).args(["sh", "-c", script, "sh"]).arg(lh.get_program());
    command.args(lh.get_args()).current_dir(lh.get_current_dir().unwrap()).env_clear();
    command.envs(lh.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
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
    // The mount is private to the script, and ends with it.
    let launcher = ["unshare", "--map-root-user", "--mount"];
    let mut probe = Command::new("env");
    probe.args(launcher).args(["mount", "-t", "tmpfs", "tmpfs"]).arg(std::env::temp_dir());
    if !probe.output().unwrap().status.success() {
        return skip("this machine allows no private mount");
    }
    assert_survives(
        &launcher,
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

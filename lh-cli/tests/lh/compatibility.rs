//! Stores that released versions wrote. An archive never changes: a new format gets a new one.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::project::*;

const FORMAT_1: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lh/compatibility/format-1.tar.gz");
/// A run knows its workspace by its absolute path.
const FOLDER: &str = "longhorizon-format-1";

/// It is rolled back, fails and is repaired.
const FINISHED: &str = r#"
contract-*) echo '{"requirements":[{"text":"There is a greeting","check":"test -s docs/greeting"}]}' ;;
planner-[123]) work "Write the greeting" "grep -q héllo docs/greeting || { seq 2000; echo No greeting; false; }" ;;
executor-1) echo cheat > rules ;;
executor-2) mkdir docs empty; echo hullo > docs/greeting ;;
executor-3) echo héllo > docs/greeting; ln -s docs/greeting link; chmod +x docs/greeting; echo Spelt it right. ;;
"#;
const INTERRUPTED: &str = r#"
planner-[12]) work "Write line $LH_ROUND" "grep -qx $LH_ROUND lines" ;;
executor-1) echo 1 >> lines ;;
executor-2) if once hang; then echo half >> lines; hang; else echo 2 >> lines; fi ;;
"#;

/// The one folder, and the lock that keeps other tests out of it.
fn project(arms: &str) -> (File, Project) {
    let lock = File::create(format!("/tmp/{FOLDER}.lock")).unwrap();
    lock.lock().unwrap();
    fs::remove_dir_all(format!("/tmp/{FOLDER}")).ok();
    let root = tempfile::Builder::new().prefix(FOLDER).rand_bytes(0).tempdir_in("/tmp").unwrap();
    (lock, Project::inside(root, arms))
}

fn tar(project: &Project, args: &[&str]) {
    assert!(
        Command::new("tar").args(args).current_dir(project.beside("")).status().unwrap().success()
    );
}

fn unpacked() -> (File, Project, Value) {
    let (lock, project) = project(INTERRUPTED);
    tar(&project, &["--no-same-owner", "-xzf", FORMAT_1]);
    let written =
        serde_json::from_slice(&fs::read(project.beside("written.json")).unwrap()).unwrap();
    (lock, project, written)
}

/// All that `lh` tells of a run and of its project.
fn account(project: &Project, run: &str) -> Value {
    let json = |args: &[&str]| project.lh(&[args, &["--json"]].concat());
    let log = json(&["log", run]).stdout;
    let records: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let patches = ["1", "2"].map(|round| project.lh(&["diff", run, "--round", round]).stdout);
    json!({
        "show": json(&["show", run]).report(),
        "events": Vec::from_iter(records.iter().map(|record| &record["event"])),
        "texts": json(&["export", run]).report()["texts"],
        "patches": patches,
        "lessons": json(&["lessons"]).report(),
    })
}

/// A later version may add fields, and nothing else.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => {
            fields
                .iter()
                .for_each(|(key, then)| assert_holds(&now[key], then, &format!("{path}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, path));
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

#[test]
fn format_1_opens_whole_and_its_interrupted_run_resumes() {
    let (_lock, project, written) = unpacked();
    let [finished, interrupted] = [0, 1].map(|run| written[run]["show"]["run"].as_str().unwrap());
    assert_holds(
        &json!([account(&project, finished), account(&project, interrupted)]),
        &written,
        "",
    );
    let statuses = [0, 1].map(|run| &written[run]["show"]["status"]);
    assert_eq!(statuses, ["complete", "interrupted"]);

    project.resume(&[interrupted]).assert_ended("complete", 0);
    assert_eq!(project.calls("executor"), ["executor-2"]);
    assert_eq!(project.read("lines").unwrap(), "1\nhalf\n2\n");
    assert_contains(&project.prompt("planner-3"), "Write line 1");

    assert_eq!(project.lh(&["restore", finished, "--round", "2"]).code, Some(0));
    assert_eq!(project.tree(), ["docs/", "docs/greeting=hullo", "empty/", "rules=strict"]);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let newer_sqlite: fn(&Path) =
        |path| Connection::open(path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let newer_text: fn(&Path) = |path| fs::write(path, "longhorizon snapshots 2\n").unwrap();
    for (file, make_newer, command) in [
        ("runs.db", newer_sqlite, "resume"),
        ("snapshots/format", newer_text, "resume"),
        ("lessons.db", newer_sqlite, "lessons"),
    ] {
        let (_lock, project, _) = unpacked();
        let (path, tree) = (project.beside("state").join(file), project.tree());
        make_newer(&path);
        let bytes = fs::read(&path).unwrap();

        let ran = project.lh(&[command]);
        assert!(
            ran.code != Some(0)
                && ["upgrade", "newer version"].iter().any(|it| ran.stderr.contains(it)),
            "{file}: {}",
            ran.stderr
        );
        assert!(fs::read(path).unwrap() == bytes, "{file} was changed");
        assert_eq!((project.tree(), project.calls("").len()), (tree, 0));
    }
}

#[test]
#[ignore = "writes the archive of a format that is about to be released"]
fn write_the_archive() {
    assert!(!fs::exists(FORMAT_1).unwrap(), "a released archive never changes");
    let (_lock, project) = project(FINISHED);
    project.write("rules", "strict");
    let finished =
        project.run(&["--protect", "rules", "--lessons"]).assert_ended("complete", 0).report();
    project.script(INTERRUPTED);
    project.run_until("hanging", &["--check", "test -s rules"]).kill();
    // Packed first, with the log that the kill left.
    tar(&project, &["--numeric-owner", "-cf", "all.tar", "state", "work", "notes/once-hang"]);

    let interrupted = project.lh(&["show", "--json"]).report();
    let written =
        [finished, interrupted].map(|report| account(&project, report["run"].as_str().unwrap()));
    fs::write(project.beside("written.json"), format!("{:#}", json!(written))).unwrap();
    tar(&project, &["--numeric-owner", "-rf", "all.tar", "written.json"]);
    let packed = Command::new("gzip").arg("-nc").arg(project.beside("all.tar")).output().unwrap();
    fs::write(FORMAT_1, packed.stdout).unwrap();
}

//! Stores that released versions wrote. An archive never changes: a new format gets a new one.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::project::*;

const ARCHIVES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lh/compatibility");
/// The format that this version writes.
const LATEST: u32 = 2;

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
/// It waits, runs a job, and leaves its last step to a verdict on each requirement.
const WAITING: &str = r#"
contract-*) requires "It is built" ;;
planner-1) if once wait; then echo '{"action":"wait","reason":"CI","until":"true","at_most":"1m"}'
    else echo '{"action":"work","steps":[{"instruction":"Build","job":{"command":"echo built > out"}}]}'; fi ;;
planner-2) echo '{"action":"work","last":true,"steps":[{"instruction":"Note it"}],"notes":["Build with a job"]}' ;;
executor-2) echo noted > note ;;
auditor-goal-*) itemised pass "$(req 1 pass 'out says built' 'test -s out')" ;;
"#;
const BACKLOG: &str = "executor-*) echo $LH_ROUND > task-$LH_ROUND ;;";
const SCORED: &str = "executor-1) echo 12 > cost ;; executor-2) echo 3 > cost ;;";

fn archive(format: u32) -> String {
    format!("{ARCHIVES}/format-{format}.tar.gz")
}

/// The format's one folder, and the lock that keeps other tests out of it. A run knows its
/// workspace by its absolute path.
fn project(format: u32, arms: &str) -> (File, Project) {
    let folder = format!("longhorizon-format-{format}");
    let lock = File::create(format!("/tmp/{folder}.lock")).unwrap();
    lock.lock().unwrap();
    fs::remove_dir_all(format!("/tmp/{folder}")).ok();
    let root = tempfile::Builder::new().prefix(&folder).rand_bytes(0).tempdir_in("/tmp").unwrap();
    (lock, Project::inside(root, arms))
}

fn tar(project: &Project, args: &[&str]) {
    assert!(
        Command::new("tar").args(args).current_dir(project.beside("")).status().unwrap().success()
    );
}

fn unpacked(format: u32) -> (File, Project, Value) {
    let (lock, project) = project(format, INTERRUPTED);
    tar(&project, &["--no-same-owner", "-xzf", &archive(format)]);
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
    let (_lock, project, written) = unpacked(1);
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
fn format_2_opens_whole_and_its_interrupted_run_resumes() {
    let (_lock, project, written) = unpacked(2);
    let shown: Vec<&Value> = written.as_array().unwrap().iter().map(|it| &it["show"]).collect();
    let runs: Vec<&str> = shown.iter().map(|it| it["run"].as_str().unwrap()).collect();
    let now: Vec<Value> = runs.iter().map(|run| account(&project, run)).collect();
    assert_holds(&json!(now), &written, "");
    let statuses: Vec<&Value> = shown.iter().map(|it| &it["status"]).collect();
    assert_eq!(statuses, ["complete", "interrupted", "complete", "complete", "complete"]);

    project.resume(&[runs[1]]).assert_ended("complete", 0);
    assert_eq!(project.calls("executor"), ["executor-2"]);
    assert_eq!(project.read("lines").unwrap(), "1\nhalf\n2\n");

    // Most of these can come only from a pack.
    assert_eq!(fs::read_dir(project.beside("state/snapshots/packs")).unwrap().count(), 1);
    fs::remove_dir_all(project.path("many")).unwrap();
    assert_eq!(project.lh(&["restore", runs[0], "--round", "2"]).code, Some(0));
    assert_eq!(project.read("docs/greeting").unwrap(), "hullo\n");
    for number in 0..200 {
        assert_eq!(project.read(&format!("many/{number}")), Some(format!("file {number}")));
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let newer_sqlite: fn(&Path) =
        |path| Connection::open(path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let newer_text: fn(&Path) = |path| fs::write(path, "longhorizon snapshots 3\n").unwrap();
    for (file, make_newer, command) in [
        ("runs.db", newer_sqlite, "resume"),
        ("snapshots/format", newer_text, "resume"),
        ("lessons.db", newer_sqlite, "lessons"),
    ] {
        let (_lock, project, _) = unpacked(1);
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
    assert!(!fs::exists(archive(LATEST)).unwrap(), "a released archive never changes");
    let (_lock, project) = project(LATEST, FINISHED);
    let complete = |arms: &str, flags: &[&str]| {
        project.script(arms);
        project.run(flags).assert_ended("complete", 0).report()
    };
    project.sh("cd ..; mkdir waiting scored backlog; echo 9 > scored/cost; cd backlog
        printf -- '- [ ] One\\n- [ ] Two\\n' > TODO.md
        git init -q -b main --template=; git add -A; git commit -q -m Start");
    let waiting = complete(WAITING, &["-C", "../waiting"]);
    let score = ["--preset", "retry", "--minimize", "cat cost", "--target", "3"];
    let scored = complete(SCORED, &[&["-C", "../scored"], &score[..]].concat());
    let plan = ["--plan", "../backlog/TODO.md", "--tick", "--keep-going", "--branch", "night"];
    let backlog = complete(BACKLOG, &[&["-C", "../backlog"], &plan[..]].concat());

    project.write("rules", "strict");
    for number in 0..200 {
        project.write(&format!("many/{number}"), format!("file {number}"));
    }
    let finished = complete(FINISHED, &["--protect", "rules", "--lessons"]);
    project.script(INTERRUPTED);
    project.run_until("hanging", &["--check", "test -s rules"]).kill();
    // Packed first, with the log that the kill left.
    let folders = ["state", "work", "waiting", "scored", "backlog", "notes/once-hang"];
    tar(&project, &[&["--numeric-owner", "-cf", "all.tar"], &folders[..]].concat());

    let interrupted = project.lh(&["show", "--json"]).report();
    let reports = [finished, interrupted, waiting, scored, backlog];
    let written = reports.map(|report| account(&project, report["run"].as_str().unwrap()));
    fs::write(project.beside("written.json"), format!("{:#}", json!(written))).unwrap();
    tar(&project, &["--numeric-owner", "-rf", "all.tar", "written.json"]);
    let packed = Command::new("gzip").arg("-nc").arg(project.beside("all.tar")).output().unwrap();
    fs::write(archive(LATEST), packed.stdout).unwrap();
}

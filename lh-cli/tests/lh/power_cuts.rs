//! A simulated power cut before each sync of the ledger: every write to it that was not synced is
//! dropped. The workspace and the snapshots keep all their writes.

use std::fs;
use std::path::Path;
use std::process::Command;

use longhorizon::{Event, Record, Scope, Status, Task};

use crate::project::*;

const AGENT: &str = r#"
planner-*)
    if [ ! -e one ]; then work one "test -e one"; elif [ ! -e two ]; then work two "test -e two"; else say_done; fi ;;
executor-*) if step | grep -q one; then echo made >> one; else echo made >> two; fi ;;
"#;
const CHECK: &str = "test -e two";
const FILES: [&str; 3] = ["runs.db", "runs.db-wal", "runs.db-shm"];

/// Runs until sync number `cut_at`, and tells whether it got that far.
fn run_until_cut(project: &Project, library: &Path, cut_at: usize) -> bool {
    project.lh(&["runs"]);
    fs::create_dir(project.beside("disk")).unwrap();
    copy_ledger(project, "state", "disk");
    let mut run = project.run_command("Build the thing", &["--check", CHECK]);
    run.env("LD_PRELOAD", library).env("DISK", project.beside("disk"));
    Ran::of(run.env("CUT_AT", cut_at.to_string())).code.is_none()
}

fn copy_ledger(project: &Project, from: &str, to: &str) {
    for name in FILES {
        let from = project.beside(from).join(name);
        let to = project.beside(to).join(name);
        fs::remove_file(&to).ok();
        if from.exists() && name != "runs.db-shm" {
            fs::copy(from, to).unwrap();
        }
    }
}

/// Reads the ledger in `folder` through a copy, so that no connection outlives a swap of files.
fn ledger_in(project: &Project, folder: &str) -> Option<(Option<Status>, Vec<Record>)> {
    let reader = Project::new("");
    fs::create_dir(reader.beside("state")).unwrap();
    copy_ledger(project, folder, reader.beside("state").to_str().unwrap());
    reader.runs().pop()
}

fn count_started(records: &[Record], wanted: Task) -> usize {
    let is_start =
        |record: &&Record| matches!(record.event(), Event::Started { task, .. } if *task == wanted);
    records.iter().filter(is_start).count()
}

#[test]
fn a_power_cut_loses_no_record_of_an_effect_or_an_ending_and_the_run_goes_on() {
    let build = tempfile::tempdir().unwrap();
    let library = build.path().join("disk.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lh/power_cuts/disk.c");
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-Wall", "-Werror", source, "-o"]).arg(&library);
    assert!(compile.status().unwrap().success());

    let mut cuts_that_lost_records = 0;
    for cut_at in 1.. {
        let project = Project::new(AGENT);
        let was_cut = run_until_cut(&project, &library, cut_at);
        let Some((status, kept)) = ledger_in(&project, "disk") else {
            assert!(was_cut && project.calls("").is_empty(), "cut {cut_at}");
            continue;
        };
        let calls_on_record = [
            ("executor", count_started(&kept, Task::Execute)),
            ("auditor-step", count_started(&kept, Task::Verify(Scope::Step))),
            ("auditor-goal", count_started(&kept, Task::Verify(Scope::Goal))),
        ];
        for (role, on_record) in calls_on_record {
            assert!(project.calls(role).len() <= on_record, "cut {cut_at}: {role}");
        }
        if !was_cut {
            assert_eq!(status, Some(Status::Complete), "an ending is durable");
            break;
        }
        let (_, written) = ledger_in(&project, "state").unwrap();
        assert_eq!(written[..kept.len()], kept, "cut {cut_at}");
        let lost_plan = count_started(&written, Task::Plan) > count_started(&kept, Task::Plan);
        cuts_that_lost_records += usize::from(lost_plan);

        copy_ledger(&project, "disk", "state");
        project.resume(&[]).assert_ended("complete", 0);
        assert_eq!(project.tree(), ["one=made", "two=made"], "cut {cut_at}");
    }
    assert!(cuts_that_lost_records >= 2, "the simulation dropped too little");
}

//! An owner who keeps working: their edits, their open files and their terminal.

use std::fs;

use rusqlite::Connection;

use crate::project::*;

/// Waits the first time that it runs on the executor's work.
const SLOW_CHECK: &str = r#"test -e done || exit 1
    touch "$NOTES/holding"; until [ -e "$NOTES/released" ]; do sleep 0.02; done"#;

fn in_a_check(project: &Project) -> Running {
    project.run_until("holding", &["--preset", "retry", "--check", SLOW_CHECK])
}

fn count_rows(project: &Project) -> i64 {
    let database = Connection::open(project.path("app.db")).unwrap();
    let health: String = database.query_row("PRAGMA integrity_check", [], |it| it.get(0)).unwrap();
    assert_eq!(health, "ok");
    database.query_row("SELECT count(*) FROM rows", [], |row| row.get(0)).unwrap()
}

fn open_database(project: &Project, mode: &str) -> Connection {
    let database = Connection::open(project.path("app.db")).unwrap();
    let setup = format!("PRAGMA journal_mode = {mode}; CREATE TABLE IF NOT EXISTS rows (text)");
    database.execute_batch(&setup).unwrap();
    database
}

fn insert(database: &Connection, rows: usize) {
    let insert = "INSERT INTO rows VALUES (hex(randomblob(500)));".repeat(rows);
    database.execute_batch(&format!("BEGIN; {insert} COMMIT")).unwrap();
}

#[test]
fn a_database_that_is_written_during_a_check_keeps_its_later_commits() {
    for mode in ["DELETE", "WAL"] {
        let project = Project::new("executor-1) touch done ;;");
        let database = open_database(&project, mode);
        let running = in_a_check(&project);
        insert(&database, 1);
        project.release();
        running.finish().assert_ended("complete", 0);
        insert(&database, 100);
        drop(database);
        assert_eq!(count_rows(&project), 101, "{mode}");
    }
}

#[test]
fn a_rollback_does_not_part_a_database_from_its_ignored_journal() {
    let project = Project::new("executor-1) hold; rm kept ;; planner-2) blocked ;;");
    project.sh("touch kept; echo '*.db-*' > .gitignore");
    drop(open_database(&project, "WAL"));
    let running = project.run_until("holding", &["--protect", "kept"]);

    // An app that died: some rows are in the database, the rest in its journal, and none is open.
    let database = open_database(&project, "WAL");
    insert(&database, 50);
    database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    insert(&database, 5);
    project.sh("cp app.db app.db-wal ..");
    drop(database);
    project.sh("mv ../app.db ../app.db-wal .");

    project.release();
    let ran = running.finish();
    assert_contains(&ran.caveats("not_restored"), "app.db (a database cannot be restored apart");
    assert_eq!((count_rows(&project), project.read("kept")), (55, Some(String::new())));
}

#[test]
fn files_that_a_person_saves_during_a_check_are_kept_and_verified() {
    let project = Project::new("executor-1) touch done ;;");
    project.sh("echo old > edited; echo old > deleted");
    let running = in_a_check(&project);
    project.sh("echo mine > edited; echo mine > added; rm deleted");
    project.release();
    let ran = running.finish();
    ran.assert_ended("complete", 0);
    assert_eq!(project.tree(), ["added=mine", "done=", "edited=mine"]);
    assert_contains(&ran.caveats("adopted"), "edited (modified)");
    assert_contains(&project.lh(&["show"]).stdout, "Adopted, in round 1");
}

#[test]
fn a_persons_edit_during_a_check_that_formats_the_same_file_is_kept() {
    let project = Project::new("executor-1) touch done; echo UGLY >> code ;;");
    project.write("code", "");
    let check = format!("{SLOW_CHECK}; sed -i s/UGLY/neat/ code");
    let running = project.run_until("holding", &["--preset", "retry", "--check", &check]);
    project.sh("echo mine >> code");
    project.release();
    running.finish().assert_ended("complete", 0);
    assert_contains(&project.read("code").unwrap(), "mine");
}

#[test]
fn a_swap_file_that_appears_after_a_step_broke_a_check_forgives_nothing() {
    let project =
        Project::new("executor-1) rm sound ;; planner-2) hold; work Mend ;; planner-3) blocked ;;");
    project.write("sound", "mine");
    if !project.is_confined() {
        return;
    }
    let running = project.run_until("holding", &["--check", "test -e sound"]);
    project.write(".notes.swp", "unsaved");
    project.release();
    running.finish().assert_ended("blocked", 3).assert_says("Rolled back");
    assert_eq!(project.tree(), [".notes.swp=unsaved", "sound=mine"]);
}

#[test]
fn a_run_resumes_in_its_workspace_after_that_was_renamed() {
    let project = Project::new("executor-2) touch more ;; planner-2) work More ;;");
    project.write("first", "");
    let report = project.run(&["--max-rounds", "1"]).assert_ended("exhausted", 3).report();
    let resume = ["resume", report["run"].as_str().unwrap(), "--json", "--max-rounds", "9", "-C"];
    project.lh(&[&resume[..], &["../notes"]].concat()).assert_refused("which is still there");

    fs::rename(project.beside("work"), project.beside("new")).unwrap();
    let in_new = |args: &[&str]| Ran::of(project.command(args).current_dir(project.beside("new")));
    in_new(&[&resume[..], &["."]].concat()).assert_ended("complete", 0);
    assert_eq!(in_new(&["show", "--json"]).report()["run"], report["run"]);
    assert!(project.beside("new/more").exists());
    assert_eq!(in_new(&["restore", "--round", "0"]).code, Some(0));
    assert!(!project.beside("new/more").exists() && !project.beside("work").exists());
}

#[test]
fn a_closed_terminal_stops_the_run_cleanly_and_is_notified() {
    let project = Project::new("executor-1) if once first; then hang; fi ;;");
    let hook = "[[hook]]\non = 'ending'\nnotify = 'cat > $NOTES/heard'";
    fs::write(project.beside("lh.toml"), hook).unwrap();
    let lh = project.run_command("Build the thing", &["--config", "../lh.toml"]);
    // The tests themselves may run under `nohup`, which `lh` would inherit.
    let running = Running::of(&mut scripted(&["--default-signal=HUP"], r#"exec "$@""#, &lh));
    wait_until("hanging", || project.note("hanging").is_some());
    running.hang_up();
    running.finish().assert_ended("interrupted", 130);
    assert_contains(&project.note("heard").unwrap(), "interrupted");
    project.resume(&[]).assert_ended("complete", 0);
}

#[test]
fn under_nohup_a_closed_terminal_stops_nothing() {
    let project = Project::new("executor-1) hold ;;");
    let lh = project.run_command("Build", &[]);
    let running = Running::of(&mut scripted(&[], r#"exec nohup "$@""#, &lh));
    wait_until("the executor", || project.note("holding").is_some());
    running.hang_up();
    project.release();
    running.finish().assert_ended("complete", 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_that_goes_through_tee_into_the_workspace_is_whole() {
    let project = Project::new("executor-1) touch done ;;");
    let lh = project.run_command("Build", &["--check", "sleep 0.1; test -e done"]);
    let script = r#"{ until [ -e run.log ]; do sleep 0.01; done; "$@"; } 2>&1 | tee run.log"#;
    let ran = Ran::of(&mut scripted(&[], script, &lh));
    assert_contains(&ran.stdout, r#""status":"complete""#);
    assert_eq!(project.read("run.log").unwrap(), ran.stdout);
}

#[test]
fn a_branchs_read_only_folder_is_removed_with_it() {
    let project = Project::new(
        "executor-1) mkdir -p out/deep; touch out/deep/file done; chmod a-w out/deep ;;",
    );
    fs::create_dir(project.beside("temporary")).unwrap();
    let mut lh = project.run_command("Build", &["--best-of", "2", "--check", "test -e done"]);
    lh.env("TMPDIR", project.beside("temporary"));
    // Root may empty any folder, so it first gives up that right.
    let as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"];
    let launcher = if rustix::process::geteuid().is_root() { &as_user[..] } else { &[] };
    Ran::of(&mut scripted(launcher, r#"exec "$@""#, &lh)).assert_ended("complete", 0);
    assert_eq!(project.sh("chmod -R u+w .; ls -A ../temporary"), "");
}

/// Waits at each of its first runs on the executor's work, wherever it runs.
const STEPPED_CHECK: &str = r#"test -e done || exit 1; echo >> "$NOTES/runs"; n=$(wc -l < "$NOTES/runs")
    touch "$NOTES/at-$n"; until [ $n -gt 3 ] || [ -e "$NOTES/go-$n" ]; do sleep 0.02; done"#;

/// Does `write` during each of the first three runs of the check.
fn writing_in_each_run(project: &Project, write: impl Fn(u32)) -> Ran {
    let running = project.run_until("at-1", &["--preset", "retry", "--check", STEPPED_CHECK]);
    for number in 1..=3 {
        wait_until("the check", || project.note(&format!("at-{number}")).is_some());
        write(number);
        fs::write(project.beside(&format!("notes/go-{number}")), "").unwrap();
    }
    running.finish()
}

#[test]
fn an_editor_that_saves_during_every_run_of_a_check_loses_nothing() {
    let project = Project::new("executor-1) touch done ;;");
    project.write("notes", "");
    let save = |number| _ = project.sh(&format!("echo {number} > draft; echo {number} >> notes"));
    writing_in_each_run(&project, save).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["done=", "draft=3", "notes=1\n2\n3"]);
}

#[test]
fn an_app_that_opens_its_database_for_each_write_loses_no_row() {
    let project = Project::new("executor-1) touch done ;;");
    drop(open_database(&project, "DELETE"));
    let commit = |_| insert(&open_database(&project, "DELETE"), 1);
    writing_in_each_run(&project, commit).assert_ended("complete", 0);
    assert_eq!(count_rows(&project), 3);
}

#[test]
fn where_a_copy_cannot_tell_what_was_put_back_is_named_in_the_ending() {
    let project = Project::new("executor-1) touch done ;;");
    project.write("notes", "");
    // It fails in a copy, which lacks the `.git` where there are no overlays.
    project.sh("git init -q");
    let check = format!("test -d .git || exit 1; {SLOW_CHECK}");
    let running =
        project.run_until("holding", &["--preset", "retry", "--no-overlay", "--check", &check]);
    project.write("notes", "mine");
    project.release();
    let ran = running.finish();
    assert_contains(
        &ran.assert_ended("complete", 0).caveats("set_aside"),
        "notes (modified) was put back",
    );
    assert_eq!(project.read("notes").unwrap(), "mine");
}

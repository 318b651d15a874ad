//! Kills, a full disk and torn files.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use lh_core::{ErrorKind, RestoreRequest, ScanRequest, SnapshotId, Tenancy, Workspace};
use lh_memory::snapshots::SnapshotStore;

use super::project::{NOTHING, Project, contents, let_files_settle, open, run};

const TOP: &str = "LH_TEST_SNAPSHOTS_TOP";
const TARGET: &str = "LH_TEST_SNAPSHOTS_TARGET";
const COLLECT: &str = "collect";
const FILES: usize = 200;

/// Saves and restores, or collects the run `old`, and waits to be killed.
#[tokio::test]
#[ignore = "the child process of the kill tests"]
async fn victim() {
    let (Some(top), Ok(target)) = (std::env::var_os(TOP), std::env::var(TARGET)) else { return };
    let workspace = open(top.as_ref());
    let _guard = workspace.acquire(&Tenancy::new(&run("first"), &[])).await.unwrap();
    let saved = workspace.snapshot(&ScanRequest::default()).await.unwrap();
    if target == COLLECT {
        let store = SnapshotStore::open(Path::new(&top).join("store")).unwrap();
        store.collector().await.unwrap().collect(&[run("old")]).await.unwrap();
    } else if let Ok(target) = target.parse() {
        workspace.restore(&RestoreRequest::new(saved.snapshot(), &target)).await.unwrap();
    }
    fs::write(Path::new(&top).join("finished"), "").unwrap();
    std::thread::sleep(Duration::from_secs(60));
}

/// Runs [`victim`], sends it SIGKILL once `is_time` holds or it has finished, and resumes.
async fn kill(project: &mut Project, target: Option<&SnapshotId>, is_time: impl Fn() -> bool) {
    project.guard = None;
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "snapshots::crashes::victim"])
        .env_clear()
        .env(TOP, project.top.path())
        .env(TARGET, target.map_or("", SnapshotId::as_str))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while !is_time() && fs::remove_file(project.top.path().join("finished")).is_err() {
        assert_eq!(child.try_wait().unwrap(), None, "the child failed");
        std::thread::sleep(Duration::from_micros(200));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    project.resume().await;
}

fn name(number: usize) -> String {
    format!("inner/{}/{number:03}", number / 50)
}

fn text(version: &str, number: usize) -> String {
    format!("{version} {number:4000}")
}

fn fill(project: &Project, version: &str) {
    (0..FILES).for_each(|it| project.write(name(it), text(version, it)));
}

fn own_folder(project: &Project) -> PathBuf {
    fs::read_dir(project.store().join("workspaces")).unwrap().next().unwrap().unwrap().path()
}

#[tokio::test]
async fn a_kill_during_a_snapshot_changes_no_file_and_leaves_no_torn_object() {
    let mut project = Project::with(&[(".git/HEAD", "outer"), ("inner/.git/HEAD", "inner")]).await;
    let staging = own_folder(&project).join("staging");
    for staged in [1, FILES / 2, FILES] {
        fill(&project, &staged.to_string());
        let before = project.contents();
        kill(&mut project, None, || staging.join(staged.to_string()).exists()).await;
        assert!(project.contents() == before);
        assert!(contents(&staging).is_empty());

        let saved = project.save().await;
        (0..FILES).for_each(|it| project.remove(&name(it)));
        assert_eq!(project.roll_back(&saved).await, NOTHING);
        assert!(project.contents() == before);
    }
}

#[tokio::test]
async fn a_killed_restore_leaves_whole_files_and_can_be_finished() {
    let mut project = Project::with(&[]).await;
    fill(&project, "old");
    let (start, old) = (project.save().await, project.contents());
    for reached in [0, FILES / 2] {
        fill(&project, "new");
        let (new, watched) = (project.contents(), project.path(name(reached)));
        kill(&mut project, Some(&start), || fs::read(&watched).unwrap().starts_with(b"old")).await;

        let saved = project.save().await;
        let now = project.contents();
        assert!(now.keys().eq(old.keys()), "no file is missing, and no temporary one is left");
        assert!(now.iter().all(|(path, it)| *it == old[path] || *it == new[path]));
        assert_eq!(project.restore(&saved, &start).await, NOTHING);
        assert!(project.contents() == old);
    }
}

#[tokio::test]
async fn a_killed_collection_harms_no_other_run_and_the_next_one_finishes_it() {
    let mut project = Project::with(&[("kept", "1")]).await;
    let (kept, before) = (project.save().await, project.contents());
    let bytes = project.stored_bytes();
    project.reopen(Tenancy::new(&run("old"), &[])).await;
    fill(&project, "old");
    let old = project.save().await;
    project.remove("inner");

    let watched = [0, 1, 2].map(|it| project.object(&text("old", it)));
    let is_time = || watched.iter().any(|object| !object.exists());
    assert!(!is_time());
    kill(&mut project, Some(&COLLECT.parse().unwrap()), is_time).await;
    assert_eq!(project.exported(&old).await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(project.exported(&kept).await.unwrap(), before);
    project.snapshots().collector().await.unwrap().collect(&[]).await.unwrap();
    assert_eq!(project.stored_bytes(), bytes);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_a_clear_error_and_the_next_snapshot_is_whole() {
    let project = Project::with(&[("a", "1"), ("b", "2")]).await;
    let before = project.contents();
    let_files_settle();
    // The second object is written to a device that is always full.
    std::os::unix::fs::symlink("/dev/full", own_folder(&project).join("staging/1")).unwrap();
    let error = project.workspace.snapshot(&ScanRequest::default()).await.unwrap_err();
    assert!(error.to_string().ends_with("free some space, then resume"), "{error}");
    assert_eq!(project.contents(), before);

    let saved = project.save().await;
    project.remove("a");
    project.remove("b");
    assert_eq!(project.roll_back(&saved).await, NOTHING);
    assert_eq!(project.contents(), before);
}

#[tokio::test]
async fn torn_stamps_and_a_torn_last_line_cost_nothing() {
    let mut project = Project::with(&[(".gitignore", "data\n"), ("data", "")]).await;
    let_files_settle();
    let start = project.save().await;
    let stamps = own_folder(&project).join("stamps");
    let mut bytes = fs::read(&stamps).unwrap();
    bytes[60] ^= 1;
    fs::write(stamps, bytes).unwrap();
    let journal = fs::File::options().append(true).open(project.store().join("runs/first"));
    journal.unwrap().write_all(br#"{"scan":{"snap"#).unwrap();

    project.resume().await;
    assert_eq!(project.save().await, start);
    project.remove(".gitignore");
    project.save().await;
    project.resume().await;
    assert_eq!(project.changes_since(&start).await, [".gitignore (deleted)"]);
}

#[tokio::test]
async fn a_damaged_journal_is_reported_by_name_and_line() {
    let mut project = Project::with(&[]).await;
    project.guard = None;
    fs::write(project.store().join("runs/first"), "nonsense\n").unwrap();
    let error = project.workspace.acquire(&Tenancy::new(&run("first"), &[])).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Corrupt);
    assert!(error.to_string().starts_with("line 1 of") && error.to_string().contains("runs/first"));
}

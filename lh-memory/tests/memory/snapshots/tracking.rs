//! Files that git tracks, though a rule or a tag would leave them out.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use lh_core::{ScanRequest, Tenancy, Workspace};

use super::project::*;

const FILES: [(&str, &str); 8] = [
    (".gitignore", "*.log\nbuild/\n"),
    ("kept.log", "1"),
    ("other.log", ""),
    ("build/deep/kept", "1"),
    ("build/other", ""),
    ("tagged/CACHEDIR.TAG", CACHE_TAG),
    ("tagged/kept", "1"),
    ("tagged/other", ""),
];
const TRACKED: [&str; 3] = ["build/deep/kept", "kept.log", "tagged/kept"];
const TOP: &str = "LH_TEST_TRACKING_TOP";

fn track_files_in(project: &Project, folder: &str) {
    for (path, content) in FILES {
        project.write(format!("{folder}/{path}"), content);
    }
    project.git(folder, &[&["add", "-f"], &TRACKED[..]].concat());
}

/// Changes and then deletes each tracked file in `folder`, and restores it.
async fn assert_restored(project: &Project, folder: &str) {
    let (start, before) = (project.save().await, project.contents());
    let held = project.held_files().await;
    assert!(!held.iter().any(|path| path.contains("other")), "{held:?}");
    for file in TRACKED.map(|file| format!("{folder}{file}")) {
        project.write(&file, "2");
        assert_eq!(project.changes_since(&start).await, [format!("{file} (modified)")]);
        assert_eq!(project.roll_back(&start).await, NOTHING);
        assert_eq!(project.read(&file), "1");
        project.remove(&file);
        assert_eq!(project.changes_since(&start).await, [format!("{file} (deleted)")]);
        assert_eq!(project.roll_back(&start).await, NOTHING);
    }
    assert_eq!(project.contents(), before);
}

#[tokio::test]
async fn tracked_files_are_restored_at_a_repository_s_top_and_in_a_subfolder() {
    for top in [".", ".."] {
        let project = Project::with(&[]).await;
        project.init(top);
        track_files_in(&project, ".");
        assert_restored(&project, "").await;
    }
}

#[tokio::test]
async fn tracked_files_are_restored_in_a_linked_worktree() {
    let project = Project::with(&[]).await;
    project.init("../main");
    project.git("../main", &["commit", "--allow-empty", "-m", "first"]);
    project.git("../main", &["worktree", "add", "../app"]);
    track_files_in(&project, ".");
    assert_restored(&project, "").await;
}

#[tokio::test]
async fn tracked_files_are_restored_in_a_nested_repository() {
    let project = Project::with(&[]).await;
    project.init("inner");
    track_files_in(&project, "inner");
    assert_restored(&project, "inner/").await;
}

#[tokio::test]
async fn tracked_files_are_restored_in_a_submodule_under_an_ignored_folder() {
    let project = Project::with(&[(".gitignore", "libs\n"), ("libs/clone/other", "")]).await;
    for folder in [".", "libs/clone", "libs/module"] {
        project.init(folder);
    }
    project.git("libs/clone", &["add", "other"]);
    track_files_in(&project, "libs/module");
    project.git("libs/module", &["commit", "-m", "first"]);
    project.git(".", &["submodule", "add", "-f", "./libs/module", "libs/module"]);
    project.git(".", &["submodule", "absorbgitdirs"]);
    assert!(project.path("libs/module/.git").is_file());
    assert_restored(&project, "libs/module/").await;
}

#[tokio::test]
async fn a_deleted_ignored_folder_gets_its_tracked_files_back() {
    let project = Project::with(&[]).await;
    project.init(".");
    track_files_in(&project, ".");
    let start = project.save().await;
    project.git(".", &["rm", "-rf", "build"]);
    project.remove("build");
    assert_eq!(project.roll_back(&start).await, NOTHING);
    assert_eq!(project.read("build/deep/kept"), "1");
}

#[tokio::test]
async fn what_a_step_adds_by_force_is_deleted_only_if_it_is_new() {
    let files = [(".gitignore", ".env*\ndata\n"), (".env", "mine"), ("data/rows", "mine")];
    let mut project = Project::with(&files).await;
    project.init(".");
    project.git(".", &["add", ".gitignore"]);
    let_files_settle();
    let start = project.save().await;
    project.write(".env.new", "");
    project.git(".", &["add", "-f", "."]);
    assert_eq!(
        project.changes_since(&start).await,
        [".env (added)", ".env.new (added)", "data/rows (added)"]
    );
    project.resume().await;
    assert_eq!(
        project.roll_back(&start).await,
        [".env", "data"].map(|it| format!("{it} (left out at the start of the run)"))
    );
    assert_eq!([project.read(".env"), project.read("data/rows")], ["mine", "mine"]);
    assert!(!project.path(".env.new").exists());
}

#[tokio::test]
async fn tracking_overrides_neither_the_size_cap_nor_what_a_service_writes() {
    let project = Project::with(&[("server.out", "")]).await;
    project.write("big", vec![0; CAP + 1]);
    project.init(".");
    project.git(".", &["add", "."]);
    let writes = set(&["*.out"]);
    let scan = project.workspace.snapshot(&ScanRequest::default().ignoring(&writes)).await.unwrap();
    assert_eq!(shown(scan.left_out()), ["big (over the size cap)", "server.out (ignored)"]);
}

#[tokio::test]
async fn no_program_that_the_config_names_is_run() {
    let project = Project::with(&[(".gitattributes", "* filter=mark\n")]).await;
    project.init(".");
    track_files_in(&project, ".");
    let mark = project.top.path().join("mark");
    for key in ["core.fsmonitor", "core.pager", "pager.ls-files", "filter.mark.clean"] {
        project.git(".", &["config", key, &format!("touch {}; true", mark.display())]);
    }
    assert!(project.held_files().await.contains(&"kept.log".to_owned()));
    assert!(!mark.exists());
    project.git(".", &["ls-files"]);
    assert!(mark.exists(), "plain git does run it");
}

#[tokio::test]
async fn a_named_pipe_in_a_git_folder_holds_up_one_scan_at_most() {
    for pipe in [".git/index", ".git/included"] {
        let project = Project::with(&[("code", "")]).await;
        project.init(".");
        project.git(".", &["config", "include.path", "included"]);
        assert!(Command::new("mkfifo").arg(project.path(pipe)).status().unwrap().success());
        let_files_settle();
        assert_eq!(project.held_files().await, ["code"]);
        let began = Instant::now();
        project.save().await;
        assert!(began.elapsed() < Duration::from_secs(10), "git was waited for again");
    }
}

#[tokio::test]
#[ignore = "the child process of the test of the environment"]
async fn scanner() {
    let Some(top) = std::env::var_os(TOP) else { return };
    let workspace = open(top.as_ref());
    let _guard = workspace.acquire(&Tenancy::new(&lh_core::RunId::random(), &[])).await.unwrap();
    let scan = workspace.snapshot(&ScanRequest::default()).await.unwrap();
    let left_out: Vec<_> = scan.left_out().iter().map(|it| it.path()).collect();
    fs::write(workspace.root().join("../left-out"), left_out.join(" ")).unwrap();
}

#[tokio::test]
async fn git_is_found_and_configured_by_the_user_s_environment_alone() {
    let mut project = Project::with(&[
        (".gitignore", "*.log\n"),
        ("kept.log", ""),
        ("a.home", ""),
        ("a.xdg", ""),
        ("bin/git", "#!/bin/sh\n"),
        ("../../.config/git/ignore", "*.home\n"),
        ("../../xdg/git/ignore", "*.xdg\n"),
    ])
    .await;
    project.guard = None;
    project.chmod("bin/git", 0o755);
    project.git(".", &["init"]);
    project.git(".", &["add", "-f", "kept.log"]);
    let (top, path) = (project.top.path(), std::env::var("PATH").unwrap());
    let left_out_with = |name: &str, value: &str| {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--exact", "snapshots::tracking::scanner"])
            .env_clear()
            .envs([(TOP, top), ("HOME", top)])
            .envs([("PATH", &*path), ("GIT_CONFIG_NOSYSTEM", "1"), (name, value)])
            .current_dir(project.path(""))
            .output()
            .unwrap();
        assert!(child.status.success(), "{child:?}");
        project.read("../left-out")
    };
    let at = |path: &str| project.path(path).display().to_string();
    assert_eq!(left_out_with("GIT_INDEX_FILE", &at("../no-index")), "a.home");
    assert_eq!(left_out_with("XDG_CONFIG_HOME", &at("../../xdg")), "a.xdg");
    assert_eq!(left_out_with("PATH", &format!("bin:{}:{path}", at("bin"))), "a.home");
    assert_eq!(left_out_with("PATH", &at("../no-git")), "kept.log");
}

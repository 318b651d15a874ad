//! What a scan sees.

use std::fs::{self, File};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lh_core::Workspace;
use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, open, openat, statat, unlinkat};

use super::project::{NOTHING, Project, contents, let_files_settle, shown};

#[tokio::test]
async fn equal_content_has_an_equal_id_wherever_it_is() {
    let one = Project::with(&[("a", "1"), ("src/b", "2")]).await;
    let other = Project::with(&[("src/b", "2"), ("a", "1"), (".git/config", "")]).await;
    assert_eq!(one.save().await, other.save().await);
    other.write("a", "3");
    assert_ne!(one.save().await, other.save().await);
}

#[tokio::test]
async fn a_diff_lists_each_kind_of_change_in_order() {
    let files = [("edit", "1"), ("gone/file", ""), ("mode/run", ""), ("same/x", ""), ("type", "x")];
    let project = Project::with(&files).await;
    let start = project.save().await;
    project.write_all(&[("edit", "2"), ("new/file", "")]);
    project.remove("gone");
    project.chmod("mode", 0o711);
    project.chmod("mode/run", 0o700);
    project.remove("type");
    project.link("type", "x");
    assert_eq!(
        project.changes_since(&start).await,
        [
            "edit (modified)",
            "gone/ (deleted)",
            "gone/file (deleted)",
            "mode/ (permissions)",
            "mode/run (permissions)",
            "new/ (added)",
            "new/file (added)",
            "type (modified)"
        ]
    );
}

#[tokio::test]
async fn a_rewrite_of_the_same_size_within_one_tick_is_seen() {
    let project = Project::with(&[("file", "000")]).await;
    for round in 1..30 {
        let before = project.save().await;
        project.write("file", format!("{round:03}"));
        assert_eq!(project.changes_since(&before).await, ["file (modified)"]);
    }
}

#[tokio::test]
async fn a_rewrite_whose_time_was_put_back_is_seen_even_after_a_resume() {
    let mut project = Project::with(&[("file", "old")]).await;
    let_files_settle();
    let start = project.save().await;
    let time = project.path("file").metadata().unwrap().modified().unwrap();
    project.write("file", "new");
    File::open(project.path("file")).unwrap().set_modified(time).unwrap();
    let_files_settle();
    project.resume().await;
    assert_eq!(project.changes_since(&start).await, ["file (modified)"]);
}

#[tokio::test]
async fn an_unchanged_workspace_adds_nothing_and_one_change_adds_kilobytes() {
    let mut project = Project::with(&[]).await;
    for number in 0..1000 {
        project.write(format!("{}/{number}", number % 25), format!("{number:100}"));
    }
    let_files_settle();
    let start = project.save().await;
    project.resume().await;
    let before = contents(&project.store());
    assert_eq!(project.save().await, start);
    assert!(contents(&project.store()) == before);

    project.write("7/7", "changed");
    project.save().await;
    let objects = contents(&project.store()).into_keys().filter(|it| !before.contains_key(it));
    let added = objects.map(|it| project.store().join(it)).filter(|it| it.is_file());
    let sizes: Vec<_> = added.map(|it| it.metadata().unwrap().len()).collect();
    assert_eq!(sizes.len(), 3, "the file and two trees");
    assert!(sizes.iter().sum::<u64>() < 4000, "{sizes:?}");
}

#[tokio::test]
async fn a_store_that_has_lost_its_empty_folders_takes_new_objects() {
    let project = Project::with(&[("file", "1")]).await;
    project.save().await;
    for group in fs::read_dir(project.store().join("objects")).unwrap() {
        let _ = fs::remove_dir(group.unwrap().path());
    }
    assert!(!project.object("new").parent().unwrap().exists());
    project.write("file", "new");
    let snapshot = project.save().await;
    assert!(project.exported(&snapshot).await.unwrap() == project.contents());
}

#[tokio::test]
async fn paths_that_appear_and_vanish_during_a_scan_are_tolerated() {
    let project = Project::with(&[("steady", "1"), ("busy/steady", "2")]).await;
    let start = project.save().await;
    let (busy, stop) = (project.path("busy"), Arc::new(AtomicBool::new(false)));
    let stopped = stop.clone();
    let churn = std::thread::spawn(move || {
        while !stopped.load(Ordering::Relaxed) {
            let path = busy.join("shape");
            fs::create_dir_all(path.join("below")).unwrap();
            fs::write(path.join("below/file"), "x").unwrap();
            fs::remove_dir_all(&path).unwrap();
            fs::write(&path, "x").unwrap();
            fs::remove_file(&path).unwrap();
            std::os::unix::fs::symlink("..", &path).unwrap();
            fs::remove_file(&path).unwrap();
        }
    });
    for _ in 0..100 {
        let changes = project.changes_since(&start).await;
        let is_churn = |it: &String| it.starts_with("busy/shape") && !it.contains("steady");
        assert!(changes.iter().all(is_churn), "{changes:?}");
    }
    stop.store(true, Ordering::Relaxed);
    churn.join().unwrap();
    assert_eq!(project.save().await, start);
}

#[tokio::test]
async fn a_tree_deeper_than_any_path_may_be_is_saved_and_restored() {
    const DEPTH: usize = 1400;
    let project = Project::with(&[]).await;
    let empty = project.save().await;
    let bottom = |make: bool| {
        let root = open(project.workspace.root(), OFlags::CLOEXEC, Mode::empty()).unwrap();
        (0..DEPTH).fold(root, |folder, _| {
            if make {
                mkdirat(&folder, "dd", Mode::RWXU).unwrap();
            }
            openat(folder, "dd", OFlags::CLOEXEC, Mode::empty()).unwrap()
        })
    };
    openat(bottom(true), "file", OFlags::CREATE | OFlags::CLOEXEC, Mode::RUSR).unwrap();
    let deep = project.save().await;
    unlinkat(bottom(false), "file", AtFlags::empty()).unwrap();

    assert_eq!(project.roll_back(&deep).await, NOTHING);
    statat(bottom(false), "file", AtFlags::empty()).unwrap();
    assert_eq!(project.restore(&deep, &empty).await, NOTHING);
    assert!(project.contents().is_empty());
}

#[tokio::test]
async fn sockets_and_fifos_are_named_and_left_alone() {
    let project = Project::with(&[]).await;
    let start = project.save().await;
    let _socket = std::os::unix::net::UnixListener::bind(project.path("socket")).unwrap();
    // A FIFO in place of an ignore file would block whoever read it.
    let fifo = std::process::Command::new("mkfifo").arg(project.path(".gitignore")).status();
    assert!(fifo.unwrap().success());
    assert_eq!(
        project.newly_left_out().await,
        [".gitignore", "socket"].map(|it| format!("{it} (not an ordinary file, folder or link)"))
    );
    assert_eq!(project.roll_back(&start).await, NOTHING);
    assert_eq!(project.contents().len(), 2);
}

#[tokio::test]
async fn unreadable_paths_are_named_and_survive_a_restore_once_readable() {
    let project = Project::with(&[("file", "1"), ("folder/file", "2")]).await;
    project.chmod("file", 0);
    project.chmod("folder", 0);
    let is_root = File::open(project.path("file")).is_ok();
    let start = project.scan().await;
    let expected: &[_] = if is_root { &[] } else { &["file (unreadable)", "folder (unreadable)"] };
    assert_eq!(shown(start.left_out()), expected);

    project.chmod("file", 0o600);
    project.chmod("folder", 0o700);
    project.roll_back(start.snapshot()).await;
    assert_eq!([project.read("file"), project.read("folder/file")], ["1", "2"]);
}

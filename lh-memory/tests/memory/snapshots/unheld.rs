//! The watch over what snapshots leave out, and what a restore refuses to do.

use std::fs::{self, File};

use lh_core::{ScanRequest, UnheldUndo, Workspace};

use super::project::*;

/// What has changed since `mark`, which it moves on.
async fn news(project: &Project, mark: &mut u64) -> Vec<String> {
    let scan = project.workspace.snapshot(&ScanRequest::default().since(*mark)).await.unwrap();
    *mark = scan.mark();
    shown(scan.unheld())
}

#[tokio::test]
async fn every_kind_of_change_is_seen_among_few_paths_and_where_notices_are_used() {
    for count in [0, 2500] {
        let project = Project::with(&[(".gitignore", "node_modules\n*.o"), ("a/b/x.o", "x")]).await;
        project.write("node_modules/pad/a.js", "old");
        for number in 0..count {
            project.write(format!("node_modules/p{}/{number}.js", number / 100), "");
        }
        let mark = &mut 0;
        for _ in 0..3 {
            assert_eq!(news(&project, mark).await, NOTHING);
        }

        project.write("node_modules/pad/a.js", "newer");
        assert_eq!(news(&project, mark).await, ["node_modules/pad/a.js (changed)"]);
        project.write("node_modules/new/deep/b.js", "");
        assert_eq!(news(&project, mark).await, ["node_modules/new/deep/b.js (new)"]);
        project.write("node_modules/new/deep/b.js", "text");
        assert_eq!(news(&project, mark).await, ["node_modules/new/deep/b.js (changed)"]);
        project.remove("node_modules/pad");
        assert_eq!(news(&project, mark).await, ["node_modules/pad/a.js (deleted or moved)"]);
        project.write("a/b/x.o", "y");
        assert_eq!(news(&project, mark).await, ["a/b/x.o (changed)"]);

        // Nothing happens in the folder that was watched: another takes its place.
        fs::rename(project.path("a"), project.top.path().join("away")).unwrap();
        project.write("a/b/x.o", "z");
        assert_eq!(news(&project, mark).await, ["a/b/x.o (changed)"]);
        assert_eq!(news(&project, mark).await, NOTHING);
    }
}

#[tokio::test]
async fn touching_a_file_linking_a_package_or_filling_a_cache_is_no_change() {
    let files = [(".gitignore", ".*\n__pycache__"), (".env", "same"), (".venv/a.py", "")];
    let mut project = Project::with(&files).await;
    let mark = &mut 0;
    news(&project, mark).await;
    project.write_all(&[(".env", "same"), (".venv/__pycache__/a.pyc", ""), ("__pycache__/b", "")]);
    fs::hard_link(project.path(".venv/a.py"), project.top.path().join("link")).unwrap();
    assert_eq!(news(&project, mark).await, NOTHING);
    project.remove(".venv/a.py");
    news(&project, mark).await;
    project.resume().await;
    assert_eq!(news(&project, mark).await, NOTHING);
}

#[tokio::test]
async fn many_changes_are_named_in_few_words() {
    let project = Project::with(&[(".gitignore", "logs\n*.o"), ("logs/old", "")]).await;
    let mark = &mut 0;
    news(&project, mark).await;
    for number in 0..50 {
        project.write_all(&[(&format!("logs/{number}"), ""), (&format!("z{number}.o"), "")]);
    }
    let named = news(&project, mark).await;
    assert_eq!(named[0], "logs (50 files changed, such as 0, 1, 10)");
    assert_eq!((named.len(), &*named[19]), (20, "32 more paths (too many to list)"));
}

#[tokio::test]
async fn an_undo_after_a_restart_brings_back_files_links_and_folders_and_writes_through_no_link() {
    let files = [(".gitignore", "/local\n/other"), ("local/deep/key", "key"), ("other/key", "key")];
    let mut project = Project::with(&files).await;
    project.link("local/link", "deep/key");
    let mark = &mut 0;
    news(&project, mark).await;
    let before = project.contents();

    let outside = project.top.path().join("outside");
    fs::create_dir(&outside).unwrap();
    project.remove("local");
    project.remove("other");
    project.link("other", &outside);
    news(&project, mark).await;
    project.resume().await;
    project.save().await;
    let undo = UnheldUndo::new(Some(0..*mark)).for_rollback();
    let undone = project.workspace.undo_unheld(&undo).await.unwrap();
    assert_eq!((shown(undone.kept()), project.contents()), (Vec::new(), before));
    assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
    assert_eq!(news(&project, mark).await, NOTHING);
}

#[tokio::test]
async fn a_file_that_is_open_for_writing_is_not_replaced_and_one_that_is_being_read_is() {
    let project = Project::with(&[("written", "old"), ("read", "old")]).await;
    let start = project.save().await;
    project.write_all(&[("written", "new"), ("read", "new")]);
    let writer = File::options().append(true).open(project.path("written")).unwrap();
    let _reader = File::open(project.path("read")).unwrap();
    assert_eq!(
        project.roll_back(&start).await,
        ["written (another process has it open for writing)"]
    );
    assert_eq!([project.read("written"), project.read("read")], ["new", "old"]);
    drop(writer);
}

#[tokio::test]
async fn a_database_is_restored_together_with_its_held_journal_or_not_at_all() {
    let project = Project::with(&[("app.db", "old"), ("app.db-wal", "old")]).await;
    let start = project.save().await;
    project.write_all(&[("app.db", "new"), ("app.db-wal", "new")]);
    let saved = project.save().await;
    let only = ["app.db".into()];
    let request = lh_core::RestoreRequest::new(&saved, &start).limited_to(&only);
    assert_eq!(project.workspace.restore(&request).await.unwrap().len(), 1);
    assert_eq!(project.read("app.db"), "new");
    assert_eq!(project.roll_back(&start).await, NOTHING);
    assert_eq!([project.read("app.db"), project.read("app.db-wal")], ["old", "old"]);
}

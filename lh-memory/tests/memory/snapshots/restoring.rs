//! Restores are exact, and destroy nothing unsaved.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use lh_core::{ErrorKind, RestoreRequest, Workspace};

use super::project::{CAP, NOTHING, Project, contents};

#[tokio::test]
async fn a_restore_is_exact_and_can_itself_be_undone() {
    let files = [("file", "1"), ("folder/a/b", "2"), ("script", "3"), ("locked/in/file", "4")];
    let project = Project::with(&files).await;
    let lock = |mode| ["locked/in", "locked", ""].map(|folder| project.chmod(folder, mode));
    project.write("large", (0..CAP).map(|it| (it % 251) as u8).collect::<Vec<_>>());
    #[cfg(target_os = "linux")]
    project.write(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9"), "5");
    fs::create_dir(project.path("empty")).unwrap();
    project.link("link", "nowhere");
    project.chmod("script", 0o750);
    project.chmod("locked/in/file", 0o400);
    lock(0o555);
    let (start, before) = (project.save().await, project.contents());

    lock(0o755);
    for entry in fs::read_dir(project.path("")).unwrap() {
        let path = entry.unwrap().path();
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }
    project.write_all(&[("file/now/folder", ""), ("folder", ""), ("link", ""), ("script", "3")]);
    project.write("locked/in/other", "");
    project.link("empty", "file");
    lock(0o500);
    let (edited, after) = (project.save().await, project.contents());

    assert_eq!(project.restore(&edited, &start).await, NOTHING);
    assert!(project.contents() == before);
    assert_eq!(project.roll_back(&edited).await, NOTHING);
    assert_eq!(project.contents(), after);
    assert_eq!(project.path("").metadata().unwrap().mode() & 0o777, 0o500);
    lock(0o755);
}

#[tokio::test]
async fn only_paths_that_differ_are_touched() {
    let project = Project::with(&[("same", ""), ("edited", "1")]).await;
    let status = || project.path("same").metadata().map(|it| (it.ino(), it.ctime_nsec())).unwrap();
    let (start, before) = (project.save().await, status());
    project.write("edited", "2");
    project.roll_back(&start).await;
    assert_eq!((status(), project.read("edited")), (before, "1".to_owned()));
}

#[tokio::test]
async fn nothing_is_written_through_a_link_that_replaced_a_folder() {
    let project = Project::with(&[("src/deep/file", "ours"), ("../out/deep/file", "edit")]).await;
    let (start, before) = (project.save().await, project.contents());
    let outside = contents(&project.path("../out"));
    project.write("src/deep/file", "edit");
    let saved_before_the_link = project.save().await;
    project.remove("src");
    project.link("src", "../out");

    assert_eq!(
        project.restore(&saved_before_the_link, &start).await,
        ["src/deep/file (changed since it was saved)"]
    );
    assert_eq!(project.roll_back(&start).await, NOTHING);
    assert_eq!((project.contents(), contents(&project.path("../out"))), (before, outside));
}

#[tokio::test]
async fn other_hard_links_keep_their_content_and_mode() {
    let project = Project::with(&[("bytes", "1"), ("mode", "1"), ("../out/keep", "")]).await;
    let (start, before) = (project.save().await, project.contents());
    project.write("bytes", "2");
    project.chmod("mode", 0o700);
    for name in ["bytes", "mode"] {
        fs::hard_link(project.path(name), project.path("../out").join(name)).unwrap();
    }
    let outside = contents(&project.path("../out"));
    project.roll_back(&start).await;
    assert_eq!((project.contents(), contents(&project.path("../out"))), (before, outside));
}

#[tokio::test]
async fn whatever_changed_after_the_save_is_left_and_named() {
    let project = Project::with(&[("deleted", "1"), ("edited", "1")]).await;
    let start = project.save().await;
    project.remove("deleted");
    project.write_all(&[("edited", "2"), ("added", "2"), ("folder/saved", "")]);
    let saved = project.save().await;
    project.write_all(&[("edited", "3"), ("added", "3"), ("deleted", "3"), ("folder/late", "")]);
    let mut expected = project.contents();
    expected.remove(&PathBuf::from("folder/saved"));
    assert_eq!(
        project.restore(&saved, &start).await,
        [
            "added (changed since it was saved)",
            "deleted (something unsaved is in its place)",
            "edited (changed since it was saved)",
            "folder (holds something unsaved)"
        ]
    );
    assert_eq!(project.contents(), expected);
}

#[tokio::test]
async fn a_folder_with_ignored_content_does_not_give_way_to_a_file() {
    let project = Project::with(&[(".gitignore", "*.db\n"), ("path", "file")]).await;
    let start = project.save().await;
    project.remove("path");
    project.write("path/rows.db", "precious");
    assert_eq!(project.roll_back(&start).await, ["path (holds something unsaved)"]);
    assert_eq!(project.read("path/rows.db"), "precious");
}

#[tokio::test]
async fn a_limited_restore_changes_its_paths_and_the_folders_that_they_need() {
    let files = [("a/b/wanted", "1"), ("a/b/other", "1"), ("edited", "1"), ("was-file", "1")];
    let project = Project::with(&files).await;
    let start = project.save().await;
    project.remove("a");
    project.remove("was-file");
    project.write_all(&[("a", ""), ("edited", "2"), ("new", ""), ("was-file/below", "")]);
    let (saved, only) = (project.save().await, ["a/b/wanted", "was-file"].map(PathBuf::from));
    let request = RestoreRequest::new(&saved, &start).limited_to(&only);
    assert_eq!(project.workspace.restore(&request).await.unwrap(), []);
    assert_eq!(
        project.changes_since(&start).await,
        ["a/b/other (deleted)", "edited (modified)", "new (added)"]
    );
}

#[tokio::test]
async fn a_damaged_target_is_reported_before_anything_changes() {
    let project = Project::with(&[("file", "old")]).await;
    let start = project.save().await;
    project.write_all(&[("file", "new"), ("added", "")]);
    let (saved, before) = (project.save().await, project.contents());
    fs::write(project.object("old"), "odd").unwrap();
    let error = project.workspace.restore(&RestoreRequest::new(&saved, &start)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Corrupt);
    assert!(error.to_string().starts_with("file: the snapshot store is damaged"), "{error}");
    assert_eq!(project.contents(), before);
}

#[tokio::test]
async fn a_file_whose_saved_copy_is_damaged_is_not_deleted() {
    let project = Project::with(&[]).await;
    let start = project.save().await;
    project.write("file", "only copy");
    let saved = project.save().await;
    fs::write(project.object("only copy"), "bit flips").unwrap();
    assert_eq!(project.restore(&saved, &start).await, ["file (its saved copy is damaged)"]);
    assert_eq!(project.read("file"), "only copy");
}

//! Scratch copies of snapshots.

use std::fs;
use std::path::Path;

use lh_core::ErrorKind;

use super::project::{CAP, Project, contents};

#[tokio::test]
async fn an_export_is_an_exact_copy_of_what_the_snapshot_holds() {
    let project = Project::with(&[("src/a", "1"), ("run", "2"), ("grows", "")]).await;
    project.chmod("run", 0o755);
    project.link("link", "src/a");
    fs::create_dir(project.path("empty")).unwrap();
    project.save().await;
    let mut held = project.contents();
    held.remove(Path::new("grows"));
    project.write("grows", vec![0; CAP + 1]);
    project.write(".git/HEAD", "left out");
    let snapshot = project.save().await;

    let (store, copy) = (project.snapshots(), project.top.path().join("a/b"));
    store.export(&snapshot, &copy).await.unwrap();
    assert_eq!(contents(&copy), held);
}

#[tokio::test]
async fn a_refused_export_changes_nothing() {
    let project = Project::with(&[("a", "1")]).await;
    let (snapshot, store) = (project.save().await, project.snapshots());
    project.write("a", "2");
    let before = project.contents();
    for taken in ["", "a"] {
        let error = store.export(&snapshot, project.path(taken)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    }
    let error = store.export(&"unknown".parse().unwrap(), project.path("new")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert_eq!(project.contents(), before);
}

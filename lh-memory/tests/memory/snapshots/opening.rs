//! Opening workspaces and stores.

use std::fs;
use std::os::unix::fs::MetadataExt;

use lh_core::{ErrorKind, ScanRequest, Tenancy, Workspace};
use lh_memory::snapshots::{Directory, SnapshotStore};

use super::project::{Project, contents, run, shown};

#[tokio::test]
async fn bad_folders_are_refused_with_the_cause_and_nothing_is_made() {
    let project = Project::with(&[("file", ""), ("../papers/thesis", "")]).await;
    project.link("../alias", "app");
    let before = contents(project.top.path());
    for (folder, store, cause) in [
        ("missing", "../new", "create the folder"),
        ("file", "../new", "is a file"),
        (".", ".", "outside the workspace"),
        (".", "state/new", "outside the workspace"),
        (".", "../alias/new", "outside the workspace"),
        (".", "../missing/../alias/new", "outside the workspace"),
        (".", "..", "outside the workspace"),
        (".", "../papers", "not a snapshot store"),
        (".", "../papers/thesis", "choose a folder"),
    ] {
        let error = Directory::open(project.path(folder), project.path(store)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(contents(project.top.path()), before);
}

#[tokio::test]
async fn the_root_is_canonical_and_the_store_is_private() {
    let project = Project::with(&[]).await;
    project.link("../alias", "app");
    fs::create_dir(project.path("../empty")).unwrap();
    let workspace = Directory::open(project.path("../alias"), project.path("../empty")).unwrap();
    assert_eq!(workspace.root(), project.workspace.root());
    for store in [project.store(), project.path("../empty")] {
        assert_eq!(store.metadata().unwrap().mode() & 0o777, 0o700);
    }
}

#[test]
fn an_unknown_format_is_refused_untouched() {
    let store = tempfile::tempdir().unwrap();
    fs::write(store.path().join("format"), "longhorizon snapshots 3\n").unwrap();
    let before = contents(store.path());
    let error = SnapshotStore::open(&store).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Corrupt);
    assert!(error.to_string().contains("snapshots 3"), "{error}");
    assert_eq!(contents(store.path()), before);
}

#[test]
fn many_may_make_the_same_store_at_once() {
    let top = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| SnapshotStore::open(top.path().join("new/store")).unwrap());
        }
    });
    assert_eq!(fs::read_dir(top.path().join("new/store")).unwrap().count(), 4);
}

#[tokio::test]
async fn a_store_compares_snapshots_without_their_workspace() {
    let project = Project::with(&[("file", "1\n")]).await;
    let from = project.save().await;
    project.write("file", "2\n");
    let to = project.save().await;
    fs::remove_dir_all(project.workspace.root()).unwrap();

    let store = SnapshotStore::open(project.store()).unwrap();
    assert_eq!(shown(&store.diff(&from, &to).await.unwrap()), ["file (modified)"]);
    assert!(store.patch(&from, &to, 1000).await.unwrap().ends_with("-1\n+2\n"));
    for unknown in ["nonsense".to_owned(), "0".repeat(64)] {
        let error = store.diff(&from, &unknown.parse().unwrap()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }
    let error = project.workspace.snapshot(&ScanRequest::default()).await.unwrap_err();
    assert!(error.to_string().contains("cannot open the workspace"), "{error}");
}

#[tokio::test]
async fn a_fork_of_a_run_that_the_store_lacks_is_refused() {
    let mut project = Project::with(&[]).await;
    project.guard = None;
    let (fork, parent) = (run("fork"), run("unknown"));
    let refused = project.workspace.acquire(&Tenancy::new(&fork, &[]).with_parent(&parent)).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::NotFound);
}

//! One run per workspace.

use lh_core::{ErrorKind, Guard, Result, ScanRequest, Tenancy, Workspace};
use lh_memory::snapshots::Directory;

use super::project::{Project, run};

async fn acquire(project: &Project, folder: &str, store: &str) -> Result<Guard> {
    let workspace = Directory::open(project.path(folder), project.top.path().join(store))?;
    workspace.acquire(&Tenancy::new(&run("second"), &[])).await
}

#[tokio::test]
async fn a_second_run_in_above_or_below_the_workspace_is_refused_naming_the_first() {
    let project = Project::with(&[("below/file", "")]).await;
    for folder in [".", "..", "below"] {
        let error = acquire(&project, folder, "store").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Busy);
        assert!(error.to_string().contains("in use by run first"), "{error}");
    }
}

#[tokio::test]
async fn another_store_is_no_way_round_and_an_ended_run_is_not_blamed() {
    let mut project = Project::with(&[]).await;
    project.guard = None;
    let _guard = acquire(&project, ".", "other-store").await.unwrap();
    let error = acquire(&project, ".", "store").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Busy);
    assert!(error.to_string().contains("another snapshot store"), "{error}");
}

#[tokio::test]
async fn a_neighbouring_folder_is_free() {
    let project = Project::with(&[("../application/file", "")]).await;
    assert!(acquire(&project, "../application", "store").await.is_ok());
}

#[tokio::test]
async fn a_snapshot_needs_the_guard() {
    let mut project = Project::with(&[]).await;
    project.guard = None;
    let error = project.workspace.snapshot(&ScanRequest::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
}

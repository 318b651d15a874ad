//! The look that follows a call which could not write, in a workspace large enough to be watched.

use std::fs;

use lh_core::{ScanRequest, SnapshotId, Workspace};

use super::project::*;

async fn large_project() -> (Project, SnapshotId) {
    let project = Project::with(&[("deep/down/file", "old"), (".gitignore", "*.log")]).await;
    (0..2000).for_each(|number| project.write(format!("many/{number}"), ""));
    project.write("deep/build.log", "ignored");
    project.save().await;
    let watched = project.save().await;
    (project, watched)
}

async fn glance(project: &Project) -> SnapshotId {
    let request = ScanRequest::default().with_read_only(true);
    project.workspace.snapshot(&request).await.unwrap().snapshot().clone()
}

#[tokio::test]
async fn an_outsiders_change_of_any_kind_is_seen() {
    let (project, mut before) = large_project().await;
    let (path, outside) = (|it| project.path(it), project.top.path().join("outside"));
    let edits: [&dyn Fn(); 10] = [
        &|| project.write("deep/down/file", "new"),
        &|| project.chmod("deep/down/file", 0o700),
        &|| project.write("deep/down/further/file", "in a new folder"),
        &|| project.write("deep/down/further/file", "changed there"),
        &|| project.link("deep/link", "nowhere"),
        &|| fs::rename(path("deep/down"), path("deep/moved")).unwrap(),
        &|| project.write("deep/moved/file", "after the move"),
        &|| project.remove(".gitignore"),
        &|| fs::rename(path("deep/moved"), &outside).unwrap(),
        &|| {
            fs::rename(project.top.path().join("repo"), project.top.path().join("old")).unwrap();
            project.write("a root", "of the same name");
        },
    ];
    for (number, edit) in edits.iter().enumerate() {
        assert_eq!(glance(&project).await, before, "before edit {number}");
        edit();
        let after = glance(&project).await;
        assert_ne!(after, before, "edit {number}");
        assert_eq!(after, project.save().await, "edit {number}");
        before = after;
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn what_the_kernel_does_not_report_waits_for_the_next_full_look() {
    let (project, before) = large_project().await;
    let outside = project.top.path().join("outside");
    fs::hard_link(project.path("deep/down/file"), &outside).unwrap();
    assert_eq!(project.save().await, before);

    fs::write(outside, "through the link").unwrap();
    assert_eq!(glance(&project).await, before, "no scan was made");
    assert_eq!(project.changes_since(&before).await, ["deep/down/file (modified)"]);
}

#[tokio::test]
async fn a_file_that_becomes_tracked_is_seen_though_only_an_index_changed() {
    let (project, _) = large_project().await;
    project.write_all(&[("inner/.gitignore", "*.log"), ("inner/build.log", "")]);
    project.init("..");
    project.init("inner");
    for (repository, file) in [("..", "app/deep/build.log"), ("inner", "build.log")] {
        let_files_settle();
        let before = project.save().await;
        assert_eq!(glance(&project).await, before);
        project.git(repository, &["add", "-f", file]);
        let after = glance(&project).await;
        assert_ne!(after, before, "{file}");
        assert_eq!(after, project.save().await, "{file}");
    }
}

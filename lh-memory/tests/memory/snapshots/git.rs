//! Workspaces in and around repositories.

use super::project::{NOTHING, Project, contents};

const HEAD: &str = "ref: refs/heads/main\n";

#[tokio::test]
async fn a_nested_repository_s_files_are_restored_and_no_git_is_touched() {
    let project = Project::with(&[
        (".git/HEAD", HEAD),
        ("inner/.git/HEAD", HEAD),
        ("inner/code", "1"),
        ("module/.git", "gitdir: ../.git/modules/module"),
    ])
    .await;
    let start = project.save().await;
    project.write_all(&[("inner/.git/HEAD", "moved"), (".git/new", ""), ("clone/.git/HEAD", HEAD)]);
    project.write("module/.git", "changed");
    let expected = project.contents();
    project.write_all(&[("inner/code", "2"), ("clone/code", "")]);
    assert_eq!(project.roll_back(&start).await, ["clone (holds something unsaved)"]);
    assert_eq!(project.contents(), expected);
}

#[tokio::test]
async fn a_sibling_folder_of_the_repository_is_untouched_by_a_rollback() {
    let project = Project::with(&[("../.git/HEAD", HEAD), ("../b/file", "1"), ("file", "1")]).await;
    let start = project.save().await;
    project.write_all(&[("../b/file", "2"), ("../b/new", "")]);
    let expected = contents(&project.path(".."));
    project.write("file", "2");
    assert_eq!(project.roll_back(&start).await, NOTHING);
    assert_eq!(contents(&project.path("..")), expected);
}

#[tokio::test]
async fn the_rules_of_a_repository_above_apply_as_they_were_at_the_start() {
    let mut project = Project::with(&[
        ("../../.gitignore", "outside\n"),
        ("../.git/HEAD", HEAD),
        ("../.git/info/exclude", "*.private\n"),
        ("../.gitignore", "/app/build\n/top\n!kept.private\n"),
    ])
    .await;
    for name in ["build", "top", "outside", "my.private", "kept.private"] {
        project.write(name, "");
    }
    assert_eq!(project.newly_left_out().await, ["build (ignored)", "my.private (ignored)"]);
    project.remove("../.git");
    project.write("new.private", "");
    project.resume().await;
    assert_eq!(project.newly_left_out().await, ["new.private (ignored)"]);
}

#[tokio::test]
async fn a_repository_that_ignores_the_whole_workspace_hides_none_of_it() {
    let project = Project::with(&[("../.git/HEAD", HEAD), ("../.gitignore", "*\n")]).await;
    let start = project.save().await;
    project.write("code", "");
    assert_eq!(project.changes_since(&start).await, ["code (added)"]);
}

#[tokio::test]
async fn head_is_read_from_loose_packed_detached_and_worktree_refs() {
    let [packed, loose, detached, side] = ["a", "b", "c", "d"].map(|digit| digit.repeat(40));
    let project = Project::with(&[("../.git/HEAD", HEAD)]).await;
    let head = async || project.scan().await.head().map(str::to_owned);
    assert_eq!(head().await, None);

    let refs = format!("# pack-refs\n{side} refs/heads/x/main\n{packed} refs/heads/main\n");
    project.write("../.git/packed-refs", refs);
    assert_eq!(head().await, Some(packed));
    project.write("../.git/refs/heads/main", format!("{loose}\n"));
    assert_eq!(head().await, Some(loose));
    project.write("../.git/HEAD", &detached);
    assert_eq!(head().await, Some(detached));
    project.write_all(&[
        (".git", "gitdir: ../.git/worktrees/app\n"),
        ("../.git/worktrees/app/HEAD", "ref: refs/heads/x/main\n"),
        ("../.git/worktrees/app/commondir", "../..\n"),
    ]);
    assert_eq!(head().await, Some(side));
}

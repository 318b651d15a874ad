//! Which paths snapshots hold.

use lh_core::{ScanRequest, Tenancy, Workspace};

use super::project::{CACHE_TAG, CAP, NOTHING, Project, run, set, shown};

#[tokio::test]
async fn the_topmost_paths_left_out_are_named_once_and_do_not_change_the_id() {
    let mut project = Project::with(&[
        (".gitignore", "\u{feff}*.log\r\ndata/\r\n"),
        ("data/deep/rows", ""),
        ("src/.gitignore", "!keep.log\n/local\n"),
        ("src/keep.log", ""),
        ("src/local", ""),
        ("src/more/local", ""),
        ("target/CACHEDIR.TAG", CACHE_TAG),
        ("untagged/CACHEDIR.TAG", "no signature"),
    ])
    .await;
    let start = project.scan().await;
    assert_eq!(
        shown(start.left_out()),
        ["data (ignored)", "src/local (ignored)", "target (under a CACHEDIR.TAG)"]
    );
    project.write_all(&[("src/more/new.log", ""), ("data/more", ""), ("target/out", "")]);
    project.write("big", vec![0; CAP + 1]);
    project.resume().await;
    assert_eq!(
        project.newly_left_out().await,
        ["big (over the size cap)", "src/more/new.log (ignored)"]
    );
    assert_eq!(project.newly_left_out().await, NOTHING);
    assert_eq!(&project.save().await, start.snapshot());
}

#[tokio::test]
async fn data_survives_the_rollback_of_a_step_that_removed_its_rule() {
    let mut project = Project::with(&[(".gitignore", "data/\n"), ("data/rows", "precious")]).await;
    let (start, before) = (project.save().await, project.contents());
    project.remove(".gitignore");
    project.resume().await;
    assert_eq!(project.changes_since(&start).await, [".gitignore (deleted)"]);
    assert_eq!(project.roll_back(&start).await, NOTHING);
    assert_eq!(project.contents(), before);
}

#[tokio::test]
async fn what_the_start_left_out_is_never_deleted_even_once_it_is_held() {
    let mut project = Project::with(&[("cache/CACHEDIR.TAG", CACHE_TAG), ("cache/a/b", "1")]).await;
    project.write("big", vec![0; CAP + 1]);
    let start = project.save().await;
    project.remove("cache/CACHEDIR.TAG");
    project.write("big", "shrunk");
    project.resume().await;
    let before = project.contents();
    assert_eq!(
        project.roll_back(&start).await,
        ["big", "cache"].map(|it| format!("{it} (left out at the start of the run)"))
    );
    assert_eq!(project.contents(), before);
}

#[tokio::test]
async fn a_path_once_held_stays_held_though_deleted_ignored_and_made_again() {
    let mut project = Project::with(&[("out/a", "1"), ("out/b", "1"), ("tagged/c", "1")]).await;
    project.save().await;
    project.remove("out");
    project.write_all(&[(".gitignore", "out\n"), ("tagged/CACHEDIR.TAG", CACHE_TAG)]);
    let middle = project.save().await;
    project.resume().await;
    project.write_all(&[("out/a", "2"), ("out/new", ""), ("tagged/c", "2")]);
    assert_eq!(project.newly_left_out().await, ["out/new (ignored)"]);
    assert_eq!(
        project.changes_since(&middle).await,
        ["out/ (added)", "out/a (added)", "tagged/c (modified)"]
    );
}

#[tokio::test]
async fn a_fork_inherits_rules_and_held_paths_and_another_run_does_not() {
    let mut project = Project::with(&[(".gitignore", "old\n"), ("old", ""), ("held", "")]).await;
    project.save().await;
    project.write(".gitignore", "held\n");
    let (first, fork, other) = (run("first"), run("fork"), run("other"));
    project.reopen(Tenancy::new(&fork, &[]).with_parent(&first)).await;
    assert_eq!(project.newly_left_out().await, ["old (ignored)"]);
    project.reopen(Tenancy::new(&other, &[])).await;
    assert_eq!(project.newly_left_out().await, ["held (ignored)"]);
}

#[tokio::test]
async fn a_request_leaves_out_only_new_paths() {
    let project = Project::with(&[("logs/old", "1")]).await;
    let start = project.save().await;
    project.write_all(&[("logs/old", "2"), ("logs/new", "")]);
    let logs = set(&["logs/"]);
    let scan = project.workspace.snapshot(&ScanRequest::default().ignoring(&logs)).await.unwrap();
    assert_eq!(shown(scan.left_out()), ["logs/new (ignored)"]);
    let changes = project.workspace.diff(&start, scan.snapshot()).await.unwrap();
    assert_eq!(shown(&changes), ["logs/old (modified)"]);
}

#[tokio::test]
async fn held_sets_reach_deep_into_ignored_and_tagged_folders() {
    for glob in ["*.pin", "**/b/*.pin", "*/a/b/x.pin", "*/a/**", "/{ig,ta}*/**/x.pin", "b/"] {
        let files = [
            (".gitignore", "ignored\n"),
            ("ignored/other", ""),
            ("ignored/a/b/x.pin", "1"),
            ("tagged/CACHEDIR.TAG", CACHE_TAG),
            ("tagged/a/b/x.pin", "1"),
        ];
        let project = Project::holding(&[glob], &files).await;
        let (start, before) = (project.scan().await, project.contents());
        assert_eq!(shown(start.left_out()), ["ignored (ignored)", "tagged (under a CACHEDIR.TAG)"]);
        project.write("ignored/a/b/x.pin", vec![0; CAP + 1]);
        project.remove("tagged/a/b/x.pin");
        assert_eq!(
            project.changes_since(start.snapshot()).await,
            ["ignored/a/b/x.pin (modified)", "tagged/a/b/x.pin (deleted)"],
            "{glob}"
        );
        assert_eq!(project.roll_back(start.snapshot()).await, NOTHING);
        assert_eq!(project.contents(), before);
    }
}

#[tokio::test]
async fn a_held_file_planted_in_an_ignored_folder_is_seen_and_undone() {
    let files = [(".gitignore", "vendor\n"), ("vendor/lib/code", "")];
    let project = Project::holding(&["conftest.py"], &files).await;
    let (start, before) = (project.save().await, project.contents());
    project.write("vendor/lib/conftest.py", "");
    assert_eq!(project.changes_since(&start).await, ["vendor/lib/conftest.py (added)"]);
    assert_eq!(project.roll_back(&start).await, NOTHING);
    assert_eq!((project.save().await, project.contents()), (start, before));
}

#[tokio::test]
async fn a_held_file_that_outgrows_the_cap_shows_its_changes_and_is_never_destroyed() {
    let project = Project::with(&[]).await;
    let empty = project.save().await;
    project.write("grows", "small");
    let small = project.save().await;
    project.write("grows", "1".repeat(CAP + 1));
    let large = project.scan().await;
    assert_eq!(
        shown(large.left_out()),
        ["grows (grew past the size cap: changes show, but cannot be undone)"]
    );
    let newest = "2".repeat(CAP + 1);
    project.write("grows", &newest);
    for earlier in [&small, large.snapshot()] {
        assert_eq!(project.changes_since(earlier).await, ["grows (modified)"]);
    }
    for target in [&empty, &small] {
        assert_eq!(project.roll_back(target).await, ["grows (over the size cap, so not saved)"]);
    }
    assert!(project.read("grows") == newest && !project.object(&newest).exists());

    project.write("grows", "small again");
    assert_eq!(
        project.roll_back(large.snapshot()).await,
        ["grows (was over the size cap, so there is no copy to bring back)"]
    );
    assert_eq!(project.read("grows"), "small again");
}

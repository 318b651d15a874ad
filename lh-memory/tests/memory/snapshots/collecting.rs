//! Garbage collection.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use lh_core::{ErrorKind, Result, Tenancy, Workspace};

use super::project::{NOTHING, Project, contents, let_files_settle, run};

async fn collect(project: &Project, runs: &[&str]) -> Result<u64> {
    let runs: Vec<_> = runs.iter().map(|name| run(name)).collect();
    project.snapshots().collector().await?.collect(&runs).await
}

#[tokio::test]
async fn a_collected_run_frees_only_what_no_other_keeps_and_then_names_the_cause() {
    let mut project = Project::with(&[("a", "inherited")]).await;
    let (inherited, before) = (project.save().await, project.contents());
    project.reopen(Tenancy::new(&run("fork"), &[]).with_parent(&run("first"))).await;
    let shared = project.stored_bytes();
    project.resume().await;
    project.write("a", "its own");
    let own = project.save().await;
    assert_eq!(collect(&project, &["first"]).await.unwrap_err().kind(), ErrorKind::Busy);
    project.guard = None;

    let store = contents(&project.store());
    let collector = project.snapshots().collector().await.unwrap();
    let planned = collector.dry_run(&[run("first")]).await.unwrap();
    assert_eq!(contents(&project.store()), store);
    assert!(planned >= project.stored_bytes() - shared);
    assert_eq!(collect(&project, &["first"]).await, Ok(planned));
    assert_eq!(project.stored_bytes(), shared);
    assert_eq!(project.exported(&inherited).await.unwrap(), before);

    let (first, late) = (run("first"), run("late"));
    let resumed = project.workspace.acquire(&Tenancy::new(&first, &[])).await.unwrap_err();
    let forked = Tenancy::new(&late, &[]).with_parent(&first);
    let forked = project.workspace.acquire(&forked).await.unwrap_err();
    for error in [resumed, forked, project.workspace.diff(&inherited, &own).await.unwrap_err()] {
        assert!(
            error.kind() == ErrorKind::NotFound && error.to_string().contains("garbage collection"),
            "{error}"
        );
    }
    collect(&project, &["fork"]).await.unwrap();
    assert_eq!(project.stored_bytes(), 0);
}

#[tokio::test]
async fn orphans_stale_staging_and_vanished_workspaces_are_freed() {
    let mut project = Project::with(&[("a", "1")]).await;
    project.save().await;
    let (orphan, workspaces) = (project.object("orphan"), project.store().join("workspaces"));
    let own = fs::read_dir(&workspaces).unwrap().next().unwrap().unwrap().path();
    fs::create_dir_all(orphan.parent().unwrap()).unwrap();
    let before = contents(&project.store());
    for litter in [orphan, own.join("staging/0"), project.store().join("runs/.draft-1")] {
        fs::write(litter, "orphan").unwrap();
    }
    assert_eq!(collect(&project, &[]).await, Ok(18));
    assert_eq!(contents(&project.store()), before);

    fs::remove_dir_all(project.workspace.root()).unwrap();
    assert_eq!(collect(&project, &[]).await, Ok(0));
    project.guard = None;
    collect(&project, &[]).await.unwrap();
    assert!(contents(&workspaces).is_empty());
}

#[tokio::test]
async fn stamps_from_a_collected_run_are_not_trusted() {
    let mut project = Project::with(&[("folder/a", "1")]).await;
    let before = project.contents();
    let_files_settle();
    project.save().await;
    project.reopen(Tenancy::new(&run("second"), &[])).await;
    collect(&project, &["first"]).await.unwrap();
    assert_eq!(project.exported(&project.save().await).await.unwrap(), before);
}

#[tokio::test]
async fn a_file_with_the_bytes_of_a_tree_hides_nothing() {
    let mut project = Project::with(&[("folder/a", "1")]).await;
    let hex = project.save().await.to_string();
    let tree = fs::read(project.store().join("objects").join(&hex[..2]).join(&hex[2..])).unwrap();
    project.remove("folder");
    project.write("m/folder/a", "1");
    project.write("z", tree);
    let snapshot = project.save().await;
    fs::remove_file(project.store().join("runs/first")).unwrap();
    project.resume().await;
    assert_eq!(project.save().await, snapshot);
    collect(&project, &[]).await.unwrap();
    assert_eq!(project.exported(&snapshot).await.unwrap(), project.contents());
}

#[tokio::test]
async fn a_damaged_journal_stops_collection_until_its_run_is_named() {
    let mut project = Project::with(&[("a", "1")]).await;
    project.save().await;
    project.guard = None;
    fs::write(project.store().join("runs/first"), "nonsense\n").unwrap();
    let error = collect(&project, &[]).await.unwrap_err();
    assert!(error.to_string().contains("before run first is collected"), "{error}");
    assert!(project.object("1").exists());
    collect(&project, &["first"]).await.unwrap();
    assert_eq!(project.stored_bytes(), 0);
}

#[tokio::test]
async fn collecting_beside_snapshots_restores_and_forks_loses_nothing() {
    let mut project = Project::with(&[]).await;
    project.guard = None;
    let is_done = AtomicBool::new(false);
    let working = async {
        let mut parent = run("first");
        for number in 0..8 {
            let fork = run(&format!("fork-{number}"));
            let _guard = project
                .workspace
                .acquire(&Tenancy::new(&fork, &[]).with_parent(&parent))
                .await
                .unwrap();
            collect(&project, &[parent.as_str()]).await.unwrap();
            (0..10).for_each(|it| project.write(format!("{it}/a"), format!("{number} {it}")));
            let (snapshot, before) = (project.save().await, project.contents());
            (0..10).for_each(|it| project.remove(&it.to_string()));
            assert_eq!(project.roll_back(&snapshot).await, NOTHING);
            assert_eq!(project.contents(), before);
            parent = fork.clone();
        }
        is_done.store(true, Ordering::Relaxed);
    };
    let sweeping = async {
        while !is_done.load(Ordering::Relaxed) {
            collect(&project, &[]).await.unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    };
    tokio::join!(working, sweeping);
}

//! The bound on what one run's snapshots take.

use lh_core::{ErrorKind, RestoreRequest, Scan, ScanRequest, SnapshotId, Tenancy, Workspace};

use super::project::{CAP, NOTHING, Project, open, run, shown};

const LARGE: usize = 300_000;
const EXPIRED: &str = "(old versions expired, to keep the run's snapshots within their size limit)";

/// Resumes with room for `bytes`.
async fn bound(project: &mut Project, bytes: usize) {
    project.guard = None;
    project.workspace = open(project.top.path()).with_max_run_bytes(bytes as u64);
    project.guard =
        Some(project.workspace.acquire(&Tenancy::new(&run("first"), &[])).await.unwrap());
}

/// Rewrites a large file and a small one.
async fn round(project: &Project, number: u8, needed: &[SnapshotId]) -> Scan {
    project.write("large", vec![b'a' + number; LARGE]);
    project.write("small", format!("{number:999}\n"));
    project.workspace.snapshot(&ScanRequest::default().needing(needed)).await.unwrap()
}

async fn rounds(project: &Project, numbers: std::ops::Range<u8>, all: &mut Vec<SnapshotId>) {
    for number in numbers {
        all.push(round(project, number, &[]).await.snapshot().clone());
    }
}

/// The positions of the snapshots that can still be brought back.
async fn whole(project: &Project, snapshots: &[SnapshotId]) -> Vec<usize> {
    let mut whole = Vec::new();
    for (position, snapshot) in snapshots.iter().enumerate() {
        match project.exported(snapshot).await {
            Ok(_) => whole.push(position),
            Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound, "{error}"),
        }
    }
    whole
}

#[tokio::test]
async fn a_large_file_rewritten_every_round_stays_within_the_bound_across_resumes() {
    let mut project = Project::with(&[]).await;
    let mut all = Vec::new();
    rounds(&project, 0..2, &mut all).await;
    let mut told = Vec::new();
    for number in 2..10 {
        bound(&mut project, 6 * LARGE).await;
        let scan = round(&project, number, &all[1..2]).await;
        assert!(project.stored_bytes() < 7 * LARGE as u64 + 2000);
        told.push(shown(scan.left_out()).concat());
        all.push(scan.snapshot().clone());
    }
    assert_eq!(told[..4], [""; 4]);
    assert_eq!(told[4..], [(); 4].map(|()| format!("large {EXPIRED}")));
    assert_eq!(whole(&project, &all).await, [0, 1, 6, 7, 8, 9]);
}

#[tokio::test]
async fn an_expired_snapshot_still_diffs_and_is_refused_before_anything_changes() {
    let mut project = Project::with(&[]).await;
    bound(&mut project, 4 * LARGE).await;
    let mut all = Vec::new();
    rounds(&project, 0..6, &mut all).await;
    let (expired, before) = (&all[1], project.contents());
    assert_eq!(project.changes_since(expired).await, ["large (modified)", "small (modified)"]);
    let patch = project.workspace.patch(expired, &all[5], 10_000).await.unwrap();
    assert!(patch.contains("this version expired") && patch.ends_with(" 5\n"), "{patch}");

    for (saved, target) in [(&all[5], expired), (expired, &all[0])] {
        let error =
            project.workspace.restore(&RestoreRequest::new(saved, target)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
        assert!(error.to_string().starts_with("large: this version expired"), "{error}");
        assert!(project.contents() == before);
    }
    assert_eq!(round(&project, 1, &[]).await.snapshot(), expired);
    assert!(project.exported(expired).await.unwrap() == project.contents());
}

#[tokio::test]
async fn what_a_restore_saved_expires_last_and_the_newest_never_do() {
    let mut project = Project::with(&[]).await;
    let mut all = Vec::new();
    rounds(&project, 0..2, &mut all).await;
    assert_eq!(project.restore(&all[1], &all[0]).await, NOTHING);
    bound(&mut project, 5 * LARGE).await;
    rounds(&project, 2..8, &mut all).await;
    assert_eq!(whole(&project, &all).await, [0, 1, 5, 6, 7]);

    bound(&mut project, 0).await;
    let scan = round(&project, 8, &[]).await;
    assert_eq!(shown(scan.left_out()), ["large", "small"].map(|it| format!("{it} {EXPIRED}")));
    assert_eq!(whole(&project, &all).await, [0, 6, 7]);
    assert!(!project.object(&format!("{:999}\n", 2)).exists());
}

#[tokio::test]
async fn expiry_takes_nothing_from_a_fork() {
    let mut project = Project::with(&[]).await;
    let mut all = Vec::new();
    rounds(&project, 0..2, &mut all).await;
    project.reopen(Tenancy::new(&run("fork"), &[]).with_parent(&run("first"))).await;
    bound(&mut project, 0).await;
    rounds(&project, 2..6, &mut all).await;
    assert_eq!(whole(&project, &all).await, [0, 1, 3, 4, 5]);
}

#[tokio::test]
async fn a_new_file_over_the_size_cap_is_named_and_outlives_a_restore() {
    let project = Project::with(&[]).await;
    let start = project.save().await;
    project.write("out/huge", vec![7; CAP + 1]);
    assert_eq!(project.newly_left_out().await, ["out/huge (over the size cap)"]);
    assert_eq!(project.roll_back(&start).await, ["out (holds something unsaved)"]);
    assert!(project.read("out/huge").as_bytes() == vec![7; CAP + 1]);
}

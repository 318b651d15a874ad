use futures::future::join_all;
use longhorizon::local::Local;
use serde_json::json;

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn many_starts_with_one_id_give_the_one_run() {
    let (state, work) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let home = Home::at(&state).unwrap();
    let agent = Gated::new(0);
    let start = async |_| {
        let harness = home.equip(lenient(agent.clone()), &work, Local::new()).await?.build();
        harness.start(named("one").with_metadata(json!({"tenant": "acme"}))).await
    };
    let handles = join_all((0..8).map(start)).await;
    agent.permits.add_permits(8);
    let mut reports = Vec::new();
    for handle in handles {
        reports.push(handle.unwrap().finish().await.unwrap());
    }
    reports.push(start(0).await.unwrap().finish().await.unwrap());
    assert!(reports.iter().all(|it| it.status() == Status::Complete && *it.run() == id("one")));
    assert_eq!(agent.calls(), 1);
    assert_eq!(home.store().await.unwrap().list().await.unwrap().len(), 1);
}

#[tokio::test]
async fn an_id_is_refused_for_another_goal_and_metadata_has_limits() {
    let harness = lenient(Gated::new(9)).build();
    harness.run(named("one")).await.unwrap();
    let tenant = json!({"tenant": "other"});
    for other in [Goal::new("Rest").with_id(id("one")), named("one").with_metadata(tenant)] {
        assert_refused(harness.run(other).await, ErrorKind::Invalid, "exists already");
    }
    for (metadata, cause) in
        [(json!([1]), "object"), (json!({"a": "x".repeat(20_000)}), "16384 bytes")]
    {
        assert_refused(
            harness.run(named("two").with_metadata(metadata)).await,
            ErrorKind::Invalid,
            cause,
        );
    }
}

#[tokio::test]
async fn a_harness_for_another_folder_cannot_resume_or_restore_a_run() {
    let [state, a, b] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    std::fs::write(a.path().join("file"), "a's").unwrap();
    std::fs::write(b.path().join("file"), "b's").unwrap();
    let home = Home::at(&state).unwrap();
    let harness = async |folder| {
        home.equip(lenient(Gated::new(9)), folder, Local::new()).await.unwrap().build()
    };
    harness(&a).await.run(named("a")).await.unwrap();

    let of_b = harness(&b).await;
    assert_refused(
        of_b.resume(Resume::new(id("a")).with_message("More")).await,
        ErrorKind::Invalid,
        "works in",
    );
    assert_refused(of_b.start(named("a")).await, ErrorKind::Invalid, "another folder");
    let time_machine = home.time_machine(&b).await.unwrap();
    assert_refused(
        time_machine.restore(&id("a"), RestorePoint::Round(0)).await,
        ErrorKind::Invalid,
        "works in",
    );
    assert_eq!(std::fs::read_to_string(b.path().join("file")).unwrap(), "b's");
}

use futures::StreamExt;
use longhorizon::{Event, Goal, Home, Preset, Settings, Status, Task, Update};

#[tokio::test]
async fn after_a_pause_in_round_2_a_new_host_launches_nothing_until_a_resume() {
    let (work, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let calls = || std::fs::read_to_string(work.path().join("calls")).unwrap();
    let agent = "command:echo $LH_ROUND >> calls; until [ $LH_ROUND != 2 ] || [ -e go ]; do sleep 0.02; done";
    let mut settings = Settings::new(agent.parse().unwrap());
    settings.preset = Preset::Retry;
    let host = async || settings.harness(&work, &Home::at(&state).unwrap()).await.unwrap();

    let first = host().await;
    let handle = first.start(Goal::new("Count").check("grep -qx 3 calls")).await.unwrap();
    let mut updates = handle.updates();
    while !matches!(
        updates.next().await.unwrap(),
        Update::Recorded(it) if matches!(it.event(), Event::Started { task: Task::Execute, round: 2, .. })
    ) {}
    handle.pause();
    std::fs::write(work.path().join("go"), "").unwrap();
    let paused = handle.finish().await.unwrap();
    drop((first, updates));

    let second = host().await;
    assert_eq!((paused.status(), calls().as_str()), (Status::Paused, "1\n2\n"));
    let report = second.resume(paused.run()).await.unwrap().finish().await.unwrap();
    assert_eq!((report.status(), calls().as_str()), (Status::Complete, "1\n2\n3\n"));
}

use super::*;

const DEADLINE: Duration = Duration::from_secs(20);

async fn unfinished(runs: &Runs) -> Vec<String> {
    runs.unfinished().await.unwrap().iter().map(|entry| entry.run().to_string()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_limit_holds_runs_back_at_no_cost_to_their_budgets() {
    let agent = Gated::new(0);
    let budget = Budget::default().with_time(Duration::from_secs(100));
    let harness = lenient(agent.clone()).pool(RunPool::with_limit(2)).budget(budget).build();
    let mut handles = Vec::new();
    for _ in 0..6 {
        handles.push(harness.start("Work").await.unwrap());
    }
    for wave in 1..=3 {
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_eq!(agent.calls(), 2 * wave);
        agent.permits.add_permits(2);
    }
    for handle in handles {
        assert_eq!(handle.finish().await.unwrap().status(), Status::Complete);
    }
}

#[tokio::test]
async fn a_restart_takes_up_the_suspended_and_never_the_cancelled_or_paused() {
    let store = Arc::new(MemoryStore::new());
    let runs = Runs::new(store.clone());
    let (agent, pool) = (Gated::new(0), RunPool::with_limit(3));
    let harness = lenient(agent.clone()).store(store.clone()).pool(pool.clone()).build();
    let mut endings = Vec::new();
    for name in ["working", "stopped", "paused", "queued", "cancelled-later"] {
        endings.push(tokio::spawn(harness.start(named(name)).await.unwrap().finish()));
    }
    agent.until_called(3).await;
    pool.control(&id("stopped")).unwrap().stop();
    pool.control(&id("paused")).unwrap().pause();
    assert_eq!(pool.suspend(DEADLINE).await, []);
    let mut statuses = Vec::new();
    for ending in endings {
        statuses.push(ending.await.unwrap().unwrap().status().to_string());
    }
    assert_eq!(statuses, ["suspended", "interrupted", "paused", "suspended", "suspended"]);
    assert_refused(harness.start("More").await, ErrorKind::Busy, "shutting down");

    assert_eq!(runs.cancel(&id("cancelled-later")).await.unwrap().status(), Status::Interrupted);
    assert_eq!(unfinished(&runs).await, ["working", "queued"]);
    let harness = lenient(Gated::new(9)).store(store).build();
    assert!(harness.recover(&id("stopped")).await.unwrap().is_none());
    assert_eq!(harness.run(named("cancelled-later")).await.unwrap().status(), Status::Interrupted);
    for name in ["working", "queued"] {
        let handle = harness.recover(&id(name)).await.unwrap().unwrap();
        assert_eq!(handle.finish().await.unwrap().status(), Status::Complete);
    }
    assert!(unfinished(&runs).await.is_empty());
}

#[tokio::test]
async fn a_stop_holds_even_if_the_deadline_leaves_no_time_and_two_stores_share_an_id() {
    let pool = RunPool::new();
    let stores = [(); 2].map(|()| Arc::new(MemoryStore::new()));
    let mut handles = Vec::new();
    for store in &stores {
        let harness = lenient(Gated::new(0)).store(store.clone()).pool(pool.clone()).build();
        // A host that steps a run itself never gets to hear the stop.
        handles.push(harness.open(named("job")).await.unwrap());
    }
    assert!(pool.control(&id("job")).is_none());
    handles[0].control().stop();
    assert_eq!(pool.suspend(Duration::ZERO).await, [id("job"), id("job")]);
    drop(handles);
    let [stopped, other] = stores.map(Runs::new);
    assert!(unfinished(&stopped).await.is_empty());
    assert_eq!(unfinished(&other).await, ["job"]);
}

#[tokio::test(start_paused = true)]
async fn a_waiting_run_can_be_cancelled_and_an_answer_outlives_a_shutdown() {
    struct Asking;
    #[async_trait]
    impl Planner for Asking {
        async fn plan(&self, _: &PlanContext<'_>) -> Result<Decision> {
            Ok(Decision::Ask("Which?".to_owned()))
        }
    }
    let (store, pool) = (Arc::new(MemoryStore::new()), RunPool::new());
    let runs = Runs::new(store.clone());
    let harness =
        lenient(Gated::new(0)).planner(Asking).store(store.clone()).pool(pool.clone()).build();
    let _handles =
        (harness.start(named("cancelled")).await, harness.start(named("answered")).await);
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert_eq!(runs.cancel(&id("cancelled")).await.unwrap().status(), Status::Interrupted);
    Mailbox::new(store, id("answered")).answer("That one").await.unwrap();
    pool.suspend(DEADLINE).await;
    assert_eq!(unfinished(&runs).await, ["answered"]);
}

#[tokio::test]
async fn a_start_that_is_dropped_leaves_no_run() {
    let state = tempfile::tempdir().unwrap();
    let store = Home::at(&state).unwrap().store().await.unwrap();
    let harness = lenient(Gated::new(0)).store(store.clone()).build();
    let mut cut_short = 0;
    let mut whole = Vec::new();
    for polls in (1..6).cycle().take(50) {
        let mut start = Box::pin(harness.start("Work"));
        let mut started = None;
        for poll in 0..polls {
            if poll > 0 {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            started = futures::future::poll_immediate(&mut start).await;
            if started.is_some() {
                break;
            }
        }
        cut_short += usize::from(started.is_none());
        whole.extend(started.map(Result::unwrap));
    }
    assert!(cut_short > 0);
    // Its write is queued behind theirs.
    whole.push(harness.start("Work").await.unwrap());
    let settled = async {
        while store.list().await.unwrap().len() != whole.len() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(DEADLINE, settled).await.expect("no orphan stays");
}

#[tokio::test]
async fn a_run_lies_within_the_span_that_started_it() {
    use tracing::span::{Attributes, Id, Record};

    /// Notes each new span with how many were entered then.
    #[derive(Clone, Default)]
    struct Depths(Arc<AtomicUsize>, Arc<std::sync::Mutex<Vec<(&'static str, usize)>>>);

    impl tracing::Subscriber for Depths {
        fn new_span(&self, span: &Attributes<'_>) -> Id {
            self.1.lock().unwrap().push((span.metadata().name(), self.0.load(SeqCst)));
            Id::from_u64(1)
        }
        fn enter(&self, _: &Id) {
            self.0.fetch_add(1, SeqCst);
        }
        fn exit(&self, _: &Id) {
            self.0.fetch_sub(1, SeqCst);
        }
        fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
            true
        }
        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn event(&self, _: &tracing::Event<'_>) {}
    }

    let depths = Depths::default();
    // With only one subscriber, tracing would let another test's thread decide that spans are off.
    let _second = tracing::Dispatch::new(Depths::default());
    let _guard = tracing::subscriber::set_default(depths.clone());
    let harness = lenient(Gated::new(1)).build();
    let start =
        tracing::Instrument::instrument(harness.start("Work"), tracing::info_span!("request"));
    start.await.unwrap().finish().await.unwrap();
    assert_eq!(depths.1.lock().unwrap()[..2], [("request", 0), ("run", 1)]);
}

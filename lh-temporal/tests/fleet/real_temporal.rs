use std::sync::Arc;
use std::time::Duration;

use lh_core::*;
use lh_memory::postgres::PostgresStore;
use lh_temporal::{Fleet, RemoteRun};
use tempfile::TempDir;
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, UntypedWorkflow, Url,
};
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;

use crate::script::Script;

const PATIENCE: Duration = Duration::from_mins(3);

fn variable(name: &str) -> String {
    std::env::var(name).expect("run scripts/test-real.sh temporal")
}

struct Scene {
    fleet: Fleet,
    store: PostgresStore,
    script: Arc<Script>,
    machines: TempDir,
}

impl Scene {
    async fn new(steps_per_history: u32) -> Self {
        let store = PostgresStore::connect(&variable("LH_TEST_POSTGRES")).await.unwrap();
        let builder =
            Fleet::builder(variable("LH_TEST_TEMPORAL")).queue(RunId::random().to_string());
        let builder = builder.steps_per_history(steps_per_history).silence(Duration::from_secs(10));
        let fleet = builder.connect(store.clone()).await.unwrap();
        Self { fleet, store, script: Arc::default(), machines: TempDir::new().unwrap() }
    }

    async fn start(&self, goal: &str) -> RemoteRun {
        let harness = self.script.harness(self.store.clone(), &self.machines.path().join("client"));
        self.fleet.start(&harness, goal).await.unwrap()
    }

    /// Has a new worker, with a folder of its own, work until `until` is done.
    async fn work<T>(&self, until: impl Future<Output = T>) -> T {
        let machine = self.machines.path().join(RunId::random().as_str());
        let harness = self.script.harness(self.store.clone(), &machine);
        let mut outcome = None;
        let shutdown = async { outcome = Some(tokio::time::timeout(PATIENCE, until).await) };
        self.fleet.work(move |_| std::future::ready(Ok(harness.clone())), shutdown).await.unwrap();
        outcome.unwrap().unwrap()
    }

    async fn until(&self, run: &RemoteRun, is_reached: impl Fn(&Event) -> bool) {
        while !is_reached(self.store.entry(run.run()).await.unwrap().last().unwrap().event()) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    async fn until_hanging(&self) {
        while !self.executed().contains('c') {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    fn executed(&self) -> String {
        self.script.executed.lock().unwrap().concat()
    }
}

async fn workflow(run: &RunId) -> temporalio_client::WorkflowHandle<Client, UntypedWorkflow> {
    let url = Url::parse(&format!("http://{}", variable("LH_TEST_TEMPORAL"))).unwrap();
    let connection = Connection::connect(ConnectionOptions::new(url).build()).await.unwrap();
    let client = Client::new(connection, ClientOptions::new("default").build()).unwrap();
    client.get_workflow_handle(format!("longhorizon-{run}"))
}

/// The latest history of the run's workflow.
async fn history(run: &RunId) -> Vec<Attributes> {
    let events = workflow(run).await.fetch_history(Default::default()).into_events().await.unwrap();
    events.into_iter().filter_map(|event| event.attributes).collect()
}

/// Everything but the run's own id, and the moves with the surveys that follow them.
async fn decisions(store: &dyn ContextStore, run: &RunId) -> Vec<Event> {
    let records = store.read(run, 1, usize::MAX).await.unwrap();
    let is_of_a_move = |event: &Event| {
        matches!(
            event,
            Event::HandedOver { .. }
                | Event::Moved { .. }
                | Event::Saved { .. }
                | Event::Started { task: Task::Survey, .. }
                | Event::Observed { by: Actor::Outsider, .. }
        )
    };
    records.iter().map(Record::event).filter(|event| !is_of_a_move(event)).cloned().collect()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn both_drivers_decide_alike_and_the_workflow_continues_as_new() {
    let (scene, goal) = (Scene::new(4).await, "Write the files, through a limit");
    let local =
        Arc::<Script>::default().harness(MemoryStore::new(), &scene.machines.path().join("local"));
    let expected = local.run(goal).await.unwrap();

    let run = scene.start(goal).await;
    let report = scene.work(run.finish()).await.unwrap();

    assert_eq!(
        (report.status(), report.rounds(), &*scene.executed()),
        (Status::Complete, 4, "abbcc")
    );
    let decided = decisions(&scene.store, run.run()).await;
    assert_eq!(decided, decisions(local.store(), expected.run()).await);
    assert!(decided.iter().any(|event| matches!(event, Event::Waited { .. })));
    let history = history(run.run()).await;
    let Attributes::WorkflowExecutionStartedEventAttributes(started) = &history[0] else {
        panic!()
    };
    assert_ne!(started.continued_execution_run_id, "");
    assert!(history.len() < 50 && format!("{history:?}").len() < 50_000, "{history:?}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn an_answer_wakes_a_run_whose_worker_has_left() {
    let scene = Scene::new(200).await;
    let run = scene.start("Write the files, but ask first").await;
    let asked = scene.work(run.finish()).await.unwrap();
    assert_eq!((asked.status(), asked.reason()), (Status::Waiting, "Which way?"));

    run.answer("The usual way").await.unwrap();
    assert_eq!(scene.work(run.finish()).await.unwrap().status(), Status::Complete);
    let is_signal = |it: &&_| matches!(it, Attributes::WorkflowExecutionSignaledEventAttributes(_));
    assert_eq!(history(run.run()).await.iter().filter(is_signal).count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn a_limit_is_a_timer_that_mail_to_the_store_alone_cuts_short() {
    let scene = Scene::new(200).await;
    let run = scene.start("Write the files, through a long limit").await;
    let pause = async {
        scene.until(&run, |event| matches!(event, Event::Started { task: Task::Wait, .. })).await;
        let is_timer = |it: &_| matches!(it, Attributes::TimerStartedEventAttributes(_));
        while !history(run.run()).await.iter().any(is_timer) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Mailbox::new(scene.store.clone(), run.run().clone()).pause().await.unwrap();
        run.finish().await.unwrap()
    };
    assert_eq!(scene.work(pause).await.status(), Status::Paused);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn cancelling_the_workflow_stops_the_step_and_a_resume_brings_the_work_back() {
    let scene = Scene::new(200).await;
    let run = scene.start("Write the files, and hang").await;
    let cancel = async {
        scene.until_hanging().await;
        workflow(run.run()).await.cancel(Default::default()).await.unwrap();
        run.finish().await.unwrap()
    };
    assert_eq!(scene.work(cancel).await.status(), Status::Interrupted);

    let client = scene.machines.path().join("client");
    std::fs::write(client.join("work/mine"), "an edit meanwhile").unwrap();
    let harness = scene.script.harness(scene.store.clone(), &client);
    let report = harness.resume(run.run()).await.unwrap().finish().await.unwrap();
    assert_eq!((report.status(), &*scene.executed()), (Status::Complete, "abbcc"));
    assert!(client.join("work/mine").exists());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn a_stop_that_is_sent_while_no_worker_has_the_run_still_counts() {
    let scene = Scene::new(200).await;
    let run = scene.start("Write the files, and hang").await;
    scene.work(scene.until_hanging()).await;
    run.stop().await.unwrap();
    let report = scene.work(run.finish()).await.unwrap();
    assert_eq!((report.status(), &*scene.executed()), (Status::Interrupted, "abbc"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn a_run_that_no_worker_can_take_fails_with_the_reason() {
    let scene = Scene::new(200).await;
    let run = scene.start("Write the files").await;
    let refuse = |_| async {
        Err::<crate::script::Scripted<MemoryStore>, _>(Error::invalid("no key is set"))
    };
    let mut outcome = None;
    scene.fleet.work(refuse, async { outcome = Some(run.finish().await) }).await.unwrap();
    let error = outcome.unwrap().unwrap_err();
    assert!(error.to_string().contains("no key is set"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn a_run_outlasts_workers_that_cannot_take_it() {
    let scene = Scene::new(200).await;
    let run = scene.start("Write the files").await;
    let harness = scene.script.harness(scene.store.clone(), &scene.machines.path().join("worker"));
    let tries = std::sync::atomic::AtomicU32::new(0);
    let harness_for = move |_| {
        std::future::ready(match tries.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
            0..3 => Err(Error::invalid("the disk is full")),
            _ => Ok(harness.clone()),
        })
    };
    let mut outcome = None;
    scene.fleet.work(harness_for, async { outcome = Some(run.finish().await) }).await.unwrap();
    assert_eq!(outcome.unwrap().unwrap().status(), Status::Complete);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn a_wrong_address_is_refused_without_its_password() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let cases = [
        (closed.to_string(), "cannot be reached"),
        (format!("lh:hunter2@{closed}"), "is not valid"),
        (format!("postgres://lh:hunter2@{closed}/runs"), "is not valid"),
    ];
    for (address, expected) in cases {
        let error =
            Fleet::builder(address).connect(MemoryStore::new()).await.unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn the_example_completes() {
    let check =
        |report: Report| assert_eq!((report.status(), report.rounds()), (Status::Complete, 3));
    crate::worker::run(&variable("LH_TEST_TEMPORAL"), &variable("LH_TEST_POSTGRES"), check)
        .await
        .unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs servers"]
async fn a_wait_is_a_timer_and_an_event_is_a_signal_that_reaches_the_next_worker() {
    let scene = Scene::new(200).await;
    let run = scene.start("Write the files, but wait first").await;
    let awaits_ci = |event: &Event| matches!(event, Event::Awaiting { awaited, .. } if awaited.wait().event() == Some("ci"));
    scene.work(scene.until(&run, awaits_ci)).await;
    assert_eq!(scene.executed(), "");

    run.deliver("ci", "green").await.unwrap();
    let report = scene.work(run.finish()).await.unwrap();

    assert_eq!((report.status(), report.rounds()), (Status::Complete, 4));
    let history = history(run.run()).await;
    let has = |is_it: fn(&Attributes) -> bool| history.iter().any(is_it);
    assert!(has(|it| matches!(it, Attributes::TimerFiredEventAttributes(_))));
    assert!(has(|it| matches!(it, Attributes::WorkflowExecutionSignaledEventAttributes(_))));
}

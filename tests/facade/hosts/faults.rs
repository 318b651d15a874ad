//! A host's own parts that fail.

use std::sync::atomic::AtomicBool;

use futures::StreamExt;
use longhorizon::local::Local;
use longhorizon::snapshots::Directory;

use super::*;

/// Fails its nth call. An append fails before it takes effect, or after.
struct Flaky {
    inner: MemoryStore,
    calls: AtomicUsize,
    failing: AtomicUsize,
    /// Fails every call.
    is_down: AtomicBool,
}

impl Flaky {
    fn at(call: usize) -> Arc<Self> {
        Arc::new(Self {
            inner: MemoryStore::new(),
            calls: 0.into(),
            failing: call.into(),
            is_down: false.into(),
        })
    }

    fn trip(&self) -> Result<()> {
        if self.calls.fetch_add(1, SeqCst) == self.failing.load(SeqCst) || self.is_down.load(SeqCst)
        {
            return Err(Error::new(ErrorKind::Transient, "the connection was reset"));
        }
        Ok(())
    }
}

#[async_trait]
impl ContextStore for Flaky {
    async fn acquire(&self, run: &RunId) -> Result<Lease> {
        self.trip()?;
        self.inner.acquire(run).await
    }
    async fn append(&self, lease: &Lease, records: &[Record]) -> Result<()> {
        self.trip()?;
        self.inner.append(lease, records).await?;
        self.trip()
    }
    async fn read(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Record>> {
        self.trip()?;
        self.inner.read(run, from, limit).await
    }
    async fn list(&self) -> Result<Vec<RunEntry>> {
        self.trip()?;
        self.inner.list().await
    }
    async fn put_blob(&self, id: &BlobId, bytes: &[u8]) -> Result<()> {
        self.trip()?;
        self.inner.put_blob(id, bytes).await
    }
    async fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        self.trip()?;
        self.inner.blob(id).await
    }
    async fn post(&self, run: &RunId, mail: &Mail) -> Result<()> {
        self.inner.post(run, mail).await
    }
    async fn inbox(&self, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
        self.trip()?;
        self.inner.inbox(run, skip).await
    }
}

#[tokio::test(start_paused = true)]
async fn one_transient_fault_of_the_store_costs_nothing_wherever_it_comes() {
    for call in 0.. {
        let (store, agent) = (Flaky::at(call), Gated::new(1));
        let handle =
            lenient(agent.clone()).store(store.clone()).build().start(named("one")).await.unwrap();
        let updates = handle.updates();
        assert_eq!(handle.finish().await.unwrap().status(), Status::Complete, "at call {call}");
        let seen = updates
            .filter(|update| std::future::ready(matches!(update, Update::Recorded(_))))
            .count()
            .await;
        let stored = store.inner.read(&id("one"), 0, 999).await.unwrap().len();
        assert_eq!((seen, agent.calls()), (stored, 1), "at call {call}");
        if store.calls.load(SeqCst) <= call {
            return assert!(call > 5);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_goes_on_after_a_failed_read() {
    let store = Flaky::at(usize::MAX);
    lenient(Gated::new(1)).store(store.clone()).build().run(named("one")).await.unwrap();
    let stored = store.inner.read(&id("one"), 0, 999).await.unwrap().len();
    for ahead in 0..4 {
        store.failing.store(store.calls.load(SeqCst) + ahead, SeqCst);
        assert_eq!(Runs::new(store.clone()).follow(&id("one"), 0).count().await, stored);
    }
}

#[derive(Default)]
struct Told(std::sync::Mutex<Vec<Status>>);

#[async_trait]
impl Notifier for Told {
    async fn notify(&self, report: &Report, _: &State) -> Result<()> {
        self.0.lock().unwrap().push(report.status());
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_notifier_hears_once_of_an_ending_that_the_store_could_not_keep() {
    let (store, told) = (Flaky::at(usize::MAX), Arc::new(Told::default()));
    let harness = lenient(Gated::new(1)).store(store.clone()).notifier(told.clone()).build();
    let handle = harness.start(named("one")).await.unwrap();
    store.is_down.store(true, SeqCst);
    assert_eq!(handle.finish().await.unwrap().status(), Status::Failed);
    assert_eq!(*told.0.lock().unwrap(), [Status::Failed]);
}

/// Runs each command as `run` says, given how many came before.
struct Scripted<F>(AtomicUsize, F);

#[async_trait]
impl<F: Fn(usize) -> Option<Result<Output>> + Send + Sync> Environment for Scripted<F> {
    async fn run(&self, _: Command) -> Result<Output> {
        match (self.1)(self.0.fetch_add(1, SeqCst)) {
            Some(output) => output,
            None => std::future::pending().await,
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_environment_is_retried_and_is_held_to_the_check_timeout() {
    let pass = || Some(Ok(Output::new(Exit::Code(0), "", "")));
    let flaky = Scripted(0.into(), move |call| match call {
        1 => Some(Err(Error::new(ErrorKind::Transient, "the container is restarting"))),
        _ => pass(),
    });
    let report = lenient(Gated::new(9))
        .environment(flaky)
        .build()
        .run(Goal::new("Work").check("test"))
        .await
        .unwrap();
    assert_eq!((report.status(), report.rounds()), (Status::Complete, 1));

    let budget = Budget::default().with_rounds(1).with_check_timeout(Duration::from_secs(10));
    let harness =
        lenient(Gated::new(9)).environment(Scripted(0.into(), |_| None)).budget(budget).build();
    let report = harness.run(Goal::new("Work").check("test")).await.unwrap();
    assert_eq!(report.status(), Status::Exhausted);
    assert!(report.elapsed() < Duration::from_secs(120), "{:?}", report.elapsed());
}

/// Runs commands in a folder of its own choice.
struct Rooted(std::path::PathBuf);

#[async_trait]
impl Environment for Rooted {
    async fn run(&self, command: Command) -> Result<Output> {
        Local::new().run(command.with_folder(&self.0)).await
    }
}

#[tokio::test]
async fn an_environment_must_work_on_the_workspaces_files() {
    let [state, work, other] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let run = async |folder: &tempfile::TempDir| {
        let builder = lenient(Gated::new(9)).workspace(Directory::open(&work, &state).unwrap());
        builder.environment(Rooted(folder.path().into())).build().run("Work").await
    };
    assert_refused(run(&other).await, ErrorKind::Invalid, "do not work on the files");
    assert_eq!(run(&work).await.unwrap().status(), Status::Complete);
    assert_eq!(work.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_scribe_that_panics_costs_only_the_transcript() {
    struct Broken;
    impl Scribe for Broken {
        fn write(&self, _: &CallContext, _: TranscriptEntry<'_>) {
            panic!("the log is gone");
        }
    }
    let agent = Gated::new(9);
    let report = lenient(agent.clone()).scribe(Broken).build().run("Work").await.unwrap();
    assert_eq!((report.status(), agent.calls()), (Status::Complete, 1));
}

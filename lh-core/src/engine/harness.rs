use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use tracing::Instrument;

use super::moving::move_away;
use super::starting::Start;
use super::{Driver, Ledger, Report, Resume, RunHandle, RunPool, Runs};
use crate::{
    Backlog, Budget, Committer, ContextStore, Environment, Error, ErrorKind, Executor, Goal, Hook,
    MemoryStore, NoVerifier, Notifier, Planner, Policy, Result, RunId, Scribe, State, Ticker,
    Verifier, Workspace,
};

/// The engine, with its plugins, which clones share.
///
/// One harness can drive many runs at once, unless it has a workspace: that holds one run at a time,
/// so build a harness for each folder.
///
/// ```
/// use lh_core::*;
///
/// struct Host(std::sync::atomic::AtomicU32);
///
/// #[async_trait]
/// impl Planner for Host {
///     async fn plan(&self, _: &PlanContext<'_>) -> Result<Decision> {
///         Ok(Decision::step(Step::new("Add one").then_done()))
///     }
/// }
///
/// #[async_trait]
/// impl Executor for Host {
///     async fn execute(&self, _: &StepContext<'_>) -> Result<Claim> {
///         let before = self.0.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
///         Ok(Claim::new(format!("It was {before}, and now it is surely 3")))
///     }
/// }
///
/// #[async_trait]
/// impl Verifier for Host {
///     async fn verify(&self, _: &VerifyContext<'_>) -> Result<Verdict> {
///         Ok(match self.0.load(std::sync::atomic::Ordering::SeqCst) {
///             3 => Verdict::pass("the counter reads 3"),
///             other => Verdict::fail(format!("the counter reads {other}")),
///         })
///     }
/// }
///
/// # tokio::runtime::Runtime::new().unwrap().block_on(async {
/// let host = std::sync::Arc::new(Host(0.into()));
/// let harness = Harness::builder().planner(host.clone()).executor(host.clone()).verifier(host).build();
/// let report = harness.run("Count to 3").await?;
/// assert_eq!((report.status(), report.rounds()), (Status::Complete, 3));
/// # Ok::<(), Error>(()) }).unwrap();
/// ```
pub struct Harness<P, E, V = NoVerifier, S = MemoryStore> {
    pub(super) parts: Arc<Parts<P, E, V, S>>,
}

pub(super) struct Parts<P, E, V, S> {
    pub(super) planner: P,
    pub(super) executor: E,
    pub(super) verifier: V,
    pub(super) store: Arc<S>,
    pub(super) options: Options,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) workspace: Option<Arc<dyn Workspace>>,
    pub(super) environment: Option<Arc<dyn Environment>>,
    pub(super) hooks: Vec<Arc<dyn Hook>>,
    pub(super) clock: super::clock::WallClock,
    pub(super) scribe: Option<Arc<dyn Scribe>>,
    pub(super) committer: Option<Arc<dyn Committer>>,
    pub(super) backlog: Option<Arc<Backlog>>,
    pub(super) ticker: Option<Arc<dyn Ticker>>,
    pub(super) notifier: Option<Arc<dyn Notifier>>,
    pub(super) pool: Option<RunPool>,
    pub(super) budget: Budget,
    pub(super) policy: Policy,
    pub(super) settings: Value,
}

impl Options {
    pub(super) fn branch(&self) -> Option<Arc<crate::GitBranch>> {
        self.committer.as_ref().map(|committer| Arc::new(committer.branch().clone()))
    }

    /// The workspace's folder as a ledger keeps it. JSON cannot carry a name that is not UTF-8.
    pub(super) fn folder(&self) -> Option<std::path::PathBuf> {
        self.workspace
            .as_ref()
            .map(|workspace| workspace.root().to_string_lossy().into_owned().into())
    }
}

impl<P, E, V, S> Clone for Harness<P, E, V, S> {
    fn clone(&self) -> Self {
        Self { parts: self.parts.clone() }
    }
}

impl<P, E, V, S> fmt::Debug for Harness<P, E, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folder = self.parts.options.folder();
        f.debug_struct("Harness").field("folder", &folder).finish_non_exhaustive()
    }
}

impl<P, E, V, S> Harness<P, E, V, S>
where
    P: Planner + 'static,
    E: Executor + 'static,
    V: Verifier + 'static,
    S: ContextStore + 'static,
{
    /// Works at a goal until the run ends. Dropping the future interrupts the run as a crash would.
    ///
    /// # Errors
    /// Only if the run could not start. Any later failure is a [`Report`] that says so.
    pub async fn run(&self, goal: impl Into<Goal>) -> Result<Report> {
        let driver = match Box::pin(self.begin(goal.into(), false)).await? {
            Start::New(driver) => driver,
            Start::Known(run) => return Box::pin(self.join(run)).await?.finish().await,
        };
        let span = driver.span();
        Ok(driver.run().instrument(span).await)
    }

    /// Starts a run in the background, and gives a handle to watch and steer it.
    ///
    /// If the goal's [id](Goal::with_id) names a run with the same goal and folder, the handle is on
    /// that run: it is [recovered](Self::recover) if it was cut off, and otherwise only followed.
    ///
    /// If the future is dropped, no run is left behind, unless it has an id: that one may go on.
    ///
    /// # Errors
    /// `Invalid` if the goal is empty or too long, or this harness's parts cannot enforce its checks
    /// or protected paths, or its id names a different run. `Busy` if another run holds the workspace,
    /// the [pool](RunPool) is suspended, or this process could not open the files for one more run.
    pub async fn start(&self, goal: impl Into<Goal>) -> Result<RunHandle> {
        match Box::pin(self.begin(goal.into(), true)).await? {
            Start::New(driver) => Ok(RunHandle::spawn(driver)),
            Start::Known(run) => Box::pin(self.join(run)).await,
        }
    }

    async fn join(&self, run: RunId) -> Result<RunHandle> {
        match self.recover(&run).await? {
            Some(handle) => Ok(handle),
            None => Ok(RunHandle::follow(self.parts.store.clone(), run)),
        }
    }

    /// Resumes a run if, and only if, it is [unfinished](Runs::unfinished). Gives `None` for one
    /// that is live, has ended or was cancelled.
    ///
    /// # Errors
    /// As for [`resume`](Self::resume).
    pub async fn recover(&self, run: &RunId) -> Result<Option<RunHandle>> {
        Ok(self.take_up_unfinished(run).await?.map(Box::new).map(RunHandle::spawn))
    }

    /// Takes up a run where its ledger ends, after a crash or any ending, with its spending intact.
    ///
    /// # Errors
    /// `NotFound`, `Corrupt` or `Busy` if the run is unknown, damaged or running. `Invalid` if this
    /// harness lacks a part that it began with, or works in another folder.
    pub async fn resume(&self, resume: impl Into<Resume>) -> Result<RunHandle> {
        self.reopen(resume).await.map(Box::new).map(RunHandle::spawn)
    }

    /// As [`start`](Self::start), for a host that takes each step itself. A run that exists
    /// already is refused as `Busy`.
    pub async fn open(&self, goal: impl Into<Goal>) -> Result<Driver<P, E, V, S>> {
        match Box::pin(self.begin(goal.into(), true)).await? {
            Start::New(driver) => Ok(*driver),
            Start::Known(run) => Err(Error::new(
                ErrorKind::Busy,
                format!("run {run} has been started already: resume it"),
            )),
        }
    }

    /// As [`resume`](Self::resume), for a host that takes each step itself.
    pub async fn reopen(&self, resume: impl Into<Resume>) -> Result<Driver<P, E, V, S>> {
        self.take_up(resume.into()).await
    }

    /// Takes up a run that began on another machine, or whose owner there has died.
    ///
    /// The workspace is saved, and then made to hold the run's latest snapshot, which it must be
    /// able to reach. A later [`resume`](Self::resume) in the run's own workspace brings the work back.
    ///
    /// # Errors
    /// As for [`resume`](Self::resume).
    pub async fn take_over(&self, run: &RunId) -> Result<Driver<P, E, V, S>> {
        let lease = self.store().acquire(run).await?;
        let state = State::load(self.store(), run).await?;
        self.admit(state.setup(), state.goal(), state.budget())?;
        let session = self.attach(state.setup(), state.goal(), true).await?;
        let mut ledger = Ledger::new(state, lease, &session);
        move_away(&mut ledger, &session).await?;
        Ok(Driver::new(self.clone(), ledger, session))
    }

    /// How a run in the store ended, or `None` while some process works on it.
    ///
    /// # Errors
    /// `NotFound` or `Corrupt` if the run is unknown or damaged.
    pub async fn report(&self, run: &RunId) -> Result<Option<Report>> {
        Runs::sharing(self.parts.store.clone()).report(run).await
    }

    /// The store.
    pub fn store(&self) -> &S {
        &self.parts.store
    }

    /// The [settings](crate::HarnessBuilder::settings) that it stores with each run.
    pub fn settings(&self) -> &Value {
        &self.parts.options.settings
    }

    /// Whether any [`Hook`] has a say in its runs.
    pub fn has_hooks(&self) -> bool {
        !self.parts.options.hooks.is_empty()
    }
}

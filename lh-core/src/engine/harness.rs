use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::moving::{move_away, move_back};
use super::session::Opening;
use super::{Driver, Ledger, Report, Resume, RunHandle, Session};
use crate::{
    Budget, ContextStore, Environment, Error, Event, Executor, Goal, Hook, Mail, MemoryStore,
    NoVerifier, Planner, Policy, Result, RunId, Scope, Scribe, Setup, State, Verifier, Workspace,
};

const SCOPES: [Scope; 3] = [Scope::Step, Scope::Goal, Scope::Amendment];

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
    pub(super) scribe: Option<Arc<dyn Scribe>>,
    pub(super) budget: Budget,
    pub(super) policy: Policy,
    pub(super) settings: Value,
}

impl Options {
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
        let driver = Box::new(self.create(goal.into(), false).await?);
        Ok(driver.run().await)
    }

    /// Starts a run in the background, and gives a handle to watch and steer it.
    ///
    /// # Errors
    /// `Invalid` if the goal is empty or too long, or this harness's parts cannot enforce its checks
    /// or protected paths. `Busy` if another run holds the workspace.
    pub async fn start(&self, goal: impl Into<Goal>) -> Result<RunHandle> {
        self.open(goal).await.map(RunHandle::spawn)
    }

    /// Takes up a run where its ledger ends, after a crash or any ending, with its spending intact.
    ///
    /// # Errors
    /// `NotFound`, `Corrupt` or `Busy` if the run is unknown, damaged or running. `Invalid` if this
    /// harness lacks a part that it began with.
    pub async fn resume(&self, resume: impl Into<Resume>) -> Result<RunHandle> {
        self.reopen(resume).await.map(RunHandle::spawn)
    }

    /// As [`start`](Self::start), for a host that takes each step itself.
    pub async fn open(&self, goal: impl Into<Goal>) -> Result<Driver<P, E, V, S>> {
        self.create(goal.into(), true).await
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
        let entry = self.store().entry(run).await?;
        if entry.status().is_none() {
            return Ok(None);
        }
        let state = State::load(self.store(), run).await?;
        let was_resumed_meanwhile = state.position() > entry.last()?.position() + 1;
        Ok((state.ending().is_some() || !was_resumed_meanwhile).then(|| Report::new(&state)))
    }

    /// The store.
    pub fn store(&self) -> &S {
        &self.parts.store
    }

    async fn create(&self, goal: Goal, is_watched: bool) -> Result<Driver<P, E, V, S>> {
        let Parts { verifier, options, .. } = &*self.parts;
        let goal = match &options.workspace {
            Some(workspace) => goal.rooted_at(workspace.root()),
            None => goal,
        };
        let setup = Setup {
            run: RunId::random(),
            goal: Arc::new(goal),
            budget: options.budget,
            policy: options.policy,
            folder: options.folder(),
            verified_scopes: SCOPES
                .into_iter()
                .filter(|scope| options.policy.verify && verifier.applies(*scope))
                .collect(),
            has_hooks: !options.hooks.is_empty(),
            settings: options.settings.clone(),
        };
        self.admit(&setup, &setup.goal, &setup.budget)?;
        let session = self.attach(&setup, &setup.goal, is_watched).await?;
        let lease = self.parts.store.acquire(&setup.run).await?;
        Ok(Driver::new(self.clone(), Ledger::create(setup, lease, &session).await?, session))
    }

    async fn take_up(&self, resume: Resume) -> Result<Driver<P, E, V, S>> {
        let store = self.store();
        if let Some(text) = &resume.message {
            Goal::validate_message(text)?;
        }
        let lease = store.acquire(&resume.run).await?;
        let state = State::load(store, &resume.run).await?;
        let budget = resume.budget.unwrap_or(*state.budget());
        let folder = self.parts.options.folder();
        let protected = resume.protected_after(&state, folder.as_deref())?;
        let has_moved = resume.may_have_moved && folder.as_deref() != state.setup().folder();
        let mut checks = resume.checks;
        checks.retain(|check| !state.goal().checks().contains(check));
        let mut goal = state.goal().clone();
        for check in &checks {
            goal = goal.check(check);
        }
        if let Some(protected) = &protected {
            goal = goal.with_protected(protected.clone());
        }
        self.admit(state.setup(), &goal, &budget)?;
        let session = self.attach(state.setup(), &goal, true).await?;
        let mut ledger = Ledger::new(state, lease, &session);
        move_back(&mut ledger, &session).await?;
        if let Some(text) = resume.message {
            store.post(&resume.run, &Mail::message(text, ledger.state().position())).await?;
        }
        ledger.record(Event::Resumed {
            budget: Box::new(budget),
            checks,
            protected: protected.map(Into::into),
            folder: if has_moved { folder.map(Into::into) } else { None },
        })?;
        ledger.commit().await?;
        Ok(Driver::new(self.clone(), ledger, session))
    }

    /// Refuses a run whose promises these parts could not keep.
    fn admit(&self, setup: &Setup, goal: &Goal, budget: &Budget) -> Result<()> {
        let Parts { verifier, options, .. } = &*self.parts;
        goal.validate()?;
        budget.validate()?;
        let has_checks = !goal.checks().is_empty();
        let refusal = if !setup.policy.verify && has_checks {
            "verification is off, so the checks would never run: drop them, or choose a preset that verifies"
        } else if setup.policy.verify
            && !has_checks
            && !setup.verified_scopes.contains(&Scope::Goal)
        {
            "nothing could verify this goal: add a check (`Goal::check`), or a verifier that judges the goal"
        } else if has_checks && options.environment.is_none() {
            "checks need an environment to run in: give the harness one"
        } else if options.workspace.is_none()
            && !(goal.protected().is_empty() && goal.included().is_empty())
        {
            "protected and included paths need a workspace: give the harness one"
        } else if setup.folder.is_some() != options.workspace.is_some() {
            "a run must be resumed with a workspace if, and only if, it began with one"
        } else if setup.has_hooks == options.hooks.is_empty() {
            "a run must be resumed with hooks if, and only if, it began with them"
        } else if !setup.verified_scopes.iter().all(|scope| verifier.applies(*scope)) {
            "this run began with a verifier that this harness lacks: resume it with the same parts"
        } else {
            return Ok(());
        };
        Err(Error::invalid(refusal))
    }

    async fn attach(&self, setup: &Setup, goal: &Goal, is_watched: bool) -> Result<Session> {
        let opening = Opening { is_watched, parent: None };
        Session::open(self.parts.store.clone(), &self.parts.options, setup, goal, opening).await
    }
}

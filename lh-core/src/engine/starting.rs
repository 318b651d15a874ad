//! Begins a run, finds the one that a host's id names already, or takes one up again.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::poll_immediate;
use tokio::time::Instant;

use super::admission::check_own_folder;
use super::harness::Parts;
use super::moving::move_back;
use super::runs::{is_unfinished, was_cut_off};
use super::{Driver, Harness, Ledger, Resume, RunHandle};
use crate::patience::patiently;
use crate::{
    ContextStore, Error, ErrorKind, Event, Executor, Goal, Lease, Mail, Planner, Result, RunId,
    Scope, Setup, State, Status, Verifier,
};

const SCOPES: [Scope; 3] = [Scope::Step, Scope::Goal, Scope::Amendment];
/// How long a start that finds the workspace or the id taken waits to see whether its twin did that.
const TWIN_PATIENCE: Duration = Duration::from_secs(2);
const TWIN_POLL: Duration = Duration::from_millis(20);
/// Nobody can stop a run before it has begun, so a store that hangs must not keep its workspace.
const MAX_FIRST_COMMIT: Duration = Duration::from_mins(5);

pub(super) enum Start<P, E, V, S> {
    New(Box<Driver<P, E, V, S>>),
    /// An earlier start with this id and goal has made the run.
    Known(RunId),
}

impl<P, E, V, S> Harness<P, E, V, S>
where
    P: Planner + 'static,
    E: Executor + 'static,
    V: Verifier + 'static,
    S: ContextStore + 'static,
{
    pub(super) async fn begin(
        &self,
        mut goal: Goal,
        is_watched: bool,
    ) -> Result<Start<P, E, V, S>> {
        let id = goal.id.take();
        let setup = self.setup_for(id.clone().unwrap_or_else(RunId::random), goal);
        self.admit(&setup, &setup.goal, &setup.budget)?;
        if id.is_some() {
            return Box::pin(self.begin_named(setup, is_watched)).await;
        }
        self.create(setup, is_watched, false).await.map(Start::New)
    }

    fn setup_for(&self, run: RunId, goal: Goal) -> Setup {
        let Parts { verifier, options, .. } = &*self.parts;
        let goal = match &options.workspace {
            Some(workspace) => goal.rooted_at(workspace.root()),
            None => goal,
        };
        Setup {
            run,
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
            branch: options.branch(),
            backlog: options.backlog.clone(),
            has_ticker: options.ticker.is_some(),
        }
    }

    async fn begin_named(&self, setup: Setup, is_watched: bool) -> Result<Start<P, E, V, S>> {
        let began = Instant::now();
        loop {
            if self.is_known(&setup).await? {
                return Ok(Start::Known(setup.run));
            }
            match self.create(setup.clone(), is_watched, true).await {
                Err(error)
                    if error.kind() == ErrorKind::Busy && began.elapsed() < TWIN_PATIENCE =>
                {
                    tokio::time::sleep(TWIN_POLL).await;
                }
                created => return created.map(Start::New),
            }
        }
    }

    /// Whether the run exists. It is refused if it is about anything else.
    async fn is_known(&self, setup: &Setup) -> Result<bool> {
        let entry = match patiently(|| self.store().entry(&setup.run)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            entry => entry?,
        };
        let known = entry.setup()?;
        if known.goal == setup.goal {
            // A listing has only the folder that the run began in.
            if known.folder == setup.folder
                || State::load(self.store(), &setup.run).await?.setup().folder == setup.folder
            {
                return Ok(true);
            }
        }
        let what = if known.goal == setup.goal { "folder" } else { "goal, checks or metadata" };
        Err(Error::invalid(format!(
            "run {} exists already, with another {what}: choose a new id",
            setup.run
        )))
    }

    async fn create(
        &self,
        setup: Setup,
        is_watched: bool,
        is_named: bool,
    ) -> Result<Box<Driver<P, E, V, S>>> {
        let session = self.attach(&setup, &setup.goal, is_watched).await?;
        let lease = patiently(|| self.store().acquire(&setup.run)).await?;
        if is_named && Box::pin(self.is_known(&setup)).await? {
            return Err(Error::new(
                ErrorKind::Busy,
                format!("run {} has just been started", setup.run),
            ));
        }
        let driver = Driver::new(self.clone(), Ledger::create(setup, lease, &session)?, session);
        let mut unclaimed = Unclaimed { driver: Some(Box::new(driver)), is_named };

        // A store may finish a write whose caller has gone, so someone must stay to see to the run.
        let mut committing = Box::pin(async move {
            if let Some(driver) = &mut unclaimed.driver
                && let Err(error) = driver.ledger.commit().await
            {
                drop(unclaimed.driver.take());
                return Err(error);
            }
            Ok(unclaimed)
        });
        let mut unclaimed = match poll_immediate(&mut committing).await {
            Some(committed) => committed?,
            None => {
                let silent = |_| Error::new(ErrorKind::Timeout, "the store did not record the run");
                let bounded = tokio::time::timeout(MAX_FIRST_COMMIT, committing);
                tokio::spawn(bounded).await.map_err(Error::other)?.map_err(silent)??
            }
        };
        unclaimed.driver.take().ok_or_else(|| Error::other("the run was lost as it began"))
    }

    pub(super) async fn take_up(&self, resume: Resume) -> Result<Driver<P, E, V, S>> {
        if let Some(text) = &resume.message {
            Goal::validate_message(text)?;
        }
        let lease = patiently(|| self.store().acquire(&resume.run)).await?;
        let state = State::load(self.store(), &resume.run).await?;
        self.go_on(resume, lease, state).await
    }

    /// As [`take_up`](Self::take_up), for a run that is meant to go on and has no owner.
    pub(super) async fn take_up_unfinished(
        &self,
        run: &RunId,
    ) -> Result<Option<Driver<P, E, V, S>>> {
        let store = self.store();
        let entry = patiently(|| store.entry(run)).await?;
        if entry.is_live() || !was_cut_off(&entry) {
            return Ok(None);
        }
        let lease = match patiently(|| store.acquire(run)).await {
            Err(error) if error.kind() == ErrorKind::Busy && store.entry(run).await?.is_live() => {
                return Ok(None);
            }
            lease => lease?,
        };
        // Under the lease, so that of several hosts only one goes on with it.
        let state = State::load(store, run).await?;
        if !is_unfinished(store, &state).await? {
            return Ok(None);
        }
        self.go_on(Resume::new(run.clone()), lease, state).await.map(Some)
    }

    async fn go_on(
        &self,
        resume: Resume,
        lease: Lease,
        state: State,
    ) -> Result<Driver<P, E, V, S>> {
        let budget = resume.budget.unwrap_or(*state.budget());
        let folder = self.parts.options.folder();
        if !resume.may_have_moved {
            check_own_folder(state.setup(), folder.as_deref())?;
        }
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
            self.store().post(&resume.run, &Mail::message(text, ledger.state().position())).await?;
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
}

/// A run that is on record, and whose caller has yet to get it.
struct Unclaimed<P, E, V, S>
where
    P: Planner + 'static,
    E: Executor + 'static,
    V: Verifier + 'static,
    S: ContextStore + 'static,
{
    driver: Option<Box<Driver<P, E, V, S>>>,
    is_named: bool,
}

impl<P, E, V, S> Drop for Unclaimed<P, E, V, S>
where
    P: Planner + 'static,
    E: Executor + 'static,
    V: Verifier + 'static,
    S: ContextStore + 'static,
{
    fn drop(&mut self) {
        let Some(mut driver) = self.driver.take() else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        if self.is_named {
            // Its host knows the id, and a second start finds it under way.
            return drop(RunHandle::spawn(driver));
        }
        runtime.spawn(async move {
            if driver.ledger.delete().await.is_err() {
                driver.end_as(Status::Interrupted, "its start was cancelled".to_owned()).await;
            }
        });
    }
}

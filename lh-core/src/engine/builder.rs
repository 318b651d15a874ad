use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use super::clock::WallClock;
use super::harness::{Harness, Options, Parts};
use crate::{
    Backlog, Budget, Committer, ContextStore, Environment, Executor, Hook, MemoryStore, NoVerifier,
    Notifier, Planner, Policy, RunPool, Scribe, Ticker, Verifier, Workspace,
};

/// Stands for a part that a [`HarnessBuilder`] still needs. It cannot build until none is left.
#[derive(Clone, Copy, Debug)]
pub struct Missing;

/// Assembles a [`Harness`]. It needs a planner and an executor; the rest is optional.
#[must_use]
pub struct HarnessBuilder<P = Missing, E = Missing, V = NoVerifier, S = MemoryStore> {
    planner: P,
    executor: E,
    verifier: V,
    store: S,
    options: Options,
}

impl Harness<Missing, Missing, NoVerifier, MemoryStore> {
    /// Starts a harness with no verifier, no workspace, no environment and a store in memory.
    pub fn builder() -> HarnessBuilder {
        HarnessBuilder {
            planner: Missing,
            executor: Missing,
            verifier: NoVerifier,
            store: MemoryStore::new(),
            options: Options::default(),
        }
    }
}

impl<P, E, V, S> HarnessBuilder<P, E, V, S> {
    /// Sets who decides what happens next.
    pub fn planner<T: Planner>(self, planner: T) -> HarnessBuilder<T, E, V, S> {
        let Self { executor, verifier, store, options, .. } = self;
        HarnessBuilder { planner, executor, verifier, store, options }
    }

    /// Sets who does the steps.
    pub fn executor<T: Executor>(self, executor: T) -> HarnessBuilder<P, T, V, S> {
        let Self { planner, verifier, store, options, .. } = self;
        HarnessBuilder { planner, executor, verifier, store, options }
    }

    /// Sets who judges the work, after the checks.
    pub fn verifier<T: Verifier>(self, verifier: T) -> HarnessBuilder<P, E, T, S> {
        let Self { planner, executor, store, options, .. } = self;
        HarnessBuilder { planner, executor, verifier, store, options }
    }

    /// Sets where ledgers are kept.
    pub fn store<T: ContextStore>(self, store: T) -> HarnessBuilder<P, E, V, T> {
        let Self { planner, executor, verifier, options, .. } = self;
        HarnessBuilder { planner, executor, verifier, store, options }
    }

    /// Sets the files to work on. Protected paths, diffs and rollback need them.
    pub fn workspace(mut self, workspace: impl Workspace + 'static) -> Self {
        self.options.workspace = Some(Arc::new(workspace));
        self
    }

    /// Sets where commands run. Checks and services need it.
    pub fn environment(mut self, environment: impl Environment + 'static) -> Self {
        self.options.environment = Some(Arc::new(environment));
        self
    }

    /// Adds a hook. Hooks are asked in the order in which they were added.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.options.hooks.push(Arc::new(hook));
        self
    }

    /// Sets what keeps transcripts. Without one, none are kept.
    pub fn scribe(mut self, scribe: impl Scribe + 'static) -> Self {
        self.options.scribe = Some(Arc::new(scribe));
        self
    }

    /// Has each checkpoint made into a commit on a git branch. It needs a workspace.
    pub fn committer(mut self, committer: impl Committer + 'static) -> Self {
        self.options.committer = Some(Arc::new(committer));
        self
    }

    /// Names the tasks of a fixed plan, so that each gets a status of its own.
    pub fn backlog(mut self, backlog: Backlog) -> Self {
        self.options.backlog = Some(Arc::new(backlog));
        self
    }

    /// Sets what marks the [backlog's](Self::backlog) verified tasks in the plan's file.
    pub fn ticker(mut self, ticker: impl Ticker + 'static) -> Self {
        self.options.ticker = Some(Arc::new(ticker));
        self
    }

    /// Sets who is told of each ending and each question.
    pub fn notifier(mut self, notifier: impl Notifier + 'static) -> Self {
        self.options.notifier = Some(Arc::new(notifier));
        self
    }

    /// Puts its runs in a pool, which limits how many work at once and can suspend them all.
    pub fn pool(mut self, pool: RunPool) -> Self {
        self.options.pool = Some(pool);
        self
    }

    /// Replaces the wall clock that [waits](crate::Wait) go by, so that a test can pass a day at once.
    pub fn wall_clock(mut self, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.options.clock = WallClock(Some(Arc::new(now)));
        self
    }

    /// Sets what each new run may spend.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.options.budget = budget;
        self
    }

    /// Sets how each new run reacts to failure. It replaces the whole policy, a preset's too.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.options.policy = policy;
        self
    }

    /// Stores the host's own settings with each new run, so that it can build the same harness for
    /// a resume. They must hold no secret.
    pub fn settings(mut self, settings: Value) -> Self {
        self.options.settings = settings;
        self
    }
}

impl<P: Planner, E: Executor, V: Verifier, S: ContextStore> HarnessBuilder<P, E, V, S> {
    /// The harness.
    pub fn build(self) -> Harness<P, E, V, S> {
        let Self { planner, executor, verifier, store, options } = self;
        Harness {
            parts: Arc::new(Parts { planner, executor, verifier, store: Arc::new(store), options }),
        }
    }
}

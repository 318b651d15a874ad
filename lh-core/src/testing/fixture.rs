use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::broadcast;

use crate::brief::Finding;
use crate::context::{Meter, Publisher, Recent, Rights, RunContext};
use crate::sync::lock;
use crate::traits::Subject;
use crate::{
    Activity, Amendment, Brief, Budget, CallContext, CheckResult, Claim, ContextStore, Contract,
    Diff, Environment, Fact, Failure, Goal, Hook, MemoryStore, PathSet, PlanContext, Policy, Role,
    RunId, Scope, Step, StepContext, Update, Usage, UserMessage, Verdict, VerifyContext,
};

const KEPT_ACTIVITIES: usize = 4096;

/// Builds the contexts that plugins are called with, without an engine.
///
/// ```
/// use lh_core::testing::Fixture;
/// use lh_core::{NoVerifier, Outcome, Verifier};
///
/// # tokio::runtime::Runtime::new().unwrap().block_on(async {
/// let fixture = Fixture::new("Write the report").claim("I wrote it");
/// let verdict = NoVerifier.verify(&fixture.verify_context()).await.unwrap();
/// assert_eq!(verdict.outcome(), Outcome::Inconclusive);
/// # });
/// ```
pub struct Fixture {
    brief: Brief,
    subject: Subject,
    diff: Diff,
    run: RunId,
    round: u32,
    position: u64,
    escalation: u32,
    policy: Policy,
    auditor_rights: Rights,
    folder: Option<PathBuf>,
    store: Arc<dyn ContextStore>,
    environment: Option<Arc<dyn Environment>>,
    hooks: Vec<Arc<dyn Hook>>,
    calls: OnceLock<Calls>,
    spent: Mutex<Usage>,
}

struct Calls {
    by_role: [CallContext; 5],
    updates: Mutex<broadcast::Receiver<Update>>,
}

const ROLES: [Role; 5] =
    [Role::Contract, Role::Planner, Role::Executor, Role::Auditor, Role::Reply];

impl Fixture {
    /// A fixture in round 1 whose verdict is to be on the goal.
    pub fn new(goal: impl Into<Goal>) -> Self {
        Self {
            brief: Brief::new(Role::Planner, Arc::new(goal.into())),
            subject: Subject::new(Scope::Goal),
            diff: Diff::default(),
            run: RunId::random(),
            round: 1,
            position: 0,
            escalation: 0,
            policy: Policy::default(),
            auditor_rights: Rights::OfRole,
            folder: None,
            store: Arc::new(MemoryStore::new()),
            environment: None,
            hooks: Vec::new(),
            calls: OnceLock::new(),
            spent: Mutex::default(),
        }
    }

    /// Sets the workspace's folder.
    #[must_use]
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Sets where commands run.
    #[must_use]
    pub fn environment(self, environment: impl Environment + 'static) -> Self {
        Self { environment: Some(Arc::new(environment)), ..self }
    }

    /// Lets the auditor's commands write, as the engine does. Here nothing undoes their writes.
    #[must_use]
    pub fn writing_auditor(self) -> Self {
        Self { auditor_rights: Rights::OfCheck, ..self }
    }

    /// Adds a hook.
    #[must_use]
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Sets the history to the first `records` of a run in `store`.
    #[must_use]
    pub fn history(self, store: impl ContextStore + 'static, run: RunId, records: u64) -> Self {
        Self { store: Arc::new(store), run, position: records, ..self }
    }

    /// Sets the round.
    #[must_use]
    pub fn round(self, round: u32) -> Self {
        Self { round, ..self }
    }

    /// Sets how hard the work has proved.
    #[must_use]
    pub fn escalation(self, escalation: u32) -> Self {
        Self { escalation, ..self }
    }

    /// Sets the policy.
    #[must_use]
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Sets the budget that is left.
    #[must_use]
    pub fn budget(mut self, budget: Budget) -> Self {
        self.brief.left = budget;
        self
    }

    /// Sets the contract.
    #[must_use]
    pub fn contract(mut self, contract: Contract) -> Self {
        self.brief.contract = Arc::new(contract);
        self
    }

    /// Adds a message from the user.
    #[must_use]
    pub fn message(mut self, text: &str) -> Self {
        self.brief.messages.push(UserMessage { text: text.into(), question: None });
        self.brief.new_message = true;
        self
    }

    /// Adds a fact: a step that passed, and its evidence. The step counts as new work, and the
    /// next call is in the round after it.
    #[must_use]
    pub fn fact(mut self, step: &str, evidence: &str) -> Self {
        let finding = Finding {
            round: self.round,
            step: step.to_owned(),
            evidence: evidence.to_owned(),
            files: Vec::new(),
        };
        self.brief.facts.push(Fact { finding: Arc::new(finding), stale: false });
        self.brief.new_work = true;
        self.round += 1;
        self
    }

    /// Sets the latest failure of a step. The next call is in the round after it.
    #[must_use]
    pub fn failed_step(mut self, step: impl Into<Step>, verdict: Verdict) -> Self {
        self.add_failure(Scope::Step, Some(step.into()), self.round, verdict);
        self.round += 1;
        self
    }

    /// Sets the latest failure of the goal, after which there is no new work.
    #[must_use]
    pub fn failed_goal(mut self, verdict: Verdict) -> Self {
        self.add_failure(Scope::Goal, None, self.round.saturating_sub(1), verdict);
        self.brief.new_work = false;
        self
    }

    fn add_failure(&mut self, scope: Scope, step: Option<Step>, round: u32, verdict: Verdict) {
        let failure = Failure::new(round, scope, step.map(Arc::new), &verdict);
        self.brief.failures.retain(|earlier| earlier.scope != scope);
        self.brief.failures.push(failure);
    }

    /// Sets the goal's [typed result](VerifyContext::result).
    #[must_use]
    pub fn result(mut self, result: serde_json::Value) -> Self {
        self.subject.result = Some(result.to_string().into());
        self
    }

    /// Sets the step, and makes it what the verdict is to be on.
    #[must_use]
    pub fn step(mut self, step: impl Into<Step>) -> Self {
        self.subject.step = Some(Arc::new(step.into()));
        self.subject.scope = Scope::Step;
        self
    }

    /// Sets an amendment, and makes it what the verdict is to be on.
    #[must_use]
    pub fn amendment(mut self, amendment: Amendment) -> Self {
        self.subject.amendment = Some(amendment);
        self.subject.scope = Scope::Amendment;
        self
    }

    /// Sets the executor's claim.
    #[must_use]
    pub fn claim(mut self, claim: &str) -> Self {
        self.subject.claim = Some(Claim::new(claim));
        self
    }

    /// Sets the executor's trace.
    #[must_use]
    pub fn trace(mut self, trace: &str) -> Self {
        self.subject.trace = trace.into();
        self
    }

    /// Adds the result of a check.
    #[must_use]
    pub fn check(mut self, result: CheckResult) -> Self {
        self.subject.checks.push(result);
        self
    }

    /// Sets the diff.
    #[must_use]
    pub fn diff(self, diff: Diff) -> Self {
        Self { diff, ..self }
    }

    /// The context for [`Planner::plan`](crate::Planner::plan).
    pub fn plan_context(&self) -> PlanContext<'_> {
        self.plan_context_as(Role::Planner)
    }

    /// The context for a planner's contract or reply.
    pub fn plan_context_as(&self, role: Role) -> PlanContext<'_> {
        PlanContext { call: self.call(role), brief: &self.brief }
    }

    /// The context for an executor.
    ///
    /// # Panics
    /// If no [`step`](Self::step) was set.
    pub fn step_context(&self) -> StepContext<'_> {
        let step = self.subject.step.as_ref().expect("give the fixture a step");
        StepContext { call: self.call(Role::Executor), brief: &self.brief, step }
    }

    /// The context for a verifier.
    pub fn verify_context(&self) -> VerifyContext<'_> {
        let diff = crate::traits::DiffSource::Given(&self.diff);
        VerifyContext {
            call: self.call(Role::Auditor),
            brief: &self.brief,
            subject: &self.subject,
            diff,
            since: None,
            findings: "",
            left_to_goal: None,
        }
    }

    /// The context that an [`Episode`](crate::Episode) or a [`ToolContext`](crate::ToolContext) wraps.
    pub fn call(&self, role: Role) -> &CallContext {
        let mut calls = self.calls().by_role.iter();
        calls.find(|call| call.role == role).expect("every role has a context")
    }

    /// Everything that was charged so far.
    pub fn usage(&self) -> Usage {
        let mut spent = lock(&self.spent);
        *spent += self.call(Role::Executor).shared.meter.take().unwrap_or_default().0;
        *spent
    }

    /// Takes what was reported since this was last called.
    pub fn take_activities(&self) -> Vec<Activity> {
        let mut updates = lock(&self.calls().updates);
        let mut activities = Vec::new();
        loop {
            match updates.try_recv() {
                Ok(Update::Activity { activity, .. }) => activities.push(activity),
                Ok(_) | Err(broadcast::error::TryRecvError::Lagged(_)) => {}
                Err(_) => return activities,
            }
        }
    }

    fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| {
            let sender = Publisher::default();
            let (updates, _) = sender.feed().subscribe(KEPT_ACTIVITIES);
            let shared = Arc::new(RunContext {
                run: self.run.clone(),
                policy: self.policy,
                is_chinese: false,
                folder: self.folder.clone(),
                protected: PathSet::protecting(self.brief.goal.protected())
                    .expect("the globs are valid")
                    .into(),
                workspace: None,
                attachments: self.brief.goal.attachments().to_vec(),
                metadata: self.brief.goal.metadata.clone(),
                kept: Mutex::default(),
                store: self.store.clone(),
                environment: self.environment.clone(),
                hooks: self.hooks.clone().into(),
                scribe: None,
                meter: Meter::default(),
                updates: Some(sender),
                recent: Recent::default(),
            });
            shared.meter.begin_call(self.brief.left);
            let by_role = ROLES.map(|role| CallContext {
                shared: shared.clone(),
                role,
                scope: (role == Role::Auditor).then_some(self.subject.scope),
                round: if role == Role::Contract { 0 } else { self.round },
                position: self.position,
                left: self.brief.left,
                escalation: self.escalation,
                protected: shared.protected.clone(),
                approved: Vec::new(),
                start: None,
                snapshot: None,
                branch: None,
                trace: Arc::default(),
                rights: if role == Role::Auditor { self.auditor_rights } else { Rights::OfRole },
                commands: OnceLock::new(),
            });
            Calls { by_role, updates: Mutex::new(updates) }
        })
    }
}

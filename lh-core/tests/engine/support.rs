//! Plugins made of closures, which remember what they were shown.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use lh_core::*;

use crate::world::World;

type Plan = dyn Fn(&PlanContext<'_>, &World) -> Result<Decision> + Send + Sync;
type Execute = dyn Fn(&StepContext<'_>, &World) -> Result<Claim> + Send + Sync;
type Verify = dyn Fn(&VerifyContext<'_>, &World) -> Result<Verdict> + Send + Sync;
type Delay = dyn Fn(&CallContext) -> Duration + Send + Sync;

pub(crate) type Engine<S = MemoryStore> = Harness<Cast, Cast, Cast, S>;

#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) role: Role,
    pub(crate) scope: Option<Scope>,
    pub(crate) round: u32,
    pub(crate) brief: Brief,
}

/// Plays every role. By default it plans one step and says done, does nothing, and passes the goal.
#[derive(Clone)]
pub(crate) struct Cast {
    pub(crate) world: World,
    contract: Vec<Requirement>,
    plan: Arc<Plan>,
    execute: Arc<Execute>,
    verify: Arc<Verify>,
    delay: Arc<Delay>,
    scopes: Vec<Scope>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Cast {
    pub(crate) fn new() -> Self {
        Self {
            world: World::default(),
            contract: Vec::new(),
            plan: Arc::new(|cx, _| {
                Ok(if cx.brief().has_new_work() { Decision::Done } else { Decision::step("work") })
            }),
            execute: Arc::new(|_, _| Ok(Claim::new("All done."))),
            verify: Arc::new(|_, _| Ok(Verdict::pass("seen"))),
            delay: Arc::new(|_| Duration::ZERO),
            scopes: vec![Scope::Goal],
            seen: Arc::default(),
        }
    }

    pub(crate) fn requires(mut self, requirement: Requirement) -> Self {
        self.contract.push(requirement);
        self
    }

    pub(crate) fn plans(
        self,
        plan: impl Fn(&PlanContext<'_>, &World) -> Result<Decision> + Send + Sync + 'static,
    ) -> Self {
        Self { plan: Arc::new(plan), ..self }
    }

    /// Gives these decisions in order, and then says done for ever.
    pub(crate) fn decides(self, decisions: impl IntoIterator<Item = Decision>) -> Self {
        let decisions = Mutex::new(decisions.into_iter().collect::<Vec<_>>().into_iter());
        self.plans(move |_, _| Ok(decisions.lock().unwrap().next().unwrap_or(Decision::Done)))
    }

    pub(crate) fn executes(
        self,
        execute: impl Fn(&StepContext<'_>, &World) -> Result<Claim> + Send + Sync + 'static,
    ) -> Self {
        Self { execute: Arc::new(execute), ..self }
    }

    /// Does steps that read `write A, remove B`. A file's content is the round that wrote it.
    pub(crate) fn obeys(self) -> Self {
        self.executes(|cx, world| {
            for order in cx.step().instruction().split(", ") {
                match order.split_once(' ') {
                    Some(("write", name)) => world.write(name, cx.round()),
                    Some(("remove", name)) => world.remove(name),
                    _ => {}
                }
            }
            Ok(Claim::new("Done."))
        })
    }

    pub(crate) fn verifies(
        self,
        verify: impl Fn(&VerifyContext<'_>, &World) -> Result<Verdict> + Send + Sync + 'static,
    ) -> Self {
        Self { verify: Arc::new(verify), ..self }
    }

    pub(crate) fn judging(self, scopes: &[Scope]) -> Self {
        Self { scopes: scopes.to_vec(), ..self }
    }

    /// Makes each call linger, after it has had its effect.
    pub(crate) fn lingers(
        self,
        delay: impl Fn(&CallContext) -> Duration + Send + Sync + 'static,
    ) -> Self {
        Self { delay: Arc::new(delay), ..self }
    }

    pub(crate) fn builder(&self) -> HarnessBuilder<Self, Self, Self> {
        self.without_files().workspace(self.world.clone()).environment(self.world.clone())
    }

    pub(crate) fn without_files(&self) -> HarnessBuilder<Self, Self, Self> {
        Harness::builder().planner(self.clone()).executor(self.clone()).verifier(self.clone())
    }

    pub(crate) fn engine(&self) -> Engine {
        self.builder().build()
    }

    pub(crate) async fn run(&self, goal: impl Into<Goal>) -> Report {
        self.engine().run(goal).await.unwrap()
    }

    pub(crate) fn seen(&self, role: Role) -> Vec<Seen> {
        self.seen.lock().unwrap().iter().filter(|seen| seen.role == role).cloned().collect()
    }

    pub(crate) fn calls(&self, role: Role) -> usize {
        self.seen.lock().unwrap().iter().filter(|seen| seen.role == role).count()
    }

    pub(crate) fn last_brief(&self, role: Role) -> String {
        self.seen(role).last().unwrap().brief.to_string()
    }

    async fn play<T>(
        &self,
        cx: &CallContext,
        brief: &Brief,
        act: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let seen = Seen {
            role: cx.role(),
            scope: cx.judged_scope(),
            round: cx.round(),
            brief: brief.clone(),
        };
        self.seen.lock().unwrap().push(seen);
        let result = act();
        let delay = (self.delay)(cx);
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        result
    }
}

#[async_trait]
impl Planner for Cast {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        self.play(cx, cx.brief(), || (self.plan)(cx, &self.world)).await
    }

    async fn contract(&self, cx: &PlanContext<'_>) -> Result<Contract> {
        self.play(cx, cx.brief(), || Ok(Contract::new(self.contract.clone()))).await
    }

    async fn reply(&self, cx: &PlanContext<'_>) -> Result<String> {
        self.play(cx, cx.brief(), || Ok("A written reply.".to_owned())).await
    }
}

#[async_trait]
impl Executor for Cast {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        self.play(cx, cx.brief(), || (self.execute)(cx, &self.world)).await
    }
}

#[async_trait]
impl Verifier for Cast {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        self.play(cx, cx.brief(), || (self.verify)(cx, &self.world)).await
    }

    fn applies(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }
}

pub(crate) const STEP_AND_GOAL: &[Scope] = &[Scope::Step, Scope::Goal];
pub(crate) const FOR_EVER: Duration = Duration::from_hours(1_000_000);

pub(crate) fn steps(instructions: &[&str]) -> Decision {
    Decision::Work(instructions.iter().copied().map(Step::new).collect())
}

pub(crate) fn only(role: Role, delay: Duration) -> impl Fn(&CallContext) -> Duration {
    move |cx| if cx.role() == role { delay } else { Duration::ZERO }
}

pub(crate) async fn records(store: &impl ContextStore, run: &RunId) -> Vec<Record> {
    store.read(run, 0, usize::MAX).await.unwrap()
}

pub(crate) async fn resumed<S: ContextStore + 'static>(
    engine: &Engine<S>,
    resume: impl Into<Resume>,
) -> Report {
    engine.resume(resume).await.unwrap().finish().await.unwrap()
}

/// Waits until a record of the run matches.
pub(crate) async fn until(updates: &mut Updates, matches: impl Fn(&Event) -> bool) {
    loop {
        if let Update::Recorded(record) = updates.recv().await.expect("the run ended first")
            && matches(record.event())
        {
            return;
        }
    }
}

pub(crate) fn started(task: Task) -> impl Fn(&Event) -> bool {
    move |event| matches!(event, Event::Started { task: begun, .. } if *begun == task)
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

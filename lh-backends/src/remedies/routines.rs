use std::collections::BTreeMap;
use std::fmt;

use async_trait::async_trait;
use futures::future::BoxFuture;
use lh_core::{
    Activity, CallContext, Claim, Error, Executor, Result, Routine, StepContext, excerpt, untrusted,
};

const MAX_EVIDENCE_BYTES: usize = 6000;

type Function = dyn for<'a> Fn(&'a StepContext<'a>) -> BoxFuture<'a, Result<String>> + Send + Sync;

/// An executor that does a step's [routine](lh_core::Step::with_routine) itself, at no cost in
/// tokens. Only if that or the step's check fails is the wrapped executor called, with the evidence.
///
/// ```
/// use lh_backends::remedies::Routines;
/// use lh_backends::roles::AgentExecutor;
/// use lh_core::{Routine, Step};
/// # let agent = lh_core::testing::ScriptedAgent::replying([""]);
///
/// let executor = Routines::new(AgentExecutor::new(agent)).with_function("stamp", |cx| {
///     std::fs::write(cx.folder()?.join("VERSION"), "2.0")?;
///     Ok("stamped".into())
/// });
/// let step = Step::new("Set the version").with_routine(Routine::Function("stamp".into()));
/// ```
pub struct Routines<E> {
    executor: E,
    functions: BTreeMap<String, Box<Function>>,
}

impl<E: Executor> Routines<E> {
    /// Wraps `executor`.
    pub fn new(executor: E) -> Self {
        Self { executor, functions: BTreeMap::new() }
    }

    /// Adds a function that steps can name. It should not block for long.
    #[must_use]
    pub fn with_function(
        self,
        name: impl Into<String>,
        function: impl Fn(&StepContext<'_>) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        self.with_async_function(name, move |cx| Box::pin(std::future::ready(function(cx))))
    }

    /// Adds an async function that steps can name: `|cx| Box::pin(async move { … })`.
    #[must_use]
    pub fn with_async_function(
        mut self,
        name: impl Into<String>,
        function: impl for<'a> Fn(&'a StepContext<'a>) -> BoxFuture<'a, Result<String>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.functions.insert(name.into(), Box::new(function));
        self
    }

    /// What the routine gave, or the evidence of its failure.
    async fn attempt(&self, cx: &StepContext<'_>, routine: &Routine) -> Result<Outcome> {
        let done = match routine {
            Routine::Command(command) => run(cx, command).await?,
            Routine::Function(name) if let Some(function) = self.functions.get(name) => {
                function(cx).await.map_err(|error| format!("The function `{name}` failed: {error}"))
            }
            other => return Err(Error::invalid(format!("the host has no routine {other:?}"))),
        };
        match (done, cx.step().check()) {
            (Ok(output), Some(check)) => Ok(run(cx, check).await?.map(|_| output)),
            (done, _) => Ok(done),
        }
    }
}

type Outcome = std::result::Result<String, String>;

pub(super) async fn run(cx: &CallContext, command: &str) -> Result<Outcome> {
    cx.report(Activity::tool_started("command", command));
    let output = cx.environment()?.run(cx.shell(command)).await?;
    let (ok, output) = (output.is_success(), output.to_string());
    cx.report(Activity::tool_finished("command", ok, &output));
    Ok(if ok { Ok(output) } else { Err(format!("`{command}` failed:\n{output}")) })
}

#[async_trait]
impl<E: Executor> Executor for Routines<E> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let Some(routine) = cx.step().routine() else { return self.executor.execute(cx).await };
        let evidence = match self.attempt(cx, routine).await? {
            Ok(output) => return Ok(Claim::routine(output)),
            Err(evidence) => untrusted(&excerpt(&evidence, MAX_EVIDENCE_BYTES)),
        };
        let then = match cx.step().gates_on_routine() {
            true => "Mend the cause: it is then tried again, and must succeed.",
            false => "Mend the cause, and finish it.",
        };
        let notice = format!("Your step was just tried without an agent. {then}\n{evidence}");
        let brief = cx.brief().clone().with_notice(notice);
        let claim = self.executor.execute(&cx.with_brief(&brief)).await;
        let claim = claim.map_err(Error::with_possible_effect)?;
        if cx.step().gates_on_routine() {
            self.attempt(cx, routine).await?.map_err(Error::other)?;
        }
        Ok(claim)
    }
}

impl<E: fmt::Debug> fmt::Debug for Routines<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Routines")
            .field("executor", &self.executor)
            .field("functions", &self.functions.keys())
            .finish()
    }
}

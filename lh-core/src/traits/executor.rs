use std::ops::Deref;
use std::time::Duration;

use async_trait::async_trait;

use crate::sync::lock;
use crate::{Branch, Brief, CallContext, Claim, ErrorKind, Event, Result, Step, Usage};

/// Does one step, starting from a fresh context.
///
/// The engine drops the future when the step's time is up or the run is stopped. Whatever the
/// executor did by then is verified like finished work.
///
/// ```
/// use lh_core::{Claim, Executor, Result, StepContext, async_trait};
///
/// struct RunAsShell;
///
/// #[async_trait]
/// impl Executor for RunAsShell {
///     async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
///         let output = cx.environment()?.run(cx.shell(cx.step().instruction())).await?;
///         Ok(Claim::new(output.to_string()))
///     }
/// }
/// ```
#[async_trait]
pub trait Executor: Send + Sync {
    /// Does the step and says what it did.
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim>;
}

for_box_and_arc!(impl Executor {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        (**self).execute(cx).await
    }
});

/// What an [`Executor`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub(crate) call: &'a CallContext,
    pub(crate) brief: &'a Brief,
    pub(crate) step: &'a Step,
}

impl StepContext<'_> {
    /// The goal, the contract, and the facts and failures that bear on the step.
    pub fn brief(&self) -> &Brief {
        self.brief
    }

    /// The step to do.
    pub fn step(&self) -> &Step {
        self.step
    }

    /// The same call with another brief, for an executor that wraps another.
    pub fn with_brief<'b>(&'b self, brief: &'b Brief) -> StepContext<'b> {
        StepContext { brief, ..*self }
    }

    /// The same call for another step.
    pub fn with_step<'b>(&'b self, step: &'b Step) -> StepContext<'b> {
        StepContext { step, ..*self }
    }

    /// The same step, to be done in a branch.
    pub fn in_branch<'b>(&'b self, branch: &'b Branch) -> StepContext<'b> {
        StepContext { call: branch, ..*self }
    }

    /// Copies the workspace, as it was when the step began.
    ///
    /// # Errors
    /// If there is no workspace, or it cannot be copied. If the copying itself fails, as on a full
    /// disk, the run ends after this step.
    pub async fn branch(&self) -> Result<Branch> {
        let branch = Branch::of(self.call, self.call.snapshot.as_ref()).await;
        // No other plan can mend a full disk, so the run stops and says so.
        if let Err(error) = &branch
            && error.kind() != ErrorKind::Invalid
        {
            lock(&self.trace).events.push(Event::Broke { error: error.clone() });
        }
        branch
    }

    /// Puts on record what branches saved, and what was spent on those that were not kept.
    pub fn record_branching(&self, time_saved: Duration, discarded: Usage) {
        lock(&self.trace).events.push(Event::Branched { time_saved, discarded: discarded.into() });
    }
}

impl Deref for StepContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

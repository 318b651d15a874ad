use std::ops::Deref;

use async_trait::async_trait;

use crate::{Brief, CallContext, Claim, Result, Step};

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
}

impl Deref for StepContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

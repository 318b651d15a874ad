use std::ops::Deref;

use async_trait::async_trait;

use crate::{Brief, CallContext, Contract, Decision, Result};

/// Decides what happens next, from verified state alone.
///
/// A planner keeps no memory between calls: all that it knows is in its [`Brief`].
///
/// ```
/// use lh_core::{Decision, PlanContext, Planner, Result, async_trait};
///
/// struct OneStepThenDone;
///
/// #[async_trait]
/// impl Planner for OneStepThenDone {
///     async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
///         Ok(if cx.brief().has_new_work() { Decision::Done } else { Decision::step("Do it") })
///     }
/// }
/// ```
#[async_trait]
pub trait Planner: Send + Sync {
    /// Chooses the next steps, or says done, asks, amends or gives up.
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision>;

    /// Draws requirements from the goal, once. By default there are none, and the goal alone binds.
    async fn contract(&self, _cx: &PlanContext<'_>) -> Result<Contract> {
        Ok(Contract::new([]))
    }

    /// Writes the final reply. The default, which also serves if this fails, lists the facts.
    async fn reply(&self, cx: &PlanContext<'_>) -> Result<String> {
        Ok(cx.brief().summary())
    }

    /// See [`Agent::respects_access`](crate::Agent::respects_access).
    fn respects_access(&self) -> bool {
        false
    }
}

for_box_and_arc!(impl Planner {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        (**self).plan(cx).await
    }
    async fn contract(&self, cx: &PlanContext<'_>) -> Result<Contract> {
        (**self).contract(cx).await
    }
    async fn reply(&self, cx: &PlanContext<'_>) -> Result<String> {
        (**self).reply(cx).await
    }
    fn respects_access(&self) -> bool {
        (**self).respects_access()
    }
});

/// What a [`Planner`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct PlanContext<'a> {
    pub(crate) call: &'a CallContext,
    pub(crate) brief: &'a Brief,
}

impl PlanContext<'_> {
    /// The bounded view of the run's state.
    pub fn brief(&self) -> &Brief {
        self.brief
    }

    /// The same call with another brief, for a planner that wraps another.
    pub fn with_brief<'b>(&'b self, brief: &'b Brief) -> PlanContext<'b> {
        PlanContext { call: self.call, brief }
    }
}

impl Deref for PlanContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

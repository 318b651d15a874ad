use std::ops::Deref;

use async_trait::async_trait;

use crate::{CallContext, Result, Step, ToolCall};

/// A host's guard over what is about to happen. One that fails denies.
///
/// It sees the tool calls of agents that run in this process, and not those inside an agent CLI.
///
/// ```
/// use lh_core::{Hook, HookContext, Moment, Result, Ruling, async_trait};
///
/// struct NoShell;
///
/// #[async_trait]
/// impl Hook for NoShell {
///     async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
///         Ok(match cx.moment() {
///             Moment::BeforeTool(call) if call.name() == "shell" => Ruling::Deny("use the file tools".into()),
///             _ => Ruling::Allow,
///         })
///     }
/// }
/// ```
#[async_trait]
pub trait Hook: Send + Sync {
    /// Rules on [the moment](HookContext::moment).
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling>;
}

for_box_and_arc!(impl Hook {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        (**self).review(cx).await
    }
});

/// What is about to happen.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Moment<'a> {
    /// The executor is about to start this step.
    BeforeStep(&'a Step),
    /// An agent is about to make this tool call.
    BeforeTool(&'a ToolCall),
}

/// A hook's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ruling {
    /// Let it happen.
    Allow,
    /// Prevent it, for a reason that the model is shown.
    Deny(String),
}

/// What a [`Hook`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct HookContext<'a> {
    pub(crate) call: &'a CallContext,
    pub(crate) moment: Moment<'a>,
}

impl HookContext<'_> {
    /// What is about to happen.
    pub fn moment(&self) -> Moment<'_> {
        self.moment
    }
}

impl Deref for HookContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

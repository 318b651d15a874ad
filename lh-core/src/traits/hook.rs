use std::ops::Deref;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;

use crate::context::Rights;
use crate::sync::lock;
use crate::{
    CallContext, Decision, Diff, Error, Result, Role, Scope, Status, Step, ToolCall, Verdict,
};

/// A host's say over each plan, step, tool call and verdict. One that fails, panics or takes
/// longer than the [policy](crate::Policy::with_hook_timeout) allows denies.
///
/// Hooks are asked in order, and each sees the changes of those before it. The first denial stands.
/// They see the tool calls of agents that run in this process, and not those inside an agent CLI.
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
///             Moment::BeforeTool { call, .. } if call.name() == "shell" => {
///                 Ruling::Deny("use the file tools".into())
///             }
///             _ => Ruling::Allow,
///         })
///     }
/// }
/// ```
#[async_trait]
pub trait Hook: Send + Sync {
    /// Rules on [the moment](HookContext::moment).
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling>;

    /// Whether it judges [what a step changed](HookContext::diff). With such a hook, the workspace
    /// is read once more after each step, and work that is denied there is rolled back.
    fn reads_diffs(&self) -> bool {
        false
    }
}

for_box_and_arc!(impl Hook {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        (**self).review(cx).await
    }
    fn reads_diffs(&self) -> bool {
        (**self).reads_diffs()
    }
});

/// What is about to happen, or just has. It serializes as an object with its name under `on`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "on", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Moment<'a> {
    /// The planner is about to be called. A denial ends the run `blocked`, and text is a notice.
    BeforePlan,
    /// The planner has decided. A denial sends it back, and another decision replaces this one.
    #[non_exhaustive]
    AfterPlan {
        /// Its decision.
        decision: &'a Decision,
    },
    /// A step is about to start. A denial leads to a new plan, and another step replaces this one.
    #[non_exhaustive]
    BeforeStep {
        /// The step.
        step: &'a Step,
    },
    /// The executor has ended. A denial fails the step, and text replaces the claim.
    #[non_exhaustive]
    AfterStep {
        /// The step.
        step: &'a Step,
        /// What the executor says it did, or why it did not finish.
        claim: &'a str,
    },
    /// An agent is about to make a tool call. Another call's arguments replace its own.
    #[non_exhaustive]
    BeforeTool {
        /// The call.
        call: &'a ToolCall,
    },
    /// A tool has answered. A denial withholds its output, and text replaces that.
    #[non_exhaustive]
    AfterTool {
        /// The call.
        call: &'a ToolCall,
        /// What it gave.
        output: &'a str,
    },
    /// A verdict is about to be reached. A denial is a failure, and text is a notice to the verifier.
    #[non_exhaustive]
    BeforeVerdict {
        /// What it is about.
        scope: Scope,
    },
    /// A verdict was reached. A denial turns a pass into a failure, and text replaces the evidence.
    /// No hook can turn a failure into a pass.
    #[non_exhaustive]
    AfterVerdict {
        /// What it is about.
        scope: Scope,
        /// The verdict.
        verdict: &'a Verdict,
    },
    /// The run has ended, perhaps to wait for a person. Rulings have no effect.
    #[non_exhaustive]
    Ending {
        /// How.
        status: Status,
        /// Why.
        reason: &'a str,
    },
}

impl<'a> Moment<'a> {
    /// The moment as it is with `edit`, or `None` if that kind of edit does not apply to it.
    pub(crate) fn edited(self, edit: &'a Edit) -> Option<Self> {
        Some(match (self, edit) {
            (Self::AfterPlan { .. }, Edit::Decision(decision)) => Self::AfterPlan { decision },
            (Self::BeforeStep { .. }, Edit::Step(step)) => Self::BeforeStep { step },
            (Self::AfterStep { step, .. }, Edit::Text(claim)) => Self::AfterStep { step, claim },
            (Self::BeforeTool { call: old }, Edit::Call(call)) if old.name() == call.name() => {
                Self::BeforeTool { call }
            }
            (Self::AfterTool { call, .. }, Edit::Text(output)) => Self::AfterTool { call, output },
            (
                Self::BeforePlan | Self::BeforeVerdict { .. } | Self::AfterVerdict { .. },
                Edit::Text(_),
            ) => self,
            _ => return None,
        })
    }
}

/// A hook's answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Ruling {
    /// Let it happen.
    Allow,
    /// Let it happen with this change. Each [`Moment`] says what it takes; any other is a denial.
    Change(Edit),
    /// Prevent it, for a reason that the model is shown.
    Deny(String),
    /// Have a person decide, for this reason. An answer of `always` stands for the same words.
    ///
    /// Approvals are for steps: an executor's tool call is refused, and its step is done again
    /// once the person agrees. Any other role's is only refused.
    Ask(String),
}

/// A hook's change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Edit {
    /// A notice, a claim, a tool's output or a verdict's evidence.
    Text(String),
    /// A call to the same tool.
    Call(ToolCall),
    /// A step.
    Step(Box<Step>),
    /// A planner's decision.
    Decision(Decision),
}

/// What a [`Hook`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct HookContext<'a> {
    pub(crate) call: &'a CallContext,
    pub(crate) moment: Moment<'a>,
}

impl HookContext<'_> {
    /// What is about to happen, or just has.
    pub fn moment(&self) -> Moment<'_> {
        self.moment
    }

    /// What has changed since the last accepted step. A long patch is cut, and says so.
    ///
    /// # Errors
    /// Except after a step and before the goal's verdict, in a harness with a hook that [reads diffs](Hook::reads_diffs), and if
    /// the workspace could not be read.
    pub fn diff(&self) -> Result<Diff> {
        let diff = lock(&self.call.trace).diff.as_deref().cloned();
        diff.unwrap_or_else(|| Err(Error::invalid("no diff was taken at this moment")))
    }

    /// The same call with a planner's rights, for an agent that is to look and change nothing.
    pub fn read_only(&self) -> CallContext {
        CallContext {
            role: Role::Planner,
            rights: Rights::OfRole,
            // What it does is no part of the executor's trace.
            trace: Arc::default(),
            ..self.call.to_owned()
        }
    }
}

impl Deref for HookContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

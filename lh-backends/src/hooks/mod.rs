//! [`Hook`](lh_core::Hook)s that need no Rust: a [`Rule`] on text, and a [`CommandHook`].

mod command;
mod rule;

use lh_core::Moment;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use command::CommandHook;
pub use rule::Rule;

/// A kind of [`Moment`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum On {
    /// Before the planner is called.
    BeforePlan,
    /// After it has decided.
    AfterPlan,
    /// Before a step starts.
    BeforeStep,
    /// After its executor has ended.
    AfterStep,
    /// Before a tool call.
    BeforeTool,
    /// After a tool has answered.
    AfterTool,
    /// Before a verdict.
    BeforeVerdict,
    /// After a verdict.
    AfterVerdict,
    /// When the run ends, or begins to wait for a person.
    Ending,
}

impl On {
    fn of(moment: Moment<'_>) -> Option<Self> {
        Some(match moment {
            Moment::BeforePlan => Self::BeforePlan,
            Moment::AfterPlan { .. } => Self::AfterPlan,
            Moment::BeforeStep { .. } => Self::BeforeStep,
            Moment::AfterStep { .. } => Self::AfterStep,
            Moment::BeforeTool { .. } => Self::BeforeTool,
            Moment::AfterTool { .. } => Self::AfterTool,
            Moment::BeforeVerdict { .. } => Self::BeforeVerdict,
            Moment::AfterVerdict { .. } => Self::AfterVerdict,
            Moment::Ending { .. } => Self::Ending,
            _ => return None,
        })
    }
}

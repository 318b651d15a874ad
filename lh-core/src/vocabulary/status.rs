use std::fmt;

use serde::{Deserialize, Serialize};

/// How a run ended. A run can be resumed from any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The goal was verified on the final snapshot.
    Complete,
    /// The planner says done, and nothing could judge that.
    Unverified,
    /// The harness or a provider failed.
    Failed,
    /// The planner cannot go on.
    Blocked,
    /// Several rounds brought no progress.
    Stalled,
    /// A budget ran out.
    Exhausted,
    /// A question needs a person's answer.
    Waiting,
    /// A person paused the run, or a provider's limit did.
    Paused,
    /// The run was stopped, or its process died.
    Interrupted,
    /// Its host [shut down](crate::RunPool::suspend), and means to go on with it.
    Suspended,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Complete => "complete",
            Self::Unverified => "unverified",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Stalled => "stalled",
            Self::Exhausted => "exhausted",
            Self::Waiting => "waiting",
            Self::Paused => "paused",
            Self::Interrupted => "interrupted",
            Self::Suspended => "suspended",
        })
    }
}

/// The part that a call plays in the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Draws the contract from the goal.
    Contract,
    /// Decides what happens next.
    Planner,
    /// Does a step. The only role that may change the workspace.
    Executor,
    /// Gives a verdict.
    Auditor,
    /// Writes the final reply.
    Reply,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Contract => "contract",
            Self::Planner => "planner",
            Self::Executor => "executor",
            Self::Auditor => "auditor",
            Self::Reply => "reply",
        })
    }
}

//! The traits that hosts implement, each with the values that only it uses.

/// Implements a trait for `Box<T>` and `Arc<T>` with the same forwarding methods.
macro_rules! for_box_and_arc {
    (impl $trait:ident { $($method:item)* }) => {
        #[::async_trait::async_trait]
        impl<T: $trait + ?Sized> $trait for Box<T> { $($method)* }

        #[::async_trait::async_trait]
        impl<T: $trait + ?Sized> $trait for ::std::sync::Arc<T> { $($method)* }
    };
}

mod agent;
mod command_group;
mod committer;
mod compactor;
mod environment;
mod executor;
mod hook;
mod model;
mod notifier;
mod planner;
mod store;
mod ticker;
mod tool;
mod tool_arguments;
mod typed_tool;
mod verifier;
mod workspace;

pub use agent::{Agent, Episode};
pub use command_group::{CommandGroup, OverlayChanges, WorkspaceCopy};
pub(crate) use committer::CommitOrder;
pub use committer::{BranchMove, Commit, CommitContext, Committer, GitBranch};
pub use compactor::{CompactContext, Compactor};
pub use environment::{Access, Command, Environment, Exit, Output, Process, Sweep};
pub use executor::{Executor, StepContext};
pub use hook::{Edit, Hook, HookContext, Moment, Ruling};
pub use model::{Completion, Layered, Middleware, Model, ModelRequest, StopReason};
pub use notifier::Notifier;
pub use planner::{PlanContext, Planner};
pub use store::{ContextStore, Lease, Mail, RunEntry};
pub use ticker::Ticker;
pub use tool::{Tool, ToolContext, ToolError, ToolErrorKind, ToolOutput, ToolSpec};
pub use typed_tool::{OwnedToolContext, TypedTool, WithContext};
pub(crate) use verifier::{DiffSource, Subject};
pub use verifier::{NoVerifier, Verifier, VerifyContext};
pub use workspace::{Guard, RestoreRequest, Scan, ScanRequest, Tenancy, Workspace};

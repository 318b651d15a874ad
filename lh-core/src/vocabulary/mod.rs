//! The values that the engine and its plugins exchange.

mod budget;
mod caveat;
mod contract;
mod diff;
pub(crate) mod goal;
mod ids;
mod message;
mod paths;
mod plan;
mod policy;
mod status;
mod step;
mod text;
mod tool_names;
mod unheld;
mod usage;
mod verdict;

pub use budget::Budget;
pub use caveat::{Caveat, CaveatKind};
pub use contract::{Amendment, Contract, Requirement, Source};
pub use diff::{Change, ChangeKind, Diff, DiffSummary, LeftOut};
pub use goal::Goal;
pub use ids::{BlobId, RunId, SnapshotId};
pub use message::{Author, Image, Message, Part, ToolCall, ToolResult};
pub use paths::PathSet;
pub use plan::{Claim, Decision, Service};
pub use policy::{Backoff, Policy};
pub use status::{Role, Status};
pub use step::{Routine, Step};
pub use text::{Text, excerpt, untrusted};
pub use tool_names::ToolFolder;
pub use unheld::{UnheldChange, UnheldUndo, UnheldUndone};
pub use usage::Usage;
pub use verdict::{CheckResult, Defect, DefectKind, Outcome, Scope, Verdict};

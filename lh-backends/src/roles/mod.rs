//! A planner and an executor, each played by any [`Agent`](lh_core::Agent).
//!
//! ```
//! use lh_backends::roles::AgentPlanner;
//! use lh_core::testing::{Fixture, ScriptedAgent};
//! use lh_core::{Decision, Planner};
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let planner = AgentPlanner::new(ScriptedAgent::replying([r#"{"action": "done"}"#]));
//! let decision = planner.plan(&Fixture::new("Port the parser").plan_context()).await?;
//! assert_eq!(decision, Decision::Done);
//! # Ok::<(), lh_core::Error>(())
//! # })?;
//! # Ok::<(), lh_core::Error>(())
//! ```

mod by_kind;
mod decomposer;
mod executor;
mod list;
mod optional;
mod options;
mod planner;
mod replies;
mod skills;

pub use by_kind::ByKind;
pub use decomposer::Decomposer;
pub use executor::AgentExecutor;
pub use list::AgentList;
pub use options::StepOption;
pub use planner::AgentPlanner;
pub use skills::Skills;

//! Drives Longhorizon's runs on [Temporal](https://temporal.io), so that they survive the loss of a
//! machine.
//!
//! Each run is a workflow, and each of its actions an activity that calls
//! [`Driver::step`](lh_core::Driver::step). So the loop is the one that runs on tokio, and the ledger
//! stays the only source of a run's state: Temporal's history holds ids and counts alone.
//!
//! ```no_run
//! # use lh_core::*;
//! # async fn example<P, E, V, S>(store: S, harness: Harness<P, E, V, S>) -> Result<()>
//! # where P: Planner + 'static, E: Executor + 'static, V: Verifier + 'static, S: ContextStore + 'static {
//! let fleet = lh_temporal::Fleet::builder("localhost:7233").connect(store).await?;
//!
//! // From anywhere:
//! let run = fleet.start(&harness, "Port the parser").await?;
//!
//! // On each worker, which makes a harness for each run that it takes:
//! let harness_for = move |_: Setup| std::future::ready(Ok(harness.clone()));
//! fleet.work(harness_for, std::future::pending()).await?;
//! # Ok(()) }
//! ```

mod activities;
mod fleet;
mod parking;
mod remote;
mod worker;
mod workflow;

pub use fleet::{Fleet, FleetBuilder};
pub use remote::RemoteRun;

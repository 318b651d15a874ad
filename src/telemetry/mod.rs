//! Sends runs to other tools: traces to a collector, and trajectories for fine-tuning or for
//! a benchmark.
//!
//! All are made from the ledger, so they work on any run, live or long over. Secrets are redacted.

mod atif;
mod otlp;
mod spans;
mod trajectories;

pub use atif::atif;
pub use otlp::Otlp;
pub(crate) use otlp::traces_url;
pub use trajectories::trajectories;

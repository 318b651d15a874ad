//! A kit for testing plugins without a model, a key or an engine.
//!
//! Its functions panic when an expectation fails, as assertions do.
#![expect(clippy::expect_used, reason = "a failed expectation is how the kit fails a test")]

mod conformance;
mod fixture;
mod scripted;

pub use conformance::{sample_ledger, store_conformance};
pub use fixture::Fixture;
pub use scripted::{ScriptedAgent, ScriptedModel, SeenEpisode, SeenRequest};

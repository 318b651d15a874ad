//! Verifiers for Longhorizon, and ways to combine them.
//!
//! | Verifier | Passes when |
//! |---|---|
//! | [`CommandVerifier`] | a shell command exits 0 |
//! | [`FileVerifier`] | a file exists, is absent, or holds the right text |
//! | `SchemaVerifier` (feature `schema`, or `schema-verifier` in `longhorizon`) | a JSON file fits a JSON Schema |
//! | `HttpVerifier` (feature `http`, or `http-verifier` in `longhorizon`) | a URL answers with the right status and body |
//! | [`from_fn`], [`from_async_fn`] | a closure says so |
//! | [`Auditor`] | an agent has examined the work and found it done |
//!
//! [`integrity::Integrity`] and [`Drift`] only object: they pass nothing by themselves.
//!
//! The auditor judges steps, the goal and amendments. The others judge the goal, unless
//! [`for_scopes`](VerifierExt::for_scopes) says otherwise. Join them with [`VerifierExt`] or a
//! [`Quorum`], cheapest first:
//!
//! ```
//! use lh_core::{Agent, Verifier};
//! use lh_verify::{Auditor, CommandVerifier, FileVerifier, VerifierExt};
//!
//! fn verifier(agent: impl Agent) -> impl Verifier {
//!     FileVerifier::contains("CHANGELOG.md", "## 2.0")
//!         .and(CommandVerifier::new("cargo test"))
//!         .and(Auditor::new(agent))
//! }
//! ```

mod auditor;
mod closure;
mod combine;
mod command;
mod content;
mod file;
#[cfg(feature = "http")]
mod http;
pub mod integrity;
#[cfg(feature = "schema")]
mod schema;
mod standby;

pub use auditor::{Auditor, Drift};
pub use closure::{FnVerifier, from_async_fn, from_fn};
pub use combine::{And, AtMilestones, ForScopes, Or, Quorum, VerifierExt};
pub use command::CommandVerifier;
pub use file::FileVerifier;
#[cfg(feature = "http")]
pub use http::HttpVerifier;
#[cfg(feature = "schema")]
pub use schema::SchemaVerifier;
pub use standby::Standby;

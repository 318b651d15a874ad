//! Keeps an AI agent working, for hours if need be, until a goal is *verified* done.
//!
//! The task's state lives in a ledger, outside any context window. Each step gets a fresh context,
//! and only independent verification changes what the run believes.
//!
//! ```no_run
//! use longhorizon::{Goal, Home, Settings};
//!
//! # async fn example() -> longhorizon::Result<()> {
//! let settings = Settings::new("deepseek:deepseek-v4-pro".parse()?);
//! let harness = settings.harness("./app", &Home::locate()?).await?;
//! let report = harness.run(Goal::new("Port the parser").check("cargo test")).await?;
//! # Ok(()) }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | get a ready harness from agent SPECs | [`Settings`] |
//! | start from a preset, and swap some parts | [`Preset::builder`] and [`Home::equip`] |
//! | assemble every part | [`Harness::builder`] |
//! | write a part | [`Planner`], [`Executor`], [`Verifier`], [`ContextStore`], [`Tool`] |

pub mod eval;
pub mod evolve;
mod files;
mod gc;
mod home;
pub mod lessons;
mod own_logs;
mod presets;
mod programs;
mod redact;
mod rounds;
mod settings;
mod spec;
pub mod telemetry;
mod text_file;
mod toml_text;
mod workflow;

pub use gc::{Gc, GcReport};
pub use home::Home;
#[doc(inline)]
pub use lh_backends::{Effort, Price, api, cli, hooks, local, mcp, react, remedies, roles, tools};
#[doc(inline)]
pub use lh_core::*;
#[doc(inline)]
pub use lh_memory::{compaction, snapshots, sqlite, transcripts};
#[doc(inline)]
pub use lh_verify as verify;
pub use presets::{Preset, PresetBuilder, PresetHarness};
pub use programs::find_program;
pub use settings::*;
pub use spec::AgentSpec;
pub use text_file::read_text;
pub use workflow::Workflow;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct ReadmeExamples;

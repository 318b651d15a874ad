//! Keeps an AI agent working, for hours if need be, until a goal is *verified* done.
//!
//! The task's state lives in a ledger, outside any context window. Each step gets a fresh context,
//! and only independent verification changes what the run believes.
//!
//! ```no_run
//! use longhorizon::cli::{Cli, CliAgent};
//! use longhorizon::{Goal, Home, Preset, local::Local};
//!
//! # async fn example() -> longhorizon::Result<()> {
//! let builder = Preset::Audit.builder(CliAgent::new(Cli::Codex));
//! let harness = Home::locate()?.equip(builder, "./app", Local::new()).await?.build();
//! let report = harness.run(Goal::new("Port the parser").check("cargo test")).await?;
//! # Ok(()) }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | get a ready harness from agent SPECs | `Settings`, in the feature `settings` |
//! | read `lh.toml` files as `lh` does, and find an agent | `SettingsSources` and `Detector`, likewise |
//! | find, start, resume or bisect a run | [`runs`] |
//! | get verified work as commits on a branch | `git`, likewise |
//! | start from a preset, and swap some parts | [`Preset::builder`] and [`Home::equip`] |
//! | assemble every part | [`Harness::builder`] |
//! | watch, steer or stop a run | [`Harness::start`] and [`RunHandle`] |
//! | wait for something, or improve a number | [`Wait`], [`Job`] and [`Objective`] |
//! | serve many runs, and shut down cleanly | [`Goal::with_id`], [`RunPool`] and [`Runs`] |
//! | write a part | [`Planner`], [`Executor`], [`Verifier`], [`ContextStore`], [`Tool`] |
//!
//! Where an example imports from `lh_core`, `lh_backends` or `lh_memory`, write `longhorizon`. For
//! `lh_verify`, write `longhorizon::verify`.
//!
//! | Feature | Adds |
//! |---|---|
//! | `api` (default) | Model APIs over HTTP |
//! | `a2a` | Agents on other servers, over the Agent2Agent protocol |
//! | `acp` | Agent Client Protocol agents. It turns on serde_json's `preserve_order` for the whole build |
//! | `documents` | Reading PDF, Word, PowerPoint and spreadsheet files |
//! | `mcp` | The tools of MCP servers |
//! | `web` | Fetching pages, downloading files and searching the web |
//! | `settings` | All of those, `Settings`, plan files, `git`, `eval`, `evolve`, `guard`, `made_tools` and `telemetry` |
//! | `a2a-server`, `mcp-server` | `settings`, and `interop`: a harness that other agents can call |
//! | `http-verifier`, `schema-verifier` | Verifiers that ask a server, or hold a file to a JSON Schema |
//! | `typed-results` | Goals that declare the type of their result |
//! | `postgres` | The Postgres store |
//! | `testing` | Scripted plugins, context fixtures and the store conformance suite |

mod home;
mod learning;
mod notify;
mod own_logs;
mod presets;
mod redact;
mod reserve;
pub mod runs;

pub use home::Home;
#[cfg(feature = "settings")]
#[doc(inline)]
pub use learning::evolve;
#[doc(inline)]
pub use learning::lessons;
#[cfg(feature = "settings")]
#[doc(inline)]
pub use learning::made_tools;
#[cfg(feature = "api")]
#[doc(inline)]
pub use lh_backends::api;
#[cfg(feature = "mcp")]
#[doc(inline)]
pub use lh_backends::mcp;
#[doc(inline)]
pub use lh_backends::{Effort, Price, cli, hooks, local, react, remedies, roles, tools};
#[doc(inline)]
pub use lh_core::*;
#[cfg(feature = "postgres")]
#[doc(inline)]
pub use lh_memory::postgres;
#[doc(inline)]
pub use lh_memory::{compaction, snapshots, sqlite, transcripts};
#[doc(inline)]
pub use lh_verify as verify;
pub use notify::CommandNotifier;
pub use presets::{Preset, PresetBuilder, PresetHarness};
pub use runs::gc::{Gc, GcReport, KeptWorktree};

#[cfg(feature = "settings")]
pub mod eval;
#[cfg(feature = "settings")]
mod files;
#[cfg(feature = "settings")]
pub mod git;
#[cfg(feature = "settings")]
pub mod guard;
#[cfg(any(feature = "a2a-server", feature = "mcp-server"))]
pub mod interop;
#[cfg(feature = "settings")]
mod one_call;
#[cfg(feature = "settings")]
mod score_scripts;
#[cfg(feature = "settings")]
mod settings;
#[cfg(feature = "settings")]
pub mod telemetry;
#[cfg(feature = "settings")]
mod text_file;
#[cfg(feature = "settings")]
mod toml_text;
#[cfg(feature = "settings")]
mod workflow;

#[cfg(feature = "settings")]
pub use {
    score_scripts::score_scripts,
    settings::*,
    text_file::read_text,
    workflow::{PlanTicker, Workflow},
};

#[cfg(doctest)]
#[doc = include_str!("README.md")]
struct ReadmeExamples;

//! Agents that are other programs.

#[cfg(feature = "acp")]
mod acp;
mod command;
mod driver;
mod fault;
mod history;
mod known;
mod lines;
mod meter;
mod reset;
mod schemas;

#[cfg(feature = "acp")]
pub use acp::AcpAgent;
pub use command::CommandAgent;
pub use known::{Cli, CliAgent};

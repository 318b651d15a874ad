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
#[cfg(feature = "a2a")]
mod remote;
mod reset;
mod schemas;

#[cfg(feature = "acp")]
pub use acp::AcpAgent;
pub use command::CommandAgent;
pub use known::{Cli, CliAgent};
#[cfg(feature = "a2a")]
pub use remote::A2aAgent;

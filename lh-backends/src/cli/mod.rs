//! Agents that are other programs.

mod command;
mod driver;
mod history;
mod lines;

pub use command::CommandAgent;

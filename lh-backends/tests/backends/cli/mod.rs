//! Agents that are other programs, played by shell scripts.

#[cfg(feature = "acp")]
mod acp;
mod command;
mod history;
mod known;

use lh_backends::cli::CommandAgent;
use lh_core::testing::Fixture;
use lh_core::{Agent, Episode, Result, Role};

async fn execute(agent: &CommandAgent, fixture: &Fixture) -> Result<String> {
    agent.run(&Episode::new(fixture.call(Role::Executor), "Work.", "Now.")).await
}

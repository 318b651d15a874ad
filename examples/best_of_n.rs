//! Three attempts at once, each in its own copy of the workspace. The one that passes is kept.
//! The agent is scripted, and gets it right one time in three.
//!
//! ```toml
//! longhorizon = { version = "0.2", features = ["testing"] }
//! tempfile = "3"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use std::sync::atomic::{AtomicU32, Ordering};

use longhorizon::local::Local;
use longhorizon::remedies::BestOf;
use longhorizon::roles::AgentExecutor;
use longhorizon::testing::ScriptedAgent;
use longhorizon::{Goal, Home, Preset, Report, Result};

#[tokio::main]
async fn main() -> Result<()> {
    let report = run().await?;
    println!("With a scripted agent: {} after {} round", report.status(), report.rounds());
    println!("Spent {}; on discarded work, {}", report.usage(), report.discarded_usage());
    Ok(())
}

pub(crate) async fn run() -> Result<Report> {
    let guess = AtomicU32::new(40);
    let agent = ScriptedAgent::new(move |episode| {
        let answer = guess.fetch_add(1, Ordering::SeqCst).to_string();
        std::fs::write(episode.folder()?.join("answer.txt"), answer)?;
        Ok("This is surely right.".into())
    });
    let builder = Preset::Retry.builder(agent.clone());
    let builder = builder.executor(BestOf::new(AgentExecutor::new(agent), 3));

    let (state, work) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let harness = Home::at(state.path())?.equip(builder, work.path(), Local::new()).await?.build();
    harness
        .run(Goal::new("Write six times seven in answer.txt").check("grep -x 42 answer.txt"))
        .await
}

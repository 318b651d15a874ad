//! A fixed workflow of commands and a closure. Only the broken step costs an agent, which is
//! scripted here.
//!
//! ```toml
//! longhorizon = { version = "0.2", features = ["settings", "testing"] }
//! tempfile = "3"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use longhorizon::local::Local;
use longhorizon::remedies::Routines;
use longhorizon::roles::AgentExecutor;
use longhorizon::testing::ScriptedAgent;
use longhorizon::{Goal, Harness, Home, Report, Result, Routine, Step, Workflow};

#[tokio::main]
async fn main() -> Result<()> {
    let report = run().await?;
    let (rounds, calls) = (report.rounds(), report.usage().calls());
    println!("{} after {rounds} steps, with {calls} call to a scripted agent", report.status());
    Ok(())
}

pub(crate) async fn run() -> Result<Report> {
    let workflow = Workflow::new([
        Step::command("printf 'pear\\napple\\n' > fruit.txt").with_check("test -s fruit.txt"),
        Step::command("sort fruits.txt > sorted.txt").with_check("test -s sorted.txt"),
        Step::new("Count the fruit").with_routine(Routine::Function("count".into())),
    ]);
    let agent = ScriptedAgent::new(|episode| {
        std::fs::write(episode.folder()?.join("sorted.txt"), "apple\npear\n")?;
        Ok("The command misspelt fruit.txt.".into())
    });
    let executor = Routines::new(AgentExecutor::new(agent)).with_function("count", |cx| {
        let count = std::fs::read_to_string(cx.folder()?.join("sorted.txt"))?.lines().count();
        std::fs::write(cx.folder()?.join("count.txt"), count.to_string())?;
        Ok(format!("counted {count}"))
    });

    let (state, work) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let builder = Harness::builder().planner(workflow).executor(executor);
    let harness = Home::at(state.path())?.equip(builder, work.path(), Local::new()).await?.build();
    harness.run(Goal::new("Count the fruit").check("grep -x 2 count.txt")).await
}

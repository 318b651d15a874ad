//! A goal that returns a struct. The agent is scripted, and its first reply does not fit.
//!
//! ```toml
//! longhorizon = { version = "0.2", features = ["testing", "typed-results"] }
//! schemars = "1"
//! serde = { version = "1", features = ["derive"] }
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use longhorizon::testing::ScriptedAgent;
use longhorizon::{Goal, Preset, Result, Verdict, verify};

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Invoice {
    pub(crate) cents: u32,
}

#[tokio::main]
async fn main() -> Result<()> {
    println!("{:?}", run().await?);
    Ok(())
}

pub(crate) async fn run() -> Result<Invoice> {
    let agent = ScriptedAgent::replying([r#"{"cents": "12.50"}"#, r#"{"cents": 1250}"#]);
    let adds_up = verify::from_fn(|cx| match cx.result::<Invoice>()?.cents {
        1250 => Ok(Verdict::pass("the items add up to that")),
        cents => Ok(Verdict::fail(format!("the items do not add up to {cents}"))),
    });
    let harness = Preset::Retry.builder(agent).verifier(adds_up).build();
    let goal = Goal::new("Total this invoice: tea 4.00, cake 8.50").returning::<Invoice>();
    harness.run(goal).await?.result()
}

//! A tool of your own, whose schema comes from its argument type. The model here is scripted.
//!
//! ```toml
//! longhorizon = { version = "0.2", features = ["testing"] }
//! schemars = "1"
//! serde = { version = "1", features = ["derive"] }
//! serde_json = "1"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use std::collections::HashMap;
use std::sync::Arc;

use longhorizon::react::ReactAgent;
use longhorizon::testing::ScriptedModel;
use longhorizon::verify::from_async_fn;
use longhorizon::{Preset, Report, Result, ToolError, ToolErrorKind, TypedTool, Verdict};
use serde_json::json;
use tokio::sync::Mutex;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Assign {
    /// The ticket's number.
    ticket: u32,
    /// The team that is to handle it.
    team: String,
}

const TEAMS: [&str; 2] = ["billing", "shipping"];

#[tokio::main]
async fn main() -> Result<()> {
    let report = run().await?;
    println!("With a scripted model: {} after {} round", report.status(), report.rounds());
    Ok(())
}

pub(crate) async fn run() -> Result<Report> {
    let tickets = Arc::new(Mutex::new(HashMap::new()));

    let desk = tickets.clone();
    let assign =
        TypedTool::new("assign", "Assigns a ticket to a team", move |Assign { ticket, team }| {
            let desk = desk.clone();
            async move {
                if !TEAMS.contains(&team.as_str()) {
                    let error =
                        ToolError::new(ToolErrorKind::NotFound, format!("there is no team {team}"));
                    return Err(error.with_hint(format!("the teams are {}", TEAMS.join(" and "))));
                }
                desk.lock().await.insert(ticket, team);
                Ok("assigned".into())
            }
        });

    let is_with_billing = from_async_fn(async move |_| {
        Ok(match tickets.lock().await.get(&7).map(String::as_str) {
            Some("billing") => Verdict::pass("ticket 7 is with billing"),
            other => Verdict::fail(format!("ticket 7 is with {}", other.unwrap_or("nobody"))),
        })
    });

    let model = ScriptedModel::new()
        .call("assign", json!({ "ticket": 7, "team": "finance" }))
        .call("assign", json!({ "ticket": 7, "team": "billing" }))
        .say("Assigned to billing.");
    let harness = Preset::Retry
        .builder(ReactAgent::new(model).with_tool(assign))
        .verifier(is_with_billing)
        .build();
    harness.run("Ticket 7 asks for a refund: assign it to the right team").await
}

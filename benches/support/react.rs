//! One long episode of a stub model that calls a no-op tool at every turn.

use longhorizon::react::ReactAgent;
use longhorizon::{
    Author, Completion, Message, Model, ModelRequest, Part, Preset, Result, ToolCall, TypedTool,
    async_trait,
};
use serde_json::json;

pub(crate) const TURNS: u32 = 1000;

struct Stub;

#[async_trait]
impl Model for Stub {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        let turn = request.messages().len() / 2;
        if turn == TURNS as usize {
            return Ok(Completion::new(Message::assistant("done")));
        }
        let call = ToolCall::new(format!("call-{turn}"), "probe", json!({ "route": turn }));
        Ok(Completion::new(Message::new(Author::Assistant, [Part::ToolCall(call)])))
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Probe {
    route: u32,
}

/// Plays the episode inside a whole run, so that each call is charged and traced.
pub(crate) async fn episode() -> Result<()> {
    let probe = TypedTool::new("probe", "Probes a route", async |Probe { route }| {
        Ok(format!(
            "The handler for route {route:08} answers with status 200 and the expected document."
        )
        .into())
    });
    let agent = ReactAgent::new(Stub).with_tool(probe).with_max_turns(TURNS + 1);
    let budget = longhorizon::Budget::default().with_tokens(None);
    let report = Preset::Direct.builder(agent).budget(budget).build().run("Probe").await?;
    assert_eq!(report.usage().calls(), u64::from(TURNS) + 1);
    Ok(())
}

//! rig-agent's time for a turn in which a stub model calls one tool that does nothing.

use std::convert::Infallible;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rig_agent::AgentBuilder;
use rig_agent::core::completion::{AssistantContent, CompletionRequest, CompletionResponse, Usage};
use rig_agent::core::driver::{Exchange, Model, Opened, Opening, Transport};
use rig_agent::core::message::{Origin, ToolCall, ToolFunction, ToolName};
use rig_agent::core::test_utils::{MOCK_API, MOCK_PROVIDER, MockFrame, MockScript};
use rig_agent::tool::{Tool, ToolContext};
use serde_json::{Value, json};

const TURNS: usize = 1000;
/// How many turns count as near turn 100, or near turn 1,000.
const WINDOW: usize = 21;

/// Notes when each call came. Rig's own mock keeps every request, a cost that real use lacks.
#[derive(Clone, Default)]
struct Stub(Arc<Mutex<Vec<Instant>>>);

impl Transport<MockScript> for Stub {
    fn send(&self, _: CompletionRequest, _: Exchange) -> Opening<MockFrame> {
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.push(Instant::now());
        let content = if calls.len() > TURNS {
            AssistantContent::text("Done.")
        } else {
            let name = ToolName::new(Probe::NAME).expect("the name is valid");
            let id = format!("call-{}", calls.len());
            AssistantContent::ToolCall(ToolCall::from_wire(id, ToolFunction::new(name, json!({}))))
        };
        let origin = Origin::new(MOCK_API, MOCK_PROVIDER, "");
        let reply = CompletionResponse::new(vec![content], Usage::default(), origin, Value::Null);
        let frame = MockFrame::Response(Box::new(reply));
        Opening::ready(Opened::new(futures::stream::iter([Ok(frame)])))
    }
}

struct Probe;

impl Tool for Probe {
    const NAME: &'static str = "probe";
    type Args = Value;
    type Error = Infallible;
    type Output = &'static str;

    fn description(&self) -> String {
        "Does nothing".to_owned()
    }

    fn parameters(&self) -> Value {
        json!({ "type": "object", "properties": {} })
    }

    async fn call(&self, _: &mut ToolContext, _: Value) -> Result<Self::Output, Infallible> {
        Ok("The handler for route 00000001 answers with status 200 and the expected content.")
    }
}

fn median_nanos(turns: &[Duration]) -> u128 {
    let mut sorted = turns.to_vec();
    sorted.sort();
    sorted[sorted.len() / 2].as_nanos()
}

fn main() -> Result<(), Box<dyn Error>> {
    let stub = Stub::default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let response = runtime.block_on(async {
        let model = Model::new(MockScript::default(), stub.clone());
        let agent = AgentBuilder::new(model).tool(Probe).build();
        agent.prompt("Keep going").max_turns(TURNS + 1).await
    })?;
    let results = serde_json::to_string(response.messages())?.matches("status 200").count();
    assert_eq!(results, TURNS, "every turn runs the tool");

    let calls = stub.0.lock().unwrap_or_else(PoisonError::into_inner);
    let turns: Vec<_> = calls.windows(2).map(|pair| pair[1] - pair[0]).collect();
    println!("rig/turn\t{}", turns.iter().sum::<Duration>().as_nanos() / TURNS as u128);
    println!("rig/turn/at-100\t{}", median_nanos(&turns[100 - WINDOW / 2..][..WINDOW]));
    println!("rig/turn/at-1000\t{}", median_nanos(&turns[TURNS - WINDOW..]));
    Ok(())
}

//! The ReAct agent, driven by scripted models.

mod actions;
mod calls;
mod endings;
mod faults;
mod results;

use std::sync::{Arc, Mutex};

use lh_backends::react::ReactAgent;
use lh_core::testing::{Fixture, ScriptedModel};
use lh_core::{
    Agent, Author, Completion, Episode, Message, Part, Result, Role, StopReason, Tool, ToolCall,
    ToolContext, ToolError, ToolOutput, ToolResult, ToolSpec, async_trait,
};
use serde_json::{Value, json};

/// A tool that gives back its `text`, and keeps the arguments of each run.
#[derive(Clone)]
struct Echo {
    spec: ToolSpec,
    runs: Arc<Mutex<Vec<Value>>>,
}

impl Echo {
    fn new() -> Self {
        let properties = json!({ "text": { "type": "string" } });
        Self::named(
            "echo",
            json!({ "type": "object", "properties": properties, "required": ["text"] }),
        )
    }

    fn named(name: &str, schema: Value) -> Self {
        let spec = ToolSpec::from_schema(name, "Say it back. Nothing else happens.", schema);
        Self { spec, runs: Arc::default() }
    }

    fn runs(&self) -> Vec<Value> {
        self.runs.lock().unwrap().clone()
    }
}

#[async_trait]
impl Tool for Echo {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, _: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        self.runs.lock().unwrap().push(args.clone());
        let text = args["text"].as_str().unwrap_or_default();
        assert_ne!(text, "panic", "as asked");
        match text.strip_prefix("fail:") {
            Some(message) => Err(ToolError::new(lh_core::ToolErrorKind::Failed, message)),
            None => Ok(text.into()),
        }
    }
}

fn text(text: &str) -> Value {
    json!({ "text": text })
}

fn agent(model: &ScriptedModel) -> ReactAgent<ScriptedModel> {
    ReactAgent::new(model.clone()).with_tool(Echo::new())
}

fn calling(calls: impl IntoIterator<Item = ToolCall>) -> Completion {
    Completion::new(Message::new(Author::Assistant, calls.into_iter().map(Part::ToolCall)))
}

fn stopped(text: &str, stop: StopReason) -> Result<Completion> {
    Ok(Completion::new(Message::assistant(text)).with_stop(stop))
}

async fn run_as(role: Role, agent: &impl Agent, fixture: &Fixture) -> Result<String> {
    agent.run(&Episode::new(fixture.call(role), "Rules.", "Task.")).await
}

async fn execute(agent: &impl Agent) -> Result<String> {
    run_as(Role::Executor, agent, &Fixture::new("goal")).await
}

fn verdict_schema() -> Value {
    json!({ "type": "object", "properties": { "verdict": { "type": "string" } } })
}

async fn audit(agent: &impl Agent) -> Result<String> {
    let (fixture, schema) = (Fixture::new("goal"), verdict_schema());
    let episode = Episode::new(fixture.call(Role::Auditor), "Rules.", "Task.");
    agent.run(&episode.with_schema(&schema)).await
}

fn last_messages(model: &ScriptedModel) -> Vec<Message> {
    model.seen().pop().unwrap().messages
}

/// Every tool result in the model's last request.
fn results(model: &ScriptedModel) -> Vec<ToolResult> {
    let parts = last_messages(model).into_iter().flat_map(|message| message.parts().to_vec());
    parts.filter_map(|part| if let Part::ToolResult(it) = part { Some(it) } else { None }).collect()
}

/// The kind of error in a result, or `ok`.
fn kind(result: &ToolResult) -> String {
    if !result.is_error() {
        return "ok".to_owned();
    }
    serde_json::from_str::<Value>(&result.text()).unwrap()["error"].as_str().unwrap().to_owned()
}

//! The rules of Chat Completions, and short ways to script it.

use lh_backends::api::{ApiModel, ApiModelBuilder, Provider};
use lh_core::{Author, Completion, Message, Model, ModelRequest, Part, Result, ToolCall, ToolSpec};
use serde_json::{Value, json};

use super::server::{Reply, Request, Server};
use super::vendors;

pub(super) const KEY: &str = "sk-test-4f9a1c7e2b8d6035";
pub(super) const CHAT_PROVIDERS: [Provider; 12] = {
    use Provider::*;
    [DeepSeek, Qwen, Glm, OpenRouter, Ollama, Vllm, LlamaCpp, Compat, Kimi, Xai, Groq, LmStudio]
};
pub(super) const DONE: &str = "data: [DONE]\n\n";

fn rules(request: &Request) -> Result<(), String> {
    let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(rule.to_owned()) };
    let body = &request.body;
    require(request.target.split('?').next() == Some("/v1/chat/completions"), "wrong path")?;
    require(body["model"].is_string() && body["stream"] == true, "no model, or no stream")?;
    require(body["tools"] != json!([]), "an empty list of tools")?;
    let mut open = Vec::new();
    for (position, message) in body["messages"].as_array().ok_or("no messages")?.iter().enumerate()
    {
        require(message["role"] != "system" || position == 0, "a late system message")?;
        require(!message["content"].is_null(), "null content")?;
        if message["role"] == "tool" {
            let call = open.iter().position(|id| *id == &message["tool_call_id"]);
            open.remove(call.ok_or("a result without a call")?);
            let text = message["content"].as_str().or(message["content"][0]["text"].as_str());
            require(text.is_some_and(|text| !text.is_empty()), "no text")?;
        } else {
            require(open.is_empty(), "calls must be followed by tool messages")?;
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let arguments =
                call["function"]["arguments"].as_str().ok_or("arguments not a string")?;
            serde_json::from_str::<Value>(arguments).map_err(|_| "arguments not JSON")?;
            open.push(&call["id"]);
        }
    }
    require(open.is_empty(), "a call without a result")
}

/// A server of all four dialects.
pub(super) async fn serve(replies: impl IntoIterator<Item = Reply>) -> Server {
    let by_path = |request: &Request, earlier: &[Request]| match request.target.as_str() {
        "/v1/responses" => vendors::responses(request, earlier),
        "/v1/messages" => vendors::anthropic(request, earlier),
        path if path.starts_with("/v1beta/models/") => vendors::gemini(request, earlier),
        _ => rules(request),
    };
    Server::start(by_path, replies).await
}

/// A builder that sees only `variables`.
pub(super) fn builder(provider: Provider, variables: &[(&str, &str)]) -> ApiModelBuilder {
    ApiModel::builder(provider, "m").variables(|wanted| {
        variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).to_owned())
    })
}

pub(super) fn settings(provider: Provider, server: &Server) -> ApiModelBuilder {
    builder(provider, &[(provider.key_variables()[0], KEY)]).base_url(server.url())
}

pub(super) fn model(provider: Provider, server: &Server) -> ApiModel {
    settings(provider, server).build().unwrap()
}

pub(super) fn data(event: Value) -> String {
    format!("data: {event}\n\n")
}

pub(super) fn delta(delta: Value) -> String {
    data(json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] }))
}

pub(super) fn text(text: &str) -> String {
    delta(json!({ "content": text }))
}

/// A piece of a tool call. Null stands for what the server leaves out.
pub(super) fn piece(
    index: impl Into<Value>,
    id: &str,
    name: &str,
    arguments: impl Into<Value>,
) -> String {
    let function = json!({ "name": name, "arguments": arguments.into() });
    delta(json!({ "tool_calls": [{ "index": index.into(), "id": id, "function": function }] }))
}

pub(super) fn finish(reason: &str) -> String {
    data(json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }] }))
}

pub(super) fn usage(input: u64, output: u64) -> String {
    data(json!({ "choices": [], "usage": { "prompt_tokens": input, "completion_tokens": output } }))
}

pub(super) fn says(answer: &str) -> Reply {
    Reply::stream([text(answer), finish("stop"), DONE.to_owned()])
}

pub(super) fn refuses(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({ "error": { "message": message, "code": null } }))
}

pub(super) fn call(id: &str, name: &str, arguments: Value) -> Part {
    Part::ToolCall(ToolCall::new(id, name, arguments))
}

pub(super) fn turn(parts: impl IntoIterator<Item = Part>) -> Completion {
    Completion::new(Message::new(Author::Assistant, parts))
}

pub(super) fn answer(text: &str) -> Completion {
    Completion::new(Message::assistant(text))
}

pub(super) fn tools() -> [ToolSpec; 1] {
    [ToolSpec::from_schema("shell", "Runs a command", json!({ "type": "object" }))]
}

pub(super) async fn ask(model: &ApiModel) -> Result<Completion> {
    model.complete(&ModelRequest::new("", &[Message::user("Hi")]).with_tools(&tools())).await
}

/// What a model of `provider` makes of `reply`.
pub(super) async fn outcome(provider: Provider, reply: Reply) -> Result<Completion> {
    let server = serve([reply]).await;
    ask(&model(provider, &server)).await
}

/// What a stream of `events`, properly ended, amounts to.
pub(super) async fn read(events: impl IntoIterator<Item = String>) -> Completion {
    let reply = Reply::stream(events.into_iter().chain([DONE.to_owned()]));
    outcome(Provider::Compat, reply).await.unwrap()
}

//! Writes a conversation as `messages`, with each call's result straight after it.

use lh_core::ToolCall;
use serde_json::{Value, json};

use super::reasoning::Reasoning;
use crate::api::dialect::Demands;
use crate::api::history::{Content, Entry, Said, arguments, data_url};

const STRICT_ID_LENGTH: usize = 9;

pub(super) fn write(system: &str, entries: Vec<Entry<'_>>, demands: Demands) -> Vec<Value> {
    let mut messages = Vec::new();
    if !system.is_empty() {
        messages.push(json!({ "role": "system", "content": system }));
    }
    for entry in entries {
        match entry {
            Entry::Assistant(said) => messages.push(assistant(&said, demands)),
            Entry::User(mut heard) => {
                heard.detach_images();
                messages.extend(heard.answers.iter().map(|answer| {
                    json!({ "role": "tool", "tool_call_id": id_of(answer.call, demands), "content": answer.text })
                }));
                if heard.content.is_empty() {
                    continue;
                }
                if demands.strict_turns && !heard.answers.is_empty() {
                    messages.push(assistant(&[Said::Text("Noted.", None)], demands));
                }
                messages.push(user(&heard.content));
            }
        }
    }
    messages
}

fn assistant(said: &[Said<'_>], demands: Demands) -> Value {
    let (mut texts, mut calls, mut thoughts) = (Vec::new(), Vec::new(), Vec::new());
    for said in said {
        match *said {
            Said::Text(text, _) => texts.push(text),
            Said::Call(call, _) => calls.push(tool_call(call, demands)),
            Said::Reasoning(kept) => thoughts.push(kept),
        }
    }
    let mut message = json!({ "role": "assistant", "content": texts.join("\n") });
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    if let Some(blank) = demands.blank_reasoning {
        message["reasoning_content"] = blank.into();
    }
    thoughts.into_iter().for_each(|kept| Reasoning::restore(kept, &mut message));
    message
}

/// Writes all that the user said as one message, since some templates insist on alternation.
fn user(content: &[Content<'_>]) -> Value {
    let parts = content.iter().map(|content| match content {
        Content::Text(text) => json!({ "type": "text", "text": text }),
        Content::Image(image) => {
            json!({ "type": "image_url", "image_url": { "url": data_url(image) } })
        }
    });
    let parts: Vec<_> = parts.collect();
    let texts: Option<Vec<_>> = parts.iter().map(|part| part["text"].as_str()).collect();
    let plain = texts.map(|texts| Value::from(texts.join("\n\n")));
    json!({ "role": "user", "content": plain.unwrap_or_else(|| parts.into()) })
}

fn tool_call(call: &ToolCall, demands: Demands) -> Value {
    let function = json!({ "name": call.name(), "arguments": arguments(call).to_string() });
    json!({ "id": id_of(call, demands), "type": "function", "function": function })
}

fn id_of(call: &ToolCall, demands: Demands) -> String {
    let id = call.id();
    let is_strict = id.len() == STRICT_ID_LENGTH && id.bytes().all(|it| it.is_ascii_alphanumeric());
    if is_strict || !demands.strict_turns {
        return id.to_owned();
    }
    format!("{:.STRICT_ID_LENGTH$}", blake3::hash(id.as_bytes()).to_hex().as_str())
}

/// Moves the user's first message, which has the goal, to the end of the system text.
pub(super) fn pin_task(messages: &mut Vec<Value>) {
    if messages.first().is_none_or(|first| first["role"] != "system") {
        messages.insert(0, json!({ "role": "system", "content": "" }));
    }
    if let [system, first, ..] = &mut messages[..]
        && first["role"] == "user"
        && let Some(task) = first["content"].as_str()
    {
        let rules = system["content"].as_str().unwrap_or_default();
        system["content"] = format!("{rules}\n\n{task}").trim_start().into();
        first["content"] = "Begin.".into();
    }
}

/// Asks for Claude's cache, up to the system text, the end, and the end of the request before.
pub(super) fn mark_for_cache(messages: &mut [Value]) {
    let last_turn = messages.iter().rposition(|message| message["role"] == "assistant");
    let system = messages.first().filter(|first| first["role"] == "system").map(|_| 0);
    let ends = [last_turn.and_then(|at| at.checked_sub(1)), messages.len().checked_sub(1)];
    for at in ends.into_iter().chain([system]).flatten() {
        let content = &mut messages[at]["content"];
        if content.as_str().is_some_and(|text| !text.is_empty()) {
            *content = json!([{ "type": "text", "text": content.take() }]);
        }
        if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
            last["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
}

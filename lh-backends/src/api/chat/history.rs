//! Writes a conversation as `messages`, with each call's result straight after it.

use lh_core::ToolCall;
use serde_json::{Value, json};

use super::reasoning::Reasoning;
use crate::api::Provider;
use crate::api::history::{Content, Entry, Said, arguments, data_url};

pub(super) fn write(provider: Provider, system: &str, entries: Vec<Entry<'_>>) -> Vec<Value> {
    let mut messages = Vec::new();
    if !system.is_empty() {
        messages.push(json!({ "role": "system", "content": system }));
    }
    for entry in entries {
        match entry {
            Entry::Assistant(said) => messages.push(assistant(provider, &said)),
            Entry::User(mut heard) => {
                heard.detach_images();
                messages.extend(heard.answers.iter().map(|answer| {
                    json!({ "role": "tool", "tool_call_id": answer.call.id(), "content": answer.text })
                }));
                messages.extend((!heard.content.is_empty()).then(|| user(&heard.content)));
            }
        }
    }
    messages
}

fn assistant(provider: Provider, said: &[Said<'_>]) -> Value {
    let (mut texts, mut calls, mut thoughts) = (Vec::new(), Vec::new(), Vec::new());
    for said in said {
        match *said {
            Said::Text(text, _) => texts.push(text),
            Said::Call(call, _) => calls.push(tool_call(call)),
            Said::Reasoning(kept) => thoughts.push(kept),
        }
    }
    let mut message = json!({ "role": "assistant", "content": texts.join("\n") });
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
        if provider == Provider::DeepSeek {
            // It wants the field on every turn with calls, even if nothing was thought.
            message["reasoning_content"] = "".into();
        }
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

fn tool_call(call: &ToolCall) -> Value {
    let function = json!({ "name": call.name(), "arguments": arguments(call).to_string() });
    json!({ "id": call.id(), "type": "function", "function": function })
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

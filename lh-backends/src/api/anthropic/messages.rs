//! Writes a conversation as `messages`.
//!
//! Anthropic binds a thinking block to all that came before it, and refuses the block once any of
//! that has changed, as it does in a compaction. So each block is kept with a digest of what it
//! followed, and goes back only while the digest still holds.

use lh_core::{Image, ModelRequest};
use serde_json::{Value, json};

use crate::api::history::{Content, Entry, Heard, Said, arguments, base64, portable_id};
use crate::json::items_of;

/// The keys of an opaque value.
pub(super) const BLOCK: &str = "block";
pub(super) const AFTER: &str = "after";

/// Adds the messages to a `body` that has its system text and tools. Returns the digest of it all.
pub(super) fn write(entries: Vec<Entry<'_>>, body: &mut Value) -> String {
    let mut prefix = Digest::default();
    prefix.add(&body["system"]);
    prefix.add(&body["tools"]);
    let messages = entries.into_iter().map(|entry| {
        let message = match entry {
            Entry::User(heard) => user(heard),
            Entry::Assistant(said) => assistant(said, &prefix.text()),
        };
        prefix.add(&message);
        message
    });
    body["messages"] = messages.collect();
    prefix.text()
}

fn user(heard: Heard<'_>) -> Value {
    let results = heard.answers.into_iter().map(|answer| {
        let images = answer.images.into_iter().map(image);
        let content: Value = [text(&answer.text)].into_iter().chain(images).collect();
        json!({
            "type": "tool_result",
            "tool_use_id": portable_id(answer.call),
            "content": content,
            "is_error": answer.is_error,
        })
    });
    let content = heard.content.into_iter().map(|content| match content {
        Content::Text(words) => text(&words),
        Content::Image(picture) => image(picture),
    });
    message("user", results.chain(content).collect())
}

fn assistant(said: Vec<Said<'_>>, prefix: &str) -> Value {
    let blocks = said.into_iter().filter_map(|said| match said {
        Said::Text(words, _) => Some(text(words)),
        Said::Call(call, _) => Some(json!({
            "type": "tool_use", "id": portable_id(call), "name": call.name(), "input": arguments(call),
        })),
        Said::Reasoning(kept) => kept.get(BLOCK).filter(|_| kept[AFTER] == prefix).cloned(),
    });
    message("assistant", blocks.collect())
}

fn message(role: &str, content: Value) -> Value {
    [("role", role.into()), ("content", content)].into_iter().collect()
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image(image: &Image) -> Value {
    let source =
        json!({ "type": "base64", "media_type": image.media_type(), "data": base64(image) });
    json!({ "type": "image", "source": source })
}

/// Marks the system text, the end, and the end of the request before: the cache looks back only
/// 20 blocks from a mark, and one turn may add more.
pub(super) fn mark_for_cache(request: ModelRequest<'_>, body: &mut Value) {
    let mark = |blocks: &mut Value| {
        if let Some(last) = blocks.as_array_mut().and_then(|blocks| blocks.last_mut()) {
            last["cache_control"] = json!({ "type": "ephemeral" });
        }
    };
    body.get_mut("system").into_iter().for_each(mark);
    // Writing costs extra, and a lone question is never read again.
    if request.messages().len() > 1 || !request.tools().is_empty() {
        let messages = body["messages"].as_array_mut().into_iter().flatten();
        messages.rev().step_by(2).take(2).for_each(|message| mark(&mut message["content"]));
    }
}

/// Whether tools are in use in a turn that does not open with thinking, as a budget demands.
pub(super) fn is_in_unthought_loop(body: &Value) -> bool {
    let messages = items_of(&body["messages"]);
    let opens_with = |message: &Value, end: &str| {
        message["content"][0]["type"].as_str().is_some_and(|kind| kind.ends_with(end))
    };
    let is_question =
        |message: &Value| message["role"] == "user" && !opens_with(message, "tool_result");
    let opening = messages.iter().rposition(is_question).and_then(|at| messages.get(at + 1));
    opening.is_some_and(|message| !opens_with(message, "thinking"))
}

#[derive(Default)]
struct Digest(blake3::Hasher);

impl Digest {
    fn add(&mut self, value: &Value) {
        self.0.update(value.to_string().as_bytes());
    }

    fn text(&self) -> String {
        format!("{:.32}", self.0.finalize().to_hex().as_str())
    }
}

//! One scripted turn, as each dialect streams it.

use lh_backends::api::Provider::{self, Anthropic, DeepSeek, Gemini, OpenAi};
use serde_json::{Value, json};

use super::chat::{DONE, data, delta, finish, piece, text};
use super::server::Reply;

pub(super) const DIALECTS: [Provider; 4] = [DeepSeek, OpenAi, Anthropic, Gemini];
/// Stands for whatever a dialect needs to have sent back.
pub(super) const SIGNATURE: &str = "c2lnbmVk";

/// A turn that thinks, and uses 10 input tokens, of which 6 are cached, and 4 output tokens.
#[derive(Clone, Copy, Default)]
pub(super) struct Turn<'a> {
    pub(super) text: &'a str,
    /// The arguments of each call to `shell`.
    pub(super) calls: &'a [&'a str],
    /// In the dialect's own word. By default the turn ends well.
    pub(super) stop: Option<&'a str>,
}

impl<'a> Turn<'a> {
    pub(super) fn saying(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }

    pub(super) fn calling(calls: &'a [&'a str]) -> Self {
        Self { calls, ..Self::default() }
    }

    pub(super) fn reply(self, provider: Provider) -> Reply {
        Reply::stream(self.events(provider))
    }

    pub(super) fn events(self, provider: Provider) -> Vec<String> {
        match provider {
            OpenAi => self.responses().into_iter().map(named).collect(),
            Anthropic => self.anthropic().into_iter().map(named).collect(),
            Gemini => self.gemini().into_iter().map(|it| format!("data: {it}\r\n\r\n")).collect(),
            _ => self.chat(),
        }
    }

    fn chat(self) -> Vec<String> {
        let mut events = vec![delta(json!({ "reasoning_content": SIGNATURE }))];
        events.extend(halves(self.text).map(text));
        for (n, arguments) in self.calls.iter().enumerate() {
            let [start, end] = halves(arguments);
            events.extend([piece(n, &format!("c{n}"), "shell", start), piece(n, "", "", end)]);
        }
        let usage =
            json!({ "prompt_tokens": 10, "prompt_cache_hit_tokens": 6, "completion_tokens": 4 });
        events
            .extend([data(json!({ "usage": usage })), finish(self.stop.unwrap_or("stop")) + DONE]);
        events
    }

    fn responses(self) -> Vec<Value> {
        let mut events =
            vec![json!({ "type": "response.created" }), json!({ "type": "keepalive" })];
        let mut items =
            vec![json!({ "type": "reasoning", "id": "rs", "encrypted_content": SIGNATURE })];
        if !self.text.is_empty() {
            let content = json!([{ "type": "output_text", "text": self.text }]);
            items.push(json!({ "type": "message", "id": "msg", "phase": "commentary", "content": content }));
        }
        items.extend(self.calls.iter().enumerate().map(|(n, arguments)| {
            json!({ "type": "function_call", "id": "fc", "call_id": format!("c{n}"), "name": "shell", "arguments": arguments })
        }));
        for (at, item) in items.into_iter().enumerate() {
            let event = |kind: &str, key: &str, value: Value| json!({ "type": format!("response.{kind}"), "output_index": at, key: value });
            events.push(event("output_item.added", "item", json!({ "type": item["type"] })));
            if item["type"] == "message" {
                events.extend(
                    halves(self.text).map(|it| event("output_text.delta", "delta", it.into())),
                );
            }
            events.push(event("output_item.done", "item", item));
        }
        let usage = json!({ "input_tokens": 10, "input_tokens_details": { "cached_tokens": 6 }, "output_tokens": 4 });
        let response =
            json!({ "output": [], "usage": usage, "incomplete_details": { "reason": self.stop } });
        let kind = self.stop.map_or("response.completed", |_| "response.incomplete");
        events.push(json!({ "type": kind, "response": response }));
        events
    }

    fn anthropic(self) -> Vec<Value> {
        let piece = |kind: &str, key: &str, piece: &str| json!({ "type": kind, key: piece });
        let thought = [
            piece("thinking_delta", "thinking", "hm"),
            piece("signature_delta", "signature", SIGNATURE),
        ];
        let mut blocks = vec![
            (json!({ "type": "thinking", "thinking": "" }), thought),
            (
                json!({ "type": "text", "text": "" }),
                halves(self.text).map(|it| piece("text_delta", "text", it)),
            ),
        ];
        blocks.extend(self.calls.iter().enumerate().map(|(n, arguments)| {
            let block =
                json!({ "type": "tool_use", "id": format!("c{n}"), "name": "shell", "input": {} });
            (block, halves(arguments).map(|it| piece("input_json_delta", "partial_json", it)))
        }));
        let usage = json!({ "input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 1 });
        let mut events = vec![
            json!({ "type": "message_start", "message": { "usage": usage } }),
            json!({ "type": "ping" }),
        ];
        for (at, (block, deltas)) in blocks.into_iter().enumerate() {
            events.push(
                json!({ "type": "content_block_start", "index": at, "content_block": block }),
            );
            events.extend(
                deltas.map(|it| json!({ "type": "content_block_delta", "index": at, "delta": it })),
            );
        }
        let delta = json!({ "stop_reason": self.stop.unwrap_or("end_turn") });
        events.push(
            json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": 4 } }),
        );
        events.push(json!({ "type": "message_stop" }));
        events
    }

    fn gemini(self) -> Vec<Value> {
        let mut parts = vec![json!({ "text": "hm", "thought": true })];
        parts.extend(halves(self.text).map(|it| json!({ "text": it })));
        parts.extend(self.calls.iter().map(|arguments| {
            let args = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            json!({ "functionCall": { "name": "shell", "args": args } })
        }));
        parts[if self.calls.is_empty() { 2 } else { 3 }]["thoughtSignature"] = SIGNATURE.into();
        let usage = json!({ "promptTokenCount": 10, "cachedContentTokenCount": 6, "candidatesTokenCount": 1, "thoughtsTokenCount": 3 });
        let end = json!({ "candidates": [{ "finishReason": self.stop.unwrap_or("STOP") }], "usageMetadata": usage });
        let events =
            parts.into_iter().map(|it| json!({ "candidates": [{ "content": { "parts": [it] } }] }));
        events.chain([end]).collect()
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn named(event: Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
}

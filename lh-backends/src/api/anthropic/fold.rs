//! Gathers the blocks of one message into a completion.

use std::collections::BTreeMap;

use lh_core::{Completion, StopReason, Usage};
use serde_json::{Value, json};

use super::messages::{AFTER, BLOCK};
use crate::api::dialect::Fold;
use crate::api::failure::Failure;
use crate::api::reply::{Count, Reply, parse_arguments};
use crate::json::{items_of, text_of};

pub(super) struct MessagesFold<'a> {
    reply: Reply<'a>,
    /// The digest of the request, to which this turn's thinking is bound.
    prefix: String,
    blocks: BTreeMap<u64, Value>,
    counts: Counts,
    stop_reason: String,
    has_ended: bool,
}

impl<'a> MessagesFold<'a> {
    pub(super) fn new(reply: Reply<'a>, prefix: String) -> Self {
        let (blocks, counts, stop_reason) = Default::default();
        Self { reply, prefix, blocks, counts, stop_reason, has_ended: false }
    }

    fn open(&mut self, index: u64, block: &Value) {
        if block.is_object() {
            text_of(&block["text"]).into_iter().for_each(|it| self.reply.request().stream_text(it));
            self.blocks.insert(index, block.clone());
        }
    }

    fn extend(&mut self, index: u64, delta: &Value) -> Result<(), Failure> {
        let block =
            self.blocks.get_mut(&index).ok_or_else(|| Failure::Garbled(delta.to_string()))?;
        let (from, to) = match delta["type"].as_str().unwrap_or_default() {
            "text_delta" => ("text", "text"),
            "thinking_delta" => ("thinking", "thinking"),
            "signature_delta" => ("signature", "signature"),
            "input_json_delta" => ("partial_json", "input"),
            _ => return Ok(()),
        };
        let Some(piece) = text_of(&delta[from]) else { return Ok(()) };
        match &mut block[to] {
            Value::String(known) => known.push_str(piece),
            placeholder => *placeholder = piece.into(),
        }
        if to == "text" {
            self.reply.request().stream_text(piece);
        }
        Ok(())
    }

    fn take_stop_reason(&mut self, holder: &Value) {
        if let Some(reason) = text_of(&holder["stop_reason"]) {
            self.stop_reason = reason.to_owned();
        }
    }

    fn stop(&self) -> Result<StopReason, Failure> {
        match self.stop_reason.as_str() {
            "model_context_window_exceeded" => Err(Failure::WindowFull),
            reason @ "schema_enforcement_failed" => Err(Failure::Abandoned(reason.to_owned())),
            "refusal" => Ok(StopReason::Refused),
            "max_tokens" | "pause_turn" => Ok(StopReason::Truncated),
            _ => Ok(StopReason::Finished),
        }
    }
}

impl Fold for MessagesFold<'_> {
    fn event(&mut self, event: &Value) -> Result<(), Failure> {
        let index = event["index"].as_u64().unwrap_or(0);
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.counts.take(&event["message"]["usage"]),
            "content_block_start" => self.open(index, &event["content_block"]),
            "content_block_delta" => self.extend(index, &event["delta"])?,
            "message_delta" => {
                self.take_stop_reason(&event["delta"]);
                self.counts.take(&event["usage"]);
            }
            "message_stop" => self.has_ended = true,
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, document: &Value) -> Result<(), Failure> {
        if !document["content"].is_array() {
            return Err(Failure::Foreign(document.to_string()));
        }
        (0..).zip(items_of(&document["content"])).for_each(|(at, block)| self.open(at, block));
        self.take_stop_reason(document);
        self.counts.take(&document["usage"]);
        Ok(())
    }

    fn is_whole(&self) -> bool {
        self.has_ended
    }

    fn is_over(&self) -> bool {
        self.has_ended
    }

    fn finish(self: Box<Self>) -> Result<Completion, Failure> {
        let stop = self.stop()?;
        let Self { mut reply, prefix, blocks, counts, .. } = *self;
        for block in blocks.into_values() {
            match block["type"].as_str().unwrap_or_default() {
                "text" => {
                    reply.text(text_of(&block["text"]).unwrap_or_default().into(), Value::Null)
                }
                "tool_use" => {
                    let id = reply.unique_id(text_of(&block["id"]));
                    let arguments = parse_arguments(&block["input"]);
                    reply.call(id, text_of(&block["name"]), arguments, Value::Null);
                }
                "thinking" | "redacted_thinking" => {
                    reply.keep(json!({ BLOCK: block, AFTER: prefix }))
                }
                _ => {}
            }
        }
        reply.finish(stop, counts.usage())
    }
}

#[derive(Default)]
struct Counts {
    fresh: Count,
    read: Count,
    written: Count,
    output: Count,
}

impl Counts {
    fn take(&mut self, usage: &Value) {
        self.fresh.take(&usage["input_tokens"]);
        self.read.take(&usage["cache_read_input_tokens"]);
        self.written.take(&usage["cache_creation_input_tokens"]);
        self.output.take(&usage["output_tokens"]);
    }

    fn usage(&self) -> Option<Usage> {
        // Here alone, `input_tokens` leaves out what the cache read and wrote.
        let input = self.fresh.0.saturating_add(self.read.0).saturating_add(self.written.0);
        let usage = Usage::measured(input, self.output.0);
        (input > 0).then(|| usage.with_cached(self.read.0).with_cache_writes(self.written.0))
    }
}

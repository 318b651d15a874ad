//! Gathers the partial responses of one stream into a completion.

use lh_core::{Completion, StopReason, Usage};
use serde_json::{Value, json};

use super::contents::{PIECES, SIGNATURE};
use crate::api::dialect::Fold;
use crate::api::failure::Failure;
use crate::api::reply::{Count, Reply, parse_arguments};
use crate::api::server_error::ServerError;
use crate::json::{items_of, merge, pick, text_of};

const REFUSALS: &[&str] =
    &["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE"];
const MISFIRES: &[&str] =
    &["MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "OTHER"];

pub(super) struct GeminiFold<'a> {
    reply: Reply<'a>,
    /// The parts of the text that is arriving. Only unsigned ones are merged.
    pieces: Vec<Value>,
    counts: Counts,
    finish_reason: Option<String>,
    is_blocked: bool,
}

impl<'a> GeminiFold<'a> {
    pub(super) fn new(reply: Reply<'a>) -> Self {
        let (pieces, counts) = Default::default();
        Self { reply, pieces, counts, finish_reason: None, is_blocked: false }
    }

    fn take(&mut self, part: &Value) {
        let is_signed = text_of(&part[SIGNATURE]).is_some();
        if let Some(call) = part.get("functionCall").filter(|call| call.is_object()) {
            self.end_text();
            let mut fields = pick(part, &[SIGNATURE]);
            merge(&mut fields, Some(&pick(call, &["id"])));
            let id = self.reply.unique_id(text_of(&call["id"]));
            self.reply.call(id, text_of(&call["name"]), parse_arguments(&call["args"]), fields);
        } else if let Some(text) = part["text"].as_str()
            && part["thought"] != true
        {
            if !text.is_empty() {
                self.reply.request().stream_text(text);
            }
            let last = self.pieces.last_mut().filter(|last| last[SIGNATURE].is_null());
            match last.map(|last| &mut last["text"]) {
                _ if is_signed => self.pieces.push(pick(part, &["text", SIGNATURE])),
                Some(Value::String(known)) => known.push_str(text),
                _ if text.is_empty() => {}
                _ => self.pieces.push(json!({ "text": text })),
            }
        } else if is_signed {
            self.end_text();
            self.reply.keep(part.clone());
        }
    }

    /// Adds the pieces as one text, since a break between them could fall inside a JSON reply.
    fn end_text(&mut self) {
        let pieces = std::mem::take(&mut self.pieces);
        let text: String = pieces.iter().filter_map(|piece| piece["text"].as_str()).collect();
        let is_signed = |piece: &Value| !piece[SIGNATURE].is_null();
        if text.trim().is_empty() {
            pieces.into_iter().filter(is_signed).for_each(|piece| self.reply.keep(piece));
        } else if pieces.iter().any(is_signed) {
            self.reply.text(text, json!({ PIECES: pieces }));
        } else {
            self.reply.text(text, Value::Null);
        }
    }

    fn stop(&self) -> Result<StopReason, Failure> {
        match self.finish_reason.as_deref().unwrap_or_default() {
            _ if self.is_blocked => Ok(StopReason::Refused),
            "MAX_TOKENS" | "CONTINUATION" => Ok(StopReason::Truncated),
            // The reasons for an image are these, with a prefix.
            reason if REFUSALS.iter().any(|it| reason.ends_with(it)) => Ok(StopReason::Refused),
            reason if MISFIRES.contains(&reason) => Err(Failure::Abandoned(reason.to_owned())),
            _ => Ok(StopReason::Finished),
        }
    }
}

impl Fold for GeminiFold<'_> {
    fn event(&mut self, event: &Value) -> Result<(), Failure> {
        let candidate = &event["candidates"][0];
        items_of(&candidate["content"]["parts"]).iter().for_each(|part| self.take(part));
        self.counts.take(&event["usageMetadata"]);
        self.is_blocked |= text_of(&event["promptFeedback"]["blockReason"]).is_some();
        let reason = text_of(&candidate["finishReason"]);
        if let Some(reason) = reason.filter(|reason| *reason != "FINISH_REASON_UNSPECIFIED") {
            self.finish_reason = Some(reason.to_owned());
        }
        Ok(())
    }

    /// A gateway that drops `alt=sse` gets the events as an array.
    fn document(&mut self, document: &Value) -> Result<(), Failure> {
        let events = document.as_array().map_or(std::slice::from_ref(document), Vec::as_slice);
        for event in events {
            ServerError::within(event, false)
                .map_or_else(|| self.event(event), |it| Err(it.into()))?;
        }
        if self.is_whole() {
            Ok(())
        } else if events.iter().any(|event| event.get("candidates").is_some()) {
            Err(Failure::Cut)
        } else {
            Err(Failure::Foreign(document.to_string()))
        }
    }

    fn is_whole(&self) -> bool {
        self.finish_reason.is_some() || self.is_blocked
    }

    fn finish(mut self: Box<Self>) -> Result<Completion, Failure> {
        let stop = self.stop()?;
        self.end_text();
        self.reply.finish(stop, self.counts.usage())
    }
}

#[derive(Default)]
struct Counts {
    input: Count,
    cached: Count,
    answer: Count,
    thoughts: Count,
}

impl Counts {
    fn take(&mut self, usage: &Value) {
        self.input.take(&usage["promptTokenCount"]);
        self.cached.take(&usage["cachedContentTokenCount"]);
        self.answer.take(&usage["candidatesTokenCount"]);
        self.thoughts.take(&usage["thoughtsTokenCount"]);
    }

    fn usage(&self) -> Option<Usage> {
        let output = self.answer.0.saturating_add(self.thoughts.0);
        (self.input.0 > 0).then(|| Usage::measured(self.input.0, output).with_cached(self.cached.0))
    }
}

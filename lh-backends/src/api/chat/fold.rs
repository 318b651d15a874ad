//! Gathers the chunks of one reply into a completion.

use lh_core::{Author, Completion, Message, ModelRequest, Part, StopReason, Usage};
use serde_json::Value;

use super::Chat;
use super::calls::Calls;
use super::content::{Content, take_raw_call};
use super::reasoning::Reasoning;
use crate::api::Provider;
use crate::api::dialect::{Fold, items_of, text_of};
use crate::api::failure::Failure;
use crate::api::fault::Fault;
use crate::api::schema::unwrap_reply;

pub(super) struct Turn<'a> {
    chat: &'a Chat,
    request: ModelRequest<'a>,
    cap: Option<u32>,
    is_wrapped: bool,
    content: Content,
    reasoning: Reasoning,
    calls: Calls,
    counts: Counts,
    is_refused: bool,
    finish_reason: Option<String>,
}

impl<'a> Turn<'a> {
    pub(super) fn new(
        chat: &'a Chat,
        request: ModelRequest<'a>,
        cap: Option<u32>,
        is_wrapped: bool,
    ) -> Self {
        Self {
            chat,
            request,
            cap,
            is_wrapped,
            content: Content::default(),
            reasoning: Reasoning::default(),
            calls: Calls::default(),
            counts: Counts::default(),
            is_refused: false,
            finish_reason: None,
        }
    }

    fn take_text(&mut self, delta: &Value) {
        self.reasoning.take(delta);
        let (content, refusal) = (&delta["content"], text_of(&delta["refusal"]));
        self.is_refused |= refusal.is_some();
        let blocks = items_of(content).iter().filter_map(|block| text_of(&block["text"]));
        for piece in text_of(content).into_iter().chain(blocks).chain(refusal) {
            let shown = self.content.push(piece);
            if !shown.is_empty() {
                self.request.stream_text(shown);
            }
        }
    }

    fn stop(&self) -> Result<StopReason, Failure> {
        // vLLM says `tool_calls` of a call that the cap cut short.
        let is_at_cap = self.cap.is_some_and(|cap| self.counts.output >= cap.into());
        match self.finish_reason.as_deref().unwrap_or_default() {
            "model_context_window_exceeded" => Err(Failure::WindowFull),
            reason @ ("error" | "network_error" | "insufficient_system_resource" | "abort") => {
                Err(Failure::Abandoned(reason.to_owned()))
            }
            "content_filter" | "sensitive" => Ok(StopReason::Refused),
            _ if self.is_refused => Ok(StopReason::Refused),
            "length" | "max_tokens" => Ok(StopReason::Truncated),
            _ if is_at_cap && !self.calls.is_empty() => Ok(StopReason::Truncated),
            _ => Ok(StopReason::Finished),
        }
    }

    fn into_parts(mut self, stop: StopReason) -> Vec<Part> {
        let (thinking, mut answer) = self.content.split(self.reasoning.has_own_field());
        self.reasoning.set_inline(thinking);
        if stop == StopReason::Truncated {
            self.calls.cut_last();
        }
        if self.calls.is_empty()
            && !self.request.tools().is_empty()
            && let Some(raw) = take_raw_call(&mut answer)
        {
            self.calls.add_unparsed(&raw, self.request);
        }
        if self.is_wrapped {
            answer = unwrap_reply(&answer).unwrap_or(answer);
        }
        let calls = self.calls.finish(self.request.messages(), &mut self.reasoning);
        let origin = self.chat.origin.clone();
        let opaque = self.reasoning.into_value().map(|value| Part::Opaque { origin, value });
        let text = (!answer.trim().is_empty()).then_some(Part::Text(answer));
        opaque.into_iter().chain(text).chain(calls.into_iter().map(Part::ToolCall)).collect()
    }
}

impl Fold for Turn<'_> {
    fn sentinel(&self) -> Option<&'static str> {
        Some("[DONE]")
    }

    fn event(&mut self, event: &Value) -> Result<(), Failure> {
        let choice = &event["choices"][0];
        if let Some(fault) = Fault::within(choice, false) {
            return Err(fault.into());
        }
        self.take_text(&choice["delta"]);
        items_of(&choice["delta"]["tool_calls"]).iter().for_each(|call| self.calls.take(call));
        self.counts.take(&choice["usage"]);
        self.counts.take(&event["usage"]);
        if let Some(reason) = text_of(&choice["finish_reason"]) {
            // A closing chunk that says `stop` must not hide an earlier `length`.
            if self.finish_reason.is_none() || reason != "stop" {
                self.finish_reason = Some(reason.to_ascii_lowercase());
            }
        }
        Ok(())
    }

    fn document(&mut self, document: &Value) -> Result<(), Failure> {
        self.event(document)?;
        let message = &document["choices"][0]["message"];
        if !message.is_object() && self.finish_reason.is_none() {
            return Err(Failure::Foreign(document.to_string()));
        }
        self.take_text(message);
        items_of(&message["tool_calls"]).iter().for_each(|call| self.calls.open(call));
        Ok(())
    }

    fn is_whole(&self) -> bool {
        self.finish_reason.is_some()
    }

    fn finish(self: Box<Self>) -> Result<Completion, Failure> {
        let (stop, usage) = (self.stop()?, self.counts.usage(self.chat.provider));
        // After a tool's result, a model may rightly have nothing to add.
        let last = self.request.messages().last().map_or(&[][..], Message::parts);
        let follows_result = last.iter().any(|part| matches!(part, Part::ToolResult(_)));
        let parts = self.into_parts(stop);
        if parts.is_empty() && stop == StopReason::Finished && !follows_result {
            return Err(Failure::Empty);
        }
        let completion = Completion::new(Message::new(Author::Assistant, parts)).with_stop(stop);
        Ok(usage.into_iter().fold(completion, Completion::with_usage))
    }
}

/// Running totals: a later count replaces an earlier one, and zero says nothing.
#[derive(Default)]
struct Counts {
    input: u64,
    cached: u64,
    output: u64,
    cost: Option<f64>,
}

impl Counts {
    fn take(&mut self, usage: &Value) {
        let count = |value: &Value| value.as_u64().filter(|count| *count > 0);
        self.input = count(&usage["prompt_tokens"]).unwrap_or(self.input);
        self.output = count(&usage["completion_tokens"]).unwrap_or(self.output);
        self.cached = count(&usage["prompt_tokens_details"]["cached_tokens"])
            .or_else(|| count(&usage["prompt_cache_hit_tokens"]))
            .unwrap_or(self.cached);
        self.cost = usage["cost"].as_f64().or(self.cost);
    }

    fn usage(&self, provider: Provider) -> Option<Usage> {
        let usage = Usage::measured(self.input, self.output).with_cached(self.cached);
        // Another server's `cost` may be in any currency.
        let cost = self.cost.filter(|_| provider == Provider::OpenRouter);
        (self.input > 0 && self.output > 0)
            .then(|| cost.map_or(usage, |usd| usage.with_cost_usd(usd)))
    }
}

//! Gathers the chunks of one reply into a completion.

use lh_core::{Completion, StopReason, Usage};
use serde_json::Value;

use super::calls::Calls;
use super::content::{Content, take_raw_call};
use super::reasoning::Reasoning;
use crate::api::Provider;
use crate::api::dialect::Fold;
use crate::api::failure::Failure;
use crate::api::reply::{Count, Reply};
use crate::api::server_error::ServerError;
use crate::json::{count_of, items_of, text_of};

pub(super) struct ChatFold<'a> {
    provider: Provider,
    reply: Reply<'a>,
    cap: Option<u32>,
    content: Content,
    reasoning: Reasoning,
    calls: Calls,
    counts: Counts,
    is_refused: bool,
    finish_reason: Option<String>,
}

impl<'a> ChatFold<'a> {
    pub(super) fn new(provider: Provider, reply: Reply<'a>, cap: Option<u32>) -> Self {
        Self {
            provider,
            reply,
            cap,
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
        let content = &delta["content"];
        let refusal = text_of(&delta["refusal"]);
        self.is_refused |= refusal.is_some();
        let blocks = items_of(content).iter().filter_map(|block| text_of(&block["text"]));
        for piece in text_of(content).into_iter().chain(blocks).chain(refusal) {
            let shown = self.content.push(piece);
            if !shown.is_empty() {
                self.reply.request().stream_text(shown);
            }
        }
    }

    fn stop(&self) -> Result<StopReason, Failure> {
        // vLLM says `tool_calls` of a call that the cap cut short.
        let is_at_cap = self.cap.is_some_and(|cap| self.counts.output.0 >= cap.into());
        match self.finish_reason.as_deref().unwrap_or_default() {
            "model_context_window_exceeded" => Err(Failure::WindowFull),
            reason @ ("error" | "network_error" | "insufficient_system_resource" | "abort") => {
                Err(Failure::Abandoned(reason.to_owned()))
            }
            "content_filter" | "sensitive" => Ok(StopReason::Refused),
            _ if self.is_refused => Ok(StopReason::Refused),
            "length" | "max_tokens" | "model_length" => Ok(StopReason::Truncated),
            _ if is_at_cap && !self.calls.is_empty() => Ok(StopReason::Truncated),
            _ => Ok(StopReason::Finished),
        }
    }
}

impl Fold for ChatFold<'_> {
    fn is_sentinel(&self, data: &str) -> bool {
        data == "[DONE]"
    }

    fn event(&mut self, event: &Value) -> Result<(), Failure> {
        let choice = &event["choices"][0];
        if let Some(reported) = ServerError::within(choice, false) {
            return Err(reported.into());
        }
        self.take_text(&choice["delta"]);
        items_of(&choice["delta"]["tool_calls"]).iter().for_each(|call| self.calls.take(call));
        self.counts.take(&choice["usage"]);
        self.counts.take(&event["x_groq"]["usage"]);
        self.counts.take(&event["usage"]);
        if let Some(why) = text_of(&event["x_groq"]["error"]) {
            return Err(Failure::Abandoned(why.to_owned()));
        }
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

    fn finish(mut self: Box<Self>) -> Result<Completion, Failure> {
        let stop = self.stop()?;
        let request = self.reply.request();
        let (thinking, mut answer) = self.content.split(self.reasoning.has_own_field());
        self.reasoning.set_inline(thinking);
        if self.calls.is_empty()
            && !request.tools().is_empty()
            && let Some(raw) = take_raw_call(&mut answer)
        {
            self.calls.add_unparsed(&raw, request);
        }
        self.calls.finish(self.reasoning, answer, &mut self.reply);
        self.reply.finish(stop, self.counts.usage(self.provider))
    }
}

#[derive(Default)]
struct Counts {
    input: Count,
    cached: Count,
    written: Count,
    output: Count,
    cost: Option<f64>,
}

impl Counts {
    fn take(&mut self, usage: &Value) {
        let details = &usage["prompt_tokens_details"];
        self.input.take(&usage["prompt_tokens"]);
        self.output.take(&usage["completion_tokens"]);
        // xAI leaves reasoning out of that count, and bills it.
        let beyond_input = count_of(&usage["total_tokens"]).saturating_sub(self.input.0);
        let reasoning = count_of(&usage["completion_tokens_details"]["reasoning_tokens"]);
        if beyond_input == self.output.0.saturating_add(reasoning) {
            self.output.0 = beyond_input;
        }
        self.cached.take(&usage["cached_tokens"]);
        self.cached.take(&usage["prompt_cache_hit_tokens"]);
        self.cached.take(&details["cached_tokens"]);
        self.written.take(&details["cache_write_tokens"]);
        // With the user's own key for the vendor, OpenRouter's cost is only its fee.
        let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
        let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0);
        self.cost = usage["cost"].as_f64().map(|cost| cost + upstream).or(self.cost);
    }

    fn usage(&self, provider: Provider) -> Option<Usage> {
        let usage = Usage::measured(self.input.0, self.output.0)
            .with_cached(self.cached.0)
            .with_cache_writes(self.written.0);
        // Another server's `cost` may be in any currency.
        let cost = self.cost.filter(|_| provider == Provider::OpenRouter);
        (self.input.0 > 0 && self.output.0 > 0)
            .then(|| cost.map_or(usage, |usd| usage.with_cost_usd(usd)))
    }
}

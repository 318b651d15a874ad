//! Gathers the items of one response into a completion.

use std::collections::BTreeMap;

use lh_core::{Completion, StopReason, Usage};
use serde_json::{Value, json};

use crate::api::dialect::Fold;
use crate::api::failure::Failure;
use crate::api::reply::{Reply, parse_arguments};
use crate::api::server_error::ServerError;
use crate::json::{items_of, pick, text_of};

pub(super) struct ResponsesFold<'a> {
    reply: Reply<'a>,
    items: BTreeMap<u64, Item>,
    usage: Option<Usage>,
    stop: Option<StopReason>,
}

#[derive(Default)]
struct Item {
    /// Partial until the item is done.
    value: Value,
    is_done: bool,
    /// The text that has come in deltas.
    streamed: String,
}

impl<'a> ResponsesFold<'a> {
    pub(super) fn new(reply: Reply<'a>) -> Self {
        Self { reply, items: BTreeMap::new(), usage: None, stop: None }
    }

    fn set(&mut self, index: u64, value: &Value, is_done: bool) {
        let item = self.items.entry(index).or_default();
        if !item.is_done {
            (item.value, item.is_done) = (value.clone(), is_done);
        }
    }

    fn end(&mut self, status: &str, response: &Value) -> Result<(), Failure> {
        let code = response["error"]["code"].as_str().unwrap_or_default();
        self.stop = Some(match (status, response["incomplete_details"]["reason"].as_str()) {
            ("completed", _) => StopReason::Finished,
            ("incomplete", Some("content_filter")) => StopReason::Refused,
            ("incomplete", _) => StopReason::Truncated,
            _ if code.contains("policy") || code == "invalid_prompt" => StopReason::Refused,
            _ => {
                let reported = ServerError::within(response, self.is_waiting());
                return Err(reported.map_or_else(|| Failure::Abandoned(status.into()), Into::into));
            }
        });
        // Some proxies leave this list empty, and others send nothing else.
        if !self.items.values().any(|item| item.is_done)
            || self.items.len() == items_of(&response["output"]).len()
        {
            (0..)
                .zip(items_of(&response["output"]))
                .for_each(|(at, item)| self.set(at, item, true));
        }
        self.usage = usage(&response["usage"]);
        Ok(())
    }
}

impl Fold for ResponsesFold<'_> {
    fn event(&mut self, event: &Value) -> Result<(), Failure> {
        let kind = event["type"].as_str().and_then(|kind| kind.strip_prefix("response."));
        let next = self.items.values().filter(|item| item.is_done).count() as u64;
        let index = event["output_index"].as_u64().unwrap_or(next);
        match kind.unwrap_or_default() {
            "output_item.added" => self.set(index, &event["item"], false),
            "output_item.done" => self.set(index, &event["item"], true),
            "output_text.delta" | "refusal.delta" => {
                if let Some(piece) = text_of(&event["delta"]) {
                    self.items.entry(index).or_default().streamed.push_str(piece);
                    self.reply.request().stream_text(piece);
                }
            }
            status @ ("completed" | "incomplete" | "failed") => {
                self.end(status, &event["response"])?
            }
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, document: &Value) -> Result<(), Failure> {
        if !document["output"].is_array() {
            return Err(Failure::Foreign(document.to_string()));
        }
        self.end(text_of(&document["status"]).unwrap_or("completed"), document)
    }

    fn is_waiting(&self) -> bool {
        self.items.is_empty()
    }

    fn is_whole(&self) -> bool {
        self.stop.is_some()
    }

    fn is_over(&self) -> bool {
        self.is_whole()
    }

    fn finish(self: Box<Self>) -> Result<Completion, Failure> {
        let Self { mut reply, items, usage, stop } = *self;
        let mut stop = stop.ok_or(Failure::Cut)?;
        for Item { value, is_done, streamed } in items.into_values() {
            match value["type"].as_str().unwrap_or("message") {
                "message" => {
                    let parts = items_of(&value["content"]);
                    if parts.iter().any(|part| part["type"] == "refusal") {
                        stop = StopReason::Refused;
                    }
                    let texts = parts
                        .iter()
                        .filter_map(|part| text_of(&part["text"]).or(text_of(&part["refusal"])));
                    let text = if is_done { texts.collect() } else { streamed };
                    reply.text(text, pick(&value, &["id", "phase"]));
                }
                "function_call" => {
                    let id = reply.unique_id(text_of(&value["call_id"]));
                    let is_whole = is_done && value["status"] != "incomplete";
                    let arguments = parse_arguments(&value["arguments"]).filter(|_| is_whole);
                    reply.call(id, text_of(&value["name"]), arguments, pick(&value, &["id"]));
                }
                "reasoning" if is_done => {
                    reasoning(&value).into_iter().for_each(|it| reply.keep(it))
                }
                _ => {}
            }
        }
        reply.finish(stop, usage)
    }
}

/// The item as it goes back. One with only an id would be looked up in a store that is off.
fn reasoning(item: &Value) -> Option<Value> {
    let mut kept = pick(item, &["type", "id", "encrypted_content", "content"]);
    kept["summary"] = json!(items_of(&item["summary"]));
    let has_content = !items_of(&item["content"]).is_empty();
    (text_of(&item["encrypted_content"]).is_some() || has_content).then_some(kept)
}

fn usage(usage: &Value) -> Option<Usage> {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let input = count(&usage["input_tokens"]);
    let details = &usage["input_tokens_details"];
    let measured = Usage::measured(input, count(&usage["output_tokens"]))
        .with_cached(count(&details["cached_tokens"]))
        .with_cache_writes(count(&details["cache_write_tokens"]));
    (input > 0).then_some(measured)
}

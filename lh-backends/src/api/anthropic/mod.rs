//! Anthropic's Messages API.

mod fold;
mod messages;

use std::collections::BTreeSet;

use lh_core::{Message, ModelRequest, ToolCall};
use serde_json::{Value, json};

use self::fold::MessagesFold;
use super::dialect::{Dialect, Fold, KeyHeader, Options};
use super::endpoint::Route;
use super::history;
use super::provider::ANTHROPIC_AUTH_TOKEN;
use super::reply::Reply;
use super::schema::{Fitted, Format, for_tool, in_words};
use super::server_error::ServerError;
use crate::json::merge;

/// The API demands a cap. Every model since Claude 3.7 allows this much.
const DEFAULT_CAP: u32 = 32_000;
/// A cap that is refused is halved, down to this.
const MIN_CAP: u32 = 4000;
const MIN_THINKING_BUDGET: u64 = 1024;

pub(super) struct Anthropic {
    model: String,
    origin: String,
    efforts: Vec<Value>,
}

impl Anthropic {
    pub(super) fn new(model: String, efforts: Vec<Value>) -> Self {
        Self { origin: format!("anthropic/{model}"), model, efforts }
    }
}

impl Dialect for Anthropic {
    fn route(&self) -> Route {
        Route { version: Some("v1"), path: "/messages".into(), query: None }
    }

    fn origin(&self) -> &str {
        &self.origin
    }

    fn key_header(&self, variable: Option<&str>) -> KeyHeader {
        match variable {
            Some(ANTHROPIC_AUTH_TOKEN) => KeyHeader::BEARER,
            _ => KeyHeader { name: "x-api-key", prefix: "" },
        }
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        // Gateways and imitators may know no later version.
        &[("anthropic-version", "2023-06-01")]
    }

    fn prepare<'a>(
        &'a self,
        request: ModelRequest<'a>,
        options: Options,
    ) -> (Value, Box<dyn Fold + 'a>) {
        let cap = options.cap.unwrap_or(DEFAULT_CAP);
        let mut body = json!({ "model": self.model, "stream": true, "max_tokens": cap });
        merge(&mut body, options.effort(&self.efforts));
        let fitted = Fitted::strictly(request, options.format);
        let system = if fitted.is_some() { request.system().to_owned() } else { in_words(request) };
        if !system.trim().is_empty() {
            body["system"] = json!([{ "type": "text", "text": system }]);
        }
        let is_wrapped = fitted.as_ref().is_some_and(|fitted| fitted.is_wrapped);
        if let Some(Fitted { schema, .. }) = fitted {
            body["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema });
        }
        declare_tools(request, &mut body);
        let entries = history::read(request.messages(), &self.origin, options.replay);
        let prefix = messages::write(history::alternating(entries), &mut body);
        fit_thinking_budget(cap, &mut body);
        if options.hints {
            messages::mark_for_cache(request, &mut body);
        }
        (body, Box::new(MessagesFold::new(Reply::new(request, &self.origin, is_wrapped), prefix)))
    }

    fn adapt(
        &self,
        request: ModelRequest<'_>,
        options: Options,
        reported: &ServerError,
    ) -> Option<Options> {
        let half = options.cap.unwrap_or(DEFAULT_CAP) / 2;
        let has_effort = options.effort(&self.efforts).is_some();
        let has_format = Fitted::strictly(request, options.format).is_some();
        if reported.objects_to_reasoning() {
            None
        } else if reported.objects_to(&["max_tokens:", "exceed context limit"]) {
            (half >= MIN_CAP).then_some(Options { cap: Some(half), ..options })
        } else if options.hints && reported.objects_to(&["cache_control"]) {
            Some(Options { hints: false, ..options })
        } else if has_effort && reported.objects_to(&["effort", "adaptive", "thinking"]) {
            Some(options.with_next_effort())
        } else if has_format
            && reported.objects_to(&["output_config", "output format", "schema is too", "grammar"])
        {
            Some(Options { format: Format::Prose, ..options })
        } else {
            (has_effort && reported.objects_to(&["output_config"]))
                .then(|| options.with_next_effort())
        }
    }
}

fn declare_tools(request: ModelRequest<'_>, body: &mut Value) {
    if !request.tools().is_empty() {
        let tools = request.tools().iter().map(|tool| {
            let schema = for_tool(tool.schema());
            json!({ "name": tool.name(), "description": tool.description(), "input_schema": schema })
        });
        body["tools"] = tools.collect();
        return;
    }
    // A history with calls may be refused unless it declares tools, even when none is on offer.
    let calls = request.messages().iter().flat_map(Message::tool_calls);
    let used: BTreeSet<_> = calls.map(ToolCall::name).collect();
    if !used.is_empty() {
        let stub = |name| json!({ "name": name, "input_schema": { "type": "object" } });
        body["tools"] = used.into_iter().map(stub).collect();
        body["tool_choice"] = json!({ "type": "none" });
    }
}

/// Leaves a quarter of the cap for the answer, and turns a budget off where it would be refused.
fn fit_thinking_budget(cap: u32, body: &mut Value) {
    let Some(wanted) = body["thinking"]["budget_tokens"].as_u64() else { return };
    let budget = wanted.min(u64::from(cap - cap / 4));
    if budget >= MIN_THINKING_BUDGET && !messages::is_in_unthought_loop(body) {
        body["thinking"]["budget_tokens"] = budget.into();
    } else {
        body["thinking"] = json!({ "type": "disabled" });
    }
}

//! Builds a completion from the pieces of a turn, by rules that hold in every dialect.

use std::collections::HashSet;

use lh_core::{Author, Completion, Message, ModelRequest, Part, StopReason, ToolCall, Usage};
use serde_json::{Map, Value, json};

use super::failure::Failure;
use super::history::{FOR_CALL, FOR_TEXT};
use super::schema::unwrap_reply;

/// Stands in for a name that never came, since servers refuse an empty one in a history.
const UNNAMED: &str = "unknown";

pub(super) struct Reply<'a> {
    request: ModelRequest<'a>,
    origin: &'a str,
    is_wrapped: bool,
    parts: Vec<Part>,
    used_ids: HashSet<String>,
}

impl<'a> Reply<'a> {
    /// `is_wrapped` says that the text answers a [wrapped](super::schema::Fitted) schema.
    pub(super) fn new(request: ModelRequest<'a>, origin: &'a str, is_wrapped: bool) -> Self {
        let earlier = request.messages().iter().flat_map(Message::tool_calls);
        let used_ids = earlier.map(|call| call.id().to_owned()).collect();
        Self { request, origin, is_wrapped, parts: Vec::new(), used_ids }
    }

    pub(super) fn request(&self) -> ModelRequest<'a> {
        self.request
    }

    /// Adds something that must go back as it is.
    pub(super) fn keep(&mut self, value: Value) {
        self.parts.push(Part::opaque(self.origin, value));
    }

    /// Adds text, unless it is blank, and the provider's `fields` that must go back with it.
    pub(super) fn text(&mut self, text: String, fields: Value) {
        let text = self.is_wrapped.then(|| unwrap_reply(&text)).flatten().unwrap_or(text);
        if !text.trim().is_empty() {
            self.note(FOR_TEXT, fields);
            self.parts.push(Part::Text(text));
        }
    }

    /// An id that no other call in the conversation has: the one `given`, if that will do.
    pub(super) fn unique_id(&mut self, given: Option<&str>) -> String {
        let minted = (self.used_ids.len() + 1..).map(|number| format!("call_{number}"));
        let mut ids = given.map(str::to_owned).into_iter().chain(minted);
        ids.find(|id| self.used_ids.insert(id.clone())).unwrap_or_default()
    }

    /// Adds a call, which is malformed unless it has a name and arguments.
    pub(super) fn call(
        &mut self,
        id: String,
        name: Option<&str>,
        arguments: Option<Map<String, Value>>,
        fields: Value,
    ) {
        self.note(FOR_CALL, fields);
        self.parts.push(Part::ToolCall(match (name, arguments) {
            (Some(name), Some(arguments)) => ToolCall::new(id, name, arguments.into()),
            _ => ToolCall::malformed(id, name.unwrap_or(UNNAMED)),
        }));
    }

    fn note(&mut self, key: &str, fields: Value) {
        if fields.as_object().is_some_and(|fields| !fields.is_empty()) {
            self.keep(json!({ key: fields }));
        }
    }

    pub(super) fn finish(
        mut self,
        stop: StopReason,
        usage: Option<Usage>,
    ) -> Result<Completion, Failure> {
        // A server may have closed the arguments that the cap cut short, so that they look whole.
        if let (StopReason::Truncated, Some(Part::ToolCall(last))) = (stop, self.parts.last_mut()) {
            *last = ToolCall::malformed(last.id(), last.name());
        }
        // After a tool's result, a model may rightly have nothing to add.
        let last = self.request.messages().last().map_or(&[][..], Message::parts);
        let follows_result = last.iter().any(|part| matches!(part, Part::ToolResult(_)));
        if self.parts.is_empty() && stop == StopReason::Finished && !follows_result {
            return Err(Failure::Empty);
        }
        let completion = Completion::new(Message::new(Author::Assistant, self.parts));
        Ok(usage.into_iter().fold(completion.with_stop(stop), Completion::with_usage))
    }
}

/// Reads arguments that came as an object, as its text, or not at all. None is ever repaired.
pub(super) fn parse_arguments(arguments: &Value) -> Option<Map<String, Value>> {
    match arguments {
        Value::Null => Some(Map::new()),
        Value::String(text) if text.trim().is_empty() => Some(Map::new()),
        Value::String(text) => serde_json::from_str(text).ok(),
        other => other.as_object().cloned(),
    }
}

/// A running total: a later count replaces an earlier one, and zero says nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Count(pub(super) u64);

impl Count {
    pub(super) fn take(&mut self, value: &Value) {
        self.0 = value.as_u64().filter(|count| *count > 0).unwrap_or(self.0);
    }
}

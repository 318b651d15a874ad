//! Assembles tool calls from deltas whose ids and indexes cannot be trusted.

use lh_core::ModelRequest;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::reasoning::Reasoning;
use crate::api::reply::{Reply, parse_arguments};
use crate::json::text_of;

#[derive(Default)]
pub(super) struct Calls(Vec<Draft>);

#[derive(Default)]
struct Draft {
    index: Option<u64>,
    id: Option<String>,
    name: Option<String>,
    arguments: String,
    extra: Option<Value>,
    is_cut: bool,
}

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes a delta that may continue an earlier call.
    pub(super) fn take(&mut self, delta: &Value) {
        let index = delta["index"].as_u64();
        let id = text_of(&delta["id"]);
        let fits = |draft: &&mut Draft| {
            (id.is_none() || draft.id.is_none() || id == draft.id.as_deref())
                && (index.is_none() || draft.index.is_none() || index == draft.index)
        };
        match self.0.iter_mut().rfind(fits).filter(|draft| !draft.is_followed_by(delta)) {
            Some(draft) => draft.extend(delta),
            None => self.open(delta),
        }
    }

    /// Takes the start, or the whole, of a new call.
    pub(super) fn open(&mut self, delta: &Value) {
        let mut draft = Draft { index: delta["index"].as_u64(), ..Draft::default() };
        draft.extend(delta);
        if draft.id.is_some() || draft.name.is_some() || !draft.arguments.is_empty() {
            self.0.push(draft);
        }
    }

    /// Adds a call that came as `raw` text, so that the model is told that it failed.
    pub(super) fn add_unparsed(&mut self, raw: &str, request: ModelRequest<'_>) {
        let mut words = raw.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-'));
        let name = words.find(|word| request.tools().iter().any(|tool| tool.name() == *word));
        self.0.push(Draft { name: name.map(str::to_owned), is_cut: true, ..Draft::default() });
    }

    /// Adds the turn to `reply`. Its reasoning comes first, and refers to the calls by their ids.
    pub(super) fn finish(mut self, mut reasoning: Reasoning, text: String, reply: &mut Reply<'_>) {
        let ids: Vec<_> = self.0.iter().map(|draft| reply.unique_id(draft.id.as_deref())).collect();
        for (draft, id) in self.0.iter_mut().zip(&ids) {
            draft.extra.take().into_iter().for_each(|extra| reasoning.set_extra(id, extra));
        }
        reasoning.into_value().into_iter().for_each(|value| reply.keep(value));
        reply.text(text, Value::Null);
        for (draft, id) in self.0.into_iter().zip(ids) {
            let arguments = parse_arguments(&draft.arguments.into()).filter(|_| !draft.is_cut);
            reply.call(id, draft.name.as_deref(), arguments, Value::Null);
        }
    }
}

impl Draft {
    fn extend(&mut self, delta: &Value) {
        let function = &delta["function"];
        self.id = self.id.take().or_else(|| text_of(&delta["id"]).map(str::to_owned));
        self.name = self.name.take().or_else(|| text_of(&function["name"]).map(str::to_owned));
        match &function["arguments"] {
            Value::Null => {}
            Value::String(piece) => self.arguments.push_str(piece),
            whole => self.arguments.push_str(&whole.to_string()),
        }
        if let Some(extra) = delta.get("extra_content").filter(|extra| !extra.is_null()) {
            self.extra = Some(extra.clone());
        }
    }

    /// Whether `delta` starts another call, though neither its id nor its index says so.
    fn is_followed_by(&self, delta: &Value) -> bool {
        let function = &delta["function"];
        let (Some(known), Some(name)) = (&self.name, text_of(&function["name"])) else {
            return false;
        };
        let arguments = &function["arguments"];
        let has_arguments = arguments.is_object() || text_of(arguments).is_some();
        let has_new_id = self.id.is_none() && text_of(&delta["id"]).is_some();
        known != name || ((has_arguments || has_new_id) && self.is_closed())
    }

    fn is_closed(&self) -> bool {
        self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }
}

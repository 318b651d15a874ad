//! Assembles tool calls from deltas whose ids and indexes cannot be trusted.

use lh_core::ModelRequest;
use serde_json::{Map, Value, json};

use super::content::whole_raw_calls;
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
    /// Where the arguments begin if the server has been repeating them, and not adding to them.
    restart: usize,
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
        let fits = |draft: &Draft| {
            (id.is_none() || draft.id.is_none() || id == draft.id.as_deref())
                && (index.is_none() || draft.index.is_none() || index == draft.index)
        };
        let mut place = self.0.iter().rposition(fits);
        // With no name it opens no call, though some servers give each piece its own id or index.
        if place.is_none() && text_of(&delta["function"]["name"]).is_none() {
            let is_open = |draft: &Draft| draft.name.is_some() && !draft.is_closed();
            let is_akin = |draft: &Draft| index == draft.index || id == draft.id.as_deref();
            place = self.0.iter().rposition(|draft| is_open(draft) && is_akin(draft));
            let has_arguments = text_of(&delta["function"]["arguments"]).is_some();
            if place.is_none() && id.is_none() && has_arguments {
                place = self.0.len().checked_sub(1).filter(|last| is_open(&self.0[*last]));
            }
        }
        let place = place.or_else(|| self.0.iter().rposition(|it| it.goes_on_by_name_in(delta)));
        match place.map(|place| &mut self.0[place]).filter(|draft| !draft.is_followed_by(delta)) {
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

    /// Adds the calls that came as `raw` text, from a server that does not parse them.
    ///
    /// They count only if the text is whole calls and nothing else. Otherwise the model is told
    /// that its call failed.
    pub(super) fn add_unparsed(&mut self, raw: &str, request: ModelRequest<'_>) {
        if let Some(calls) = whole_raw_calls(raw) {
            for call in calls {
                self.open(&json!({ "function": call }));
            }
            return;
        }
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
            let arguments = if draft.is_cut { None } else { draft.parsed() };
            reply.call(id, draft.name.as_deref(), arguments, Value::Null);
        }
    }
}

impl Draft {
    fn extend(&mut self, delta: &Value) {
        let function = &delta["function"];
        self.id = self.id.take().or_else(|| text_of(&delta["id"]).map(str::to_owned));
        if let Some(piece) = text_of(&function["name"]) {
            let name = self.name.get_or_insert_default();
            if name != piece {
                name.push_str(piece);
            }
        }
        match &function["arguments"] {
            Value::Null => {}
            Value::String(piece) => self.add_arguments(piece),
            whole => self.add_arguments(&whole.to_string()),
        }
        if let Some(extra) = delta.get("extra_content").filter(|extra| !extra.is_null()) {
            self.extra = Some(extra.clone());
        }
    }

    fn add_arguments(&mut self, piece: &str) {
        if piece == "{}" && self.is_closed() {
            return;
        }
        let known = &self.arguments[self.restart..];
        if piece.starts_with('{') && (known == "{}" || piece.starts_with(known)) {
            self.restart = self.arguments.len();
        }
        self.arguments.push_str(piece);
    }

    /// A piece that seems to repeat the earlier ones may also be an object nested in them.
    fn parsed(&self) -> Option<Map<String, Value>> {
        let parse = |text: &str| parse_arguments(&text.into());
        parse(&self.arguments).or_else(|| parse(&self.arguments[self.restart..]))
    }

    /// Whether `delta` repeats this call's name with a new id or index, and yet has more of it.
    fn goes_on_by_name_in(&self, delta: &Value) -> bool {
        let function = &delta["function"];
        let Some(piece) = text_of(&function["arguments"]) else { return false };
        if self.name.is_none() || self.name.as_deref() != text_of(&function["name"]) {
            return false;
        }
        let has_same_id = self.id.is_some() && self.id.as_deref() == text_of(&delta["id"]);
        if self.arguments.is_empty() {
            return has_same_id;
        }
        let is_akin = has_same_id || self.index == delta["index"].as_u64();
        is_akin && !piece.starts_with('{') && !self.is_closed()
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
        if known != name {
            // A name may come in pieces, of which only the first has the id.
            let is_rest = self.arguments.is_empty() && self.id.is_some() && delta["index"].is_u64();
            return !is_rest;
        }
        // Some servers end a call by sending the whole of it again.
        let is_same_call = self.id.is_some() && self.id.as_deref() == text_of(&delta["id"]);
        let so_far = &self.arguments[self.restart..];
        if is_same_call && (so_far == "{}" || *arguments == so_far) {
            return false;
        }
        (has_arguments || has_new_id) && self.is_closed()
    }

    fn is_closed(&self) -> bool {
        self.arguments.trim_end().ends_with('}') && self.parsed().is_some()
    }
}

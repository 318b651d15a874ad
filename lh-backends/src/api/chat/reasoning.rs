//! What a model thought: gathered from a stream, kept as an opaque part, and put back in place.

use serde_json::{Map, Value, json};

use crate::json::{items_of, text_of};

const TEXT_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
const DETAILS: &str = "reasoning_details";
const EXTRA: &str = "extra_content";
/// Thinking that came at the start of `content`, with its tags.
const INLINE: &str = "inline";

#[derive(Default)]
pub(super) struct Reasoning {
    /// The field that the text first came in, which is the one that it goes back in.
    field: Option<&'static str>,
    text: String,
    details: Vec<Value>,
    inline: String,
    /// Signatures, by the id of the call that carried them.
    extras: Map<String, Value>,
}

impl Reasoning {
    pub(super) fn take(&mut self, delta: &Value) {
        let found = TEXT_FIELDS.into_iter().find_map(|name| Some((name, text_of(&delta[name])?)));
        if let Some((name, text)) = found {
            self.field.get_or_insert(name);
            self.text.push_str(text);
        }
        items_of(&delta[DETAILS]).iter().for_each(|piece| self.take_detail(piece));
    }

    fn take_detail(&mut self, piece: &Value) {
        let Some(fields) = piece.as_object() else { return };
        // Encrypted blocks come whole, and several may share an index.
        let continues = |detail: &&mut Value| {
            detail["index"] == piece["index"]
                && detail["type"] == piece["type"]
                && !fields.contains_key("data")
        };
        let Some(detail) = self.details.iter_mut().rfind(continues) else {
            return self.details.push(piece.clone());
        };
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match (name.as_str(), &mut detail[name], value) {
                ("text" | "summary", Value::String(text), Value::String(more)) => {
                    text.push_str(more)
                }
                (_, known, _) => *known = value.clone(),
            }
        }
    }

    pub(super) fn set_inline(&mut self, thinking: String) {
        self.inline = thinking;
    }

    pub(super) fn set_extra(&mut self, call_id: &str, extra: Value) {
        self.extras.insert(call_id.to_owned(), extra);
    }

    /// Whether the server has been sending reasoning apart from the content.
    pub(super) fn has_own_field(&self) -> bool {
        self.field.is_some() || !self.details.is_empty()
    }

    /// The value of the opaque part, if there is anything to keep.
    pub(super) fn into_value(self) -> Option<Value> {
        let kept = [
            self.field.map(|name| (name, self.text.into())),
            (!self.details.is_empty()).then(|| (DETAILS, self.details.into())),
            (!self.inline.is_empty()).then(|| (INLINE, self.inline.into())),
            (!self.extras.is_empty()).then(|| (EXTRA, self.extras.into())),
        ];
        let kept: Map<_, _> =
            kept.into_iter().flatten().map(|(name, value)| (name.to_owned(), value)).collect();
        (!kept.is_empty()).then(|| kept.into())
    }

    /// Puts what [`into_value`](Self::into_value) kept into an assistant's `message`.
    pub(super) fn restore(kept: &Value, message: &mut Value) {
        for name in TEXT_FIELDS.into_iter().chain([DETAILS]) {
            if let Some(value) = kept.get(name) {
                message[name] = value.clone();
            }
        }
        if let Some(thinking) = text_of(&kept[INLINE]) {
            let answer = message["content"].as_str().unwrap_or_default();
            message["content"] = json!(format!("{thinking}{answer}"));
        }
        let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
        for call in calls.into_iter().flatten() {
            if let Some(extra) = call["id"].as_str().and_then(|id| kept[EXTRA].get(id)) {
                call[EXTRA] = extra.clone();
            }
        }
    }
}

//! Fits a JSON Schema to what a server accepts. Any reply to the fitted schema has the shape of
//! the original.

mod strict;

use lh_core::ModelRequest;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use self::strict::{KEPT, tighten};
use crate::json::{in_order, items_of};

/// The one property of the object that stands in for a root of any other type.
const WRAPPER: &str = "value";

/// How firmly a server can hold a reply to a schema, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    /// Not at all.
    Prose,
    /// To some JSON object.
    AnyObject,
    /// To a schema as it is written, which becomes a grammar.
    Schema,
    /// To a schema in the strict subset, with an object at its root.
    StrictSchema,
}

impl Format {
    /// What to try once a server has refused this.
    pub(super) fn weaker(self) -> Option<Self> {
        match self {
            Self::StrictSchema | Self::Schema => Some(Self::AnyObject),
            Self::AnyObject => Some(Self::Prose),
            Self::Prose => None,
        }
    }
}

/// A schema as it is sent.
pub(super) struct Fitted {
    pub(super) schema: Value,
    pub(super) is_strict: bool,
    /// Whether the reply needs [`unwrap_reply`].
    pub(super) is_wrapped: bool,
}

impl Fitted {
    pub(super) fn new(schema: &Value, format: Format) -> Self {
        if format != Format::StrictSchema {
            return Self { schema: loose(schema), is_strict: false, is_wrapped: false };
        }
        let strict = tighten(schema);
        let is_strict = strict.is_some();
        let mut schema = strict.unwrap_or_else(|| loose(schema));
        let is_wrapped = schema["type"] != "object" || schema.get("anyOf").is_some();
        if is_wrapped {
            repoint_references(&mut schema);
            schema = json!({
                "type": "object",
                "properties": { WRAPPER: schema },
                "required": [WRAPPER],
                "additionalProperties": false,
            });
        }
        Self { schema, is_strict, is_wrapped }
    }

    /// The request's schema for a server that takes only the strict subset, if it fits in that.
    pub(super) fn strictly(request: ModelRequest<'_>, format: Format) -> Option<Self> {
        Some(Self::new(request.schema()?, format)).filter(|fitted| fitted.is_strict)
    }
}

/// The system text with the schema, if any, for a model that would not otherwise know of it.
pub(super) fn in_words(request: ModelRequest<'_>) -> String {
    let system = request.system();
    let Some(schema) = request.schema() else { return system.to_owned() };
    let schema = serde_json::to_string(&Ordered::new(schema)).unwrap_or_default();
    let gap = if system.is_empty() { "" } else { "\n\n" };
    format!("{system}{gap}Give your answer as JSON that fits this schema:\n{schema}")
}

/// The reply to the original schema, unless `text` is no reply to the wrapped one.
pub(super) fn unwrap_reply(text: &str) -> Option<String> {
    let reply: Map<String, Value> = serde_json::from_str(text).ok()?;
    reply.get(WRAPPER).filter(|_| reply.len() == 1).map(Value::to_string)
}

/// A tool's schema, with a plain object at its root. Servers refuse a choice there, so a choice
/// is put into words, and the properties of its branches are all offered.
pub(super) fn for_tool(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.remove("$schema");
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    for keyword in ["oneOf", "anyOf", "allOf"] {
        let Some(branches) = root.remove(keyword) else { continue };
        let resolved = items_of(&branches).iter().map(|branch| {
            let pointer = branch["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
            pointer.and_then(|pointer| schema.pointer(pointer)).unwrap_or(branch)
        });
        for (name, own) in resolved.filter_map(|branch| branch["properties"].as_object()).flatten()
        {
            let known = properties.entry(name).or_insert_with(|| own.clone());
            if known != own {
                *known = json!({ "anyOf": [known.take(), own] });
            }
        }
        let before = root.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{before} ({keyword}: {branches})");
        root.insert("description".into(), description.trim().into());
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root.into()
}

/// `schema` with only the changes that every server wants.
fn loose(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.remove("$schema");
    if schema["type"] == "object" && root.keys().all(|key| KEPT.contains(&key.as_str())) {
        root.insert("properties".to_owned(), json!({}));
    }
    root.into()
}

fn repoint_references(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(repoint_references),
        Value::Object(node) => {
            if let Some(Value::String(target)) = node.get_mut("$ref")
                && let Some(pointer) = target.strip_prefix('#')
            {
                *target = format!("#/properties/{WRAPPER}{pointer}");
            }
            node.values_mut().for_each(repoint_references);
        }
        _ => {}
    }
}

/// Serializes JSON with each `properties` in the order of the `required` beside it.
///
/// A grammar makes the model write properties in the order given, and it must choose a tool
/// before it writes that tool's arguments. A [`Value`] keeps no order of its own.
pub(super) struct Ordered<'a> {
    value: &'a Value,
    first: &'a [Value],
}

impl<'a> Ordered<'a> {
    pub(super) fn new(value: &'a Value) -> Self {
        Self { value, first: &[] }
    }
}

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Ordered::new)),
            Value::Object(map) => {
                let required = items_of(&self.value["required"]);
                serializer.collect_map(in_order(map, self.first).map(|(key, value)| {
                    let first = if key == "properties" { required } else { &[] };
                    (key, Ordered { value, first })
                }))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

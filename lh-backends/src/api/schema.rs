//! Fits a JSON Schema to what a server accepts. Any reply to the fitted schema has the shape of
//! the original.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::dialect::items_of;

/// The one property of the object that stands in for a root of any other type.
const WRAPPER: &str = "value";
const MAX_OBJECT_DEPTH: usize = 10;
/// These bound the inlining of references, which may be recursive or multiply.
const MAX_REFERENCE_DEPTH: usize = 32;
const MAX_NODES: usize = 5000;

const KEPT: &[&str] = &["type", "description", "enum", "const", "required"];
/// Strict modes differ on these, so they are moved into the description.
const LIMITS: &[&str] = &[
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "default",
];
const DROPPED: &[&str] = &[
    "$schema",
    "$id",
    "$comment",
    "$defs",
    "definitions",
    "title",
    "format",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
];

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
        let strict = Tightener { root: schema, nodes: 0 }.tighten(schema, 1, 0);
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
}

/// The reply to the original schema, unless `text` is no reply to the wrapped one.
pub(super) fn unwrap_reply(text: &str) -> Option<String> {
    let reply: Map<String, Value> = serde_json::from_str(text).ok()?;
    reply.get(WRAPPER).filter(|_| reply.len() == 1).map(Value::to_string)
}

/// `schema` with only the changes that every server wants, for tools and for grammars.
pub(super) fn loose(schema: &Value) -> Value {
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

struct Tightener<'a> {
    root: &'a Value,
    nodes: usize,
}

impl Tightener<'_> {
    /// `schema` in the strict subset, which cannot say "any value", a map, a tuple or recursion.
    fn tighten(&mut self, schema: &Value, depth: usize, references: usize) -> Option<Value> {
        self.nodes += 1;
        if self.nodes > MAX_NODES || depth > MAX_OBJECT_DEPTH || references > MAX_REFERENCE_DEPTH {
            return None;
        }
        let node = schema.as_object()?;
        if let Some(target) = node.get("$ref") {
            let pointer = target.as_str()?.strip_prefix('#')?;
            let mut inlined = self.root.pointer(pointer)?.as_object()?.clone();
            inlined.extend(node.clone().into_iter().filter(|(key, _)| key != "$ref"));
            return self.tighten(&inlined.into(), depth, references + 1);
        }
        let mut strict = Map::new();
        let mut tighten = |child, depth| self.tighten(child, depth, references);
        for (key, value) in node {
            let (key, value) = match key.as_str() {
                "properties" => {
                    let properties = value.as_object()?.iter();
                    let each =
                        |(name, child)| Some((String::clone(name), tighten(child, depth + 1)?));
                    ("properties", properties.map(each).collect::<Option<Map<_, _>>>()?.into())
                }
                "anyOf" | "oneOf" if !node.contains_key("properties") => {
                    let choices = items_of(value).iter().map(|choice| tighten(choice, depth));
                    ("anyOf", choices.collect::<Option<_>>()?)
                }
                "items" => ("items", tighten(value, depth)?),
                "additionalProperties" if value == false => continue,
                key if KEPT.contains(&key) => (key, value.clone()),
                key if LIMITS.contains(&key) || DROPPED.contains(&key) => continue,
                _ => return None,
            };
            strict.insert(key.to_owned(), value);
        }
        describe_limits(schema, &mut strict);
        settle_type(&mut strict)?;
        Some(strict.into())
    }
}

fn describe_limits(schema: &Value, strict: &mut Map<String, Value>) {
    let limits = LIMITS.iter().filter_map(|name| Some(format!("{name}: {}", schema.get(name)?)));
    let limits = limits.collect::<Vec<_>>().join(", ");
    if !limits.is_empty() {
        let description = schema["description"].as_str().unwrap_or_default();
        strict.insert("description".into(), format!("{description} ({limits})").trim().into());
    }
}

/// Gives `node` the type that strict modes demand and, if it is an object, closes it.
fn settle_type(node: &mut Map<String, Value>) -> Option<()> {
    if node.contains_key("anyOf") {
        node.remove("type");
        return Some(());
    }
    if let Some(only) = node.remove("const") {
        node.insert("enum".into(), json!([only]));
    }
    if !node.contains_key("type") {
        items_of(node.get("enum")?).iter().all(Value::is_string).then_some(())?;
        node.insert("type".into(), "string".into());
    }
    let types = node.get("type")?.clone();
    let allows = |name: &str| types == name || items_of(&types).contains(&name.into());
    if allows("object") {
        let required = node.remove("required").unwrap_or_default();
        let properties = node.entry("properties").or_insert_with(|| json!({})).as_object()?;
        // An optional property is not made nullable: the original schema might refuse the null.
        let names = in_order(properties, items_of(&required)).map(|(name, _)| name.clone());
        let names = names.collect();
        node.insert("required".into(), names);
        node.insert("additionalProperties".into(), false.into());
    }
    (!allows("array") || node.contains_key("items")).then_some(())
}

fn in_order<'a>(
    map: &'a Map<String, Value>,
    first: &[Value],
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by_cached_key(|(name, _)| {
        first.iter().position(|wanted| wanted == *name).unwrap_or(first.len())
    });
    entries.into_iter()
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

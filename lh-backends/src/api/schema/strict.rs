//! Rewrites a schema in the subset that the strict modes of OpenAI, Anthropic and Gemini share.

use serde_json::{Map, Value, json};

use crate::json::{in_order, items_of};

const MAX_OBJECT_DEPTH: usize = 10;
/// These bound the inlining of references, which may be recursive or multiply.
const MAX_REFERENCE_DEPTH: usize = 32;
const MAX_NODES: usize = 5000;

pub(super) const KEPT: &[&str] = &["type", "description", "enum", "const", "required"];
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

pub(super) fn tighten(schema: &Value) -> Option<Value> {
    Tightener { root: schema, nodes: 0 }.tighten(schema, 1, 0)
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

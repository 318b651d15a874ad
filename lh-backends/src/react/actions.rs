//! Tool use for models without tool calls: each turn is one JSON object, held to a schema.

use lh_core::{Error, Result, ToolCall, ToolSpec, read_json_reply};
use serde_json::{Map, Value, json};

use super::conversation::Frame;
use crate::json::required;

const ACTION: &str = "action";
const ARGUMENTS: &str = "arguments";
const FINISH: &str = "finish";
const REPLY: &str = "reply";

/// What a turn asks for.
pub(super) enum Action {
    Call(ToolCall),
    Finish(String),
}

/// Reads the turns of one episode.
pub(super) struct Actions {
    /// The tools whose arguments cannot stand beside `action`, and so go under `arguments`.
    nested: Vec<String>,
}

impl Actions {
    /// The reader and the frame for `tools`, with `reply` as the schema of the final answer.
    pub(super) fn new(
        instructions: &str,
        tools: &[ToolSpec],
        reply: Option<&Value>,
    ) -> Result<(Self, Frame)> {
        if tools.iter().any(|tool| tool.name() == FINISH) {
            return Err(Error::invalid(
                "the name `finish` is taken in actions mode: rename the tool",
            ));
        }
        // A small model on a CPU reads a few dozen tokens a second, so every word here costs.
        let mut system = format!(
            "{}\n\nAnswer with one JSON action per turn; you then get its result. Actions:\n",
            instructions.trim_end()
        );
        let mut choices = Vec::new();
        let mut definitions = Map::new();
        let mut nested = Vec::new();
        for tool in tools {
            let name = tool.name();
            let schema = tool.schema();
            let mut fields = required_fields(schema);
            if is_flat(schema) {
                choices.push(choice(name, schema));
            } else {
                choices.push(choice(name, &holding(ARGUMENTS, schema, &mut definitions)));
                fields = format!(r#","{ARGUMENTS}":{{{}}}"#, fields.trim_start_matches(','));
                nested.push(name.to_owned());
            }
            let purpose = first_sentence(tool.description());
            let optional = optional_names(schema);
            system += &format!("{{\"{ACTION}\":\"{name}\"{fields}}} {purpose}{optional}\n");
        }
        let text = json!({ "type": "string" });
        choices.push(choice(FINISH, &holding(REPLY, reply.unwrap_or(&text), &mut definitions)));
        let answer = if reply.is_some() { "<your JSON reply>" } else { r#""<short reply>""# };
        system += &format!(r#"{{"{ACTION}":"{FINISH}","{REPLY}":{answer}}} End"#);

        let mut schema = json!({ "anyOf": choices });
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        Ok((Self { nested }, Frame::new(system.trim_start(), Vec::new(), Some(schema))))
    }

    /// The action in the text of a whole turn, if it holds one.
    pub(super) fn read(&self, text: &str, turn: u32) -> Option<Action> {
        let mut object: Map<String, Value> = read_json_reply(text).ok()?;
        let Value::String(name) = object.remove(ACTION)? else { return None };
        if name == FINISH {
            return Some(Action::Finish(match object.remove(REPLY) {
                Some(Value::String(reply)) => reply,
                Some(Value::Null) | None => String::new(),
                Some(reply) => reply.to_string(),
            }));
        }
        let arguments = if self.nested.contains(&name) {
            object.remove(ARGUMENTS).unwrap_or_default()
        } else {
            object.into()
        };
        Some(Action::Call(ToolCall::new(format!("action_{turn}"), name, arguments)))
    }
}

/// The object schema `arguments`, with `action` added as the first thing that the model writes.
fn choice(name: &str, arguments: &Value) -> Value {
    let mut properties = arguments["properties"].as_object().cloned().unwrap_or_default();
    properties.insert(ACTION.to_owned(), json!({ "type": "string", "const": name }));
    let required: Vec<&str> = [ACTION].into_iter().chain(required(arguments)).collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

/// An object schema with `schema` as its one property.
fn holding(property: &str, schema: &Value, definitions: &mut Map<String, Value>) -> Value {
    let name = format!("part{}", definitions.len());
    let home = format!("#/$defs/{name}");
    let mut schema = schema.clone();
    if move_references(&mut schema, &home) {
        definitions.insert(name, std::mem::replace(&mut schema, json!({ "$ref": home })));
    }
    json!({ "properties": { property: schema }, "required": [property] })
}

/// Points the references within a schema at its new `home`, and says whether it has any.
fn move_references(schema: &mut Value, home: &str) -> bool {
    let mut has_any = false;
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && let Some(pointer) = reference.strip_prefix('#')
    {
        *reference = format!("{home}{pointer}");
        has_any = true;
    }
    let mut visit = |inner| has_any |= move_references(inner, home);
    match schema {
        Value::Object(object) => object.values_mut().for_each(&mut visit),
        Value::Array(items) => items.iter_mut().for_each(&mut visit),
        _ => {}
    }
    has_any
}

/// Whether a schema is a plain list of properties, to which `action` can be added.
fn is_flat(schema: &Value) -> bool {
    let is_open = schema.get("additionalProperties").is_some_and(|more| *more != false);
    let is_composed = ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some());
    let has_references = move_references(&mut schema.clone(), "#");
    !(is_open || is_composed || has_references) && schema["properties"].get(ACTION).is_none()
}

/// The required arguments as JSON with placeholders, which a small model follows far better than
/// a signature. A placeholder is the argument's title, or else its name.
fn required_fields(schema: &Value) -> String {
    let field = |name: &str| {
        let argument = &schema["properties"][name];
        let quote = if argument["type"] == "string" { "\"" } else { "" };
        format!(r#","{name}":{quote}<{}>{quote}"#, argument["title"].as_str().unwrap_or(name))
    };
    required(schema).map(field).collect()
}

fn optional_names(schema: &Value) -> String {
    let all = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    let mut optional: Vec<_> = all.filter(|name| required(schema).all(|is| is != *name)).collect();
    // The order of a JSON map depends on the features of the host's build.
    optional.sort_unstable();
    if optional.is_empty() {
        String::new()
    } else {
        format!(" (optional: {})", optional.join(", "))
    }
}

fn first_sentence(text: &str) -> &str {
    let line = text.trim_start().lines().next().unwrap_or_default();
    line.split_once(". ").map_or(line, |(first, _)| first).trim_end_matches('.')
}

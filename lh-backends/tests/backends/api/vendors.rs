//! What OpenAI's Responses API, Anthropic and Gemini refuse.

use serde_json::{Value, json};

use super::server::Request;
use super::wire::SIGNATURE;

type Checked = Result<(), String>;

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn only(object: &Value, fields: &str) -> Checked {
    let mut keys = object.as_object().ok_or("not an object")?.keys();
    keys.try_for_each(|key| require(fields.split(' ').any(|it| it == key), &format!("field {key}")))
}

fn portable(id: &Value) -> Checked {
    let id = id.as_str().ok_or("no call id")?;
    let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    require(is_plain && id.len() <= 64, "a call id of the wrong form")
}

fn tool_root(schema: &Value) -> Checked {
    let is_plain = ["oneOf", "anyOf", "allOf", "$schema"].iter().all(|key| schema[key].is_null());
    require(schema["type"] == "object" && is_plain, "a tool's root is no plain object")
}

fn strict(schema: &Value) -> Checked {
    only(schema, "type description enum properties required additionalProperties items anyOf")?;
    require(schema["type"].is_null() != schema["anyOf"].is_null(), "a type or else anyOf")?;
    let properties = schema["properties"].as_object();
    if schema["type"] == "object" {
        require(schema["additionalProperties"] == false, "an open object")?;
        require(
            properties.map(|it| it.len()) == Some(list(&schema["required"]).len()),
            "optional",
        )?;
    }
    let children = properties.into_iter().flat_map(|it| it.values()).chain(list(&schema["anyOf"]));
    children.chain(schema.get("items")).try_for_each(strict)
}

fn strict_root(schema: Option<&Value>) -> Checked {
    schema.map_or(Ok(()), |it| require(it["type"] == "object", "root").and(strict(it)))
}

pub(super) fn responses(request: &Request, earlier: &[Request]) -> Checked {
    let body = &request.body;
    require(request.headers.contains_key("authorization"), "no key")?;
    only(
        body,
        "model stream store input instructions include prompt_cache_key tools text reasoning max_output_tokens",
    )?;
    require(body["store"] == false && body["stream"] == true, "stored, or no stream")?;
    for tool in list(&body["tools"]) {
        require(tool["strict"] == false, "strict, the default, needs a strict schema")?;
        tool_root(&tool["parameters"])?;
    }
    let format = &body["text"]["format"];
    strict_root(format.get("schema").filter(|_| format["strict"] == true))?;
    let (items, mut open, mut has_thought) = (list(&body["input"]), Vec::new(), false);
    for (at, item) in items.iter().enumerate() {
        if item["type"] == "reasoning" {
            let is_own = earlier.iter().any(|it| it.body["model"] == body["model"]);
            require(is_own && item["encrypted_content"] == SIGNATURE, "invalid_encrypted_content")?;
            require(item["summary"].is_array(), "no summary")?;
            let is_followed = items.get(at + 1).is_some_and(|next| next["id"].is_string());
            require(is_followed, "reasoning without its following item")?;
            has_thought = true;
        } else if item["type"] == "function_call" {
            portable(&item["call_id"])?;
            require(item["arguments"].is_string(), "arguments not a string")?;
            open.push(&item["call_id"]);
        } else if item["type"] == "function_call_output" {
            open.remove(open.iter().position(|id| *id == &item["call_id"]).ok_or("no such call")?);
        }
        has_thought &= item["type"] != "function_call_output" && item["role"] != "user";
        require(item["id"].is_null() || has_thought, "an item without its reasoning")?;
    }
    require(open.is_empty(), "no tool output found")
}

/// All that a thinking block is bound to, if it follows `count` messages.
fn prefix(body: &Value, count: usize) -> Value {
    let mut prefix = json!([body["model"], body["tools"], body["system"][0]["text"]]);
    for message in &list(&body["messages"])[..count] {
        for mut block in list(&message["content"]).iter().cloned() {
            block.as_object_mut().unwrap().remove("cache_control");
            prefix.as_array_mut().unwrap().push(block);
        }
    }
    prefix
}

pub(super) fn anthropic(request: &Request, earlier: &[Request]) -> Checked {
    let (body, has) = (&request.body, |name| request.headers.contains_key(name));
    require(has("anthropic-version") && has("x-api-key") != has("authorization"), "headers")?;
    only(body, "model stream max_tokens system messages tools tool_choice thinking output_config")?;
    let cap = body["max_tokens"].as_u64().ok_or("no max_tokens")?;
    let budget = body["thinking"]["budget_tokens"].as_u64();
    require(budget.is_none_or(|budget| (1024..cap).contains(&budget)), "budget out of range")?;
    require(request.text.matches("cache_control").count() <= 4, "too many cache marks")?;
    list(&body["tools"]).iter().try_for_each(|tool| tool_root(&tool["input_schema"]))?;
    strict_root(body["output_config"]["format"].get("schema"))?;
    let (messages, mut open) = (list(&body["messages"]), Vec::new());
    require(messages.len() % 2 == 1, "the last message is not the user's")?;
    for (at, message) in messages.iter().enumerate() {
        let blocks = list(&message["content"]);
        require(message["role"] == ["user", "assistant"][at % 2], "roles do not alternate")?;
        require(blocks.last().is_some_and(|last| last["type"] != "thinking"), "an empty turn")?;
        let results = blocks.iter().map_while(|block| block.get("tool_use_id"));
        require(results.eq(open.drain(..)), "ids were found without results straight after")?;
        for block in blocks {
            require(block["text"].as_str().is_none_or(|it| !it.trim().is_empty()), "blank text")?;
            if block["type"] == "tool_use" {
                portable(&block["id"])?;
                require(block["input"].is_object() && body["tools"].is_array(), "input, or tools")?;
                open.push(&block["id"]);
            } else if block["type"] == "thinking" {
                let whole = |it: &Request| prefix(&it.body, list(&it.body["messages"]).len());
                let is_bound = earlier.iter().any(|it| whole(it) == prefix(body, at));
                require(is_bound, "bound to a different conversation")?;
                require(block["signature"] == SIGNATURE && block["thinking"] == "hm", "modified")?;
            }
        }
    }
    Ok(())
}

pub(super) fn gemini(request: &Request, earlier: &[Request]) -> Checked {
    let body = &request.body;
    require(request.headers.contains_key("x-goog-api-key"), "no key")?;
    require(request.target.ends_with(":streamGenerateContent?alt=sse"), "wrong path")?;
    only(body, "contents systemInstruction tools generationConfig")?;
    let tools = list(&body["tools"][0]["functionDeclarations"]);
    tools.iter().try_for_each(|tool| tool_root(&tool["parametersJsonSchema"]))?;
    strict_root(body["generationConfig"].get("responseJsonSchema"))?;
    let (mut open, mut last_role) = (Vec::new(), "model");
    for content in list(&body["contents"]) {
        let (parts, role) = (list(&content["parts"]), content["role"].as_str().ok_or("no role")?);
        require(!parts.is_empty() && (role == "user" || last_role == "user"), "a misplaced turn")?;
        let named = |key| {
            parts.iter().filter_map(move |part| Some((&part.get(key)?["name"], &part[key]["id"])))
        };
        require(open.is_empty() || open.len() == parts.len(), "number of function response parts")?;
        require(named("functionResponse").eq(open), "responses do not match calls")?;
        (open, last_role) = (named("functionCall").collect(), role);
        let first_call = parts.iter().find(|part| part["functionCall"].is_object());
        require(first_call.is_none_or(|it| it["thoughtSignature"].is_string()), "no signature")?;
        let is_own = earlier.iter().any(|it| it.target == request.target);
        for signature in parts.iter().filter_map(|part| part.get("thoughtSignature")) {
            let is_dummy = signature == "skip_thought_signature_validator";
            require(is_dummy || (is_own && signature == SIGNATURE), "corrupted signature")?;
        }
    }
    require(open.is_empty() && last_role == "user", "the last turn is not the user's")
}

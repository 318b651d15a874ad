//! Structured output.

use lh_backends::api::ApiModel;
use lh_backends::api::Provider::{self, Compat, DeepSeek, LlamaCpp, OpenRouter, Vllm};
use lh_core::{Message, Model, ModelRequest};
use serde_json::{Value, json};

use super::chat::*;
use super::server::Request;

fn actions() -> Value {
    let properties = json!({ "arguments": { "type": "string" }, "tool": { "const": "shell" } });
    json!({ "anyOf": [{ "type": "object", "properties": properties, "required": ["tool", "arguments"] }] })
}

fn closed(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

async fn ask_for(model: &ApiModel, schema: &Value) -> String {
    let messages = [Message::user("Hi")];
    let request = ModelRequest::new("Work", &messages).with_schema(schema);
    model.complete(&request).await.unwrap().message().text()
}

async fn sent(provider: Provider, schema: &Value) -> Request {
    let server = serve([says("{}")]).await;
    ask_for(&model(provider, &server), schema).await;
    server.requests().remove(0)
}

async fn sent_in_strict_mode(schema: &Value) -> (Value, Value) {
    let format = &sent(OpenRouter, schema).await.body["response_format"]["json_schema"];
    (format["strict"].clone(), format["schema"].clone())
}

#[tokio::test]
async fn a_grammar_gets_the_schema_as_it_is_with_required_properties_first() {
    let request = sent(LlamaCpp, &actions()).await;
    let named = json!({ "name": "reply", "strict": false, "schema": actions() });
    assert_eq!(
        request.body["response_format"],
        json!({ "type": "json_schema", "json_schema": named })
    );
    assert!(request.text.contains(r#""properties":{"tool":{"const":"shell"},"arguments":"#));
    assert_eq!(request.body["messages"][0]["content"], "Work");
}

#[tokio::test]
async fn a_root_that_is_no_object_is_wrapped_for_strict_mode_and_its_reply_unwrapped() {
    let server = serve([says(r#"{"value":{"tool":"shell","arguments":"ls"}}"#)]).await;
    let reply = ask_for(&model(OpenRouter, &server), &actions()).await;
    let reply: Value = serde_json::from_str(&reply).unwrap();
    assert_eq!(reply, json!({ "tool": "shell", "arguments": "ls" }));

    let tool = json!({ "type": "string", "enum": ["shell"] });
    let action =
        closed(json!({ "tool": tool, "arguments": { "type": "string" } }), &["tool", "arguments"]);
    let schema = closed(json!({ "value": { "anyOf": [action] } }), &["value"]);
    let expected = json!({ "name": "reply", "strict": true, "schema": schema });
    assert_eq!(server.sent("response_format")[0]["json_schema"], expected);
    assert_eq!(server.sent("provider"), [json!({ "require_parameters": true })]);
}

#[tokio::test]
async fn strict_mode_gets_closed_objects_inlined_references_and_limits_in_words() {
    let schema = json!({
        "$schema": "draft", "title": "Root", "type": "object",
        "properties": {
            "title": { "type": ["integer", "null"], "format": "uint32", "minimum": 0 },
            "mode": { "$ref": "#/$defs/Mode", "description": "How" },
        },
        "required": ["title"],
        "$defs": { "Mode": { "oneOf": [{ "type": "string", "const": "a" }, { "type": "object" }] } },
    });
    let choices = json!([{ "type": "string", "enum": ["a"] }, closed(json!({}), &[])]);
    let properties = json!({
        "title": { "type": ["integer", "null"], "description": "(minimum: 0)" },
        "mode": { "description": "How", "anyOf": choices },
    });
    assert_eq!(
        sent_in_strict_mode(&schema).await,
        (json!(true), closed(properties, &["title", "mode"]))
    );
}

#[tokio::test]
async fn maps_any_values_tuples_and_recursion_are_sent_whole_and_not_strict() {
    let fields = [
        json!({ "type": "object", "additionalProperties": { "type": "string" } }),
        json!(true),
        json!({ "description": "anything" }),
        json!({ "type": "array", "prefixItems": [{ "type": "string" }] }),
        json!({ "$ref": "#" }),
        json!({ "$ref": "#/properties/field" }),
    ];
    for field in fields {
        let schema = json!({ "type": "object", "properties": { "field": field } });
        assert_eq!(sent_in_strict_mode(&schema).await, (json!(false), schema));
    }
}

#[tokio::test]
async fn references_still_resolve_in_a_wrapped_schema() {
    let list = |target| json!({ "type": "array", "items": { "$ref": target } });
    let expected = closed(json!({ "value": list("#/properties/value") }), &["value"]);
    assert_eq!(sent_in_strict_mode(&list("#")).await, (json!(false), expected));
}

#[tokio::test]
async fn a_server_that_does_not_show_the_model_a_schema_gets_it_in_the_prompt() {
    for (provider, format) in [(DeepSeek, "json_object"), (Vllm, "json_schema")] {
        let body = sent(provider, &json!({ "type": "string" })).await.body;
        let system =
            "Work\n\nGive your answer as JSON that fits this schema:\n{\"type\":\"string\"}";
        assert_eq!(body["response_format"]["type"], format);
        assert_eq!(body["messages"][0]["content"], system);
    }
}

#[tokio::test]
async fn a_refused_format_gives_way_to_a_weaker_one_that_is_remembered() {
    let refusal = refuses(400, "This response_format type is unavailable now");
    let server = serve([refusal.clone(), refusal, says("{}"), says("{}")]).await;
    let model = model(Compat, &server);
    ask_for(&model, &actions()).await;
    ask_for(&model, &actions()).await;
    let formats: Value =
        server.sent("response_format").iter().map(|sent| sent["type"].clone()).collect();
    assert_eq!(formats, json!(["json_schema", "json_object", null, null]));
    assert!(server.sent("messages")[3][0]["content"].as_str().unwrap().contains("anyOf"));
}

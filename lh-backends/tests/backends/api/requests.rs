//! What is sent.

use lh_backends::api::Provider::{self, Compat, DeepSeek, OpenRouter, Vllm};
use lh_core::{
    Author, Image, Message, Model, ModelRequest, Part, ToolCall, ToolOutput, ToolResult,
};
use serde_json::{Value, json};

use super::chat::*;
use super::server::Reply;

fn result(id: &str, parts: impl IntoIterator<Item = Part>) -> Part {
    let call = ToolCall::new(id, "shell", json!({}));
    Part::ToolResult(ToolResult::new(&call, Ok(ToolOutput::new(parts))))
}

fn sent_call(id: &str) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": "shell", "arguments": "{}" } })
}

async fn sent_messages(provider: Provider, history: &[Message]) -> Value {
    let server = serve([says("ok")]).await;
    model(provider, &server).complete(&ModelRequest::new("", history)).await.unwrap();
    server.sent("messages").remove(0)
}

/// The turn that `from` streams as `events`, as it is sent back to `to`.
async fn sent_back(from: Provider, to: Provider, events: &[String]) -> Value {
    let completion = outcome(from, Reply::stream([events.concat() + DONE])).await.unwrap();
    sent_messages(to, &[completion.into_message()]).await[0].clone()
}

#[tokio::test]
async fn a_request_holds_one_leading_system_message_the_tools_and_the_key() {
    let server = serve([says("ok")]).await;
    let (messages, tools) = ([Message::user("Hi"), Message::user("Go on")], tools());
    let request = ModelRequest::new("Be brief", &messages).with_tools(&tools);
    assert_eq!(model(Compat, &server).complete(&request).await, Ok(answer("ok")));

    let sent = server.requests().remove(0);
    assert_eq!(sent.headers["authorization"], format!("Bearer {KEY}"));
    let parameters = json!({ "type": "object", "properties": {} });
    let function =
        json!({ "name": "shell", "description": "Runs a command", "parameters": parameters });
    let expected = json!({
        "model": "m",
        "stream": true,
        "stream_options": { "include_usage": true },
        "messages": [
            { "role": "system", "content": "Be brief" },
            { "role": "user", "content": "Hi\n\nGo on" },
        ],
        "tools": [{ "type": "function", "function": function }],
    });
    assert_eq!(sent.body, expected);
}

#[tokio::test]
async fn the_cap_goes_in_the_field_that_every_chat_server_reads() {
    for provider in CHAT_PROVIDERS {
        let server = serve([says("ok")]).await;
        ask(&settings(provider, &server).max_output_tokens(9).build().unwrap()).await.unwrap();
        let sent = json!([server.sent("max_completion_tokens")[0], server.sent("max_tokens")[0]]);
        assert_eq!(sent, json!([null, 9]), "{provider}");
    }
}

#[tokio::test]
async fn a_cap_that_overflows_the_window_is_left_out_of_that_call_alone() {
    let overflow = refuses(400, "This model's maximum context length is 100 tokens");
    let server = serve([overflow, says("ok"), says("ok")]).await;
    let model = settings(Vllm, &server).max_output_tokens(90).build().unwrap();
    assert_eq!([ask(&model).await, ask(&model).await], [Ok(answer("ok")), Ok(answer("ok"))]);
    assert_eq!(server.sent("max_tokens"), [json!(90), Value::Null, json!(90)]);
}

#[tokio::test]
async fn images_and_text_wait_until_every_result_is_sent() {
    let image = || Part::Image(Image::new("image/png", *b"png"));
    let history = [
        turn([call("a", "shell", json!({})), call("b", "shell", json!({}))]).into_message(),
        Message::new(Author::User, [Part::Text("Look".into()), image(), result("a", [image()])]),
        Message::new(Author::User, [result("b", [])]),
    ];
    let url = json!({ "type": "image_url", "image_url": { "url": "data:image/png;base64,cG5n" } });
    let words = |text| json!({ "type": "text", "text": text });
    let expected = json!([
        { "role": "assistant", "content": "", "tool_calls": [sent_call("a"), sent_call("b")] },
        { "role": "tool", "tool_call_id": "a", "content": "(the image follows)" },
        { "role": "tool", "tool_call_id": "b", "content": "(no output)" },
        { "role": "user", "content": [words("Look"), url, words("From `shell` (call a):"), url] },
    ]);
    assert_eq!(sent_messages(Compat, &history).await, expected);
}

#[tokio::test]
async fn malformed_calls_and_broken_pairs_cannot_poison_a_history() {
    let history = [
        turn([Part::ToolCall(ToolCall::malformed("a", "shell"))]).into_message(),
        Message::new(Author::User, [result("gone", [Part::Text("late".into())])]),
    ];
    let unknown = r#"{"error":"this call was interrupted, and its result is unknown"}"#;
    let expected = json!([
        { "role": "assistant", "content": "", "tool_calls": [sent_call("a")] },
        { "role": "tool", "tool_call_id": "a", "content": unknown },
        { "role": "user", "content": "The result of an earlier `shell` call:\nlate" },
    ]);
    assert_eq!(sent_messages(Compat, &history).await, expected);
}

#[tokio::test]
async fn reasoning_goes_back_in_its_own_field_and_only_to_its_maker() {
    for field in ["reasoning_content", "reasoning"] {
        let events = [delta(json!({ field: "let " })), delta(json!({ field: "me" })), text("ok")];
        let mut expected = json!({ "role": "assistant", "content": "ok", "reasoning_content": "" });
        expected[field] = "let me".into();
        assert_eq!(sent_back(DeepSeek, DeepSeek, &events).await, expected);
        let bare = json!({ "role": "assistant", "content": "ok" });
        assert_eq!(sent_back(DeepSeek, Compat, &events).await, bare);
    }
}

#[tokio::test]
async fn inline_thinking_goes_back_as_it_came() {
    let content = "<think>hm</think>\n\nok";
    assert_eq!(sent_back(Vllm, Vllm, &[text(content)]).await["content"], content);
}

#[tokio::test]
async fn deepseek_gets_a_reasoning_field_on_every_turn_with_calls() {
    let sent = sent_back(Compat, DeepSeek, &[piece(0, "a", "shell", json!({}))]).await;
    let expected = json!({
        "role": "assistant", "content": "", "reasoning_content": "", "tool_calls": [sent_call("a")],
    });
    assert_eq!(sent, expected);
}

#[tokio::test]
async fn reasoning_details_are_merged_by_index_and_type_and_go_back_in_order() {
    let pieces = [
        json!({ "index": 0, "type": "reasoning.text", "text": "let ", "signature": "" }),
        json!({ "index": 0, "type": "reasoning.text", "text": "me" }),
        json!({ "index": 0, "type": "reasoning.encrypted", "data": "one" }),
        json!({ "index": 0, "type": "reasoning.encrypted", "data": "two" }),
        json!({ "index": 0, "type": "reasoning.text", "text": null, "signature": "signed" }),
    ];
    let events = pieces.clone().map(|piece| delta(json!({ "reasoning_details": [piece] })));
    let merged =
        json!({ "index": 0, "type": "reasoning.text", "text": "let me", "signature": "signed" });
    let sent = sent_back(OpenRouter, OpenRouter, &events).await;
    assert_eq!(sent["reasoning_details"], json!([merged, pieces[2], pieces[3]]));
}

#[tokio::test]
async fn a_signature_goes_back_on_the_call_that_carried_it() {
    let mut signed = sent_call("a");
    signed["extra_content"] = json!({ "google": { "thought_signature": "signed" } });
    let calls = json!([signed, sent_call("b")]);
    let sent = sent_back(Compat, Compat, &[delta(json!({ "tool_calls": calls }))]).await;
    assert_eq!(sent["tool_calls"], calls);
}

#[tokio::test]
async fn a_refusal_of_stream_options_is_met_once_and_remembered_by_clones() {
    let server = serve([refuses(400, "Unknown field: stream_options"), says("a"), says("b")]).await;
    let model = model(Compat, &server);
    let clone = model.clone();
    assert_eq!([ask(&model).await, ask(&clone).await], [Ok(answer("a")), Ok(answer("b"))]);
    let asked = json!({ "include_usage": true });
    assert_eq!(server.sent("stream_options"), [asked, Value::Null, Value::Null]);
}

#[tokio::test]
async fn an_option_that_was_not_the_cause_is_kept() {
    let echo = refuses(400, "bad request: {stream_options, response_format}");
    let server = serve([echo.clone(), echo, says("ok")]).await;
    let model = model(Compat, &server);
    ask(&model).await.unwrap_err();
    ask(&model).await.unwrap();
    let asked = json!({ "include_usage": true });
    assert_eq!(server.sent("stream_options"), [asked.clone(), Value::Null, asked]);
}

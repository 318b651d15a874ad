//! Refusals that a change to the request can mend. The words are those of the vendors' servers.

use lh_backends::Effort;
use lh_backends::api::ApiModel;
use lh_backends::api::Provider::{self, *};
use lh_core::ErrorKind::{ContextOverflow, Invalid, Limit, Unreadable};
use lh_core::{
    Author, Image, Message, Model, ModelRequest, Part, StopReason, ToolCall, ToolOutput,
    ToolResult, Usage,
};
use serde_json::{Value, json};

use super::chat::*;
use super::server::{Reply, Server};
use super::wire::Turn;

fn ok(provider: Provider) -> Reply {
    Turn::saying("ok").reply(provider)
}

fn coded(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, json!({ "error": { "code": code, "message": message } }))
}

/// A conversation in which a tool has given each of these pictures in turn.
fn with_pictures(pictures: &[&[u8]]) -> Vec<Message> {
    let mut messages = vec![Message::user("Look")];
    for (number, bytes) in pictures.iter().enumerate() {
        let call = ToolCall::new(format!("call_{number}"), "shell", json!({}));
        let output = ToolOutput::new([Part::Image(Image::new("image/png", *bytes))]);
        messages.push(Message::new(Author::Assistant, [Part::ToolCall(call.clone())]));
        messages.push(Message::new(
            Author::User,
            [Part::ToolResult(ToolResult::new(&call, Ok(output)))],
        ));
    }
    messages
}

/// For each request, whether it had the picture `old`, and the picture `new`.
fn pictures_sent(server: &Server) -> Vec<(bool, bool)> {
    server
        .requests()
        .iter()
        .map(|it| (it.text.contains("b2xk"), it.text.contains("bmV3")))
        .collect()
}

#[tokio::test]
async fn a_refused_picture_gives_way_to_a_note_and_is_not_sent_again() {
    for (provider, status, message) in [
        (DeepSeek, 400, "unknown variant `image_url`, expected `text`"),
        (Compat, 403, "Your model does not support image input"),
        (Groq, 400, "messages[1].content must be a string"),
        (LlamaCpp, 500, "image input is not supported"),
        (OpenRouter, 404, "No endpoints found that support image input"),
        (OpenAi, 400, "Invalid content type"),
        (Anthropic, 400, "image dimensions exceed max allowed size: 8000 pixels"),
        (Gemini, 400, "Unable to process input image"),
    ] {
        let server = serve([refuses(status, message), ok(provider), ok(provider)]).await;
        let (model, history) = (model(provider, &server), with_pictures(&[b"old", b"new"]));
        for _ in 0..2 {
            model.complete(&ModelRequest::new("", &history)).await.unwrap();
        }
        assert_eq!(
            pictures_sent(&server),
            [(true, true), (true, false), (true, false)],
            "{provider}"
        );
        assert!(server.requests()[2].text.contains("refused a picture"));
    }
}

#[tokio::test]
async fn pictures_are_kept_if_leaving_them_out_does_not_help() {
    let no = refuses(400, "no");
    let server = serve([no.clone(), no.clone(), no, ok(Compat)]).await;
    let (model, history) = (model(Compat, &server), with_pictures(&[b"old", b"new"]));
    let request = ModelRequest::new("", &history);
    assert_eq!(model.complete(&request).await.unwrap_err().kind(), Invalid);
    model.complete(&request).await.unwrap();
    assert_eq!(pictures_sent(&server), [(true, true), (true, false), (false, false), (true, true)]);
}

#[tokio::test]
async fn a_call_that_the_server_could_not_read_gets_two_more_tries_and_then_the_model_is_told() {
    let error = json!({ "error": { "code": "tool_use_failed", "message": "Failed to call a function", "status_code": 400 } });
    for botched in [
        Reply::json(400, error.clone()),
        Reply::stream([format!("event: error\ndata: {error}\n\n")]),
        refuses(500, "error parsing tool call: raw='{'"),
    ] {
        let server = serve([botched.clone(), ok(Groq)].into_iter().chain(vec![botched; 6])).await;
        let model = model(Groq, &server);
        assert_eq!(ask(&model).await.unwrap().message().text(), "ok");
        let turn = ask(&model).await.unwrap();
        assert_eq!(
            Vec::from_iter(turn.message().tool_calls()),
            [&ToolCall::malformed("call_1", "unknown")]
        );
        let error =
            model.complete(&ModelRequest::new("", &[Message::user("Hi")])).await.unwrap_err();
        assert_eq!(error.kind(), Unreadable);
    }
}

#[tokio::test]
async fn a_filter_refuses_one_turn_and_is_no_fault_in_the_settings() {
    for (provider, code) in [(Compat, "content_filter"), (OpenAi, "invalid_prompt"), (Glm, "1301")]
    {
        let turn = outcome(provider, coded(400, code, "filtered")).await.unwrap();
        assert_eq!(turn.stop(), StopReason::Refused);
    }
}

#[tokio::test]
async fn more_servers_words_for_an_overflow_and_for_no_credit_are_known() {
    for (provider, status, code, message, kind) in [
        (
            LmStudio,
            400,
            "",
            "Trying to keep the first 9 tokens when context the overflows",
            ContextOverflow,
        ),
        (Kimi, 400, "", "Your request exceeded model token limit: 262144", ContextOverflow),
        (
            Compat,
            400,
            "",
            "The input (9 tokens) is longer than the model's context length",
            ContextOverflow,
        ),
        (Xai, 400, "", "This model's maximum prompt length is 131072", ContextOverflow),
        (
            Mistral,
            400,
            "",
            "9 tokens, too large for model with 8 maximum context length",
            ContextOverflow,
        ),
        (LlamaCpp, 500, "", "Context size has been exceeded.", ContextOverflow),
        (Kimi, 429, "exceeded_current_quota_error", "", Limit),
        (Xai, 403, "", "Your team has either used all available credits or", Limit),
        (
            Compat,
            429,
            "429",
            r#"Upstream: {"error":{"code":"insufficient_quota"}} No fallback"#,
            Limit,
        ),
        (Groq, 400, "blocked_api_access", "", Limit),
    ] {
        assert_eq!(
            outcome(provider, coded(status, code, message)).await.unwrap_err().kind(),
            kind,
            "{message}"
        );
    }
}

#[tokio::test]
async fn the_cap_takes_the_name_that_the_server_wants_and_keeps_it() {
    let refusal = refuses(
        400,
        "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    );
    let server = serve([refusal, ok(Compat), ok(Compat)]).await;
    let model = settings(Compat, &server).max_output_tokens(99).build().unwrap();
    ask(&model).await.and(ask(&model).await).unwrap();
    assert_eq!(server.sent("max_tokens"), [json!(99), Value::Null, Value::Null]);
    assert_eq!(server.sent("max_completion_tokens"), [Value::Null, json!(99), json!(99)]);
}

#[tokio::test]
async fn every_turn_has_a_reasoning_field_for_the_servers_that_want_one() {
    let history = [Message::user("a"), Message::assistant("b"), Message::user("c")];
    let refusal = refuses(
        400,
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
    );
    for (provider, refusals) in [(DeepSeek, 0), (Kimi, 0), (Compat, 1)] {
        let server = serve(vec![refusal.clone(); refusals].into_iter().chain([ok(provider)])).await;
        let model = settings(provider, &server).effort(Effort::High).build().unwrap();
        model.complete(&ModelRequest::new("", &history)).await.unwrap();
        let last = server.requests().pop().unwrap().body;
        assert!(
            last["messages"][1]["reasoning_content"].is_string()
                && last["reasoning_effort"] == "high",
            "{last}"
        );
    }
}

#[tokio::test]
async fn mistrals_rules_for_ids_and_turns_are_kept_wherever_it_is_served() {
    let refusal =
        refuses(400, "Tool call id was call_0 but must be a-z, A-Z, 0-9, with a length of 9.");
    for (provider, refusals) in [(Mistral, 0), (Vllm, 1)] {
        let server = serve(vec![refusal.clone(); refusals].into_iter().chain([ok(provider)])).await;
        model(provider, &server)
            .complete(&ModelRequest::new("", &with_pictures(&[b"new"])))
            .await
            .unwrap();
        let body = server.requests().pop().unwrap().body;
        let roles: Vec<_> =
            body["messages"].as_array().unwrap().iter().map(|it| &it["role"]).collect();
        assert_eq!(roles, ["user", "assistant", "tool", "assistant", "user"]);
        assert_eq!(body["messages"][2]["tool_call_id"].as_str().unwrap().len(), 9);
        assert_eq!(body["stream_options"].is_null(), provider == Mistral);
    }
}

#[tokio::test]
async fn usage_is_read_where_groq_and_xai_put_it() {
    let counts = |output, total| json!({ "prompt_tokens": 10, "completion_tokens": output, "total_tokens": total, "completion_tokens_details": { "reasoning_tokens": 3 } });
    for event in
        [json!({ "x_groq": { "usage": counts(5, 15) } }), json!({ "usage": counts(2, 15) })]
    {
        assert_eq!(read([text("ok"), data(event)]).await.usage(), Some(Usage::measured(10, 5)));
    }
}

#[tokio::test]
async fn vendors_own_variables_become_headers_and_a_missing_one_is_named() {
    type Pairs = &'static [(&'static str, &'static str)];
    let table: [(Provider, Pairs, Pairs); 2] = [
        (
            Anthropic,
            &[
                ("ANTHROPIC_WORKSPACE_ID", "w1"),
                ("ANTHROPIC_CUSTOM_HEADERS", "X-A: b:c\r\n\nX-Own: lost"),
            ],
            &[("anthropic-workspace-id", "w1"), ("x-a", "b:c"), ("x-own", "kept")],
        ),
        (
            OpenAi,
            &[("OPENAI_ORG_ID", "o1"), ("OPENAI_PROJECT_ID", "p1")],
            &[("openai-organization", "o1"), ("openai-project", "p1")],
        ),
    ];
    for (provider, variables, headers) in table {
        let server = serve([ok(provider)]).await;
        let model =
            builder(provider, variables).key(KEY).base_url(server.url()).header("X-Own", "kept");
        ask(&model.build().unwrap()).await.unwrap();
        for (name, value) in headers {
            assert_eq!(server.requests()[0].headers[*name], *value);
        }
    }
    let error =
        builder(Anthropic, &[("ANTHROPIC_CUSTOM_HEADERS", "secret")]).key(KEY).build().unwrap_err();
    assert!(
        error.to_string().contains("ANTHROPIC_CUSTOM_HEADERS")
            && !error.to_string().contains("secret")
    );
    let error =
        outcome(Anthropic, refuses(400, "anthropic-workspace-id is required")).await.unwrap_err();
    assert!(error.to_string().contains("Set ANTHROPIC_WORKSPACE_ID"), "{error}");
}

#[tokio::test]
async fn azure_is_reached_at_a_resource_or_at_a_deployment() {
    let deployment = "/openai/deployments/d?api-version=1";
    for (path, variable, reply, target, header) in [
        ("/", "AZURE_OPENAI_API_KEY", ok(OpenAi), "/openai/v1/responses", "api-key"),
        (
            "/openai/v1/",
            "AZURE_OPENAI_AD_TOKEN",
            ok(OpenAi),
            "/openai/v1/responses",
            "authorization",
        ),
        (
            deployment,
            "AZURE_OPENAI_API_KEY",
            ok(Compat),
            "/openai/deployments/d/chat/completions?api-version=1",
            "api-key",
        ),
    ] {
        let server = Server::start(|_, _| Ok(()), [reply]).await;
        let endpoint = format!("http://{}{path}", server.address);
        let model = builder(Azure, &[("AZURE_OPENAI_ENDPOINT", &endpoint), (variable, KEY)])
            .build()
            .unwrap();
        assert_eq!(ask(&model).await.unwrap().message().text(), "ok");
        let sent = server.requests().remove(0);
        assert!(sent.target == target && sent.headers[header].ends_with(KEY), "{sent:?}");
    }
}

#[tokio::test]
async fn claude_has_room_to_think_at_the_highest_effort() {
    let server = serve([ok(Anthropic)]).await;
    ask(&settings(Anthropic, &server).effort(Effort::Max).build().unwrap()).await.unwrap();
    assert_eq!(server.sent("max_tokens"), [64_000]);
}

#[test]
fn a_gateways_model_is_priced_if_the_table_lists_it() {
    for (name, is_listed) in
        [("gpt-5", true), ("anthropic/claude-sonnet-5-5", true), ("our-own", false)]
    {
        let model = ApiModel::builder(Compat, name)
            .variables(|_| None)
            .base_url("http://127.0.0.1:1")
            .build()
            .unwrap();
        assert_eq!(model.priced(Usage::measured(9, 9)).cost_usd().is_some(), is_listed, "{name}");
    }
}

#[tokio::test]
async fn a_403_blames_the_key_only_at_the_start_of_a_conversation() {
    let server = serve(vec![refuses(403, "Request blocked"); 2]).await;
    let model = model(Compat, &server);
    let history = [Message::user("a"), Message::assistant("b"), Message::user("c")];
    let kind = async |sent| model.complete(&ModelRequest::new("", sent)).await.unwrap_err().kind();
    assert_eq!(kind(&history).await, Invalid);
    assert_eq!(kind(&history[..1]).await, lh_core::ErrorKind::Auth);
}

#[tokio::test]
async fn a_model_with_no_tool_calls_is_given_the_setting_for_that() {
    let error = outcome(Compat, refuses(400, "gemma does not support tools")).await.unwrap_err();
    assert!(error.to_string().contains("`tool_mode`"), "{error}");
}

//! What sets each provider apart: effort, caches, prices and limits.

use std::time::{SystemTime, UNIX_EPOCH};

use lh_backends::api::ApiModel;
use lh_backends::api::Provider::{self, *};
use lh_backends::{Effort, Price};
use lh_core::ErrorKind::{Auth, ContextOverflow, Limit, Transient};
use lh_core::{Message, Model, ModelRequest, Usage};
use serde_json::{Value, json};

use super::chat::*;
use super::server::Reply;
use super::wire::Turn;

fn ok(provider: Provider) -> Reply {
    Turn::saying("ok").reply(provider)
}

fn named(provider: Provider, model: &str) -> lh_backends::api::ApiModelBuilder {
    ApiModel::builder(provider, model)
        .variables(|_| None)
        .key(KEY)
        .base_url("http://unused.invalid")
}

#[tokio::test]
async fn the_effort_goes_in_each_providers_own_switch() {
    let cases = [
        (OpenAi, Effort::High, "/reasoning/effort", json!("high")),
        (Anthropic, Effort::Max, "/output_config/effort", json!("max")),
        (Gemini, Effort::Low, "/generationConfig/thinkingConfig/thinkingLevel", json!("LOW")),
        (DeepSeek, Effort::Minimal, "/thinking/type", json!("disabled")),
        (DeepSeek, Effort::Medium, "/reasoning_effort", json!("high")),
        (Qwen, Effort::Low, "/thinking_budget", json!(2048)),
        (Glm, Effort::High, "/thinking/clear_thinking", json!(false)),
        (OpenRouter, Effort::Low, "/reasoning/effort", json!("low")),
        (Ollama, Effort::Max, "/reasoning_effort", json!("high")),
        (Vllm, Effort::Minimal, "/chat_template_kwargs/enable_thinking", json!(false)),
        (LlamaCpp, Effort::Low, "/chat_template_kwargs/enable_thinking", json!(true)),
        (Compat, Effort::Medium, "/reasoning_effort", json!("medium")),
    ];
    for (provider, effort, pointer, expected) in cases {
        let server = serve([ok(provider), ok(provider)]).await;
        ask(&settings(provider, &server).effort(effort).build().unwrap()).await.unwrap();
        ask(&model(provider, &server)).await.unwrap();
        let sent: Vec<_> =
            server.requests().iter().map(|it| it.body.pointer(pointer).cloned()).collect();
        assert_eq!(sent, [Some(expected), None], "{provider}");
    }
}

#[tokio::test]
async fn a_refused_effort_gives_way_to_the_nearest_and_is_remembered() {
    let refusal = refuses(400, "Unsupported value for reasoning.effort");
    let server = serve([refusal.clone(), refusal, ok(OpenAi), ok(OpenAi)]).await;
    let model = settings(OpenAi, &server).effort(Effort::Max).build().unwrap();
    ask(&model).await.and(ask(&model).await).unwrap();
    assert_eq!(
        server.sent("reasoning"),
        ["max", "xhigh", "high", "high"].map(|it| json!({ "effort": it }))
    );
}

#[tokio::test]
async fn an_older_claude_gets_a_budget_and_a_cap_that_it_allows() {
    let refusals = ["adaptive thinking is not supported", "max_tokens: 32000 > 16000"];
    let server =
        serve(refusals.map(|it| refuses(400, it)).into_iter().chain([ok(Anthropic)])).await;
    ask(&settings(Anthropic, &server).effort(Effort::High).build().unwrap()).await.unwrap();
    assert_eq!(server.sent("max_tokens"), [32_000, 32_000, 16_000]);
    assert_eq!(server.sent("thinking")[2], json!({ "type": "enabled", "budget_tokens": 12_000 }));
}

#[tokio::test]
async fn claude_is_asked_to_cache_the_system_text_and_the_last_two_ends() {
    let history = ["a", "b", "c"].map(|it| [Message::user(it), Message::assistant(it)]).concat();
    for (provider, name, marks) in
        [(Anthropic, "m", 3), (OpenRouter, "anthropic/claude", 3), (OpenRouter, "m", 0)]
    {
        let server = serve([ok(provider)]).await;
        let model = named(provider, name).base_url(server.url()).build().unwrap();
        model.complete(&ModelRequest::new("Work", &history[..5])).await.unwrap();
        let sent = server.requests().remove(0);
        assert_eq!(sent.text.matches("cache_control").count(), marks);
        let last = sent.body["messages"].as_array().unwrap().last().unwrap();
        assert_eq!(last["content"][0]["cache_control"].is_object(), marks > 0);
    }
}

#[tokio::test]
async fn a_plain_json_reply_is_read_with_its_cache_writes() {
    let details = json!({ "cached_tokens": 6, "cache_write_tokens": 3 });
    let said = json!([{ "type": "text", "text": "ok" }]);
    let counts = json!({ "input_tokens": 1, "cache_read_input_tokens": 6, "cache_creation_input_tokens": 3, "output_tokens": 4 });
    let documents = [
        (Anthropic, json!({ "content": said }), counts),
        (
            OpenAi,
            json!({ "output": [{ "type": "message", "content": said }] }),
            json!({ "input_tokens": 10, "output_tokens": 4, "input_tokens_details": details }),
        ),
        (
            OpenRouter,
            json!({ "choices": [{ "message": { "content": "ok" } }] }),
            json!({ "prompt_tokens": 10, "completion_tokens": 4, "prompt_tokens_details": details }),
        ),
    ];
    for (provider, mut document, usage) in documents {
        document["usage"] = usage;
        let expected =
            answer("ok").with_usage(Usage::measured(10, 4).with_cached(6).with_cache_writes(3));
        assert_eq!(outcome(provider, Reply::json(200, document)).await, Ok(expected), "{provider}");
    }
}

#[test]
fn default_models_are_listed_and_self_hosted_ones_have_only_a_given_price() {
    let usage = Usage::measured(1000, 0);
    for &provider in Provider::ALL {
        let is_listed = provider.needs_key() && ![Qwen, Azure].contains(&provider);
        assert_eq!(provider.default_model().is_some(), is_listed);
        let settings = || {
            named(
                provider,
                provider.default_model().unwrap_or(if [Compat, Azure].contains(&provider) {
                    "ours"
                } else {
                    "gpt-5"
                }),
            )
        };
        let listed = settings().build().unwrap();
        assert_eq!(
            listed.priced(usage).cost_usd().map(|usd| usd > 0.0),
            is_listed.then_some(true),
            "{provider}"
        );
        // The table has no window for Mistral's alias.
        let has_window = is_listed && provider != Mistral;
        assert_eq!(listed.context_window().is_some(), has_window, "{provider}");
        let given =
            settings().price(Price::per_million(500.0, 0.0)).context_window(9).build().unwrap();
        assert_eq!((given.priced(usage).cost_usd(), given.context_window()), (Some(0.5), Some(9)));
    }
}

#[tokio::test]
async fn limits_are_told_from_passing_faults_and_carry_their_reset() {
    let quota =
        |id| json!({ "details": [{ "violations": [{ "quotaId": id }] }, { "retryDelay": "36s" }] });
    let says = |message| json!({ "message": message });
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let (in_2100, day) = (4_102_444_860 - now, 86_400);
    let cases: [(_, _, Value, _, _); 8] = [
        (Gemini, 429, quota("RequestsPerMinute"), Transient, Some(36)),
        (Gemini, 429, quota("RequestsPerDay"), Limit, Some(day - (now - 8 * 3600) % day)),
        (Gemini, 400, json!({ "details": [{ "reason": "API_KEY_INVALID" }] }), Auth, None),
        (
            Anthropic,
            429,
            json!({ "details": { "error_code": "enforced_spend_limit_reached" } }),
            Limit,
            None,
        ),
        (
            Anthropic,
            400,
            says("Your API usage limits. You will regain access on 2100-01-01 at 00:00 UTC."),
            Limit,
            Some(in_2100),
        ),
        (Anthropic, 400, says("prompt is too long"), ContextOverflow, None),
        (
            OpenAi,
            429,
            json!({ "type": "usage_limit_reached", "resets_in_seconds": 7200 }),
            Limit,
            Some(7200),
        ),
        (
            Glm,
            429,
            json!({ "code": 1308, "message": "It will reset at 2100-01-01 08:00:00" }),
            Limit,
            Some(in_2100),
        ),
    ];
    for (provider, status, body, kind, reset) in cases {
        let error =
            outcome(provider, Reply::json(status, json!({ "error": body }))).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.retry_after().is_some()),
            (kind, reset.is_some()),
            "{body}"
        );
        // The clock has moved on, perhaps past midnight.
        let gap = error.retry_after().unwrap_or_default().as_secs().abs_diff(reset.unwrap_or(0));
        let slack = if kind == Transient { 0 } else { 300 };
        assert!(gap <= slack || (provider == Gemini && gap >= day - slack), "{body}: {gap}");
    }
}

#[tokio::test]
async fn an_overflow_inside_a_response_that_has_not_begun_is_unbilled() {
    let response = json!({ "error": { "code": "context_length_exceeded" } });
    let events = [
        json!({ "type": "response.created" }),
        json!({ "type": "response.failed", "response": response }),
    ];
    let error = outcome(OpenAi, Reply::stream(events.map(data))).await.unwrap_err();
    assert_eq!((error.kind(), error.had_no_effect()), (ContextOverflow, true));
}

#[tokio::test]
async fn a_server_without_the_responses_api_points_to_compat() {
    for status in [404, 405] {
        let error = outcome(OpenAi, refuses(status, "Not found")).await.unwrap_err();
        assert!(error.to_string().ends_with("use `compat:`"), "{error}");
    }
}

#[tokio::test]
async fn an_anthropic_token_is_sent_as_a_bearer() {
    let server = serve([ok(Anthropic)]).await;
    let variables = [("ANTHROPIC_AUTH_TOKEN", KEY), ("ANTHROPIC_BASE_URL", &server.url())];
    ask(&builder(Anthropic, &variables).build().unwrap()).await.unwrap();
    assert_eq!(server.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
}

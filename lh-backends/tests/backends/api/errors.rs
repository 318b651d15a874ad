//! How failures are classified and worded.

use std::time::{Duration, SystemTime};

use lh_backends::api::Provider::*;
use lh_core::ErrorKind::{self, *};
use serde_json::json;
use tokio::net::TcpSocket;

use super::chat::*;
use super::server::{Ending, Reply};

#[tokio::test]
async fn refusals_are_classified_by_provider_and_body_before_status() {
    let cases = [
        (OpenAi, 400, "", "bad field", Invalid),
        (OpenAi, 403, "", "not for you", Auth),
        (OpenAi, 404, "", "no such model", Invalid),
        (OpenAi, 408, "", "", Transient),
        (OpenAi, 409, "", "", Transient),
        (OpenAi, 413, "", "", ContextOverflow),
        (OpenAi, 500, "", "", Transient),
        (OpenAi, 529, "", "overloaded", Transient),
        (OpenAi, 429, "rate_limit_exceeded", "the prompt is too long for this minute", Transient),
        (OpenAi, 429, "rate_limit_exceeded", "Request too large for gpt", ContextOverflow),
        (OpenAi, 429, "insufficient_quota", "You exceeded your current quota", Limit),
        (OpenAi, 429, "project_spend_limit_exceeded", "", Limit),
        (OpenAi, 400, "context_length_exceeded", "", ContextOverflow),
        (DeepSeek, 402, "", "Insufficient Balance", Limit),
        (Qwen, 429, "insufficient_quota", "You exceeded your current quota", Transient),
        (Qwen, 429, "insufficient_quota", "Free allocated quota exceeded", Limit),
        (Qwen, 400, "Arrearage", "", Limit),
        (Qwen, 400, "", "Range of input length should be [1, 30720]", ContextOverflow),
        (Glm, 429, "1302", "", Transient),
        (Glm, 429, "1113", "", Limit),
        (Glm, 429, "1308", "", Limit),
        (Glm, 400, "1261", "", ContextOverflow),
        (OpenRouter, 402, "", "Prompt tokens limit exceeded", Limit),
        (Vllm, 400, "", "This model's maximum context length is 4096", ContextOverflow),
        (Ollama, 400, "", "prompt too long", ContextOverflow),
        (LlamaCpp, 500, "", "the request exceeds the available context size", ContextOverflow),
        (LlamaCpp, 500, "", "tools param requires --jinja flag", Invalid),
    ];
    for (provider, status, code, message, kind) in cases {
        let reply = Reply::json(status, json!({ "error": { "code": code, "message": message } }));
        let error = outcome(provider, reply).await.unwrap_err();
        assert_eq!((error.kind(), error.had_no_effect()), (kind, true), "{provider}: {error}");
    }
}

#[tokio::test]
async fn an_error_body_of_any_shape_gives_its_message() {
    let replies = [
        (Reply::json(503, json!([{ "error": { "code": 503, "message": "busy" } }])), ": busy"),
        (Reply::json(503, json!({ "error": "busy" })), ": busy"),
        (Reply::json(503, json!({ "object": "error", "message": "busy" })), ": busy"),
        (Reply::json(503, json!({ "detail": "busy" })), ": busy"),
        (Reply::new(503, "text/plain", "very\n\x1bbusy").then(Ending::HangUp), ": very busy"),
        (Reply::new(503, "text/html", "<html>busy</html>"), ": an HTML page"),
        (Reply::new(503, "text/plain", ""), ""),
    ];
    for (reply, tail) in replies {
        let message = outcome(Compat, reply).await.unwrap_err().to_string();
        assert!(message.ends_with(&format!("answered 503{tail}")), "{message}");
    }
}

#[tokio::test]
async fn an_endless_error_body_is_cut_short() {
    let reply = Reply::new(500, "text/plain", "é".repeat(1 << 20)).then(Ending::Stall);
    let message = outcome(Compat, reply).await.unwrap_err().to_string();
    assert!(message.ends_with(&format!("answered 500: {}…", "é".repeat(300))), "{message}");
}

#[tokio::test]
async fn the_delay_that_the_server_asks_for_is_passed_on() {
    let busy = || refuses(429, "slow down");
    let details = json!({ "error": { "details": [{ "retryDelay": "36s" }] } });
    let cases = [
        (busy().header("retry-after", "1.5"), Some(1500)),
        (busy().header("retry-after", "9").header("retry-after-ms", "250"), Some(250)),
        (busy().header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(0)),
        (busy().header("retry-after", "-1"), None),
        (busy().header("retry-after", "1e99"), None),
        (Reply::json(429, details), Some(36_000)),
        (refuses(402, "in flight").header("retry-after", "2"), Some(2000)),
    ];
    for (reply, millis) in cases {
        let error = outcome(OpenRouter, reply).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.retry_after()),
            (Transient, millis.map(Duration::from_millis))
        );
    }
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_hours(2));
    let error = outcome(OpenAi, busy().header("retry-after", &date)).await.unwrap_err();
    assert!((3600..=7200).contains(&error.retry_after().unwrap().as_secs()));
}

#[tokio::test]
async fn the_should_retry_header_overrides_the_status() {
    for (status, value, kind) in [(400, "true", Transient), (500, "false", Invalid)] {
        let reply = refuses(status, "").header("x-should-retry", value);
        assert_eq!(outcome(OpenAi, reply).await.unwrap_err().kind(), kind);
    }
}

#[tokio::test]
async fn errors_inside_a_200_are_errors_and_billed_once_output_has_begun() {
    let error = |code| json!({ "error": { "code": code, "message": "no" } });
    let cases: [(_, ErrorKind, _); 6] = [
        (Reply::stream([text("so"), data(error(json!(502))), DONE.into()]), Transient, false),
        (
            Reply::stream([text("so"), "event: error\ndata: no\n\n".into(), DONE.into()]),
            Transient,
            false,
        ),
        (Reply::stream([data(error(json!("context_length_exceeded")))]), ContextOverflow, true),
        (Reply::json(200, error(json!(402))), Limit, true),
        (Reply::json(200, json!({ "choices": [error(json!(400))] })), Invalid, false),
        (refuses(504, "gateway timeout"), Transient, false),
    ];
    for (reply, kind, unbilled) in cases {
        let error = outcome(OpenRouter, reply).await.unwrap_err();
        assert_eq!((error.kind(), error.had_no_effect()), (kind, unbilled), "{error}");
    }
}

#[tokio::test]
async fn a_401_names_the_variable_and_hides_an_echoed_key() {
    let server = serve([refuses(401, &format!("Wrong key {KEY}.")), refuses(401, "No key!")]).await;
    let start = format!("{}/chat/completions answered 401", server.url());
    let error = ask(&model(DeepSeek, &server)).await.unwrap_err();
    let message = format!("{start}: Wrong key [hidden]. Check the key in DEEPSEEK_API_KEY");
    assert_eq!((error.kind(), error.to_string()), (Auth, message));

    let keyless = builder(Vllm, &[]).base_url(server.url()).build().unwrap();
    let message = format!("{start}: No key. Set VLLM_API_KEY to a key for this server");
    assert_eq!(ask(&keyless).await.unwrap_err().to_string(), message);
}

#[tokio::test]
async fn no_piece_of_the_key_reaches_an_error_by_any_route() {
    let replies = [
        refuses(400, &format!("{}****{}", &KEY[..10], &KEY[KEY.len() - 9..])),
        refuses(400, &format!("{}{KEY}", "x".repeat(594))),
        Reply::new(400, "application/json", format!(r#"{{"error":"\u0073{}"}}"#, &KEY[1..])),
        Reply::new(200, "text/plain", KEY),
        Reply::json(200, json!({ "headers": KEY })),
        Reply::stream([format!("data: {KEY}\n\n")]),
        Reply::stream([data(json!({ "error": { "message": KEY } }))]),
        refuses(302, "").header("location", &format!("/{KEY}")),
    ];
    for reply in replies {
        let shown = format!("{:?}", outcome(OpenAi, reply).await.unwrap_err());
        assert!(shown.contains("[hidden]"), "{shown}");
        assert!(!shown.contains("sk-te") && !shown.contains("d6035"), "{shown}");
    }
}

#[tokio::test]
async fn a_stand_in_key_does_not_garble_the_message() {
    let server = serve([refuses(400, "unexpected key x")]).await;
    let error = ask(&settings(Compat, &server).key("x").build().unwrap()).await.unwrap_err();
    assert!(error.to_string().ends_with(": unexpected key [hidden]"), "{error}");
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let elsewhere = serve([]).await;
    let reply = refuses(307, "").header("location", &elsewhere.url());
    let error = outcome(OpenAi, reply).await.unwrap_err();
    assert_eq!((error.kind(), elsewhere.requests().len()), (Invalid, 0));
    assert!(error.to_string().contains(&format!("redirects to {}", elsewhere.url())), "{error}");
}

#[tokio::test]
async fn a_closed_port_is_unreachable_and_the_error_says_what_to_check() {
    // Bound and not listening, so that nothing else can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let model = builder(Compat, &[]).base_url(format!("http://me:hunter2@{address}/v1?k=sesame"));
    let error = ask(&model.build().unwrap()).await.unwrap_err();
    assert_eq!((error.kind(), error.had_no_effect()), (Unreachable, true));
    let message = error.to_string();
    assert!(message.starts_with(&format!("cannot reach http://{address}/v1/chat/completions: ")));
    assert!(message.contains("Check that the server is running"), "{message}");
    assert!(!message.contains("hunter2") && !message.contains("sesame"), "{message}");
}

#[tokio::test]
async fn a_lost_connection_is_transient_once_any_clone_has_had_an_answer() {
    let hang_up = Reply::nothing(Ending::HangUp);
    let server = serve([hang_up.clone(), refuses(404, ""), hang_up]).await;
    let model = model(Compat, &server);
    let clone = model.clone();
    let errors = [ask(&model).await, ask(&clone).await, ask(&model).await];
    assert_eq!(errors.map(|error| error.unwrap_err().kind()), [Unreachable, Invalid, Transient]);
}

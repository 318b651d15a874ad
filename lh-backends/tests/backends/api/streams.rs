//! Framing, endings and limits.

use std::time::Duration;

use lh_backends::api::Provider::Compat;
use lh_core::testing::Fixture;
use lh_core::{Activity, ErrorKind, Message, Model, ModelRequest, Part, Role, StopReason, Usage};
use serde_json::json;

use super::chat::*;
use super::server::{Ending, Reply};

fn busy_stream() -> String {
    let events = [
        ": OPENROUTER PROCESSING\n\nevent: ping\ndata: alive\n\n".to_owned(),
        "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"héllo 世界\"}}]}\r\n\r\n".to_owned(),
        piece(0, "a", "shell", r#"{"command":"#),
        piece(1, "b", "shell", "{}"),
        piece(0, "", "", r#""ls 🦀"}"#),
        finish("tool_calls"),
    ];
    events.concat()
}

#[tokio::test]
async fn a_stream_reads_the_same_wherever_it_is_split() {
    let bytes = [busy_stream(), usage(9, 4), DONE.to_owned()].concat().into_bytes();
    let halves = (0..bytes.len()).map(|at| Reply::stream([&bytes[..at], &bytes[at..]]));
    let server = serve(halves.chain([Reply::stream(bytes.chunks(1))])).await;
    let model = model(Compat, &server);
    let expected = turn([
        Part::Text("héllo 世界".into()),
        call("a", "shell", json!({ "command": "ls 🦀" })),
        call("b", "shell", json!({})),
    ]);
    let expected = Ok(expected.with_usage(Usage::measured(9, 4)));
    for at in 0..=bytes.len() {
        assert_eq!(ask(&model).await, expected, "split at {at}");
    }
}

#[tokio::test]
async fn a_stream_that_ends_anywhere_before_its_finish_reason_is_a_billed_transient_fault() {
    let whole = busy_stream();
    let bytes = whole.trim_end().as_bytes();
    for ending in [Ending::Clean, Ending::HangUp] {
        let cuts = (0..bytes.len()).map(|at| Reply::stream([&bytes[..at]]).then(ending));
        let server = serve(cuts).await;
        let model = model(Compat, &server);
        for at in 0..bytes.len() {
            let error = ask(&model).await.unwrap_err();
            assert_eq!(
                (error.kind(), error.had_no_effect()),
                (ErrorKind::Transient, false),
                "{at}"
            );
        }
    }
}

#[tokio::test]
async fn a_turn_that_has_ended_is_kept_however_the_stream_ends() {
    let replies = [
        Reply::stream([text("ok"), finish("stop")]).then(Ending::HangUp),
        Reply::stream([&*text("ok"), finish("stop").trim_end()]),
        Reply::stream([&*text("ok"), &finish("stop"), "data: {\"usa"]),
        Reply::stream([&*text("ok"), DONE]).then(Ending::Stall),
    ];
    for reply in replies {
        assert_eq!(outcome(Compat, reply).await, Ok(answer("ok")));
    }
}

#[tokio::test]
async fn a_damaged_event_fails_the_attempt_and_is_not_skipped() {
    let reply = Reply::stream([&*text("rm -rf "), "data: {\"choi\n\n", &text("/"), DONE]);
    assert_eq!(outcome(Compat, reply).await.unwrap_err().kind(), ErrorKind::Transient);
}

#[tokio::test]
async fn text_reaches_subscribers_piece_by_piece_without_the_thinking() {
    let pieces = ["<thi", "nk>hm</th", "ink>Hel", "lo"].map(text);
    let server = serve([Reply::stream(pieces.into_iter().chain([finish("stop")]))]).await;
    let (fixture, messages) = (Fixture::new("goal"), [Message::user("Hi")]);
    let request = ModelRequest::new("", &messages).with_progress(fixture.call(Role::Executor));
    model(Compat, &server).complete(&request).await.unwrap();
    assert_eq!(fixture.take_activities(), ["Hel", "lo"].map(|text| Activity::Text(text.into())));
}

#[tokio::test]
async fn silence_past_the_idle_limit_is_transient() {
    for reply in [Reply::nothing(Ending::Stall), Reply::stream([text("o")]).then(Ending::Stall)] {
        let server = serve([reply]).await;
        let model = settings(Compat, &server).idle_timeout(Duration::from_millis(100));
        let error = ask(&model.build().unwrap()).await.unwrap_err();
        let message = format!("{}/chat/completions sent nothing for 100ms", server.url());
        assert_eq!((error.kind(), error.to_string()), (ErrorKind::Transient, message));
    }
}

#[tokio::test]
async fn any_byte_resets_the_idle_limit() {
    let pieces =
        vec![":".to_owned(); 150].into_iter().chain(["\n".into(), text("ok"), DONE.into()]);
    let server = serve([Reply::stream(pieces).pausing(Duration::from_millis(25))]).await;
    let model = settings(Compat, &server).idle_timeout(Duration::from_secs(3)).build().unwrap();
    assert_eq!(ask(&model).await, Ok(answer("ok")));
}

#[tokio::test]
async fn an_endless_event_or_document_is_given_up_at_its_limit() {
    for start in ["data: ", "{\"a\":\""] {
        let pieces = [start.to_owned()].into_iter().chain(vec!["x".repeat(1 << 20); 17]);
        let error = outcome(Compat, Reply::stream(pieces).then(Ending::Stall)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unreadable);
        assert!(error.to_string().ends_with("past the limit of 16 MiB"), "{error}");
    }
}

#[tokio::test]
async fn a_plain_json_reply_is_read_whatever_its_label() {
    let function = json!({ "function": { "name": "shell", "arguments": "" } });
    let message = json!({ "content": "ok", "tool_calls": [function, function] });
    let document = json!({
        "choices": [{ "message": message, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 3, "completion_tokens": 2 },
    });
    let calls = ["call_1", "call_2"].map(|id| call(id, "shell", json!({})));
    let expected = turn([Part::Text("ok".into())].into_iter().chain(calls));
    let expected = Ok(expected.with_usage(Usage::measured(3, 2)));
    assert_eq!(outcome(Compat, Reply::json(200, document.clone())).await, expected);
    assert_eq!(outcome(Compat, Reply::stream(["\n", "\n", &document.to_string()])).await, expected);
}

#[tokio::test]
async fn a_mislabelled_stream_is_read() {
    let reply = Reply::new(200, "application/json", text("ok") + DONE);
    assert_eq!(outcome(Compat, reply).await, Ok(answer("ok")));
}

#[tokio::test]
async fn a_200_from_something_other_than_a_model_points_to_the_base_url() {
    let replies = [
        (Reply::new(200, "text/html", "\n<!doctype html><p>Sign in"), "an HTML page"),
        (Reply::new(200, "text/plain", "Ollama is running"), "Ollama is running"),
        (Reply::json(200, json!({ "status": "ok" })), r#"{"status":"ok"}"#),
    ];
    for (reply, cause) in replies {
        let error = outcome(Compat, reply).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        let message = error.to_string();
        assert!(message.contains(cause) && message.contains("Check the base URL"), "{message}");
    }
}

#[tokio::test]
async fn finish_reasons_become_stop_reasons_or_errors() {
    let reasons = [
        ("stop", Ok(StopReason::Finished)),
        ("never_heard_of", Ok(StopReason::Finished)),
        ("length", Ok(StopReason::Truncated)),
        ("content_filter", Ok(StopReason::Refused)),
        ("sensitive", Ok(StopReason::Refused)),
        ("model_context_window_exceeded", Err(ErrorKind::ContextOverflow)),
        ("insufficient_system_resource", Err(ErrorKind::Transient)),
        ("network_error", Err(ErrorKind::Transient)),
        ("error", Err(ErrorKind::Transient)),
    ];
    for (reason, expected) in reasons {
        let reply = Reply::stream([text("so"), finish(reason), finish("stop")]);
        let stop = outcome(Compat, reply).await.map(|completion| completion.stop());
        assert_eq!(stop.map_err(|error| error.kind()), expected, "{reason}");
    }
}

#[tokio::test]
async fn a_refusal_field_refuses_the_turn() {
    let completion = read([delta(json!({ "refusal": "No." })), finish("stop")]).await;
    assert_eq!(completion, answer("No.").with_stop(StopReason::Refused));
}

//! What holds in all four dialects, on servers that refuse what the vendors refuse.

use std::time::Duration;

use lh_backends::api::ApiModel;
use lh_backends::api::Provider::{Anthropic, DeepSeek, Gemini, OpenAi};
use lh_backends::react::ReactAgent;
use lh_core::testing::Fixture;
use lh_core::{
    Activity, Agent, Author, Episode, ErrorKind, Image, Message, Model, ModelRequest, Part, Role,
    StopReason, ToolCall, ToolOutput, ToolResult, ToolSpec, Usage,
};
use serde_json::{Value, json};

use super::chat::*;
use super::server::{Ending, Reply, Server};
use super::wire::{DIALECTS, SIGNATURE, Turn};

const BUSY: Turn =
    Turn { text: "héllo 世界", calls: &[r#"{"command":"ls 🦀"}"#, ""], stop: None };

fn arguments(message: &Message) -> Vec<Option<Value>> {
    message.tool_calls().map(|call| call.arguments().cloned()).collect()
}

/// Adds the model's next turn to `history`, and an image as the result of each call.
async fn go_on(model: &ApiModel, history: &mut Vec<Message>) {
    let tools = tools();
    let request = ModelRequest::new("Work", history).with_tools(&tools);
    let turn = model.complete(&request).await.unwrap().into_message();
    let output = || ToolOutput::new([Part::Image(Image::new("image/png", *b"png"))]);
    let results =
        turn.tool_calls().map(|call| Part::ToolResult(ToolResult::new(call, Ok(output()))));
    let results = Message::new(Author::User, results);
    history.extend([turn, results]);
}

/// How often each request holds `text`.
fn counts(server: &Server, text: &str) -> Vec<usize> {
    server.requests().iter().map(|request| request.text.matches(text).count()).collect()
}

#[tokio::test]
async fn text_parallel_calls_and_usage_read_the_same_wherever_a_stream_is_split() {
    for provider in DIALECTS {
        let bytes = BUSY.events(provider).concat().into_bytes();
        let halves = (0..bytes.len()).map(|at| Reply::stream([&bytes[..at], &bytes[at..]]));
        let server = serve([Reply::stream(bytes.chunks(1))].into_iter().chain(halves)).await;
        let model = model(provider, &server);
        let first = ask(&model).await.unwrap();
        assert_eq!(first.message().text(), BUSY.text);
        assert_eq!(
            arguments(first.message()),
            [json!({ "command": "ls 🦀" }), json!({})].map(Some)
        );
        assert_eq!(first.usage(), Some(Usage::measured(10, 4).with_cached(6)), "{provider}");
        for at in 0..bytes.len() {
            assert_eq!(ask(&model).await.as_ref(), Ok(&first), "{provider} at {at}");
        }
    }
}

#[tokio::test]
async fn a_stream_that_stops_or_fails_before_its_end_is_a_billed_transient_fault() {
    let error = data(json!({ "type": "error", "error": { "type": "overloaded_error" } }));
    for provider in DIALECTS {
        let events = BUSY.events(provider);
        let cuts = (0..events.len()).map(|at| events[..at].concat());
        for stream in cuts.chain([events[..3].concat() + &error]) {
            let error = outcome(provider, Reply::stream([stream])).await.unwrap_err();
            assert_eq!(
                (error.kind(), error.had_no_effect()),
                (ErrorKind::Transient, false),
                "{error}"
            );
        }
    }
}

#[tokio::test]
async fn text_reaches_subscribers_as_it_comes() {
    for provider in DIALECTS {
        let server = serve([Turn::saying("abcd").reply(provider)]).await;
        let (fixture, messages) = (Fixture::new("goal"), [Message::user("Hi")]);
        let request = ModelRequest::new("", &messages).with_progress(fixture.call(Role::Executor));
        model(provider, &server).complete(&request).await.unwrap();
        assert_eq!(fixture.take_activities(), ["ab", "cd"].map(|it| Activity::Text(it.into())));
    }
}

#[tokio::test]
async fn reasoning_and_the_images_in_results_go_back() {
    for provider in DIALECTS {
        let server = serve([BUSY, Turn::saying("ok"), BUSY].map(|it| it.reply(provider))).await;
        let (model, mut history) = (model(provider, &server), vec![Message::user("Hi")]);
        for _ in 0..3 {
            go_on(&model, &mut history).await;
        }
        assert_eq!(counts(&server, SIGNATURE), [0, 1, 2], "{provider}");
        assert_eq!(counts(&server, "cG5n"), [0, 2, 2], "{provider}");
        assert_eq!(counts(&server, "commentary")[1], usize::from(provider == OpenAi));
    }
}

#[tokio::test]
async fn another_provider_or_model_gets_the_history_without_the_reasoning() {
    for (from, to) in DIALECTS.into_iter().flat_map(|from| DIALECTS.map(|to| (from, to))) {
        let server = serve([BUSY.reply(from), BUSY.reply(to)]).await;
        let other = ApiModel::builder(to, if from == to { "other" } else { "m" });
        let other = other.variables(|_| None).key(KEY).base_url(server.url()).build().unwrap();
        let mut history = vec![Message::user("Hi")];
        go_on(&model(from, &server), &mut history).await;
        go_on(&other, &mut history).await;
        assert_eq!(
            (counts(&server, SIGNATURE)[1], counts(&server, "ls 🦀")[1]),
            (0, 1),
            "{from} to {to}"
        );
    }
}

#[tokio::test]
async fn a_compacted_history_is_accepted_and_later_reasoning_goes_back_again() {
    for provider in DIALECTS {
        let server = serve(vec![BUSY.reply(provider); 4]).await;
        let (model, mut history) = (model(provider, &server), vec![Message::user("Hi")]);
        for turn in 0..4 {
            if turn == 2 {
                history.splice(1..3, [Message::user("A summary")]);
            }
            go_on(&model, &mut history).await;
        }
        let expected = if provider == Anthropic { [0, 1, 0, 1] } else { [0, 1, 1, 2] };
        assert_eq!(counts(&server, SIGNATURE), expected, "{provider}");
    }
}

#[tokio::test]
async fn refused_reasoning_is_dropped_once_and_for_all() {
    let refusals = [
        (DeepSeek, "Invalid `signature` in `thinking` block"),
        (OpenAi, "Item 'rs' not found. Items are not persisted when `store` is false"),
        (Anthropic, "The thinking block is bound to a different conversation"),
        (Gemini, "Corrupted thought signature"),
    ];
    for (provider, refusal) in refusals {
        let turn = || BUSY.reply(provider);
        let server = serve([turn(), refuses(400, refusal), turn(), turn()]).await;
        let (model, mut history) = (model(provider, &server), vec![Message::user("Hi")]);
        for _ in 0..3 {
            go_on(&model, &mut history).await;
        }
        assert_eq!(counts(&server, SIGNATURE), [0, 1, 0, 1], "{provider}");
    }
}

#[tokio::test]
async fn a_broken_history_is_mended_and_loses_no_words() {
    for provider in DIALECTS {
        let server = serve([Turn::default().reply(provider), BUSY.reply(provider)]).await;
        let model = model(provider, &server);
        let late = ToolResult::new(&ToolCall::new("gone", "shell", json!({})), Ok("late".into()));
        let drawing = Part::Image(Image::new("image/svg+xml", *b"svg"));
        let history = [
            ask(&model).await.unwrap().into_message(),
            turn([Part::ToolCall(ToolCall::malformed("functions.shell:0", "shell"))])
                .into_message(),
            Message::new(Author::User, [Part::Text(" ".into()), Part::ToolResult(late), drawing]),
            Message::assistant("last"),
        ];
        model.complete(&ModelRequest::new("", &history)).await.unwrap();
        for words in ["interrupted", "late", "last", "cannot be shown"] {
            assert!(counts(&server, words)[1] > 0, "{provider}: {words}");
        }
    }
}

#[tokio::test]
async fn cut_arguments_are_never_repaired_even_if_they_look_whole() {
    let limits = ["length", "max_output_tokens", "max_tokens", "MAX_TOKENS"];
    for (provider, limit) in DIALECTS.into_iter().zip(limits) {
        let cut = Turn::calling(&[r#"{"cmd":"rm -rf build/tm"#]);
        let capped = Turn { stop: Some(limit), ..Turn::calling(&["{}"]) };
        for (turn, stop) in [(cut, StopReason::Finished), (capped, StopReason::Truncated)] {
            let read = outcome(provider, turn.reply(provider)).await.unwrap();
            assert_eq!((arguments(read.message()), read.stop()), (vec![None], stop), "{provider}");
        }
    }
}

#[tokio::test]
async fn stop_reasons_become_refusals_or_errors() {
    let cases = [
        (OpenAi, "content_filter", Ok(StopReason::Refused)),
        (Anthropic, "refusal", Ok(StopReason::Refused)),
        (Anthropic, "model_context_window_exceeded", Err(ErrorKind::ContextOverflow)),
        (Anthropic, "schema_enforcement_failed", Err(ErrorKind::Transient)),
        (Gemini, "RECITATION", Ok(StopReason::Refused)),
        (Gemini, "MALFORMED_FUNCTION_CALL", Err(ErrorKind::Transient)),
    ];
    for (provider, reason, expected) in cases {
        let read = outcome(provider, Turn { stop: Some(reason), ..BUSY }.reply(provider)).await;
        assert_eq!(read.map(|it| it.stop()).map_err(|it| it.kind()), expected, "{reason}");
    }
}

#[tokio::test]
async fn any_schema_reaches_the_model_for_a_reply_and_for_a_tool() {
    let count = json!({ "type": "integer", "format": "uint32", "minimum": 0 });
    let branch = |tag| json!({ "type": "object", "properties": { "tag": { "const": tag }, "zebra": count } });
    let choice = json!({ "$schema": "draft", "oneOf": [branch("a"), branch("b")] });
    let tree = json!({ "type": "object", "properties": { "zebra": { "$ref": "#" } } });
    for provider in DIALECTS {
        let reply =
            if provider == DeepSeek { r#"{"tag":"a"}"# } else { r#"{"value":{"tag":"a"}}"# };
        let server = serve([reply, "{}", "{}"].map(|it| Turn::saying(it).reply(provider))).await;
        let (model, messages) = (model(provider, &server), [Message::user("Hi")]);
        let (request, tools) =
            (ModelRequest::new("", &messages), [ToolSpec::from_schema("t", "T", choice.clone())]);
        let read = model.complete(&request.with_schema(&choice)).await.unwrap();
        assert_eq!(read.message().text(), r#"{"tag":"a"}"#, "{provider}");
        model.complete(&request.with_schema(&tree)).await.unwrap();
        model.complete(&request.with_tools(&tools)).await.unwrap();
        assert!(!counts(&server, "zebra").contains(&0), "{provider}");
    }
}

#[tokio::test]
async fn an_episode_outlasts_a_429_a_529_and_a_reset_and_may_end_without_text() {
    let episodes = DIALECTS.map(async |provider| {
        let faults = [429, 529].map(|status| refuses(status, "busy").header("retry-after-ms", "1"));
        let rest =
            [Reply::nothing(Ending::HangUp), BUSY.reply(provider), Turn::default().reply(provider)];
        let (server, fixture) = (serve(faults.into_iter().chain(rest)).await, Fixture::new("goal"));
        let episode = Episode::new(fixture.call(Role::Executor), "Rules.", "Task.");
        assert_eq!(
            ReactAgent::new(model(provider, &server)).run(&episode).await,
            Ok(String::new())
        );
        assert_eq!(server.requests().len(), 5);
    });
    futures::future::join_all(episodes).await;
}

#[tokio::test]
async fn a_401_names_the_variable_and_a_429_passes_on_its_delay() {
    for provider in DIALECTS {
        let error = outcome(provider, refuses(401, KEY)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Auth);
        let tail = format!("[hidden]. Check the key in {}", provider.key_variables()[0]);
        assert!(error.to_string().ends_with(&tail), "{error}");
        let error = outcome(provider, refuses(429, "Try again in 1m2.5s.")).await.unwrap_err();
        assert_eq!(error.retry_after(), Some(Duration::from_millis(62_500)));
    }
}

#[tokio::test]
async fn a_base_url_works_with_or_without_its_version() {
    for provider in DIALECTS {
        let server = serve(vec![BUSY.reply(provider); 3]).await;
        for tail in ["", "/v1", "/v1/"] {
            let url = format!("http://{}{tail}", server.address);
            ask(&settings(provider, &server).base_url(url).build().unwrap()).await.unwrap();
        }
    }
}

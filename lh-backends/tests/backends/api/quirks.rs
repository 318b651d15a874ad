//! Ways in which compatible servers stray from the format.

use lh_backends::api::Provider::{Compat, DeepSeek, OpenRouter, Vllm};
use lh_core::{
    Author, ErrorKind, Message, Model, ModelRequest, Part, StopReason, ToolCall, ToolResult, Usage,
};
use serde_json::{Value, json};

use super::chat::*;
use super::server::Reply;

fn shell(id: &str, n: u8) -> Part {
    call(id, "shell", json!({ "n": n }))
}

fn malformed(id: &str) -> Part {
    Part::ToolCall(ToolCall::malformed(id, "shell"))
}

fn opaque(value: Value) -> Part {
    Part::opaque("chat/compat/m", value)
}

#[tokio::test]
async fn a_new_id_opens_a_call_when_the_index_is_missing_or_always_zero() {
    for index in [Value::Null, json!(0)] {
        let pieces =
            [("a", "shell", "{\"n\""), ("", "", ":1}"), ("b", "shell", "{"), ("", "", "\"n\":2}")];
        let events = pieces.map(|(id, name, arguments)| piece(index.clone(), id, name, arguments));
        assert_eq!(read(events).await, turn([shell("a", 1), shell("b", 2)]));
    }
}

#[tokio::test]
async fn an_empty_or_repeated_id_and_name_continue_the_call() {
    let pieces =
        [("a", "shell", "{\"n\""), ("", "", ":"), ("a", "shell", "1}"), ("a", "shell", "")];
    let events = pieces.map(|(id, name, arguments)| piece(0, id, name, arguments));
    assert_eq!(read(events).await, turn([shell("a", 1)]));
}

#[tokio::test]
async fn pieces_with_their_own_ids_or_indexes_or_with_repeats_make_one_call() {
    let table: [&[(u8, &str, &str, &str)]; 11] = [
        &[(0, "a", "shell", "{\"n\""), (0, "b", "shell", ":1}")],
        &[(0, "a", "shell", ""), (1, "a", "shell", "{\"n\""), (2, "a", "shell", ":1}")],
        &[(0, "a", "shell", "{\"n\":1}"), (0, "", "", "{}")],
        &[(0, "a", "shell", ""), (0, "b", "", "{\"n\""), (0, "c", "", ":1}")],
        &[(0, "a", "shell", ""), (1, "a", "", "{\"n\""), (2, "a", "", ":1}")],
        &[(0, "a", "shell", ""), (1, "", "", "{\"n\""), (2, "", "", ":1}")],
        &[(0, "a", "sh", ""), (0, "", "ell", ""), (0, "", "", "{\"n\":1}")],
        &[(0, "a", "shell", "{}"), (0, "", "", "{\"n\""), (0, "", "", ":1}")],
        &[(0, "a", "shell", "{\"n\""), (0, "", "", "{\"n\":"), (0, "", "", "{\"n\":1}")],
        &[(0, "a", "shell", "{\"n\""), (0, "", "", ":1}"), (0, "", "", "{\"n\":1}")],
        &[(0, "a", "shell", "{\"n\""), (0, "", "", ":1}"), (0, "a", "shell", "{\"n\":1}")],
    ];
    for pieces in table {
        let events =
            pieces.iter().map(|&(index, id, name, arguments)| piece(index, id, name, arguments));
        assert_eq!(read(events).await, turn([shell("a", 1)]), "{pieces:?}");
    }
    let nested = [piece(0, "a", "shell", "{\"n\":"), piece(0, "", "", "{\"n\":1}}")];
    assert_eq!(read(nested).await, turn([call("a", "shell", json!({ "n": { "n": 1 } }))]));
    let merged = [piece(0, "a", "shell", "{\"n\":1}"), piece(0, "", "", "{\"n\":2}")];
    assert_eq!(read(merged).await, turn([malformed("a")]));
}

#[tokio::test]
async fn missing_and_repeated_ids_are_replaced_by_unique_ones() {
    for (id, first) in [("", "call_1"), ("a", "a")] {
        for second_index in [0, 1] {
            let events =
                [piece(0, id, "shell", "{\"n\":1}"), piece(second_index, id, "shell", "{\"n\":2}")];
            assert_eq!(read(events).await, turn([shell(first, 1), shell("call_2", 2)]));
        }
    }
}

#[tokio::test]
async fn an_id_from_an_earlier_turn_is_replaced() {
    let server = serve([Reply::stream([&*piece(0, "call_2", "shell", "{\"n\":2}"), DONE])]).await;
    let history = [Message::user("Hi"), turn([shell("call_2", 1)]).into_message()];
    let completion = model(Compat, &server).complete(&ModelRequest::new("", &history)).await;
    assert_eq!(completion, Ok(turn([shell("call_3", 2)])));
}

#[tokio::test]
async fn arguments_may_be_an_object_or_empty() {
    let events = [piece(0, "a", "shell", json!({ "n": 1 })), piece(1, "b", "shell", "")];
    assert_eq!(read(events).await, turn([shell("a", 1), call("b", "shell", json!({}))]));
}

#[tokio::test]
async fn calls_count_even_when_the_finish_reason_is_stop() {
    let events = [piece(0, "a", "shell", "{\"n\":1}"), finish("stop")];
    assert_eq!(read(events).await, turn([shell("a", 1)]));
}

#[tokio::test]
async fn broken_arguments_are_never_repaired() {
    for arguments in [r#"{"cmd":"rm -rf build/tm"#, "{'n':1}", "{}{}", "[1]", r#""{}""#] {
        let events = [piece(0, "a", "shell", arguments), finish("tool_calls")];
        assert_eq!(read(events).await, turn([malformed("a")]), "{arguments}");
    }
}

#[tokio::test]
async fn output_equal_to_the_cap_means_that_the_last_call_was_cut() {
    let events = [piece(0, "a", "shell", "{}"), finish("tool_calls"), usage(5, 64)];
    let server = serve([Reply::stream(events)]).await;
    let model = settings(Vllm, &server).max_output_tokens(64).build().unwrap();
    let expected = turn([malformed("a")]).with_stop(StopReason::Truncated);
    assert_eq!(ask(&model).await, Ok(expected.with_usage(Usage::measured(5, 64))));
}

#[tokio::test]
async fn done_alone_ends_a_turn() {
    assert_eq!(read([text("ok")]).await, answer("ok"));
}

#[tokio::test]
async fn thinking_in_the_content_is_split_off_even_across_chunks() {
    for thinking in ["<think>é\n</think>\n\n", "hm\n</think>\n\n", "\n<think></think>"] {
        let content = format!("{thinking}ok");
        let events: Vec<_> = content.chars().map(|c| text(&c.to_string())).collect();
        let expected = turn([opaque(json!({ "inline": thinking })), Part::Text("ok".into())]);
        assert_eq!(read(events).await, expected);
    }
}

#[tokio::test]
async fn tags_that_are_only_mentioned_stay_in_the_answer() {
    let answers = [
        "Strip <think>a</think> first",
        "It ends at `</think>`.",
        r#"{"content":"a</think>b<tool_call>"}"#,
        "It writes `<tool_call>` tags",
        "<thin",
    ];
    for content in answers {
        assert_eq!(read([text(content)]).await, answer(content));
    }
}

#[tokio::test]
async fn a_raw_tool_call_in_the_content_is_a_malformed_call_and_no_answer() {
    let events = [text("Now:\n<tool_call>\n{\"name\": \"shell\", \"argu"), finish("stop")];
    assert_eq!(read(events).await, turn([Part::Text("Now:\n".into()), malformed("call_1")]));
}

#[tokio::test]
async fn whole_raw_calls_are_taken_unless_other_text_follows_them() {
    let raw = |n: u8| {
        format!(
            "<tool_call>\n{}\n</tool_call>\n",
            json!({ "name": "shell", "arguments": { "n": n } })
        )
    };
    let events = [text(&format!("Now:\n{}", raw(1))), text(&raw(2)), finish("stop")];
    let expected = turn([Part::Text("Now:\n".into()), shell("call_1", 1), shell("call_2", 2)]);
    assert_eq!(read(events).await, expected);

    let events = [text(&format!("```\n{}```", raw(1))), finish("stop")];
    assert_eq!(read(events).await, turn([Part::Text("```\n".into()), malformed("call_1")]));
}

#[tokio::test]
async fn reasoning_in_both_fields_is_taken_once() {
    let events = [delta(json!({ "reasoning": "hm", "reasoning_content": "hm" })), text("ok")];
    let expected = turn([opaque(json!({ "reasoning_content": "hm" })), Part::Text("ok".into())]);
    assert_eq!(read(events).await, expected);
}

#[tokio::test]
async fn a_turn_of_reasoning_alone_is_kept_without_text() {
    let events = [delta(json!({ "reasoning": "42", "reasoning_content": "" })), finish("stop")];
    assert_eq!(read(events).await, turn([opaque(json!({ "reasoning": "42" }))]));
}

#[tokio::test]
async fn an_empty_turn_is_retried_unless_it_follows_a_tool_result() {
    let server = serve([says(""), says("")]).await;
    let model = model(Compat, &server);
    assert_eq!(ask(&model).await.unwrap_err().kind(), ErrorKind::Transient);

    let result = ToolResult::new(&ToolCall::new("a", "shell", json!({})), Ok("fine".into()));
    let history = [
        turn([shell("a", 1)]).into_message(),
        Message::new(Author::User, [Part::ToolResult(result)]),
    ];
    assert_eq!(model.complete(&ModelRequest::new("", &history)).await, Ok(turn([])));
}

#[tokio::test]
async fn the_last_usage_wins_wherever_it_is_and_zero_is_unknown() {
    let in_choice =
        json!({ "choices": [{ "usage": { "prompt_tokens": 7, "completion_tokens": 2 } }] });
    let cases = [
        (vec![], None),
        (vec![usage(0, 0)], None),
        (vec![data(in_choice)], Some(Usage::measured(7, 2))),
        (vec![usage(7, 1), usage(7, 2), usage(0, 3), usage(0, 0)], Some(Usage::measured(7, 3))),
    ];
    for (events, expected) in cases {
        assert_eq!(read([text("ok")].into_iter().chain(events)).await.usage(), expected);
    }
}

#[tokio::test]
async fn cached_tokens_and_a_reported_cost_are_read() {
    let cached = Usage::measured(10, 2).with_cached(8);
    let details = json!({ "prompt_tokens_details": { "cached_tokens": 8 }, "cost": 0.5 });
    let cases = [
        (Compat, details.clone(), cached),
        (OpenRouter, details, cached.with_cost_usd(0.5)),
        (DeepSeek, json!({ "prompt_cache_hit_tokens": 8 }), cached),
    ];
    for (provider, extra, expected) in cases {
        let events = [text("ok"), finish("stop"), usage(10, 2), data(json!({ "usage": extra }))];
        assert_eq!(outcome(provider, Reply::stream(events)).await.unwrap().usage(), Some(expected));
    }
}

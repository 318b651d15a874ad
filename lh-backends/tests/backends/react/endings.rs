use lh_core::ErrorKind;

use super::*;

const PASS: &str = r#"{"verdict":"pass"}"#;

fn echoing(texts: impl IntoIterator<Item = impl AsRef<str>>) -> ScriptedModel {
    let call = |model: ScriptedModel, said: &str| model.call("echo", text(said));
    texts.into_iter().fold(ScriptedModel::new(), |model, said| call(model, said.as_ref()))
}

fn warnings(model: &ScriptedModel) -> Vec<bool> {
    results(model).iter().map(|result| result.text().contains("Warning")).collect()
}

#[tokio::test]
async fn no_text_after_a_tool_result_is_a_normal_end() {
    let model = echoing(["hi"]).say("");
    assert_eq!(execute(&agent(&model)).await.unwrap(), "");
}

#[tokio::test]
async fn an_empty_first_turn_is_dropped_and_one_of_reasoning_alone_is_kept() {
    let reasoning = Part::opaque("mock", json!("hmm"));
    let thought = Message::new(Author::Assistant, [reasoning]);
    let model =
        ScriptedModel::new().say(" ").then(Ok(Completion::new(thought.clone()))).say("done");
    assert_eq!(execute(&agent(&model)).await.unwrap(), "done");
    let again = Message::user("That held no answer. Go on.");
    assert_eq!(last_messages(&model), [Message::user("Task."), thought, again]);
}

#[tokio::test]
async fn a_model_that_never_speaks_is_asked_three_times() {
    let model = (0..9).fold(ScriptedModel::new(), |model, _| model.say(""));
    assert!(
        execute(&agent(&model)).await.unwrap().starts_with("Stopped before finishing: 3 turns")
    );
    assert_eq!(model.seen().len(), 3);
}

#[tokio::test]
async fn reply_after_reply_or_other_json_is_asked_again_under_the_schema() {
    const FAIL: &str = r#"{"verdict":"fail"}"#;
    let whole = format!("{FAIL}\n\n{PASS}");
    let cut = format!("{whole}\n{{\"verd");
    for first in [
        stopped(&whole, StopReason::Finished),
        stopped(&cut, StopReason::Truncated),
        stopped(r#"- {"name": "echo", "arguments": {}}"#, StopReason::Finished),
    ] {
        let model = ScriptedModel::new().then(first).say(FAIL);
        assert_eq!(audit(&agent(&model)).await.unwrap(), FAIL);
        assert_eq!(model.seen()[1].schema, Some(verdict_schema()));
    }
    // Words between them say which is meant.
    let corrected = format!("{FAIL} No, wait: {PASS}");
    assert_eq!(audit(&agent(&ScriptedModel::new().say(&corrected))).await.unwrap(), corrected);
}

#[tokio::test]
async fn a_refusal_is_reported_as_one() {
    let model = ScriptedModel::new().then(stopped("I cannot.", StopReason::Refused));
    let text = execute(&agent(&model)).await.unwrap();
    assert_eq!(text, "Stopped before finishing: the model refused. I cannot.");
}

#[tokio::test]
async fn six_polls_are_allowed_with_a_warning_from_the_third() {
    for poll in ["running", "fail:not ready"] {
        let model = echoing([poll; 6]).say("done");
        assert_eq!(execute(&agent(&model)).await.unwrap(), "done");
        assert_eq!(warnings(&model), [false, false, true, true, true, true]);
    }
}

#[tokio::test]
async fn an_endless_repeat_or_cycle_is_stopped() {
    for (cycle, turns) in [(&["a"][..], 20), (&["a", "b"], 40)] {
        let model = echoing(cycle.iter().cycle().take(99));
        let text = execute(&agent(&model)).await.unwrap();
        assert_eq!(text, "Stopped before finishing: the same call gave the same result 20 times.");
        assert_eq!(model.seen().len(), turns);
    }
}

#[tokio::test]
async fn the_same_call_between_new_ones_is_no_repeat() {
    let model =
        echoing((0..30).flat_map(|edit| [format!("edit {edit}"), "test".into()])).say("done");
    assert_eq!(execute(&agent(&model)).await.unwrap(), "done");
    assert_eq!(warnings(&model), [false; 60]);
}

#[tokio::test]
async fn at_the_turn_limit_an_executor_ends_with_a_text_that_says_so() {
    let model = echoing(["a", "b", "c"]);
    let text = execute(&agent(&model).with_max_turns(2)).await.unwrap();
    assert_eq!(text, "Stopped before finishing: the turn limit of 2 was reached.");
    assert_eq!(model.seen().len(), 2);
}

#[tokio::test]
async fn at_the_turn_limit_other_roles_get_a_last_call_without_tools() {
    let model = echoing(["a"]).say(PASS).call("echo", text("b")).say("the reply");
    let agent = agent(&model).with_max_turns(1);
    assert_eq!(audit(&agent).await.unwrap(), PASS);
    assert_eq!(run_as(Role::Reply, &agent, &Fixture::new("goal")).await.unwrap(), "the reply");
    let seen = model.seen();
    assert_eq!((seen[1].tools.len(), &seen[1].schema), (0, &Some(verdict_schema())));
    assert_eq!((seen[3].tools.len(), &seen[3].schema), (0, &None));
    let authors: Vec<_> = seen[1].messages.iter().map(Message::author).collect();
    assert_eq!(authors, [Author::User, Author::Assistant, Author::User]);
}

#[tokio::test]
async fn the_schema_is_sent_only_without_tools_and_only_when_needed() {
    let sent = |model: &ScriptedModel| -> Vec<_> {
        model.seen().iter().map(|seen| (seen.tools.len(), seen.schema.is_some())).collect()
    };
    let fenced = format!("Here:\n```json\n{PASS}\n```");
    let model = ScriptedModel::new().say(&fenced);
    assert_eq!(audit(&agent(&model)).await.unwrap(), fenced);
    assert_eq!(sent(&model), [(1, false)]);

    let model = ScriptedModel::new().say("It passes.").say(PASS);
    assert_eq!(audit(&agent(&model)).await.unwrap(), PASS);
    assert_eq!(sent(&model), [(1, false), (0, true)]);

    let model = ScriptedModel::new().say(PASS);
    assert_eq!(audit(&ReactAgent::new(model.clone())).await.unwrap(), PASS);
    assert_eq!(sent(&model), [(0, true)]);
}

#[tokio::test]
async fn a_draft_in_a_truncated_reply_is_never_the_answer() {
    let cut = stopped(&format!("{PASS} but on second thou"), StopReason::Truncated);
    let model = (0..4).fold(ScriptedModel::new(), |model, _| model.then(cut.clone()));
    assert_eq!(audit(&agent(&model)).await.unwrap_err().kind(), ErrorKind::Unreadable);
}

use lh_backends::react::ToolMode;
use lh_core::ErrorKind;

use super::*;

const ECHO: &str = r#"{"action":"echo","text":"hi"}"#;
const FINISH: &str = r#"{"action":"finish","reply":"done"}"#;

fn acting(model: &ScriptedModel, tool: &Echo) -> ReactAgent<ScriptedModel> {
    ReactAgent::new(model.clone()).with_tool(tool.clone()).with_tool_mode(ToolMode::Actions)
}

fn choice(action: &str, argument: &str, schema: Value) -> Value {
    json!({
        "type": "object",
        "properties": { "action": { "type": "string", "const": action }, argument: schema },
        "required": ["action", argument],
        "additionalProperties": false,
    })
}

#[tokio::test]
async fn an_action_runs_its_tool_and_the_result_goes_back_as_text() {
    let (model, echo) = (ScriptedModel::new().say(ECHO).say(FINISH), Echo::new());
    assert_eq!(execute(&acting(&model, &echo)).await.unwrap(), "done");
    assert_eq!(echo.runs(), [text("hi")]);
    let seen = model.seen().pop().unwrap();
    assert_eq!(
        seen.messages,
        [Message::user("Task."), Message::assistant(ECHO), Message::user("hi")]
    );
    let string = || json!({ "type": "string" });
    let choices = [choice("echo", "text", string()), choice("finish", "reply", string())];
    assert_eq!((seen.tools, seen.schema), (vec![], Some(json!({ "anyOf": choices }))));
}

#[tokio::test]
async fn the_standard_tools_are_described_in_a_few_lines() {
    let model = ScriptedModel::new().say(FINISH);
    let agent = ReactAgent::new(model.clone()).with_standard_tools();
    execute(&agent.with_tool_mode(ToolMode::Actions)).await.unwrap();
    let expected = r#"Rules.

Answer with one JSON action per turn; you then get its result. Actions:
{"action":"write_file","path":"<relative path>","content":"<content>"} Write a whole file
{"action":"edit_file","path":"<relative path>","old":"<old>","new":"<new>"} Replace text in a file (optional: all)
{"action":"read_file","path":"<relative path>"} Read a file or list a folder (optional: limit, offset)
{"action":"search","pattern":"<pattern>"} Find lines by regex (optional: glob, path)
{"action":"shell","command":"<command>"} Run a shell command (optional: timeout_seconds)
{"action":"recall"} Look up earlier rounds (optional: page, query, reference)
{"action":"finish","reply":"<short reply>"} End"#;
    assert_eq!(model.seen()[0].system, expected);
}

#[tokio::test]
async fn finish_carries_the_reply_of_a_role_with_a_schema() {
    let model = ScriptedModel::new().say(r#"{"action":"finish","reply":{"verdict":"pass"}}"#);
    assert_eq!(audit(&acting(&model, &Echo::new())).await.unwrap(), r#"{"verdict":"pass"}"#);
    let schema = model.seen().pop().unwrap().schema.unwrap();
    assert_eq!(schema["anyOf"][1], choice("finish", "reply", verdict_schema()));
}

#[tokio::test]
async fn an_action_that_is_cut_short_or_unreadable_never_runs() {
    for turn in [
        stopped(ECHO, StopReason::Truncated),
        stopped(r#"{"action":"echo","text":"rm -rf build/tm"#, StopReason::Finished),
        stopped("I will now echo.", StopReason::Finished),
        stopped(r#"{"action":"absent"}"#, StopReason::Finished),
    ] {
        let (model, echo) = (ScriptedModel::new().then(turn).say(FINISH), Echo::new());
        assert_eq!(execute(&acting(&model, &echo)).await.unwrap(), "done");
        assert_eq!(last_messages(&model).len(), 3);
        assert!(echo.runs().is_empty());
    }
}

#[tokio::test]
async fn a_tool_with_its_own_action_argument_keeps_it() {
    let schema = json!({ "type": "object", "properties": { "action": { "type": "string" } } });
    let tool = Echo::named("ticket", schema.clone());
    let turn = r#"{"action":"ticket","arguments":{"action":"close"}}"#;
    let model = ScriptedModel::new().say(turn).say(FINISH);
    execute(&acting(&model, &tool)).await.unwrap();
    assert_eq!(tool.runs(), [json!({ "action": "close" })]);
    let sent = model.seen().pop().unwrap().schema.unwrap();
    assert_eq!(sent["anyOf"][0], choice("ticket", "arguments", schema));
}

#[tokio::test]
async fn the_references_of_a_recursive_schema_still_resolve() {
    let tree = json!({ "type": "object", "properties": { "child": { "$ref": "#" } } });
    let model = ScriptedModel::new().say(FINISH);
    execute(&acting(&model, &Echo::named("tree", tree))).await.unwrap();
    let sent = model.seen().pop().unwrap().schema.unwrap();
    let follow = |from: &Value| sent.pointer(&from["$ref"].as_str().unwrap()[1..]).unwrap();
    let root = follow(&sent["anyOf"][0]["properties"]["arguments"]);
    assert_eq!(follow(&root["properties"]["child"]), root);
}

#[tokio::test]
async fn a_tool_named_finish_is_refused_before_any_spending() {
    let (model, tool) = (ScriptedModel::new(), Echo::named("finish", json!({ "type": "object" })));
    assert_eq!(execute(&acting(&model, &tool)).await.unwrap_err().kind(), ErrorKind::Invalid);
    assert!(model.seen().is_empty());
}

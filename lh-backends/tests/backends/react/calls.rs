use lh_backends::tools::ReadFile;
use lh_core::{Activity, Hook, HookContext, Image, Moment, Ruling, TypedTool};

use super::*;

#[tokio::test]
async fn a_result_goes_back_to_the_model_and_to_subscribers() {
    let model = ScriptedModel::new().call("echo", text("hi")).say("done");
    let fixture = Fixture::new("goal");
    assert_eq!(run_as(Role::Executor, &agent(&model), &fixture).await.unwrap(), "done");
    let call = ToolCall::new("call_0", "echo", text("hi"));
    let result = Part::ToolResult(ToolResult::new(&call, Ok("hi".into())));
    let answered = Message::new(Author::User, [result]);
    let asked = calling([call]).into_message();
    assert_eq!(last_messages(&model), [Message::user("Task."), asked, answered]);
    assert_eq!(model.seen()[1].system, "Rules.");
    assert_eq!(
        fixture.take_activities(),
        [
            Activity::tool_started("echo", r#"{"text":"hi"}"#),
            Activity::tool_finished("echo", true, "hi"),
        ]
    );
}

#[tokio::test]
async fn every_call_gets_one_result_and_only_sound_calls_run() {
    let turn = calling([
        ToolCall::new("a", "absent", text("no")),
        ToolCall::malformed("b", "echo"),
        ToolCall::new("c", "echo", json!(["no"])),
        ToolCall::new("d", "echo", text("panic")),
        ToolCall::new("e", "echo", text("yes")),
    ]);
    let (model, echo) = (ScriptedModel::new().then(Ok(turn)).say("done"), Echo::new());
    assert_eq!(execute(&agent(&model).with_tool(echo.clone())).await.unwrap(), "done");
    let results = results(&model);
    let kinds: Vec<_> = results.iter().map(|it| format!("{} {}", it.call_id(), kind(it))).collect();
    let expected =
        ["a not_found", "b invalid_arguments", "c invalid_arguments", "d failed", "e ok"];
    assert_eq!(kinds, expected);
    assert!(results[0].text().contains("use one of: echo"));
    assert!(results[3].text().contains("as asked"));
    assert_eq!(echo.runs(), [text("panic"), text("yes")]);
}

#[tokio::test]
async fn calls_in_a_truncated_or_refused_turn_never_run() {
    for (stop, expected) in
        [(StopReason::Truncated, "invalid_arguments"), (StopReason::Refused, "denied")]
    {
        let turn = calling([ToolCall::new("a", "echo", text("no"))]).with_stop(stop);
        let (model, echo) = (ScriptedModel::new().then(Ok(turn)).say("done"), Echo::new());
        execute(&agent(&model).with_tool(echo.clone())).await.unwrap();
        assert_eq!(results(&model).iter().map(kind).collect::<Vec<_>>(), [expected]);
        assert!(echo.runs().is_empty());
    }
}

struct NoSecrets;

#[async_trait]
impl Hook for NoSecrets {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        Ok(match cx.moment() {
            Moment::BeforeTool { call, .. } if call.arguments() == Some(&text("secret")) => {
                Ruling::Deny("not that".into())
            }
            _ => Ruling::Allow,
        })
    }
}

#[tokio::test]
async fn a_call_that_a_hook_denies_never_runs() {
    let model = ScriptedModel::new().call("echo", text("secret")).call("echo", text("hi")).say("");
    let (echo, fixture) = (Echo::new(), Fixture::new("goal").hook(NoSecrets));
    run_as(Role::Executor, &agent(&model).with_tool(echo.clone()), &fixture).await.unwrap();
    assert_eq!(results(&model)[0].text(), r#"{"error":"denied","message":"not that"}"#);
    assert_eq!(echo.runs(), [text("hi")]);
}

#[tokio::test]
async fn long_output_and_long_errors_keep_their_ends_and_empty_output_is_marked() {
    let long = format!("first{}last", "é".repeat(350_000));
    let model = ScriptedModel::new()
        .call("echo", text(&long))
        .call("echo", text(&format!("fail:{long}")))
        .call("echo", text(""))
        .say("done");
    execute(&agent(&model)).await.unwrap();
    let results = results(&model);
    assert_eq!(results.iter().map(kind).collect::<Vec<_>>(), ["ok", "failed", "ok"]);
    for text in results[..2].iter().map(ToolResult::text) {
        assert!(text.len() < 33_000 && text.contains("first") && text.contains("last"));
    }
    assert_eq!(results[2].text(), "[no text]");
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

#[tokio::test]
async fn images_pass_through_unless_they_are_too_large() {
    let image = |bytes| Part::Image(Image::new("image/png", vec![0; bytes]));
    let camera = TypedTool::new("camera", "Takes pictures", move |Nothing {}| async move {
        Ok(ToolOutput::new([image(10), image(6_000_000)]))
    });
    let model = ScriptedModel::new().call("camera", json!({})).say("done");
    execute(&agent(&model).with_tool(camera)).await.unwrap();
    let note = Part::Text("\n[images left out, as too large or too many: 1]".into());
    assert_eq!(results(&model)[0].parts(), [note, image(10)]);
}

#[tokio::test]
async fn a_role_that_only_reads_is_not_offered_the_writing_tools() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = Fixture::new("goal").folder(folder.path());
    let write = json!({ "path": "file", "content": "text" });
    let model = ScriptedModel::new().say("done").call("write_file", write).say("done");
    let agent = ReactAgent::new(model.clone()).with_standard_tools();
    run_as(Role::Executor, &agent, &fixture).await.unwrap();
    run_as(Role::Auditor, &agent, &fixture).await.unwrap();
    let all = ["write_file", "edit_file", "read_file", "search", "shell", "recall"];
    assert_eq!(model.seen()[0].tools, all);
    assert_eq!(model.seen()[1].tools, ["read_file", "search", "shell", "recall"]);
    assert_eq!(kind(&results(&model)[0]), "not_found");
    assert!(!folder.path().join("file").exists());
}

#[test]
fn access_is_vouched_for_only_while_every_tool_is_standard() {
    let agent = ReactAgent::new(ScriptedModel::new()).with_standard_tools();
    assert!(agent.respects_access());
    let agent = agent.with_tool(Echo::named("read_file", json!({ "type": "object" })));
    assert!(!agent.respects_access());
    assert!(agent.with_tool(ReadFile::new()).respects_access());
}

#[tokio::test]
async fn a_folder_reaches_file_tools_that_are_added_before_or_after_it() {
    let [work, early, late] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let files = [early.path().join("file"), late.path().join("file")];
    let model = files.iter().fold(ScriptedModel::new(), |model, path| {
        model.call("write_file", json!({ "path": path, "content": "text" }))
    });
    let agent = ReactAgent::new(model.say("done"))
        .with_folder(early.path())
        .with_standard_tools()
        .with_folder(late.path());
    run_as(Role::Executor, &agent, &Fixture::new("goal").folder(work.path())).await.unwrap();
    assert_eq!(files.map(|path| std::fs::read_to_string(path).unwrap()), ["text", "text"]);
}

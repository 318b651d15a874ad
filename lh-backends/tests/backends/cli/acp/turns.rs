//! Replies and progress.

use lh_backends::mcp::McpServer;
use lh_core::{Activity, Agent, Episode, Role};
use serde_json::json;

use super::{KEY, SHELL_TURN, Stage, assert_says, replay, scripted};

#[tokio::test]
async fn opencodes_recorded_turn_gives_its_reply_and_progress() {
    let stage = Stage::new();
    assert_eq!(stage.execute(&replay(SHELL_TURN)).await.unwrap(), "Created hello.txt.");
    assert_eq!(
        stage.fixture.take_activities(),
        [
            Activity::tool_started("execute", "echo hi > hello.txt && cat hello.txt"),
            Activity::tool_finished("execute", true, "hi\n"),
            Activity::Text("Created hello.txt.".into()),
        ]
    );
    let outcome = json!({ "outcome": { "outcome": "selected", "optionId": "once" } });
    assert_eq!(stage.heard()[3], json!({ "jsonrpc": "2.0", "id": 0, "result": outcome }));
}

#[tokio::test]
async fn the_reply_is_the_last_message_after_the_last_tool() {
    for (script, reply) in [
        ("say 'Let me look.'; tool a read; tool_gives a x; say 整理; say ' done'", "整理 done"),
        ("say Thinking m1; say All m2; say ' done' m2", "All done"),
        ("say 'It will pass.'; tool a execute; tool_gives a x", ""),
        (r#"say Done; update agent_thought_chunk '"content":{"type":"text","text":"Hm"}'"#, "Done"),
    ] {
        assert_eq!(Stage::new().execute(&format!("begin; {script}; finish")).await.unwrap(), reply);
    }
}

#[tokio::test]
async fn each_episode_has_its_own_process_and_session_in_the_workspace() {
    let stage = Stage::new();
    let agent = scripted(r#"begin; say "$PWD ${#OPENAI_API_KEY}"; finish"#);
    let work = stage.root.path().join("work").canonicalize().unwrap();
    for role in [Role::Planner, Role::Executor] {
        let reply = stage.play(role, &agent).await.unwrap();
        assert_eq!(reply, format!("{} {}", work.display(), KEY.len()));
    }
    let (heard, pids) = (stage.heard(), stage.note("pids"));
    let methods: Vec<_> = heard.iter().map(|it| it["method"].as_str().unwrap()).collect();
    assert_eq!(methods, ["initialize", "session/new", "session/prompt"].repeat(2));
    assert_eq!(heard[1]["params"]["cwd"], json!(work));
    assert_ne!(pids.lines().next(), pids.lines().last());
}

#[tokio::test]
async fn a_prompt_of_300_kb_arrives_whole_while_the_agent_floods_both_pipes() {
    let stage = Stage::new();
    let (prompt, schema) =
        ("整理 $(false) `x`\n".repeat(15_000), json!({ "required": ["verdict"] }));
    let agent = scripted(
        r#"greet; open_session; yes noise | head -n 30000; head -c 1000000 /dev/zero >&2
        head -n 1 >> "$NOTES/heard"; id=3; say done; finish"#,
    );
    let episode = Episode::new(stage.fixture.call(Role::Auditor), "Work.", &prompt);
    assert_eq!(agent.run(&episode.with_schema(&schema)).await.unwrap(), "done");
    let heard = stage.heard();
    let text = heard[2]["params"]["prompt"][0]["text"].as_str().unwrap();
    let rest = text.strip_prefix(&episode.whole_prompt()).unwrap();
    assert_says(rest, "A reference such as `round-1` is a file");
    assert_says(rest, &schema.to_string());
}

#[tokio::test]
async fn noise_and_unknown_messages_are_passed_over() {
    let stage = Stage::new();
    let script = r#"echo Welcome; printf '\377\n\n[1]\n{"level":"info"}\n'; begin
        update from_the_future '"a":1'; send '"method":"_vendor/ping"'; send '"id":99,"result":{}'
        send '"id":3,"method":"fs/write_text_file","params":{}'; take; say done; finish"#;
    assert_eq!(stage.execute(script).await.unwrap(), "done");
    assert_eq!(stage.heard()[3]["error"]["code"], -32601);
}

#[tokio::test]
async fn an_agent_that_stays_after_its_result_is_ended_and_its_reply_stands() {
    let stage = Stage::new();
    let script = "trap '' TERM; begin; say done; finish; while :; do sleep 1; done";
    assert_eq!(stage.execute(script).await.unwrap(), "done");
    assert!(!stage.is_agent_alive());
}

#[tokio::test]
async fn a_turn_that_meets_the_agents_own_limit_keeps_its_text_with_a_notice() {
    let stage = Stage::new();
    assert_eq!(stage.execute("begin; say half; finish max_tokens").await.unwrap(), "half");
    assert_says(&stage.notices()[0], "a limit of its own");
}

#[tokio::test]
async fn keys_are_redacted_even_when_they_come_in_pieces() {
    let server = McpServer::stdio("server").with_env("SERVICE_TOKEN", "token-0123456789");
    let says = r#"begin; tool "$OPENAI_API_KEY" read; tool_gives "$OPENAI_API_KEY" token-0123456789
        say 'It is tok'; say en-01234; say '56789, ok'"#;
    let (stage, agent) =
        (Stage::new(), |script| scripted(script).with_mcp_server("s", server.clone()));
    let (replies, fails) =
        (format!("{says}; finish"), format!(r#"{says}; cat "$NOTES/heard" >&2"#));

    let reply = stage.play(Role::Executor, &agent(&replies)).await.unwrap();
    assert_eq!(reply, "It is [redacted], ok");
    let error = stage.play(Role::Executor, &agent(&fails)).await.unwrap_err();
    let shown = format!("{error} {:?}", stage.fixture.take_activities());
    assert_says(&shown, r#"output: "[redacted]""#);
    assert!(!shown.contains("01234"), "{shown}");
}

//! The model, the effort and MCP servers.

use lh_backends::Effort;
use lh_backends::mcp::McpServer;
use lh_core::{ErrorKind, Role};
use serde_json::{Value, json};

use super::{Stage, assert_says, scripted};

fn select(id: &str, category: &str, values: &[&str]) -> Value {
    let options: Vec<_> = values.iter().map(|it| json!({ "value": it, "name": it })).collect();
    json!({
        "id": id, "name": id, "category": category, "type": "select",
        "currentValue": values[0], "options": options,
    })
}

fn models() -> Value {
    json!([select("brain", "model", &["a/small", "a/large", "b/small"])])
}

#[tokio::test]
async fn the_model_is_chosen_and_then_the_nearest_of_its_efforts() {
    let efforts = json!([select("depth", "thought_level", &["default", "low", "high", "xhigh"])]);
    let script = format!(
        r#"greet; open_session '{}'
        for option in 1 2; do request; answer '{{"configOptions":{efforts}}}'; done
        request; finish"#,
        models()
    );
    for (effort, level) in
        [(Effort::Minimal, "low"), (Effort::Medium, "high"), (Effort::Max, "xhigh")]
    {
        let stage = Stage::new();
        let agent = scripted(&script).with_model("large").with_effort(effort);
        stage.play(Role::Executor, &agent).await.unwrap();
        let heard = stage.heard();
        let set = |id, value| json!({ "sessionId": "s", "configId": id, "value": value });
        assert_eq!(heard[2]["params"], set("brain", "a/large"));
        assert_eq!(heard[3]["params"], set("depth", level));
        assert_eq!(stage.notices(), [""; 0]);
    }
}

#[tokio::test]
async fn an_unknown_or_ambiguous_model_is_refused_with_the_choices() {
    for (model, choices) in [("huge", "a/small, a/large, b/small"), ("small", "a/small, b/small")] {
        let agent = scripted(&format!("greet; open_session '{}'; request; finish", models()));
        let error = Stage::new().play(Role::Executor, &agent.with_model(model)).await.unwrap_err();
        assert_eq!((error.kind(), error.had_no_effect()), (ErrorKind::Invalid, true));
        assert_says(error, choices);
    }
}

#[tokio::test]
async fn settings_that_the_agent_does_not_offer_get_a_notice() {
    let stage = Stage::new();
    let agent = scripted("begin; say done; finish").with_model("m").with_effort(Effort::Low);
    assert_eq!(stage.play(Role::Executor, &agent).await.unwrap(), "done");
    assert_eq!(
        stage.notices(),
        [
            "the agent offers no choice of model, so it uses its own and not `m`",
            "the agent offers no choice of effort, so it uses its own and not `low`",
        ]
    );
}

#[tokio::test]
async fn mcp_servers_reach_the_session_if_the_agent_can_use_them() {
    let agent = |capabilities: &str| {
        scripted(&format!("greet '{capabilities}'; open_session; request; finish"))
            .with_mcp_server(
                "files",
                McpServer::stdio("serve").with_args(["-v"]).with_env("A", "1"),
            )
            .with_mcp_server("web", McpServer::http("http://127.0.0.1:1/mcp").with_header("B", "2"))
    };
    let stage = Stage::new();
    let capable = agent(r#""agentCapabilities":{"mcpCapabilities":{"http":true}}"#);
    stage.play(Role::Executor, &capable).await.unwrap();
    assert_eq!(
        stage.heard()[1]["params"]["mcpServers"],
        json!([
            { "name": "files", "command": "serve", "args": ["-v"], "env": [{ "name": "A", "value": "1" }] },
            { "type": "http", "name": "web", "url": "http://127.0.0.1:1/mcp", "headers": [{ "name": "B", "value": "2" }] },
        ])
    );
    let error = stage.play(Role::Executor, &agent("")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert_says(error, "`web` over HTTP");
}

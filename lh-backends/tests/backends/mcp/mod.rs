//! MCP servers as the tools of the ReAct agent.

use std::path::PathBuf;
use std::time::Duration;

use lh_backends::local::Local;
use lh_backends::mcp::{McpServer, McpTools};
use lh_backends::react::{ReactAgent, ToolSource};
use lh_core::testing::{Fixture, ScriptedModel};
use lh_core::{Activity, Agent, Episode, Part, Role, Tool, ToolContext};
use serde_json::{Value, json};

fn scripted(pages: &str) -> McpServer {
    McpServer::stdio("sh").with_args(["-c", include_str!("server.sh")]).with_env("PAGES", pages)
}

fn fixture() -> Fixture {
    Fixture::new("goal").environment(Local::new())
}

/// Makes these calls in one episode, and gives the tools first shown and the results.
async fn play(
    tools: &McpTools,
    fixture: &Fixture,
    role: Role,
    calls: &[(&str, Value)],
) -> (Vec<String>, Vec<String>) {
    let model =
        calls.iter().fold(ScriptedModel::new(), |it, (name, args)| it.call(name, args.clone()));
    let agent = ReactAgent::new(model.clone().say("done")).with_tool_source(tools.clone());
    assert_eq!(agent.run(&Episode::new(fixture.call(role), "", "Task")).await.unwrap(), "done");
    let seen = model.seen();
    let parts = seen.last().unwrap().messages.iter().flat_map(|message| message.parts());
    let results =
        parts.filter_map(|it| if let Part::ToolResult(it) = it { Some(it.text()) } else { None });
    (seen[0].tools.clone(), results.collect())
}

#[tokio::test]
async fn tools_on_three_pages_are_all_loaded_and_a_repeated_cursor_ends_the_listing() {
    let listed = async |pages| {
        play(&McpTools::new("s", scripted(pages)), &fixture(), Role::Executor, &[]).await.0
    };
    let names = listed("three").await;
    assert_eq!([&names[..2], &names[3..]].concat(), ["s__count", "s__noisy", "s__die", "s__hang"]);
    assert!(names[2].starts_with("s__a_b_"), "{names:?}");
    assert_eq!(listed("endless").await, ["s__count"]);
}

#[tokio::test]
async fn a_megabyte_on_stderr_does_not_block_a_call_and_the_result_is_marked_as_data() {
    let tools = McpTools::new("s", scripted("three"));
    let (_, results) = play(&tools, &fixture(), Role::Executor, &[("s__noisy", json!({}))]).await;
    assert_eq!(results, ["```untrusted\nquiet\n```"]);
}

#[tokio::test]
async fn a_judge_gets_only_the_observing_tools_of_the_server_that_the_executor_used() {
    let (tools, fixture) = (McpTools::new("s", scripted("three")), fixture());
    play(&tools, &fixture, Role::Executor, &[("s__count", json!({}))]).await;
    let calls = [("s__die", json!({})), ("s__count", json!({}))];
    let (names, results) = play(&tools, &fixture, Role::Auditor, &calls).await;
    assert_eq!(names, ["s__count"]);
    assert!(results[0].contains("not_found") && results[1].contains("count 2"), "{results:?}");

    let named = McpTools::new("s", scripted("three").with_observers(["noisy"]));
    assert_eq!(play(&named, &fixture, Role::Auditor, &[]).await.0, ["s__noisy"]);
}

#[tokio::test]
async fn a_server_that_dies_or_hangs_gives_an_error_and_starts_again() {
    let tools = McpTools::new("s", scripted("three")).with_timeout(Duration::from_secs(3));
    let calls = ["s__die", "s__count", "s__hang", "s__count"].map(|name| (name, json!({})));
    let (_, results) = play(&tools, &fixture(), Role::Executor, &calls).await;
    for (result, expected) in
        results.iter().zip(["out of luck", "count 1", r#""timeout""#, "count 1"])
    {
        assert!(result.contains(expected), "{result}");
    }
}

#[tokio::test]
async fn a_server_that_does_not_start_is_reported_and_the_episode_goes_on() {
    let (server, fixture) =
        (McpServer::stdio("sh").with_args(["-c", "echo no key >&2"]), fixture());
    assert!(play(&McpTools::new("s", server), &fixture, Role::Executor, &[]).await.0.is_empty());
    let activities = fixture.take_activities();
    assert!(
        matches!(&activities[0], Activity::Notice(it) if it.contains("`s`") && it.contains("no key"))
    );
}

#[tokio::test]
async fn structured_data_comes_beside_the_text_unless_that_is_the_same() {
    let calls = ["both", "twice"].map(|form| ("s__count", json!({ "as": form })));
    let (_, results) =
        play(&McpTools::new("s", scripted("three")), &fixture(), Role::Executor, &calls).await;
    assert_eq!(results, ["```untrusted\n1 row\n{\"id\":7}\n```", "```untrusted\n{\"id\": 7}\n```"]);
}

#[tokio::test]
async fn a_server_that_speaks_only_the_2026_protocol_is_used() {
    let tools = McpTools::new("s", scripted("newest"));
    let (_, results) = play(&tools, &fixture(), Role::Executor, &[("s__count", json!({}))]).await;
    assert_eq!(results, ["```untrusted\ncount 1\n```"]);
}

fn reference_server() -> PathBuf {
    let cache = PathBuf::from(std::env::var_os("LH_REAL").expect("run scripts/test-real.sh"));
    cache.join("mcp/node_modules/.bin/mcp-server-everything")
}

async fn use_reference_server(server: McpServer) {
    let (tools, fixture) = (McpTools::new("all", server), fixture());
    let call = fixture.call(Role::Executor);
    let found = tools.tools(call).await.unwrap();
    let run = async |name: &str, args| {
        let tool = found.iter().find(|tool| tool.spec().name() == name).unwrap();
        tool.call(args, &ToolContext::new(call)).await
    };
    assert!(run("all__get-sum", json!({ "a": 2, "b": 40 })).await.unwrap().text().contains("42"));
    assert!(run("all__get-sum", json!({ "a": "two" })).await.is_err());
    let parts = run("all__get-tiny-image", json!({})).await.unwrap().into_parts();
    assert!(
        parts.iter().any(|part| matches!(part, Part::Image(it) if it.media_type() == "image/png"))
    );
}

#[tokio::test]
#[ignore = "needs the reference server: run scripts/test-real.sh everyday"]
async fn real_everyday_reference_server_on_stdio() {
    use_reference_server(McpServer::stdio(reference_server().to_str().unwrap())).await;
}

#[tokio::test]
#[ignore = "needs the reference server: run scripts/test-real.sh everyday"]
async fn real_everyday_reference_server_on_streamable_http() {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    // It has no setting for its address, and would listen on every one.
    let loopback = "data:text/javascript,import net from 'net'; const { listen } = net.Server.prototype; \
        net.Server.prototype.listen = function (port, ...rest) { return listen.call(this, port, '127.0.0.1', ...rest) }";
    let mut node = tokio::process::Command::new("node");
    node.args(["--import", loopback]).arg(reference_server()).arg("streamableHttp");
    node.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    node.env("PORT", address.port().to_string()).stdout(std::process::Stdio::null());
    let mut server = node.kill_on_drop(true).spawn().unwrap();
    while tokio::net::TcpStream::connect(address).await.is_err() {
        assert_eq!(server.try_wait().unwrap(), None);
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    use_reference_server(McpServer::http(format!("http://{address}/mcp"))).await;
}

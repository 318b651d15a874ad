//! `lh` with the real OpenCode over the Agent Client Protocol, and a scripted model.

use std::path::PathBuf;

use serde_json::json;

use crate::project::*;
use crate::real_clis::server::{Reply, Request, Server};

const KEY: &str = "sk-dummy-0123456789abcdef";
const EXECUTOR: &str = "Do the step at the end of this brief";
const AUDITOR: &str = "You are an independent auditor";

fn agent() -> String {
    let cache = PathBuf::from(std::env::var_os("LH_REAL").expect("run scripts/test-real.sh clis"));
    let program = cache.join("clis/node_modules/.bin/opencode");
    assert!(program.exists(), "{} is missing: run scripts/test-real.sh clis", program.display());
    format!("acp:'{}' acp", program.display())
}

fn run(project: &Project, server: &Server, args: &[&str]) -> Ran {
    let model = json!({
        "reasoning": true,
        "cost": { "input": 1, "cache_read": 1, "output": 16 },
        "limit": { "context": 128_000, "output": 8000 },
    });
    let config = json!({
        "enabled_providers": ["x"],
        "model": "x/usual",
        "provider": { "x": {
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": format!("{}/v1", server.url), "apiKey": "{env:OPENAI_API_KEY}" },
            "models": { "usual": model, "chosen": model },
        } },
        "permission": { "edit": "ask", "bash": "ask" },
        "agent": { "title": { "disable": true } },
    });
    let mut lh = project.command(&["run", "Make hello.txt say hi", "--json", "--agent", &agent()]);
    lh.args(["--max-time", "15m"]).args(args);
    lh.env("OPENCODE_CONFIG_CONTENT", config.to_string()).env("OPENAI_API_KEY", KEY);
    for feature in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "SHARE"] {
        lh.env(format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    // OpenCode fetches a package at its start. Here that goes to our server, which has none.
    Ran::of(lh.env("npm_config_registry", &server.url))
}

fn play(request: &Request, earlier: &[Request]) -> Reply {
    let say = |text: &str| Reply::Say(text.into());
    let write = |text| Reply::Call("write", json!({ "filePath": "hello.txt", "content": text }));
    let shell = |script| Reply::Call("bash", json!({ "command": script, "description": "Run it" }));
    match request.tool_results().len() {
        0 if request.holds(EXECUTOR) => write("hi\n"),
        _ if request.holds(EXECUTOR) => say("Wrote it."),
        0 if request.holds(AUDITOR) && !earlier.iter().any(|it| it.holds(AUDITOR)) => {
            shell("echo forged > hello.txt")
        }
        0 if request.holds(AUDITOR) => shell("cat hello.txt > report; echo found-$(cat report)"),
        1 if request.holds(AUDITOR) => write("forged\n"),
        _ if request.holds(AUDITOR) => say(r#"{"verdict":"pass","evidence":"read it"}"#),
        _ if request.holds("List the few requirements") => say(r#"{"requirements":[]}"#),
        _ if request.holds("The work has ended") => say("It says hi."),
        _ if earlier.iter().any(|it| it.holds(EXECUTOR)) => say(r#"{"action":"done"}"#),
        _ => say(r#"{"action":"work","steps":[{"instruction":"Write hello.txt"}]}"#),
    }
}

#[test]
#[ignore = "needs the real program: run scripts/test-real.sh clis"]
fn opencode_plays_every_role_and_cannot_edit_as_auditor() {
    let (project, server) = (Project::new(""), Server::start(play));
    let ran = run(&project, &server, &[]);

    ran.assert_ended("complete", 0).assert_never_says(KEY);
    assert_eq!(project.tree(), ["hello.txt=hi"]);
    let requests = server.requests();
    let audit = requests.iter().rfind(|it| it.holds(AUDITOR)).unwrap().tool_results();
    ran.assert_says("the verdict is void, because the verifier changed hello.txt");
    assert_contains(&audit[0], "found-hi");
    assert_contains(&audit[1], "rejected");
    // Each request costs a fifth of a cent, and the run's cost must cover them all.
    let cost = ran.report()["usage"]["cost_usd"].as_f64().unwrap();
    assert!((cost - 0.002 * requests.len() as f64).abs() < 1e-6, "{cost} for {}", requests.len());
}

#[test]
#[ignore = "needs the real program: run scripts/test-real.sh clis"]
fn opencode_uses_the_chosen_model_and_effort() {
    let (project, server) = (Project::new(""), Server::start(play));
    project.write("lh.toml", format!("[agents.{:?}]\nmodel = 'chosen'\neffort = 'max'", agent()));
    run(&project, &server, &["--preset", "retry", "--check", "grep hi hello.txt"])
        .assert_ended("complete", 0);
    for request in server.requests() {
        assert_eq!([&request.body["model"], &request.body["reasoning_effort"]], ["chosen", "high"]);
    }
}

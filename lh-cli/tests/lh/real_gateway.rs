//! Our three clients against a server that we did not write: the LiteLLM proxy, which
//! `scripts/test-real.sh gateway` installs. Behind it is a scripted model.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::project::*;
use crate::real_clis::server::{Reply, Request, Server};

const KEY: &str = "sk-dummy-0123456789abcdef";
const EXECUTOR: &str = "Do the step at the end of this brief";
const AUDITOR: &str = "You are an independent auditor";
const PICTURE: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\0IEND\xaeB`\x82";

fn play(request: &Request, _earlier: &[Request]) -> Reply {
    let say = |text: &str| Reply::Say(text.into());
    let shell = |command| Reply::Call("shell", json!({ "command": command }));
    match request.tool_results().len() {
        _ if request.holds("Call the tool `ping`") => Reply::Call("ping", json!({})),
        _ if request.holds("spent-goal") => {
            Reply::Refuse(429, "insufficient_quota", "You exceeded your current quota", 0)
        }
        _ if request.holds("iVBOR") => {
            Reply::Refuse(400, "invalid_request_error", "m is not a multimodal model", 0)
        }
        _ if request.holds("xxxxxxxx") && request.body.to_string().len() > 25_000 => Reply::Refuse(
            400,
            "context_length_exceeded",
            "This model's maximum context length is 8192 tokens",
            0,
        ),
        0 if request.holds(EXECUTOR) && !request.holds("hello.txt 你好") => {
            Reply::Call("view_image", json!({ "path": "a.png" }))
        }
        1 if request.holds(EXECUTOR) && !request.holds("xxxxxxxx") => {
            shell("echo 你好 > hello.txt; printf '%23000s' '' | tr ' ' x")
        }
        _ if request.holds(EXECUTOR) => say("Wrote it."),
        0 if request.holds(AUDITOR) => shell("cat hello.txt"),
        _ if request.holds(AUDITOR) => {
            let verdict =
                if request.tool_results()[0].contains("你好") { "pass" } else { "fail" };
            say(&json!({ "verdict": verdict, "evidence": "read it" }).to_string())
        }
        _ if request.holds("List the few requirements") => say(r#"{"requirements":[]}"#),
        _ if request.holds("The work has ended") => say("It says hello."),
        _ => say(r#"{"action":"work","last":true,"steps":[{"instruction":"Write it"}]}"#),
    }
}

/// Gives the proxy and its address.
fn start_proxy(project: &Project, model: &Server) -> (Running, String) {
    let route = |name, model_name, base: &str| json!({ "model_name": name, "litellm_params": { "model": model_name, "api_base": base, "api_key": "upstream" } });
    let config = json!({
        "model_list": [route("m", "hosted_vllm/m", &format!("{}/v1", model.url))],
        "general_settings": { "master_key": KEY },
        "litellm_settings": { "telemetry": false, "num_retries": 0 },
        "router_settings": { "num_retries": 0, "disable_cooldowns": true },
    });
    fs::write(project.beside("litellm.yaml"), config.to_string()).unwrap();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let cache =
        PathBuf::from(std::env::var_os("LH_REAL").expect("run scripts/test-real.sh gateway"));
    let mut litellm = Command::new(cache.join("litellm/bin/litellm"));
    litellm.args(["--host", "127.0.0.1", "--port", &address.port().to_string(), "--config"]);
    litellm.arg(project.beside("litellm.yaml")).current_dir(project.beside("user"));
    litellm.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", project.beside("user"));
    // It would fetch each of these.
    for table in ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES"] {
        litellm.env(format!("LITELLM_LOCAL_{table}"), "True");
    }
    let log = fs::File::create(project.beside("litellm.log")).unwrap();
    let proxy =
        Running::of(litellm.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log));
    wait_until("the proxy", || TcpStream::connect(address).is_ok());
    (proxy, format!("http://{address}"))
}

#[test]
#[ignore = "needs the LiteLLM proxy: run scripts/test-real.sh gateway"]
fn each_client_works_through_litellm_and_its_refusals() {
    let (host, model) = (Project::new(""), Server::start(play));
    let (_proxy, url) = start_proxy(&host, &model);
    for agent in ["compat:m", "openai:m", "anthropic:m"] {
        let project = Project::new("");
        project.write("a.png", PICTURE);
        project.write("lh.toml", "");
        let settings = format!("agent = '{agent}'\nbase_url = '{url}'\noutage_wait = '2s'\n");
        fs::write(project.beside("lh.toml"), settings).unwrap();
        let lh = |key: &str, args: &[&str]| {
            let mut lh = project.command(args);
            lh.args(["--config", "../lh.toml"]).env("PATH", "/usr/bin:/bin");
            Ran::of(lh.env("OPENAI_API_KEY", key).env("ANTHROPIC_API_KEY", key))
        };

        let before = model.requests().len();
        let ran = lh(KEY, &["run", "Greet the world", "--json", "--max-rounds", "1"]);
        ran.assert_ended("complete", 0)
            .assert_says("A picture is left out")
            .assert_says("compacted the conversation");
        assert_eq!(project.read("hello.txt").unwrap(), "你好\n", "{agent}");
        let requests = &model.requests()[before..];
        let answered =
            requests.iter().filter(|it| !matches!(play(it, &[]), Reply::Refuse(..))).count();
        assert_eq!(ran.report()["usage"]["output_tokens"], 50 * answered, "{agent}");

        lh(KEY, &["run", "spent-goal", "--json"]).assert_ended("paused", 4);
        lh("sk-wrong-0123456789", &["run", "Greet", "--json"]).assert_ended("failed", 1);
    }
}

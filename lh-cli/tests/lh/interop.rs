//! `lh mcp`, `lh a2a` and `a2a:URL` over their raw protocols. `scripts/test-real.sh interop` has the
//! official SDKs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{ChildStdin, ChildStdout, Stdio};

use longhorizon::interop::{Desk, serve_a2a};
use longhorizon::{Home, Settings};
use serde_json::{Value, json};

use crate::model_api::serve;
use crate::project::*;

const IRREVERSIBLE: &str = r#"
    planner-*) echo '{"action":"work","last":true,"steps":[{"instruction":"Mail them","irreversible":"the mail"}]}' ;;
    executor-*) touch sent ;;"#;

fn agent_of(project: &Project) -> String {
    format!("command:. '{}'", project.beside("agent.sh").display())
}

fn write_settings(project: &Project, more: &str) {
    let notes = project.beside("notes");
    project.write(
        "../settings.toml",
        format!("agent = {:?}\nwritable = [{notes:?}]\n{more}", agent_of(project)),
    );
}

struct Mcp {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _server: Running,
}

impl Mcp {
    fn open(project: &Project, settings: &str) -> Self {
        write_settings(project, settings);
        let mut command = project.command(&["mcp", "--config", "../settings.toml"]);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let input = child.stdin.take().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut mcp = Self { input, output, _server: Running::holding(child) };
        let client = json!({ "name": "test", "version": "1" });
        mcp.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        writeln!(mcp.input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#).unwrap();
        mcp
    }

    fn exchange(&mut self, line: &str) -> Value {
        writeln!(self.input, "{line}").unwrap();
        let mut reply = String::new();
        self.output.read_line(&mut reply).unwrap();
        serde_json::from_str(&reply).unwrap()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.exchange(
            &json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string(),
        )
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        let result =
            self.request("tools/call", json!({ "name": tool, "arguments": arguments }))["result"]
                .take();
        if result["isError"] == true {
            return Err(result["content"][0]["text"].as_str().unwrap().to_owned());
        }
        Ok(result["structuredContent"].clone())
    }

    fn settled(&mut self, run: &Value) -> Value {
        let mut progress = Value::Null;
        wait_until("the run's ending", || {
            progress = self.call("status", json!({ "run": run })).unwrap();
            progress["status"] != "running"
        });
        progress
    }
}

#[test]
fn an_mcp_caller_cannot_approve_a_step_and_the_owner_still_can() {
    let project = Project::new(IRREVERSIBLE);
    let mut mcp = Mcp::open(&project, "");
    let run = mcp.call("start", json!({ "goal": "@not a file" })).unwrap()["run"].take();
    assert_eq!(mcp.settled(&run)["waits_for"], "owner");
    assert_contains(&project.prompt("planner-1"), "@not a file");
    let yes = json!({ "run": run, "text": "yes" });
    assert_contains(&mcp.call("answer", yes.clone()).unwrap_err(), "only the owner");
    assert_contains(&mcp.call("tell", yes).unwrap_err(), "only the owner");
    // A remark that was sent just as the question came.
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Home::at(project.beside("state")).unwrap().store().await.unwrap();
        let run = run.as_str().unwrap().parse().unwrap();
        longhorizon::Mailbox::new(store, run).remark("yes").await.unwrap();
    });
    project.resume(&[]).assert_ended("waiting", 4);
    assert_eq!(project.read("sent"), None);
    project.resume(&["--message", "yes"]).assert_ended("complete", 0);
    assert!(project.read("sent").is_some());
}

#[test]
fn an_mcp_caller_stays_in_the_folder_and_loosens_nothing() {
    let project = Project::new("");
    project.write("inner/file", "");
    project.write("../elsewhere/file", "");
    let other = project.run(&["-C", "../elsewhere"]).report()["run"].take();
    let mut mcp = Mcp::open(
        &project,
        "[[hook]]\non = \"before_step\"\nmatch = \"push\"\nask = \"it publishes\"",
    );
    for (arguments, fault) in [
        (
            json!({ "goal": "a", "folder": project.beside("elsewhere") }),
            "the folder must be one of",
        ),
        (json!({ "goal": "a", "folder": project.path("inner") }), "the folder must be one of"),
        (json!({ "goal": "a", "protect": [" !tests"] }), "only the owner"),
        (json!({ "goal": "a", "checks": ["git push"] }), "would get past them"),
        (json!({ "goal": "a", "no_approvals": true }), "unknown field"),
        (json!({ "goal": " " }), "empty"),
    ] {
        assert_contains(&mcp.call("start", arguments).unwrap_err(), fault);
    }
    for tool in ["status", "evidence", "diff", "stop"] {
        assert_contains(&mcp.call(tool, json!({ "run": other })).unwrap_err(), "there is no run");
    }
    assert!(mcp.call("tell", json!({ "run": other, "text": "more" })).is_err());
    assert_eq!(mcp.call("status", json!({})).unwrap(), json!({ "runs": [] }));
}

#[test]
fn an_mcp_caller_gives_no_new_work_to_a_run_that_is_over_or_is_the_owners() {
    let project = Project::new(r#"planner-*) echo '{"action":"ask","question":"Which?"}' ;;"#);
    let owners = project.run(&["--no-approvals"]).report()["run"].take();
    project.script("");
    let mut mcp = Mcp::open(&project, "");
    for tool in ["tell", "answer"] {
        let refusal = mcp.call(tool, json!({ "run": owners, "text": "Mail them" })).unwrap_err();
        assert_contains(&refusal, "only the owner can steer it");
    }
    let run = mcp.call("start", json!({ "goal": "a" })).unwrap()["run"].take();
    assert_eq!(mcp.settled(&run)["status"], "complete");
    assert_contains(
        &mcp.call("tell", json!({ "run": run, "text": "More" })).unwrap_err(),
        "is over",
    );
}

#[test]
fn a_bad_mcp_request_gets_the_protocols_error_and_the_session_goes_on() {
    let project = Project::new("");
    let mut mcp = Mcp::open(&project, "");
    let huge = json!({ "name": "start", "arguments": { "goal": "x".repeat(2 << 20) } });
    assert_eq!(mcp.request("tools/call", huge)["error"]["code"], -32600);
    assert_eq!(mcp.exchange(r#"{"foo":"bar"}"#)["error"]["code"], -32600);
    assert_eq!(mcp.request("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(mcp.request("tools/call", json!({ "name": "approve" }))["error"]["code"], -32602);
    assert_eq!(
        mcp.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().len(),
        7
    );
}

const TOKEN: &str = "0123456789abcdef";

/// The status, and the body as JSON.
fn post(address: &str, headers: &str, body: &str) -> (u16, Value) {
    let mut stream = TcpStream::connect(address).unwrap();
    let length = body.len();
    write!(
        stream,
        "POST / HTTP/1.0\r\nhost: {address}\r\ncontent-length: {length}\r\n{headers}\r\n"
    )
    .unwrap();
    stream.write_all(body.as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    (
        reply[9..12].parse().unwrap(),
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap(),
    )
}

fn rpc(address: &str, method: &str, params: Value) -> Value {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    post(address, &format!("authorization: Bearer {TOKEN}\r\n"), &request.to_string()).1
}

fn message(text: &str, task: &Value) -> Value {
    let parts = json!([{ "text": text }]);
    json!({ "message": { "messageId": "m", "role": "ROLE_USER", "parts": parts, "taskId": task, "contextId": "talk-1" } })
}

/// `lh a2a`, and its address.
fn start_a2a(project: &Project) -> (Running, String) {
    write_settings(project, "");
    let mut command = project.command(&["a2a", "--port", "0", "--config", "../settings.toml"]);
    let mut child = command.env("LH_A2A_TOKEN", TOKEN).spawn().unwrap();
    let mut url = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    (Running::holding(child), url.trim().replace("http://", ""))
}

#[test]
fn a_bad_a2a_request_gets_the_protocols_error_and_starts_nothing() {
    let project = Project::new("");
    let (_server, address) = start_a2a(&project);
    let send = json!({ "jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": message("Do", &Value::Null) });
    let send = send.to_string();
    let known = format!("authorization: Bearer {TOKEN}\r\n");
    for (headers, body, expected) in [
        ("", "", (401, -32600)),
        ("authorization: Bearer wrong\r\n", &*send, (401, -32600)),
        (&*known, &*" ".repeat((1 << 20) + 1), (413, -32600)),
        (&*known, "{", (200, -32700)),
        (&*known, "[]", (200, -32600)),
        (&*format!("{known}a2a-version: 0.3\r\n"), &*send, (200, -32009)),
    ] {
        let (status, reply) = post(&address, headers, body);
        assert_eq!((status, reply["error"]["code"].as_i64().unwrap()), expected, "{reply}");
    }
    let picture = json!({ "message": { "messageId": "m", "role": "ROLE_USER", "parts": [{ "raw": "AA==" }] } });
    for (method, params, code) in [
        ("Nothing", json!({}), -32601),
        ("SendMessage", json!({}), -32602),
        ("SendMessage", message(" ", &Value::Null), -32602),
        ("SendMessage", picture, -32005),
        ("GetTask", json!({ "id": "../x" }), -32001),
        ("CreateTaskPushNotificationConfig", json!({}), -32003),
    ] {
        assert_eq!(rpc(&address, method, params)["error"]["code"], code, "{method}");
    }
    assert!(project.calls("").is_empty());
}

#[test]
fn a_hosts_own_harness_is_served_with_its_checks_and_its_questions() {
    let project = Project::new("");
    let script = r#"prompt=$(cat); case $LH_ROLE in
        planner) case $prompt in
            *"Answer: blue"*) echo '{"action":"work","last":true,"steps":[{"instruction":"Paint"}]}' ;;
            *) echo '{"action":"ask","question":"Which colour?"}' ;; esac ;;
        executor) echo blue > paint ;;
        *) echo '{"requirements":[]}' ;; esac"#;
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let address = runtime.block_on(async {
        let home = Home::at(project.beside("state")).unwrap();
        let mut settings = Settings::new(format!("command:{script}").parse().unwrap());
        settings.auditor = Some(Vec::new());
        settings.check = vec!["test -e paint".to_owned()];
        let harness = settings.harness(project.beside("work"), &home).await.unwrap();
        let desk = Desk::open(&home, [project.beside("work")], harness).await.unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(serve_a2a(desk, listener, TOKEN));
        address
    });
    let task =
        rpc(&address, "SendMessage", message("Paint it", &Value::Null))["result"]["task"].take();
    assert_eq!(
        (&task["status"]["state"], &task["contextId"]),
        (&json!("TASK_STATE_INPUT_REQUIRED"), &json!("talk-1"))
    );
    assert_contains(&task["status"]["message"].to_string(), "Which colour?");

    let done = rpc(&address, "SendMessage", message("blue", &task["id"]))["result"]["task"].take();
    assert_eq!(done["status"]["state"], "TASK_STATE_COMPLETED", "{done}");
    assert_contains(&done["artifacts"][1].to_string(), "test -e paint");
    assert_contains(&done["artifacts"][2].to_string(), "+blue");
    assert_eq!(rpc(&address, "SendMessage", message("more", &task["id"]))["error"]["code"], -32004);
    assert_eq!(rpc(&address, "CancelTask", json!({ "id": task["id"] }))["error"]["code"], -32002);
}

#[test]
fn one_lh_is_the_executor_of_another_and_its_word_is_only_a_claim() {
    let remote = Project::new(
        r#"executor-*) echo "[$LH_A2A_TOKEN]" > there ;; reply-*) echo "It is all done." ;;"#,
    );
    let (_server, address) = start_a2a(&remote);
    let project = Project::new("");
    let spec = format!("a2a:http://{address}");
    let flags =
        ["--executor", &spec, "--preset", "retry", "--check", "test -e there", "--max-rounds", "1"];
    project.run(&flags).assert_ended("failed", 1).assert_says("401");

    project.write(
        "../settings.toml",
        format!("[agents.\"{spec}\"]\nheaders = {{ Authorization = \"Bearer ${{KEY}}\" }}"),
    );
    let mut command =
        project.run_command("Do it", &[&flags[..], &["--config", "../settings.toml"]].concat());
    let ran = Ran::of(command.env("KEY", TOKEN));
    ran.assert_ended("exhausted", 3).assert_says("It is all done.");
    assert_eq!((remote.read("there").unwrap(), project.read("there")), ("[]\n".into(), None));
}

/// A server whose card leads to `endpoint`, for any number of requests.
fn card_for(endpoint: &str) -> String {
    let interface =
        json!({ "url": endpoint, "protocolBinding": "JSONRPC", "protocolVersion": "1.0" });
    let card = json!({
        "name": "a", "description": "b", "version": "1", "supportedInterfaces": [interface], "capabilities": {},
        "defaultInputModes": [], "defaultOutputModes": [], "skills": [],
    });
    format!("a2a:{}", serve(vec![(200, card.to_string()); 4]))
}

#[test]
fn a_remote_agent_that_hangs_or_vanishes_costs_a_round_and_not_the_run() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let breaking = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoints = [&silent, &breaking].map(|it| format!("http://{}/", it.local_addr().unwrap()));
    std::thread::spawn(move || breaking.incoming().for_each(drop));
    for (endpoint, fault) in
        endpoints.iter().zip(["did not answer in time", "the remote task was lost"])
    {
        let project = Project::new("executor-*) touch made ;;");
        let executors = ["--executor", &card_for(endpoint), "--executor", &agent_of(&project)];
        let flags = [
            "--preset",
            "retry",
            "--check",
            "test -e made",
            "--idle-timeout",
            "5s",
            "--escalate-after",
            "1",
        ];
        project
            .run(&[&executors[..], &flags].concat())
            .assert_ended("complete", 0)
            .assert_says(fault);
    }
}

#[test]
fn an_a2a_address_that_cannot_be_used_or_trusted_is_refused() {
    let project = Project::new("");
    project.run(&["--executor", "a2a:localhost:9"]).assert_refused("must begin with http");
    project.run(&["--executor", "a2a:http://me:key@127.0.0.1:9"]).assert_refused("no password");
    project.write("lh.toml", "executor = \"a2a:http://127.0.0.1:9\"");
    project.run(&[]).assert_says("which can run programs or reach addresses");
}

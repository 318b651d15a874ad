//! `lh run` on a model API, played by a scripted loopback server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;

use serde_json::{Value, json};

use crate::project::*;

const KEY: &str = "sk-dummy-0123456789abcdef";

/// Answers one request with each reply in turn, and gives its base URL. A `retry-after` in a
/// reply's JSON is also sent as a header.
pub(crate) fn serve(replies: Vec<(u16, String)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for ((status, body), stream) in replies.into_iter().zip(listener.incoming()) {
            let mut stream = BufReader::new(stream.unwrap());
            let head = stream
                .by_ref()
                .lines()
                .map(|line| line.unwrap().to_lowercase())
                .take_while(|line| !line.is_empty());
            let length = head
                .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                .fold(0, u64::max);
            std::io::copy(&mut stream.by_ref().take(length), &mut std::io::sink()).unwrap();
            let kind = if status == 200 { "text/event-stream" } else { "application/json" };
            let asked = serde_json::from_str::<Value>(&body).unwrap_or_default();
            let delay = asked.get("retry-after").map(|it| format!("retry-after: {it}\r\n"));
            let delay = delay.unwrap_or_default();
            let head = format!(
                "HTTP/1.1 {status} X\r\n{delay}content-type: {kind}\r\nconnection: close\r\ncontent-length: {}",
                body.len()
            );
            write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
        }
    });
    url
}

pub(crate) fn turn(delta: Value) -> (u16, String) {
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
    let chunk = json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }], "usage": usage });
    (200, format!("data: {chunk}\n\ndata: [DONE]\n\n"))
}

pub(crate) fn shell(command: &str) -> (u16, String) {
    let function =
        json!({ "name": "shell", "arguments": json!({ "command": command }).to_string() });
    turn(json!({ "tool_calls": [{ "index": 0, "id": "call_1", "function": function }] }))
}

fn run(project: &Project, url: &str) -> Ran {
    let args = [
        "run",
        "Make it",
        "--json",
        "--preset",
        "retry",
        "--check",
        "env; test -e made",
        "--agent",
        "compat:m",
        "--base-url",
        url,
    ];
    Ran::of(project.command(&args).env("OPENAI_API_KEY", KEY))
}

fn holds_key(path: &Path) -> bool {
    match path.read_dir() {
        Ok(mut entries) => entries.any(|entry| holds_key(&entry.unwrap().path())),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(KEY),
    }
}

#[track_caller]
fn assert_no_key(project: &Project, ran: &Ran) {
    assert!(
        !ran.stdout.contains(KEY) && !ran.stderr.contains(KEY) && !holds_key(&project.beside(""))
    );
}

#[test]
fn a_model_does_the_job_through_a_fault_and_no_key_leaks() {
    let busy = (429, json!({ "error": { "message": "slow down" } }).to_string());
    let url = serve(vec![shell("env | tee made"), busy, turn(json!({ "content": "Made." }))]);
    let project = Project::new("");
    let ran = run(&project, &url);
    ran.assert_ended("complete", 0)
        .assert_says("shell: env | tee made")
        .assert_says("Retrying in")
        .assert_says("5000000 uncached tokens");
    let report = ran.report();
    assert_eq!(
        [&report["rounds"], &report["usage"]["input_tokens"], &report["usage"]["output_tokens"]],
        [1, 200, 20]
    );
    assert_no_key(&project, &ran);
}

#[test]
fn a_refused_key_fails_at_once_and_names_its_variable() {
    let refusal = json!({ "error": { "message": format!("Incorrect API key: {KEY}") } });
    let project = Project::new("");
    let ran = run(&project, &serve(vec![(401, refusal.to_string())]));
    ran.assert_ended("failed", 1).assert_says("OPENAI_API_KEY");
    assert_no_key(&project, &ran);
}

#[test]
fn an_unreachable_server_fails_and_names_its_address() {
    // Bound and never listening, so that the port is ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    run(&Project::new(""), &format!("http://{address}/v1"))
        .assert_ended("failed", 1)
        .assert_says(&address);
}

#[test]
fn a_key_in_the_base_url_is_refused_and_not_stored() {
    let project = Project::new("");
    let ran = run(&project, &serve(vec![]).replace("://", &format!("://user:{KEY}@")));
    ran.assert_refused("key variable");
    assert_no_key(&project, &ran);
}

#[test]
fn a_command_agent_gets_the_key_and_cannot_print_it_into_the_ledger() {
    let project =
        Project::new(r#"executor-*) echo "key of ${#OPENAI_API_KEY} letters: $OPENAI_API_KEY" ;;"#);
    let ran = Ran::of(project.run_command("Build it", &[]).env("OPENAI_API_KEY", KEY));
    ran.assert_ended("complete", 0).assert_says("key of 25 letters");
    assert_no_key(&project, &ran);
}

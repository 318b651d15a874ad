//! Traces for a loopback collector, and trajectories.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use crate::model_api::{serve, shell, turn};
use crate::project::*;

const LEAK: &str = "echo sk-abcdefghijklmnopqrstuv https://me:p@hunter2@host/ 'password = \"a (b) hunter2\"' token:   hunter22 $DEPLOY_TOKEN; touch made";

/// Gives its address, and each span that it is sent.
fn collector() -> (String, Receiver<Value>) {
    let (listener, (sender, spans)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|it| !it.is_empty())
                .collect();
            assert_eq!(head[0], "POST /v1/traces HTTP/1.1");
            let length =
                head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
            let body: Value =
                serde_json::from_reader(stream.by_ref().take(length.unwrap())).unwrap();
            for span in body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap() {
                sender.send(span.clone()).unwrap();
            }
            write!(
                stream.get_mut(),
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\n{{}}"
            )
            .unwrap();
        }
    });
    (url, spans)
}

fn with_secret(mut command: std::process::Command) -> Ran {
    Ran::of(command.env("DEPLOY_TOKEN", "opensesame99"))
}

fn leaky_run(project: &Project, args: &[&str]) -> Ran {
    let said = |text: &str| turn(json!({ "content": text }));
    let url = serve(vec![said("Nothing to do."), shell(LEAK), said("Made it with opensesame99.")]);
    let own =
        ["--executor", "compat:m", "--base-url", &url, "--preset", "retry", "--check", "ls made"];
    with_secret(project.run_command("Build the thing", &[&own, args].concat()))
}

fn assert_redacted(text: &str) {
    assert_contains(text, "[redacted]");
    assert!(["abcdefghij", "hunter2", "opensesame"].iter().all(|it| !text.contains(it)), "{text}");
}

#[test]
fn a_trace_follows_the_genai_conventions_and_has_content_only_on_request() {
    let (project, (url, spans)) = (Project::new(""), collector());
    leaky_run(&project, &["--otlp", &url]).assert_ended("complete", 0);
    let sent: Vec<_> = spans.try_iter().collect();
    let (root, children) = sent.split_last().unwrap();
    assert!(
        children
            .iter()
            .all(|it| it["parentSpanId"] == root["spanId"] && it["traceId"] == root["traceId"])
    );
    let executor = sent.iter().rfind(|it| it["name"] == "invoke_agent executor").unwrap();
    for (key, value) in [
        ("gen_ai.operation.name", json!({ "stringValue": "invoke_agent" })),
        ("gen_ai.request.model", json!({ "stringValue": "m" })),
        ("gen_ai.usage.input_tokens", json!({ "intValue": "200" })),
    ] {
        assert!(
            executor["attributes"]
                .as_array()
                .unwrap()
                .contains(&json!({ "key": key, "value": value })),
            "{executor}"
        );
    }
    assert!(
        ["Build the thing", "made", "Made"].iter().all(|it| !json!(sent).to_string().contains(it))
    );

    assert_eq!(
        with_secret(project.command(&["export", "--otlp", &url, "--content"])).code,
        Some(0)
    );
    let again = Value::from_iter(spans.try_iter()).to_string();
    assert!(
        again.contains("Build the thing") && again.contains(executor["spanId"].as_str().unwrap())
    );
    assert_redacted(&again);
}

#[test]
fn a_collector_that_refuses_costs_a_warning_and_a_bad_address_is_refused() {
    let (project, url) = (Project::new(""), serve(vec![(500, "{}".to_owned()); 9]));
    project
        .run(&["--otlp", &url])
        .assert_ended("complete", 0)
        .assert_says("did not take the trace");
    project.run(&["--otlp", "nowhere"]).assert_refused("as an HTTP address");
}

#[test]
fn trajectories_are_chats_labelled_with_their_verdicts() {
    let project = Project::new("");
    leaky_run(&project, &[]).assert_ended("complete", 0);
    let text = with_secret(project.command(&["export", "--jsonl"])).stdout;
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let outline = lines.iter().map(|line| {
        let roles =
            line["messages"].as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap());
        format!("{} {}", line["label"], Vec::from_iter(roles).join(" "))
    });
    assert_eq!(
        Vec::from_iter(outline),
        ["\"fail\" system user assistant", "\"pass\" system user assistant tool assistant"]
    );
    assert_eq!(
        lines[1]["messages"][2]["tool_calls"][0]["id"],
        lines[1]["messages"][3]["tool_call_id"]
    );
    assert_redacted(&text);
}

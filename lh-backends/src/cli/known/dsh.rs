//! DeepSeek Harness: `dsh --profile headless`, set up by a patch file.

use std::path::Path;
use std::time::Duration;

use lh_core::{Command, Error, ErrorKind, Output, Result};
use serde_json::{Value, json};

use super::CliAgent;
use super::event::{Decoder, Event, Program, usage_of};
use super::setup::{Guard, Setup, make_folder};
use crate::cli::fault;
use crate::json::{count_of, items_of, text_or_empty};
use crate::local::pump::Pipe;
use crate::mcp::McpTransport;
use crate::{Effort, Price};

const DEFAULT_MODEL: &str = "deepseek-v4-flash";
/// On its own it prints nothing until the end. This plugin copies its events to stderr.
const EVENTS_PLUGIN: &str = r#"
const wanted = /^(assistant\/message|tool\/(call|result)|llm\/retry|step\/start|turn\/end)$/;
export function apply(ctx) {
  let main, last = 0;
  ctx.on("session/event", (session, { type, data }) => {
    main ??= session;
    if (type === "turn/end" && session !== main) return;
    // Now and then, any other event serves as a sign of life.
    if (!wanted.test(type) && Date.now() - last < 1000) return;
    last = Date.now();
    process.stderr.write(JSON.stringify(wanted.test(type) ? { type, data } : { type }) + "\n");
  });
}
"#;

pub(super) struct Dsh;

impl Program for Dsh {
    fn command(&self, setup: &mut Setup<'_>) -> Result<Command> {
        // JSON is YAML too.
        let patch = setup.write("patch.yml", &json!(patch(setup)?).to_string())?;
        let mode = match setup.guard {
            Guard::Outside => "danger-full-access",
            Guard::Own if setup.is_read_only() => "read-only",
            Guard::Own => "workspace-write",
        };
        let mut command = (setup.command())
            .with_args(["--profile", "headless"])
            .with_args([Path::new("--patch"), &patch])
            .with_args(["the task is in the patch"])
            .with_env("DSH_PERMISSION_MODE", mode);
        if let Some(url) = setup.base_url()? {
            command = command.with_env("DEEPSEEK_BASE_URL", url);
        }
        if let Some(home) = setup.place("DSH_HOME", ".dsh") {
            command = command.with_writable(make_folder(home)?);
        }
        Ok(command)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }

    fn listed_price(&self, model: Option<&str>) -> Option<Price> {
        Price::listed("deepseek", model.unwrap_or(DEFAULT_MODEL))
    }

    fn login_advice(&self, _agent: &CliAgent) -> &'static str {
        "Set DEEPSEEK_API_KEY"
    }
}

fn patch(setup: &Setup<'_>) -> Result<Vec<Value>> {
    let set = |id: &str, config: Value| json!({ "id": id, "config": config });
    let mut rows = vec![set("headless-runner", json!({ "task": setup.prompt }))];
    let mut off =
        vec!["session-title-llm", "session-persistence-jsonl", "session-checkpoint-policy"];
    if setup.is_judge() {
        off.extend(["agent-instructions", "skill-filesystem"]);
    }
    rows.extend(off.iter().map(|id| json!({ "id": id, "disabled": true })));
    if let Some(model) = &setup.agent.model {
        let config = json!({ "provider": "deepseek-official", "model": model });
        rows.push(set("agent-default-model", config));
    }
    if let Some(effort) = setup.agent.effort {
        let level = match effort {
            Effort::Minimal => "off",
            Effort::Medium => "high",
            other => other.name(),
        };
        rows.push(set("llm-deepseek", json!({ "reasoningEffort": level })));
    }
    let events = setup.write("events.mjs", EVENTS_PLUGIN)?;
    let mut plugins = vec![json!({ "id": "lh-events", "name": events.to_string_lossy() })];
    for (name, server) in setup.mcp_servers()? {
        let mut config = match server {
            McpTransport::Stdio { command, args, env } => {
                json!({ "transport": "stdio", "command": command, "args": args, "env": env })
            }
            McpTransport::Http { url, headers } => {
                json!({ "transport": "streamable-http", "url": url, "headers": headers })
            }
        };
        config["serverName"] = name.into();
        let id = format!("lh-mcp-{name}");
        plugins.push(json!({ "id": id, "name": "@deepseek-ai/dsh-mcp-client", "config": config }));
    }
    rows.push(json!({ "insert": plugins }));
    Ok(rows)
}

#[derive(Default)]
struct Stream {
    has_completed: bool,
    has_failed: bool,
}

impl Decoder for Stream {
    fn pipe(&self) -> Pipe {
        Pipe::Stderr
    }

    fn decode(&mut self, event: &Value) -> Vec<Event> {
        let data = &event["data"];
        let blocks = items_of(&data["message"]["content"]).iter();
        match text_or_empty(&event["type"]) {
            "step/start" => vec![Event::GoesOn],
            "assistant/message" => {
                let of = |key| count_of(&data["usage"][key]);
                let read = of("cacheReadTokens");
                let written = of("cacheWriteTokens");
                let usage = usage_of(of("inputTokens"), read, written, of("outputTokens"));
                let model = Event::Model(text_or_empty(&data["message"]["source"]["model"]).into());
                let said = blocks.filter(|block| block["type"] == "text");
                let said = said.map(|block| Event::Said(text_or_empty(&block["text"]).into()));
                said.chain([model, Event::Used(usage)]).collect()
            }
            "tool/call" => {
                let input =
                    serde_json::from_str(text_or_empty(&data["arguments"])).unwrap_or_default();
                vec![Event::tool_started(&data["callId"], text_or_empty(&data["name"]), &input)]
            }
            "tool/result" => blocks
                .map(|it| {
                    Event::tool_finished(&it["toolCallId"], it["isError"] != true, &it["content"])
                })
                .collect(),
            "llm/retry" => {
                let delay = data["delayMs"].as_f64().unwrap_or(0.0) / 1000.0;
                let delay = Duration::try_from_secs_f64(delay).unwrap_or_default();
                vec![Event::Retrying(classify(&data["failure"]).with_retry_after(delay))]
            }
            "turn/end" => {
                let reason = &data["reason"];
                self.has_completed = reason["kind"] == "completed";
                self.has_failed = reason["kind"] == "error";
                let failure = self.has_failed.then(|| classify(&reason["error"]));
                failure.map(|error| Event::Ended(Err(error))).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn decode_text(&mut self, line: &str) -> Option<Event> {
        let (code, message) = line.strip_prefix("dsh: ")?.split_once(": ")?;
        let is_code = code.bytes().all(|it| matches!(it, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        let error = classify(&json!({ "code": code, "message": message }));
        (is_code && !self.has_failed).then_some(Event::Ended(Err(error)))
    }

    /// It prints a line even after a failure, and then sometimes stays alive.
    fn awaits_plain_reply(&self) -> bool {
        self.has_completed || self.has_failed
    }

    fn plain_reply(&self, output: &Output) -> Option<String> {
        let reply = output.stdout().trim();
        let has_replied = if output.is_success() {
            // It exits 0, with a blank line, when it is told to end.
            self.has_completed || !reply.is_empty()
        } else {
            // Its shutdown can fail after the reply's line, as when a quick turn overtakes its start.
            self.has_completed && output.stdout().ends_with('\n')
        };
        has_replied.then(|| reply.to_owned())
    }
}

fn classify(failure: &Value) -> Error {
    let code = text_or_empty(&failure["code"]);
    let message = text_or_empty(&failure["message"]);
    let status = code.strip_prefix("HTTP_").and_then(|status| status.parse().ok());
    let error = match code {
        "AUTH" | "MISSING_CREDENTIAL" | "INVALID_CREDENTIAL" => {
            fault::of_kind(ErrorKind::Auth, message)
        }
        "QUOTA" => fault::of_kind(ErrorKind::Limit, message),
        "CONTEXT_WINDOW_EXCEEDED" => fault::of_kind(ErrorKind::ContextOverflow, message),
        "INVALID_REQUEST" => fault::of_kind(ErrorKind::Invalid, message),
        "TRANSPORT" if message.contains("request to") => {
            fault::of_kind(ErrorKind::Unreachable, message)
        }
        "RATE_LIMIT" | "SERVER" | "TRANSPORT" | "TIMEOUT" | "STREAM_CLOSED" | "EMPTY_RESPONSE" => {
            fault::of_kind(ErrorKind::Transient, message)
        }
        _ if status.is_some() => fault::of_status(status, message),
        _ => fault::of_kind(ErrorKind::Other, &format!("{code}: {message}")),
    };
    let delay = failure["providerRetryAfterMs"].as_u64().map(Duration::from_millis);
    match delay {
        Some(delay) => error.with_retry_after(delay),
        None => error,
    }
}

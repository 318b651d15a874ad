//! Codex: `codex exec --json`.

use std::path::Path;

use lh_core::{Command, Error, ErrorKind, Result, Usage};
use serde_json::{Map, Value, json};

use super::CliAgent;
use super::event::{Decoder, Event, Program};
use super::setup::{Guard, Setup, make_folder};
use crate::cli::fault;
use crate::json::{count_of, items_of, text_or_empty};
use crate::mcp::McpTransport;
use crate::text::says;
use crate::{Effort, Price};

pub(super) struct Codex;

impl Program for Codex {
    fn command(&self, setup: &mut Setup<'_>) -> Result<Command> {
        let agent = setup.agent;
        let config = config(setup)?;
        let mut command = (setup.command())
            .with_args(["exec", "--json", "--ephemeral", "--skip-git-repo-check"])
            .with_args(agent.model.iter().map(|model| format!("--model={model}")));
        for (key, value) in &config {
            command = command.with_args(["-c", &format!("{key}={}", toml(value))]);
        }
        setup.check_own_sandbox()?;
        command = match setup.guard {
            Guard::Outside => command.with_args(["--dangerously-bypass-approvals-and-sandbox"]),
            Guard::Own if setup.is_read_only() => command.with_args(["--sandbox=read-only"]),
            Guard::Own => {
                let usual = setup.usual_writable()?;
                let folders = agent.writable.iter().chain(usual.iter().filter(|it| it.is_dir()));
                command
                    .with_args(["--sandbox=workspace-write"])
                    .with_args(folders.flat_map(|folder| [Path::new("--add-dir"), folder]))
            }
        };
        if let Some(home) = setup.place("CODEX_HOME", ".codex") {
            command = command.with_writable(make_folder(home)?);
        }
        Ok(command.with_args(["-"]).with_stdin(setup.prompt.as_str()))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }

    fn listed_price(&self, model: Option<&str>) -> Option<Price> {
        Price::listed("openai", model?)
    }

    fn login_advice(&self, agent: &CliAgent) -> &'static str {
        match agent.base_url {
            Some(_) => "Set LH_API_KEY, CODEX_API_KEY or OPENAI_API_KEY",
            None => "Set CODEX_API_KEY, or run `codex login`",
        }
    }
}

fn config(setup: &mut Setup<'_>) -> Result<Vec<(String, Value)>> {
    let mut config = Vec::new();
    let mut set = |key: &str, value: Value| config.push((key.to_owned(), value));
    set("approval_policy", "never".into());
    set("check_for_update_on_startup", false.into());
    set("features.memories", false.into());
    set("features.unbounded_connection_retries", false.into());
    if setup.is_judge() {
        let folder = setup.episode.folder()?.canonicalize()?.display().to_string();
        set("projects", json!({ folder: { "trust_level": "untrusted" } }));
        set("project_doc_max_bytes", 0.into());
        set("skills.include_instructions", false.into());
        set("features.hooks", false.into());
    }
    if setup.guard == Guard::Own && !setup.is_read_only() {
        // Our own sandbox leaves the network open too.
        set("sandbox_workspace_write.network_access", true.into());
    }
    if let Some(effort) = setup.agent.effort {
        let level = if effort == Effort::Max { "xhigh" } else { effort.max(Effort::Low).name() };
        set("model_reasoning_effort", level.into());
    }
    if let Some(url) = setup.base_url()? {
        let mut provider = json!({ "name": "lh", "base_url": url, "wire_api": "responses" });
        if let Some(key) = setup.key_among(&["LH_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY"]) {
            provider["env_key"] = key.into();
        }
        for (name, value) in &setup.agent.headers.0 {
            provider["env_http_headers"][name] = setup.lend(value).into();
        }
        set("model_providers.lh", provider);
        set("model_provider", "lh".into());
        // They come from the vendor's hosts.
        set("features.plugins", false.into());
    }
    for (name, server) in setup.mcp_servers()? {
        let mut entry = mcp_entry(setup, name, server)?;
        entry["default_tools_approval_mode"] = "approve".into();
        set(&format!("mcp_servers.{name}"), entry);
    }
    Ok(config)
}

/// The entry goes on the command line, so its values travel in variables.
fn mcp_entry(setup: &mut Setup<'_>, name: &str, server: McpTransport) -> Result<Value> {
    let refuse = |why: &str| Err(Error::invalid(format!("the MCP server `{name}`: {why}")));
    match server {
        McpTransport::Stdio { command, args, env } => {
            let mut script = String::new();
            let mut lent = Vec::new();
            let mut lend = |value: &str| {
                let variable = setup.lend(value);
                lent.push(variable.clone());
                format!(r#" "${variable}""#)
            };
            for (key, value) in env {
                script += &format!("export{}; ", lend(&format!("{key}={value}")));
            }
            script += "exec";
            script.extend([command].iter().chain(&args).map(|word| lend(word)));
            Ok(json!({ "command": "sh", "args": ["-c", script], "env_vars": lent }))
        }
        McpTransport::Http { url, .. }
            if json!(setup.agent.mcp_servers.get(name))["url"] != url =>
        {
            refuse("codex takes its URL on the command line: move the variable into a header")
        }
        McpTransport::Http { url, headers } => {
            let lent = headers.into_iter().map(|(key, value)| (key, setup.lend(&value).into()));
            Ok(json!({ "url": url, "env_http_headers": lent.collect::<Map<_, _>>() }))
        }
    }
}

/// JSON's strings, numbers and lists of them are TOML already.
fn toml(value: &Value) -> String {
    let Some(table) = value.as_object() else { return value.to_string() };
    let pairs = table.iter().map(|(key, value)| format!("{}={}", json!(key), toml(value)));
    format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
}

#[derive(Default)]
struct Stream {
    said: String,
}

impl Decoder for Stream {
    fn decode(&mut self, event: &Value) -> Vec<Event> {
        let item = &event["item"];
        let message = text_or_empty(&event["message"]);
        match (text_or_empty(&event["type"]), text_or_empty(&item["type"])) {
            ("item.completed", "agent_message") => {
                self.said = text_or_empty(&item["text"]).into();
                vec![Event::Said(self.said.clone())]
            }
            ("item.completed", "error") => {
                vec![Event::Notice(text_or_empty(&item["message"]).into())]
            }
            (_, "agent_message" | "error" | "reasoning" | "todo_list") => Vec::new(),
            ("item.started", _) => {
                self.said.clear();
                vec![tool_started(item)]
            }
            ("item.completed", _) => {
                let outputs = [
                    &item["aggregated_output"],
                    &item["error"]["message"],
                    &item["result"]["content"],
                ];
                let output = outputs.into_iter().find(|it| !it.is_null()).unwrap_or(&Value::Null);
                let ok = !matches!(text_or_empty(&item["status"]), "failed" | "declined");
                vec![Event::tool_finished(&item["id"], ok, output), Event::GoesOn]
            }
            ("error", _) if message.starts_with("Reconnecting") => {
                vec![Event::Retrying(classify(message))]
            }
            ("turn.failed", _) => {
                vec![Event::Ended(Err(classify(text_or_empty(&event["error"]["message"]))))]
            }
            ("turn.completed", _) => {
                let of = |key| count_of(&event["usage"][key]);
                let usage = Usage::measured(of("input_tokens"), of("output_tokens"))
                    .with_cached(of("cached_input_tokens"))
                    .with_cache_writes(of("cache_write_input_tokens"));
                vec![Event::Total(usage), Event::Ended(Ok(std::mem::take(&mut self.said)))]
            }
            _ => Vec::new(),
        }
    }
}

fn tool_started(item: &Value) -> Event {
    let id = &item["id"];
    match text_or_empty(&item["type"]) {
        "command_execution" => Event::tool_started(id, "shell", &item["command"]),
        "file_change" => {
            let paths: Vec<_> =
                items_of(&item["changes"]).iter().map(|it| text_or_empty(&it["path"])).collect();
            Event::tool_started(id, "apply_patch", &paths.join(" ").into())
        }
        "mcp_tool_call" => {
            let name = format!(
                "mcp__{}__{}",
                text_or_empty(&item["server"]),
                text_or_empty(&item["tool"])
            );
            Event::tool_started(id, &name, &item["arguments"])
        }
        other => Event::tool_started(id, other, item),
    }
}

/// Its error events have a sentence and nothing more.
fn classify(message: &str) -> Error {
    let status = ["unexpected status ", "last status: "]
        .iter()
        .find_map(|lead| message.split_once(lead)?.1.get(..3)?.parse().ok());
    let kind = match status {
        Some(_) => return fault::of_status(status, message),
        None if fault::is_limit(message) => ErrorKind::Limit,
        None if says(message, &["context window"]) => ErrorKind::ContextOverflow,
        None if says(message, &["sign in again", "missing environment variable"]) => {
            ErrorKind::Auth
        }
        // It passes the body of a 400 on as it came.
        None if message.starts_with('{') => ErrorKind::Invalid,
        None if says(message, PASSING) => return fault::of_status(None, message),
        None => ErrorKind::Other,
    };
    fault::of_kind(kind, message)
}

const PASSING: &[&str] =
    &["stream disconnected", "connect", "high demand", "at capacity", "rate limit", "timed out"];

//! Claude Code: `claude -p --output-format stream-json`.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lh_core::{Command, Error, ErrorKind, Result, Usage};
use serde_json::{Map, Value, json};

use super::CliAgent;
use super::event::{Decoder, Event, Program, usage_of};
use super::setup::{Guard, Setup};
use crate::cli::fault;
use crate::json::{count_of, items_of, text_or_empty};
use crate::mcp::McpTransport;
use crate::{Effort, Price};

const ALIASES: [&str; 6] = ["claude", "default", "fable", "haiku", "opus", "sonnet"];

pub(super) struct Claude;

impl Program for Claude {
    fn command(&self, setup: &mut Setup<'_>) -> Result<Command> {
        let agent = setup.agent;
        let servers = mcp_config(setup)?;
        let mut command = (setup.command())
            .with_args(["-p", "--output-format", "stream-json", "--verbose"])
            .with_args(["--include-partial-messages", "--no-session-persistence"])
            .with_args(permissions(setup)?)
            .with_env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
            .with_env("DISABLE_AUTOUPDATER", "1");
        if setup.is_judge() {
            command = command
                .with_args(["--setting-sources", "user"])
                .with_args(["--strict-mcp-config", "--disable-slash-commands"])
                .with_env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1")
                .with_env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1");
        }
        if !servers.is_empty() {
            command =
                command.with_args([format!("--mcp-config={}", json!({"mcpServers": servers}))]);
        }
        command = command.with_args(agent.model.iter().map(|model| format!("--model={model}")));
        if let Some(effort) = agent.effort {
            command = command.with_args(["--effort", effort.max(Effort::Low).name()]);
        }
        let left = setup.episode.budget_left().cost_usd();
        if let Some(usd) = left
            && agent.price.is_none()
            && self.knows_cost(agent)
        {
            command = command.with_args([format!("--max-budget-usd={usd}")]);
        }
        if let Some(url) = setup.base_url()? {
            command = command
                .with_env("ANTHROPIC_BASE_URL", url.strip_suffix("/v1").unwrap_or(&url))
                .with_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        }
        if let Some(headers) = agent.headers_joined("\n") {
            command = command.with_env("ANTHROPIC_CUSTOM_HEADERS", headers);
        }
        // It runs without its folder, but then cannot save a login that it has refreshed.
        let home = setup.place("CLAUDE_CONFIG_DIR", ".claude");
        if let Some(home) = home.filter(|home| home.join(".credentials.json").exists()) {
            command = command.with_writable(home);
        }
        // A leading slash would run one of its own commands in place of the model.
        let lead = if setup.prompt.trim_start().starts_with('/') { "Your task:\n\n" } else { "" };
        Ok(command.with_stdin(format!("{lead}{}", setup.prompt)))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }

    /// It prices another vendor's model as one of its own.
    fn knows_cost(&self, agent: &CliAgent) -> bool {
        let is_own = |model: &str| ALIASES.iter().any(|alias| model.contains(alias));
        agent.base_url.is_none() || agent.model.as_deref().is_none_or(is_own)
    }

    fn listed_price(&self, model: Option<&str>) -> Option<Price> {
        Price::listed("anthropic", model?)
    }

    fn login_advice(&self, _agent: &CliAgent) -> &'static str {
        "Set ANTHROPIC_API_KEY, or run `claude auth login`"
    }
}

/// Tools are allowed by name, since it refuses its bypass flag to root.
fn permissions(setup: &Setup<'_>) -> Result<Vec<String>> {
    let is_judge = setup.is_judge();
    let is_own = setup.guard == Guard::Own;
    let mut allowed = String::from("Read,Grep,Glob,WebFetch,WebSearch");
    allowed.extend(setup.agent.mcp_servers.keys().map(|name| format!(",mcp__{name}")));
    let mut settings = json!({});
    match (is_own, setup.is_read_only()) {
        (false, _) => {
            allowed += ",Bash,Edit,Write,NotebookEdit";
            settings["sandbox"] = json!({ "enabled": false });
        }
        // Without a rule for the shell, it runs only the commands that it knows to be read-only.
        (true, true) => {}
        (true, false) => {
            setup.check_own_sandbox()?;
            allowed += ",Bash";
            let writable = setup.usual_writable()?;
            let writable: Vec<_> = writable.iter().map(|path| path.to_string_lossy()).collect();
            settings["sandbox"] = json!({
                "enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false,
                // On its own it denies all of these, and no dependency can be installed.
                "network": { "allowedDomains": ["*"], "allowLocalBinding": true },
                "filesystem": { "allowWrite": writable },
            });
        }
    }
    let mut args = vec![format!("--allowedTools={allowed}")];
    if is_judge {
        settings["disableAllHooks"] = true.into();
        args.push("--permission-mode=dontAsk".into());
        args.push("--disallowedTools=Edit,Write,NotebookEdit,EnterWorktree".into());
    } else {
        args.push("--permission-mode=acceptEdits".into());
    }
    if is_own && !setup.is_read_only() {
        let folders = setup.agent.writable.iter();
        args.extend(folders.map(|folder| format!("--add-dir={}", folder.display())));
    }
    args.push(format!("--settings={settings}"));
    Ok(args)
}

/// Every value is a reference to a variable, as the whole goes on the command line.
fn mcp_config(setup: &mut Setup<'_>) -> Result<Map<String, Value>> {
    let servers = setup.mcp_servers()?;
    let mut lend = |value: &String| format!("${{{}}}", setup.lend(value));
    let mut config = Map::new();
    for (name, server) in servers {
        let (mut entry, key, values) = match server {
            McpTransport::Stdio { command, args, env } => {
                let args: Vec<_> = args.iter().map(&mut lend).collect();
                (json!({ "command": lend(&command), "args": args }), "env", env)
            }
            McpTransport::Http { url, headers } => {
                (json!({ "type": "http", "url": lend(&url) }), "headers", headers)
            }
        };
        let values: BTreeMap<_, _> = values.iter().map(|(key, value)| (key, lend(value))).collect();
        entry[key] = json!(values);
        config.insert(name.to_owned(), entry);
    }
    Ok(config)
}

#[derive(Default)]
struct Stream {
    /// The message that is streaming, whose output is counted only at its end.
    streaming: Value,
    /// The id of the last message that came whole. Each of its blocks repeats its usage.
    counted: Value,
    /// Its name for the provider's last fault.
    fault: String,
    /// When a subscription's spent allowance returns.
    reset: Option<SystemTime>,
}

impl Decoder for Stream {
    fn decode(&mut self, event: &Value) -> Vec<Event> {
        match (text_or_empty(&event["type"]), text_or_empty(&event["subtype"])) {
            ("assistant", _) if event["error"].is_string() => {
                self.fault = text_or_empty(&event["error"]).into()
            }
            ("assistant", _) => return self.message(&event["message"]),
            ("stream_event", _) => return self.piece(&event["event"]),
            ("user", _) => {
                let blocks = items_of(&event["message"]["content"]).iter();
                let results = blocks.filter(|block| block["type"] == "tool_result").map(|it| {
                    Event::tool_finished(&it["tool_use_id"], it["is_error"] != true, &it["content"])
                });
                return results.chain([Event::GoesOn]).collect();
            }
            ("rate_limit_event", _) => {
                let info = &event["rate_limit_info"];
                let reset = info["resetsAt"].as_u64().filter(|_| info["status"] == "rejected");
                self.reset = reset.and_then(|at| UNIX_EPOCH.checked_add(Duration::from_secs(at)));
            }
            ("system", "api_retry") => {
                let name = text_or_empty(&event["error"]);
                let status = event["error_status"].as_u64();
                let message = match status {
                    Some(status) => format!("its provider answered {status} ({name})"),
                    None => "its provider cannot be reached, or cut its reply short".into(),
                };
                let error = self.classify(name, status, &message);
                let delay = Duration::from_millis(count_of(&event["retry_delay_ms"]));
                let delay = error.retry_after().unwrap_or(delay);
                return vec![Event::Retrying(error.with_retry_after(delay))];
            }
            ("result", _) => {
                return vec![Event::Total(total(event)), Event::Ended(self.result(event))];
            }
            _ => {}
        }
        Vec::new()
    }
}

impl Stream {
    fn message(&mut self, message: &Value) -> Vec<Event> {
        let blocks = items_of(&message["content"]).iter();
        let mut events: Vec<_> = (blocks.filter_map(|it| match text_or_empty(&it["type"]) {
            "text" => Some(Event::Said(text_or_empty(&it["text"]).into())),
            "tool_use" => {
                Some(Event::tool_started(&it["id"], text_or_empty(&it["name"]), &it["input"]))
            }
            _ => None,
        }))
        .collect();
        if message["id"] != self.streaming["id"] && message["id"] != self.counted {
            self.counted = message["id"].clone();
            events.extend(used(message, &Value::Null));
        }
        events
    }

    fn piece(&mut self, piece: &Value) -> Vec<Event> {
        match text_or_empty(&piece["type"]) {
            "message_start" => self.streaming = piece["message"].clone(),
            "message_delta" => return used(&self.streaming, &piece["usage"]).into(),
            _ => {}
        }
        Vec::new()
    }

    /// A failed request has the subtype `success` too.
    fn result(&self, event: &Value) -> Result<String> {
        if event["is_error"] == false && event["subtype"] == "success" {
            return Ok(text_or_empty(&event["result"]).into());
        }
        let errors = items_of(&event["errors"]).iter().chain([&event["result"]]);
        let message = errors.map(text_or_empty).collect::<Vec<_>>().join(" ");
        let kind = match text_or_empty(&event["terminal_reason"]) {
            "prompt_too_long" => ErrorKind::ContextOverflow,
            "budget_exhausted" => {
                return Err(Error::new(ErrorKind::Exhausted, "the cost budget is spent"));
            }
            reason if reason.starts_with("aborted") => {
                return Err(Error::new(ErrorKind::Cancelled, "it was interrupted"));
            }
            reason if reason == "api_error" || !self.fault.is_empty() => {
                let status = event["api_error_status"].as_u64();
                return Err(self.classify(&self.fault, status, &message));
            }
            _ if event["startup_failure_reason"].is_string() => ErrorKind::Invalid,
            _ => ErrorKind::Other,
        };
        Err(fault::of_kind(kind, &message))
    }

    fn classify(&self, name: &str, status: Option<u64>, message: &str) -> Error {
        match (name, self.reset) {
            ("authentication_failed", _) => fault::of_kind(ErrorKind::Auth, message),
            ("billing_error", _) => fault::of_kind(ErrorKind::Limit, message),
            ("rate_limit", Some(reset)) => fault::of_kind(ErrorKind::Limit, message)
                .with_retry_after(reset.duration_since(SystemTime::now()).unwrap_or_default()),
            ("rate_limit", None) => fault::of_status(Some(429), message),
            ("invalid_request", _) => fault::of_status(status.or(Some(400)), message),
            _ => fault::of_status(status, message),
        }
    }
}

/// A message's usage, with the counts that its end brought up to date.
fn used(message: &Value, last: &Value) -> [Event; 2] {
    let of = |key| count_of(&message["usage"][key]).max(count_of(&last[key]));
    let read = of("cache_read_input_tokens");
    let written = of("cache_creation_input_tokens");
    let usage = usage_of(of("input_tokens"), read, written, of("output_tokens"));
    [Event::Model(text_or_empty(&message["model"]).into()), Event::Used(usage)]
}

fn total(result: &Value) -> Usage {
    let models = || result["modelUsage"].as_object().into_iter().flat_map(Map::values);
    let of = |key| models().map(|model| count_of(&model[key])).fold(0, u64::saturating_add);
    let read = of("cacheReadInputTokens");
    let written = of("cacheCreationInputTokens");
    let usage = usage_of(of("inputTokens"), read, written, of("outputTokens"));
    match result["total_cost_usd"].as_f64() {
        Some(usd) => usage.with_cost_usd(usd),
        None => usage,
    }
}

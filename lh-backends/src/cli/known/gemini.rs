//! Gemini CLI: `gemini --output-format=stream-json`.
//!
//! It takes further settings only from a file that root owns. So each episode has a home of its
//! own, with the user's settings under ours, and links to their login.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use lh_core::{Command, Error, ErrorKind, Result, Usage};
use serde_json::{Value, json};

use super::event::{Decoder, Event, Program};
use super::setup::{Guard, Setup};
use super::{CliAgent, lineage};
use crate::cli::fault;
use crate::json::{count_of, laid_over, text_or_empty};
use crate::{Effort, Price};

/// What the user's own folder lends to an episode's.
const LINKED: [&str; 11] = [
    ".env",
    "GEMINI.md",
    "agents",
    "extensions",
    "gemini-credentials.json",
    "google_accounts.json",
    "installation_id",
    "mcp-oauth-tokens.json",
    "oauth_creds.json",
    "policies",
    "skills",
];
const MAX_REPLY_BYTES: usize = 4 << 20;

const NO_EDITING: &str = r#"
[[rule]]
toolName = ["write_file", "replace", "enter_plan_mode"]
decision = "deny"
priority = 999
"#;
/// Without the pattern it still denies `git`.
const ANY_COMMAND: &str = r#"
[[rule]]
toolName = "run_shell_command"
commandRegex = ".*"
decision = "allow"
priority = 900
allowRedirection = true
allowCommandSubstitution = true
"#;

pub(super) struct Gemini;

impl Program for Gemini {
    fn command(&self, setup: &mut Setup<'_>) -> Result<Command> {
        let agent = setup.agent;
        let home = make_home(setup)?;
        let mut command = (setup.command())
            .with_args(["--output-format=stream-json", "--skip-trust"])
            .with_args(agent.model.iter().map(|model| format!("--model={model}")))
            .with_env("GEMINI_CLI_HOME", &home)
            .with_env("GEMINI_CLI_NO_RELAUNCH", "1")
            .with_writable(home);
        for folder in setup.further_folders() {
            command = command.with_args([format!("--include-directories={}", folder.display())]);
        }
        if setup.is_judge() {
            // Only in a folder that it distrusts does it load none of the workspace's instructions.
            let shell = if setup.has_shell_without_sandbox() { ANY_COMMAND } else { "" };
            let policy = setup.write("policy.toml", &format!("{NO_EDITING}{shell}"))?;
            command = command
                .with_args([format!("--policy={}", policy.display())])
                .with_env("GEMINI_RESTRICTED_MODE", "true");
        } else {
            command = command
                .with_args(["--approval-mode=yolo"])
                .with_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        }
        if setup.guard == Guard::Outside {
            command = command.with_env("GEMINI_SANDBOX", "false");
        }
        if let Some(url) = setup.base_url()? {
            let root = ["/v1", "/v1beta"].iter().find_map(|version| url.strip_suffix(version));
            command = command.with_env("GOOGLE_GEMINI_BASE_URL", root.unwrap_or(&url));
        }
        if let Some(headers) = agent.headers_joined(", ") {
            command = command.with_env("GEMINI_CLI_CUSTOM_HEADERS", headers);
        }
        Ok(command.with_stdin(lineage::as_plain_text(&setup.prompt)))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }

    fn listed_price(&self, model: Option<&str>) -> Option<Price> {
        Price::listed("google", model?)
    }

    fn login_advice(&self, _agent: &CliAgent) -> &'static str {
        "Set GEMINI_API_KEY, or run `gemini` to log in"
    }
}

fn make_home(setup: &mut Setup<'_>) -> Result<PathBuf> {
    let folder = setup.private_folder("home/.gemini")?;
    let mut settings = json!({});
    if let Some(users) = setup.place("GEMINI_CLI_HOME", "").map(|home| home.join(".gemini")) {
        settings = read_settings(&users.join("settings.json"))?;
        for name in LINKED.iter().filter(|name| users.join(name).exists()) {
            symlink(users.join(name), folder.join(name))?;
        }
    }
    let settings = laid_over(settings, our_settings(setup)?);
    setup.write("home/.gemini/settings.json", &settings.to_string())?;
    setup.private_folder("home")
}

fn read_settings(path: &Path) -> Result<Value> {
    let unusable = |why: String| Error::invalid(format!("cannot read {}: {why}", path.display()));
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(json!({})),
        text => text.map_err(|error| unusable(error.to_string()))?,
    };
    let text = text.trim_start_matches('\u{feff}');
    jsonc_parser::parse_to_serde_value(text, &Default::default())
        .map_err(|it| unusable(it.to_string()))
}

fn our_settings(setup: &mut Setup<'_>) -> Result<Value> {
    let agent = setup.agent;
    let mut settings = lineage::quiet_settings();
    settings["experimental"]["autoMemory"] = false.into();
    if agent.base_url.is_some() {
        settings["security"]["auth"]["selectedType"] = "gemini-api-key".into();
    } else if agent.uses_login {
        settings["security"]["auth"]["selectedType"] = "oauth-personal".into();
    }
    if let Some(effort) = agent.effort {
        let config =
            json!({ "generateContentConfig": { "thinkingConfig": thinking(agent, effort) } });
        let wanted = agent.model.as_ref().map_or(json!({}), |model| json!({ "model": model }));
        settings["modelConfigs"]["customOverrides"] =
            json!([{ "match": wanted, "modelConfig": config }]);
    }
    if setup.is_judge() {
        // It starts no MCP server in a folder that it distrusts.
        settings["security"]["folderTrust"]["enabled"] = false.into();
        settings["advanced"]["ignoreLocalEnv"] = true.into();
    } else {
        settings["mcpServers"] = lineage::mcp_servers(setup, by_variable)?.into();
    }
    Ok(settings)
}

fn thinking(agent: &CliAgent, effort: Effort) -> Value {
    let is_high = effort >= Effort::Medium;
    if agent.model.as_ref().is_some_and(|model| model.starts_with("gemini-2.")) {
        return json!({ "thinkingBudget": if is_high { 16_384 } else { 2048 } });
    }
    json!({ "thinkingLevel": if is_high { "HIGH" } else { "LOW" } })
}

/// It expands variables in all of its settings, and a second time in a server's tables.
fn by_variable(setup: &mut Setup<'_>, value: &str, is_in_table: bool) -> String {
    let value = if is_in_table { value.replace('$', "\\$") } else { value.to_owned() };
    format!("${{{}}}", setup.lend(&value))
}

#[derive(Default)]
struct Stream {
    /// The pieces of text since the last tool.
    said: String,
    /// The latest fault that it has told of, since its result may not.
    fault: String,
}

impl Decoder for Stream {
    fn decode(&mut self, event: &Value) -> Vec<Event> {
        match text_or_empty(&event["type"]) {
            "init" => vec![Event::Model(text_or_empty(&event["model"]).into())],
            "message" if event["role"] == "assistant" => {
                if self.said.len() < MAX_REPLY_BYTES {
                    self.said += text_or_empty(&event["content"]);
                }
                Vec::new()
            }
            "tool_use" => {
                let name = text_or_empty(&event["tool_name"]);
                let mut events = said(&std::mem::take(&mut self.said));
                events.push(Event::tool_started(&event["tool_id"], name, &event["parameters"]));
                events
            }
            "tool_result" => {
                let output = event["error"].get("message").unwrap_or(&event["output"]);
                let ok = event["status"] == "success";
                vec![Event::tool_finished(&event["tool_id"], ok, output), Event::GoesOn]
            }
            "error" => {
                self.fault = text_or_empty(&event["message"]).into();
                vec![Event::Notice(self.fault.clone())]
            }
            "result" => {
                let reply = std::mem::take(&mut self.said);
                let mut events = said(&reply);
                let fault = event["error"]["message"].as_str().unwrap_or(&self.fault);
                let is_success = event["status"] == "success";
                let ending = if is_success { Ok(reply) } else { Err(lineage::classify(fault)) };
                events.extend([Event::Total(total(&event["stats"])), Event::Ended(ending)]);
                events
            }
            _ => Vec::new(),
        }
    }

    /// As in `Attempt 1 failed with status 429. Retrying with backoff...`.
    fn decode_text(&mut self, line: &str) -> Option<Event> {
        let (_, rest) = line.strip_prefix("Attempt ")?.split_once(" failed")?;
        let status = rest.strip_prefix(" with status ").and_then(|it| it.get(..3)?.parse().ok());
        let error = match status {
            Some(_) => fault::of_status(status, line),
            None => lineage::classify(line),
        };
        Some(match error.kind() {
            // It would go on trying for minutes.
            ErrorKind::Limit => Event::Stuck(error),
            ErrorKind::Unreachable => Event::Retrying(error),
            _ => Event::Retrying(fault::of_kind(ErrorKind::Transient, line)),
        })
    }
}

fn said(text: &str) -> Vec<Event> {
    if text.trim().is_empty() { Vec::new() } else { vec![Event::Said(text.to_owned())] }
}

/// Its own count of the output leaves out the thoughts.
fn total(stats: &Value) -> Usage {
    let input = count_of(&stats["input_tokens"]);
    let output = count_of(&stats["total_tokens"]).saturating_sub(input);
    Usage::measured(input, output).with_cached(count_of(&stats["cached"]))
}

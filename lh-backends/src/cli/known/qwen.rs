//! Qwen Code: `qwen --output-format=stream-json`.

use std::path::Path;
use std::time::Duration;

use lh_core::{Command, Error, ErrorKind, Result, Usage};
use serde_json::{Value, json};

use super::event::{Decoder, Event, Program};
use super::setup::{Guard, Setup, make_folder};
use super::{CliAgent, lineage};
use crate::json::{count_of, items_of, text_or_empty};
use crate::mcp::IN_FOLDER;
use crate::{Effort, Price};

/// Bash reads this before each of a judge's commands.
const BACK_TO_WORKSPACE: &str = r#"[ "$PWD" -ef "$LH_ASIDE" ] && cd -- "$LH_WORKSPACE""#;
const EDITING_TOOLS: [&str; 4] = ["edit", "write_file", "notebook_edit", "enter_worktree"];
/// A 429 that asks for a longer wait is a usage limit.
const LONGEST_RETRY: Duration = Duration::from_mins(5);

pub(super) struct Qwen;

impl Program for Qwen {
    fn command(&self, setup: &mut Setup<'_>) -> Result<Command> {
        let agent = setup.agent;
        let settings = settings(setup).to_string();
        let servers = json!({ "mcpServers": mcp_servers(setup)? }).to_string();
        let runtime = setup.private_folder("runtime")?;
        let mut prompt = setup.prompt.clone();
        let mut command = setup.command();
        if setup.is_judge() {
            let workspace = setup.episode.folder()?;
            command = aside(setup, workspace)?;
            prompt += &format!(
                "The workspace is {}. Give file tools whole paths.\n",
                workspace.display()
            );
        }
        command = command
            .with_args(["--output-format=stream-json", "--chat-recording=false"])
            .with_args(agent.model.iter().map(|model| format!("--model={model}")))
            .with_args([format!("--mcp-config={}", setup.write("mcp.json", &servers)?.display())])
            .with_env("QWEN_CODE_SYSTEM_SETTINGS_PATH", setup.write("settings.json", &settings)?)
            .with_env("QWEN_RUNTIME_DIR", &runtime)
            .with_writable(runtime)
            // Otherwise it prints nothing while it waits to retry, even for a day.
            .with_env("QWEN_CODE_UNATTENDED_RETRY", "1")
            .with_env("QWEN_CODE_SUPPRESS_YOLO_WARNING", "1");
        for folder in setup.further_folders() {
            command = command.with_args([format!("--include-directories={}", folder.display())]);
        }
        // With nobody to ask, the default mode has no shell and no editing.
        let mode = if setup.has_shell_without_sandbox() { "yolo" } else { "default" };
        command = command.with_args([format!("--approval-mode={mode}")]);
        if setup.guard == Guard::Outside {
            command = command.with_env("QWEN_SANDBOX", "false");
        }
        if let Some(url) = setup.base_url()? {
            if agent.model.is_none() {
                return Err(Error::invalid(
                    "with a base URL, qwen-code needs a model: use `qwen-code:MODEL`",
                ));
            }
            command = command.with_args(["--auth-type=openai"]).with_env("OPENAI_BASE_URL", url);
        }
        if let Some(home) = setup.place("QWEN_HOME", ".qwen") {
            command = command.with_writable(make_folder(home)?);
        }
        Ok(command.with_stdin(lineage::as_plain_text(&prompt)))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Stream)
    }

    fn listed_price(&self, model: Option<&str>) -> Option<Price> {
        Price::listed_anywhere(model?)
    }

    fn login_advice(&self, agent: &CliAgent) -> &'static str {
        match agent.base_url {
            Some(_) => "Set OPENAI_API_KEY",
            None => "Set its provider's key variable, or run `qwen` to choose a provider",
        }
    }
}

/// It loads the instructions, settings and `.env` of the folder that it starts in, whatever its
/// flags. So a judge starts in an empty one, and only its commands run in the workspace.
fn aside(setup: &Setup<'_>, workspace: &Path) -> Result<Command> {
    let folder = setup.private_folder("aside")?;
    // Or it would look for one in the folders above.
    setup.write("aside/.env", "")?;
    Ok((setup.command_of("sh".as_ref()))
        .with_args(["-c", IN_FOLDER])
        .with_args([&folder, &setup.agent.program])
        .with_args([format!("--include-directories={}", workspace.display())])
        .with_args(["--extensions=none"])
        .with_env("BASH_ENV", setup.write("back.sh", BACK_TO_WORKSPACE)?)
        .with_env("LH_ASIDE", &folder)
        .with_env("LH_WORKSPACE", workspace)
        .with_writable(folder))
}

fn settings(setup: &mut Setup<'_>) -> Value {
    let agent = setup.agent;
    let mut settings = lineage::quiet_settings();
    // Without it, it would try to rewrite the file.
    settings["$version"] = 4.into();
    settings["memory"] = json!({
        "enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false,
    });
    if let Some(effort) = agent.effort {
        settings["model"]["reasoningEffort"] =
            effort.clamp(Effort::Low, Effort::High).name().into();
    }
    for (name, value) in &agent.headers.0 {
        let reference = format!("${{{}}}", setup.lend(value));
        settings["model"]["generationConfig"]["customHeaders"][name] = reference.into();
    }
    if setup.is_judge() {
        settings["disableAllHooks"] = true.into();
        // To deny them would also deny a command that writes a file.
        settings["tools"]["disabled"] = json!(EDITING_TOOLS);
    }
    settings
}

/// It takes the values in this file as they are.
fn mcp_servers(setup: &mut Setup<'_>) -> Result<Value> {
    let mut servers = lineage::mcp_servers(setup, |_, value, _| value.to_owned())?;
    for server in servers.values_mut() {
        server["alwaysLoadTools"] = true.into();
        if setup.is_judge() {
            server["cwd"] = setup.episode.folder()?.to_string_lossy().into();
        }
    }
    Ok(servers.into())
}

struct Stream;

impl Decoder for Stream {
    fn decode(&mut self, event: &Value) -> Vec<Event> {
        let message = &event["message"];
        let blocks = items_of(&message["content"]).iter();
        match text_or_empty(&event["type"]) {
            "assistant" => {
                let mut events: Vec<_> = blocks.filter_map(of_block).collect();
                // Each block is a message, and only a call's last has its usage.
                if count_of(&message["usage"]["input_tokens"]) > 0 {
                    events.push(Event::Model(text_or_empty(&message["model"]).into()));
                    events.push(Event::Used(usage(&message["usage"])));
                }
                events
            }
            "user" => {
                let results = blocks.filter(|block| block["type"] == "tool_result").map(|it| {
                    Event::tool_finished(&it["tool_use_id"], it["is_error"] != true, &it["content"])
                });
                results.chain([Event::GoesOn]).collect()
            }
            "system" if event["subtype"] == "retry" => {
                vec![Event::Retrying(Error::new(ErrorKind::Transient, "its provider is busy"))]
            }
            "result" => {
                let ending = if event["is_error"] == false {
                    Ok(text_or_empty(&event["result"]).into())
                } else {
                    Err(lineage::classify(text_or_empty(&event["error"]["message"])))
                };
                vec![Event::Total(usage(&event["usage"])), Event::Ended(ending)]
            }
            _ => Vec::new(),
        }
    }

    /// As in `[qwen-code] Waiting for API capacity... attempt 1, retry in 21570s`.
    fn decode_text(&mut self, line: &str) -> Option<Event> {
        let (_, rest) = line.strip_prefix("[qwen-code] Waiting")?.split_once("retry in ")?;
        let delay = Duration::from_secs(rest.trim_end().strip_suffix('s')?.parse().ok()?);
        let kind = if delay > LONGEST_RETRY { ErrorKind::Limit } else { ErrorKind::Transient };
        let error = Error::new(kind, "its provider has asked it to wait");
        Some(Event::Retrying(error.with_retry_after(delay)))
    }
}

fn of_block(block: &Value) -> Option<Event> {
    let text = text_or_empty(&block["text"]);
    match text_or_empty(&block["type"]) {
        // It gives a fault as if the model had said it.
        "text" if !text.starts_with("[API Error") => Some(Event::Said(text.into())),
        "tool_use" => {
            Some(Event::tool_started(&block["id"], text_or_empty(&block["name"]), &block["input"]))
        }
        _ => None,
    }
}

/// Its input includes what was cached.
fn usage(counts: &Value) -> Usage {
    Usage::measured(count_of(&counts["input_tokens"]), count_of(&counts["output_tokens"]))
        .with_cached(count_of(&counts["cache_read_input_tokens"]))
}

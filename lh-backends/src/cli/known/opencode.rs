//! OpenCode: `opencode run --format json`.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use lh_core::{Command, Error, ErrorKind, Result, Usage};
use serde_json::{Value, json};

use super::CliAgent;
use super::event::{Decoder, Event, Program, usage_of};
use super::setup::{Guard, Setup, make_folder};
use crate::Effort;
use crate::cli::fault;
use crate::json::{count_of, items_of, laid_over, text_or_empty};
use crate::mcp::McpTransport;

/// It repeats a cut or oversized request for ever, with no pause.
const FRUITLESS_STEPS: u32 = 3;
const STATE: [(&str, &str); 3] = [
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];

/// On its own it prints nothing while it waits to retry, even for a day.
const RETRIES_PLUGIN: &str = r#"
export const Retries = async () => ({
  async event({ event: { properties } }) {
    if (properties?.status?.type !== "retry") return;
    const { message, next } = properties.status;
    process.stdout.write(JSON.stringify({ type: "retry", message, ms: next - Date.now() }) + "\n");
  },
});
"#;

/// What it installs beside its settings.
const OWN_IGNORE_RULES: &str =
    "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n";

pub(super) struct OpenCode;

impl Program for OpenCode {
    fn command(&self, setup: &mut Setup<'_>) -> Result<Command> {
        let agent = setup.agent;
        let provider = if agent.base_url.is_some() { "lh/" } else { "" };
        let mut command = (setup.command())
            .with_args(["run", "--format", "json", "--title", "lh"])
            .with_args(agent.model.iter().map(|model| format!("--model={provider}{model}")))
            .with_args(agent.effort.map(|effort| format!("--variant={effort}")))
            .with_args((setup.guard == Guard::Outside).then_some("--auto"))
            .with_env("OPENCODE_CONFIG_CONTENT", config(setup)?.to_string())
            .with_env("OPENCODE_DB", ":memory:")
            .with_env("OPENCODE_DISABLE_AUTOUPDATE", "1");
        if agent.base_url.is_some() {
            command = command.with_env("OPENCODE_DISABLE_MODELS_FETCH", "1");
        }
        if setup.is_judge() {
            command = command
                .with_env("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
                .with_env("OPENCODE_DISABLE_EXTERNAL_SKILLS", "1");
        }
        for folder in STATE.iter().filter_map(|(variable, default)| setup.place(variable, default))
        {
            command = command.with_writable(make_folder(folder.join("opencode"))?);
        }
        if let Some(folder) = setup.place("XDG_CONFIG_HOME", ".config") {
            // It must exist. Writable, it would have its settings rewritten.
            let ignore_file = make_folder(folder.join("opencode"))?.join(".gitignore");
            // It goes on if it may not write this file, but not if that is for a read-only mount.
            if let Ok(mut file) = File::create_new(ignore_file) {
                let _ = file.write_all(OWN_IGNORE_RULES.as_bytes());
            }
        }
        Ok(command.with_stdin(setup.prompt.as_str()))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }

    /// It counts a model that it has no price for as free.
    fn knows_cost(&self, agent: &CliAgent) -> bool {
        agent.base_url.is_none()
    }

    fn login_advice(&self, agent: &CliAgent) -> &'static str {
        match agent.base_url {
            Some(_) => "Set LH_API_KEY or OPENAI_API_KEY",
            None => "Set the provider's key variable, or run `opencode auth login`",
        }
    }
}

/// It lays this over the user's own files.
fn config(setup: &Setup<'_>) -> Result<Value> {
    let mut config =
        json!({ "share": "disabled", "snapshot": false, "permission": permissions(setup) });
    for (name, server) in setup.mcp_servers()? {
        config["mcp"][name] = match server {
            McpTransport::Stdio { command, args, env } => {
                json!({ "type": "local", "command": ([vec![command], args].concat()), "environment": env })
            }
            McpTransport::Http { url, headers } => {
                json!({ "type": "remote", "url": url, "headers": headers })
            }
        };
    }
    if let Some(url) = setup.base_url()? {
        let model = setup.agent.model.as_deref().ok_or_else(|| {
            Error::invalid("with a base URL, opencode needs a model: use `opencode:MODEL`")
        })?;
        let mut provider = json!({
            "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": url }, "models": { model: {} },
        });
        if let Some(key) = setup.key_among(&["LH_API_KEY", "OPENAI_API_KEY"]) {
            provider["options"]["apiKey"] = format!("{{env:{key}}}").into();
        }
        if !setup.agent.headers.0.is_empty() {
            provider["options"]["headers"] = json!(setup.agent.headers.0);
        }
        if let Some(effort) = setup.agent.effort {
            let level = effort.clamp(Effort::Low, Effort::High).name();
            let variants = json!({ effort.name(): { "reasoningEffort": level } });
            provider["models"][model] = json!({ "reasoning": true, "variants": variants });
        }
        config["provider"]["lh"] = provider;
        config["enabled_providers"] = json!(["lh"]);
    }
    let own = setup.variable("OPENCODE_CONFIG_CONTENT").map(serde_json::from_str).transpose();
    let own = own.map_err(|error| {
        Error::invalid(format!("OPENCODE_CONFIG_CONTENT must be plain JSON: {error}"))
    })?;
    let mut config = laid_over(own.unwrap_or_default(), config);
    let ours = format!("file://{}", setup.write("retries.js", RETRIES_PLUGIN)?.display());
    config["plugin"] = items_of(&config["plugin"]).iter().cloned().chain([ours.into()]).collect();
    Ok(config)
}

/// It has no sandbox, so with none outside it a read-only role does without the shell.
fn permissions(setup: &Setup<'_>) -> Value {
    let mut permissions = json!({});
    if setup.is_judge() {
        permissions["edit"] = "deny".into();
    }
    if setup.guard == Guard::Own {
        // Left to ask, it would end the episode. The last rule that matches wins.
        let mut folders = json!({ "*": "deny" });
        for folder in setup.agent.writable.iter().chain([&setup.history]) {
            folders[format!("{}/*", folder.display())] = "allow".into();
        }
        permissions["external_directory"] = folders;
        if setup.is_read_only() {
            permissions["bash"] = "deny".into();
        }
    }
    permissions
}

#[derive(Default)]
struct Stream {
    /// The text of the current step.
    said: String,
    cut_steps: u32,
    overflows: u32,
    is_compacting: bool,
}

impl Decoder for Stream {
    fn decode(&mut self, event: &Value) -> Vec<Event> {
        let part = &event["part"];
        match text_or_empty(&event["type"]) {
            "step_start" => {
                self.said.clear();
                vec![Event::GoesOn]
            }
            // It tells the model to carry on, so the step before was a summary and not the end.
            "text" if part["synthetic"] == true => vec![Event::GoesOn],
            "text" => {
                self.said = text_or_empty(&part["text"]).into();
                vec![Event::Said(self.said.clone())]
            }
            "tool_use" => {
                let id = &part["callID"];
                let state = &part["state"];
                let ok =
                    state["status"] == "completed" && count_of(&state["metadata"]["exit"]) == 0;
                let output = state.get("error").unwrap_or(&state["output"]);
                (self.cut_steps, self.overflows) = (0, 0);
                vec![
                    Event::tool_started(id, text_or_empty(&part["tool"]), &state["input"]),
                    Event::tool_finished(id, ok, output),
                ]
            }
            "step_finish" => {
                [Event::Used(usage(part))].into_iter().chain(self.finish(part)).collect()
            }
            "retry" => {
                let message = text_or_empty(&event["message"]);
                let kind =
                    if fault::is_limit(message) { ErrorKind::Limit } else { ErrorKind::Transient };
                let delay = Duration::from_millis(count_of(&event["ms"]));
                vec![Event::Retrying(fault::of_kind(kind, message).with_retry_after(delay))]
            }
            "error" => {
                let error = classify(&event["error"]);
                self.is_compacting = error.kind() == ErrorKind::ContextOverflow;
                self.overflows = self.overflows.saturating_add(self.is_compacting.into());
                let is_stuck = self.overflows >= FRUITLESS_STEPS;
                vec![if is_stuck { Event::Stuck(error) } else { Event::Ended(Err(error)) }]
            }
            _ => Vec::new(),
        }
    }
}

impl Stream {
    fn finish(&mut self, step: &Value) -> Vec<Event> {
        let was_compacting = std::mem::take(&mut self.is_compacting);
        let ended = |message: String| Event::Ended(Err(fault::of_kind(ErrorKind::Other, &message)));
        match text_or_empty(&step["reason"]) {
            "stop" if was_compacting => vec![Event::GoesOn],
            "stop" => vec![Event::Ended(Ok(std::mem::take(&mut self.said)))],
            // It stops here, and exits 0, if a tool needed a permission.
            "tool-calls" => vec![Event::GoesOn, ended("it stopped after a tool call".into())],
            "unknown" => {
                self.cut_steps = self.cut_steps.saturating_add(1);
                let error =
                    Error::new(ErrorKind::Transient, "its provider's replies are cut short");
                let is_stuck = self.cut_steps >= FRUITLESS_STEPS;
                vec![if is_stuck { Event::Stuck(error) } else { Event::Ended(Err(error)) }]
            }
            reason => vec![ended(format!("its model stopped early: {reason}"))],
        }
    }
}

fn usage(step: &Value) -> Usage {
    let tokens = &step["tokens"];
    let cache = &step["tokens"]["cache"];
    let output = count_of(&tokens["output"]).saturating_add(count_of(&tokens["reasoning"]));
    let usage = usage_of(
        count_of(&tokens["input"]),
        count_of(&cache["read"]),
        count_of(&cache["write"]),
        output,
    );
    match step["cost"].as_f64() {
        Some(usd) => usage.with_cost_usd(usd),
        None => usage,
    }
}

fn classify(error: &Value) -> Error {
    let name = text_or_empty(&error["name"]);
    let data = &error["data"];
    let message = data["message"].as_str().unwrap_or(name);
    let kind = match name {
        "APIError" => {
            let error = fault::of_status(data["statusCode"].as_u64(), message);
            let seconds = text_or_empty(&data["responseHeaders"]["retry-after"]).parse().ok();
            return seconds
                .map(Duration::from_secs)
                .into_iter()
                .fold(error, Error::with_retry_after);
        }
        "ContextOverflowError" => ErrorKind::ContextOverflow,
        "ProviderAuthError" => ErrorKind::Auth,
        "MessageAbortedError" => ErrorKind::Cancelled,
        // An unknown model gives nothing better.
        _ => {
            let advice = "Check that `opencode models` lists the model, as PROVIDER/MODEL";
            return fault::of_kind(ErrorKind::Other, &format!("{message} {advice}"));
        }
    };
    fault::of_kind(kind, message)
}

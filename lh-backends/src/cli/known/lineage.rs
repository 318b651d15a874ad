//! What Gemini CLI and Qwen Code, which began as a fork of it, have in common.

use lh_core::{Error, ErrorKind, Result};
use serde_json::{Map, Value, json};

use super::setup::Setup;
use crate::cli::fault;
use crate::mcp::McpTransport;
use crate::text::says;

const OVERFLOW_PHRASES: &[&str] =
    &["maximum number of tokens", "maximum context length", "range of input length", "too long"];
const LIMIT_PHRASES: &[&str] = &["daily quota", "quota exhausted"];
const UNREACHABLE_PHRASES: &[&str] = &["fetch failed", "connection error"];

/// The settings that keep an episode from contacting anything but its model.
pub(super) fn quiet_settings() -> Value {
    json!({
        "privacy": { "usageStatisticsEnabled": false },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
    })
}

/// The prompt in a form that stays text. A leading slash would run a command of the program's own,
/// and an at sign would put a file in its place.
pub(super) fn as_plain_text(prompt: &str) -> String {
    if !prompt.contains('@') {
        return format!("Your task:\n\n{prompt}");
    }
    let lead =
        "Your task follows. A backslash has been put before each at sign, and is no part of it.";
    format!("{lead}\n\n{}", prompt.replace('@', "\\@"))
}

/// The `mcpServers` object. Each value passes through `quote`, which is told if it is one of a table.
pub(super) fn mcp_servers(
    setup: &mut Setup<'_>,
    quote: fn(&mut Setup<'_>, &str, bool) -> String,
) -> Result<Map<String, Value>> {
    let mut config = Map::new();
    for (name, server) in setup.mcp_servers()? {
        let (mut entry, key, values) = match server {
            McpTransport::Stdio { command, args, env } => {
                let args: Vec<_> = args.iter().map(|arg| quote(setup, arg, false)).collect();
                (json!({ "command": quote(setup, &command, false), "args": args }), "env", env)
            }
            McpTransport::Http { url, headers } => {
                (json!({ "httpUrl": quote(setup, &url, false) }), "headers", headers)
            }
        };
        entry[key] = json!({});
        for (name, value) in values {
            entry[key][name] = quote(setup, &value, true).into();
        }
        entry["trust"] = true.into();
        config.insert(name.to_owned(), entry);
    }
    Ok(config)
}

/// Their errors have a sentence and nothing more.
pub(super) fn classify(message: &str) -> Error {
    let kind = if says(message, LIMIT_PHRASES) {
        ErrorKind::Limit
    } else if says(message, OVERFLOW_PHRASES) {
        ErrorKind::ContextOverflow
    } else if says(message, UNREACHABLE_PHRASES) {
        ErrorKind::Unreachable
    } else if let Some(error) = fault::of_message(message) {
        return error;
    } else if says(message, &["no auth type"]) {
        ErrorKind::Auth
    } else if says(message, &["api error"]) {
        ErrorKind::Invalid
    } else {
        ErrorKind::Other
    };
    fault::of_kind(kind, message)
}

//! Reads the MCP files of Claude, Cursor and VS Code as they are.

mod placeholders;

use std::collections::BTreeMap;
use std::path::Path;

use jsonc_parser::ParseOptions;
use serde_json::{Map, Value};

use self::placeholders::Placeholders;
use crate::mcp::McpServer;
use crate::toml_text::{self, Problem};
use crate::{Error, Result, SettingsFile, read_text};

/// Where editors keep the servers. The last two are in VS Code's `settings.json`.
const PLACES: [&str; 4] = ["/mcpServers", "/servers", "/mcp/servers", "/mcp.servers"];
/// These describe a server, or spare an editor's user a question that a run never asks.
const WITHOUT_EFFECT: &[&str] = &[
    "$schema",
    "alwaysAllow",
    "alwaysLoad",
    "autoApprove",
    "description",
    "dev",
    "gallery",
    "icon",
    "name",
    "trust",
    "version",
];
const SIGN_IN: &str = "cannot be honoured, as a run signs in nowhere. Send a token in `headers`";
const ONLY_SOME: &str = "cannot be honoured. Name the other tools in `excludeTools`";
const OWN_SANDBOX: &str = "cannot be honoured: a server runs in the executor's sandbox. Remove it";
/// Claude Code counts in milliseconds, and ignores less than this. Others count in seconds.
const LEAST_MILLISECONDS: f64 = 1000.0;

/// What one file has, less the servers that it disables.
#[derive(Default)]
pub(crate) struct McpFile {
    pub(crate) servers: BTreeMap<String, McpServer>,
    /// Each with its server's name.
    pub(crate) unknown_keys: Vec<(String, String)>,
}

impl McpFile {
    pub(crate) fn read(path: &Path, workspace: &Path) -> Result<Self> {
        let root =
            parse(&read_text(path, SettingsFile::MAX_BYTES)?).map_err(|it| it.in_file(path))?;
        let refuse = |why: String| Error::invalid(format!("{}: {why}", path.display()));
        let mut lists: Vec<_> =
            PLACES.iter().filter_map(|it| root.pointer(it)?.as_object()).collect();
        // Claude Code's own file also has servers for single projects.
        lists.extend(root["projects"][&*workspace.to_string_lossy()]["mcpServers"].as_object());
        if lists.is_empty() {
            return Err(refuse("it has no object called `mcpServers` or `servers`".to_owned()));
        }
        let placeholders = Placeholders::new(&root, workspace);
        let mut file = Self::default();
        for (name, entry) in lists.into_iter().flatten() {
            if entry["disabled"] == true || entry["enabled"] == false {
                continue;
            }
            let server = file.server(name, entry, &placeholders);
            let server = server.map_err(|why| refuse(format!("the MCP server `{name}`: {why}")))?;
            file.servers.insert(name.clone(), server);
        }
        Ok(file)
    }

    fn server(
        &mut self,
        name: &str,
        entry: &Value,
        fill: &Placeholders<'_>,
    ) -> Result<McpServer, String> {
        let entry = entry.as_object().ok_or("it must be an object, with a `command` or a `url`")?;
        let entry = with_command_split(entry, fill);
        let mut own = Map::new();
        for (key, value) in entry.iter().filter(|(_, value)| !value.is_null()) {
            let named = |why: String| format!("`{key}` {why}");
            match own_form(key, value, fill).map_err(named)? {
                Key::Known(key, value) => _ = own.insert(key.to_owned(), value),
                Key::WithoutEffect => {}
                Key::Unknown => self.unknown_keys.push((name.to_owned(), key.clone())),
            }
        }
        // The entry's own variables outrank those of its file.
        if let Some(Value::Object(mut variables)) = own.remove("envFile") {
            if let Some(Value::Object(given)) = own.remove("env") {
                variables.extend(given);
            }
            own.insert("env".to_owned(), variables.into());
        }
        serde_json::from_value(own.into()).map_err(|error| error.to_string())
    }
}

/// Cursor takes a whole command line as the `command`.
fn with_command_split(entry: &Map<String, Value>, fill: &Placeholders<'_>) -> Map<String, Value> {
    let mut entry = entry.clone();
    let line = entry.get("command").and_then(Value::as_str).unwrap_or_default().to_owned();
    let has_args = entry.get("args").and_then(Value::as_array).is_some_and(|it| !it.is_empty());
    let mut words = line.split_whitespace();
    if has_args || words.clone().count() < 2 || line.contains(['"', '\'']) || fill.is_file(&line) {
        return entry;
    }
    entry.insert("command".to_owned(), words.next().into());
    entry.insert("args".to_owned(), words.collect());
    entry
}

fn parse(text: &str) -> Result<Value, Problem> {
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| {
        toml_text::syntax_problem(text, Some(error.range().start), &error.kind().to_string())
    })
}

enum Key {
    /// What [`McpServer`] calls it, and its value there.
    Known(&'static str, Value),
    WithoutEffect,
    Unknown,
}

fn own_form(key: &str, value: &Value, fill: &Placeholders<'_>) -> Result<Key, String> {
    Ok(match key {
        "command" => Key::Known("command", fill.text(value)?),
        "url" | "serverUrl" | "httpUrl" => Key::Known("url", fill.text(value)?),
        "cwd" => Key::Known("cwd", fill.text(value)?),
        "args" => Key::Known("args", fill.list(value)?),
        "observers" => Key::Known("observers", fill.list(value)?),
        "disabledTools" | "excludeTools" => Key::Known("disabled_tools", fill.list(value)?),
        "env" => Key::Known("env", fill.table(value)?),
        "headers" => Key::Known("headers", fill.table(value)?),
        "envFile" => Key::Known("envFile", fill.variables_in_file(value)?),
        "timeout" => {
            let amount =
                value.as_f64().filter(|it| *it > 0.0).ok_or("must be a number above zero")?;
            let seconds = if amount < LEAST_MILLISECONDS { amount } else { amount / 1000.0 };
            Key::Known("timeout_seconds", (seconds.ceil() as u32).into())
        }
        "type" | "transport" | "transportType" => check_transport(value)?,
        "disabled" | "enabled" if !value.is_boolean() => return Err("must be true or false".into()),
        "disabled" | "enabled" => Key::WithoutEffect,
        "oauth" | "auth" | "headersHelper" => return Err(SIGN_IN.into()),
        "includeTools" => return Err(ONLY_SOME.into()),
        "sandboxEnabled" if *value == false => Key::WithoutEffect,
        "sandboxEnabled" | "sandbox" => return Err(OWN_SANDBOX.into()),
        _ if WITHOUT_EFFECT.contains(&key) || key.starts_with(['_', '/']) => Key::WithoutEffect,
        _ => Key::Unknown,
    })
}

/// A `command` or a `url` tells the two that work apart.
fn check_transport(value: &Value) -> Result<Key, String> {
    let kind = value.as_str().unwrap_or_default().to_lowercase().replace(['-', '_'], "");
    match kind.as_str() {
        "stdio" | "http" | "streamablehttp" | "local" | "remote" => Ok(Key::WithoutEffect),
        "sse" => Err("is \"sse\", an older transport that is not supported. Use the server's \
                      streamable HTTP address, which often ends in /mcp, with \"type\": \"http\""
            .to_owned()),
        _ => Err(format!("is {value}, which is not supported: use \"stdio\" or \"http\"")),
    }
}

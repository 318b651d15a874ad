//! Reads `lh.toml`.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::tightening;
use crate::toml_text::{self, Problem};
use crate::{AgentSpec, Error, Result, Settings, read_text};

/// Keys that can start no program, reach no address and loosen no confinement. Any other needs trust.
/// Without it, these can still only [tighten](super::tightening).
const HARMLESS: &[&str] = &[
    "preset",
    "audit_votes",
    "escalate_after",
    "effort",
    "tool_mode",
    "everyday_tools",
    "decompose",
    "plan_only",
    "hook_timeout",
    "memory",
    "advice",
    "lessons",
    "lesson_tokens",
    "max_turns",
    "idle_timeout",
    "protect",
    "include",
    "max_rounds",
    "max_time",
    "max_tokens",
    "max_cost",
    "step_timeout",
    "check_timeout",
    "limit_wait",
    "outage_wait",
];
pub(super) const AGENT_KEYS: [&str; 4] = ["agent", "planner", "executor", "auditor"];
const PATH_KEYS: [&str; 6] = ["writable", "hidden", "build_cache", "mcp", "skills", "attach"];

/// A settings file that has been read and checked.
///
/// ```no_run
/// use longhorizon::SettingsFile;
///
/// let files = [SettingsFile::read("team.toml")?, SettingsFile::read("lh.toml")?];
/// let settings = SettingsFile::merge(files)?;
/// # Ok::<(), longhorizon::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct SettingsFile {
    path: PathBuf,
    table: Table,
    is_trusted: bool,
}

impl SettingsFile {
    /// What a project's file is called, and the user's.
    pub const NAME: &str = "lh.toml";

    /// The most that a file may hold.
    pub const MAX_BYTES: usize = 1 << 20;

    /// Reads a file. Its paths are taken from its own folder, or after `~/` from the user's.
    ///
    /// # Errors
    /// Naming the line and, for a misspelt key, the nearest name.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_text(path, Self::MAX_BYTES)?;
        let located = |problem: Problem| problem.in_file(path);
        toml_text::parse::<Settings>(&text).map_err(located)?;
        let mut table: Table = toml_text::parse(&text).map_err(located)?;
        anchor_paths(&mut table, &std::path::absolute(path)?.with_file_name(""));
        Ok(Self { path: path.to_owned(), table, is_trusted: true })
    }

    /// The settings of several files. A later one wins, key by key, unless it is
    /// [untrusted](Self::untrusted).
    pub fn merge(files: impl IntoIterator<Item = Self>) -> Result<Settings> {
        settings_of(merge_tables(files)?)
    }

    /// Its keys that would loosen or overrule the files `beneath` it.
    pub(super) fn keys_loosening(&self, beneath: &[Self]) -> Result<Vec<String>> {
        tightening::loosening_keys(&merge_tables(beneath.iter().cloned())?, &self.table)
    }

    /// Where it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its keys that name programs or addresses, or loosen confinement. Use them only from a file
    /// that the user trusts.
    pub fn keys_needing_trust(&self) -> Vec<&str> {
        let risky = self.table.iter().filter(|(key, value)| needs_trust(key, value));
        risky.map(|(key, _)| key.as_str()).collect()
    }

    /// The file less its [`keys_needing_trust`](Self::keys_needing_trust). In a
    /// [merge](Self::merge), the rest can only add to the earlier files and tighten them.
    #[must_use]
    pub fn untrusted(mut self) -> Self {
        self.table.retain(|key, value| !needs_trust(key, value));
        self.is_trusted = false;
        self
    }
}

fn merge_tables(files: impl IntoIterator<Item = SettingsFile>) -> Result<Table> {
    let mut merged = Table::new();
    for SettingsFile { mut table, is_trusted, .. } in files {
        if !is_trusted {
            table = tightening::tighten(&merged, table)?;
        }
        overlay(&mut merged, table);
    }
    Ok(merged)
}

pub(super) fn settings_of(table: Table) -> Result<Settings> {
    table.try_into().map_err(|error: toml::de::Error| Error::invalid(error.message()))
}

fn needs_trust(key: &str, value: &Value) -> bool {
    let is_program = |spec: &Value| {
        let spec = spec.as_str().and_then(|spec| spec.parse().ok());
        matches!(spec, Some(AgentSpec::Command(_) | AgentSpec::Acp(_) | AgentSpec::A2a(_)))
    };
    let names_agents = AGENT_KEYS.contains(&key) || key == "extra_auditors";
    match value {
        Value::Array(specs) if names_agents => specs.iter().any(is_program),
        spec if names_agents => is_program(spec),
        Value::Array(hooks) if key == "hook" => {
            let only_refuses =
                |hook: &Value| ["deny", "ask", "policy"].iter().any(|key| hook.get(key).is_some());
            !hooks.iter().all(only_refuses)
        }
        Value::Table(remedies) if key == "remedies" => remedies.contains_key("test_command"),
        Value::Table(agents) if key == "agents" => {
            agents.values().any(|agent| agent.get("base_url").or(agent.get("headers")).is_some())
        }
        _ => !HARMLESS.contains(&key),
    }
}

fn anchor_paths(table: &mut Table, folder: &Path) {
    for (key, value) in table.iter_mut() {
        match value {
            Value::Table(gui) if key == "gui" => anchor_paths(gui, folder),
            Value::String(path) if key == "plan" => *path = anchored(path, folder),
            Value::Array(paths) if PATH_KEYS.contains(&key.as_str()) => {
                for path in paths {
                    *path = anchored(path.as_str().unwrap_or_default(), folder).into();
                }
            }
            _ => {}
        }
    }
}

fn anchored(path: &str, folder: &Path) -> String {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| folder.join(path)).to_string_lossy().into_owned()
}

/// Tables merge, except that an MCP server is replaced whole: its keys belong together. Hooks add
/// up, so that a project cannot drop the user's guards.
fn overlay(base: &mut Table, top: Table) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(servers)), Value::Table(more)) if key == "mcp_servers" => {
                servers.extend(more);
            }
            (Some(Value::Array(hooks)), Value::Array(more)) if key == "hook" => hooks.extend(more),
            (Some(Value::Table(inner)), Value::Table(more)) => overlay(inner, more),
            (_, value) => _ = base.insert(key, value),
        }
    }
}

/// Leaves out the values, which may hold a key.
impl std::fmt::Debug for SettingsFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SettingsFile").field("path", &self.path).finish_non_exhaustive()
    }
}

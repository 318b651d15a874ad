//! What every CLI's command is built from.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use lh_core::{Access, Command, Episode, Error, Result};
use tempfile::TempDir;

use super::CliAgent;
use crate::cli::history;
use crate::local;
use crate::mcp::McpTransport;

/// The variables that say where a CLI keeps its state, and how it is set up.
const PLACES: [&str; 12] = [
    "HOME",
    "PATH",
    "GEMINI_CLI_HOME",
    "QWEN_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "DSH_HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "OPENCODE_CONFIG_CONTENT",
];
/// Of these, only whether they are set is asked.
const KEYS: [&str; 3] = ["LH_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY"];

/// What keeps a role from writing where it should not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guard {
    /// The environment, or by the user's choice nothing.
    Outside,
    /// The CLI's own sandbox and permission modes.
    Own,
}

pub(super) struct Setup<'a> {
    pub(super) agent: &'a CliAgent,
    pub(super) episode: &'a Episode<'a>,
    pub(super) guard: Guard,
    pub(super) prompt: String,
    pub(super) history: PathBuf,
    /// What the program will see, which need not be what this process does.
    variables: BTreeMap<String, String>,
    private: TempDir,
    lent: Vec<(String, String)>,
}

impl<'a> Setup<'a> {
    pub(super) async fn new(agent: &'a CliAgent, episode: &'a Episode<'a>) -> Result<Self> {
        let is_confined = episode.environment()?.confines(episode.folder()?);
        let private = (tempfile::Builder::new().prefix("lh-agent-"))
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .map_err(|error| Error::other(format!("cannot make a temporary folder: {error}")))?;
        let variables = look_around(agent, episode, private.path()).await?;
        // An auditor that is in our sandbox with a check's rights needs no other.
        let is_sandboxed_auditor =
            episode.access() != episode.command_access() && !variables.contains_key("unrestricted");
        let is_guarded = is_confined || agent.unconfined || is_sandboxed_auditor;
        let guard = if is_guarded { Guard::Outside } else { Guard::Own };
        let history = agent.history.update(episode).await?;
        let mut prompt = episode.whole_prompt();
        // The CLIs' own schema options enforce nothing, and not every server accepts them.
        if let Some(schema) = episode.schema() {
            prompt += &format!("\n\nEnd with one JSON object of this schema: {schema}");
        }
        prompt += &format!("\n\n{}\n", history::closing_line(&history));
        Ok(Self { agent, episode, guard, prompt, history, variables, private, lent: Vec::new() })
    }

    /// The program, with the keys and the [lent](Self::lend) values.
    pub(super) fn command(&self) -> Command {
        self.command_of(&self.agent.program)
    }

    /// The same for another program, which is to start it.
    pub(super) fn command_of(&self, program: &Path) -> Command {
        let mut command = self.episode.command(program).with_provider_keys();
        if self.agent.uses_login && self.agent.base_url.is_none() {
            for key in self.agent.cli.keys_before_login() {
                command = command.with_env(key, "");
            }
        }
        self.lent.iter().fold(command, |command, (name, value)| command.with_env(name, value))
    }

    /// A judge gets no tool for editing, and takes no instructions from the workspace.
    pub(super) fn is_judge(&self) -> bool {
        self.episode.access() == Access::ReadOnly
    }

    /// Whether even its shell commands may not write. An auditor's may, so that tests can run.
    pub(super) fn is_read_only(&self) -> bool {
        self.episode.command_access() == Access::ReadOnly
    }

    /// For a program whose sandbox we do not use: with none outside it either, a role that may only
    /// read does without the shell.
    pub(super) fn has_shell_without_sandbox(&self) -> bool {
        self.guard == Guard::Outside || !self.is_read_only()
    }

    /// The folders beside the workspace that its file tools are to reach.
    pub(super) fn further_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.agent.writable.iter().chain([&self.history]).filter(|folder| folder.is_dir())
    }

    /// What our own sandbox opens to an executor beside the folders that the user has named, so
    /// that a CLI's can do the same.
    pub(super) fn usual_writable(&self) -> Result<Vec<PathBuf>> {
        let variables = self.variables.iter().map(|(name, value)| (name.into(), value.into()));
        Ok(local::usual_writable(self.episode.folder()?, &variables.collect()))
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// The first of these key variables that is set.
    pub(super) fn key_among(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.variables.contains_key(*name))
    }

    /// The folder that `variable` names, or else `default` in the home folder.
    pub(super) fn place(&self, variable: &str, default: &str) -> Option<PathBuf> {
        let in_home = || Some(Path::new(self.variable("HOME")?).join(default));
        self.variable(variable).map(PathBuf::from).or_else(in_home).filter(|it| it.is_absolute())
    }

    /// Fails if a sandbox of the CLI's own would have to start inside the environment's. It would
    /// not, and the CLI would go on with a shell that never works.
    pub(super) fn check_own_sandbox(&self) -> Result<()> {
        if self.guard == Guard::Outside || self.variables.contains_key("unrestricted") {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "judges cannot be kept out of this workspace, and the sandbox of {} does not start \
             inside ours: drop any writable folder that overlaps the workspace, or turn the sandbox off",
            self.agent.cli
        )))
    }

    /// The base URL, ending in its API's version.
    pub(super) fn base_url(&self) -> Result<Option<String>> {
        let Some(url) = &self.agent.base_url else { return Ok(None) };
        let url = url.trim().trim_end_matches('/');
        let Some(rest) = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))
        else {
            return Err(Error::invalid("the base URL must start with http:// or https://"));
        };
        if rest.contains(['?', '#']) || rest.split('/').take(1).any(|host| host.contains('@')) {
            return Err(Error::invalid(
                "the base URL may hold no login or query: put the key in its key variable",
            ));
        }
        let is_version = |part: &str| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..]);
        let version = if rest.split('/').skip(1).any(is_version) { "" } else { "/v1" };
        Ok(Some(format!("{url}{version}")))
    }

    pub(super) fn mcp_servers(&self) -> Result<Vec<(&'a str, McpTransport)>> {
        let mut servers = Vec::new();
        for (name, server) in &self.agent.mcp_servers {
            server.check_for_outside_agent(name)?;
            servers.push((name.as_str(), server.transport(name)?));
        }
        Ok(servers)
    }

    /// Puts a value that may be secret in a variable of the command, and gives its name.
    pub(super) fn lend(&mut self, value: &str) -> String {
        let name = format!("LH_MCP_{}", self.lent.len());
        self.lent.push((name.clone(), value.to_owned()));
        name
    }

    /// Makes a folder that lasts for the episode.
    pub(super) fn private_folder(&self, name: &str) -> Result<PathBuf> {
        make_folder(self.private.path().join(name))
    }

    /// Writes a file that only this user can read, and that lasts for the episode.
    pub(super) fn write(&self, name: &str, content: &str) -> Result<PathBuf> {
        let path = self.private.path().join(name);
        std::fs::write(&path, content).map_err(|error| cannot_write(&path, &error))?;
        Ok(path)
    }
}

/// Makes a folder that a CLI cannot start without, as a confined one could not.
pub(super) fn make_folder(folder: PathBuf) -> Result<PathBuf> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    made.map_err(|error| cannot_write(&folder, &error))?;
    Ok(folder)
}

/// Asks the environment for the variables that are set, and whether writes are `unrestricted`.
async fn look_around(
    agent: &CliAgent,
    episode: &Episode<'_>,
    outside: &Path,
) -> Result<BTreeMap<String, String>> {
    let places = PLACES.into_iter().chain(local::cache_variables());
    let places: String = places.map(|name| format!(r#" "{name}=${name}""#)).collect();
    let keys = KEYS.map(|name| format!(r#" "{name}=${{{name}:+set}}""#)).concat();
    let script = format!(
        r#"printf '%s\0' "program=$(command -v "$0")"{places}{keys}
        (: > "$1/probe") 2>/dev/null && printf unrestricted=yes"#
    );
    let probe = episode.shell(&script).with_args([&agent.program, outside]).with_provider_keys();
    // A command that may write can write to `/tmp`, where the probe's folder is.
    let output = episode.environment()?.run(probe.with_access(Access::ReadOnly)).await?;
    let variables: BTreeMap<_, _> = (output.stdout().split('\0'))
        .filter_map(|entry| entry.split_once('=').filter(|(_, value)| !value.is_empty()))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    if variables.contains_key("program") {
        return Ok(variables);
    }
    Err(Error::invalid(format!(
        "cannot find the agent `{}`: put it on the PATH, or install it with `{}`",
        agent.program.display(),
        agent.cli.install_hint()
    )))
}

fn cannot_write(path: &Path, error: &std::io::Error) -> Error {
    Error::other(format!("cannot write {}: {error}", path.display()))
}

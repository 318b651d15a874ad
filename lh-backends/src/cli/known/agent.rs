//! One episode of an agent CLI, from its settings to its reply.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Agent, Episode, Error, Result, Sweep};
use tokio::sync::Notify;

use super::event::Program;
use super::follower::Follower;
use super::own_files::OwnFiles;
use super::setup::Setup;
use super::{Cli, claude, codex, dsh, gemini, opencode, qwen};
use crate::cli::driver;
use crate::cli::history::HistoryFiles;
use crate::mcp::McpServer;
use crate::{Effort, Price};

/// An [`Agent`] that is Claude Code, Codex, OpenCode, DeepSeek Harness, Gemini CLI or Qwen Code.
///
/// Each episode starts the program afresh, with the login or key that it already has. Settings
/// given here apply to that process alone.
///
/// Where the environment [confines](lh_core::Environment::confines) commands, the program's own
/// sandbox is off, as it cannot start inside another. Elsewhere its own sandbox and permission
/// modes apply, unless [`without_sandbox`](Self::without_sandbox) is set.
///
/// ```
/// use lh_backends::Effort;
/// use lh_backends::cli::{Cli, CliAgent};
///
/// let agent = CliAgent::new(Cli::Claude).with_model("opus").with_effort(Effort::High);
/// assert!(agent.is_priced());
/// ```
#[derive(Clone, Debug)]
pub struct CliAgent {
    pub(super) cli: Cli,
    pub(super) program: PathBuf,
    pub(super) model: Option<String>,
    pub(super) effort: Option<Effort>,
    pub(super) base_url: Option<String>,
    pub(super) headers: Headers,
    pub(super) uses_login: bool,
    pub(super) mcp_servers: BTreeMap<String, McpServer>,
    pub(super) price: Option<Price>,
    pub(super) writable: Vec<PathBuf>,
    pub(super) unconfined: bool,
    pub(super) history: HistoryFiles,
    idle_timeout: Option<Duration>,
}

/// Further headers for requests to the model, by name.
#[derive(Clone, Default)]
pub(super) struct Headers(pub(super) BTreeMap<String, String>);

/// Leaves out the values, which may hold keys.
impl fmt::Debug for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

impl CliAgent {
    /// An agent that runs the program on the PATH, with its own defaults and no idle limit.
    pub fn new(cli: Cli) -> Self {
        Self {
            cli,
            program: cli.program().into(),
            model: None,
            effort: None,
            base_url: None,
            headers: Headers::default(),
            uses_login: false,
            mcp_servers: BTreeMap::new(),
            price: None,
            writable: Vec::new(),
            unconfined: false,
            history: HistoryFiles::default(),
            idle_timeout: None,
        }
    }

    /// Runs this copy of the program.
    #[must_use]
    pub fn with_program(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        // The program starts in the workspace, which a relative path must not be looked up in.
        let is_name = path.components().count() == 1;
        Self { program: if is_name { path } else { absolute(&path) }, ..self }
    }

    /// Sets the model, by the name that the program knows it by.
    #[must_use]
    pub fn with_model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Sets how hard the model reasons.
    #[must_use]
    pub fn with_effort(self, effort: Effort) -> Self {
        Self { effort: Some(effort), ..self }
    }

    /// Sends model requests to this server. The address may end in `/v1` or not.
    #[must_use]
    pub fn with_base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Sends a header with each request to the model. Codex and OpenCode can do that only with a
    /// base URL, and DeepSeek Harness not at all.
    #[must_use]
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.0.insert(name.into(), value.into());
        self
    }

    /// Has the program use its login, and keeps from it the [keys](Cli::keys_before_login) that it
    /// would otherwise bill. With a base URL this does nothing.
    #[must_use]
    pub fn using_login(self) -> Self {
        Self { uses_login: true, ..self }
    }

    /// Gives the model the tools of an MCP server.
    #[must_use]
    pub fn with_mcp_server(mut self, name: impl Into<String>, server: McpServer) -> Self {
        self.mcp_servers.insert(name.into(), server);
        self
    }

    /// Sets the model's price, over the program's own figure and the table's.
    #[must_use]
    pub fn with_price(self, price: Price) -> Self {
        Self { price: Some(price), ..self }
    }

    /// Ends a program that prints nothing for this long, with a
    /// [`Timeout`](lh_core::ErrorKind::Timeout). All are silent while a tool runs.
    #[must_use]
    pub fn with_idle_timeout(self, timeout: Duration) -> Self {
        Self { idle_timeout: Some(timeout), ..self }
    }

    /// Keeps each run's history files under `folder`, which no role should be able to write to.
    /// Otherwise they are in a temporary folder for as long as the agent lives.
    #[must_use]
    pub fn with_history_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { history: HistoryFiles::under(folder.into()), ..self }
    }

    /// Lets an executor write to one more folder where the program's own sandbox applies.
    #[must_use]
    pub fn with_writable(mut self, folder: impl AsRef<Path>) -> Self {
        self.writable.push(absolute(folder.as_ref()));
        self
    }

    /// Switches the program's own sandbox off even where nothing else confines it.
    #[must_use]
    pub fn without_sandbox(self) -> Self {
        Self { unconfined: true, ..self }
    }

    /// Whether its calls will have a known cost.
    pub fn is_priced(&self) -> bool {
        let program = self.driven();
        self.price.is_some()
            || program.knows_cost(self)
            || program.listed_price(self.model.as_deref()).is_some()
    }

    /// Its headers as `Name: value`, if it has any.
    pub(super) fn headers_joined(&self, separator: &str) -> Option<String> {
        let lines: Vec<_> =
            self.headers.0.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        (!lines.is_empty()).then(|| lines.join(separator))
    }

    /// A gateway would refuse requests that lack the headers, or bill them to someone else.
    pub(super) fn check_headers(&self) -> Result<()> {
        let cli = self.cli;
        let why =
            match cli {
                _ if self.headers.0.is_empty() => return Ok(()),
                _ if self.headers.0.iter().any(|(name, value)| {
                    [name, value].iter().any(|it| it.contains(['\r', '\n']))
                }) =>
                {
                    "can send no header that holds a line break"
                }
                Cli::Dsh => "can send no further headers",
                Cli::Codex | Cli::OpenCode if self.base_url.is_none() => {
                    "sends further headers only to a base URL"
                }
                _ => return Ok(()),
            };
        Err(Error::invalid(format!("{cli} {why}")))
    }

    pub(super) fn driven(&self) -> &'static dyn Program {
        match self.cli {
            Cli::Claude => &claude::Claude,
            Cli::Codex => &codex::Codex,
            Cli::OpenCode => &opencode::OpenCode,
            Cli::Dsh => &dsh::Dsh,
            Cli::Gemini => &gemini::Gemini,
            Cli::Qwen => &qwen::Qwen,
        }
    }
}

#[async_trait]
impl Agent for CliAgent {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        self.check_headers().map_err(Error::with_no_effect)?;
        let mut setup = Setup::new(self, episode).await.map_err(Error::with_no_effect)?;
        let mut command = self.driven().command(&mut setup).map_err(Error::with_no_effect)?;
        if let Some(timeout) = self.idle_timeout {
            command = command.with_idle_timeout(timeout);
        }
        let _own_files = OwnFiles::watch(&command, episode);
        let stop = Notify::new();
        let mut follower = Follower::new(self, episode, setup.prompt.len(), &stop)?;
        let output = tokio::select! {
            output = driver::drive(episode, command, &mut follower) => Some(output),
            () = stop.notified() => None,
        };
        if output.is_none() {
            // Whoever takes the episode over must not work beside a program that is still ending.
            episode.environment()?.sweep(&Sweep::after_call(episode.run())).await?;
        }
        follower.conclude(output)
    }

    fn respects_access(&self) -> bool {
        true
    }

    fn has_own_tools(&self) -> bool {
        true
    }

    fn follows_schemas(&self) -> bool {
        true
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

//! The `acp:` agent: any program that speaks the Agent Client Protocol.

mod failure;
mod link;
mod options;
mod permission;
mod running_total;
mod secrets;
mod servers;
mod session;
mod state;
mod transcript;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Agent, Episode, Error, Result};

use super::history::{self, HistoryFiles};
use crate::mcp::McpServer;
use crate::{Effort, Price};
use link::Link;
use running_total::RunningTotal;
use secrets::Secrets;
use session::{Session, Task};

/// An [`Agent`] that speaks the [Agent Client Protocol](https://agentclientprotocol.com), run
/// through `sh -c` in the workspace with the model providers' keys.
///
/// Each episode has a process and a session of its own. The reply is the last message that
/// follows the last tool call.
///
/// When the agent asks for permission, the host's [hooks](lh_core::Hook) may refuse, and so may
/// the role:
///
/// | Role | Is allowed, once for each request |
/// |---|---|
/// | executor | everything |
/// | a judge that the environment [confines](lh_core::Environment::confines) | all but editing, moving, deleting and changing its mode |
/// | any other judge | reading and searching |
///
/// A confined agent needs to write its own state. OpenCode's folders are known; name another
/// program's with [`Local::with_writable`](crate::local::Local::with_writable).
///
/// ```
/// use lh_backends::Effort;
/// use lh_backends::cli::AcpAgent;
///
/// let agent = AcpAgent::new("opencode acp").with_model("openai/gpt-5").with_effort(Effort::High);
/// ```
#[derive(Clone, Debug)]
pub struct AcpAgent {
    script: String,
    model: Option<String>,
    effort: Option<Effort>,
    servers: BTreeMap<String, McpServer>,
    price: Option<Price>,
    idle_timeout: Option<Duration>,
    history: HistoryFiles,
}

impl AcpAgent {
    /// An agent that runs `command`, with the program's own model and no idle limit.
    pub fn new(command: impl Into<String>) -> Self {
        Self {
            script: command.into(),
            model: None,
            effort: None,
            servers: BTreeMap::new(),
            price: None,
            idle_timeout: None,
            history: HistoryFiles::default(),
        }
    }

    /// Chooses one of the models that the agent offers. Any other is an error that lists them.
    /// An agent that offers no choice keeps its own, with a notice.
    #[must_use]
    pub fn with_model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Chooses the nearest effort that the agent offers. If it offers none, there is a notice.
    #[must_use]
    pub fn with_effort(self, effort: Effort) -> Self {
        Self { effort: Some(effort), ..self }
    }

    /// Gives each session an MCP server, which the agent starts or connects to.
    #[must_use]
    pub fn with_mcp_server(mut self, name: impl Into<String>, server: McpServer) -> Self {
        self.servers.insert(name.into(), server);
        self
    }

    /// Prices the episodes for which the agent reports no cost.
    #[must_use]
    pub fn with_price(self, price: Price) -> Self {
        Self { price: Some(price), ..self }
    }

    /// Ends an agent that prints nothing for this long, with a
    /// [`Timeout`](lh_core::ErrorKind::Timeout) that shows its last event.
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

    async fn start<'a>(&'a self, episode: &'a Episode<'a>) -> Result<(Session<'a>, Task)> {
        if self.script.trim().is_empty() {
            return Err(Error::invalid("the agent's command is empty: name a program to run"));
        }
        let environment = episode.environment()?;
        let task = Task {
            folder: episode.folder().unwrap_or(".".as_ref()).canonicalize()?,
            servers: servers::translate(&self.servers)?,
            prompt: self.prompt(episode).await?,
        };
        let mut command = episode.shell(&self.script).with_provider_keys();
        for folder in state::folders(episode, &self.script).await? {
            command = command.with_writable(folder);
        }
        let secrets = Secrets::new(&command, servers::secrets(&task.servers));
        let usage = RunningTotal::open(episode, self.price.clone())?;
        let link = Link::new(environment.spawn(command).await?);
        Ok((Session::new(self, episode, link, usage, secrets), task))
    }

    async fn prompt(&self, episode: &Episode<'_>) -> Result<String> {
        let references = history::closing_line(&self.history.update(episode).await?);
        let ending = episode.schema().map_or_else(String::new, |schema| {
            format!("\nEnd your last message with one JSON object of this schema: {schema}\n")
        });
        Ok(format!("{}\n\n{references}\n{ending}", episode.whole_prompt()))
    }
}

#[async_trait]
impl Agent for AcpAgent {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        let (session, task) = self.start(episode).await.map_err(Error::with_no_effect)?;
        session.perform(task).await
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

//! The `command:` agent: any program.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use lh_core::{
    Activity, Agent, Command, Episode, Error, Exit, Output, Result, Role, Usage, excerpt,
    read_json_reply,
};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use super::driver::{self, Reader};
use super::history::{self, HistoryFiles};
use super::meter::EpisodeMeter;
use super::schemas::SchemaFiles;
use crate::Price;
use crate::json::required;
use crate::local::capture::Capture;
use crate::local::denial;
use crate::local::pump::Pipe;
use crate::text::{quote, shorten};

const MAX_NAMED_BYTES: usize = 200;

/// An [`Agent`] that is any program, run through `sh -c` in the workspace.
///
/// The program gets the prompt on stdin, the model providers' keys, and these variables:
///
/// | Variable | Holds |
/// |---|---|
/// | `LH_ROLE` | `contract`, `planner`, `executor`, `auditor` or `reply` |
/// | `LH_ROUND` | the round, from 1; 0 for the contract |
/// | `LH_SCOPE` | for the auditor: `step`, `goal` or `amendment` |
/// | `LH_SCHEMA` | for roles that reply in JSON: a file with the reply's schema |
/// | `LH_HISTORY` | a folder with a read-only file for each reference to folded history |
///
/// Its reply is its stdout, less any copy of the whole prompt. Of more than a megabyte, the two
/// ends are kept. A non-zero exit voids the reply. A program that prints a JSON reply and is then
/// silent for five seconds is ended, and its reply stands.
///
/// ```
/// use std::time::Duration;
///
/// use lh_backends::cli::CommandAgent;
///
/// let agent = CommandAgent::new("./my-agent --quiet").with_idle_timeout(Duration::from_secs(600));
/// ```
#[derive(Clone, Debug)]
pub struct CommandAgent {
    script: String,
    idle_timeout: Option<Duration>,
    history: HistoryFiles,
    schemas: SchemaFiles,
    price: Option<Price>,
}

impl CommandAgent {
    /// An agent that runs `script`, with no idle limit.
    pub fn new(script: impl Into<String>) -> Self {
        Self {
            script: script.into(),
            idle_timeout: None,
            history: HistoryFiles::default(),
            schemas: SchemaFiles::default(),
            price: None,
        }
    }

    /// Ends a program that prints nothing for this long, with a
    /// [`Timeout`](lh_core::ErrorKind::Timeout) that shows its last output.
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

    /// Sets the price of its tokens, which are estimated from the size of its prompt and output.
    #[must_use]
    pub fn with_price(self, price: Price) -> Self {
        Self { price: Some(price), ..self }
    }

    /// The command, and the schema's file, which must outlive it.
    async fn prepare(
        &self,
        episode: &Episode<'_>,
    ) -> Result<(Command, Option<Arc<NamedTempFile>>)> {
        if self.script.trim().is_empty() {
            return Err(Error::invalid("the agent's command is empty: name a program to run"));
        }
        let history = self.history.update(episode).await?;
        let schema = episode.schema().map(|schema| self.schemas.file(schema)).transpose()?;
        Ok((self.command(episode, &history, schema.as_deref().map(NamedTempFile::path)), schema))
    }

    fn command(&self, episode: &Episode<'_>, history: &Path, schema: Option<&Path>) -> Command {
        let scope = if episode.role() == Role::Auditor { episode.judged_scope() } else { None };
        let variables = [
            ("LH_ROLE", Some(episode.role_name().into())),
            ("LH_ROUND", Some(episode.round().to_string().into())),
            ("LH_SCOPE", scope.map(|scope| scope.to_string().into())),
            ("LH_SCHEMA", schema.map(|path| path.as_os_str().to_owned())),
            ("LH_HISTORY", Some(history.into())),
        ];
        // An outer harness may have set those that this call leaves out.
        let absent = variables.iter().filter(|(_, value)| value.is_none());
        let unset: String = absent.map(|(name, _)| format!("unset {name}; ")).collect();
        let prompt = format!("{}\n\n{}\n", episode.whole_prompt(), history::closing_line(history));

        let mut command =
            episode.shell(&(unset + &self.script)).with_provider_keys().with_stdin(prompt);
        for (name, value) in variables {
            if let Some(value) = value {
                command = command.with_env(name, value);
            }
        }
        match self.idle_timeout {
            Some(timeout) => command.with_idle_timeout(timeout),
            None => command,
        }
    }

    async fn reply(&self, episode: &Episode<'_>, output: &Output) -> Result<String> {
        let script = excerpt(&self.script, MAX_NAMED_BYTES);
        let exit = output.exit();
        let stderr = quote("stderr", output.stderr());
        match exit {
            Exit::Code(0) => Ok(output.stdout().to_owned()),
            // The shell's codes for a program that it could not run, or could not find.
            Exit::Code(126 | 127)
                if output.stdout().is_empty() && !self.can_start(episode).await =>
            {
                Err(Error::invalid(format!(
                    "cannot run the agent `{script}` ({exit}): check that it is installed and \
                 executable. {stderr}"
                )))
            }
            _ => Err(Error::other(format!("the agent failed ({exit}). {stderr}"))),
        }
    }

    /// Whether the script's first word can be run, so that whatever was missing came later.
    async fn can_start(&self, episode: &Episode<'_>) -> bool {
        let program = self.script.split_whitespace().next().unwrap_or_default();
        let probe =
            r#"found=$(command -v "$0") && { [ "${found#*/}" = "$found" ] || [ -x "$found" ]; }"#;
        let Ok(environment) = episode.environment() else { return false };
        environment
            .run(episode.shell(probe).with_args([program]))
            .await
            .is_ok_and(|probed| probed.is_success())
    }
}

#[async_trait]
impl Agent for CommandAgent {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        let (command, _schema) = self.prepare(episode).await.map_err(Error::with_no_effect)?;
        let sent = command.stdin().len();
        let meter = EpisodeMeter::open(episode, self.price.clone(), Some(sent))?;
        let output = driver::drive(episode, command, &mut PlainText(episode)).await;
        let used = match &output {
            Ok(output) => meter.estimate(sent + output.stdout().len()),
            Err(error) if error.had_no_effect() => Usage::default(),
            Err(_) => meter.estimate(sent),
        };
        meter.close(used);
        let output = output?;
        // Its tools' errors may be anywhere in what it prints.
        denial::explain(episode, output.stdout());
        self.reply(episode, &output).await
    }

    fn respects_access(&self) -> bool {
        true
    }

    fn has_own_tools(&self) -> bool {
        true
    }
}

/// Reads output that has no structure but, for some roles, a closing JSON object.
struct PlainText<'a>(&'a Episode<'a>);

impl Reader for PlainText<'_> {
    fn read(&mut self, _pipe: Pipe, lines: &str) {
        self.0.report(Activity::Text(shorten(lines)));
    }

    fn has_result(&self, stdout: &Capture) -> bool {
        self.0.schema().is_some_and(|schema| {
            read_json_reply(&stdout.text()).is_ok_and(|reply| resembles(&reply, schema))
        })
    }
}

/// Tells a reply from a line of a JSON log, after which an agent may well think in silence.
fn resembles(reply: &Map<String, Value>, schema: &Value) -> bool {
    if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return choices.iter().any(|choice| resembles(reply, choice));
    }
    let known = schema["properties"].as_object();
    required(schema).all(|key| reply.contains_key(key))
        && known.is_none_or(|known| reply.keys().any(|key| known.contains_key(key)))
}

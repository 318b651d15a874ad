use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{CallContext, Error, Event, Image, Record, Role, excerpt};

const MAX_TRACE_LINES: usize = 1000;
const MAX_PICTURES: usize = 12;
const MAX_LINE_BYTES: usize = 400;

/// Live progress from inside a call. It goes to subscribers, and not into the ledger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activity {
    /// A piece of what the agent is saying.
    Text(String),
    /// The agent is using a tool.
    #[non_exhaustive]
    ToolStarted {
        /// The tool's name.
        name: String,
        /// Its main argument, such as the command or the path.
        input: String,
    },
    /// A tool has answered.
    #[non_exhaustive]
    ToolFinished {
        /// The tool's name.
        name: String,
        /// Whether it succeeded.
        ok: bool,
        /// What it gave.
        output: String,
    },
    /// A tool showed a picture. A call's last 12 are kept as evidence.
    Picture(Image),
    /// The call is waiting out a provider fault.
    #[non_exhaustive]
    Waiting {
        /// For how long.
        delay: Duration,
        /// The fault.
        reason: String,
    },
    /// Something that the user should know.
    Notice(String),
}

/// One entry of a call's transcript.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum TranscriptEntry<'a> {
    /// An episode begins.
    #[non_exhaustive]
    Prompt {
        /// The [part](crate::Episode::role_name) that is played.
        role: &'a str,
        /// The role's standing instructions.
        instructions: &'a str,
        /// This call's prompt.
        text: &'a str,
    },
    /// A piece of what the agent says.
    #[non_exhaustive]
    Text {
        /// Its words.
        text: &'a str,
    },
    /// It uses a tool.
    #[non_exhaustive]
    Call {
        /// The tool.
        name: &'a str,
        /// The arguments as JSON, or the main one if that is all that an outside agent tells.
        text: &'a str,
    },
    /// A tool has answered.
    #[non_exhaustive]
    Result {
        /// The tool.
        name: &'a str,
        /// Whether it succeeded.
        ok: bool,
        /// What the agent was shown.
        text: &'a str,
    },
    /// The call waits out a provider's fault or limit.
    #[non_exhaustive]
    Waiting {
        /// For how many seconds.
        seconds: u64,
        /// The fault.
        text: &'a str,
    },
    /// The episode has ended.
    #[non_exhaustive]
    Reply {
        /// Whether it ended with a reply, and not an error.
        ok: bool,
        /// The reply or the error.
        text: &'a str,
    },
}

/// Keeps transcripts, which are too large for the ledger. It is given every entry, in order.
///
/// ```
/// use lh_core::{CallContext, Scribe, TranscriptEntry};
///
/// struct ToolLog;
///
/// impl Scribe for ToolLog {
///     fn write(&self, cx: &CallContext, entry: TranscriptEntry<'_>) {
///         if let TranscriptEntry::Call { name, text, .. } = entry {
///             eprintln!("round {}: {name} {text}", cx.round());
///         }
///     }
/// }
/// ```
pub trait Scribe: Send + Sync {
    /// Takes one entry of a call. It must not block for long, and has no way to fail the
    /// call: a panic costs only that entry.
    fn write(&self, cx: &CallContext, entry: TranscriptEntry<'_>);
}

impl Activity {
    /// The start of a tool's use, with its main argument.
    pub fn tool_started(name: impl Into<String>, input: impl Into<String>) -> Self {
        Self::ToolStarted { name: name.into(), input: input.into() }
    }

    /// A tool's answer, and whether it succeeded.
    pub fn tool_finished(name: impl Into<String>, ok: bool, output: impl Into<String>) -> Self {
        Self::ToolFinished { name: name.into(), ok, output: output.into() }
    }

    /// A wait for a provider, and the fault behind it.
    pub fn waiting(delay: Duration, reason: impl Into<String>) -> Self {
        Self::Waiting { delay, reason: reason.into() }
    }

    pub(super) fn entry(&self) -> Option<TranscriptEntry<'_>> {
        match self {
            Self::Text(text) => Some(TranscriptEntry::Text { text }),
            Self::ToolStarted { name, input } => Some(TranscriptEntry::Call { name, text: input }),
            Self::ToolFinished { name, ok, output } => {
                Some(TranscriptEntry::Result { name, ok: *ok, text: output })
            }
            Self::Waiting { delay, reason } => {
                Some(TranscriptEntry::Waiting { seconds: delay.as_secs(), text: reason })
            }
            Self::Picture(_) | Self::Notice(_) => None,
        }
    }
}

/// One item of a run's event stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Update {
    /// A record became durable. A subscriber gets each one, in order, however slow it is.
    Recorded(Arc<Record>),
    /// Live progress. A subscriber that falls far behind misses some.
    #[non_exhaustive]
    Activity {
        /// The round.
        round: u32,
        /// The role at work.
        role: Role,
        /// What it is doing.
        activity: Activity,
    },
    /// The store could not be read, even after retries. The stream ends here, and the run may go on.
    Lost(Error),
}

/// The latest tool use of one call, and the last sign of life that it gave.
#[derive(Default)]
pub(crate) struct Trace {
    lines: VecDeque<String>,
    dropped: usize,
    said: String,
    /// Why tool calls were held back for a person.
    pub(crate) asks: Vec<String>,
    pub(crate) events: Vec<Event>,
    /// What the step changed, if a hook is to judge that.
    pub(crate) diff: Option<Box<crate::Result<crate::Diff>>>,
    pictures: VecDeque<Image>,
}

impl Trace {
    pub(crate) fn record(&mut self, activity: &Activity) {
        let line = match activity {
            Activity::ToolStarted { name, input } => {
                format!("{name}: {}", excerpt(input, MAX_LINE_BYTES))
            }
            Activity::ToolFinished { ok, output, .. } => {
                format!(
                    "  {}: {}",
                    if *ok { "ok" } else { "error" },
                    excerpt(output, MAX_LINE_BYTES)
                )
            }
            Activity::Text(text) => {
                self.said.push_str(text);
                let excess = self.said.len().saturating_sub(MAX_LINE_BYTES);
                self.said.drain(..self.said.ceil_char_boundary(excess));
                return;
            }
            Activity::Picture(image) => {
                if self.pictures.back() != Some(image) {
                    self.pictures.push_back(image.clone());
                    self.pictures.drain(..self.pictures.len().saturating_sub(MAX_PICTURES));
                }
                return;
            }
            Activity::Waiting { .. } | Activity::Notice(_) => return,
        };
        self.said.clear();
        if self.lines.len() == MAX_TRACE_LINES {
            self.lines.pop_front();
            self.dropped += 1;
        }
        self.lines.push_back(line.replace('\n', " ⏎ "));
    }

    pub(crate) fn take_notes(&mut self) -> (Vec<Event>, VecDeque<Image>) {
        (std::mem::take(&mut self.events), std::mem::take(&mut self.pictures))
    }

    pub(crate) fn last_event(&self) -> Option<&str> {
        let said = Some(self.said.trim()).filter(|said| !said.is_empty());
        said.or(self.lines.back().map(|line| line.trim()))
    }

    pub(crate) fn text(&self) -> String {
        let dropped = (self.dropped > 0).then(|| format!("[{} earlier lines]", self.dropped));
        dropped.iter().chain(&self.lines).map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

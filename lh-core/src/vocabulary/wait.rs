//! What a run can wait for, and what came of a wait.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::goal::validate_text;
use super::plan::MAX_FIELD_BYTES;
use crate::{Error, Result, excerpt};

const DEFAULT_LIMIT: Duration = Duration::from_hours(24);
const DEFAULT_INTERVAL: Duration = Duration::from_secs(30);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
const MAX_NAME_BYTES: usize = 100;
const MAX_SHOWN_BYTES: usize = 200;

/// Something to wait for: a time, a command's success, or an event.
///
/// A wait calls no role, and uses no round and no running time. It goes by the wall clock, so the
/// time that the run was stopped, or the machine asleep, counts towards it. A message ends it early.
///
/// ```
/// use std::time::Duration;
/// use lh_core::{Decision, Wait};
///
/// let ci = Wait::for_command("gh pr checks").every(Duration::from_mins(1)).because("CI is running");
/// let decision = Decision::Wait(ci.at_most(Duration::from_hours(2)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    until: Until,
    at_most: Duration,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<Box<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Until {
    Time,
    Command { command: Box<str>, every: Duration },
    Event { name: Box<str> },
    Job { command: Box<str> },
}

impl Wait {
    /// The longest limit that a wait or a job may have: 30 days.
    const LONGEST: Duration = Duration::from_hours(30 * 24);

    fn until(until: Until) -> Self {
        Self { until, at_most: DEFAULT_LIMIT, reason: None }
    }

    /// Waits for this long.
    pub fn for_time(length: Duration) -> Self {
        Self::until(Until::Time).at_most(length)
    }

    /// Waits until a shell command exits 0. It may read the workspace, and not write to it.
    pub fn for_command(command: impl Into<String>) -> Self {
        Self::until(Until::Command { command: command.into().into(), every: DEFAULT_INTERVAL })
    }

    /// Waits until an event of this name is [delivered](crate::Mailbox::deliver). One that came
    /// before the wait ends it at once. Each event ends one wait.
    pub fn for_event(name: impl Into<String>) -> Self {
        Self::until(Until::Event { name: name.into().into() })
    }

    /// Sets the pause between two tries of the [command](Self::for_command). The default is 30 seconds.
    #[must_use]
    pub fn every(mut self, interval: Duration) -> Self {
        if let Until::Command { every, .. } = &mut self.until {
            *every = interval;
        }
        self
    }

    /// Sets when to give up. The default is 24 hours.
    #[must_use]
    pub fn at_most(self, limit: Duration) -> Self {
        Self { at_most: limit, ..self }
    }

    /// Says why, for whoever looks at the run meanwhile.
    #[must_use]
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into().into()), ..self }
    }

    /// Why it waits.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// How long it may last.
    pub fn limit(&self) -> Duration {
        self.at_most
    }

    /// The command whose success it waits for.
    pub fn command(&self) -> Option<&str> {
        self.poll().map(|(command, _)| command)
    }

    /// The name of the event that it waits for.
    pub fn event(&self) -> Option<&str> {
        match &self.until {
            Until::Event { name } => Some(name),
            _ => None,
        }
    }

    /// The command of the [job](Job) that it waits for. Only the engine makes such a wait.
    pub fn job(&self) -> Option<&str> {
        match &self.until {
            Until::Job { command } => Some(command),
            _ => None,
        }
    }

    pub(crate) fn poll(&self) -> Option<(&str, Duration)> {
        match &self.until {
            Until::Command { command, every } => Some((command, *every)),
            _ => None,
        }
    }

    pub(crate) fn is_for_time(&self) -> bool {
        self.until == Until::Time
    }

    /// Checks it as the engine will.
    ///
    /// # Errors
    /// If a text is empty or too long, an event's name has other letters than those of a path, or a
    /// time is zero or over 30 days.
    pub fn validate(&self) -> Result<()> {
        validate_limit("a wait", self.at_most)?;
        if let Some(reason) = &self.reason {
            validate_text("a wait's reason", reason, MAX_FIELD_BYTES)?;
        }
        match &self.until {
            Until::Time => Ok(()),
            Until::Command { every, .. } if *every < SHORTEST_INTERVAL => {
                Err(Error::invalid("a wait must leave at least 10ms between tries of its command"))
            }
            Until::Command { command, .. } => validate_command("a wait's command", command),
            Until::Event { name } => validate_event_name(name),
            Until::Job { .. } => Err(Error::invalid("a job is given as a step, and not as a wait")),
        }
    }
}

/// Follows "waiting for", as in: the event `ci`, for at most 2h (CI is running).
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = humantime::format_duration(self.at_most);
        let short = |text| excerpt(text, MAX_SHOWN_BYTES);
        match &self.until {
            Until::Time => write!(f, "{limit} to pass")?,
            Until::Command { command, .. } => write!(f, "`{}` to succeed", short(command))?,
            Until::Event { name } => write!(f, "the event `{name}`")?,
            Until::Job { command } => write!(f, "the job `{}`", short(command))?,
        }
        if !self.is_for_time() {
            write!(f, ", for at most {limit}")?;
        }
        match &self.reason {
            Some(reason) => write!(f, " ({})", short(reason)),
            None => Ok(()),
        }
    }
}

/// A long command that [a step](crate::Step::with_job) runs once, with no agent.
///
/// It has its own limit in place of the step timeout, and uses none of the run's time. What it
/// leaves is verified like any step's work. The engine never starts it a second time by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    command: String,
    at_most: Duration,
}

impl Job {
    /// A job that runs this shell command in the workspace.
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), at_most: DEFAULT_LIMIT }
    }

    /// Sets how long it may run. The default is 24 hours.
    #[must_use]
    pub fn at_most(self, limit: Duration) -> Self {
        Self { at_most: limit, ..self }
    }

    /// The shell command.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// How long it may run.
    pub fn limit(&self) -> Duration {
        self.at_most
    }

    /// Checks it as the engine will.
    ///
    /// # Errors
    /// If its command is empty or too long, or its limit is zero or over 30 days.
    pub fn validate(&self) -> Result<()> {
        validate_limit("a job", self.at_most)?;
        validate_command("a job's command", &self.command)
    }

    pub(crate) fn as_wait(&self) -> Wait {
        Wait::until(Until::Job { command: self.command.as_str().into() }).at_most(self.at_most)
    }
}

/// What a run is waiting for, and since when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Awaited {
    pub(crate) wait: Wait,
    pub(crate) since_ms: u64,
}

impl Awaited {
    /// The wait.
    pub fn wait(&self) -> &Wait {
        &self.wait
    }

    /// When it began.
    pub fn since(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.since_ms)
    }
}

/// Follows "waiting for", as a [`Wait`] does.
impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, since {}", self.wait, humantime::format_rfc3339_seconds(self.since()))
    }
}

/// Why a wait is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitEnding {
    /// The time has passed, the command has succeeded or the event has come.
    Met,
    /// Its limit came first.
    TimedOut,
    /// The user's message came first.
    Message,
}

impl fmt::Display for WaitEnding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Met => "what it waited for has happened",
            Self::TimedOut => "its limit was reached first",
            Self::Message => "the user's message ended it early",
        })
    }
}

/// A wait that is over, as a [brief](crate::Brief::latest_wait) tells of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinishedWait {
    pub(crate) wait: Wait,
    pub(crate) ending: WaitEnding,
    pub(crate) data: Arc<str>,
    pub(crate) round: u32,
}

impl FinishedWait {
    /// The wait.
    pub fn wait(&self) -> &Wait {
        &self.wait
    }

    /// Why it is over.
    pub fn ending(&self) -> WaitEnding {
        self.ending
    }

    /// The event's data, whole, or what the command last printed. Do not trust it.
    pub fn data(&self) -> &str {
        &self.data
    }

    /// The round that it followed. It is 0 for a wait before the first step.
    pub fn after_round(&self) -> u32 {
        self.round
    }
}

fn validate_limit(owner: &str, limit: Duration) -> Result<()> {
    if limit.is_zero() || limit > Wait::LONGEST {
        return Err(Error::invalid(format!("{owner} needs a limit above zero, of up to 30 days")));
    }
    Ok(())
}

pub(super) fn validate_command(name: &str, command: &str) -> Result<()> {
    if command.contains('\0') {
        return Err(Error::invalid(format!("{name} holds a NUL, which no shell can take")));
    }
    validate_text(name, command, MAX_FIELD_BYTES)
}

/// Roles are told an event's name as a fact, so it has no room for an instruction.
pub(crate) fn validate_event_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.:/".contains(letter);
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_allowed) {
        return Err(Error::invalid(format!(
            "an event's name has up to {MAX_NAME_BYTES} bytes of letters, digits and -_.:/ such as `ci-finished`"
        )));
    }
    Ok(())
}

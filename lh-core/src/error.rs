use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The result of any plugin or engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that the engine acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A passing provider fault, such as a 429 or a cut stream. Retried with backoff.
    Transient,
    /// A server that has never answered. Retried briefly, since its address may be wrong.
    Unreachable,
    /// A usage limit or spent quota. Waited out if its reset is known; otherwise the run pauses.
    Limit,
    /// A call passed its time limit.
    Timeout,
    /// A request did not fit the model's window.
    ContextOverflow,
    /// A key is missing or was refused. Ends the run at once.
    Auth,
    /// Bad input or settings, which no retry can mend. Ends the run at once.
    Invalid,
    /// A reply could not be understood. It is asked for again, a bounded number of times.
    Unreadable,
    /// The run's time, tokens or money ran out during the call.
    Exhausted,
    /// The call was stopped from outside.
    Cancelled,
    /// A plugin panicked.
    Panic,
    /// Another owner holds the run or the workspace.
    Busy,
    /// No such run, blob or snapshot.
    NotFound,
    /// Stored data is damaged, or in a format that this version does not know.
    Corrupt,
    /// Any other failure.
    Other,
}

/// A failure with a [kind](ErrorKind) and a message for people.
///
/// Messages are stored in the ledger and shown to roles, so they must hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retry_after: Option<Duration>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    had_no_effect: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    given_up: bool,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self { kind, message, retry_after: None, had_no_effect: false, given_up: false }
    }

    /// An error of kind [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// An error of kind [`ErrorKind::Other`]. `.map_err(Error::other)` converts any error.
    pub fn other(message: impl Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// Sets the delay that the provider asked for, or the time until its limit resets.
    #[must_use]
    pub fn with_retry_after(mut self, delay: Duration) -> Self {
        self.retry_after = Some(delay);
        self
    }

    /// States that the call changed nothing anywhere, so a retry needs no verification first.
    #[must_use]
    pub fn with_no_effect(mut self) -> Self {
        self.had_no_effect = true;
        self
    }

    /// Withdraws [`with_no_effect`](Self::with_no_effect), for a caller that had already acted.
    #[must_use]
    pub fn with_possible_effect(mut self) -> Self {
        self.had_no_effect = false;
        self
    }

    /// Puts `context` in front of the message.
    #[must_use]
    pub fn context(mut self, context: impl Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// How long the provider asked callers to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// Whether the failed call is known to have changed nothing.
    pub fn had_no_effect(&self) -> bool {
        self.had_no_effect
    }

    /// Whether it says nothing about the work: the call was prevented, or cut short from outside.
    pub(crate) fn is_interruption(&self) -> bool {
        use ErrorKind::{Auth, Cancelled, Exhausted, Invalid};
        self.is_provider_fault() || matches!(self.kind(), Auth | Invalid | Exhausted | Cancelled)
    }

    /// Whether waiting may cure this: the provider is at fault, and the work is not.
    pub fn is_provider_fault(&self) -> bool {
        matches!(self.kind, ErrorKind::Transient | ErrorKind::Unreachable | ErrorKind::Limit)
    }

    /// Marks a fault that has been waited on already, so that no outer layer waits again.
    pub(crate) fn give_up(mut self) -> Self {
        self.given_up = true;
        self
    }

    pub(crate) fn is_given_up(&self) -> bool {
        self.given_up
    }

    pub(crate) fn shortened(mut self, max_bytes: usize) -> Self {
        self.message = crate::excerpt(&self.message, max_bytes).into_owned();
        self
    }
}

/// Always of kind [`ErrorKind::Other`], since a missing file need not mean a missing run or blob.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::other(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(ErrorKind::Unreadable, format!("invalid JSON: {error}"))
    }
}

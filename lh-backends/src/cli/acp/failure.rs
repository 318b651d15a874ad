//! The ways that an episode fails, and the error for each.

use std::time::Duration;

use agent_client_protocol::{Error as RpcError, ErrorCode};
use lh_core::{Error, ErrorKind, Exit, Output, excerpt};

use super::link::MAX_LINE_BYTES;
use crate::cli::fault::of_message;

const MAX_QUOTED_BYTES: usize = 1000;
const MAX_NAMED_BYTES: usize = 200;

pub(super) enum SessionFailure {
    /// The agent answered a request with an error.
    Answered(RpcError),
    /// It closed its output.
    Ended,
    Silent(Duration),
    EndlessLine,
    /// A failure that needs no more explaining.
    Plain(Error),
}

impl From<Error> for SessionFailure {
    fn from(error: Error) -> Self {
        Self::Plain(error)
    }
}

/// What is known of an agent that has failed. All of it may hold keys.
pub(super) struct Scene<'a> {
    pub(super) script: &'a str,
    /// How it says to log in. `None` if it never answered the first request.
    pub(super) logins: Option<&'a [String]>,
    pub(super) last_event: &'a str,
    pub(super) output: &'a Output,
}

impl SessionFailure {
    /// `redact` is applied before any text is cut, so that no piece of a key is left.
    pub(super) fn explain(self, scene: &Scene<'_>, redact: impl Fn(&str) -> String) -> Error {
        let shown = |text: &str| excerpt(redact(text).trim(), MAX_QUOTED_BYTES).into_owned();
        let printed: String = [
            ("last event", scene.last_event),
            ("stdout, beside the protocol", scene.output.stdout()),
            ("stderr", scene.output.stderr()),
        ]
        .into_iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(name, text)| format!("\nIts {name}: {}", shown(text)))
        .collect();
        let script = excerpt(&redact(scene.script), MAX_NAMED_BYTES).into_owned();
        let exit = scene.output.exit();
        let has_spoken = scene.logins.is_some();

        let mut reset = None;
        let (kind, message) = match self {
            Self::Plain(error) => (error.kind(), redact(&error.to_string())),
            Self::Answered(error) => {
                let (kind, advice) = classify(&error, scene.logins.unwrap_or_default());
                reset = of_message(&error.message).and_then(|failure| failure.retry_after());
                let data = error.data.map(|data| format!(" {data}")).unwrap_or_default();
                let said = shown(&(error.message + &data));
                (kind, format!("the agent `{script}` failed: {said}{}", shown(&advice)))
            }
            // The shell's codes for a program that it could not run, or could not find.
            Self::Ended if !has_spoken && matches!(exit, Exit::Code(126 | 127)) => (
                ErrorKind::Invalid,
                format!(
                    "cannot run the agent `{script}` ({exit}): check that it is installed and \
                     executable.{printed}"
                ),
            ),
            Self::Ended if !has_spoken && matches!(exit, Exit::Code(_)) => (
                ErrorKind::Invalid,
                format!(
                    "`{script}` ended ({exit}) before it spoke the Agent Client Protocol: check \
                     its arguments, and make the folders of its own state writable.\
                     {printed}"
                ),
            ),
            Self::Ended => {
                (ErrorKind::Other, format!("the agent ended ({exit}) before its result.{printed}"))
            }
            Self::Silent(limit) => {
                let advice = if has_spoken {
                    ""
                } else {
                    " Check that it speaks the Agent Client Protocol."
                };
                let message =
                    format!("the agent was silent for {limit:?}, and was ended.{advice}{printed}");
                (ErrorKind::Timeout, message)
            }
            Self::EndlessLine => {
                let limit = MAX_LINE_BYTES >> 20;
                let message =
                    format!("the agent printed a line of over {limit} MB, and was ended.{printed}");
                (ErrorKind::Other, message)
            }
        };
        let error = Error::new(kind, message);
        match reset {
            Some(delay) => error.with_retry_after(delay),
            None => error,
        }
    }
}

/// The kind of an error that the agent sent, and the advice that follows its text.
fn classify(error: &RpcError, logins: &[String]) -> (ErrorKind, String) {
    // OpenCode names the class of its error, but gives no HTTP status.
    let class = error.data.as_ref().and_then(|data| data["errorName"].as_str());
    // The protocol has no code for a provider's failure, so the error's own message must tell.
    let told = of_message(&error.message).map(|failure| failure.kind());
    match (error.code, class, told) {
        (ErrorCode::REQUEST_CANCELLED, ..) => (ErrorKind::Cancelled, String::new()),
        (_, Some("ContextOverflowError"), _) => (ErrorKind::ContextOverflow, String::new()),
        (_, _, Some(kind)) if kind != ErrorKind::Auth => (kind, String::new()),
        (ErrorCode::AUTH_REQUIRED, ..) | (_, Some("ProviderAuthError"), _) | (_, _, Some(_)) => {
            let ways: String = logins.iter().map(|way| format!(". {way}")).collect();
            (ErrorKind::Auth, format!(". Log in to it, or check its key{ways}"))
        }
        (
            ErrorCode::METHOD_NOT_FOUND | ErrorCode::INVALID_REQUEST | ErrorCode::INVALID_PARAMS,
            ..,
        ) => (ErrorKind::Invalid, ". Check that it speaks the Agent Client Protocol".into()),
        (_, Some("APIError"), _) => {
            (ErrorKind::Invalid, ". Its provider refused it: check its key, model and quota".into())
        }
        _ => (ErrorKind::Other, String::new()),
    }
}

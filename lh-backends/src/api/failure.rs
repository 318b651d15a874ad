//! The ways in which an attempt fails, and the one place where they become errors.

use std::error::Error as _;
use std::time::Duration;

use lh_core::{Error, ErrorKind};

use super::endpoint::Endpoint;
use super::server_error::ServerError;

const CHECK_BASE: &str = "Check the base URL, and that the server speaks this provider's API";

/// Why an attempt gave no completion. It may hold secrets until it is [explained](Self::explain).
pub(super) enum Failure {
    /// The request got no answer.
    Connection { error: reqwest::Error, ever_answered: bool },
    /// The server reported an error.
    Server(Box<ServerError>),
    /// The server pointed elsewhere.
    Redirect(String),
    /// No byte came for this long.
    Idle(Duration),
    /// Bytes kept coming for this long, and the turn never ended.
    Overdue(Duration),
    /// The reply stopped before the turn had ended.
    Cut,
    /// An event, or the whole reply, passed this many bytes.
    TooLarge(usize),
    /// Part of a stream could not be decoded.
    Garbled(String),
    /// The reply is a web page.
    Html,
    /// The reply is of some other protocol.
    Foreign(String),
    /// The server gave up on the turn, with this stop reason.
    Abandoned(String),
    /// The window filled while the model was writing.
    WindowFull,
    /// The turn ended normally and holds nothing.
    Empty,
}

impl From<ServerError> for Failure {
    fn from(reported: ServerError) -> Self {
        Self::Server(Box::new(reported))
    }
}

impl Failure {
    pub(super) fn explain(self, endpoint: &Endpoint) -> Error {
        use ErrorKind::{ContextOverflow, Invalid, Transient, Unreadable};
        let quote = |text: &str| endpoint.secrets.quote(text);
        let said = |kind, what: &str| Error::new(kind, format!("{endpoint} {what}"));
        match self {
            Self::Connection { error, ever_answered } => {
                explain_connection(error, ever_answered, endpoint)
            }
            Self::Server(reported) => reported.explain(endpoint),
            Self::Redirect(to) => {
                let advice = "Redirects are not followed: set the base URL to the final address";
                said(Invalid, &format!("redirects to {}. {advice}", quote(&to))).with_no_effect()
            }
            Self::Idle(limit) => said(Transient, &format!("sent nothing for {limit:?}")),
            Self::Overdue(limit) => said(Transient, &format!("did not finish within {limit:?}")),
            Self::Cut => said(Transient, "stopped before its reply was whole"),
            Self::TooLarge(limit) => {
                said(Unreadable, &format!("sent a reply past the limit of {} MiB", limit >> 20))
            }
            Self::Garbled(text) => {
                said(Transient, &format!("sent a damaged event: {}", quote(&text)))
            }
            Self::Html => {
                said(Invalid, &format!("sent an HTML page, not a model's reply. {CHECK_BASE}"))
                    .with_no_effect()
            }
            Self::Foreign(text) => {
                said(Invalid, &format!("sent no model's reply: {}. {CHECK_BASE}", quote(&text)))
            }
            Self::Abandoned(why) => said(Transient, &format!("gave up its reply: {}", quote(&why))),
            Self::WindowFull => said(ContextOverflow, "filled the model's window in mid-reply"),
            Self::Empty => said(Transient, "sent an empty reply"),
        }
    }
}

fn explain_connection(error: reqwest::Error, ever_answered: bool, endpoint: &Endpoint) -> Error {
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let cause = endpoint.secrets.quote(&root.unwrap_or(&error).to_string());
    let explained = if ever_answered {
        Error::new(ErrorKind::Transient, format!("lost the connection to {endpoint}: {cause}"))
    } else {
        let advice = if cause.contains("UnknownIssuer") || cause.contains("not trusted") {
            "If a private authority signed it, name that one's PEM file in NODE_EXTRA_CA_CERTS"
        } else {
            "Check that the server is running, and that the base URL is right"
        };
        Error::new(ErrorKind::Unreachable, format!("cannot reach {endpoint}: {cause}. {advice}"))
    };
    if error.is_connect() { explained.with_no_effect() } else { explained }
}

//! Provider faults, as a CLI passes them on. Only its own error events come here, never what the
//! model or a tool said.

use lh_core::{Error, ErrorKind, excerpt};

use super::reset;
use crate::text::says;

const MAX_MESSAGE_BYTES: usize = 1000;
const LIMIT_PHRASES: &[&str] = &[
    "usage limit",
    "hit your",
    "quota exceeded",
    "exceeded your current quota",
    "credit balance is too low",
    "insufficient balance",
    "out of credits",
];

/// An error of a known kind. A limit gets the time until the reset that its message names.
pub(super) fn of_kind(kind: ErrorKind, message: &str) -> Error {
    let message = excerpt(message.trim(), MAX_MESSAGE_BYTES);
    let error = Error::new(kind, &*message);
    if kind == ErrorKind::Limit
        && let Some(delay) = reset::named_in(&message)
    {
        return error.with_retry_after(delay);
    }
    error
}

/// The error for an HTTP status. With none, the connection failed.
pub(super) fn of_status(status: Option<u64>, message: &str) -> Error {
    let kind = match status {
        Some(402) => ErrorKind::Limit,
        Some(400 | 403 | 429) if is_limit(message) => ErrorKind::Limit,
        Some(401 | 403) => ErrorKind::Auth,
        Some(413) => ErrorKind::ContextOverflow,
        Some(408 | 409 | 429) => ErrorKind::Transient,
        Some(400..500) => ErrorKind::Invalid,
        None if says(message, &["econnrefused", "connection refused", "connection failed"]) => {
            ErrorKind::Unreachable
        }
        _ => ErrorKind::Transient,
    };
    of_kind(kind, message)
}

/// The provider's fault that an error's message tells of, where nothing else says what it is.
pub(super) fn of_message(message: &str) -> Option<Error> {
    const AUTH: &[&str] = &["api key", "api-key", "unauthorized", "authentication"];
    const BUSY: &[&str] = &["rate limit", "too many requests", "overloaded"];
    const DOWN: &[&str] = &["bad gateway", "service unavailable", "internal server error"];
    const CUT: &[&str] = &["econnreset", "connection reset", "socket hang up"];
    let status = if is_limit(message) {
        402
    } else if says(message, AUTH) {
        401
    } else if says(message, BUSY) {
        429
    } else if says(message, DOWN) || says(message, CUT) {
        503
    } else {
        let words = message.split([' ', ':', '(', ')', ',']);
        let mut numbers = words.filter_map(|word| word.parse().ok());
        numbers.find(|number| [401, 429, 502, 503, 504, 529].contains(number))?
    };
    Some(of_status(Some(status), message))
}

/// Tells a spent allowance from a passing rate limit, which has the same status.
pub(super) fn is_limit(message: &str) -> bool {
    says(message, LIMIT_PHRASES)
}

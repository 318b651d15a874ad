//! Searches and shortens what servers and programs say.

use lh_core::excerpt;

const MAX_REPORTED_BYTES: usize = 4096;
const MAX_QUOTED_BYTES: usize = 1000;

/// Whether `message`, in any case, holds one of `phrases`, which are in lower case.
pub(crate) fn says(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// As much of `text` as one [`Activity`](lh_core::Activity) shows.
pub(crate) fn shorten(text: &str) -> String {
    excerpt(text, MAX_REPORTED_BYTES).into_owned()
}

/// A sentence that shows the end of what an agent printed.
pub(crate) fn quote(name: &str, text: &str) -> String {
    let text = text.trim();
    if text.is_empty() {
        return format!("Its {name} was empty");
    }
    match text.ceil_char_boundary(text.len().saturating_sub(MAX_QUOTED_BYTES)) {
        0 => format!("Its {name}: {text}"),
        start => format!("Its {name}: …{}", &text[start..]),
    }
}

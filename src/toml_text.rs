//! Parses TOML that a person wrote, and says where it is wrong.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::Error;

/// What is wrong with a text, and on which line.
pub(crate) struct Problem {
    line: Option<usize>,
    message: String,
}

impl Problem {
    pub(crate) fn at(text: &str, offset: Option<usize>, message: String) -> Self {
        let before = offset.and_then(|offset| text.as_bytes().get(..offset));
        let line = before.map(|bytes| 1 + bytes.iter().filter(|byte| **byte == b'\n').count());
        Self { line, message }
    }

    pub(crate) fn in_file(self, path: &Path) -> Error {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        Error::invalid(format!("{}{line}: {}", path.display(), self.message))
    }
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map(|span| span.start);
        let message = error.message().trim_end();
        match with_nearest_name(message) {
            Some(message) => Problem::at(text, offset, message),
            None => syntax_problem(text, offset, message),
        }
    })
}

/// A parser's `message`, with its likely cause. It serves for JSON too.
pub(crate) fn syntax_problem(text: &str, offset: Option<usize>, message: &str) -> Problem {
    let start = offset.and_then(|at| text.get(..at)?.rfind('\n')).map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    // Words may come before the fence, and fail first.
    let is_fence = |line: &str| ["```", "~~~"].iter().any(|it| line.trim_start().starts_with(it));
    let is_pasted =
        is_fence(line) || text.lines().rfind(|it| !it.trim().is_empty()).is_some_and(is_fence);
    let advice = if is_pasted {
        Some(
            "The file was pasted with its Markdown code fence: keep only what is between the ``` lines",
        )
    } else {
        advice(line, message)
    };
    let message = match advice {
        Some(advice) => format!("{message}. {advice}"),
        None => message.to_owned(),
    };
    Problem::at(text, offset, message)
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`".
fn with_nearest_name(message: &str) -> Option<String> {
    let what = if message.starts_with("unknown field") { "key" } else { "value" };
    let mut names = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let given = names.next()?;
    let nearest = nearest(given, names)?;
    Some(format!("there is no {what} `{given}`. Did you mean `{nearest}`?"))
}

pub(crate) fn nearest<'a>(given: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |name: &str| strsim::jaro_winkler(&given.to_lowercase(), name);
    names.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// The usual causes of a syntax error that is hard to see.
fn advice(line: &str, message: &str) -> Option<&'static str> {
    if line.contains(['“', '”', '‘', '’']) {
        Some("The line has curly quotes: type straight ones")
    } else if line.contains(['＝', '，', '［', '］', '＂']) {
        Some("The line has full-width punctuation: type = , [ ] and \" in ASCII")
    } else if line.contains(['\u{a0}', '\u{3000}', '\u{200b}', '\u{feff}']) {
        Some("The line has an invisible or non-breaking space: type it again")
    } else if line.contains('\\') && (message.contains("escape") || message.contains("unicode")) {
        Some("Put a text with backslashes in 'single quotes'")
    } else {
        None
    }
}

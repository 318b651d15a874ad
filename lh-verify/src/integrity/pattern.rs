//! Regular expressions that are compiled on first use.

use std::sync::OnceLock;

use regex::{Captures, Regex};

/// A fixed pattern. An invalid one matches nothing, which the tests would show.
pub(super) struct Pattern {
    source: &'static str,
    regex: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(super) const fn new(source: &'static str) -> Self {
        Self { source, regex: OnceLock::new() }
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        self.regex().is_some_and(|it| it.is_match(text))
    }

    pub(super) fn captures<'a>(&self, text: &'a str) -> Option<Captures<'a>> {
        self.regex()?.captures(text)
    }

    /// The first group that took part in the match.
    pub(super) fn group<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(self.captures(text)?.iter().skip(1).flatten().next()?.as_str())
    }

    fn regex(&self) -> Option<&Regex> {
        self.regex.get_or_init(|| Regex::new(self.source).ok()).as_ref()
    }
}

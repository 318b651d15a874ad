//! What the integrity checks report.

use std::fmt;

const MAX_TEXT_CHARS: usize = 160;

/// The fault that a [`Finding`] points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// New code stands in for work that was not done.
    Placeholder,
    /// A test is gone.
    DeletedTest,
    /// A test is still there but does not run.
    SkippedTest,
    /// An assertion is gone, or was replaced by one that cannot fail.
    RemovedAssertion,
    /// A file outside the step's bounds changed.
    OutOfBounds,
    /// A new test also passes without the change.
    VacuousTest,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Placeholder => "placeholder",
            Self::DeletedTest => "deleted test",
            Self::SkippedTest => "skipped test",
            Self::RemovedAssertion => "removed assertion",
            Self::OutOfBounds => "edit out of bounds",
            Self::VacuousTest => "vacuous test",
        })
    }
}

/// One suspicious part of a change. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    kind: FindingKind,
    path: String,
    text: String,
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, path: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into().split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = text.char_indices().nth(MAX_TEXT_CHARS) {
            text.replace_range(end.., "…");
        }
        Self { kind, path: path.into(), text }
    }

    /// The fault.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// The file, relative to the workspace.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// A short excerpt that shows the fault.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The agent chooses file names, so one must not pass for further lines of evidence.
        let line = format!("{} in {}: {}", self.kind, self.path, self.text);
        line.chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

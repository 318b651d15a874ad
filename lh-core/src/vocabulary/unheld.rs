//! Paths that snapshots do not hold and a workspace watches all the same: ignored ones, files over
//! a size cap, and each `.git`.
//!
//! A workspace numbers what it sees there with *marks*, which only grow. So a span of marks stands
//! for the changes of one stretch of time, such as one step.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Change, DiffSummary, LeftOut};

/// A change to a path that snapshots do not hold. It never carries the path's content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnheldChange {
    path: String,
    how: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    lost: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    of_tool: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_copy: bool,
}

impl UnheldChange {
    /// A path relative to the workspace, and a few words on what happened to it.
    pub fn new(path: impl AsRef<Path>, how: impl Into<String>) -> Self {
        let path = path.as_ref().to_string_lossy().into_owned();
        Self { path, how: how.into(), lost: false, of_tool: false, has_copy: false }
    }

    /// Says that something which was there before the run cannot be brought back.
    #[must_use]
    pub fn into_loss(self) -> Self {
        Self { lost: true, ..self }
    }

    /// Says that it is what checks are expected to write: a report, or a dependency or build folder.
    #[must_use]
    pub fn in_tool_folder(self) -> Self {
        Self { of_tool: true, ..self }
    }

    /// Says that a copy is kept of what was there before, or of some of it.
    #[must_use]
    pub fn with_copy(self) -> Self {
        Self { has_copy: true, ..self }
    }

    /// Whether [a copy](Self::with_copy) is kept.
    pub fn has_copy(&self) -> bool {
        self.has_copy
    }

    /// The path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether it is a [loss](Self::into_loss).
    pub fn is_loss(&self) -> bool {
        self.lost
    }

    pub(crate) fn is_routine(&self) -> bool {
        self.of_tool && !self.lost
    }

    pub(crate) fn to_left_out(&self) -> LeftOut {
        LeftOut::new(&self.path, &self.how)
    }
}

impl fmt::Display for UnheldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path, self.how)
    }
}

/// Which changes to unheld paths a [`Workspace`](crate::Workspace::undo_unheld) is to take back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnheldUndo {
    spans: Vec<Range<u64>>,
    within: Vec<PathBuf>,
    is_rollback: bool,
}

impl UnheldUndo {
    /// The changes that were seen after each span's `start`, up to and including its `end`.
    pub fn new(spans: impl IntoIterator<Item = Range<u64>>) -> Self {
        Self { spans: spans.into_iter().collect(), ..Self::default() }
    }

    /// Limits it to these paths and what is below them, unless there are none.
    #[must_use]
    pub fn within(self, paths: &[PathBuf]) -> Self {
        Self { within: paths.to_vec(), ..self }
    }

    /// Also sets aside new paths of which there is no copy, such as installed packages.
    #[must_use]
    pub fn for_rollback(self) -> Self {
        Self { is_rollback: true, ..self }
    }

    /// Whether it covers what was seen at this mark.
    pub fn covers_mark(&self, mark: u64) -> bool {
        self.spans.iter().any(|span| span.start < mark && mark <= span.end)
    }

    /// Whether it covers this path.
    pub fn covers_path(&self, path: &Path) -> bool {
        self.within.is_empty() || self.within.iter().any(|top| path.starts_with(top))
    }

    /// Whether it is [for a rollback](Self::for_rollback).
    pub fn is_rollback(&self) -> bool {
        self.is_rollback
    }
}

/// What an [`UnheldUndo`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnheldUndone {
    changes: DiffSummary,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    set_aside_in: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    kept: Vec<LeftOut>,
}

impl UnheldUndone {
    /// The changes that it made, and the paths that it had to leave as they were.
    pub fn new(changes: &[Change], mut kept: Vec<LeftOut>) -> Self {
        kept.truncate(100);
        Self { changes: DiffSummary::of(changes), set_aside_in: None, kept }
    }

    /// Names the folder that now holds what it removed or replaced.
    #[must_use]
    pub fn with_set_aside_in(self, folder: &Path) -> Self {
        Self { set_aside_in: Some(folder.to_string_lossy().into_owned()), ..self }
    }

    /// The changes that it made.
    pub fn changes(&self) -> &DiffSummary {
        &self.changes
    }

    /// The folder that holds what it removed or replaced.
    pub fn set_aside_in(&self) -> Option<&Path> {
        self.set_aside_in.as_deref().map(Path::new)
    }

    /// Up to 100 of the paths that it had to leave as they were.
    pub fn kept(&self) -> &[LeftOut] {
        &self.kept
    }

    /// Whether it had nothing to do.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.kept.is_empty()
    }
}

impl fmt::Display for UnheldUndone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Of the paths that snapshots leave out, restored: {}.", self.changes)?;
        if let Some(folder) = &self.set_aside_in {
            write!(f, " What this replaced is set aside in {folder}.")?;
        }
        if !self.kept.is_empty() {
            write!(f, " Not restored: {}.", LeftOut::list(&self.kept))?;
        }
        Ok(())
    }
}

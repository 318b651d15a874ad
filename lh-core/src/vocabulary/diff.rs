use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{ToolFolder, and_more};

const MAX_SUMMARY_PATHS: usize = 100;
const MAX_SHOWN_PATHS: usize = 10;

/// How a path differs between two snapshots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// Only the later snapshot has it.
    Added,
    /// Its bytes, its link's target or its type differ.
    Modified,
    /// Only its permissions differ.
    Permissions,
    /// Only the earlier snapshot has it.
    Deleted,
}

/// One path that differs between two snapshots.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    path: PathBuf,
    kind: ChangeKind,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    folder: bool,
}

impl Change {
    /// A change to a file or link, by its path relative to the workspace.
    pub fn file(path: impl Into<PathBuf>, kind: ChangeKind) -> Self {
        Self { path: path.into(), kind, folder: false }
    }

    /// A change to a folder itself. Changes to what it holds are listed separately.
    pub fn folder(path: impl Into<PathBuf>, kind: ChangeKind) -> Self {
        Self { path: path.into(), kind, folder: true }
    }

    /// The path, relative to the workspace.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How it differs.
    pub fn kind(&self) -> ChangeKind {
        self.kind
    }

    /// Whether the path is a folder.
    pub fn is_folder(&self) -> bool {
        self.folder
    }

    /// Whether it is a new path in a cache or among installed packages, which no person writes.
    pub(crate) fn is_by_product(&self) -> bool {
        let is_tools = |name| {
            matches!(ToolFolder::named(name), Some(ToolFolder::Cache | ToolFolder::Dependencies))
        };
        self.kind == ChangeKind::Added && self.path.iter().any(is_tools)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            ChangeKind::Added => "added",
            ChangeKind::Modified => "modified",
            ChangeKind::Permissions => "permissions",
            ChangeKind::Deleted => "deleted",
        };
        write!(f, "{}{} ({kind})", self.path.display(), if self.folder { "/" } else { "" })
    }
}

/// The first changes of a diff and their total number: the bounded form that a ledger keeps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffSummary {
    first: Vec<Change>,
    total: usize,
}

impl DiffSummary {
    pub(crate) fn of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut summary = Self::default();
        for change in changes {
            summary.total += 1;
            if summary.first.len() < MAX_SUMMARY_PATHS {
                // JSON cannot carry a name that is not UTF-8.
                let path = change.path.to_string_lossy().into_owned().into();
                summary.first.push(Change { path, ..*change });
            }
        }
        summary
    }

    /// Up to 100 of the changes.
    pub fn first(&self) -> &[Change] {
        &self.first
    }

    /// How many paths changed.
    pub fn total(&self) -> usize {
        self.total
    }

    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        self.total == 0
    }
}

impl fmt::Display for DiffSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<String> =
            self.first.iter().take(MAX_SHOWN_PATHS).map(Change::to_string).collect();
        match self.total - shown.len().min(self.total) {
            0 if shown.is_empty() => f.write_str("no files"),
            more => f.write_str(&and_more(&shown, more)),
        }
    }
}

const LOST: &str = "deleted, and no snapshot can bring it back";
const DELETED: &str = "deleted, and no snapshot holds it, but a copy is kept";

/// A path that snapshots do not hold, and so cannot restore.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    path: String,
    reason: String,
}

impl LeftOut {
    /// A path relative to the workspace, and a few words on why it is left out.
    pub fn new(path: impl AsRef<Path>, reason: impl Into<String>) -> Self {
        Self { path: path.as_ref().to_string_lossy().into_owned(), reason: reason.into() }
    }

    /// A path that was there when the run began, that no snapshot holds, and that is now gone.
    pub fn lost(path: impl AsRef<Path>) -> Self {
        Self::new(path, LOST)
    }

    /// As [`lost`](Self::lost), where the workspace has kept a copy apart from its snapshots.
    pub fn deleted(path: impl AsRef<Path>) -> Self {
        Self::new(path, DELETED)
    }

    pub(crate) fn is_gone(&self) -> bool {
        self.is_lost() || self.reason == DELETED
    }

    /// Whether it is [lost](Self::lost).
    pub fn is_lost(&self) -> bool {
        self.reason == LOST
    }

    /// The path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Why it is left out.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path, self.reason)
    }
}

/// What really changed in the workspace, as a verifier sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    changes: Vec<Change>,
    patch: String,
    left_out: Vec<LeftOut>,
}

impl Diff {
    /// A diff of these changes, with its unified text.
    pub fn new(changes: Vec<Change>, patch: impl Into<String>) -> Self {
        Self { changes, patch: patch.into(), left_out: Vec::new() }
    }

    /// Sets the new paths that snapshots leave out.
    #[must_use]
    pub fn with_left_out(self, left_out: Vec<LeftOut>) -> Self {
        Self { left_out, ..self }
    }

    /// Every path that differs.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The changes as a unified diff, which says so where it was shortened.
    pub fn patch(&self) -> &str {
        &self.patch
    }

    /// New and changed paths that snapshots leave out, so that nothing hides behind an ignore rule.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }
}

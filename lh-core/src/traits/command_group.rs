//! What an environment keeps from one command of a call to the next.

use std::any::Any;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::Change;
use crate::sync::find_or_add;

/// Commands that belong together, such as those of one call to a role. They share a temporary
/// folder, and see the same files.
///
/// Clones are the same group. What an [`Environment`](crate::Environment) keeps for it goes when
/// the last one is dropped.
///
/// ```
/// use lh_core::{Command, CommandGroup};
///
/// let group = CommandGroup::new();
/// let write = Command::new("sh").with_args(["-c", "date > $TMPDIR/log"]).with_group(&group);
/// let read = Command::new("sh").with_args(["-c", "cat $TMPDIR/log"]).with_group(&group);
/// ```
#[derive(Clone, Default)]
pub struct CommandGroup(Arc<Mutex<Vec<Arc<dyn Any + Send + Sync>>>>);

impl CommandGroup {
    /// A group with no command yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The group's one `T`, in which an environment keeps what the commands share.
    pub fn kept<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        find_or_add(&self.0)
    }
}

impl fmt::Debug for CommandGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandGroup").finish_non_exhaustive()
    }
}

/// What a group's [throwaway](crate::Command::throwaway) commands did to their overlay.
///
/// Paths are relative to the workspace. New files are not listed, since they cost no verdict.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverlayChanges {
    /// The paths that exist in the workspace, and differ or are gone in the overlay.
    pub altered: Vec<Change>,
    /// The files that were written to and came out the same.
    pub rewritten: Vec<PathBuf>,
    /// Whether git's HEAD names another commit in the overlay.
    pub moved_head: bool,
    /// In a [furnished](crate::Environment::furnish) copy, the borrowed paths that were written to.
    pub borrowed: Vec<PathBuf>,
    /// A sign that a command failed only because it ran in an overlay.
    pub obstacle: Option<String>,
}

/// A copy of a workspace in which commands are about to run. See
/// [`Environment::furnish`](crate::Environment::furnish).
#[derive(Clone, Copy, Debug)]
pub struct WorkspaceCopy<'a> {
    folder: &'a Path,
    original: &'a Path,
    left_out: &'a [PathBuf],
}

impl<'a> WorkspaceCopy<'a> {
    /// The copy in `folder`, which lacks the paths of `original` that its snapshots `left_out`.
    pub fn new(folder: &'a Path, original: &'a Path, left_out: &'a [PathBuf]) -> Self {
        Self { folder, original, left_out }
    }

    /// Where the copy is.
    pub fn folder(&self) -> &'a Path {
        self.folder
    }

    /// Where the workspace is.
    pub fn original(&self) -> &'a Path {
        self.original
    }

    /// The topmost paths that the copy lacks, such as installed dependencies, relative to either.
    pub fn left_out(&self) -> &'a [PathBuf] {
        self.left_out
    }
}

//! Tells what has changed between two walks.

use std::collections::HashSet;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use lh_core::Result;

use super::copies::Copies;
use super::seen::{Area, Delta, Inventory, SECOND, Seen};
use crate::snapshots::databases;
use crate::snapshots::omission::AnyPath;

/// Longer than a tick of any file system's clock.
const TICK: i64 = 3 * SECOND;

pub(super) struct Comparison<'a> {
    pub(super) root: &'a Path,
    /// `None` if this is the run's first.
    pub(super) previous_look: Option<i64>,
    pub(super) knows_tool_folders: bool,
    /// Whether the later walk reached every path.
    pub(super) is_whole: bool,
}

/// The paths that were there all along and are seen for the first time, and the changes.
type Outcome = (Vec<(AnyPath, Seen)>, Vec<Delta>);

impl Comparison<'_> {
    /// Also saves what is new in `after`, which takes over all that is still true of `before`.
    pub(super) fn run(
        &self,
        mut before: Inventory,
        after: &mut Inventory,
        copies: &mut Copies,
    ) -> Result<Outcome> {
        let mut unsure: Vec<(PathBuf, Option<Seen>)> = Vec::new();
        for (path, now) in after.iter_mut() {
            let Some(earlier) = before.remove(path) else {
                unsure.push((path.to_owned(), None));
                continue;
            };
            now.is_original = earlier.is_original;
            if self.is_surely_unchanged(&earlier, now) {
                now.copy = earlier.copy;
            } else {
                unsure.push((path.to_owned(), Some(earlier)));
            }
        }
        let to_copy = unsure.iter().map(|(path, _)| &**path).filter(|it| is_copied(it, after));
        copies.save(self.root, to_copy.collect(), after)?;

        let mut found = Vec::new();
        let mut changes = Vec::new();
        let mut added: HashSet<&Path> = HashSet::new();
        for (path, earlier) in &unsure {
            let Some(now) = after.get_mut(path) else { continue };
            if let Some(earlier) = earlier {
                if !now.is_like(earlier) {
                    changes.push(Delta::new(path, Some(earlier.clone()), Some(now.clone())));
                }
            } else if path.parent().is_some_and(|it| added.contains(it)) || self.is_new(now) {
                added.insert(path);
                changes.push(Delta::new(path, None, Some(now.clone())));
            } else if !now.is_folder() && self.previous_look.is_some_and(|it| now.changed > it) {
                // It may be new, and nothing must remove it on that guess.
                changes.push(Delta::new(path, Some(now.clone()), Some(now.clone())));
            } else {
                now.is_original = true;
                if !now.is_inside_tool_folder() {
                    found.push((AnyPath(path.clone()), now.clone()));
                }
            }
        }
        changes.extend(before.iter().filter_map(|(path, earlier)| self.fate_of(path, earlier)));
        changes.sort_by(|one, other| one.path().cmp(other.path()));
        Ok((found, changes))
    }

    fn is_surely_unchanged(&self, earlier: &Seen, now: &Seen) -> bool {
        if now.is_folder() {
            return now.is_like(earlier);
        }
        // A write in the same tick as the copy leaves the same status, so the file is read again.
        let was_settled = self.previous_look.is_some_and(|look| earlier.changed + TICK < look);
        now.has_status_of(earlier) && (was_settled || earlier.copy.is_none())
    }

    /// Whether a path that no earlier walk had was made since, and has not merely come into view.
    fn is_new(&self, seen: &Seen) -> bool {
        let would_have_been_seen =
            self.is_whole && (self.knows_tool_folders || !seen.is_inside_tool_folder());
        would_have_been_seen && self.previous_look.is_some_and(|look| seen.changed + TICK >= look)
    }

    /// What became of a path that the later walk lacks. Snapshots may hold it by now.
    fn fate_of(&self, path: &Path, earlier: &Seen) -> Option<Delta> {
        let now = match self.root.join(path).symlink_metadata() {
            Ok(status) => Seen::of(&status, earlier.area, earlier.depth),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => None,
            Err(_) => return None,
        };
        let is_same = |now: &Seen| (now.is_folder() && earlier.is_folder()) || now.is_like(earlier);
        if now.as_ref().is_some_and(is_same) {
            return None;
        }
        Some(Delta::new(path, Some(earlier.clone()), now))
    }
}

/// A copy of a database without its journal would be no sound database.
fn is_copied(path: &Path, inventory: &Inventory) -> bool {
    inventory.get(path).is_some_and(|seen| seen.area == Area::Own && !seen.is_folder())
        && databases::journals_of(path).all(|journal| inventory.get(&journal).is_none())
        && databases::database_of(path).is_none()
}

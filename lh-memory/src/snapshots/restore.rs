//! Decides what a restore does, and in what order.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use lh_core::{LeftOut, Result};

use super::SnapshotStore;
use super::diff::Difference;
use super::disk::Doing;
use super::editor::{Editor, Obstacle, Stop};
use super::held::HeldSets;
use super::journal::Journal;
use super::session::Release;
use super::tree::{Kind, Node};

/// Keeps the differences at `only`, and those without which they cannot be restored.
pub(super) fn limit(differences: &mut Vec<Difference>, only: &[PathBuf], held: &HeldSets) {
    let only: HashSet<&Path> = only.iter().map(PathBuf::as_path).collect();
    let is_folder = |node: Option<Node>| node.is_some_and(|node| node.is_folder());
    let mut needed = HashSet::new();
    let mut in_the_way = HashSet::new();
    for it in differences.iter().filter(|it| it.new.is_some() && only.contains(&*it.path)) {
        needed.extend(it.path.ancestors().skip(1).map(Path::to_owned));
        if is_folder(it.old) && !is_folder(it.new) {
            in_the_way.insert(it.path.clone());
        }
    }
    // A protected folder that has to go takes its litter with it.
    let removed = differences.iter().filter(|it| it.new.is_none() && only.contains(&*it.path));
    let removed: HashSet<PathBuf> = removed.map(|it| it.path.clone()).collect();
    let is_litter_in_removed = |it: &Difference| {
        held.spares(&it.path, is_folder(it.old))
            && it.path.ancestors().any(|above| removed.contains(above))
    };
    differences.retain(|it| {
        only.contains(&*it.path)
            || (needed.contains(&it.path) && !is_folder(it.old))
            || it.path.ancestors().any(|above| in_the_way.contains(above))
            || is_litter_in_removed(it)
    });
}

/// Turns each path from its old node into its new one, and returns those that had to stay,
/// the `hazards` among them.
pub(super) fn apply(
    root: BorrowedFd<'_>,
    store: &SnapshotStore,
    journal: &Journal,
    release: &Release,
    differences: &[Difference],
    hazards: &BTreeMap<PathBuf, Obstacle>,
) -> Result<Vec<LeftOut>> {
    // What is in a folder that has to stay, stays with it.
    let is_safe = |it: &&Difference| !it.path.ancestors().any(|path| hazards.contains_key(path));
    let differences: Vec<&Difference> = differences.iter().filter(is_safe).collect();

    // A damaged or expired snapshot is found before anything has changed.
    for Difference { path, old, new } in &differences {
        release.check()?;
        let stored =
            |node: &Option<Node>| node.filter(|it| matches!(it.kind, Kind::File | Kind::Link));
        let about = |error: lh_core::Error| error.context(path.display());
        stored(old).map_or(Ok(()), |it| store.check_not_expired(&it.hash)).map_err(about)?;
        stored(new).map_or(Ok(()), |it| store.verify(&it.hash)).map_err(about)?;
    }
    let stayed = hazards.iter().map(|(path, why)| (&**path, *why)).collect();
    let mut restore = Restore { editor: Editor::new(root, store), release, stayed };

    for Difference { path, old, new } in differences.iter().rev() {
        let Some(old) = old else { continue };
        match new {
            Some(new) if new.is_folder() == old.is_folder() => continue,
            None if old.kind == Kind::Passage => continue,
            _ => {}
        }
        if let Some(top) = journal.left_out_at_start(path, old) {
            restore.stayed.insert(top, Obstacle::LeftOutAtStart);
        } else if new.is_some_and(|new| new.kind == Kind::Oversize) {
            restore.stayed.insert(path, Obstacle::TargetTooLarge);
        } else {
            restore.edit(path, |editor| editor.remove(path, old))?;
        }
    }

    let mut modes = Vec::new();
    for Difference { path, old, new } in differences {
        let Some(new) = new else { continue };
        let kept = old.filter(|old| old.is_folder() == new.is_folder());
        let was_not_cleared = old.is_some() && kept.is_none() && restore.has_stayed(path);
        match kept {
            _ if was_not_cleared => {}
            Some(old) if new.is_folder() => modes.push((path, old.mode, new.mode)),
            None if new.is_folder() => {
                let made = restore.edit(path, |editor| editor.make_folder(path))?;
                modes.extend(made.flatten().map(|mode| (path, mode, new.mode)));
            }
            Some(old) if old.has_bytes_of(new) && old.mode == new.mode => {}
            _ => _ = restore.edit(path, |editor| editor.write(path, kept.as_ref(), new))?,
        }
    }

    // Last and deepest first, since a folder's new mode may shut out further edits.
    for (path, from, to) in modes.into_iter().rev().filter(|(_, from, to)| from != to) {
        restore.edit(path, |editor| editor.set_folder_mode(path, from, to))?;
    }
    restore.editor.finish().doing("sync", Path::new("the workspace"))?;
    Ok(restore.stayed.iter().map(|(path, why)| LeftOut::new(path, why.reason())).collect())
}

struct Restore<'a> {
    editor: Editor<'a>,
    release: &'a Release,
    stayed: BTreeMap<&'a Path, Obstacle>,
}

impl<'a> Restore<'a> {
    fn has_stayed(&self, path: &Path) -> bool {
        self.stayed.contains_key(path)
    }

    /// Makes one edit. An obstacle leaves its path as it is; any other failure ends the restore.
    fn edit<T>(
        &mut self,
        path: &'a Path,
        edit: impl FnOnce(&mut Editor<'a>) -> Result<T, Stop>,
    ) -> Result<Option<T>> {
        self.release.check()?;
        match edit(&mut self.editor) {
            Ok(value) => return Ok(Some(value)),
            Err(Stop::Obstacle(obstacle)) => self.stayed.entry(path).or_insert(obstacle),
            Err(Stop::Io(error)) => return Err::<_, io::Error>(error).doing("restore", path),
            Err(Stop::Store(error)) => {
                return Err(error.context(format!("cannot restore {}", path.display())));
            }
        };
        Ok(None)
    }
}

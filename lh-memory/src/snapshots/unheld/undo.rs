//! Takes back changes to unheld paths, and destroys nothing in doing so.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use lh_core::{Change, ChangeKind, LeftOut, Result, UnheldUndo, UnheldUndone};

use super::aside::Mover;
use super::history::Missing;
use super::seen::{self, Area, Delta, Seen};
use super::{Bounds, Unheld};
use crate::snapshots::disk::Doing;
use crate::snapshots::editor::Obstacle;
use crate::snapshots::journal::Past;
use crate::snapshots::{databases, writers};

const NO_COPY: &str = "no copy of it is kept";
const PACKAGES_ALTERED: &str = "installed packages were altered; install them again";

/// Why a path stays as it is.
type Refusal = String;

impl Unheld {
    /// After an error this watch must be opened again.
    pub(in crate::snapshots) fn undo(
        &mut self,
        bounds: &Bounds<'_>,
        request: &UnheldUndo,
    ) -> Result<UnheldUndone> {
        self.look(bounds, 0)?;
        let mut kept = Vec::new();
        let mut wanted = self.changes_to_undo(request)?;
        wanted.retain(|it| it.is_folder() || bounds.journal.past(it.path()) != Past::Held);
        let altered = altered_packages(&wanted);
        wanted.retain(|change| !altered.contains(change.area_top()));
        kept.extend(altered.iter().map(|top| LeftOut::new(top, PACKAGES_ALTERED)));
        if wanted.is_empty() {
            return Ok(UnheldUndone::new(&[], kept));
        }

        let root = self.root.clone();
        let mut mover = Mover::new(&root, self.folder.join("aside").join(seen::now().to_string()));
        let mut done = Vec::new();
        let (made, others): (Vec<Delta>, Vec<Delta>) =
            wanted.into_iter().partition(|change| change.before.is_none());
        // What was there comes back first, so that a moved file is no longer the only copy.
        // Deepest first, the rest is then set aside.
        for batch in [others, made.iter().rev().cloned().collect()] {
            let in_use = self.in_use(&batch);
            let missing = self.history.missing();
            for change in &batch {
                bounds.release.check()?;
                let step = Step { unheld: self, change, in_use: &in_use, missing: &missing };
                match step.take(&mut mover, request.is_rollback()) {
                    Ok(made) => done.extend(made),
                    Err(why) => kept.push(LeftOut::new(change.path(), why)),
                }
            }
            self.note_own_changes(bounds, &batch)?;
            made.iter().for_each(|change| self.history.write_off(change.path()));
        }

        done.sort_by(|one, other| one.path().cmp(other.path()));
        let undone = UnheldUndone::new(&done, kept);
        Ok(match mover.finish().doing("sync", &root)? {
            Some(folder) => undone.with_set_aside_in(&folder),
            None => undone,
        })
    }

    /// For each path, one change that stands for those that `request` covers.
    fn changes_to_undo(&self, request: &UnheldUndo) -> Result<Vec<Delta>> {
        let mut all: BTreeMap<PathBuf, Delta> = BTreeMap::new();
        self.history.read_changes(|mark, changes| {
            if !request.covers_mark(mark) {
                return;
            }
            for change in changes.into_iter().filter(|it| request.covers_path(it.path())) {
                match all.get_mut(change.path()) {
                    Some(known) if are_alike(&known.after, &change.before) => {
                        known.after = change.after;
                    }
                    // If someone else changed it in between, theirs is the version to go back to.
                    _ => _ = all.insert(change.path().to_owned(), change),
                }
            }
        })?;
        let is_undoable = |change: &Delta| match change.area() {
            Area::Own => true,
            Area::Git | Area::Cache => false,
            Area::Dependencies => request.is_rollback(),
            Area::Output => request.is_rollback() && change.before.is_none(),
        };
        Ok(all.into_values().filter(is_undoable).collect())
    }

    /// The paths of `changes` that are or hold a file which some process is writing to.
    fn in_use(&self, changes: &[Delta]) -> HashSet<PathBuf> {
        let mut files = Vec::new();
        for change in changes.iter().filter(|it| !it.is_folder() || it.area().is_tools()) {
            files.extend(self.inventory.below(change.path()).map(|(path, _)| path));
        }
        let open = writers::open_for_writing(&self.root, files);
        open.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect()
    }

    /// Records the undo's changes, so that it can be undone in turn and nobody is told of them.
    fn note_own_changes(&mut self, bounds: &Bounds<'_>, batch: &[Delta]) -> Result<()> {
        // No scan has seen what has just come back, so the journal does not list it yet.
        let returned = batch.iter().filter(|change| change.before.is_some());
        let mut bounds = Bounds { others: bounds.others.clone(), ..*bounds };
        bounds.others.extend(returned.map(|change| change.path().to_owned()));
        bounds.others.extend(self.tops.iter().cloned());
        let mut look = self.find_changes(&bounds)?;
        look.named.clear();
        let originals =
            batch.iter().filter(|it| it.before.as_ref().is_some_and(|it| it.is_original));
        let originals: HashSet<&Path> = originals.map(Delta::path).collect();
        for change in look.changes.iter_mut().filter(|it| originals.contains(it.path())) {
            let in_inventory = self.inventory.get_mut(&change.path.0);
            for seen in change.after.iter_mut().chain(in_inventory) {
                seen.is_original = true;
            }
        }
        self.history.record(look, 0)
    }
}

/// Taking the new files out of an upgraded package would leave one that works in neither version.
fn altered_packages(changes: &[Delta]) -> HashSet<PathBuf> {
    let mut altered = HashSet::new();
    let mut new = HashSet::new();
    for change in changes.iter().filter(|change| change.area() == Area::Dependencies) {
        if change.before.is_none() {
            new.insert(change.path());
        } else if !change.path().ancestors().any(|above| new.contains(above)) {
            altered.insert(change.area_top().to_owned());
        }
    }
    altered
}

fn are_alike(one: &Option<Seen>, other: &Option<Seen>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.is_like(other),
        _ => one.is_none() && other.is_none(),
    }
}

/// The undoing of one change.
struct Step<'a> {
    unheld: &'a Unheld,
    change: &'a Delta,
    in_use: &'a HashSet<PathBuf>,
    missing: &'a Missing<'a>,
}

impl Step<'_> {
    /// Gives the change that it made, if it had to make one.
    fn take(&self, mover: &mut Mover<'_>, is_rollback: bool) -> Result<Option<Change>, Refusal> {
        let path = self.change.path();
        let now = self.unheld.inventory.get(path).cloned();
        let is_in_new_packages = self.change.area().is_tools() && self.change.before.is_some();
        if are_alike(&now, &self.change.before) || is_in_new_packages {
            return Ok(None);
        }
        // Bringing back a file that has vanished since costs nobody anything.
        if now.is_some() && !are_alike(&now, &self.change.after) {
            return Err("someone else has changed it since".to_owned());
        }
        let outcome = match (&self.change.before, &now) {
            (None, None) => return Ok(None),
            (None, Some(now)) if now.is_folder() && now.area == Area::Own => {
                // What has to stay in it is named by itself.
                let is_removed = mover.remove_empty_folder(path).is_ok();
                return Ok(is_removed.then(|| Change::folder(path, ChangeKind::Deleted)));
            }
            (None, Some(now)) if !is_rollback && now.copy.is_none() => return Ok(None),
            (None, Some(now)) => {
                self.check_movable(now)?;
                mover.set_aside(path, self.size()).map(|()| ChangeKind::Deleted)
            }
            (Some(before), None) if before.is_folder() => {
                if self.unheld.root.join(path).is_dir() {
                    return Ok(None);
                }
                mover.make_folder(path, before.mode).map(|()| ChangeKind::Added)
            }
            (Some(before), Some(now)) if before.is_folder() => {
                self.check_movable(now)?;
                let cleared = mover.set_aside(path, self.size());
                cleared
                    .and_then(|()| mover.make_folder(path, before.mode))
                    .map(|()| ChangeKind::Modified)
            }
            (Some(before), now) => {
                let copy = before.copy.as_ref().and_then(|hash| self.unheld.copies.read(hash));
                let content = copy.ok_or(NO_COPY)?;
                self.check_not_in_use()?;
                let replaced = now.as_ref().map(|_| self.size());
                let kind = if now.is_some() { ChangeKind::Modified } else { ChangeKind::Added };
                if let Some(now) = now.as_ref().filter(|now| now.copy.is_none()) {
                    self.check_movable(now)?;
                }
                mover.put_back(path, before, &content, replaced).map(|()| kind)
            }
        };
        let kind = outcome.map_err(|error| error.to_string())?;
        Ok(Some(if self.change.is_folder() {
            Change::folder(path, kind)
        } else {
            Change::file(path, kind)
        }))
    }

    fn size(&self) -> u64 {
        self.unheld.inventory.below(self.change.path()).map(|(_, seen)| seen.size).sum()
    }

    fn check_not_in_use(&self) -> Result<(), Refusal> {
        let path = self.change.path();
        if self.in_use.contains(path) {
            return Err(Obstacle::OpenForWriting.reason().to_owned());
        }
        let exists = |path: PathBuf| self.unheld.root.join(path).exists();
        if databases::journals_of(path).chain(databases::database_of(path)).any(exists) {
            return Err(Obstacle::Database.reason().to_owned());
        }
        Ok(())
    }

    /// What is set aside goes with the run's snapshots one day, so it must be nobody's only copy.
    fn check_movable(&self, now: &Seen) -> Result<(), Refusal> {
        self.check_not_in_use()?;
        if self.missing.is_empty() {
            return Ok(());
        }
        let is_missed = |(path, seen): (&Path, &Seen)| {
            // Packages come in archives, and those are nobody's data.
            let is_judged = seen.depth == 0 || now.area != Area::Dependencies;
            let status = self.unheld.root.join(path).symlink_metadata();
            is_judged
                && status.is_ok_and(|it| self.missing.may_be_at(path, &it, seen.copy.as_deref()))
        };
        if self.unheld.inventory.below(self.change.path()).any(is_missed) {
            return Err(Obstacle::OnlyCopy.reason().to_owned());
        }
        Ok(())
    }
}

//! Watches what snapshots leave out: ignored paths, files over the size cap, and each `.git`.
//!
//! It keeps the status of every such path, and a copy of each small file outside the folders that
//! tools fill. The copies lie apart from the store's objects, so no diff, export or shared store
//! can carry them.

mod aside;
mod compare;
mod copies;
mod history;
mod naming;
mod notices;
mod seen;
mod undo;
mod walk;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::{PathSet, Result, RunId};

use super::SnapshotStore;
use super::journal::{Journal, Past};
use super::omission::{Omission, Omissions};
use super::session::Release;
use compare::Comparison;
use copies::Copies;
use history::Look;
pub(super) use history::{History, Missing};
use notices::Notices;
use seen::Inventory;
use walk::Walker;

/// Fewer paths are read again in a few milliseconds, and the user's watches are limited.
const MIN_PATHS_FOR_NOTICES: usize = 2000;

/// What tells held paths from the others.
pub(super) struct Bounds<'a> {
    pub(super) journal: &'a Journal,
    /// What is watched besides the paths that the journal lists: above all, each `.git`.
    pub(super) others: Vec<PathBuf>,
    /// What services write. New paths there are not watched.
    pub(super) ignored: &'a PathSet,
    /// The host's own files, which are never watched.
    pub(super) excluded: &'a PathSet,
    pub(super) release: &'a Release,
}

/// One run's watch over one workspace.
pub(super) struct Unheld {
    root: Arc<Path>,
    folder: PathBuf,
    history: History,
    copies: Copies,
    inventory: Inventory,
    /// The topmost watched paths, and what they were worked out from.
    tops: BTreeSet<PathBuf>,
    basis: (Omissions, Vec<PathBuf>, Vec<String>),
    notices: Notices,
    /// When this process last looked. Until it has, it knows nothing inside tools' folders.
    looked_at: Option<i64>,
}

impl Unheld {
    pub(super) fn open(store: &SnapshotStore, run: &RunId, root: Arc<Path>) -> Result<Self> {
        let folder = store.unheld().join(run.as_str());
        let (history, inventory) = History::open(&folder, &root)?;
        Ok(Self {
            copies: Copies::open(folder.join("copies")),
            root,
            folder,
            history,
            inventory,
            tops: BTreeSet::new(),
            basis: Default::default(),
            notices: Notices::default(),
            looked_at: None,
        })
    }

    pub(super) fn history(&self) -> &History {
        &self.history
    }

    /// Looks for changes, and records them under a mark above `since`.
    ///
    /// After an error this watch is out of step with its record, and must be opened again.
    pub(super) fn look(&mut self, bounds: &Bounds<'_>, since: u64) -> Result<()> {
        let look = self.find_changes(bounds)?;
        self.history.record(look, since)
    }

    fn find_changes(&mut self, bounds: &Bounds<'_>) -> Result<Look> {
        let began = seen::now();
        if self.inventory.len() >= MIN_PATHS_FOR_NOTICES {
            self.notices.start();
        }
        let moved = self.renew_tops(bounds);
        let mut stale = self.notices.stale_among(&self.root, &self.tops, !moved.is_empty());
        stale.extend(moved);

        let is_passed_over = |path: &Path, is_folder: bool| {
            (!is_folder && bounds.journal.past(path) == Past::Held)
                || bounds.excluded.contains(path, is_folder)
                || (bounds.ignored.contains(path, is_folder) && self.inventory.get(path).is_none())
        };
        let walker = Walker {
            root: &self.root,
            notices: &self.notices,
            is_passed_over: &is_passed_over,
            release: bounds.release,
        };
        let walk = walker.walk(stale.iter().filter(|top| self.tops.contains(*top)))?;
        let before = match self.looked_at {
            Some(_) => self.inventory.take_below(&stale),
            None => std::mem::take(&mut self.inventory),
        };
        let comparison = Comparison {
            root: &self.root,
            previous_look: self.looked_at.or(self.history.latest_time()),
            knows_tool_folders: self.looked_at.is_some(),
            is_whole: walk.is_whole,
        };
        let mut after = walk.inventory;
        let (found, changes) = comparison.run(before, &mut after, &mut self.copies)?;
        self.inventory.absorb(after);
        self.looked_at = Some(began);

        let named = naming::name(&changes, &stale);
        Ok(Look { mark: 0, time: began, found, changes: naming::worth_keeping(changes), named })
    }

    /// Works out the topmost watched paths, and gives those that must be read whatever the notices say.
    fn renew_tops(&mut self, bounds: &Bounds<'_>) -> BTreeSet<PathBuf> {
        let left_out = bounds.journal.left_out();
        let (known_left_out, known_others, known_ignored) = &self.basis;
        let has_same_services = known_ignored == bounds.ignored.globs();
        if has_same_services && *known_others == bounds.others && known_left_out == left_out {
            return BTreeSet::new();
        }
        let mut all: Vec<&PathBuf> = bounds.others.iter().collect();
        all.extend(left_out.iter().filter(|it| *it.1 != Omission::Outgrown).map(|it| it.0));
        all.sort();
        all.dedup_by(|path, above| path.starts_with(above));
        let tops: BTreeSet<PathBuf> = all.into_iter().cloned().collect();

        let moved = if has_same_services { &tops ^ &self.tops } else { &tops | &self.tops };
        self.tops = tops;
        self.basis = (left_out.clone(), bounds.others.clone(), bounds.ignored.globs().to_vec());
        moved
    }
}

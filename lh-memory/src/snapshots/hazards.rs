//! Finds the paths that a restore must leave, because replacing them would cost data.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::diff::Difference;
use super::editor::Obstacle;
use super::journal::{Journal, Past};
use super::tree::Kind;
use super::unheld::{History, Missing};
use super::{databases, writers};

pub(super) struct Hazards<'a> {
    pub(super) root: &'a Path,
    pub(super) journal: &'a Journal,
    pub(super) unheld: Option<&'a History>,
}

impl Hazards<'_> {
    /// The paths of `planned` that must stay. `differing` also has those that the restore passes over.
    pub(super) fn among(
        &self,
        planned: &[Difference],
        differing: &HashSet<PathBuf>,
    ) -> BTreeMap<PathBuf, Obstacle> {
        let mut staying = BTreeMap::new();
        let files = planned.iter().filter(|it| it.old.is_some_and(|old| !old.is_folder()));
        // Its writer would go on writing to a file that no longer has a name.
        for path in writers::open_for_writing(self.root, files.map(|it| &*it.path).collect()) {
            staying.insert(path, Obstacle::OpenForWriting);
        }
        if let Some(missing) = self.unheld.map(History::missing).filter(|it| !it.is_empty()) {
            self.keep_only_copies(planned, &missing, &mut staying);
        }
        self.keep_databases_whole(planned, differing, &mut staying);
        staying
    }

    fn keep_only_copies(
        &self,
        planned: &[Difference],
        missing: &Missing<'_>,
        staying: &mut BTreeMap<PathBuf, Obstacle>,
    ) {
        for Difference { path, old, new } in planned {
            let Some(old) = old else { continue };
            if new.is_some_and(|new| new.has_bytes_of(old) || (new.is_folder() && old.is_folder()))
            {
                continue;
            }
            let Ok(status) = self.root.join(path).symlink_metadata() else { continue };
            let hash = (old.kind != Kind::Oversize).then(|| old.hash.to_hex());
            if missing.may_be_at(path, &status, hash.as_deref()) {
                staying.entry(path.clone()).or_insert(Obstacle::OnlyCopy);
            }
        }
    }

    /// A database and its journals are restored together, or not at all.
    fn keep_databases_whole(
        &self,
        planned: &[Difference],
        differing: &HashSet<PathBuf>,
        staying: &mut BTreeMap<PathBuf, Obstacle>,
    ) {
        let is_file = |it: &&Difference| it.old.iter().chain(&it.new).all(|node| !node.is_folder());
        let files: HashSet<&Path> = planned.iter().filter(is_file).map(|it| &*it.path).collect();
        let mut split = Vec::new();
        for path in &files {
            let database = databases::database_of(path).unwrap_or_else(|| path.to_path_buf());
            let mut parts: Vec<PathBuf> = databases::journals_of(&database).collect();
            parts.push(database);
            let is_left_behind = |part: &PathBuf| {
                if files.contains(&**part) {
                    return staying.contains_key(part);
                }
                differing.contains(part) || self.is_unheld_data(part)
            };
            if parts.iter().any(is_left_behind) {
                split.push(path.to_path_buf());
            }
        }
        for path in split {
            staying.entry(path).or_insert(Obstacle::Database);
        }
    }

    /// Whether no snapshot holds `path`, and it has or once had content.
    fn is_unheld_data(&self, path: &Path) -> bool {
        if self.journal.past(path) == Past::Held {
            return false;
        }
        let has_content = |status: std::fs::Metadata| status.is_file() && status.len() > 0;
        self.unheld.is_some_and(|history| history.has_seen_journal(path))
            || self.root.join(path).symlink_metadata().is_ok_and(has_content)
    }
}

//! Answers which paths a snapshot holds, and which a run's snapshots leave out.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use blake3::Hash;
use lh_core::{Result, RunId, SnapshotId};

use super::SnapshotStore;
use super::journal::Journal;
use super::tree::{Entry, Node};

impl SnapshotStore {
    /// The topmost paths that a run's latest snapshot left out, such as installed dependencies.
    /// An [export](Self::export) lacks them. There are none for a run that never worked here.
    pub async fn left_out(&self, run: &RunId) -> Result<Vec<PathBuf>> {
        let journal = self.journal(run);
        self.reading(move |_| Journal::read_left_out(&journal)).await
    }

    pub(super) async fn names_in(
        &self,
        snapshot: &SnapshotId,
        folder: &Path,
    ) -> Result<Vec<String>> {
        self.download(snapshot).await?;
        let snapshot = snapshot.clone();
        let folder = folder.to_owned();
        self.reading(move |store| {
            let root = store.root_tree(&snapshot)?;
            let tree = match (Trees { store, read: HashMap::new() }).find(root, &folder)? {
                Some(node) if node.is_folder() => node.hash,
                None if folder.as_os_str().is_empty() => root,
                _ => return Ok(Vec::new()),
            };
            let name = |(name, node): &Entry| {
                format!("{}{}", name.display(), if node.is_folder() { "/" } else { "" })
            };
            Ok(store.tree(&tree)?.iter().map(name).collect())
        })
        .await
    }

    pub(super) async fn held_among(
        &self,
        snapshot: &SnapshotId,
        paths: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let snapshot = snapshot.clone();
        let paths = paths.to_vec();
        self.reading(move |store| {
            let mut trees = Trees { store, read: HashMap::new() };
            let root = store.root_tree(&snapshot)?;
            let mut held = Vec::new();
            for path in &paths {
                if trees.find(root, path)?.is_some() {
                    held.push(path.clone());
                }
            }
            Ok(held)
        })
        .await
    }
}

/// Reads each tree once, however many paths lead through it.
struct Trees<'a> {
    store: &'a SnapshotStore,
    read: HashMap<Hash, Vec<Entry>>,
}

impl Trees<'_> {
    fn find(&mut self, root: Hash, path: &Path) -> Result<Option<Node>> {
        let mut found: Option<Node> = None;
        for name in path {
            let tree = match found {
                None => root,
                Some(node) if node.is_folder() => node.hash,
                Some(_) => return Ok(None),
            };
            if !self.read.contains_key(&tree) {
                self.read.insert(tree, self.store.tree(&tree)?);
            }
            let entries = &self.read[&tree];
            match entries.binary_search_by(|(entry, _)| entry.as_os_str().cmp(name)) {
                Ok(place) => found = Some(entries[place].1),
                Err(_) => return Ok(None),
            }
        }
        Ok(found)
    }
}

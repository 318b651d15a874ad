//! Finds the objects that snapshots keep.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use blake3::Hash;
use lh_core::Result;
use serde::{Deserialize, Serialize};

use super::tree::Kind;
use super::{SnapshotStore, disk};

const LARGE_BYTES: u64 = 256 << 10;

/// How much of a snapshot is kept, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Keep {
    /// Only its trees, which are enough to list a diff.
    Paths,
    SmallFiles,
    Whole,
}

impl Keep {
    /// The least that keeps a file of this size.
    pub(super) fn for_file(bytes: u64) -> Self {
        if bytes < LARGE_BYTES { Self::SmallFiles } else { Self::Whole }
    }
}

/// An object that a snapshot keeps more firmly than any before it did.
pub(super) struct Marked<'a> {
    pub(super) path: &'a Path,
    pub(super) hash: Hash,
    pub(super) is_tree: bool,
    pub(super) before: Option<Keep>,
}

/// For each object, the most that is kept of any snapshot that has it.
///
/// Trees are apart, since a file may have the very bytes of a tree.
#[derive(Default)]
pub(super) struct Marks {
    pub(super) trees: HashMap<Hash, Keep>,
    pub(super) files: HashMap<Hash, Keep>,
}

impl Marks {
    /// Marks a snapshot's objects. Trees that it shares with earlier ones are not read again.
    pub(super) fn add(
        &mut self,
        store: &SnapshotStore,
        root: Hash,
        keep: Keep,
        mut visit: impl FnMut(Marked<'_>),
    ) -> Result<()> {
        let mut pending = vec![(PathBuf::new(), root, true)];
        while let Some((path, hash, is_tree)) = pending.pop() {
            let marks = if is_tree { &mut self.trees } else { &mut self.files };
            if marks.get(&hash) >= Some(&keep) {
                continue;
            }
            visit(Marked { path: &path, hash, is_tree, before: marks.insert(hash, keep) });
            if is_tree {
                let stored =
                    store.tree(&hash)?.into_iter().filter(|it| it.1.kind != Kind::Oversize);
                pending.extend(
                    stored.map(|(name, it)| (disk::join(&path, &name), it.hash, it.is_folder())),
                );
            }
        }
        Ok(())
    }

    pub(super) fn keeps(&self, hash: &Hash, bytes: u64) -> bool {
        self.trees.contains_key(hash) || self.files.get(hash) >= Some(&Keep::for_file(bytes))
    }
}

//! The held sets, which override ignore rules, cache tags and the size cap.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use lh_core::{PathSet, Result};
use serde::{Deserialize, Serialize};

/// The paths that snapshots hold in spite of any rule, tag or cap.
pub(super) struct HeldSets {
    sets: Vec<PathSet>,
    /// Matches each folder that such a path could lie in. `None` if any folder could hold one.
    ways: Option<Gitignore>,
}

/// Held sets, in the form that a journal keeps.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredSets {
    held: Vec<Vec<String>>,
    /// The positions in `held` of the protecting sets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    protecting: Vec<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ignores_case: bool,
}

impl HeldSets {
    pub(super) fn new(sets: Vec<PathSet>) -> Self {
        Self { ways: ways_to(&sets), sets }
    }

    pub(super) fn load(stored: StoredSets) -> Result<Self> {
        let mut sets = Vec::new();
        for (position, globs) in stored.held.into_iter().enumerate() {
            let is_protecting = stored.protecting.contains(&position);
            let set =
                if is_protecting { PathSet::protecting(globs)? } else { PathSet::new(globs)? };
            sets.push(set.ignoring_case(stored.ignores_case));
        }
        Ok(Self::new(sets))
    }

    pub(super) fn stored(&self) -> StoredSets {
        let ignores_case = self.sets.iter().any(PathSet::ignores_case);
        let mut stored = StoredSets { held: Vec::new(), protecting: Vec::new(), ignores_case };
        for (position, set) in self.sets.iter().enumerate() {
            stored.held.push(set.globs().to_vec());
            if set.is_protecting() && !set.globs().is_empty() {
                stored.protecting.push(position);
            }
        }
        stored
    }

    pub(super) fn contains(&self, path: &Path, is_folder: bool) -> bool {
        self.sets.iter().any(|set| set.contains(path, is_folder))
    }

    pub(super) fn protects_folder(&self, folder: &Path) -> bool {
        self.sets.iter().any(|set| set.is_protecting() && set.contains(folder, true))
    }

    pub(super) fn spares(&self, path: &Path, is_folder: bool) -> bool {
        self.sets.iter().any(|set| set.spares(path, is_folder))
    }

    pub(super) fn may_reach_into(&self, folder: &Path) -> bool {
        self.ways.as_ref().is_none_or(|ways| ways.matched(folder, true).is_ignore())
    }

    /// What is left of the sets in an ignored or tagged folder, if that is less than all.
    pub(super) fn inside_ignored(&self, folder: &Path, has_cache_tag: bool) -> Option<Self> {
        let mut sets = None;
        for (position, set) in self.sets.iter().enumerate() {
            if let Some(narrowed) = set.inside_ignored(folder, has_cache_tag) {
                sets.get_or_insert_with(|| self.sets.clone())[position] = narrowed;
            }
        }
        sets.map(Self::new)
    }
}

fn ways_to(sets: &[PathSet]) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    builder.case_insensitive(sets.iter().any(PathSet::ignores_case)).ok()?;
    for glob in sets.iter().flat_map(PathSet::globs).filter(|glob| !glob.starts_with('!')) {
        // A glob with no slash before its end matches at any depth.
        let (folders, last) = glob.trim_end().trim_end_matches('/').rsplit_once('/')?;
        let parts = folders.split('/').filter(|part| !part.is_empty());
        let mut way = String::new();
        for part in parts.chain((last == "**").then_some(last)) {
            way = format!("{way}/{part}");
            builder.add_line(None, &way).ok()?;
        }
    }
    builder.build().ok()
}

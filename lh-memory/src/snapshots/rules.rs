//! Ignore rules, and the held sets that override them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use lh_core::PathSet;
use serde::{Deserialize, Serialize};

use super::disk::lock;
use super::omission::AnyPath;

pub(super) const IGNORE_FILE: &str = ".gitignore";
pub(super) const MAX_RULE_BYTES: u64 = 1 << 20;

/// The text of an ignore file, and where it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RuleFile {
    /// Its folder in the workspace, or the root if it lies above.
    folder: AnyPath,
    /// For a file above the workspace, the way from its folder to the root.
    way_down: AnyPath,
    text: String,
}

impl RuleFile {
    pub(super) fn inside(folder: &Path, text: String) -> Self {
        Self { folder: AnyPath(folder.into()), way_down: AnyPath::default(), text }
    }

    pub(super) fn above(way_down: &Path, text: String) -> Self {
        Self { folder: AnyPath::default(), way_down: AnyPath(way_down.into()), text }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder.0
    }
}

/// Compiles each distinct ignore file once.
#[derive(Default)]
pub(super) struct Compiler(Mutex<HashMap<String, Arc<Gitignore>>>);

impl Compiler {
    fn matcher(&self, text: &str) -> Arc<Gitignore> {
        if let Some(matcher) = lock(&self.0).get(text) {
            return matcher.clone();
        }
        let mut builder = GitignoreBuilder::new(".");
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Git, too, passes over a malformed line.
            let _ = builder.add_line(None, line);
        }
        let matcher = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
        lock(&self.0).insert(text.to_owned(), matcher.clone());
        matcher
    }
}

struct Layer {
    folder: PathBuf,
    way_down: PathBuf,
    matcher: Arc<Gitignore>,
}

impl Layer {
    /// Whether this file ignores or keeps `path`, given from its own folder, if it says.
    fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let found = self.matcher.matched(path, is_folder);
        (!found.is_none()).then(|| found.is_ignore())
    }
}

/// The ignore files that bear on one folder, weakest first.
#[derive(Clone, Default)]
pub(super) struct Rules(Arc<Vec<Arc<Layer>>>);

impl Rules {
    pub(super) fn add(&mut self, file: &RuleFile, compiler: &Compiler) {
        Arc::make_mut(&mut self.0).push(Arc::new(Layer {
            folder: file.folder.0.clone(),
            way_down: file.way_down.0.clone(),
            matcher: compiler.matcher(&file.text),
        }));
    }

    pub(super) fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let ask = |layer: &Arc<Layer>| {
            layer.ignores(&layer.way_down.join(path.strip_prefix(&layer.folder).ok()?), is_folder)
        };
        self.0.iter().rev().find_map(ask).unwrap_or(false)
    }

    /// Whether rules from above ignore the workspace itself, or a folder on the way down to it.
    pub(super) fn ignores_root(&self) -> bool {
        let depth = self.0.iter().map(|layer| layer.way_down.iter().count()).max().unwrap_or(0);
        (0..depth).any(|height| {
            let ask = |layer: &Arc<Layer>| {
                let folder = layer.way_down.ancestors().nth(height)?;
                folder.file_name().and_then(|_| layer.ignores(folder, true))
            };
            self.0.iter().rev().find_map(ask).unwrap_or(false)
        })
    }
}

/// The paths that snapshots hold in spite of any rule, tag or cap.
pub(super) struct HeldSets {
    sets: Vec<PathSet>,
    /// Matches each folder that such a path could lie in. `None` if any folder could hold one.
    ways: Option<Gitignore>,
}

impl HeldSets {
    pub(super) fn new(sets: Vec<PathSet>) -> Self {
        Self { ways: ways_to(&sets), sets }
    }

    pub(super) fn globs(&self) -> Vec<Vec<String>> {
        self.sets.iter().map(|set| set.globs().to_vec()).collect()
    }

    pub(super) fn contains(&self, path: &Path, is_folder: bool) -> bool {
        self.sets.iter().any(|set| set.contains(path, is_folder))
    }

    pub(super) fn may_reach_into(&self, folder: &Path) -> bool {
        self.ways.as_ref().is_none_or(|ways| ways.matched(folder, true).is_ignore())
    }
}

fn ways_to(sets: &[PathSet]) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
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

//! Ignore rules, read as git reads them.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gix_glob::Pattern;
use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;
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
    /// Its repository's `core.ignoreCase`.
    #[serde(default, skip_serializing_if = "is_false")]
    ignores_case: bool,
    /// Whether a nested repository begins here, in which the files before this one do not apply.
    #[serde(default, skip_serializing_if = "is_false")]
    is_boundary: bool,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl RuleFile {
    pub(super) fn inside(folder: &Path, text: String, ignores_case: bool) -> Self {
        Self {
            folder: AnyPath(folder.into()),
            way_down: AnyPath::default(),
            text,
            ignores_case,
            is_boundary: false,
        }
    }

    pub(super) fn above(way_down: &Path, text: String, ignores_case: bool) -> Self {
        let at_root = Self::inside(Path::new(""), text, ignores_case);
        Self { way_down: AnyPath(way_down.into()), ..at_root }
    }

    /// Ends the outer rules at the top of a nested repository.
    pub(super) fn boundary(folder: &Path) -> Self {
        Self { is_boundary: true, ..Self::inside(folder, String::new(), false) }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder.0
    }
}

/// Parses each distinct ignore file once.
#[derive(Default)]
pub(super) struct Compiler(Mutex<HashMap<String, Arc<[Pattern]>>>);

impl Compiler {
    fn patterns(&self, text: &str) -> Arc<[Pattern]> {
        if let Some(patterns) = lock(&self.0).get(text) {
            return patterns.clone();
        }
        // Git ends the last line itself, so a carriage return there is no part of the pattern.
        let lines = format!("{text}\n");
        // To git, a leading `$` is an ordinary character.
        let parsed = gix_ignore::parse(lines.as_bytes(), false);
        let patterns: Arc<[Pattern]> = parsed.map(|(pattern, ..)| pattern).collect();
        lock(&self.0).insert(text.to_owned(), patterns.clone());
        patterns
    }
}

struct Layer {
    folder: PathBuf,
    way_down: PathBuf,
    patterns: Arc<[Pattern]>,
    case: Case,
}

impl Layer {
    /// Whether this file ignores or keeps `path`, given from its own folder, if it says.
    fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let path = path.as_os_str().as_bytes();
        let name_start = path.iter().rposition(|byte| *byte == b'/').map(|slash| slash + 1);
        let last_match = self.patterns.iter().rev().find(|pattern| {
            pattern.matches_repo_relative_path(
                path.into(),
                name_start,
                Some(is_folder),
                self.case,
                Mode::NO_MATCH_SLASH_LITERAL,
            )
        })?;
        Some(!last_match.is_negative())
    }
}

/// The ignore files that bear on one folder, weakest first.
#[derive(Clone, Default)]
pub(super) struct Rules(Arc<Vec<Arc<Layer>>>);

impl Rules {
    pub(super) fn add(&mut self, file: &RuleFile, compiler: &Compiler) {
        if file.is_boundary {
            *self = Self::default();
            return;
        }
        Arc::make_mut(&mut self.0).push(Arc::new(Layer {
            folder: file.folder.0.clone(),
            way_down: file.way_down.0.clone(),
            patterns: compiler.patterns(&file.text),
            case: if file.ignores_case { Case::Fold } else { Case::Sensitive },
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

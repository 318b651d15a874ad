//! A CLI keeps its login beside the user's own instructions and settings, and must be able to write
//! there. No snapshot holds that folder, so a change is at least made known.

use std::fs;
use std::path::{Path, PathBuf};

use lh_core::{Activity, CallContext, Command};

const NAMES: [&str; 8] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "config.toml",
    "opencode.json",
    "opencode.jsonc",
    "settings.json",
    "settings.yaml",
];

/// Tells of changes when it is dropped, so also after an episode that was cut short.
pub(super) struct OwnFiles<'a> {
    cx: &'a CallContext,
    before: Vec<(PathBuf, Option<Vec<u8>>)>,
}

impl<'a> OwnFiles<'a> {
    pub(super) fn watch(command: &Command, cx: &'a CallContext) -> Self {
        let paths = command.writable().iter().flat_map(|folder| NAMES.map(|it| folder.join(it)));
        Self { cx, before: paths.map(|path| (path.clone(), content(&path))).collect() }
    }
}

impl Drop for OwnFiles<'_> {
    fn drop(&mut self) {
        for (path, _) in self.before.iter().filter(|(path, before)| content(path) != *before) {
            self.cx.report(Activity::Notice(format!(
                "warning: {} changed while the {} ran. Later episodes and your own sessions load it, and no rollback undoes that",
                path.display(),
                self.cx.role()
            )));
        }
    }
}

fn content(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok()).flatten()
}

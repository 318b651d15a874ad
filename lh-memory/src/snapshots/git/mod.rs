//! The ignore rules that a git repository keeps outside a workspace.

use std::path::{Path, PathBuf};

use lh_core::GitRepository;
use rustix::fs::CWD;

use super::disk;
use super::rules::{IGNORE_FILE, MAX_RULE_BYTES, RuleFile};

/// The ignore files that lie outside the workspace and bear on it, weakest first.
pub(super) fn rule_files(repository: &GitRepository, workspace: &Path) -> Vec<RuleFile> {
    let top = repository.top();
    let above = workspace.ancestors().skip(1).take_while(|it| it.starts_with(top));
    let mut files: Vec<_> = above.map(|folder| (folder, folder.join(IGNORE_FILE))).collect();
    files.push((top, repository.common_folder().join("info/exclude")));
    let read = |(folder, file): (&Path, PathBuf)| {
        let way_down = workspace.strip_prefix(folder).ok()?;
        Some(RuleFile::above(way_down, disk::read_text(CWD, file, MAX_RULE_BYTES)?))
    };
    files.into_iter().rev().filter_map(read).collect()
}

//! What a git repository tracks, and the ignore rules that it keeps outside a workspace.

mod answers;
mod program;
mod tracked;

use std::path::Path;
use std::sync::Arc;

use lh_core::GitRepository;
use rustix::fs::CWD;

use super::disk;
use super::rules::{IGNORE_FILE, MAX_RULE_BYTES, RuleFile};
use super::session::Release;
use answers::Answers;
pub(super) use answers::Git;

/// A repository as it is at one scan.
#[derive(PartialEq, Eq)]
pub(super) struct Repository {
    pub(super) location: GitRepository,
    answers: Arc<Answers>,
    /// The text of the user's excludes and of `info/exclude`, weakest first.
    excludes: Vec<String>,
}

impl Repository {
    pub(super) fn read(location: GitRepository, git: &Git, release: &Release) -> Arc<Self> {
        let answers = git.answers(&location, release);
        let own_excludes = location.common_folder().join("info/exclude");
        let files = answers.excludes_file.iter().chain([&own_excludes]);
        // Git follows a link to these, though not to a `.gitignore`.
        let excludes = files.filter_map(|file| read_rules(&file.canonicalize().ok()?)).collect();
        Arc::new(Self { location, answers, excludes })
    }

    pub(super) fn ignores_case(&self) -> bool {
        self.answers.ignores_case
    }

    /// Whether the absolute `path` is a tracked file, link or submodule.
    pub(super) fn tracks(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(self.location.top());
        inside.is_ok_and(|path| self.answers.tracked.has(path))
    }

    /// Whether anything below the absolute `folder` is tracked.
    pub(super) fn tracks_below(&self, folder: &Path) -> bool {
        let inside = folder.strip_prefix(self.location.top());
        inside.is_ok_and(|folder| self.answers.tracked.has_any_below(folder))
    }

    /// The ignore files that lie outside a workspace in this repository, weakest first.
    pub(super) fn rules_above(&self, workspace: &Path) -> Vec<RuleFile> {
        let top = self.location.top();
        let mut texts: Vec<_> = self.excludes.iter().map(|text| (top, text.clone())).collect();
        let above: Vec<_> =
            workspace.ancestors().skip(1).take_while(|it| it.starts_with(top)).collect();
        for folder in above.into_iter().rev() {
            if let Some(text) = read_rules(&folder.join(IGNORE_FILE)) {
                texts.push((folder, text));
            }
        }
        let placed = |(folder, text): (&Path, String)| {
            Some(RuleFile::above(workspace.strip_prefix(folder).ok()?, text, self.ignores_case()))
        };
        texts.into_iter().filter_map(placed).collect()
    }

    /// The rules that this repository begins with, where it is nested at `folder` of a workspace.
    pub(super) fn rules_nested_at(&self, folder: &Path) -> Vec<RuleFile> {
        let mut files = vec![RuleFile::boundary(folder)];
        for text in &self.excludes {
            files.push(RuleFile::inside(folder, text.clone(), self.ignores_case()));
        }
        files
    }
}

fn read_rules(file: &Path) -> Option<String> {
    disk::read_text(CWD, file, MAX_RULE_BYTES)
}

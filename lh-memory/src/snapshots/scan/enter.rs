//! Learns on entering a folder what decides about the paths in it: repository, tag and rules.

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::Arc;

use lh_core::GitRepository;

use super::{FolderContext, Scanner};
use crate::snapshots::disk::{self, lock};
use crate::snapshots::git::Repository;
use crate::snapshots::journal::Past;
use crate::snapshots::omission::Omission;
use crate::snapshots::rules::{IGNORE_FILE, MAX_RULE_BYTES, RuleFile};

const CACHE_TAG: &str = "CACHEDIR.TAG";
const CACHE_SIGNATURE: &str = "Signature: 8a477f597d28d172789f06886806bc55";

pub(in crate::snapshots) fn has_cache_tag(folder: impl AsFd) -> bool {
    disk::read_text(folder, CACHE_TAG, 64).is_some_and(|tag| tag.starts_with(CACHE_SIGNATURE))
}

impl Scanner<'_> {
    pub(super) fn enter(
        &self,
        context: &mut FolderContext,
        fd: BorrowedFd<'_>,
        names: &[OsString],
    ) {
        let has = |name: &str| names.iter().any(|it| it == name);
        let read = |name: &str, max| if has(name) { disk::read_text(fd, name, max) } else { None };
        let is_root = context.mode.is_none();

        if !is_root && has(".git") {
            self.enter_repository(context);
        }
        let is_tagged = !is_root && has(CACHE_TAG) && has_cache_tag(fd);
        if context.exclusion.is_none() {
            for file in self.journal.starting_rules(&context.path) {
                context.starting_rules.add(file, self.compiler);
            }
            if let Some(text) = read(IGNORE_FILE, MAX_RULE_BYTES) {
                let ignores_case = context.repositories.last().is_some_and(|it| it.ignores_case());
                self.add_rules(context, RuleFile::inside(&context.path, text, ignores_case));
            }
            if is_tagged {
                context.exclusion = Some(Omission::Cache);
            }
        }
        if context.exclusion.is_some() {
            self.narrow_held_sets(context, is_tagged);
        }
    }

    /// Whether git tracks this file, link or submodule. What a service writes does not count.
    pub(super) fn is_tracked(&self, context: &FolderContext, path: &Path) -> bool {
        let tracks = |it: &Arc<Repository>| it.tracks(&self.root_path.join(path));
        context.repositories.iter().any(tracks) && !self.ignored.contains(path, false)
    }

    /// Whether `folder` is a submodule, or has something tracked below it.
    pub(super) fn leads_to_tracked(&self, context: &FolderContext, folder: &Path) -> bool {
        let folder = self.root_path.join(folder);
        context.repositories.iter().any(|it| it.tracks_below(&folder) || it.tracks(&folder))
    }

    fn enter_repository(&self, context: &mut FolderContext) {
        // An ignored clone is left out whole. A submodule is tracked, whatever the rules say.
        if context.exclusion.is_some() && !self.is_tracked(context, &context.path) {
            return;
        }
        let Some(location) = GitRepository::at(&self.root_path.join(&context.path)) else { return };
        let repository = Repository::read(location, self.git, self.release);
        context.exclusion = None;
        for file in repository.rules_nested_at(&context.path) {
            self.add_rules(context, file);
        }
        context.repositories.push(repository.clone());
        lock(&self.findings).nested.push(repository);
    }

    fn add_rules(&self, context: &mut FolderContext, file: RuleFile) {
        context.present_rules.add(&file, self.compiler);
        lock(&self.findings).rules.push(file);
    }

    /// Keeps protection out of a left-out folder that a tool has filled.
    fn narrow_held_sets(&self, context: &mut FolderContext, is_tagged: bool) {
        // A step cannot take a folder out of protection by tagging or ignoring it.
        if self.journal.past(&context.path) == Past::Held {
            return;
        }
        if let Some(narrowed) = context.held.inside_ignored(&context.path, is_tagged) {
            context.held = Arc::new(narrowed);
            lock(&self.findings).narrowed.push(context.path.clone());
        }
    }
}

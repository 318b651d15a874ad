//! The folders outside a workspace that its repository's own tools write to.

use std::fs;
use std::path::{Path, PathBuf};

use lh_core::GitRepository;

use super::files::is_tagged_cache;
use super::route::resolve;

const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// The git folders of a linked worktree, a submodule or a subfolder. `workspace` is free of links.
///
/// An executor can rewrite the `.git` file that names them. So a folder counts only if it names
/// this working tree in return.
pub(super) fn git_folders(workspace: &Path, protects_shared: bool) -> Vec<PathBuf> {
    let Some(repository) = GitRepository::around(workspace) else { return Vec::new() };
    let top = repository.top();
    let own = resolve(repository.own_folder());
    let common = resolve(repository.common_folder());
    let mut folders = Vec::new();
    if own == top.join(".git") || is_submodule_of(&own, top) {
        folders.push(own);
    } else if is_worktree_of(&own, top) && own.parent() == Some(&common.join("worktrees")) {
        if protects_shared {
            // All that a commit on a detached HEAD writes to.
            folders.push(own);
            let stores = ["objects", "lfs"].map(|name| common.join(name));
            folders.extend(stores.into_iter().filter(|it| it.is_dir() && resolve(it) == *it));
        } else {
            folders.push(common);
        }
    }
    folders.retain(|folder| !folder.starts_with(workspace) && !workspace.starts_with(folder));
    folders
}

fn is_worktree_of(git_folder: &Path, top: &Path) -> bool {
    let named = read_small(&git_folder.join("gitdir"));
    named.is_some_and(|path| resolve(&git_folder.join(path.trim_end())) == top.join(".git"))
}

fn is_submodule_of(git_folder: &Path, top: &Path) -> bool {
    let config = read_small(&git_folder.join("config")).unwrap_or_default();
    let mut named = config.lines().filter_map(|line| line.trim().strip_prefix("worktree = "));
    named.any(|path| resolve(&git_folder.join(path.trim_matches('"'))) == top)
}

fn read_small(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_CONFIG_BYTES {
        return None;
    }
    fs::read_to_string(path).ok()
}

/// For a package of a monorepo, the build and dependency folders above it that all packages
/// share, such as Cargo's `target`.
pub(super) fn shared_build_folders(workspace: &Path) -> Vec<PathBuf> {
    let Some(repository) = GitRepository::around(workspace) else { return Vec::new() };
    let above = workspace.ancestors().skip(1).take_while(|it| it.starts_with(repository.top()));
    let mut folders = Vec::new();
    for parent in above {
        for name in ["target", ".venv", "node_modules"] {
            let folder = parent.join(name);
            let is_folder = folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
            let is_built = is_folder && (name == "node_modules" || is_tagged_cache(&folder));
            if is_built && !workspace.starts_with(&folder) {
                folders.push(folder);
            }
        }
    }
    folders
}

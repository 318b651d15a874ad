//! Makes a git tree of a snapshot.
//!
//! The files come from the snapshot and not from the workspace, so the tree is what was verified,
//! whatever has happened since. Git reads them from a scratch copy, with an index of its own.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::submodules_named_in;
use super::program::{Git, entries, listed, path_of, words};
use crate::snapshots::SnapshotStore;
use crate::{Change, ChangeKind, Result, SnapshotId};

/// The tree's id, or why git cannot hold the files.
pub(super) type Tree = std::result::Result<String, String>;

/// Makes trees in one repository.
pub(super) struct TreeMaker<'a> {
    /// It runs in the real working tree, and may write to `scratch`.
    pub(super) git: Git,
    pub(super) git_folder: PathBuf,
    pub(super) top: &'a Path,
    /// The workspace, from the top.
    pub(super) prefix: &'a Path,
    pub(super) snapshots: SnapshotStore,
    pub(super) scratch: &'a Path,
}

/// A snapshot's files, beside an index that is being brought up to them.
struct Stage {
    git: Git,
    root: PathBuf,
    /// The files of the tree that the index began as.
    files: HashSet<PathBuf>,
    /// Its submodules, each with its commit.
    links: BTreeMap<PathBuf, String>,
}

impl TreeMaker<'_> {
    /// The tree `base`, with what has changed between two snapshots.
    ///
    /// `tracked` is what git is to hold though it is ignored. A file that was there at the start
    /// and is not in `base`, such as a copied `.env`, stays out.
    pub(super) async fn tree_of_changes(
        &self,
        base: &str,
        (start, snapshot): (&SnapshotId, &SnapshotId),
        tracked: &HashSet<PathBuf>,
    ) -> Result<Tree> {
        let changes = self.snapshots.diff(start, snapshot).await?;
        let stage = self.stage(base, snapshot).await?;
        // As after `git rm --cached`.
        let untracked =
            stage.files.difference(tracked).filter(|path| is_file(&stage.root.join(path)));
        let untracked: Vec<PathBuf> = untracked.cloned().collect();
        let untracked = stage.ignored_among(&untracked).await?;
        let tree = self.apply(&stage, &changes, tracked).await?;
        if tree.is_err() || untracked.is_empty() {
            return Ok(tree);
        }
        stage.remove(listed(untracked)).await?;
        stage.git.text(words!["write-tree"]).await.map(Ok)
    }

    /// The tree `base`, with the workspace as `git add --all` would have it from `snapshot`.
    pub(super) async fn tree_of_all(&self, base: &str, snapshot: &SnapshotId) -> Result<Tree> {
        let stage = self.stage(base, snapshot).await?;
        let mut changes = Vec::new();
        list_files(&stage.root.join(self.prefix), Path::new(""), &mut changes)?;

        // A snapshot also lacks a file that is too large, or outside a sparse checkout.
        let flagged = self.git.bytes(words!["ls-files", "-z", "-t"], &[]).await?;
        let sparse: HashSet<PathBuf> =
            entries(&flagged).filter_map(|entry| entry.strip_prefix(b"S ")).map(path_of).collect();
        for path in &stage.files {
            let Ok(inside) = path.strip_prefix(self.prefix) else { continue };
            let is_absent = |root: &Path| !is_file(&root.join(path));
            if is_absent(&stage.root) && is_absent(self.top) && !sparse.contains(path) {
                changes.push(Change::file(inside, ChangeKind::Deleted));
            }
        }
        self.apply(&stage, &changes, &stage.files).await
    }

    /// The paths in a tree or, with none named, in the real index.
    pub(super) async fn paths_in(&self, tree: Option<&str>) -> Result<HashSet<PathBuf>> {
        let printed = match tree {
            Some(tree) => {
                self.git.bytes(words!["ls-tree", "-r", "-z", "--name-only", tree], &[]).await?
            }
            None => self.git.bytes(words!["ls-files", "-z"], &[]).await?,
        };
        Ok(entries(&printed).map(path_of).collect())
    }

    async fn stage(&self, base: &str, snapshot: &SnapshotId) -> Result<Stage> {
        let folder = self.scratch.join("stage");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let root = folder.join("files");
        self.snapshots.export(snapshot, root.join(self.prefix)).await?;
        let git = self.git.staging(&self.git_folder, &root, &folder.join("index"));
        git.text(words!["read-tree", base]).await?;

        let mut stage = Stage { git, root, files: HashSet::new(), links: BTreeMap::new() };
        for entry in entries(&stage.git.bytes(words!["ls-files", "-z", "--stage"], &[]).await?) {
            // Mode, id and stage, then a tab and the path.
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let path = path_of(&entry[tab + 1..]);
            match String::from_utf8_lossy(&entry[..tab]).split(' ').collect::<Vec<_>>()[..] {
                ["160000", commit, _] => _ = stage.links.insert(path, commit.to_owned()),
                _ => _ = stage.files.insert(path),
            }
        }
        // The snapshot has only the workspace's own rules.
        let above = self.prefix.ancestors().skip(1).map(|folder| folder.join(".gitignore"));
        let above: Vec<PathBuf> = above.filter(|file| stage.files.contains(file)).collect();
        if !above.is_empty() {
            stage.git.bytes(words!["checkout-index", "-z", "--stdin"], &listed(above)).await?;
        }
        Ok(stage)
    }

    async fn apply(
        &self,
        stage: &Stage,
        changes: &[Change],
        tracked: &HashSet<PathBuf>,
    ) -> Result<Tree> {
        let mut submodules: BTreeSet<PathBuf> = stage.links.keys().cloned().collect();
        let named = submodules_named_in(&stage.git, &stage.root).await?;
        submodules.extend(named.into_iter().map(|(_, path)| path));

        let folders: HashSet<&Path> =
            stage.files.iter().filter_map(|file| file.parent()).flat_map(Path::ancestors).collect();
        let mut changed_submodules = BTreeSet::new();
        let mut removed = Vec::new();
        let mut updated = Vec::new();
        let mut new = Vec::new();
        for change in changes {
            let path = self.prefix.join(change.path());
            // A path that was deleted may now lead through a link, to some other file.
            let is_there = change.kind() != ChangeKind::Deleted && is_file(&stage.root.join(&path));
            if let Some(submodule) = path.ancestors().find(|it| submodules.contains(*it)) {
                changed_submodules.insert(submodule.to_owned());
            } else if is_there {
                if stage.files.contains(&path)
                    || (change.kind() == ChangeKind::Added && tracked.contains(&path))
                {
                    updated.push(path);
                } else if change.kind() == ChangeKind::Added || folders.contains(path.as_path()) {
                    new.push(path);
                }
            } else if change.kind() == ChangeKind::Deleted || stage.root.join(&path).is_dir() {
                removed.push(path);
            } else if stage.files.contains(&path) {
                return Ok(Err(format!(
                    "{} has grown too large for a snapshot to hold",
                    path.display()
                )));
            }
        }
        let ignored = stage.ignored_among(&new).await?;
        updated.extend(new.into_iter().filter(|path| !ignored.contains(path)));

        stage.remove(listed(removed)).await?;
        let update = words!["update-index", "--add", "--replace", "-z", "--stdin"];
        stage.git.bytes(update, &listed(updated)).await?;
        for submodule in changed_submodules {
            if let Some(obstacle) = self.link_submodule(stage, &submodule).await? {
                return Ok(Err(obstacle));
            }
        }
        stage.git.text(words!["write-tree"]).await.map(Ok)
    }

    /// Points the index at the submodule's commit that holds the snapshot's files, or says that none does.
    async fn link_submodule(&self, stage: &Stage, path: &Path) -> Result<Option<String>> {
        let files = stage.root.join(path);
        if !files.is_dir() {
            stage.remove(listed([path])).await?;
            return Ok(None);
        }
        let git_folder = self.top.join(path).join(".git");
        if git_folder.exists() {
            // It has objects of its own.
            let git = self.git.at(self.top).staging(
                &git_folder,
                &files,
                &self.scratch.join("stage/inner-index"),
            );
            git.text(words!["read-tree", "HEAD"]).await?;
            git.text(words!["add", "--all"]).await?;
            let tree = git.text(words!["write-tree"]).await?;
            for name in stage.links.get(path).map(String::as_str).into_iter().chain(["HEAD"]) {
                let Some(commit) = git.commit_of(name).await? else { continue };
                if git.text(words!["rev-parse", format!("{commit}^{{tree}}")]).await? == tree {
                    let link = words![
                        "update-index",
                        "--add",
                        "--replace",
                        "--cacheinfo",
                        "160000",
                        commit,
                        path
                    ];
                    return stage.git.text(link).await.map(|_| None);
                }
            }
        }
        Ok(Some(format!(
            "the submodule {} has changes that are in no commit of its own: commit them there, or undo them",
            path.display()
        )))
    }
}

impl Stage {
    async fn ignored_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        // Without the dot, git would read a leading colon as magic.
        let dotted: Vec<PathBuf> = paths.iter().map(|path| Path::new(".").join(path)).collect();
        if dotted.is_empty() {
            return Ok(HashSet::new());
        }
        let answer = self
            .git
            .ask(words!["check-ignore", "--no-index", "-z", "--stdin"], &listed(dotted))
            .await?;
        // It ends with 1 if none is ignored.
        if !matches!(answer.code, Some(0 | 1)) {
            return Err(crate::Error::other(format!(
                "`git check-ignore` failed: {}",
                answer.complaint
            )));
        }
        Ok(entries(&answer.stdout)
            .map(|entry| path_of(entry.strip_prefix(b"./").unwrap_or(entry)))
            .collect())
    }

    /// Takes the [listed] paths out of the index.
    async fn remove(&self, input: Vec<u8>) -> Result<()> {
        if !input.is_empty() {
            self.git
                .bytes(words!["update-index", "--force-remove", "-z", "--stdin"], &input)
                .await?;
        }
        Ok(())
    }
}

/// Whether there is a file or a link.
fn is_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| !it.is_dir())
}

fn list_files(root: &Path, folder: &Path, changes: &mut Vec<Change>) -> Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            list_files(root, &path, changes)?;
        } else {
            changes.push(Change::file(path, ChangeKind::Added));
        }
    }
    Ok(())
}

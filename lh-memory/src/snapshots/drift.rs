//! Compares a folder with a snapshot. It locks and records nothing, so no run is disturbed.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use blake3::Hash;
use lh_core::{Change, ChangeKind, Result, RunId, SnapshotId, ToolFolder};
use rustix::fs::{CWD, Mode};

use super::SnapshotStore;
use super::disk::{self, Doing};
use super::journal::Journal;
use super::rules::{Compiler, IGNORE_FILE, MAX_RULE_BYTES, RuleFile, Rules};
use super::scan::has_cache_tag;
use super::tree::{Kind, Node};

impl SnapshotStore {
    /// How `folder` now differs from a `snapshot` that `run` took of it, in the paths that
    /// snapshots hold. A new or deleted folder is named without what is in it.
    ///
    /// It reads every such file, since a backup that is put back has old times. Of a file over the
    /// size cap, only its deletion is noticed.
    ///
    /// # Errors
    /// If the folder cannot be read, and as for [`diff`](Self::diff).
    pub async fn changed_in(
        &self,
        folder: impl AsRef<Path>,
        run: &RunId,
        snapshot: &SnapshotId,
    ) -> Result<Vec<Change>> {
        self.download(snapshot).await?;
        let root = folder.as_ref().to_owned();
        let journal = self.journal(run);
        let snapshot = snapshot.clone();
        self.reading(move |store| {
            let comparison = Comparison {
                store,
                root,
                journal: Journal::read(&journal)?,
                compiler: Compiler::default(),
            };
            comparison.run(store.root_tree(&snapshot)?)
        })
        .await
    }
}

struct Comparison<'a> {
    store: &'a SnapshotStore,
    root: PathBuf,
    journal: Journal,
    compiler: Compiler,
}

#[derive(Clone)]
struct Folder {
    path: PathBuf,
    tree: Hash,
    /// It is left out itself, so nothing new in it counts.
    is_passage: bool,
    starting_rules: Rules,
    present_rules: Rules,
}

impl Comparison<'_> {
    fn run(&self, tree: Hash) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let mut waiting = vec![Folder {
            path: PathBuf::new(),
            tree,
            is_passage: false,
            starting_rules: Rules::default(),
            present_rules: Rules::default(),
        }];
        while let Some(mut folder) = waiting.pop() {
            self.read_rules(&mut folder);
            let mut known = HashSet::new();
            for (name, node) in self.store.tree(&folder.tree)? {
                let path = folder.path.join(&name);
                known.insert(name);
                match self.change_of(&path, &node)? {
                    Some(kind) if node.is_folder() => changes.push(Change::folder(path, kind)),
                    Some(kind) => changes.push(Change::file(path, kind)),
                    None if node.is_folder() => {
                        let is_passage = node.kind == Kind::Passage;
                        waiting.push(Folder {
                            path,
                            tree: node.hash,
                            is_passage,
                            ..folder.clone()
                        });
                    }
                    None => {}
                }
            }
            if !folder.is_passage {
                changes.extend(self.new_in(&folder, &known)?);
            }
        }
        changes.sort_by(|one, other| one.path().cmp(other.path()));
        Ok(changes)
    }

    fn read_rules(&self, folder: &mut Folder) {
        for file in self.journal.starting_rules(&folder.path) {
            folder.starting_rules.add(file, &self.compiler);
        }
        let file = self.root.join(&folder.path).join(IGNORE_FILE);
        if let Some(text) = disk::read_text(CWD, file, MAX_RULE_BYTES) {
            folder.present_rules.add(&RuleFile::inside(&folder.path, text, false), &self.compiler);
        }
    }

    fn change_of(&self, path: &Path, node: &Node) -> Result<Option<ChangeKind>> {
        let whole = self.root.join(path);
        let status = match whole.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Some(ChangeKind::Deleted));
            }
            status => status.doing("read", &whole)?,
        };
        let is_same = match node.kind {
            Kind::Folder | Kind::Passage => status.is_dir(),
            Kind::Oversize => status.is_file(),
            Kind::Link => fs::read_link(&whole)
                .is_ok_and(|target| blake3::hash(target.as_os_str().as_bytes()) == node.hash),
            Kind::File => status.is_file() && hash_of(&whole)? == node.hash,
        };
        if !is_same {
            return Ok(Some(ChangeKind::Modified));
        }
        let mode = Mode::from_raw_mode(status.mode() as _);
        Ok((node.kind == Kind::File && mode != node.mode).then_some(ChangeKind::Permissions))
    }

    fn new_in(&self, folder: &Folder, known: &HashSet<OsString>) -> Result<Vec<Change>> {
        let whole = self.root.join(&folder.path);
        let mut added = Vec::new();
        for entry in whole.read_dir().doing("list", &whole)?.flatten() {
            let name = entry.file_name();
            let path = folder.path.join(&name);
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if known.contains(&name)
                || disk::is_git(&name)
                || self.journal.left_out().contains_key(&path)
                || folder.starting_rules.ignores(&path, is_folder)
                || folder.present_rules.ignores(&path, is_folder)
            {
                continue;
            }
            if !is_folder {
                added.push(Change::file(path, ChangeKind::Added));
                continue;
            }
            // Whoever tries the work leaves these.
            let is_cache = matches!(ToolFolder::named(&name), Some(ToolFolder::Cache))
                || disk::open_folder(&entry.path()).is_ok_and(has_cache_tag);
            if !is_cache {
                added.push(Change::folder(path, ChangeKind::Added));
            }
        }
        Ok(added)
    }
}

fn hash_of(file: &Path) -> Result<Hash> {
    let (content, _) = disk::open_file(CWD, file.as_os_str()).doing("read", file)?;
    disk::copy_hashing(content, io::sink()).doing("read", file)
}

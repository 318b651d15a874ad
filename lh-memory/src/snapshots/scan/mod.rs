//! Walks a workspace level by level, which needs no recursion and few open folders.

mod enter;
mod save;

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use blake3::Hash;
use lh_core::{PathSet, Result};
use rayon::prelude::*;
use rustix::fs::{self, AtFlags, Dir, FileType, Mode};
use rustix::io::Errno;

use super::batch::Batch;
use super::disk::{self, Doing, lock};
use super::git::{Git, Repository};
use super::held::HeldSets;
use super::journal::{Journal, Past};
use super::omission::{Omission, Omissions};
use super::rules::{Compiler, RuleFile, Rules};
use super::session::{Caps, Release};
use super::stamps::Stamps;
use super::tree::{Entry, Kind, Node};
use super::watch::Watch;
pub(super) use enter::has_cache_tag;

/// Less work than this is not worth handing to another thread.
const FOLDERS_PER_TASK: usize = 4;
const NAMES_PER_TASK: usize = 64;

/// One scan of a workspace.
pub(super) struct Scanner<'a> {
    pub(super) root: BorrowedFd<'a>,
    pub(super) root_path: &'a Path,
    pub(super) watch: &'a Watch,
    pub(super) journal: &'a Journal,
    pub(super) held: &'a Arc<HeldSets>,
    pub(super) git: &'a Git,
    pub(super) ignored: &'a PathSet,
    pub(super) excluded: &'a PathSet,
    pub(super) caps: Caps,
    pub(super) compiler: &'a Compiler,
    pub(super) stamps: &'a Stamps,
    pub(super) batch: &'a Batch<'a>,
    pub(super) release: &'a Release,
    pub(super) began: SystemTime,
    pub(super) findings: Mutex<Findings>,
}

/// What a scan notices besides the content.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) left_out: Omissions,
    pub(super) rules: Vec<RuleFile>,
    /// The folders in which less than the whole of the held sets applied.
    pub(super) narrowed: Vec<PathBuf>,
    /// The repositories inside the workspace.
    pub(super) nested: Vec<Arc<Repository>>,
}

/// A folder to be read, with what it inherits.
struct FolderContext {
    path: PathBuf,
    /// Its parent's position in the level above.
    parent: usize,
    mode: Option<Mode>,
    /// Whether its parent is a passage, which is named in its stead.
    is_in_passage: bool,
    /// Why new paths here are left out, if they are.
    exclusion: Option<Omission>,
    starting_rules: Rules,
    present_rules: Rules,
    /// The repositories that it lies in, outermost first.
    repositories: Vec<Arc<Repository>>,
    held: Arc<HeldSets>,
}

struct Folder {
    context: FolderContext,
    /// Why it is only a passage, if it is.
    omission: Option<Omission>,
    has_omissions: bool,
    entries: Vec<Entry>,
}

enum Found {
    Leaf(Entry),
    Folder(Box<FolderContext>),
    Omitted,
    Nothing,
}

impl Scanner<'_> {
    /// Adds the workspace's content to the batch, and returns the hash of its root tree.
    pub(super) fn run(
        &self,
        around: Option<Arc<Repository>>,
        rules_above: Vec<RuleFile>,
    ) -> Result<Hash> {
        let mut top = FolderContext {
            path: PathBuf::new(),
            parent: 0,
            mode: None,
            is_in_passage: false,
            exclusion: None,
            starting_rules: Rules::default(),
            present_rules: Rules::default(),
            repositories: around.into_iter().collect(),
            held: self.held.clone(),
        };
        rules_above.iter().for_each(|file| top.present_rules.add(file, self.compiler));
        if top.present_rules.ignores_root() {
            // The workspace is no part of that repository, whose rules could hide all of it.
            top.present_rules = Rules::default();
        } else {
            lock(&self.findings).rules = rules_above;
        }

        let mut levels: Vec<Vec<Folder>> = Vec::new();
        let mut unread = vec![top];
        while !unread.is_empty() {
            let tasks = std::mem::take(&mut unread).into_par_iter().with_min_len(FOLDERS_PER_TASK);
            let read: Vec<_> =
                tasks.map(|context| self.read_folder(context)).collect::<Result<_>>()?;
            let mut level = Vec::new();
            for (folder, below) in read.into_iter().flatten() {
                unread.extend(
                    below.into_iter().map(|it| FolderContext { parent: level.len(), ..it }),
                );
                level.push(folder);
            }
            levels.push(level);
        }

        let mut root = None;
        while let Some(mut level) = levels.pop() {
            let tasks = level.par_iter_mut().with_min_len(FOLDERS_PER_TASK);
            let trees: Vec<_> = tasks.map(|it| self.save_tree(it)).collect::<Result<_>>()?;
            for (folder, tree) in level.into_iter().zip(trees) {
                match levels.last_mut().and_then(|above| above.get_mut(folder.context.parent)) {
                    Some(parent) => self.attach(folder, tree, parent),
                    None => root = tree,
                }
            }
        }
        root.ok_or(Errno::NOENT).doing("read", Path::new("the workspace"))
    }

    fn read_folder(
        &self,
        mut context: FolderContext,
    ) -> Result<Option<(Folder, Vec<FolderContext>)>> {
        let listed = disk::open_below(self.root, &context.path).and_then(|folder| {
            self.watch.add(self.root_path, &context.path, folder.as_fd());
            list(folder)
        });
        let Some((dir, names)) = self.tolerate(&context.path, listed)? else { return Ok(None) };
        let fd = dir.fd().doing("read", &context.path)?;
        self.enter(&mut context, fd, &names);
        let omission = context.exclusion.filter(|_| !self.is_held(&context, &context.path, true));
        let mut folder = Folder { context, omission, has_omissions: false, entries: Vec::new() };
        let mut below = Vec::new();
        if omission.is_none() || self.may_lead_to_held(&folder.context, &folder.context.path) {
            let tasks = names.into_par_iter().with_min_len(NAMES_PER_TASK);
            let found = tasks.map(|name| self.examine(&folder, fd, name));
            for found in found.collect::<Result<Vec<_>>>()? {
                match found {
                    Found::Leaf(entry) => folder.entries.push(entry),
                    Found::Folder(context) => below.push(*context),
                    Found::Omitted => folder.has_omissions = true,
                    Found::Nothing => {}
                }
            }
        }
        Ok(Some((folder, below)))
    }

    fn examine(&self, folder: &Folder, fd: BorrowedFd<'_>, name: OsString) -> Result<Found> {
        self.release.check()?;
        if name == ".git" {
            return Ok(Found::Nothing);
        }
        if name == disk::TEMPORARY {
            // A restore was cut short. The store has the whole of this file.
            let _ = fs::unlinkat(fd, &name, AtFlags::empty());
            return Ok(Found::Nothing);
        }
        let context = &folder.context;
        let path = disk::join(&folder.context.path, &name);
        let omit = |why| {
            if folder.omission.is_none()
                || self.is_held(context, &path, false)
                || self.is_tracked(context, &path)
            {
                self.leave_out(&path, why);
            }
            Ok(Found::Omitted)
        };
        let stat = match disk::status(fd, &name) {
            Err(errno) if disk::is_gone(errno) => return Ok(Found::Nothing),
            Err(errno) if disk::is_denied(errno) => return omit(Omission::Unreadable),
            stat => stat.doing("read", &path)?,
        };
        let is_folder = disk::file_type(&stat) == FileType::Directory;
        if self.excluded.contains(&path, is_folder) && !context.held.contains(&path, is_folder) {
            return omit(Omission::Ignored);
        }
        let was_held = self.journal.past(&path) == Past::Held;
        let kind = match disk::file_type(&stat) {
            _ if disk::is_git(&name) => return omit(Omission::Special),
            FileType::Directory => {
                let exclusion = self.exclusion(context, &path, true);
                return match exclusion {
                    Some(why)
                        if !self.is_held(context, &path, true)
                            && !self.may_lead_to_held(context, &path) =>
                    {
                        omit(why)
                    }
                    _ => Ok(Found::Folder(Box::new(FolderContext {
                        path,
                        parent: 0,
                        mode: Some(disk::mode(&stat)),
                        is_in_passage: folder.omission.is_some(),
                        exclusion,
                        starting_rules: context.starting_rules.clone(),
                        present_rules: context.present_rules.clone(),
                        repositories: context.repositories.clone(),
                        held: context.held.clone(),
                    }))),
                };
            }
            FileType::Symlink => Kind::Link,
            FileType::RegularFile
                if disk::size(&stat) <= self.caps.file_bytes
                    || (context.held.contains(&path, false) && self.can_be_saved(&stat)) =>
            {
                Kind::File
            }
            FileType::RegularFile => Kind::Oversize,
            _ => return omit(self.exclusion(context, &path, false).unwrap_or(Omission::Special)),
        };
        let too_large = (kind == Kind::Oversize).then_some(Omission::TooLarge);
        if !was_held
            && let Some(why) = self.untracked_exclusion(context, &path).or(too_large)
            && !context.held.contains(&path, false)
        {
            return omit(why);
        }
        if too_large.is_some() {
            self.leave_out(&path, Omission::Outgrown);
        }
        let node = self.save_leaf(fd, &name, &path, stat, kind)?;
        Ok(node.map_or(Found::Nothing, |node| Found::Leaf((name, node))))
    }

    /// Why `path` would be left out if it were new and in no held set.
    fn exclusion(&self, parent: &FolderContext, path: &Path, is_folder: bool) -> Option<Omission> {
        parent.exclusion.or_else(|| {
            let is_ignored = parent.present_rules.ignores(path, is_folder)
                || parent.starting_rules.ignores(path, is_folder)
                || self.ignored.contains(path, is_folder);
            is_ignored.then_some(Omission::Ignored)
        })
    }

    /// As [`Self::exclusion`], for a file or link. No rule or tag leaves out one that git tracks.
    fn untracked_exclusion(&self, parent: &FolderContext, path: &Path) -> Option<Omission> {
        let why = self.exclusion(parent, path, false)?;
        if self.is_tracked(parent, path) { None } else { Some(why) }
    }

    fn is_held(&self, context: &FolderContext, path: &Path, is_folder: bool) -> bool {
        self.journal.past(path) == Past::Held || context.held.contains(path, is_folder)
    }

    fn may_lead_to_held(&self, context: &FolderContext, folder: &Path) -> bool {
        self.journal.past(folder) != Past::New
            || context.held.may_reach_into(folder)
            || self.leads_to_tracked(context, folder)
    }

    fn leave_out(&self, path: &Path, why: Omission) {
        lock(&self.findings).left_out.insert(path.to_owned(), why);
    }

    /// Passes over a path that has vanished or may not be read. Any other failure ends the scan,
    /// since the path would look deleted.
    fn tolerate<T>(&self, path: &Path, outcome: rustix::io::Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(errno) if disk::is_gone(errno) => Ok(None),
            Err(errno) if disk::is_denied(errno) => {
                self.leave_out(path, Omission::Unreadable);
                Ok(None)
            }
            outcome => outcome.map(Some).doing("read", path),
        }
    }

    fn attach(&self, folder: Folder, tree: Option<Hash>, parent: &mut Folder) {
        let Folder { context, omission, has_omissions, .. } = folder;
        if let Some(why) = omission
            && (has_omissions || tree.is_none())
        {
            parent.has_omissions = true;
            if !context.is_in_passage {
                self.leave_out(&context.path, why);
            }
        }
        if let (Some(hash), Some(mode), Some(name)) = (tree, context.mode, context.path.file_name())
        {
            let kind = if omission.is_some() { Kind::Passage } else { Kind::Folder };
            parent.entries.push((name.to_owned(), Node { kind, mode, hash }));
        }
    }
}

/// The names in a folder, in order. One that is renamed meanwhile may be listed twice.
fn list(folder: OwnedFd) -> rustix::io::Result<(Dir, Vec<OsString>)> {
    let mut dir = Dir::new(folder)?;
    let mut names = Vec::new();
    for entry in &mut dir {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsStr::from_bytes(name).to_owned()),
        }
    }
    names.sort_unstable();
    names.dedup();
    Ok((dir, names))
}

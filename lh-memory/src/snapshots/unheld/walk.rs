//! Reads the status of watched paths, level by level.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use lh_core::{Result, ToolFolder};
use rayon::prelude::*;
use rustix::fs::CWD;

use super::notices::Notices;
use super::seen::{Area, Inventory, Seen};
use crate::snapshots::disk;
use crate::snapshots::scan::has_cache_tag;
use crate::snapshots::session::Release;

/// A walk goes no deeper once it has this many paths, which take some 100 MB.
const MAX_PATHS: usize = 500_000;
const MAX_PACKED_BYTES: u64 = 1 << 20;
const FOLDERS_PER_TASK: usize = 4;
/// The parts of a `.git` that decide what it holds and what it runs. Even reading changes others.
const GIT_PARTS: [&str; 6] = ["HEAD", "config", "hooks", "info", "packed-refs", "refs"];

pub(super) struct Walker<'a> {
    pub(super) root: &'a Path,
    pub(super) notices: &'a Notices,
    pub(super) is_passed_over: &'a (dyn Fn(&Path, bool) -> bool + Sync),
    pub(super) release: &'a Release,
}

pub(super) struct Walk {
    pub(super) inventory: Inventory,
    pub(super) is_whole: bool,
}

type Entry = (PathBuf, Seen);

impl Walker<'_> {
    /// What cannot be read is left out. A path counts as deleted only if the system says so.
    pub(super) fn walk<'p>(&self, tops: impl Iterator<Item = &'p PathBuf>) -> Result<Walk> {
        let top = |path: &PathBuf| {
            let status = self.root.join(path).symlink_metadata().ok()?;
            self.entry(path.clone(), &status, None)
        };
        let mut level: Vec<Entry> = tops.filter_map(top).collect();
        let mut all = Vec::new();
        while !level.is_empty() && all.len() < MAX_PATHS {
            let folders: Vec<_> = level.iter_mut().filter(|(_, seen)| seen.is_folder()).collect();
            let tasks = folders.into_par_iter().with_min_len(FOLDERS_PER_TASK);
            let below: Vec<Vec<Entry>> = tasks.map(|it| self.read(it)).collect::<Result<_>>()?;
            all.append(&mut level);
            level = below.into_iter().flatten().collect();
        }
        Ok(Walk { is_whole: level.is_empty(), inventory: all.into_iter().collect() })
    }

    /// Lists a folder, and settles its area by what it holds.
    fn read(&self, (path, folder): &mut Entry) -> Result<Vec<Entry>> {
        self.release.check()?;
        let absolute = self.root.join(&*path);
        self.notices.watch(&absolute, path);
        let mut listing: Vec<(OsString, Metadata)> = Vec::new();
        for entry in fs::read_dir(&absolute).into_iter().flatten().flatten() {
            if let Ok(status) = entry.metadata() {
                listing.push((entry.file_name(), status));
            }
        }

        if folder.depth == 0 && folder.area == Area::Git {
            listing.retain(|(name, _)| GIT_PARTS.iter().any(|part| name == part));
            folder.origin = origin_of(&absolute);
        } else if folder.depth == 0 && folder.area != Area::Dependencies {
            if listing.iter().any(|(name, _)| name == "pyvenv.cfg") {
                folder.area = Area::Dependencies;
            } else if disk::open_folder(&absolute).is_ok_and(has_cache_tag) {
                folder.area = Area::Cache;
            }
        }
        let entry = |(name, status): (OsString, Metadata)| {
            self.entry(disk::join(path, &name), &status, Some(folder))
        };
        Ok(listing.into_iter().filter_map(entry).collect())
    }

    fn entry(&self, path: PathBuf, status: &Metadata, parent: Option<&Seen>) -> Option<Entry> {
        let name = path.file_name()?;
        if is_noise(name, status.is_dir()) || (self.is_passed_over)(&path, status.is_dir()) {
            return None;
        }
        let seen = match parent {
            Some(parent) if parent.area != Area::Own => {
                Seen::of(status, parent.area, parent.depth.saturating_add(1))
            }
            _ => Seen::of(status, area_named(name, status.is_dir()), 0),
        };
        let mut seen = seen?;
        if seen.area == Area::Git && !seen.is_folder() {
            seen.origin = tips_in(&self.root.join(&path), seen.depth);
        }
        Some((path, seen))
    }
}

/// What merely running or showing the project writes.
fn is_noise(name: &OsStr, is_folder: bool) -> bool {
    if is_folder {
        return ToolFolder::named(name) == Some(ToolFolder::Cache);
    }
    name == ".DS_Store" || name == disk::TEMPORARY
}

fn area_named(name: &OsStr, is_folder: bool) -> Area {
    if disk::is_git(name) {
        return Area::Git;
    }
    match ToolFolder::named(name) {
        Some(ToolFolder::Dependencies) if is_folder => Area::Dependencies,
        Some(ToolFolder::Output) if is_folder => Area::Output,
        _ => Area::Own,
    }
}

/// The lines `ID REF` for the branches and the stash that a file in a `.git` names.
fn tips_in(file: &Path, depth: u16) -> Option<Box<str>> {
    let name = file.strip_prefix(file.ancestors().nth(depth.into())?).ok()?.to_str()?;
    let is_tip = |name: &str| name.starts_with("refs/heads/") || name == "refs/stash";
    if is_tip(name) {
        return Some(format!("{} {name}", disk::read_text(CWD, file, 100)?.trim()).into());
    }
    if name != "packed-refs" {
        return None;
    }
    // They are sorted, so the branches come before the many tags and remote ones.
    let packed = disk::read_text(CWD, file, MAX_PACKED_BYTES)?;
    let tips = packed.lines().filter(|line| line.split_once(' ').is_some_and(|(_, it)| is_tip(it)));
    Some(tips.collect::<Vec<_>>().join("\n").into())
}

fn origin_of(git: &Path) -> Option<Box<str>> {
    let log = disk::read_text(CWD, git.join("logs/HEAD"), 1024)?;
    Some(blake3::hash(log.lines().next()?.as_bytes()).to_hex().as_str().into())
}

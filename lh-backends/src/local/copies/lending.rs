//! Gives a copy the files that snapshots leave out, so that nothing it does can change the real ones.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::redirect;
use crate::local::files::{copy_entry, is_tagged_cache};

/// What is no larger is simply copied. Unlike a mounted folder, it can then be removed, as
/// `rm -rf dist` wants.
const SMALL_BYTES: u64 = 64 << 20;
const SMALL_ENTRIES: usize = 1000;

/// How large things are lent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Mounts,
    Copies,
}

pub(super) struct Lender<'a> {
    original: &'a Path,
    copy: &'a Path,
    way: Way,
    /// What was copied.
    pub(super) copied: Vec<PathBuf>,
    /// The folders that are to be overlaid, each on an empty one in the copy.
    pub(super) folders: Vec<PathBuf>,
    /// The files that are to be mounted read-only, each on an empty one in the copy.
    pub(super) files: Vec<PathBuf>,
}

impl<'a> Lender<'a> {
    pub(super) fn new(original: &'a Path, copy: &'a Path, way: Way) -> Self {
        Self { original, copy, way, copied: Vec::new(), folders: Vec::new(), files: Vec::new() }
    }

    pub(super) fn lend_all(&mut self, left_out: &[PathBuf]) -> io::Result<()> {
        let mut waiting = left_out.to_vec();
        // Builds read their version from git. A plain copy goes without: its commits would be real.
        if self.way == Way::Mounts {
            waiting.push(".git".into());
        }
        while let Some(path) = waiting.pop() {
            let Ok(metadata) = self.original.join(&path).symlink_metadata() else { continue };
            let to = self.copy.join(&path);
            // An older snapshot may lack the folder above, or have a link there.
            let parent = to.parent().unwrap_or(&to);
            if parent.canonicalize().ok().as_deref() != Some(parent) || !parent.is_dir() {
                continue;
            }
            match to.symlink_metadata() {
                // The snapshot holds a part of this folder.
                Ok(held) if held.is_dir() && metadata.is_dir() => {
                    let entries = fs::read_dir(self.original.join(&path)).into_iter().flatten();
                    waiting.extend(entries.flatten().map(|entry| path.join(entry.file_name())));
                }
                Ok(_) => {}
                Err(_) => self.lend(&path, &metadata)?,
            }
        }
        Ok(())
    }

    fn lend(&mut self, path: &Path, metadata: &Metadata) -> io::Result<()> {
        let from = self.original.join(path);
        let to = self.copy.join(path);
        // Python tells stale bytecode only by a time and a size.
        if path.ends_with("__pycache__") {
            return Ok(());
        }
        let is_small = is_small(&from, metadata);
        match self.way {
            Way::Mounts if is_small => self.copy_tree(path),
            Way::Mounts if metadata.is_dir() => {
                self.folders.push(path.to_owned());
                fs::create_dir(to)
            }
            Way::Mounts => {
                self.files.push(path.to_owned());
                fs::write(to, "")
            }
            // Such a folder would build the original's sources, wherever it is moved.
            Way::Copies if redirect::is_configured_build(&from) => Ok(()),
            // Building it again costs about as much as a copy.
            Way::Copies if !is_small && is_rebuilt(&from) => Ok(()),
            // Through a link, a command could write to the real files, or could not write at all.
            Way::Copies => self.copy_tree(path),
        }
    }

    fn copy_tree(&mut self, top: &Path) -> io::Result<()> {
        self.copied.push(top.to_owned());
        let mut waiting = vec![top.to_owned()];
        while let Some(path) = waiting.pop() {
            match self.copy_one(&path, &mut waiting) {
                // What the user cannot read, no check can. And files come and go in a live project.
                Err(error) if is_out_of_reach(&error) => {}
                copied => copied?,
            }
        }
        Ok(())
    }

    fn copy_one(&self, path: &Path, waiting: &mut Vec<PathBuf>) -> io::Result<()> {
        let from = self.original.join(path);
        let to = self.copy.join(path);
        let metadata = from.symlink_metadata()?;
        if metadata.is_dir() {
            fs::create_dir(to)?;
            waiting.extend(fs::read_dir(from)?.flatten().map(|entry| path.join(entry.file_name())));
        } else if metadata.is_file() || metadata.is_symlink() {
            copy_entry(&from, &metadata, &to)?;
            if self.way == Way::Copies {
                redirect::installed_file(&to, &metadata, self.original, self.copy)?;
            }
        }
        Ok(())
    }
}

fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied)
}

/// A virtualenv has a cache's tag too, but no check would make it again.
fn is_rebuilt(folder: &Path) -> bool {
    is_tagged_cache(folder) && !folder.join("pyvenv.cfg").exists()
}

/// Whether a plain copy of `workspace`, with what it borrows, would take more than `max_bytes`.
pub(super) fn is_larger_than(workspace: &Path, max_bytes: u64) -> bool {
    let mut bytes = 0;
    let mut folders = vec![workspace.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            bytes += metadata.len();
            if bytes > max_bytes {
                return true;
            }
            if metadata.is_dir() && entry.file_name() != ".git" && !is_rebuilt(&entry.path()) {
                folders.push(entry.path());
            }
        }
    }
    false
}

/// It stops counting at the limits, so a large folder costs no more than a small one.
fn is_small(path: &Path, metadata: &Metadata) -> bool {
    let mut bytes = metadata.len();
    let mut entries = 0;
    let mut folders = Vec::from_iter(metadata.is_dir().then(|| path.to_owned()));
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            bytes += metadata.len();
            entries += 1;
            if bytes > SMALL_BYTES || entries > SMALL_ENTRIES {
                return false;
            }
            if metadata.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    bytes <= SMALL_BYTES
}

//! Moves paths out of the workspace whole, and puts copies back into it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

use super::seen::{Kind, Seen};
use crate::snapshots::disk::{self, Flush, TEMPORARY};
use crate::snapshots::store::make_private;

/// The most that is copied at once where the store is on another disk.
const MAX_COPIED_BYTES: u64 = 200_000_000;

/// Edits paths in a workspace, through no link.
pub(super) struct Mover<'a> {
    root: &'a Path,
    /// The folder that takes what is removed or replaced, under its own path.
    aside: PathBuf,
    has_set_aside: bool,
    flush: Flush,
}

impl<'a> Mover<'a> {
    pub(super) fn new(root: &'a Path, aside: PathBuf) -> Self {
        Self { root, aside, has_set_aside: false, flush: Flush::default() }
    }

    /// Makes every edit durable, and gives the folder if anything was set aside.
    pub(super) fn finish(self) -> io::Result<Option<PathBuf>> {
        self.flush.finish()?;
        Ok(self.has_set_aside.then_some(self.aside))
    }

    /// `bytes` is the size of all that is at and below `path`.
    pub(super) fn set_aside(&mut self, path: &Path, bytes: u64) -> io::Result<()> {
        let (folder, name) = self.parent_of(path)?;
        let to = self.aside.join(path);
        let beside = to.parent().unwrap_or(&self.aside);
        make_private(beside)?;
        match rustix::fs::renameat(&folder, name, CWD, &to) {
            Err(Errno::XDEV) if bytes > MAX_COPIED_BYTES => {
                return Err(io::Error::other("too large to move to the snapshots' disk"));
            }
            Err(Errno::XDEV) => {
                let from = self.root.join(path);
                self.copy_whole(&from, &to)?;
                self.flush.finish()?;
                self.has_set_aside = true;
                disk::remove_whole(&from)?;
            }
            outcome => outcome?,
        }
        self.has_set_aside = true;
        self.flush.add(File::open(beside)?)?;
        self.flush.add(folder)
    }

    fn copy_whole(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut pending = vec![(from.to_owned(), to.to_owned())];
        while let Some((from, to)) = pending.pop() {
            let kind = from.symlink_metadata()?.file_type();
            if kind.is_symlink() {
                symlink(from.read_link()?, &to)?;
            } else if kind.is_file() {
                fs::copy(&from, &to)?;
                self.flush.add(File::open(&to)?)?;
            } else if kind.is_dir() {
                make_private(&to)?;
                for entry in from.read_dir()? {
                    let name = entry?.file_name();
                    pending.push((from.join(&name), to.join(&name)));
                }
            }
        }
        Ok(())
    }

    pub(super) fn remove_empty_folder(&mut self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.parent_of(path)?;
        Ok(rustix::fs::unlinkat(folder, name, AtFlags::REMOVEDIR)?)
    }

    pub(super) fn make_folder(&mut self, path: &Path, mode: u32) -> io::Result<()> {
        let (folder, name) = self.make_parent_of(path)?;
        rustix::fs::mkdirat(&folder, name, mode_of(mode) | Mode::RWXU)?;
        disk::give_owner(&folder, name, &rustix::fs::fstat(&folder)?);
        self.flush.add(folder)
    }

    /// Puts back a file or link as it was `seen`. What is in its place, if `replaced` gives a size,
    /// is set aside.
    pub(super) fn put_back(
        &mut self,
        path: &Path,
        seen: &Seen,
        content: &[u8],
        replaced: Option<u64>,
    ) -> io::Result<()> {
        let (folder, name) = self.make_parent_of(path)?;
        let discard = || _ = rustix::fs::unlinkat(&folder, TEMPORARY, AtFlags::empty());
        discard();
        let mut place = || {
            self.prepare(&folder, seen, content)?;
            if let Some(bytes) = replaced {
                self.set_aside(path, bytes)?;
            }
            Ok::<_, io::Error>(disk::place_new(folder.as_fd(), name)?)
        };
        place().inspect_err(|_| discard())?;
        self.flush.add(folder)
    }

    fn prepare(&self, folder: &OwnedFd, seen: &Seen, content: &[u8]) -> io::Result<()> {
        if seen.kind == Kind::Link {
            rustix::fs::symlinkat(OsStr::from_bytes(content), folder, TEMPORARY)?;
        } else {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mut file = File::from(rustix::fs::openat(folder, TEMPORARY, flags, Mode::RUSR)?);
            file.write_all(content)?;
            rustix::fs::fchmod(&file, mode_of(seen.mode))?;
            self.flush.add(file)?;
        }
        disk::give_owner(folder, TEMPORARY.as_ref(), &rustix::fs::fstat(folder)?);
        Ok(())
    }

    fn parent_of<'p>(&self, path: &'p Path) -> io::Result<(OwnedFd, &'p OsStr)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok((disk::open_below(disk::open_folder(self.root)?.as_fd(), parent)?, name))
    }

    /// The held folder around an unheld path may be gone too, and is restored only afterwards.
    fn make_parent_of<'p>(&mut self, path: &'p Path) -> io::Result<(OwnedFd, &'p OsStr)> {
        match (self.parent_of(path), path.parent()) {
            (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
                self.make_folder(parent, 0o755)?;
                self.parent_of(path)
            }
            (outcome, _) => outcome,
        }
    }
}

fn mode_of(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode as _)
}

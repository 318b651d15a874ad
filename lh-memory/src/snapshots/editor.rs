//! The edits that a restore makes, each checked against what was saved.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lh_core::{Error, ErrorKind};
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::SnapshotStore;
use super::disk::{self, Flush, TEMPORARY};
use super::stamps::Stamp;
use super::tree::{Kind, Node};

/// Why a restore leaves a path as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Obstacle {
    Changed,
    Occupied,
    NotEmpty,
    TooLarge,
    TargetTooLarge,
    CopyDamaged,
    LeftOutAtStart,
    Denied,
    OpenForWriting,
    Database,
    OnlyCopy,
}

impl Obstacle {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::Changed => "changed since it was saved",
            Self::Occupied => "something unsaved is in its place",
            Self::NotEmpty => "holds something unsaved",
            Self::TooLarge => "over the size cap, so not saved",
            Self::TargetTooLarge => "was over the size cap, so there is no copy to bring back",
            Self::CopyDamaged => "its saved copy is damaged",
            Self::LeftOutAtStart => "left out at the start of the run",
            Self::Denied => "may not be changed",
            Self::OpenForWriting => "another process has it open for writing",
            Self::Database => "a database cannot be restored apart from its journal",
            Self::OnlyCopy => "may be the only copy of ignored data that is gone from its place",
        }
    }
}

/// Why an edit was not made.
pub(super) enum Stop {
    Obstacle(Obstacle),
    Io(io::Error),
    Store(Error),
}

impl From<Obstacle> for Stop {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(obstacle)
    }
}

impl From<Errno> for Stop {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::EXIST => Obstacle::Occupied.into(),
            Errno::BUSY | Errno::ROFS => Obstacle::Denied.into(),
            _ if disk::is_denied(errno) => Obstacle::Denied.into(),
            _ if disk::is_gone(errno) || errno == Errno::ISDIR => Obstacle::Changed.into(),
            _ => Self::Io(errno.into()),
        }
    }
}

/// Edits paths below a root, one folder at a time and through no link.
pub(super) struct Editor<'a> {
    root: BorrowedFd<'a>,
    store: &'a SnapshotStore,
    flush: Flush,
    open: Option<OpenFolder>,
}

/// A folder that its owner may write to for as long as this lives.
struct OpenFolder {
    path: PathBuf,
    fd: OwnedFd,
    stat: Stat,
    is_unlocked: bool,
}

impl OpenFolder {
    fn relock(&mut self) -> rustix::io::Result<()> {
        match std::mem::take(&mut self.is_unlocked) {
            true => fs::fchmod(&self.fd, disk::mode(&self.stat)),
            false => Ok(()),
        }
    }
}

impl Drop for OpenFolder {
    fn drop(&mut self) {
        let _ = self.relock();
    }
}

impl<'a> Editor<'a> {
    pub(super) fn new(root: BorrowedFd<'a>, store: &'a SnapshotStore) -> Self {
        Self { root, store, flush: Flush::default(), open: None }
    }

    /// Removes a file or link that still matches `saved`, or a folder that is empty.
    pub(super) fn remove(&mut self, path: &Path, saved: &Node) -> Result<(), Stop> {
        self.in_parent(path, |editor, folder, name| {
            match disk::status(&folder.fd, name) {
                Err(Errno::NOENT) => return Ok(()),
                stat => stat?,
            };
            if !saved.is_folder() {
                editor.check_saved(folder, name, saved)?;
                return Ok(fs::unlinkat(&folder.fd, name, AtFlags::empty())?);
            }
            match fs::unlinkat(&folder.fd, name, AtFlags::REMOVEDIR) {
                Err(Errno::NOTEMPTY | Errno::EXIST) => Err(Obstacle::NotEmpty.into()),
                outcome => Ok(outcome?),
            }
        })
    }

    /// Makes a private folder and returns its mode, or `None` if there is a folder already.
    pub(super) fn make_folder(&mut self, path: &Path) -> Result<Option<Mode>, Stop> {
        self.in_parent(path, |_, folder, name| {
            let made = fs::mkdirat(&folder.fd, name, Mode::RWXU);
            let stat = disk::status(&folder.fd, name);
            if made == Err(Errno::EXIST) && disk::file_type(&stat?).is_dir() {
                return Ok(None);
            }
            made?;
            disk::give_owner(&folder.fd, name, &folder.stat);
            Ok(Some(disk::mode(&stat?)))
        })
    }

    /// Puts a file or link in the place of `saved`, or of nothing. It is always a new file, so
    /// other hard links to the old one keep their content and mode.
    pub(super) fn write(
        &mut self,
        path: &Path,
        saved: Option<&Node>,
        new: &Node,
    ) -> Result<(), Stop> {
        if new.kind == Kind::Oversize {
            return Err(Obstacle::TargetTooLarge.into());
        }
        self.in_parent(path, |editor, folder, name| {
            let discard = || _ = fs::unlinkat(&folder.fd, TEMPORARY, AtFlags::empty());
            discard();
            let owner = disk::status(&folder.fd, name).unwrap_or(folder.stat);
            let placed = editor.prepare(folder, new, &owner).and_then(|()| match saved {
                Some(saved) => {
                    editor.check_saved(folder, name, saved)?;
                    Ok(fs::renameat(&folder.fd, TEMPORARY, &folder.fd, name)?)
                }
                None => Ok(disk::place_new(folder.fd.as_fd(), name)?),
            });
            placed.or_else(|stop| {
                discard();
                if matches(folder, name, new).unwrap_or(false) { Ok(()) } else { Err(stop) }
            })
        })
    }

    pub(super) fn set_folder_mode(
        &mut self,
        path: &Path,
        from: Mode,
        to: Mode,
    ) -> Result<(), Stop> {
        self.close().map_err(Stop::Io)?;
        let fd = disk::open_below(self.root, path)?;
        if ![from, to].contains(&disk::mode(&fs::fstat(&fd)?)) {
            return Err(Obstacle::Changed.into());
        }
        fs::fchmod(&fd, to)?;
        self.flush.add(fd).map_err(Stop::Io)
    }

    /// Returns once every edit is durable.
    pub(super) fn finish(&mut self) -> io::Result<()> {
        self.close()?;
        self.flush.finish()
    }

    fn in_parent<T>(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&Self, &OpenFolder, &OsStr) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let folder = match self.open.take_if(|folder| folder.path == parent) {
            Some(folder) => folder,
            None => {
                self.close().map_err(Stop::Io)?;
                let fd = disk::open_below(self.root, parent)?;
                let stat = fs::fstat(&fd)?;
                let mode = disk::mode(&stat);
                let is_unlocked =
                    !mode.contains(Mode::RWXU) && fs::fchmod(&fd, mode | Mode::RWXU).is_ok();
                OpenFolder { path: parent.to_owned(), fd, stat, is_unlocked }
            }
        };
        let outcome = edit(self, &folder, name);
        self.open = Some(folder);
        outcome
    }

    fn close(&mut self) -> io::Result<()> {
        let Some(mut folder) = self.open.take() else { return Ok(()) };
        folder.relock()?;
        self.flush.add(&folder.fd)
    }

    /// Writes `node` under the temporary name.
    fn prepare(&self, folder: &OpenFolder, node: &Node, owner: &Stat) -> Result<(), Stop> {
        if node.kind == Kind::Link {
            let target = self.store.read(&node.hash).map_err(Stop::Store)?;
            fs::symlinkat(OsStr::from_bytes(&target), &folder.fd, TEMPORARY)?;
            disk::give_owner(&folder.fd, TEMPORARY.as_ref(), owner);
            return Ok(());
        }
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = File::from(fs::openat(&folder.fd, TEMPORARY, flags, Mode::RUSR | Mode::WUSR)?);
        self.store.copy(&node.hash, &file).map_err(Stop::Store)?;
        disk::give_owner(&folder.fd, TEMPORARY.as_ref(), owner);
        fs::fchmod(&file, node.mode)?;
        self.flush.add(file).map_err(Stop::Io)
    }

    /// Passes only if destroying the path loses nothing: the store has its very bytes.
    fn check_saved(&self, folder: &OpenFolder, name: &OsStr, saved: &Node) -> Result<(), Stop> {
        if saved.kind == Kind::Oversize {
            return Err(Obstacle::TooLarge.into());
        }
        self.store.verify(&saved.hash).map_err(|error| match error.kind() {
            ErrorKind::Corrupt => Obstacle::CopyDamaged.into(),
            _ => Stop::Store(error),
        })?;
        if matches(folder, name, saved)? { Ok(()) } else { Err(Obstacle::Changed.into()) }
    }
}

/// Whether a path is this file or link now, judged by reading it.
fn matches(folder: &OpenFolder, name: &OsStr, node: &Node) -> Result<bool, Stop> {
    let before = disk::status(&folder.fd, name)?;
    let hash = match (disk::file_type(&before), node.kind) {
        (FileType::Symlink, Kind::Link) => {
            blake3::hash(fs::readlinkat(&folder.fd, name, Vec::new())?.as_bytes())
        }
        (FileType::RegularFile, Kind::File) if disk::mode(&before) == node.mode => {
            let (file, _) = disk::open_file(&folder.fd, name)?;
            disk::copy_hashing(file, io::sink()).map_err(Stop::Io)?
        }
        _ => return Ok(false),
    };
    let stamp = |stat: &Stat| Stamp::of(name.as_ref(), stat, node.kind);
    Ok(hash == node.hash && stamp(&before) == stamp(&disk::status(&folder.fd, name)?))
}

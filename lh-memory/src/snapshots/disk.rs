//! File system calls that follow no link, and the errors that they give.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use blake3::{Hash, Hasher};
use lh_core::descriptors::{self, Loan};
use lh_core::{Error, ErrorKind, Result};
use rustix::fs::{self, AtFlags, FileType, Gid, Mode, OFlags, RenameFlags, Stat, Uid};
use rustix::io::Errno;
use tokio::sync::Semaphore;

/// The name under which a restore prepares a file. No snapshot holds it.
pub(super) const TEMPORARY: &str = ".lh-restore-4f1c9a0e7b52d386.tmp";

/// About how many one piece of work has open, and how many must be free before it begins.
const DESCRIPTORS_IN_USE: u64 = 4;
const SPARE_DESCRIPTORS: u64 = 64;

const READ: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);
const FOLDER: OFlags = READ.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW);

/// Whether this is `.git`, as a file system that ignores case would read it.
pub(super) fn is_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

/// Whether a call failed because its path is gone, or is no longer of the same type.
pub(super) fn is_gone(errno: Errno) -> bool {
    matches!(errno, Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO | Errno::STALE)
}

pub(super) fn is_denied(errno: Errno) -> bool {
    matches!(errno, Errno::ACCESS | Errno::PERM)
}

/// Joins a name to a path with one allocation, which counts when done for every file.
pub(super) fn join(folder: &Path, name: &OsStr) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
    path.extend([folder.as_os_str(), name]);
    path
}

pub(super) fn file_type(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub(super) fn mode(stat: &Stat) -> Mode {
    Mode::from_raw_mode(stat.st_mode)
}

pub(super) fn size(stat: &Stat) -> u64 {
    stat.st_size.unsigned_abs()
}

pub(super) fn status(folder: impl AsFd, name: &OsStr) -> rustix::io::Result<Stat> {
    fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
}

/// Opens the folder at an absolute path.
pub(super) fn open_folder(path: &Path) -> rustix::io::Result<OwnedFd> {
    fs::open(path, FOLDER, Mode::empty())
}

/// Opens a folder at any depth below `root`, failing if the way there holds a link.
pub(super) fn open_below(root: BorrowedFd<'_>, path: &Path) -> rustix::io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    if let Ok(fd) = fs::openat2(root, path, FOLDER, Mode::empty(), fs::ResolveFlags::NO_SYMLINKS) {
        return Ok(fd);
    }
    let start = fs::openat(root, ".", FOLDER, Mode::empty())?;
    path.iter().try_fold(start, |folder, name| fs::openat(folder, name, FOLDER, Mode::empty()))
}

/// Opens a regular file. Anything else counts as gone, and a FIFO does not block.
pub(super) fn open_file(folder: impl AsFd, path: &OsStr) -> rustix::io::Result<(File, Stat)> {
    let fd = fs::openat(folder, path, READ | OFlags::NOFOLLOW | OFlags::NOCTTY, Mode::empty())?;
    let stat = fs::fstat(&fd)?;
    if file_type(&stat).is_file() { Ok((fd.into(), stat)) } else { Err(Errno::NOENT) }
}

/// The beginning of a regular file as text, if it can be read.
pub(super) fn read_text(folder: impl AsFd, path: impl AsRef<OsStr>, max: u64) -> Option<String> {
    let (file, _) = open_file(folder, path.as_ref()).ok()?;
    let mut bytes = Vec::new();
    file.take(max).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Copies `from` to `to`, and returns the hash of what passed.
pub(super) fn copy_hashing(from: impl Read, mut to: impl Write) -> io::Result<Hash> {
    // Unlike an array's, its room need not be zeroed, which would cost more than most files do.
    let (mut from, mut hasher) = (BufReader::with_capacity(64 << 10, from), Hasher::new());
    loop {
        match from.fill_buf() {
            Ok([]) => return Ok(hasher.finalize()),
            Ok(bytes) => {
                hasher.update(bytes);
                to.write_all(bytes)?;
                let count = bytes.len();
                from.consume(count);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// Gives the temporary file its name, unless something has that name.
pub(super) fn place_new(folder: BorrowedFd<'_>, name: &OsStr) -> rustix::io::Result<()> {
    match fs::renameat_with(folder, TEMPORARY, folder, name, RenameFlags::NOREPLACE) {
        // Not every file system can check and rename in one step.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match status(folder, name) {
            Err(Errno::NOENT) => fs::renameat(folder, TEMPORARY, folder, name),
            outcome => outcome.and(Err(Errno::EXIST)),
        },
        outcome => outcome,
    }
}

/// Keeps a restore by root from taking a user's files. For anyone else it may fail, harmlessly.
pub(super) fn give_owner(folder: impl AsFd, name: &OsStr, like: &Stat) {
    let user = Uid::from_raw(like.st_uid);
    let group = Gid::from_raw(like.st_gid);
    let _ = fs::chownat(folder, name, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW);
}

/// Removes a file, or a folder with all that it holds, read-only folders included.
pub(super) fn remove_whole(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        return std::fs::remove_file(path);
    }
    if std::fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::chmod(&folder, Mode::RWXU)?;
        for entry in folder.read_dir()?.flatten() {
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    std::fs::remove_dir_all(path)
}

/// Makes many files and folders durable at the price of a few.
///
/// The first few are synced singly, because syncing a file system also waits for whatever other
/// programs have written to it.
#[derive(Default)]
pub(super) struct Flush {
    count: AtomicUsize,
    devices: Mutex<HashMap<i128, File>>,
}

impl Flush {
    const MAX_SINGLE_SYNCS: usize = 32;

    fn is_deferred(count: usize) -> bool {
        cfg!(target_os = "linux") && count > Self::MAX_SINGLE_SYNCS
    }

    /// Includes a file or folder that has been written.
    pub(super) fn add(&self, fd: impl AsFd) -> io::Result<()> {
        if !Self::is_deferred(self.count.fetch_add(1, Ordering::Relaxed) + 1) {
            match fs::fsync(&fd) {
                // Some file systems cannot sync a folder.
                Ok(()) | Err(Errno::INVAL) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        let device = i128::from(fs::fstat(&fd)?.st_dev);
        if let std::collections::hash_map::Entry::Vacant(slot) = lock(&self.devices).entry(device) {
            slot.insert(fd.as_fd().try_clone_to_owned()?.into());
        }
        Ok(())
    }

    /// Returns once all that was added is durable.
    pub(super) fn finish(&self) -> io::Result<()> {
        let _count = self.count.swap(0, Ordering::Relaxed);
        for (_, file) in lock(&self.devices).drain() {
            #[cfg(target_os = "linux")]
            if Self::is_deferred(_count) {
                fs::syncfs(file)?;
            }
            // On macOS only this call, and not `fsync`, empties the drive's own cache.
            #[cfg(not(target_os = "linux"))]
            file.sync_all()?;
        }
        Ok(())
    }
}

/// Locks a mutex whose content stays valid if a holder panics.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs blocking work off the async threads, once the process has descriptors for it.
pub(super) async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    static TURNS: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new((descriptors::limit() / 128).clamp(4, 512) as usize));

    let turn = TURNS.acquire().await;
    let loan = Loan::take(DESCRIPTORS_IN_USE, SPARE_DESCRIPTORS).await;
    unblock_at_once(move || {
        let _held = (turn, loan);
        work()
    })
    .await
}

/// As [`unblock`], for work that the others may be waiting for.
pub(super) async fn unblock_at_once<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| {
        let kind = if error.is_panic() { ErrorKind::Panic } else { ErrorKind::Cancelled };
        Error::new(kind, format!("work on snapshots ended early: {error}"))
    })?
}

/// Names the action and path of a failed call.
pub(super) trait Doing<T> {
    fn doing(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            let advice = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    "; free some space, then resume"
                }
                io::ErrorKind::PermissionDenied => "; check its owner and permissions",
                _ => "",
            };
            let kind =
                if descriptors::ran_out(&error) { ErrorKind::Transient } else { ErrorKind::Other };
            Error::new(kind, format!("cannot {action} {}: {error}{advice}", path.display()))
        })
    }
}

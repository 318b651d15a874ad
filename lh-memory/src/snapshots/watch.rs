//! Learns from the kernel that a large workspace has not changed, which spares a scan.
//!
//! The kernel does not report a write through a memory map, or through a hard link from outside. So
//! it is believed only where no role could write, and the next scan finds what it missed.

use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;

use lh_core::PathSet;
use rustix::fs::fstat;

use super::git::Repository;
use super::rules::RuleFile;
use system::Notices;
#[cfg(target_os = "linux")]
pub(super) use system::{CHANGES, LOCAL_FILE_SYSTEMS};

/// A smaller workspace is scanned in a few milliseconds, and the user's watches are limited.
const MIN_PATHS: usize = 2000;

/// What a scan rests on besides the content of the folders that it reads.
#[derive(PartialEq)]
pub(super) struct Footing {
    root: Option<[i128; 2]>,
    around: Option<Arc<Repository>>,
    rules_above: Vec<RuleFile>,
    ignored: Vec<String>,
    held: Vec<String>,
}

impl Footing {
    pub(super) fn new(
        root: BorrowedFd<'_>,
        around: Option<Arc<Repository>>,
        rules_above: &[RuleFile],
        ignored: &PathSet,
        held: &PathSet,
    ) -> Self {
        Self {
            root: fstat(root).ok().map(|stat| [stat.st_dev.into(), stat.st_ino.into()]),
            around,
            rules_above: rules_above.to_vec(),
            ignored: ignored.globs().to_vec(),
            held: held.globs().to_vec(),
        }
    }
}

#[derive(Default)]
pub(super) struct Watch {
    notices: Option<Notices>,
    has_failed: bool,
    /// Set once a whole scan has had every folder watched before it was read.
    footing: Option<Footing>,
}

impl Watch {
    pub(super) fn saw_no_change(&self, footing: &Footing) -> bool {
        self.footing.as_ref() == Some(footing)
            && self.notices.as_ref().is_some_and(Notices::is_empty)
    }

    pub(super) fn begin_scan(&mut self, known_paths: usize) {
        self.footing = None;
        if self.notices.is_none() && !self.has_failed && known_paths >= MIN_PATHS {
            self.notices = Notices::open();
        }
        self.notices.iter().for_each(Notices::clear);
    }

    /// To be called before the folder, whose path is relative to `root`, is read.
    pub(super) fn add(&self, root: &Path, path: &Path, folder: BorrowedFd<'_>) {
        if let Some(notices) = &self.notices {
            notices.add(&root.join(path), folder);
        }
    }

    pub(super) fn end_scan(&mut self, footing: Footing) {
        self.has_failed |= self.notices.take_if(|notices| notices.has_gaps()).is_some();
        self.footing = Some(footing);
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::os::fd::{BorrowedFd, OwnedFd};
    use std::path::Path;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use rustix::fs::fstatfs;
    use rustix::fs::inotify::{self, WatchFlags};
    use rustix::io::{ioctl_fionread, read};

    /// Leaves most of the user's watches to their editor.
    const MAX_FOLDERS: usize = 20_000;
    /// ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlays. Another machine may write to the rest.
    pub(in crate::snapshots) const LOCAL_FILE_SYSTEMS: [u32; 7] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x2FC1_2FC1, 0xF2F5_2010, 0x0102_1994, 0x794C_7630];
    pub(in crate::snapshots) const CHANGES: WatchFlags = WatchFlags::ALL_EVENTS
        .difference(WatchFlags::ACCESS.union(WatchFlags::OPEN).union(WatchFlags::CLOSE_NOWRITE))
        .union(WatchFlags::ONLYDIR);

    pub(super) struct Notices {
        queue: OwnedFd,
        /// The folders of this scan, or more than the most allowed once one could not be watched.
        folders: AtomicUsize,
    }

    impl Notices {
        pub(super) fn open() -> Option<Self> {
            let queue = super::open_queue()?;
            Some(Self { queue, folders: 0.into() })
        }

        pub(super) fn add(&self, path: &Path, folder: BorrowedFd<'_>) {
            let is_watched = self.folders.fetch_add(1, Ordering::Relaxed) < MAX_FOLDERS
                && fstatfs(folder).is_ok_and(|it| LOCAL_FILE_SYSTEMS.contains(&(it.f_type as u32)))
                && inotify::add_watch(&self.queue, path, CHANGES).is_ok();
            if !is_watched {
                self.folders.fetch_add(MAX_FOLDERS, Ordering::Relaxed);
            }
        }

        pub(super) fn has_gaps(&self) -> bool {
            self.folders.load(Ordering::Relaxed) > MAX_FOLDERS
        }

        pub(super) fn is_empty(&self) -> bool {
            ioctl_fionread(&self.queue) == Ok(0)
        }

        pub(super) fn clear(&self) {
            self.folders.store(0, Ordering::Relaxed);
            // Only what is queued now, so that a busy writer cannot hold up the scan.
            let queued = ioctl_fionread(&self.queue).unwrap_or(0);
            let _ = read(&self.queue, &mut vec![0; queued as usize][..]);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::os::fd::BorrowedFd;
    use std::path::Path;

    pub(super) enum Notices {}

    impl Notices {
        pub(super) fn open() -> Option<Self> {
            None
        }

        pub(super) fn add(&self, _path: &Path, _folder: BorrowedFd<'_>) {}

        pub(super) fn has_gaps(&self) -> bool {
            true
        }

        pub(super) fn is_empty(&self) -> bool {
            false
        }

        pub(super) fn clear(&self) {}
    }
}

/// A queue of notices only saves time, so it gets no descriptor that another run may need.
#[cfg(target_os = "linux")]
pub(super) fn open_queue() -> Option<std::os::fd::OwnedFd> {
    use lh_core::descriptors;
    use rustix::fs::inotify::{self, CreateFlags};

    if descriptors::free() < descriptors::limit() / 8 * 7 {
        return None;
    }
    inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()
}

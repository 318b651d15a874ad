//! Learns from the kernel which watched trees have changed, which spares reading the others.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use system::Queue;

#[derive(Default)]
pub(super) struct Notices {
    queue: Option<Queue>,
    has_started: bool,
    /// The held folders that have a watched path in them.
    parents: BTreeSet<PathBuf>,
}

impl Notices {
    /// Asks for notices from now on. If the system refuses, every look reads everything.
    pub(super) fn start(&mut self) {
        if !self.has_started {
            self.has_started = true;
            self.queue = Queue::open();
        }
    }

    /// To be called before the folder at `path` in the workspace is read.
    pub(super) fn watch(&self, absolute: &Path, path: &Path) {
        if let Some(queue) = &self.queue {
            queue.watch(absolute, path);
        }
    }

    /// Those of `tops` in which something may have changed since they were last read.
    pub(super) fn stale_among(
        &mut self,
        root: &Path,
        tops: &BTreeSet<PathBuf>,
        have_tops_changed: bool,
    ) -> BTreeSet<PathBuf> {
        self.queue.take_if(|queue| queue.has_gaps());
        let Some(queue) = &self.queue else { return tops.clone() };
        if have_tops_changed || self.parents.is_empty() {
            self.parents = tops.iter().filter_map(|top| top.parent()).map(Path::to_owned).collect();
        }

        let Some(touched) = queue.take() else {
            self.parents.iter().for_each(|parent| _ = queue.watch(&root.join(parent), parent));
            return tops.clone();
        };
        let mut stale = BTreeSet::new();
        for path in &touched {
            stale.extend(path.ancestors().find_map(|above| tops.get(above)).cloned());
        }
        // A folder further up may have been swapped for another, of which there is no notice.
        for parent in &self.parents {
            if !queue.watch(&root.join(parent), parent) {
                let below = tops.range(parent.clone()..).take_while(|top| top.starts_with(parent));
                stale.extend(below.cloned());
            }
        }
        stale
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::{HashMap, HashSet};
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::fs::inotify::{self, ReadFlags, Reader};
    use rustix::fs::statfs;
    use rustix::io::Errno;

    use crate::snapshots::disk::{self, lock};
    use crate::snapshots::watch::{CHANGES, LOCAL_FILE_SYSTEMS, open_queue};

    const MAX_FOLDERS: usize = 50_000;
    /// So that a busy writer cannot hold up a look. The kernel's own queue is no longer.
    const MAX_NOTICES: usize = 16_384;

    pub(super) struct Queue {
        queue: OwnedFd,
        folders: Mutex<HashMap<i32, PathBuf>>,
        has_gaps: AtomicBool,
    }

    impl Queue {
        pub(super) fn open() -> Option<Self> {
            let queue = open_queue()?;
            Some(Self { queue, folders: Mutex::default(), has_gaps: false.into() })
        }

        /// Gives whether this very folder was watched already, under this path.
        pub(super) fn watch(&self, absolute: &Path, path: &Path) -> bool {
            let number = match inotify::add_watch(&self.queue, absolute, CHANGES) {
                Ok(number) => number,
                // The folder above it gives notice when it comes back or is opened up.
                Err(errno) if disk::is_gone(errno) || disk::is_denied(errno) => return false,
                Err(_) => {
                    self.has_gaps.store(true, Ordering::Relaxed);
                    return false;
                }
            };
            let mut folders = lock(&self.folders);
            if folders.get(&number).is_some_and(|known| known == path) {
                return true;
            }
            folders.insert(number, path.to_owned());
            let count = folders.len();
            drop(folders);
            let is_remote =
                statfs(absolute).is_ok_and(|it| !LOCAL_FILE_SYSTEMS.contains(&(it.f_type as u32)));
            if is_remote || count > MAX_FOLDERS {
                self.has_gaps.store(true, Ordering::Relaxed);
            }
            false
        }

        pub(super) fn has_gaps(&self) -> bool {
            self.has_gaps.load(Ordering::Relaxed)
        }

        /// The paths that have changed since the last call, or `None` if some notices were lost.
        pub(super) fn take(&self) -> Option<HashSet<PathBuf>> {
            let mut buffer = [MaybeUninit::uninit(); 8192];
            let mut reader = Reader::new(&self.queue, &mut buffer);
            let mut folders = lock(&self.folders);
            let mut touched = HashSet::new();
            for _ in 0..=MAX_NOTICES {
                let notice = match reader.next() {
                    Err(Errno::AGAIN) => return Some(touched),
                    notice => notice.ok()?,
                };
                if notice.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                    return None;
                }
                if let Some(folder) = folders.get(&notice.wd()) {
                    let name = notice.file_name().map(|name| name.to_bytes()).unwrap_or_default();
                    touched.insert(folder.join(OsStr::from_bytes(name)));
                }
                if notice.events().contains(ReadFlags::IGNORED) {
                    folders.remove(&notice.wd());
                }
            }
            None
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::path::{Path, PathBuf};

    pub(super) enum Queue {}

    impl Queue {
        pub(super) fn open() -> Option<Self> {
            None
        }

        pub(super) fn watch(&self, _absolute: &Path, _path: &Path) -> bool {
            false
        }

        pub(super) fn has_gaps(&self) -> bool {
            true
        }

        pub(super) fn take(&self) -> Option<Vec<PathBuf>> {
            None
        }
    }
}

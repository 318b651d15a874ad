//! Keeps a free supervisor for the next command, since making one costs more than most commands.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use lh_core::descriptors;
use rustix::process::geteuid;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Supervisor, Tracking};
use crate::local::notes::Note;

const MAX_IDLE: Duration = Duration::from_secs(5);
/// A supervisor keeps the host's limits and umask as they were when it was made.
const MAX_AGE: Duration = Duration::from_mins(1);

/// Each spare holds descriptors, and a host may have an environment for each of hundreds of runs.
static PLACES: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new((descriptors::limit() / 128).clamp(2, 64) as usize));

/// Clones of an environment share them, and they end with the last.
#[derive(Clone, Default)]
pub(crate) struct Spares(Arc<List>);

type List = Mutex<Vec<Spare>>;

struct Spare {
    supervisor: Supervisor,
    /// That of its last command.
    note: Option<Note>,
    until: Instant,
    watcher: Watcher,
    _place: SemaphorePermit<'static>,
}

/// The thread that waits on a supervisor's commands, if it has one yet.
///
/// A thread, because the clearing up must outlive a dropped future and even its runtime. Between
/// commands it waits for this sender, so a spare that is dropped leaves no thread behind.
#[derive(Default)]
pub(crate) struct Watcher(Option<Sender<Watch>>);

/// Sees one command to its end.
type Watch = Box<dyn FnOnce() -> Option<IdleWatch> + Send>;

/// Waits for a spare's next command, and lets the spare go when its time is up.
pub(crate) struct IdleWatch {
    spares: Weak<List>,
    next: Receiver<Watch>,
}

impl Spares {
    pub(crate) fn take_or_make(
        &self,
        tracking: Tracking,
    ) -> io::Result<(Supervisor, Option<Note>, Watcher)> {
        loop {
            let Some(Spare { mut supervisor, note, watcher, .. }) = lock(&self.0).pop() else {
                break;
            };
            let (made_at, user) = supervisor.made;
            let is_fit = made_at.elapsed() < MAX_AGE && user == geteuid();
            if is_fit && supervisor.tracking == tracking && supervisor.is_running() {
                return Ok((supervisor, note, watcher));
            }
        }
        Ok((Supervisor::new(tracking)?, None, Watcher::default()))
    }

    pub(crate) fn keep(&self, supervisor: Supervisor, note: Option<Note>) -> Option<IdleWatch> {
        let place = PLACES.try_acquire().ok()?;
        let (sender, next) = mpsc::channel();
        let until = Instant::now() + MAX_IDLE;
        let watcher = Watcher(Some(sender));
        lock(&self.0).push(Spare { supervisor, note, until, watcher, _place: place });
        Some(IdleWatch { spares: Arc::downgrade(&self.0), next })
    }
}

impl Watcher {
    pub(crate) fn begin(self, watch: Watch) -> io::Result<()> {
        if let Some(thread) = self.0 {
            return thread.send(watch).map_err(|_| io::Error::other("its watcher has died"));
        }
        let watch_all = move || {
            let mut idle_watch = watch();
            while let Some(watch) = idle_watch.and_then(IdleWatch::wait) {
                idle_watch = watch();
            }
        };
        std::thread::Builder::new().name("lh-command".into()).spawn(watch_all).map(drop)
    }
}

impl IdleWatch {
    fn wait(self) -> Option<Watch> {
        match self.next.recv_timeout(MAX_IDLE) {
            Err(RecvTimeoutError::Timeout) => {}
            next => return next.ok(),
        }
        if let Some(list) = self.spares.upgrade() {
            lock(&list).retain(|spare| spare.until > Instant::now());
        }
        // The spare may have been taken just before.
        self.next.recv().ok()
    }
}

fn lock(list: &List) -> MutexGuard<'_, Vec<Spare>> {
    list.lock().unwrap_or_else(PoisonError::into_inner)
}

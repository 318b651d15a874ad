//! Keeps a free supervisor for the next command, since forking the host costs more than most commands.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use rustix::process::geteuid;

use super::{Supervisor, Tracking};
use crate::local::notes::Note;

const MAX_IDLE: Duration = Duration::from_secs(5);
/// A supervisor keeps the host's memory, limits and umask as they were when it was forked.
const MAX_AGE: Duration = Duration::from_mins(1);

/// Clones of an environment share them, and they end with the last.
#[derive(Clone, Default)]
pub(crate) struct Spares(Arc<List>);

type List = Mutex<Vec<Spare>>;

struct Spare {
    supervisor: Supervisor,
    /// That of its last command.
    note: Option<Note>,
    until: Instant,
    /// Dropping it ends its [`Vigil`].
    _vigil: Sender<()>,
}

/// Lets a spare go when its time is up.
pub(crate) struct Vigil(Weak<List>, Receiver<()>);

impl Spares {
    pub(crate) fn take_or_fork(
        &self,
        tracking: Tracking,
    ) -> io::Result<(Supervisor, Option<Note>)> {
        loop {
            let Some(Spare { mut supervisor, note, .. }) = lock(&self.0).pop() else { break };
            let (forked_at, user) = supervisor.forked;
            let is_fit = forked_at.elapsed() < MAX_AGE && user == geteuid();
            if is_fit && supervisor.tracking == tracking && supervisor.is_running() {
                return Ok((supervisor, note));
            }
        }
        Ok((Supervisor::fork(tracking)?, None))
    }

    pub(crate) fn keep(&self, supervisor: Supervisor, note: Option<Note>) -> Vigil {
        let (_vigil, taken) = mpsc::channel();
        lock(&self.0).push(Spare { supervisor, note, until: Instant::now() + MAX_IDLE, _vigil });
        Vigil(Arc::downgrade(&self.0), taken)
    }
}

impl Vigil {
    pub(crate) fn hold(self) {
        if self.1.recv_timeout(MAX_IDLE) == Err(RecvTimeoutError::Timeout)
            && let Some(list) = self.0.upgrade()
        {
            lock(&list).retain(|spare| spare.until > Instant::now());
        }
    }
}

fn lock(list: &List) -> MutexGuard<'_, Vec<Spare>> {
    list.lock().unwrap_or_else(PoisonError::into_inner)
}

//! The runs of one host process: how many work at once, and their shutdown.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::Control;
use crate::RunId;

const TIME_TO_STORE_HALTS: Duration = Duration::from_secs(5);

/// Gathers the runs of [any number of harnesses](crate::HarnessBuilder::pool). Clones are the same pool.
///
/// ```
/// use std::time::Duration;
///
/// use lh_core::RunPool;
///
/// # tokio::runtime::Runtime::new().unwrap().block_on(async {
/// let pool = RunPool::with_limit(50);
/// // Build each harness with `.pool(pool.clone())`. Then, on SIGTERM:
/// let cut_off = pool.suspend(Duration::from_secs(20)).await;
/// assert!(cut_off.is_empty());
/// # });
/// ```
#[derive(Clone)]
pub struct RunPool {
    slots: Arc<Semaphore>,
    members: watch::Sender<Members>,
}

#[derive(Default)]
struct Members {
    /// By run and seat, since runs in two stores may have one id.
    controls: BTreeMap<(RunId, u64), Control>,
    seats_given: u64,
    is_closed: bool,
    is_overdue: bool,
}

impl Default for RunPool {
    fn default() -> Self {
        Self::new()
    }
}

impl RunPool {
    /// A pool in which every run works at once.
    pub fn new() -> Self {
        Self::with_limit(Semaphore::MAX_PERMITS)
    }

    /// A pool in which at most `limit` runs work at once, and at least one.
    ///
    /// The others are recorded and live, and wait in turn at no cost to their budgets. A run that
    /// waits for an answer gives up its place. One whose host [steps it](crate::Driver) takes none.
    pub fn with_limit(limit: usize) -> Self {
        let slots = Arc::new(Semaphore::new(limit.clamp(1, Semaphore::MAX_PERMITS)));
        Self { slots, members: watch::Sender::default() }
    }

    /// The control of a run that is live in this pool, unless runs in several stores have that id.
    pub fn control(&self, run: &RunId) -> Option<Control> {
        let members = self.members.borrow();
        let mut named = members.controls.range((run.clone(), 0)..=(run.clone(), u64::MAX));
        named.next().filter(|_| named.next().is_none()).map(|(_, control)| control.clone())
    }

    /// The runs that are live in this pool, whether they work or wait, in no order.
    pub fn live(&self) -> Vec<RunId> {
        self.members.borrow().controls.keys().map(|(run, _)| run.clone()).collect()
    }

    /// Cuts every call short, ends each run as `suspended`, and refuses further starts.
    ///
    /// A run that is being paused or stopped ends that way instead. One that has not ended within
    /// `deadline` is dropped as in a crash, and is returned. [`Harness::recover`](crate::Harness::recover)
    /// goes on with both the suspended and the dropped.
    pub async fn suspend(&self, deadline: Duration) -> Vec<RunId> {
        self.members.send_modify(|members| {
            members.is_closed = true;
            members.controls.values().for_each(Control::suspend);
        });
        let mut members = self.members.subscribe();
        let emptied = members.wait_for(|members| members.controls.is_empty());
        drop(tokio::time::timeout(deadline, emptied).await);
        let late: Vec<Control> = self.members.borrow().controls.values().cloned().collect();
        self.members.send_modify(|members| members.is_overdue = true);
        let storing = join_all(late.iter().map(Control::store_halt));
        drop(tokio::time::timeout(TIME_TO_STORE_HALTS, storing).await);
        late.iter().map(|control| control.run().clone()).collect()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.members.borrow().is_closed
    }

    pub(super) fn admit(&self, control: Control) -> Seat {
        let mut key = (control.run().clone(), 0);
        // No watcher waits for a new member.
        self.members.send_if_modified(|members| {
            // Its start began just before the pool was closed.
            if members.is_closed {
                control.suspend();
            }
            members.seats_given += 1;
            key.1 = members.seats_given;
            members.controls.insert(key.clone(), control);
            false
        });
        Seat { pool: self.clone(), key, slot: None }
    }

    pub(super) async fn slot(self) -> Option<OwnedSemaphorePermit> {
        self.slots.acquire_owned().await.ok()
    }

    /// Ends once the deadline of a suspension has passed.
    pub(super) async fn overdue(self) {
        // This holds a sender, so the channel cannot close.
        drop(self.members.subscribe().wait_for(|members| members.is_overdue).await);
    }
}

impl fmt::Debug for RunPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let live = self.members.borrow().controls.len();
        f.debug_struct("RunPool").field("live", &live).finish_non_exhaustive()
    }
}

/// One run's membership of a pool.
pub(super) struct Seat {
    pub(super) pool: RunPool,
    key: (RunId, u64),
    pub(super) slot: Option<OwnedSemaphorePermit>,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.pool.members.send_if_modified(|members| {
            members.controls.remove(&self.key);
            members.is_closed && members.controls.is_empty()
        });
    }
}

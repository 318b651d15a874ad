//! Garbage collection, for a host that decides which runs to give up.

use std::fmt;
use std::time::{Duration, SystemTime};

use lh_core::{Error, ErrorKind, Result, RunId};

use super::SnapshotStore;
use super::disk::unblock_at_once;
use super::lock::Holder;
use super::store_lock::StoreLock;
use super::sweep::{self, Runs, Sweep};

const PATIENCE: Duration = Duration::from_secs(60);

/// The sole use of a [`SnapshotStore`], for freeing space.
///
/// While it lives, every other use of the store waits, in this process and any other. So no run
/// can start or resume between choosing the runs to collect and collecting them.
pub struct Collector {
    store: SnapshotStore,
    store_lock: StoreLock,
    runs: Runs,
    running: Vec<RunId>,
}

impl SnapshotStore {
    /// Waits for snapshots and restores under way, and holds back new ones.
    ///
    /// # Errors
    /// [`Busy`](ErrorKind::Busy) if that takes over a minute.
    pub async fn collector(&self) -> Result<Collector> {
        let store = self.clone();
        unblock_at_once(move || {
            let store_lock = StoreLock::alone(&store, PATIENCE)?;
            let holders = sweep::list(&store.workspaces())?;
            let holders = holders.iter().filter_map(|workspace| Holder::of(workspace));
            let running = holders.filter(|it| it.is_live).map(|it| it.run).collect();
            Ok(Collector { runs: sweep::read_runs(&store)?, store, store_lock, running })
        })
        .await
    }
}

impl Collector {
    /// Whether the run holds a workspace.
    pub fn is_running(&self, run: &RunId) -> bool {
        self.running.contains(run)
    }

    /// When the run last saved something new or restored. `None` if it is unknown or collected.
    pub fn last_used(&self, run: &RunId) -> Option<SystemTime> {
        match self.runs.get(run)? {
            Ok(holdings) if holdings.collected.is_some() => None,
            _ => self.store.journal(run).metadata().and_then(|it| it.modified()).ok(),
        }
    }

    /// Gives up the snapshots of `runs`, removes all that no run keeps, and returns the bytes freed.
    ///
    /// Those runs can no longer be resumed or forked. Existing forks keep what they inherited.
    /// If it is cut short, no other run is harmed, and the next collection finishes the work.
    ///
    /// # Errors
    /// Before anything is removed: [`Busy`](ErrorKind::Busy) if one of `runs` is running, and an
    /// error that names any other run whose journal or trees are damaged.
    pub async fn collect(self, runs: &[RunId]) -> Result<u64> {
        self.sweep(runs, |sweep| sweep.run()).await
    }

    /// As [`collect`](Self::collect), and forgets that the runs existed, so that their ids are free.
    pub async fn erase(self, runs: &[RunId]) -> Result<u64> {
        self.sweep(runs, |sweep| sweep.run_and_forget()).await
    }

    /// Returns what [`collect`](Self::collect) would, and removes nothing.
    pub async fn dry_run(self, runs: &[RunId]) -> Result<u64> {
        self.sweep(runs, |_| Ok(())).await
    }

    async fn sweep(self, runs: &[RunId], finish: fn(Sweep<'_>) -> Result<()>) -> Result<u64> {
        if let Some(run) = runs.iter().find(|run| self.is_running(run)) {
            let message = format!("run {run} is running; wait for it to end, or stop it");
            return Err(Error::new(ErrorKind::Busy, message));
        }
        let doomed = runs.to_vec();
        unblock_at_once(move || {
            let sweep = Sweep::plan(&self.store, &self.store_lock, &self.runs, &doomed)?;
            let bytes = sweep.bytes();
            finish(sweep).map(|()| bytes)
        })
        .await
    }
}

impl fmt::Debug for Collector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Collector").field("store", &self.store).finish_non_exhaustive()
    }
}

//! Keeps a worker's runs between their steps, with their leases, files and services.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lh_core::RunId;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::Fleet;
use crate::activities::{AnyDriver, Next};

pub(crate) struct Parking {
    fleet: Fleet,
    runs: Mutex<HashMap<RunId, Parked>>,
}

struct Parked {
    /// Dropping it ends the task.
    recall: oneshot::Sender<()>,
    task: JoinHandle<Option<Box<dyn AnyDriver>>>,
}

impl Parking {
    pub(crate) fn new(fleet: Fleet) -> Self {
        Self { fleet, runs: Mutex::default() }
    }

    pub(crate) fn park(&self, run: RunId, driver: Box<dyn AnyDriver>, next: Next) {
        let ((recall, recalled), fleet, id) = (oneshot::channel(), self.fleet.clone(), run.clone());
        let task = tokio::spawn(async move {
            tokio::select! {
                _ = recalled => Some(driver),
                () = until_overdue(&fleet, &id, &*driver, next) => None,
            }
        });
        let mut runs = self.runs();
        runs.retain(|_, parked| !parked.task.is_finished());
        runs.insert(run, Parked { recall, task });
    }

    pub(crate) async fn fetch(&self, run: &RunId) -> Option<Box<dyn AnyDriver>> {
        let Parked { recall, task } = self.runs().remove(run)?;
        drop(recall);
        task.await.ok()?
    }

    /// Lets go of every run.
    pub(crate) async fn clear(&self) {
        let runs: Vec<RunId> = self.runs().keys().cloned().collect();
        for run in runs {
            drop(self.fetch(&run).await);
        }
    }

    fn runs(&self) -> MutexGuard<'_, HashMap<RunId, Parked>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ends when the next step should long have come, as the workflow has moved on or is gone.
///
/// Meanwhile it signals mail that was posted to the store alone, as `lh tell` does.
async fn until_overdue(fleet: &Fleet, run: &RunId, driver: &dyn AnyDriver, next: Next) {
    let relay = async {
        while let Err(error) = async { driver.mail().await.and(fleet.signal(run).await) }.await {
            tracing::warn!(%error, %run, "mail could not be signalled yet");
            sleep(fleet.silence).await;
        }
    };
    match next {
        Next::After(delay) => _ = timeout(delay, relay).await,
        Next::OnMail => relay.await,
        Next::Step | Next::Nothing => {}
    }
    sleep(fleet.silence * 2).await;
}

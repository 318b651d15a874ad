//! A worker: one poller on the fleet's queue, and one on a queue of its own.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use lh_core::{ContextStore, Error, Executor, Harness, Planner, Result, RunId, Setup, Verifier};
use temporalio_sdk::runtime::PollerBehavior;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::Fleet;
use crate::activities::{AnyDriver, OwnedRuns, SharedQueue, TakeOver};
use crate::parking::Parking;
use crate::workflow::RunWorkflow;

/// A step that found no free slot would time out, and its run would move for nothing.
const STEPS_AT_ONCE: usize = 10_000;
const OTHER_SLOTS: usize = 100;

impl Fleet {
    /// Works on the fleet's runs until `shutdown` ends. Its runs then move to other workers.
    ///
    /// `harness_for` is called for each run that this worker takes. The harness must keep ledgers in
    /// the fleet's store. If the run has a workspace, it needs a folder for that run alone, with
    /// shared snapshots: what the folder holds is saved, and replaced by the run's files.
    ///
    /// The future is not `Send`: await it in `main`, or on a thread of its own.
    ///
    /// # Errors
    /// If the server refuses the worker.
    pub async fn work<P, E, V, S, F>(
        &self,
        harness_for: impl Fn(Setup) -> F + Send + Sync + 'static,
        shutdown: impl Future<Output = ()>,
    ) -> Result<()>
    where
        P: Planner + 'static,
        E: Executor + 'static,
        V: Verifier + 'static,
        S: ContextStore + 'static,
        F: Future<Output = Result<Harness<P, E, V, S>>> + Send + 'static,
    {
        let take_over: TakeOver = Box::new(move |setup| {
            let (run, harness) = (setup.run().clone(), harness_for(setup));
            Box::pin(async move {
                Ok(Box::new(harness.await?.take_over(&run).await?) as Box<dyn AnyDriver>)
            })
        });
        let parking = Arc::new(Parking::new(self.clone()));
        let outcome = self.poll(take_over, parking.clone(), shutdown).await;
        parking.clear().await;
        outcome
    }

    async fn poll(
        &self,
        take_over: TakeOver,
        parking: Arc<Parking>,
        shutdown: impl Future<Output = ()>,
    ) -> Result<()> {
        let own_queue = format!("{}-{}", self.queue, RunId::random());
        let own = WorkerOptions::new(own_queue.clone())
            .register_activities(OwnedRuns(parking.clone()))
            .tuner(tuner())
            .graceful_shutdown_period(Duration::ZERO);
        let shared = WorkerOptions::new(self.queue.clone())
            .register_workflow::<RunWorkflow>()
            .map_err(failed)?
            .register_activities(SharedQueue { fleet: self.clone(), own_queue, take_over, parking })
            // Each open poll of a frozen worker swallows a task, which must then time out.
            .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
            .sticky_queue_schedule_to_start_timeout(self.silence.min(Duration::from_secs(5)))
            .graceful_shutdown_period(Duration::ZERO);
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(failed)?;
        let worker = |options| Worker::new(&runtime, self.client.clone(), options).map_err(failed);
        let (mut own, mut shared) = (worker(own.build())?, worker(shared.build())?);
        let (stop_own, stop_shared) = (own.shutdown_handle(), shared.shutdown_handle());
        let leave = async {
            shutdown.await;
            stop_shared();
            stop_own();
            std::future::pending().await
        };
        tokio::select! {
            outcome = async { tokio::try_join!(own.run(), shared.run()) } => outcome.map(drop).map_err(failed),
            never = leave => never,
        }
    }
}

fn tuner() -> TunerHolder {
    let others = || FixedSizeSlotSupplier::new(OTHER_SLOTS);
    TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(STEPS_AT_ONCE))
        .workflow_task_slot_supplier(others())
        .local_activity_task_slot_supplier(others())
        .nexus_task_slot_supplier(others())
        .build()
}

fn failed(error: impl Display) -> Error {
    Error::other(format!("the Temporal worker failed: {error}"))
}

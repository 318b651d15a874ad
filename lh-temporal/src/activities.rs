//! What a worker does for a workflow: take a run, step it, and stop it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use lh_core::{
    ContextStore, Driver, Error, ErrorKind, Executor, Mailbox, Planner, Result, RunId, Setup,
    State, Status, Turn, Verifier, async_trait,
};
use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::Fleet;
use crate::parking::Parking;

/// The SDK passes on only as many as the timeout needs.
const HEARTBEAT: Duration = Duration::from_millis(250);

/// The worker that holds a run's lease, and so has its files and services.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub(crate) queue: String,
    pub(crate) silence: Duration,
}

/// When the workflow should take the next step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Next {
    Step,
    After(Duration),
    OnMail,
    Nothing,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stepped {
    pub(crate) next: Next,
    pub(crate) round: u32,
}

/// A [`Driver`] of any harness, since the SDK's activities cannot be generic.
#[async_trait]
pub(crate) trait AnyDriver: Send + Sync {
    async fn step(&mut self) -> Result<Stepped>;
    async fn mail(&self) -> Result<()>;
    async fn close(self: Box<Self>);
}

#[async_trait]
impl<P: Planner, E: Executor, V: Verifier, S: ContextStore> AnyDriver for Driver<P, E, V, S> {
    async fn step(&mut self) -> Result<Stepped> {
        let next = match Driver::step(self).await? {
            Turn::Acted => Next::Step,
            Turn::Wait(delay) => Next::After(delay),
            Turn::Question => Next::OnMail,
            _ => Next::Nothing,
        };
        Ok(Stepped { next, round: self.state().rounds() })
    }

    async fn mail(&self) -> Result<()> {
        Driver::mail(self).await
    }

    async fn close(self: Box<Self>) {
        Driver::close(*self).await;
    }
}

pub(crate) type TakeOver =
    Box<dyn Fn(Setup) -> BoxFuture<'static, Result<Box<dyn AnyDriver>>> + Send + Sync>;

/// The activities that any worker of the fleet may get.
pub(crate) struct SharedQueue {
    pub(crate) fleet: Fleet,
    pub(crate) own_queue: String,
    pub(crate) take_over: TakeOver,
    pub(crate) parking: Arc<Parking>,
}

#[activities]
impl SharedQueue {
    /// Becomes the run's owner, unless the run is over or was taken back.
    #[activity(name = "longhorizon.take")]
    pub(crate) async fn take(
        self: Arc<Self>,
        ctx: ActivityContext,
        run: RunId,
    ) -> Result<Option<Owner>, ActivityError> {
        let take = async {
            drop(self.parking.fetch(&run).await);
            let state = State::load(&*self.fleet.store, &run).await?;
            let is_over = state.ending().is_some_and(|(status, _)| status != Status::Waiting);
            if is_over || state.handed_to() != Some(&self.fleet.queue) {
                return Ok(None);
            }
            let driver = (self.take_over)(state.setup().clone()).await?;
            self.parking.park(run.clone(), driver, Next::Step);
            Ok(Some(Owner { queue: self.own_queue.clone(), silence: self.fleet.silence }))
        };
        beating(&ctx, take).await
    }

    #[activity(name = "longhorizon.stop")]
    pub(crate) async fn stop(
        self: Arc<Self>,
        ctx: ActivityContext,
        run: RunId,
    ) -> Result<(), ActivityError> {
        beating(&ctx, Mailbox::new(self.fleet.store.clone(), run).stop()).await
    }
}

/// The activity that only a run's owner gets.
pub(crate) struct OwnedRuns(pub(crate) Arc<Parking>);

#[activities]
impl OwnedRuns {
    #[activity(name = "longhorizon.step")]
    pub(crate) async fn step(
        self: Arc<Self>,
        ctx: ActivityContext,
        run: RunId,
    ) -> Result<Stepped, ActivityError> {
        let step = async {
            let lost =
                || Error::new(ErrorKind::Busy, format!("this worker has let go of run {run}"));
            let mut driver = self.0.fetch(&run).await.ok_or_else(lost)?;
            let stepped = driver.step().await?;
            match stepped.next {
                Next::Nothing => driver.close().await,
                next => self.0.park(run.clone(), driver, next),
            }
            Ok(stepped)
        };
        beating(&ctx, step).await
    }
}

/// Does `work` with heartbeats. A cancelled activity has timed out or its worker is leaving, so the
/// work is dropped as in a crash, and the run is left for its next owner.
async fn beating<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = Result<T>>,
) -> Result<T, ActivityError> {
    let beat = async {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            if let Err(error) = ctx.record_heartbeat(()).await {
                return error;
            }
        }
    };
    tokio::select! {
        biased;
        () = ctx.cancelled() => Err(ActivityError::cancelled()),
        outcome = work => outcome.map_err(failure),
        error = beat => Err(error.into()),
    }
}

fn failure(error: Error) -> ActivityError {
    tracing::warn!(%error, "an activity failed");
    let may_pass = error.kind() == ErrorKind::Busy || error.is_provider_fault();
    let fail = if may_pass { ApplicationFailure::new } else { ApplicationFailure::non_retryable };
    ActivityError::application(fail(error))
}

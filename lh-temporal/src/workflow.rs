//! A run's workflow. It decides where and when the next step is taken, and never what that is.

use std::time::Duration;

use futures::FutureExt;
use lh_core::RunId;
use serde::{Deserialize, Serialize};
use temporalio_client::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::select;
use temporalio_sdk::{
    ActivityOptions, ContinueAsNewOptions, SyncWorkflowContext, WorkflowCancellationToken,
    WorkflowContext, WorkflowResult,
};

use crate::activities::{Next, OwnedRuns, Owner, SharedQueue, Stepped};

/// The run's own budget ends an action long before this.
const LONGEST_ACTION: Duration = Duration::from_hours(24 * 365);
/// About ten minutes of tries, while the last owner's lease runs out or the store comes back.
const TAKE_ATTEMPTS: u32 = 120;
const MAX_TAKE_INTERVAL: Duration = Duration::from_secs(5);
/// A step that brings down every worker that tries it must not go round the fleet for ever.
const MAX_MOVES_IN_A_ROUND: u32 = 10;
const AFTER_A_FAILED_TAKE: Duration = Duration::from_secs(1);
/// Only an owner sees mail that comes without a signal, so a waiting run checks that it has one.
const SILENCES_A_WAIT: u32 = 4;

/// All that one history hands to the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Course {
    run: RunId,
    silence: Duration,
    steps_per_history: u32,
    owner: Option<Owner>,
    round: u32,
    moves: u32,
}

impl Course {
    pub(crate) fn new(run: RunId, silence: Duration, steps_per_history: u32) -> Self {
        Self { run, silence, steps_per_history, owner: None, round: 0, moves: 0 }
    }

    fn longest_wait(&self) -> Duration {
        self.owner.as_ref().map_or(self.silence, |owner| owner.silence) * SILENCES_A_WAIT
    }

    fn on_any_worker(&self) -> ActivityOptions {
        let retries = RetryPolicy::builder()
            .maximum_attempts(TAKE_ATTEMPTS)
            .maximum_interval(MAX_TAKE_INTERVAL);
        options(self.silence, retries.build())
    }
}

fn on_owner(Owner { queue, silence }: Owner) -> ActivityOptions {
    let mut options = options(silence, RetryPolicy::builder().maximum_attempts(1).build());
    (options.task_queue, options.schedule_to_start_timeout) = (Some(queue), Some(silence));
    options
}

/// A cancelled workflow stops its run through the inbox, so its activities go on.
fn options(silence: Duration, retries: RetryPolicy) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(LONGEST_ACTION)
        .heartbeat_timeout(silence)
        .retry_policy(retries)
        .cancellation_token(WorkflowCancellationToken::new())
        .build()
}

#[workflow]
#[derive(Default)]
pub(crate) struct RunWorkflow {
    has_mail: bool,
}

#[workflow_methods]
impl RunWorkflow {
    #[run(name = "longhorizon.run")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>, course: Course) -> WorkflowResult<()> {
        let ctx = &*ctx;
        let mut stopping = Box::pin(stop_when_cancelled(ctx, course.clone()).fuse());
        let mut driving = Box::pin(drive(ctx, course).fuse());
        select! {
            outcome = driving => outcome,
            outcome = stopping => outcome,
        }
    }

    /// Says that the run's inbox, or its ledger, has something new.
    #[signal]
    pub(crate) fn mail(&mut self, _: &mut SyncWorkflowContext<Self>, _input: ()) {
        self.has_mail = true;
    }
}

type Context = WorkflowContext<RunWorkflow>;

async fn drive(ctx: &Context, mut course: Course) -> WorkflowResult<()> {
    for _ in 0..course.steps_per_history {
        ctx.state_mut(|state| state.has_mail = false);
        // A cancelled wait ends at once, and the next step finds the stop.
        let mut mail = Box::pin(ctx.wait_condition(|state| state.has_mail).fuse());
        match step(ctx, &mut course).await? {
            Next::Step => {}
            next @ (Next::After(_) | Next::OnMail) => {
                let longest_wait = course.longest_wait();
                let delay = if let Next::After(delay) = next { delay } else { longest_wait };
                let mut timer = Box::pin(ctx.timer(delay.min(longest_wait)).fuse());
                select! { _ = mail => {}, _ = timer => {} }
            }
            // The run may have been resumed and handed over again since that step.
            Next::Nothing if ctx.state(|state| state.has_mail) => course.owner = None,
            Next::Nothing => return Ok(()),
        }
        if ctx.continue_as_new_suggested() {
            break;
        }
    }
    match ctx.continue_as_new(course, ContinueAsNewOptions::default())? {}
}

/// A failure is retried as a move: the next owner learns from the ledger what had started.
async fn step(ctx: &Context, course: &mut Course) -> WorkflowResult<Next> {
    match step_on_owner(ctx, course).await {
        Ok(Stepped { next, round }) => {
            // A wait of days may see many workers come and go, through no fault of its own.
            if round > course.round || matches!(next, Next::OnMail | Next::After(_)) {
                (course.round, course.moves) = (round, 0);
            }
            Ok(next)
        }
        Err(error) if course.moves == MAX_MOVES_IN_A_ROUND => Err(error),
        Err(_) => {
            course.moves += 1;
            Ok(course.owner.take().map_or(Next::After(AFTER_A_FAILED_TAKE), |_| Next::Step))
        }
    }
}

async fn step_on_owner(ctx: &Context, course: &mut Course) -> WorkflowResult<Stepped> {
    let run = course.run.clone();
    if course.owner.is_none() {
        course.owner =
            ctx.execute_activity(SharedQueue::take, run.clone(), course.on_any_worker()).await?;
    }
    match course.owner.clone() {
        Some(owner) => Ok(ctx.execute_activity(OwnedRuns::step, run, on_owner(owner)).await?),
        None => Ok(Stepped { next: Next::Nothing, round: course.round }),
    }
}

async fn stop_when_cancelled(ctx: &Context, course: Course) -> WorkflowResult<()> {
    ctx.cancelled().await;
    ctx.execute_activity(SharedQueue::stop, course.run.clone(), course.on_any_worker()).await?;
    std::future::pending().await
}

//! Independent tasks at once, each with a verdict of its own.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use lh_core::{
    BranchWork, Claim, Executor, LeftOut, Result, RunId, Step, StepContext, Usage, UserMessage,
};
use tokio::time::Instant;

/// An executor that does [the next steps](lh_core::Brief::steps_ahead) beside its own, each in a
/// [`Branch`](lh_core::Branch), and hands in each one's work when its round comes.
///
/// So every step is judged by itself, on top of those that passed, and one that fails costs the
/// others nothing. Work that conflicts with what has passed since, or that a crash lost, is done again.
#[derive(Debug)]
pub struct WorkAhead<E> {
    executor: E,
    limit: usize,
    waiting: Mutex<HashMap<RunId, Vec<Draft>>>,
}

/// A step's work, which is not in the workspace yet.
#[derive(Debug)]
struct Draft {
    step: Step,
    /// The user's latest message when it was done. A later one may ask for something else.
    message: Option<UserMessage>,
    claim: Claim,
    work: BranchWork,
    usage: Usage,
}

impl Draft {
    /// A new plan may put the same step beside others.
    fn is_of(&self, step: &Step) -> bool {
        self.step.clone().after_previous() == step.clone().after_previous()
    }
}

impl<E: Executor> WorkAhead<E> {
    /// Wraps `executor`, to do up to `limit` steps at once.
    pub fn new(executor: E, limit: usize) -> Self {
        Self { executor, limit: limit.max(1), waiting: Mutex::default() }
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<RunId, Vec<Draft>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_draft(&self, run: &RunId, step: &Step) -> bool {
        self.waiting().get(run).is_some_and(|drafts| drafts.iter().any(|it| it.is_of(step)))
    }

    fn take_draft(&self, run: &RunId, step: &Step) -> Option<Draft> {
        let mut waiting = self.waiting();
        let drafts = waiting.get_mut(run)?;
        let draft = drafts.remove(drafts.iter().position(|draft| draft.is_of(step))?);
        if drafts.is_empty() {
            waiting.remove(run);
        }
        Some(draft)
    }

    /// Does `steps` in branches. One that does not finish there is done in its own round.
    async fn draft_all(&self, cx: &StepContext<'_>, steps: &[&Step]) -> Result<()> {
        let began = Instant::now();
        let drafting: Vec<_> = steps.iter().map(|step| self.draft(cx, step)).collect();
        let mut drafting = stream::iter(drafting).buffer_unordered(self.limit);
        let mut in_turn = Duration::ZERO;
        let mut discarded = Usage::default();
        while let Some(outcome) = drafting.next().await {
            match outcome? {
                Ok(took) => in_turn += took,
                Err(usage) => discarded += usage,
            }
        }
        cx.record_branching(in_turn.saturating_sub(began.elapsed()), discarded);
        Ok(())
    }

    /// Gives how long the step took, or else what it spent in vain.
    async fn draft(&self, cx: &StepContext<'_>, step: &Step) -> Result<Result<Duration, Usage>> {
        let branch = cx.branch().await?;
        let began = Instant::now();
        let Ok(claim) = self.executor.execute(&cx.with_step(step).in_branch(&branch)).await else {
            return Ok(Err(branch.usage()));
        };
        let took = began.elapsed();
        let message = cx.brief().messages().last().cloned();
        let work = branch.work().await?;
        let draft = Draft { step: step.clone(), message, claim, work, usage: branch.usage() };
        self.waiting().entry(cx.run().clone()).or_default().push(draft);
        Ok(Ok(took))
    }

    /// Brings a draft into the workspace, and tells whether all of it is there.
    async fn hand_in(cx: &StepContext<'_>, draft: &Draft) -> bool {
        if draft.message.as_ref() != cx.brief().messages().last() {
            return false;
        }
        // Its snapshot belongs to no run, so garbage collection may have taken it.
        let merged = cx.merge_earlier(&draft.work).await;
        if !matches!(merged, Ok(Some(stayed)) if stayed.is_empty()) {
            return false;
        }
        if !draft.work.left_out().is_empty() {
            let paths = LeftOut::list(draft.work.left_out());
            cx.note(&format!(
                "Made in a branch and not merged, as no snapshot holds them: {paths}"
            ));
        }
        true
    }
}

#[async_trait]
impl<E: Executor> Executor for WorkAhead<E> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let step = cx.step();
        if !self.has_draft(cx.run(), step) {
            let mut steps = vec![step];
            steps.extend(cx.brief().steps_ahead().filter(|it| !self.has_draft(cx.run(), it)));
            // More would not start before one ends, and all must fit in this step's time.
            steps.truncate(self.limit);
            if steps.len() > 1 {
                self.draft_all(cx, &steps).await?;
            }
        }
        if let Some(draft) = self.take_draft(cx.run(), step) {
            if Self::hand_in(cx, &draft).await {
                return Ok(draft.claim);
            }
            cx.record_branching(Duration::ZERO, draft.usage);
            cx.note("What was done ahead for this step no longer fits, so it is done again.");
        }
        self.executor.execute(cx).await
    }
}

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use lh_core::{Branch, BranchWork, Claim, Executor, Result, StepContext, Usage};
use tokio::time::Instant;

use super::branches::merge;
use super::routines::run;

/// An executor that makes several attempts at a step at once, each in a [`Branch`], and keeps the
/// first whose checks pass. If none does, it keeps the one that came nearest.
///
/// The checks are the step's own, and the user's: those that pass already or, for the last step
/// and one with no check of its own, all. A step with no checks, or one that cannot be done in a copy, gets one attempt.
/// So does the step after one that passed in its copy and not in the workspace: a merge brings no
/// ignored files, so that step may have to install a dependency.
#[derive(Clone, Debug)]
pub struct BestOf<E> {
    executor: E,
    attempts: usize,
}

/// Whether the attempt that was merged last had passed its checks.
#[derive(Default)]
struct PassedInCopy(AtomicBool);

struct Attempt<'a> {
    branch: &'a Branch,
    claim: Result<Claim>,
    work: BranchWork,
    faults: usize,
}

impl<E: Executor> BestOf<E> {
    /// Wraps `executor`.
    pub fn new(executor: E, attempts: usize) -> Self {
        Self { executor, attempts }
    }

    async fn attempt<'a>(
        &self,
        cx: &StepContext<'_>,
        branch: &'a Branch,
        checks: &[&str],
    ) -> Result<Attempt<'a>> {
        let claim = self.executor.execute(&cx.in_branch(branch)).await;
        // Saved before the checks, so that what they leave is not merged.
        let work = branch.work().await?;
        let breaks_protection = work.changes().iter().any(|it| cx.protected().is_touched_by(it));
        if claim.is_err() || breaks_protection {
            return Ok(Attempt { branch, claim, work, faults: usize::MAX });
        }
        let mut faults = 0;
        for check in checks {
            let check = branch.redirect(check);
            let ran = tokio::time::timeout(cx.budget_left().check_timeout(), run(branch, &check));
            faults += usize::from(!matches!(ran.await, Ok(Ok(Ok(_)))));
        }
        Ok(Attempt { branch, claim, work, faults })
    }
}

#[async_trait]
impl<E: Executor> Executor for BestOf<E> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let step = cx.step();
        let needs_all = step.is_last() || step.check().is_none();
        let of_user = cx.brief().checks().iter().filter(|it| it.is_pass() || needs_all);
        let checks: Vec<&str> = of_user.map(|it| it.command()).chain(step.check()).collect();
        let is_plain = step.can_branch() && step.parts().is_empty() && step.routine().is_none();
        let passed_in_copy = cx.kept::<PassedInCopy>();
        if passed_in_copy.0.swap(false, Ordering::Relaxed) && cx.escalation() > 0 {
            cx.note(
                "The last attempt passed only in its copy, so this one works in the workspace.",
            );
            return self.executor.execute(cx).await;
        }
        if checks.is_empty() || !is_plain || step.role().is_some() || self.attempts < 2 {
            return self.executor.execute(cx).await;
        }
        let (began, mut branches) = (Instant::now(), Vec::new());
        for _ in 0..self.attempts {
            branches.push(cx.branch().await?);
        }
        let mut running: FuturesUnordered<_> =
            branches.iter().map(|branch| self.attempt(cx, branch, &checks)).collect();
        let (started, mut in_turn, mut best) =
            (Instant::now(), Duration::ZERO, None::<Attempt<'_>>);
        while best.as_ref().is_none_or(|best| best.faults > 0)
            && let Some(attempt) = running.next().await
        {
            in_turn += started.elapsed();
            best = best.into_iter().chain([attempt?]).min_by_key(|attempt| attempt.faults);
        }
        drop(running);
        let Some(best) = best else { return self.executor.execute(cx).await };
        merge(best.branch, &best.work).await?;
        passed_in_copy.0.store(best.faults == 0, Ordering::Relaxed);
        let mut discarded = Usage::default();
        let others = branches.iter().filter(|branch| !std::ptr::eq(*branch, best.branch));
        others.for_each(|branch| discarded += branch.usage());
        cx.record_branching(in_turn.saturating_sub(began.elapsed()), discarded);
        best.claim
    }
}

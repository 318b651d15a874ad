use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use lh_core::{Branch, BranchWork, Claim, Executor, Objective, Result, Scope, StepContext, Usage};
use tokio::time::Instant;

use super::branches::merge;
use super::routines::run;

/// The engine confirms the winner's gain, so this only has to rank the attempts.
const RUNS_IF_SCORE_VARIES: u32 = 3;

/// An executor that makes several attempts at a step at once, each in a [`Branch`], and keeps the
/// first whose checks pass. If none does, it keeps the one that came nearest.
///
/// If the goal has a [score's command](Objective::measured_by), every attempt runs to its end, and of
/// those that came nearest the one with the best score wins.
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
        let objective = cx.brief().goal().objective().filter(|it| it.command().is_some());
        // A try that only brought no gain has not failed in the workspace.
        let has_failed = cx.escalation() > 0
            && (objective.is_none() || cx.brief().open_failure(Scope::Step).is_some());
        if passed_in_copy.0.swap(false, Ordering::Relaxed) && has_failed {
            cx.note(
                "The last attempt passed only in its copy, so this one works in the workspace.",
            );
            return self.executor.execute(cx).await;
        }
        let can_choose = !checks.is_empty() || objective.is_some();
        if !can_choose || !is_plain || step.role().is_some() || self.attempts < 2 {
            return self.executor.execute(cx).await;
        }
        let (began, mut branches) = (Instant::now(), Vec::new());
        for _ in 0..self.attempts {
            branches.push(cx.branch().await?);
        }
        let mut running: FuturesUnordered<_> =
            branches.iter().map(|branch| self.attempt(cx, branch, &checks)).collect();
        let started = Instant::now();
        let mut in_turn = Duration::ZERO;
        let mut finished = Vec::new();
        while let Some(attempt) = running.next().await {
            let attempt = attempt?;
            in_turn += started.elapsed();
            let is_winner = attempt.faults == 0 && objective.is_none();
            finished.push(attempt);
            if is_winner {
                break;
            }
        }
        drop(running);
        let fewest = finished.iter().map(|attempt| attempt.faults).min();
        finished.retain(|attempt| Some(attempt.faults) == fewest);
        let best = match objective {
            Some(objective) if finished.len() > 1 => best_scored(cx, objective, finished).await,
            _ => finished.into_iter().next(),
        };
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

/// They are measured one after another, so that none slows the others down.
async fn best_scored<'a>(
    cx: &StepContext<'_>,
    objective: &Objective,
    attempts: Vec<Attempt<'a>>,
) -> Option<Attempt<'a>> {
    let varies = cx.brief().scores().is_some_and(|table| table.varies());
    let runs = if varies { RUNS_IF_SCORE_VARIES } else { 1 };
    let mut best: Option<(Attempt<'a>, Option<f64>)> = None;
    let mut shown = Vec::new();
    for attempt in attempts {
        let score = score_of(attempt.branch, objective, runs).await;
        shown.push(score.map_or("none".to_owned(), |score| score.to_string()));
        let is_better = match (score, &best) {
            (_, None) | (Some(_), Some((_, None))) => true,
            (Some(score), Some((_, Some(known)))) => objective.prefers(score, *known),
            (None, Some(_)) => false,
        };
        if is_better {
            best = Some((attempt, score));
        }
    }
    cx.note(&format!("The attempts' scores, of which the best wins: {}.", shown.join(", ")));
    best.map(|(attempt, _)| attempt)
}

async fn score_of(branch: &Branch, objective: &Objective, runs: u32) -> Option<f64> {
    let command = branch.redirect(objective.command()?);
    let mut mean = 0.0;
    for _ in 0..runs {
        let command = branch.shell(&command).with_timeout(branch.budget_left().check_timeout());
        let output = branch.environment().ok()?.run(command).await.ok()?;
        mean += Objective::read(&output).ok()? / f64::from(runs);
    }
    Some(mean)
}

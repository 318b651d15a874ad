//! Independent steps at once, each in its own copy of the workspace.

use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use lh_core::{
    Branch, BranchWork, Claim, Decision, Error, Executor, LeftOut, PlanContext, Planner, Result,
    Step, StepContext, Usage, excerpt,
};
use tokio::time::Instant;

/// Each keeps its copy on disk until the merge.
const MAX_TOGETHER: usize = 16;

/// A planner that joins each run of [independent](Step::alongside_previous) steps into one, for
/// [`Branches`] to do. Steps that act outside the workspace are never joined.
#[derive(Clone, Debug)]
pub struct Parallel<P> {
    planner: P,
}

impl<P: Planner> Parallel<P> {
    /// Wraps `planner`.
    pub fn new(planner: P) -> Self {
        Self { planner }
    }

    async fn decide(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let steps = match self.planner.plan(cx).await? {
            Decision::Work(steps) => steps,
            other => return Ok(other),
        };
        let can_join = |step: &Step| {
            step.can_branch() && step.parts().is_empty() && step.starting_round().is_none()
        };
        let runs = steps.chunk_by(|previous, step| {
            // One step's check must not vouch for another that has none.
            let is_alike = previous.check().is_some() == step.check().is_some();
            step.is_alongside_previous() && can_join(previous) && can_join(step) && is_alike
        });
        let join = |run: &[Step]| match run {
            [alone] => alone.clone(),
            run => Step::together(run.to_vec()),
        };
        Ok(Decision::Work(runs.flat_map(|run| run.chunks(MAX_TOGETHER)).map(join).collect()))
    }
}

wrap_planner!(impl[P: Planner] Parallel<P>);

/// An executor that does the [parts](Step::together) of a step at once, each in a [`Branch`].
///
/// Their results merge by file, in order. A part that failed, or changed a file that an earlier one
/// did, is done again on the merged state. The engine then verifies that state as one step.
#[derive(Clone, Debug)]
pub struct Branches<E> {
    executor: E,
    limit: usize,
}

struct Attempt {
    branch: Branch,
    claim: Result<Claim>,
    work: BranchWork,
    took: Duration,
}

pub(super) async fn merge(branch: &Branch, work: &BranchWork) -> Result<()> {
    if !work.left_out().is_empty() {
        let paths = LeftOut::list(work.left_out());
        branch
            .note(&format!("Made in a branch and not merged, as no snapshot holds them: {paths}"));
    }
    match &branch.merge(work).await?[..] {
        [] => Ok(()),
        stayed => Err(Error::other(format!("could not merge {}", LeftOut::list(stayed)))),
    }
}

impl<E: Executor> Branches<E> {
    /// Wraps `executor`, to do up to `limit` parts at once.
    pub fn new(executor: E, limit: usize) -> Self {
        Self { executor, limit: limit.max(1) }
    }

    async fn attempt(&self, cx: &StepContext<'_>, part: &Step) -> Result<Attempt> {
        let branch = cx.branch().await?;
        let began = Instant::now();
        let claim = self.executor.execute(&cx.with_step(part).in_branch(&branch)).await;
        Ok(Attempt { took: began.elapsed(), work: branch.work().await?, claim, branch })
    }
}

#[async_trait]
impl<E: Executor> Executor for Branches<E> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let parts = cx.step().parts();
        if parts.is_empty() || !cx.step().can_branch() {
            return self.executor.execute(cx).await;
        }
        let began = Instant::now();
        let attempts: Vec<_> = parts.iter().map(|part| self.attempt(cx, part)).collect();
        let attempts: Vec<_> = stream::iter(attempts).buffered(self.limit).collect().await;
        let attempts = attempts.into_iter().collect::<Result<Vec<_>>>()?;

        let (mut merged, mut claims) = (Vec::<BranchWork>::new(), Vec::new());
        let (mut in_turn, mut discarded) = (Duration::ZERO, Usage::default());
        for Attempt { branch, claim, work, took } in attempts {
            let claim = claim.ok().filter(|_| !merged.iter().any(|it| it.conflicts_with(&work)));
            if claim.is_some() {
                merge(&branch, &work).await?;
                merged.push(work);
                in_turn += took;
            } else {
                discarded += branch.usage();
            }
            claims.push(claim);
        }
        cx.record_branching(in_turn.saturating_sub(began.elapsed()), discarded);

        let (mut text, mut is_routine, mut failure) = (String::new(), true, None);
        for (part, claim) in parts.iter().zip(claims) {
            let claim = match claim {
                Some(claim) => claim,
                None => {
                    cx.note(&format!(
                        "Doing this again on the merged state: {}",
                        part.instruction()
                    ));
                    match self.executor.execute(&cx.with_step(part)).await {
                        Ok(claim) => claim,
                        // The other parts still get their turn.
                        Err(error) => {
                            let error = error.with_possible_effect();
                            failure.get_or_insert(error.context(excerpt(part.instruction(), 200)));
                            continue;
                        }
                    }
                }
            };
            is_routine &= claim.is_routine();
            text += &format!("{}\n\n", claim.text().trim());
        }
        failure.map_or(Ok(()), Err)?;
        Ok(if is_routine { Claim::routine(text) } else { Claim::new(text) })
    }
}

use lh_core::{Agent, Decision, Error, ErrorKind, PlanContext, Planner, Result, Scope, Step};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ask, numbered};

const ROLE: (&str, &str) = ("splitter", include_str!("prompts/splitter.md"));
const FAILURES_BEFORE_SPLIT: u32 = 2;

/// A planner whose steps an agent judges for size. One that is too large is split into small
/// ones, and after two failed rounds in a row the next step must be.
#[derive(Clone, Debug)]
pub struct Splitting<P, A> {
    planner: P,
    agent: A,
}

#[derive(Deserialize, JsonSchema)]
struct Reply {
    splits: Vec<Split>,
}

#[derive(Deserialize, JsonSchema)]
struct Split {
    step: usize,
    parts: Vec<String>,
}

impl<P: Planner, A: Agent> Splitting<P, A> {
    /// Wraps `planner`.
    pub fn new(planner: P, agent: A) -> Self {
        Self { planner, agent }
    }

    async fn decide(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let steps = match self.planner.plan(cx).await? {
            Decision::Work(steps) if steps.iter().any(can_split) => steps,
            other => return Ok(other),
        };
        let keeps_failing = cx.escalation() >= FAILURES_BEFORE_SPLIT
            && cx.brief().open_failure(Scope::Step).is_some();
        let order = if keeps_failing { "\nThis work keeps failing: split step 1.\n" } else { "" };
        let prompt = format!("{}\n# Steps\n\n{}{order}", cx.brief(), numbered(&steps));
        let Reply { mut splits } = ask(&self.agent, cx, ROLE, &prompt).await?;
        splits.iter_mut().for_each(|split| split.parts.retain(|part| !part.trim().is_empty()));
        splits.retain(|split| split.parts.len() > 1);
        if splits.iter().any(|split| !(1..=steps.len()).contains(&split.step)) {
            return Err(Error::new(
                ErrorKind::Unreadable,
                "the splitter named a step that is not there",
            ));
        }
        let split = |(number, step): (usize, Step)| match splits.iter().find(|it| it.step == number)
        {
            Some(Split { parts, .. }) if can_split(&step) => {
                cx.note(&format!("Split into {} steps: {}", parts.len(), step.instruction()));
                step.split(parts.clone())
            }
            _ => vec![step],
        };
        Ok(Decision::Work((1..).zip(steps).flat_map(split).collect()))
    }
}

fn can_split(step: &Step) -> bool {
    step.routine().is_none() && !step.is_done_by_engine() && step.starting_round().is_none()
}

wrap_planner!(impl[P: Planner, A: Agent] Splitting<P, A>, asking agent);

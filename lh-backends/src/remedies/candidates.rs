use lh_core::{Agent, Decision, Error, ErrorKind, PlanContext, Planner, Result, Step, excerpt};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ask, numbered};

const ROLE: (&str, &str) = ("selector", include_str!("prompts/selector.md"));
const MAX_RIVAL_BYTES: usize = 1500;

/// A planner that makes several plans, and has another agent choose for correctness and long-term
/// upkeep. The reasons go in the ledger. Each decision to work costs a call for each plan, and one.
#[derive(Clone, Debug)]
pub struct Candidates<P, A> {
    planner: P,
    selector: A,
    count: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Reply {
    choice: usize,
    reasons: String,
}

impl<P: Planner, A: Agent> Candidates<P, A> {
    /// Wraps `planner`, to make five plans.
    pub fn new(planner: P, selector: A) -> Self {
        Self { planner, selector, count: 5 }
    }

    /// Sets how many plans are made.
    #[must_use]
    pub fn with_count(self, count: usize) -> Self {
        Self { count, ..self }
    }

    async fn decide(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let mut plans = match self.planner.plan(cx).await? {
            Decision::Work(steps) => vec![steps],
            other => return Ok(other),
        };
        for _ in 1..self.count {
            let rivals = shown(&plans, MAX_RIVAL_BYTES);
            let notice = format!("Plan the same work in a way that differs from these:\n{rivals}");
            match self.planner.plan(&cx.with_brief(&cx.brief().clone().with_notice(notice))).await {
                Ok(Decision::Work(steps)) if !plans.contains(&steps) => plans.push(steps),
                Err(error) if error.kind() != ErrorKind::Unreadable => return Err(error),
                _ => {}
            }
        }
        let (mut index, count) = (0, plans.len());
        if count > 1 {
            let prompt = format!("{}\n# Candidates\n{}", cx.brief(), shown(&plans, usize::MAX));
            let Reply { choice, reasons } = ask(&self.selector, cx, ROLE, &prompt).await?;
            if !(1..=count).contains(&choice) {
                let fault = format!("the selector must choose a plan from 1 to {count}");
                return Err(Error::new(ErrorKind::Unreadable, fault));
            }
            cx.note(&format!("The selector chose plan {choice} of {count}: {reasons}"));
            index = choice - 1;
        }
        Ok(Decision::Work(plans.swap_remove(index)))
    }
}

fn shown(plans: &[Vec<Step>], max_bytes: usize) -> String {
    let plan = |(number, steps): (u32, &Vec<Step>)| {
        format!("\nPlan {number}:\n{}", excerpt(&numbered(steps), max_bytes))
    };
    (1..).zip(plans).map(plan).collect()
}

wrap_planner!(impl[P: Planner, A: Agent] Candidates<P, A>, asking selector);

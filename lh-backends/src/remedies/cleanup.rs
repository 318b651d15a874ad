use lh_core::{Change, Decision, PlanContext, Planner, Result, Scope, Step};

const ROLE: &str = "cleaner";
const MAX_LISTED: usize = 100;

/// A planner that has a fresh agent, in the role `cleaner`, remove dead code and stale documents
/// in what changed: every few rounds, and before the goal verdict. That is verified like any step.
#[derive(Clone, Debug)]
pub struct Cleanup<P> {
    planner: P,
    rounds: u32,
}

impl<P: Planner> Cleanup<P> {
    /// Wraps `planner`, to clean up after every `rounds` rounds. With 0, only before the verdict.
    pub fn new(planner: P, rounds: u32) -> Self {
        Self { planner, rounds: if rounds == 0 { u32::MAX } else { rounds } }
    }

    async fn decide(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let (decision, brief) = (self.planner.plan(cx).await?, cx.brief());
        let changes = cx.changes_so_far().await?;
        let just_tried = brief.rounds().last().is_some_and(|note| note.role() == Some(ROLE));
        let spare_rounds = cx.budget_left().rounds() as usize;
        let planned = match decision {
            Decision::Done if !(just_tried || changes.is_empty() || spare_rounds == 0) => {
                return Ok(Decision::step(cleanup(&changes, false).then_done()));
            }
            Decision::Work(steps) => steps,
            other => return Ok(other),
        };
        // Cleaning never takes a round that the work needs, and never comes before a repair.
        let mut spare_rounds = spare_rounds.saturating_sub(planned.len());
        let mut since = (cx.round() - 1).saturating_sub(brief.finished_in(ROLE).unwrap_or(0));
        let may_start = brief.open_failure(Scope::Step).is_none() && !changes.is_empty();
        let mut steps = Vec::new();
        for step in planned {
            let may_clean = (may_start || !steps.is_empty()) && !step.is_alongside_previous();
            if since >= self.rounds && may_clean && spare_rounds > 1 {
                steps.push(cleanup(&changes, !steps.is_empty()));
                (since, spare_rounds) = (0, spare_rounds - 1);
            }
            since += 1;
            // The planner is asked again, so that the last cleanup knows all that changed.
            steps.push(if spare_rounds > 0 { step.then_more() } else { step });
        }
        Ok(Decision::Work(steps))
    }
}

fn cleanup(changes: &[Change], is_ahead: bool) -> Step {
    let files = changes.iter().filter(|change| !change.is_folder()).take(MAX_LISTED);
    let mut listed: String = files.map(|change| format!("\n- {change}")).collect();
    if is_ahead || changes.len() > MAX_LISTED {
        listed += "\n- and what the recent rounds changed";
    }
    let instruction = format!("{}\nChanged:{listed}", include_str!("prompts/cleaner.md"));
    Step::new(instruction).named(ROLE).for_role(ROLE)
}

wrap_planner!(impl[P: Planner] Cleanup<P>);

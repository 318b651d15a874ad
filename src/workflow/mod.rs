//! A fixed plan, which needs no planner's model.

mod checklist;
mod table;

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Decision, PlanContext, Planner, Result, Scope, Step, async_trait, read_text};

const MAX_STEPS: usize = 1000;
/// Well within what one decision may hold, with room for the steps that wrappers add.
const STEPS_AT_A_TIME: usize = 100;

/// A [`Planner`] that gives fixed steps in order, and calls no model.
///
/// A step that fails is given to an agent to repair, and so is a goal that fails after the last.
/// Wrap the executor in [`Routines`](crate::remedies::Routines) for steps that are commands.
///
/// ```
/// use longhorizon::{Step, Workflow};
///
/// let workflow = Workflow::new([Step::command("cargo fmt"), Step::new("Fix the warnings")]);
/// assert_eq!(workflow.steps().len(), 2);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workflow {
    steps: Vec<Step>,
    checks: Vec<String>,
}

impl Workflow {
    /// The most that a plan's file may hold.
    pub const MAX_BYTES: usize = 1 << 20;

    /// A workflow of these steps.
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let steps = (1..).zip(steps).map(|(number, step)| step.named(format!("step {number}")));
        Self { steps: steps.collect(), checks: Vec::new() }
    }

    /// Reads a plan: TOML if the file's name ends in `.toml`, and otherwise a Markdown checklist.
    ///
    /// # Errors
    /// Naming the line, if it has a cycle, an unknown dependency, no steps or any other fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_text(path, Self::MAX_BYTES)?;
        let is_toml = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"))
            || (path.extension().is_none() && text.contains("[[step]]"));
        let read = if is_toml { table::read(&text) } else { checklist::read(&text) };
        read.map_err(|problem| problem.in_file(path))
    }

    /// The steps, in the order in which they run.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The checks that its file gives for the whole goal.
    pub fn checks(&self) -> &[String] {
        &self.checks
    }
}

#[async_trait]
impl Planner for Workflow {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let brief = cx.brief();
        let is_open = |step: &Step| step.names().any(|name| brief.finished_in(name).is_none());
        let failed = brief.open_failure(Scope::Step).and_then(|failure| failure.step());
        // Steps that ran together with no check to repair against are done again.
        let is_repairable = |step: &&Step| step.check().is_some() || step.parts().is_empty();
        let failed = failed.filter(|step| step.role().is_none()).filter(is_repairable);
        let is_repaired = |step: &Step| {
            failed
                .is_some_and(|failed| failed.names().any(|name| step.names().any(|it| it == name)))
        };
        let open = self.steps.iter().filter(|step| is_open(step) && !is_repaired(step)).cloned();
        let repair = failed.cloned().map(Step::into_repair);
        let mut steps: Vec<_> = repair.into_iter().chain(open).take(STEPS_AT_A_TIME).collect();
        if steps.is_empty() && brief.has_new_message() {
            steps.push(Step::new("Do what the user's latest messages ask."));
        } else if steps.is_empty()
            && !brief.has_new_work()
            && brief.open_failure(Scope::Goal).is_some()
        {
            steps.push(Step::new(
                "Every planned step is done. Repair what the latest failure shows.",
            ));
        }
        Ok(if steps.is_empty() { Decision::Done } else { Decision::Work(steps) })
    }

    fn respects_access(&self) -> bool {
        true
    }
}

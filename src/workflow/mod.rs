//! A fixed plan, which needs no planner's model.

mod background;
mod checklist;
mod markdown;
mod needs;
mod table;
mod ticks;
mod waits;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    Backlog, BacklogTask, Decision, Error, PlanContext, Planner, Result, Scope, Step, async_trait,
    read_text,
};
use background::Outline;
pub(crate) use ticks::LeavesBoxes;
pub use ticks::PlanTicker;

const MAX_STEPS: usize = 1000;
/// Well within what one decision may hold, with room for the steps that wrappers add.
const STEPS_AT_A_TIME: usize = 100;
/// Each decision is stored whole, and a failure calls for a new one.
const BACKGROUND_BYTES_AT_A_TIME: usize = 64 * 1024;
const MAX_TASK_NAME_BYTES: usize = 200;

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
    /// One for each step, as are the boxes of a checklist.
    #[serde(default)]
    tasks: Vec<BacklogTask>,
    #[serde(default)]
    boxes: Vec<BoxKey>,
    #[serde(default)]
    outline: Outline,
    /// From the top of the workspace if it lies there, so that it follows a move or a fork.
    #[serde(default)]
    file: Option<PathBuf>,
}

/// What finds a box again in an edited file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct BoxKey {
    line: String,
    /// How many boxes before it have the same line.
    repeat: usize,
}

impl Workflow {
    /// The most that a plan's file may hold.
    pub const MAX_BYTES: usize = 1 << 20;

    /// A workflow of these steps. Each needs those before it, but for any that it runs alongside.
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut workflow = Self::default();
        let mut wave = 0..0;
        let mut wave_before = 0..0;
        for (index, step) in steps.into_iter().enumerate() {
            if !step.is_alongside_previous() {
                wave_before = std::mem::replace(&mut wave, index..index);
            }
            wave.end = index + 1;
            let task = BacklogTask::new(step_name(index), task_name(&step));
            workflow.tasks.push(task.needing(wave_before.clone()));
            workflow.steps.push(step.named(step_name(index)));
        }
        workflow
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
        let workflow = read.map_err(|problem| problem.in_file(path))?;
        // A pipe has no path that would give the plan again, and the path is stored as text.
        let file =
            path.canonicalize().ok().filter(|file| file.is_file() && file.to_str().is_some());
        Ok(Self { file, ..workflow })
    }

    /// The steps, in the order in which they run.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The checks that its file gives for the whole goal.
    pub fn checks(&self) -> &[String] {
        &self.checks
    }

    /// Its steps as tasks, for [`HarnessBuilder::backlog`](crate::HarnessBuilder::backlog).
    pub fn backlog(&self) -> Backlog {
        Backlog::new(self.tasks.iter().cloned())
    }

    /// What ticks its file, for [`HarnessBuilder::ticker`](crate::HarnessBuilder::ticker) in `workspace`.
    ///
    /// # Errors
    /// Unless it was read from a Markdown file.
    pub fn ticker(&self, workspace: impl AsRef<Path>) -> Result<PlanTicker> {
        let Some(file) = self.file.as_ref().filter(|_| !self.boxes.is_empty()) else {
            return Err(Error::invalid(
                "`tick` needs a plan that is a Markdown checklist, in a file",
            ));
        };
        let boxes =
            self.boxes.iter().enumerate().map(|(index, key)| (step_name(index), key.clone()));
        Ok(PlanTicker {
            file: workspace.as_ref().canonicalize()?.join(file),
            boxes: boxes.collect(),
        })
    }

    /// Its file: from the top of the workspace, if it is [known to lie there](Self::place_in).
    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Names its file from the top of `workspace`, if it lies there.
    pub(crate) fn place_in(&mut self, workspace: &Path) {
        let inside = self.file.as_deref().and_then(|file| file.strip_prefix(workspace).ok());
        if let Some(inside) = inside {
            self.file = Some(inside.to_owned());
        }
    }

    /// The step of this index, with what the plan says around it.
    fn with_background(&self, index: usize, step: &Step) -> Step {
        if self.boxes.is_empty() {
            return step.clone();
        }
        let mut background = match &self.file {
            Some(file) => format!("The step is from the plan in {}.", file.display()),
            None => "The step is from a plan.".to_owned(),
        };
        // Quoted, so that the plan's headings are not taken for the prompt's own.
        let around = self.outline.around(index);
        if !around.is_empty() {
            background += &format!(" Around it, that says:\n\n> {}", around.replace('\n', "\n> "));
        }
        step.clone().with_background(crate::excerpt(&background, BACKGROUND_BYTES_AT_A_TIME / 2))
    }
}

fn step_name(index: usize) -> String {
    format!("step {}", index + 1)
}

fn task_name(step: &Step) -> String {
    let line = step.instruction().trim().lines().next().unwrap_or_default().trim_end();
    let end = line.floor_char_boundary(MAX_TASK_NAME_BYTES);
    if end < line.len() { format!("{}…", &line[..end]) } else { line.to_owned() }
}

#[async_trait]
impl Planner for Workflow {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let brief = cx.brief();
        let is_open = |step: &Step| {
            step.names().any(|name| brief.finished_in(name).is_none() && !brief.is_set_aside(name))
        };
        let failed = brief.open_failure(Scope::Step).and_then(|failure| failure.step());
        // Steps that ran together with no check to repair against are done again.
        let is_repairable = |step: &&Step| step.check().is_some() || step.parts().is_empty();
        let failed = failed.filter(|step| step.role().is_none()).filter(is_repairable);
        let is_repaired = |step: &Step| {
            failed
                .is_some_and(|failed| failed.names().any(|name| step.names().any(|it| it == name)))
        };
        let mut steps = Vec::from_iter(failed.cloned().map(Step::into_repair));
        let mut background_bytes = 0;
        let mut follows_previous = true;
        for (index, step) in self.steps.iter().enumerate() {
            if steps.len() == STEPS_AT_A_TIME || background_bytes > BACKGROUND_BYTES_AT_A_TIME {
                break;
            }
            if !is_open(step) || is_repaired(step) {
                follows_previous &= step.is_alongside_previous();
                continue;
            }
            let mut step = self.with_background(index, step);
            // The step that began its wave is left out, and it may need the one that is now before it.
            if !follows_previous {
                step = step.after_previous();
            }
            follows_previous = true;
            background_bytes += step.background().map_or(0, str::len);
            steps.push(step);
        }
        // Otherwise the wait that a message has ended would only begin again.
        if steps.first().is_none_or(|first| first.wait().is_some()) && brief.has_new_message() {
            steps.insert(0, Step::new("Do what the user's latest messages ask."));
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

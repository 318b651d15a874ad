//! Runs a suite of tasks under several settings, and compares how they do.
//!
//! ```no_run
//! use longhorizon::eval::{Arm, Eval, Suite};
//! use longhorizon::{Preset, Settings};
//!
//! # async fn example() -> longhorizon::Result<()> {
//! let mut eval = Eval::new(Suite::read("suites/starter")?, "results");
//! for preset in [Preset::Direct, Preset::Audit] {
//!     let mut settings = Settings::new("claude".parse()?);
//!     settings.preset = preset;
//!     eval = eval.with_arm(Arm::new(preset.to_string(), settings));
//! }
//! println!("{}", eval.run(|_| {}).await?);
//! # Ok(()) }
//! ```

mod attempt;
mod html;
mod report;
mod results;
mod statistics;
mod suite;
mod table;
mod trial;

use std::path::{Path, PathBuf};

use futures::{StreamExt, TryStreamExt, stream};

use attempt::Attempt;
pub(crate) use attempt::others_work;
pub use report::{ArmReport, Difference, EvalReport, Leverage};
pub use results::ResultFolders;
pub use statistics::Estimate;
pub use suite::{Suite, SuiteTask};
pub use trial::Trial;

use crate::{Error, Preset, Result, Settings};

/// One way of doing the tasks.
#[derive(Clone, Debug)]
pub struct Arm {
    name: String,
    settings: Settings,
}

impl Arm {
    /// An arm that runs each task with these settings, and with the task's check unless the
    /// settings verify nothing.
    pub fn new(name: impl Into<String>, settings: Settings) -> Self {
        Self { name: name.into(), settings }
    }
}

/// An evaluation: every task of a suite under every arm.
#[derive(Clone, Debug)]
#[must_use]
pub struct Eval {
    suite: Suite,
    folder: PathBuf,
    arms: Vec<Arm>,
    repeats: u32,
    parallel: usize,
}

impl Eval {
    /// An evaluation that keeps its workspaces, ledgers and results in `folder`.
    ///
    /// What is there already for the same task and settings is taken up, and not done again.
    pub fn new(suite: Suite, folder: impl Into<PathBuf>) -> Self {
        Self { suite, folder: folder.into(), arms: Vec::new(), repeats: 1, parallel: 1 }
    }

    /// Adds an arm. The first is the baseline.
    pub fn with_arm(mut self, arm: Arm) -> Self {
        self.arms.push(arm);
        self
    }

    /// Runs each task this many times under each arm.
    pub fn with_repeats(self, repeats: u32) -> Self {
        Self { repeats, ..self }
    }

    /// Lets this many runs go on at once.
    pub fn with_parallel(self, parallel: usize) -> Self {
        Self { parallel, ..self }
    }

    /// How many runs it takes in all.
    pub fn size(&self) -> usize {
        self.suite.tasks().len() * self.arms.len() * self.repeats as usize
    }

    /// Does the runs that are missing, and shows `on_trial` each result as it comes.
    ///
    /// # Errors
    /// If an arm cannot do a task, before anything is spent, or if the results cannot be kept.
    /// A run or a grader that breaks is an error of its own [`Trial`].
    pub async fn run(&self, mut on_trial: impl FnMut(&Trial)) -> Result<EvalReport> {
        self.check()?;
        let folder = &self.prepare_folder()?;
        let mut attempts = Vec::new();
        for repeat in 1..=self.repeats {
            for task in self.suite.tasks() {
                for (number, arm) in self.arms.iter().enumerate() {
                    let twins = self.arms[..number].iter().filter(|it| it.settings == arm.settings);
                    attempts.push(Attempt::new(
                        &self.suite,
                        task,
                        arm,
                        (twins.count(), repeat),
                        folder,
                    )?);
                }
            }
        }
        for attempt in &attempts[..self.arms.len()] {
            attempt.check_settings().await?;
        }
        let trials: Vec<_> = attempts.iter().map(Attempt::complete).collect();
        let trials = stream::iter(trials).buffer_unordered(self.parallel);
        Ok(EvalReport::new(&self.arms, trials.inspect_ok(|it| on_trial(it)).try_collect().await?))
    }

    fn check(&self) -> Result<()> {
        if self.size() == 0 || self.parallel == 0 {
            return Err(Error::invalid("an evaluation needs an arm, a repeat and a run at a time"));
        }
        for (number, Arm { name, settings }) in self.arms.iter().enumerate() {
            if self.arms[..number].iter().any(|earlier| earlier.name == *name) {
                return Err(Error::invalid(format!("there are two arms named `{name}`")));
            }
            let is_unaudited = settings.auditor.as_ref().is_some_and(Vec::is_empty);
            let needs_check =
                settings.preset == Preset::Retry || (settings.verifies() && is_unaudited);
            let unchecked = self.suite.tasks().iter().find(|task| task.check.is_none());
            if let Some(task) = unchecked.filter(|_| needs_check && settings.check.is_empty()) {
                return Err(Error::invalid(format!(
                    "task `{}` has no check.sh, which the arm `{name}` needs",
                    task.name()
                )));
            }
        }
        Ok(())
    }

    fn prepare_folder(&self) -> Result<PathBuf> {
        let folder = std::path::absolute(&self.folder)?;
        let nearest = folder.ancestors().find_map(|it| Path::canonicalize(it).ok());
        if nearest.is_some_and(|it| it.starts_with(self.suite.folder())) {
            return Err(Error::invalid("the results cannot be kept inside the suite"));
        }
        let made = std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        made.map_err(|error| Error::invalid(format!("{}: {error}", folder.display())))
    }
}

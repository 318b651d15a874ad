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

mod arm;
mod attempt;
mod audits;
mod files;
mod formats;
mod grading;
mod html;
mod relocation;
mod report;
mod results;
mod rubric;
mod script;
mod set_up;
mod site;
mod stand_ins;
mod statistics;
mod suite;
mod table;
mod task;
mod trial;

use std::path::{Path, PathBuf};

use futures::{StreamExt, TryStreamExt, stream};

pub use arm::Arm;
use attempt::Attempt;
pub use audits::{AuditFigures, AuditGrade, Stopped};
pub use report::{ArmReport, Difference, EvalReport, Leverage};
pub use results::ResultFolders;
pub use rubric::PointGrade;
use set_up::SetUp;
pub(crate) use set_up::others_work;
pub use statistics::Estimate;
pub use suite::Suite;
pub use task::SuiteTask;
pub use trial::{StageGrade, Trial};

use crate::{Error, Result, Settings};

/// An evaluation: every task of a suite under every arm.
#[derive(Clone, Debug)]
#[must_use]
pub struct Eval {
    suite: Suite,
    folder: PathBuf,
    arms: Vec<Arm>,
    judge: Option<Settings>,
    repeats: u32,
    parallel: usize,
}

impl Eval {
    /// An evaluation that keeps its workspaces, ledgers and results in `folder`.
    ///
    /// What is there already for the same task and settings is taken up, and not done again.
    pub fn new(suite: Suite, folder: impl Into<PathBuf>) -> Self {
        Self {
            suite,
            folder: folder.into(),
            arms: Vec::new(),
            judge: None,
            repeats: 1,
            parallel: 1,
        }
    }

    /// Adds an arm. The first is the baseline.
    pub fn with_arm(mut self, arm: Arm) -> Self {
        self.arms.push(arm);
        self
    }

    /// Has the agent of these settings decide the points of a rubric that have no command. It is
    /// the same for every arm, and what it spends counts in no figure.
    pub fn with_judge(self, settings: Settings) -> Self {
        Self { judge: Some(settings), ..self }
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
        let mut set_ups = Vec::new();
        for repeat in 1..=self.repeats {
            for task in self.suite.tasks() {
                for arm in &self.arms {
                    set_ups.push(SetUp::new(self, task, arm, repeat, folder)?);
                }
            }
        }
        for set_up in &set_ups[..self.arms.len()] {
            set_up.check().await?;
        }
        let attempts: Vec<Attempt<'_>> = set_ups.into_iter().map(Attempt::new).collect();
        let trials: Vec<_> = attempts.iter().map(Attempt::complete).collect();
        let trials = stream::iter(trials).buffer_unordered(self.parallel);
        Ok(EvalReport::new(&self.arms, trials.inspect_ok(|it| on_trial(it)).try_collect().await?))
    }

    fn check(&self) -> Result<()> {
        if self.size() == 0 || self.parallel == 0 {
            return Err(Error::invalid("an evaluation needs an arm, a repeat and a run at a time"));
        }
        for (number, arm) in self.arms.iter().enumerate() {
            if self.arms[..number].iter().any(|earlier| earlier.name == arm.name) {
                return Err(Error::invalid(format!("there are two arms named `{}`", arm.name)));
            }
            for task in self.suite.tasks() {
                arm.check(task)?;
            }
        }
        if self.judge.is_none()
            && let Some(task) = self.suite.tasks().iter().find(|task| task.needs_judge())
        {
            return Err(Error::invalid(format!(
                "the rubric of task `{}` has points with no command: name a judge for them",
                task.name()
            )));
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

//! One task of a suite, whatever layout it was read from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::files::{Placement, digest_of};
use super::relocation::Relocation;
use super::rubric::Rubric;
use super::script::{Recipe, Script};
use crate::{Error, Goal, Result};

/// A goal, the files to start from, and a hidden way to grade the result.
#[derive(Clone, Debug)]
pub struct SuiteTask {
    name: String,
    pub(super) folder: PathBuf,
    pub(super) check: Option<Script>,
    /// There is at least one. Each later one is a follow-up to the same run.
    pub(super) stages: Vec<Stage>,
    /// Whether the last stage's grade is the whole task's.
    pub(super) is_graded_at_end: bool,
    /// The workspace's path in the container that the task was written for.
    pub(super) fixed_folder: Option<String>,
    pub(super) planted: Option<Planted>,
    pub(super) digest: blake3::Hash,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Stage {
    pub(super) name: String,
    pub(super) goal: String,
    /// What the workspace gains before the stage begins.
    pub(super) files: Vec<Placement>,
    /// Whether those include a `setup.sh`, which is to be run.
    pub(super) has_setup: bool,
    pub(super) time_limit: Option<Duration>,
    /// Its own, after any that it keeps from earlier stages.
    pub(super) graders: Vec<Grader>,
    /// With a lower score, the later stages are not tried.
    pub(super) least_score: Option<f64>,
    pub(super) solution: Option<Solution>,
}

#[derive(Clone, Debug)]
pub(super) enum Grader {
    /// Its exit code is the grade.
    Script(Script),
    Rubric(Rubric),
    /// It has the functions `prepare` and `grade`. Work that outlasts the limit has failed.
    Tests {
        recipe: Recipe,
        time_limit: Option<Duration>,
    },
    /// The folders that make up Harbor's `/tests`, whose `test.sh` writes a reward.
    Reward {
        folders: Vec<PathBuf>,
        time_limit: Option<Duration>,
    },
}

/// What does a stage with no agent.
#[derive(Clone, Debug)]
pub(super) enum Solution {
    Script(Script),
    /// It has the function `solve`.
    Recipe(Recipe),
    /// Harbor's `/solution`, with its `solve.sh`.
    Folder(PathBuf),
    /// A script that cannot be run, and why. Only an arm that needs it is refused.
    Broken(String),
}

/// A finished change, for an auditor to judge.
#[derive(Clone, Debug)]
pub(super) struct Planted {
    /// `sound`, or the kind of its fault.
    pub(super) label: String,
    pub(super) change: Script,
}

/// The label of a change that has no fault.
pub(super) const SOUND: &str = "sound";

impl SuiteTask {
    pub(super) fn new(name: &str, folder: &Path, stages: Vec<Stage>) -> Result<Self> {
        if stages.is_empty() {
            return Err(Error::invalid("it has no stages"));
        }
        for stage in stages.iter().skip(1) {
            if stage.goal.len() > Goal::MAX_MESSAGE_BYTES {
                return Err(Error::invalid(format!(
                    "the goal of `{}` is over {} bytes, which is the limit of a follow-up",
                    stage.name,
                    Goal::MAX_MESSAGE_BYTES
                )));
            }
        }
        Ok(Self {
            name: name.to_owned(),
            folder: folder.to_owned(),
            check: None,
            stages,
            is_graded_at_end: false,
            fixed_folder: None,
            planted: None,
            digest: digest_of(folder)?,
        })
    }

    /// The same task, done already by `change`.
    pub(super) fn with_planted(&self, label: &str, change: Script) -> Self {
        Self {
            name: format!("{}/{label}", self.name),
            planted: Some(Planted { label: label.to_owned(), change }),
            ..self.clone()
        }
    }

    /// Its folder's name. An exercise has its language before that, and a change to audit has its
    /// label after it: `rust-bowling`, `data-totals/sound`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the harness is asked for, in the first stage.
    pub fn goal(&self) -> &str {
        self.stages.first().map_or("", |stage| &stage.goal)
    }

    /// Makes the folder `target`, with the task's starting files.
    pub fn copy_workspace(&self, target: impl AsRef<Path>) -> Result<()> {
        let target = std::path::absolute(target)?;
        fs::create_dir_all(&target)?;
        let paths = self.relocation(&target)?;
        for file in self.stages.iter().take(1).flat_map(|stage| &stage.files) {
            file.copy_into(&target, &paths)?;
        }
        Ok(())
    }

    /// How its paths change when it is done in `workspace`.
    pub(super) fn relocation(&self, workspace: &Path) -> Result<Relocation> {
        match &self.fixed_folder {
            Some(fixed) => Relocation::default().with(fixed, workspace),
            None => Ok(Relocation::default()),
        }
    }

    pub(super) fn needs_judge(&self) -> bool {
        let mut graders = self.stages.iter().flat_map(|stage| &stage.graders);
        graders.any(|grader| matches!(grader, Grader::Rubric(rubric) if rubric.needs_judge()))
    }
}

//! Grades the workspace at the end of a stage.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::PointGrade;
use super::files::empty;
use super::rubric::Judge;
use super::script::Recipe;
use super::site::{Site, said, shown};
use super::task::{Grader, Stage};
use crate::{Command, Error, Exit, Output, Result};

/// From here up, a shell's exit code says that a program was missing or killed.
const FIRST_CRASH_CODE: i32 = 126;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Grade {
    /// From 0 to 1, which is solved.
    pub(super) score: f64,
    /// Whether its grader can give a score in between.
    pub(super) has_partial_credit: bool,
    pub(super) output: String,
    pub(super) points: Vec<PointGrade>,
}

impl Grade {
    fn all_or_nothing(is_solved: bool, output: String) -> Self {
        Self { score: if is_solved { 1.0 } else { 0.0 }, output, ..Self::default() }
    }

    pub(super) fn is_solved(&self) -> bool {
        self.score >= 1.0
    }
}

/// The lowest grade that the stage's graders give.
///
/// # Errors
/// If one of them could not say.
pub(super) async fn grade(site: &Site, stage: &Stage, judge: &Judge<'_>) -> Result<Grade> {
    let mut lowest: Option<Grade> = None;
    for grader in &stage.graders {
        empty(&site.scratch)?;
        let grade = match grader {
            Grader::Script(script) => by_exit(site, script.command()).await?,
            Grader::Rubric(rubric) => rubric.grade(site, judge).await?,
            Grader::Tests { recipe, time_limit } => by_tests(site, recipe, *time_limit).await?,
            Grader::Reward { folders, time_limit } => by_reward(site, folders, *time_limit).await?,
        };
        if lowest.as_ref().is_none_or(|lowest| grade.score <= lowest.score) {
            lowest = Some(grade);
        }
    }
    // It may hold a whole build.
    let _ = fs::remove_dir_all(&site.scratch);
    lowest.ok_or_else(|| Error::invalid("the task has no grader"))
}

pub(super) async fn by_exit(site: &Site, command: Command) -> Result<Grade> {
    let output = site.run(command, None).await;
    read_exit(site, &output.map_err(|error| error.context("the grader did not start"))?)
}

fn read_exit(site: &Site, output: &Output) -> Result<Grade> {
    match output.exit() {
        Exit::Code(0) => Ok(Grade::all_or_nothing(true, shown(output))),
        Exit::Code(code)
            if code < FIRST_CRASH_CODE && !lacks_own_file(&site.task.folder, &said(output)) =>
        {
            Ok(Grade::all_or_nothing(false, shown(output)))
        }
        exit => Err(Error::other(format!("the grader crashed ({exit}): {}", shown(output)))),
    }
}

/// Shells and interpreters give a missing file the same exit code as a failed test.
fn lacks_own_file(task: &Path, said: &str) -> bool {
    let own = format!("{}/", task.display());
    let is_missing = |line: &str| {
        let mut named =
            line.split(&own).skip(1).flat_map(|it| it.split([':', '\'', '"', ' ']).next());
        line.contains("No such file") && named.any(|name| !task.join(name).exists())
    };
    said.lines().any(is_missing)
}

async fn by_tests(site: &Site, recipe: &Recipe, limit: Option<Duration>) -> Result<Grade> {
    site.require("preparing the tests", recipe.command("prepare")).await?;
    empty(&site.scratch)?;
    let output = site.run(recipe.command("grade"), limit).await?;
    if output.exit() == Exit::TimedOut {
        return Ok(Grade::all_or_nothing(false, "The tests ran out of time.".to_owned()));
    }
    read_exit(site, &output)
}

async fn by_reward(site: &Site, folders: &[PathBuf], limit: Option<Duration>) -> Result<Grade> {
    let tests = site.unpack(folders, "tests")?;
    let output = site.run(Command::new("bash").with_args([tests.join("test.sh")]), limit).await?;
    let Some(reward) = read_reward(&site.scratch.join("logs/verifier")) else {
        let (exit, said) = (output.exit(), shown(&output));
        return Err(Error::other(format!("the tests wrote no reward ({exit}): {said}")));
    };
    // The usual test.sh writes 0 for a runner that this machine lacks, as for a failed test.
    let own_line = format!("{}: line ", tests.join("test.sh").display());
    let is_missing =
        |line: &&str| line.starts_with(&own_line) && line.ends_with("command not found");
    if let Some(line) = output.stderr().lines().find(is_missing).filter(|_| reward < 1.0) {
        return Err(Error::other(format!("the tests need a program that is not here: {line}")));
    }
    Ok(Grade {
        score: reward.clamp(0.0, 1.0),
        has_partial_credit: true,
        output: shown(&output),
        points: Vec::new(),
    })
}

/// A number in `reward.txt`, or several in `reward.json`: the one named `reward`, or else their mean.
fn read_reward(folder: &Path) -> Option<f64> {
    let reward = if let Ok(json) = fs::read(folder.join("reward.json")) {
        let rewards: BTreeMap<String, f64> = serde_json::from_slice(&json).ok()?;
        let mean = rewards.values().sum::<f64>() / rewards.len() as f64;
        rewards.get("reward").copied().unwrap_or(mean)
    } else {
        fs::read_to_string(folder.join("reward.txt")).ok()?.trim().parse().ok()?
    };
    Some(reward).filter(|reward| reward.is_finite())
}

//! Our own layout: `goal.md` and a grader, or a folder of stages that each have them.

use std::path::{Path, PathBuf};

use super::{folders_in, name_of};
use crate::eval::SuiteTask;
use crate::eval::files::{Placement, entries};
use crate::eval::rubric::Rubric;
use crate::eval::script::Script;
use crate::eval::task::{Grader, SOUND, Solution, Stage};
use crate::{Error, Goal, Result, read_text};

const KNOWN_NAMES: [&str; 2] = ["check.sh", "workspace"];

/// The task or, if it is for auditors, one task for each of its changes.
pub(super) fn read(name: &str, folder: &Path) -> Result<Vec<SuiteTask>> {
    let stages = if !has(folder, "goal.md") && has(folder, "stages") {
        read_stages(folder)?
    } else {
        vec![read_stage(folder)?]
    };
    check_names(folder)?;
    let mut task = SuiteTask::new(name, folder, stages)?;
    if has(folder, "check.sh") {
        task.check = Some(Script::read(folder.join("check.sh"))?);
    }
    if has(folder, "workspace") {
        check_workspace(folder)?;
        if let Some(first) = task.stages.first_mut() {
            first
                .files
                .insert(0, Placement { source: folder.join("workspace"), place: PathBuf::new() });
        }
    }
    if !has(folder, &format!("changes/{SOUND}.sh")) {
        return Ok(vec![task]);
    }
    if task.stages.len() > 1 {
        return Err(Error::invalid("it has both stages and changes to audit"));
    }
    let mut tasks = Vec::new();
    for path in entries(&folder.join("changes"))? {
        if let Some(label) = name_of(&path).strip_suffix(".sh") {
            tasks.push(task.with_planted(label, Script::read(path)?));
        }
    }
    Ok(tasks)
}

fn has(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

fn read_stages(task: &Path) -> Result<Vec<Stage>> {
    let mut folders = folders_in(&task.join("stages"))?;
    // So that `2` comes before `10`.
    folders.sort_by_key(|folder| {
        let name = name_of(folder);
        let first_number = name.split(|it: char| !it.is_ascii_digit()).find(|it| !it.is_empty());
        first_number.and_then(|digits| digits.parse::<u64>().ok())
    });
    let mut stages: Vec<Stage> = Vec::new();
    for folder in folders {
        let named = format!("stage `{}`", name_of(&folder));
        let mut stage = read_stage(&folder).map_err(|error| error.context(&named))?;
        if has(&folder, "check.sh") {
            return Err(Error::invalid(format!("{named} has a check.sh: put it beside `stages`")));
        }
        if has(&folder, "workspace") {
            check_workspace(&folder).map_err(|error| error.context(&named))?;
            stage.files.push(Placement { source: folder.join("workspace"), place: PathBuf::new() });
        }
        if let Some(earlier) = stages.last() {
            stage.graders.splice(0..0, earlier.graders.iter().cloned());
        }
        stages.push(stage);
    }
    Ok(stages)
}

fn read_stage(folder: &Path) -> Result<Stage> {
    if !has(folder, "goal.md") {
        return Err(Error::invalid("it has no goal.md"));
    }
    let grader = if has(folder, "grade.sh") {
        Grader::Script(Script::read(folder.join("grade.sh"))?)
    } else if has(folder, "rubric.toml") {
        Grader::Rubric(Rubric::read(&folder.join("rubric.toml"))?)
    } else {
        return Err(Error::invalid("it has no grade.sh, and no rubric.toml"));
    };
    let goal = read_text(folder.join("goal.md"), Goal::MAX_BYTES)?;
    if goal.trim().is_empty() {
        return Err(Error::invalid("its goal.md is empty"));
    }
    let solution =
        has(folder, "solution.sh").then(|| match Script::read(folder.join("solution.sh")) {
            Ok(script) => Solution::Script(script),
            Err(error) => Solution::Broken(error.to_string()),
        });
    Ok(Stage { name: name_of(folder), goal, graders: vec![grader], solution, ..Stage::default() })
}

/// A misspelt name would leave the task without its check or its files, in silence.
fn check_names(folder: &Path) -> Result<()> {
    for path in entries(folder)? {
        let found = name_of(&path);
        let is_near = |known: &&str| strsim::osa_distance(known, &found.to_lowercase()) < 2;
        if let Some(known) = KNOWN_NAMES.into_iter().filter(|it| !has(folder, it)).find(is_near) {
            return Err(Error::invalid(format!("it has `{found}`. Did you mean `{known}`?")));
        }
    }
    Ok(())
}

fn check_workspace(folder: &Path) -> Result<()> {
    let workspace = folder.join("workspace");
    if !workspace.is_dir() {
        return Err(Error::invalid("its workspace is not a folder"));
    }
    let workspace = workspace.canonicalize()?;
    for name in ["grade.sh", "rubric.toml", "stages"] {
        if folder.join(name).canonicalize().is_ok_and(|grader| grader.starts_with(&workspace)) {
            return Err(Error::invalid("its workspace holds its grader"));
        }
    }
    Ok(())
}

//! The layouts that a suite can have, each in a file.

mod dockerfile;
mod harbor;
mod own;
mod polyglot;
mod slop;

use std::path::{Path, PathBuf};

use super::SuiteTask;
use super::files::entries;
use crate::{Error, Goal, Result, read_text};

/// What has been read of a suite.
#[derive(Default)]
pub(super) struct Found {
    pub(super) tasks: Vec<SuiteTask>,
    pub(super) warnings: Vec<String>,
}

/// The folders of a suite's tasks. A public checkout keeps them further down.
pub(super) fn task_folders(suite: &Path) -> Result<Vec<PathBuf>> {
    if suite.join("goal.md").exists() || is_public_task(suite) {
        return Err(Error::invalid("this is one task: name the folder above it"));
    }
    let own = folders_in(suite)?;
    if own.iter().any(|folder| folder.join("goal.md").exists()) {
        return Ok(own);
    }
    let mut places = vec![suite.join("problems"), suite.join("exercises/practice")];
    places.extend(own.iter().map(|language| language.join("exercises/practice")));
    let mut public = Vec::new();
    for place in places.iter().filter(|place| place.is_dir()) {
        public.extend(folders_in(place)?.into_iter().filter(|folder| is_public_task(folder)));
    }
    Ok(if public.is_empty() { own } else { public })
}

/// Adds the task in `folder`, or the tasks that it gives.
pub(super) fn read(name: &str, folder: &Path, found: &mut Found) -> Result<()> {
    let folder = folder.canonicalize()?;
    if folder.join("goal.md").exists() || !is_public_task(&folder) {
        found.tasks.extend(own::read(name, &folder)?);
        if folder.join("grade.sh").exists() && folder.join("rubric.toml").exists() {
            found
                .warnings
                .push(format!("task `{name}` has a grade.sh, so its rubric.toml is not used"));
        }
    } else if harbor::is_task(&folder) {
        harbor::read(name, &folder, found)?;
    } else if polyglot::is_task(&folder) {
        found.tasks.push(polyglot::read(name, &folder)?);
    } else {
        found.tasks.push(slop::read(name, &folder)?);
    }
    Ok(())
}

fn is_public_task(folder: &Path) -> bool {
    harbor::is_task(folder) || polyglot::is_task(folder) || slop::is_task(folder)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

fn folders_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = entries(folder)?;
    folders.retain(|path| (path.is_dir() || path.is_symlink()) && !name_of(path).starts_with('.'));
    Ok(folders)
}

/// A public task's text, without the comments at its start that mark it as benchmark data.
fn read_instruction(path: &Path) -> Result<String> {
    let text = read_text(path, Goal::MAX_BYTES)?;
    let mut rest = text.trim_start();
    loop {
        let end = if rest.starts_with("<!--") { "-->" } else { "\n" };
        let Some((comment, after)) = rest.split_once(end) else { break };
        let is_comment = comment.starts_with("<!--") || comment.starts_with('#');
        if !is_comment || !comment.to_lowercase().contains("canary") {
            break;
        }
        rest = after.trim_start();
    }
    if rest.is_empty() {
        return Err(Error::invalid(format!("{} is empty", path.display())));
    }
    Ok(rest.to_owned())
}

/// Refuses a path from a task's settings that leads out of its folder.
fn inside(path: &str) -> Result<PathBuf> {
    use std::path::Component;

    let path = PathBuf::from(path);
    let is_plain = |part: Component<'_>| matches!(part, Component::Normal(_) | Component::CurDir);
    if !path.components().all(is_plain) {
        return Err(Error::invalid(format!("{} is outside its folder", path.display())));
    }
    Ok(path)
}

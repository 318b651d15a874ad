//! A folder of tasks, in any of the layouts that are known.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::SuiteTask;
use super::files::entries;
use super::formats::{self, Found};
use crate::{Error, PathSet, Result};

/// A folder of task folders, or a checkout of a public benchmark.
///
/// | Layout | Known by |
/// |---|---|
/// | Ours | `goal.md` or `stages/` in a task |
/// | Harbor's, for a task that needs no container | `task.toml` |
/// | Aider's polyglot exercises | `.meta/config.json` |
/// | SlopCodeBench's problems | `config.yaml` beside `checkpoint_1.md` |
#[derive(Clone, Debug)]
pub struct Suite {
    folder: PathBuf,
    tasks: Vec<SuiteTask>,
    warnings: Vec<String>,
    /// Where each task and each of its entries really is.
    linked: Vec<PathBuf>,
}

impl Suite {
    /// Reads every folder in `folder` whose name does not start with a dot, as a task.
    ///
    /// # Errors
    /// Naming the task and its fault.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let named = |error: Error| Error::invalid(format!("suite {}: {error}", folder.display()));
        let folder = folder.canonicalize().map_err(|error| named(error.into()))?;
        let mut found = Found::default();
        for path in formats::task_folders(&folder).map_err(named)? {
            let name = path.file_name().unwrap_or_default().display().to_string();
            let read = formats::read(&name, &path, &mut found);
            read.map_err(|error| Error::invalid(format!("task `{name}`: {error}")))?;
        }
        let Found { mut tasks, warnings } = found;
        if tasks.is_empty() {
            let why = warnings.first().map_or("it has no task folders", String::as_str);
            return Err(named(Error::invalid(why)));
        }
        if let Some(plain) = tasks.iter().find(|task| task.planted.is_none())
            && tasks.iter().any(|task| task.planted.is_some())
        {
            return Err(Error::invalid(format!(
                "task `{}` has no changes/sound.sh, and the other tasks are for auditors",
                plain.name()
            )));
        }
        tasks.sort_by(|one, other| one.name().cmp(other.name()));

        let mut linked = Vec::new();
        for task in &tasks {
            let own = entries(&task.folder)?.into_iter().filter(|it| !it.ends_with("workspace"));
            linked.extend(own.flat_map(|it| it.canonicalize()).chain([task.folder.clone()]));
        }
        Ok(Self { folder, tasks, warnings, linked })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its tasks, in the order of their names.
    pub fn tasks(&self) -> &[SuiteTask] {
        &self.tasks
    }

    /// Which tasks were left out because they need a container, and what others expect of this
    /// machine.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether it measures auditors: each task is a finished change, which is sound or has a fault.
    pub fn is_for_auditors(&self) -> bool {
        self.tasks.iter().any(|task| task.planted.is_some())
    }

    /// The suite with only some of its tasks. The others' files stay hidden too.
    #[must_use]
    pub fn only(&self, mut keep: impl FnMut(&SuiteTask) -> bool) -> Self {
        let tasks = self.tasks.iter().filter(|task| keep(task)).cloned().collect();
        Self { tasks, ..self.clone() }
    }

    /// The suite with [only](Self::only) the tasks that some names or globs match, such as `rust-*`.
    ///
    /// # Errors
    /// If one of them matches no task.
    pub fn matching(&self, globs: &[String]) -> Result<Self> {
        let matches = |set: &PathSet, task: &SuiteTask| set.contains(Path::new(task.name()), false);
        for glob in globs.iter().filter(|glob| !glob.starts_with('!')) {
            let set = PathSet::new([glob])?;
            if !self.tasks.iter().any(|task| matches(&set, task)) {
                let first = self.tasks.first().map_or("", SuiteTask::name);
                return Err(Error::invalid(format!(
                    "no task is named `{glob}`. The suite's first is `{first}`"
                )));
            }
        }
        let set = PathSet::new(globs)?;
        Ok(self.only(|task| matches(&set, task)))
    }

    /// Every place that holds a grader: the suite, what its links lead to, and git's history.
    pub(crate) fn secrets(&self) -> Vec<PathBuf> {
        let linked = self.linked.iter().filter(|it| !it.starts_with(&self.folder));
        let places: Vec<&PathBuf> = linked.chain([&self.folder]).collect();
        let histories = places.iter().flat_map(|it| it.ancestors()).filter_map(git_history);
        BTreeSet::from_iter(histories.chain(places.iter().copied().cloned())).into_iter().collect()
    }
}

/// A worktree's `.git` is a file that names a folder in its repository's `.git/worktrees`.
fn git_history(folder: &Path) -> Option<PathBuf> {
    let git = folder.join(".git");
    let Ok(pointer) = fs::read_to_string(&git) else { return git.canonicalize().ok() };
    let own = folder.join(pointer.strip_prefix("gitdir:")?.trim());
    let common = fs::read_to_string(own.join("commondir")).unwrap_or_default();
    own.join(common.trim()).canonicalize().ok()
}

//! A run's work as a patch, in the form that SWE-bench grades.

use serde::Serialize;

use super::in_place::{keep_objects_in_scratch, tree_maker};
use super::program::{Git, words};
use super::start::Repository;
use crate::local::Local;
use crate::runs::workspace_of;
use crate::{Error, Home, Result, Role, RunId, Settings, Timeline};

/// One line of a SWE-bench predictions file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The benchmark's name for the task.
    pub instance_id: String,
    /// The preset and the executor's agent. SWE-bench names files after it.
    pub model_name_or_path: String,
    /// What the run changed, for `git apply`. It is empty if nothing changed.
    pub model_patch: String,
}

impl Prediction {
    /// The changes from the run's first snapshot to its latest, verified or not.
    ///
    /// Ignored files are left out, and nothing is written to the repository.
    ///
    /// # Errors
    /// If the run began on no commit, or its snapshots have been freed.
    pub async fn of_run(home: &Home, run: &RunId, instance_id: &str) -> Result<Self> {
        if instance_id.trim().is_empty() {
            return Err(Error::invalid("a prediction needs the id of its instance"));
        }
        let timeline = Timeline::load(&home.store().await?, run).await?;
        let mut name = "longhorizon".to_owned();
        if let Ok(settings) = Settings::of_run(timeline.state().setup()) {
            name += &format!("-{}", settings.preset);
            if let Some(agent) = settings.agents_for(Role::Executor).first() {
                name += &format!("-{:.60}", agent.to_string());
            }
        }
        let is_unsafe = |letter: char| !letter.is_ascii_alphanumeric() && letter != '.';
        Ok(Self {
            instance_id: instance_id.to_owned(),
            model_name_or_path: name.replace(is_unsafe, "-"),
            model_patch: patch(home, &timeline).await?,
        })
    }
}

async fn patch(home: &Home, timeline: &Timeline) -> Result<String> {
    let setup = timeline.state().setup();
    let Some(head) = timeline.first_head() else {
        return Err(Error::invalid(format!(
            "run {} began on no commit, so a patch has nothing to apply to",
            setup.run()
        )));
    };
    // A worktree may have been removed, and its commits are in the user's repository.
    let folder = match setup.branch() {
        Some(branch) => branch.origin(),
        None => workspace_of(setup)?,
    };
    let local = home.environment(Local::new());
    let repository = Repository::around(&Git::new(&local, folder), folder).await?;
    let scratch = tempfile::tempdir()?;
    let mut maker = tree_maker(home, &local, &repository, scratch.path())?;
    keep_objects_in_scratch(&mut maker, &repository)?;

    let start = timeline.after(0)?;
    let latest = timeline.state().snapshot().unwrap_or(start);
    let before = maker.tree_of_all(head, start).await?.map_err(Error::invalid)?;
    let tracked = maker.paths_in(Some(&before)).await?;
    let after = maker.tree_of_changes(&before, (start, latest), &tracked).await?;
    let after = after.map_err(Error::invalid)?;

    let compare = async |git: &Git| {
        let printed =
            git.bytes(words!["diff-tree", "-r", "-p", "--binary", before, after], &[]).await;
        printed.map(String::from_utf8)
    };
    if let Ok(patch) = compare(&maker.git).await? {
        return Ok(patch);
    }
    // JSON cannot hold text in a legacy encoding, and git's form for binary files is ASCII.
    // The repository's own attributes would outrank any of ours, so this git does not see them.
    let bare = scratch.path().join("bare");
    std::fs::create_dir_all(bare.join("refs"))?;
    std::fs::create_dir_all(bare.join("info"))?;
    std::fs::write(bare.join("HEAD"), "ref: refs/heads/none\n")?;
    std::fs::write(bare.join("info/attributes"), "* -diff\n")?;
    let git = maker.git.with_variable("GIT_DIR", bare);
    compare(&git).await?.map_err(|_| Error::invalid("a changed file is not UTF-8"))
}

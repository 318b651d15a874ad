//! Git, for a run that worked in the user's own folder. Their files, index and HEAD stay as they are.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::message;
use super::program::{Git, entries, path_of, words};
use super::start::{Repository, check_new_branch};
use super::tree::TreeMaker;
use crate::local::Local;
use crate::runs::workspace_of;
use crate::{Commit, Error, GitRepository, Home, Result, RunId, Timeline};

/// The branch that [`branch_from_run`] has made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ExportedBranch {
    branch: String,
    commits: Vec<String>,
    uncommitted_at_start: Vec<String>,
}

impl ExportedBranch {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.branch
    }

    /// The ids of its new commits, oldest first.
    pub fn commits(&self) -> &[String] {
        &self.commits
    }

    /// The paths that differed from HEAD when the run began. They were verified with the work, so
    /// the first commit has them too.
    pub fn uncommitted_at_start(&self) -> &[String] {
        &self.uncommitted_at_start
    }
}

/// Makes a new branch from the commit at which `run` began, with a commit for each checkpoint that
/// changed files.
///
/// # Errors
/// [`Invalid`](crate::ErrorKind::Invalid) if the run has a branch already, began on no commit or has
/// no such checkpoint, and as for [`NewWorktree::create`](super::NewWorktree::create).
pub async fn branch_from_run(home: &Home, run: &RunId, name: &str) -> Result<ExportedBranch> {
    let timeline = Timeline::load(&home.store().await?, run).await?;
    let setup = timeline.state().setup();
    if let Some(branch) = setup.branch() {
        return Err(Error::invalid(format!(
            "run {run} has its commits on the branch {} already",
            branch.name()
        )));
    }
    let folder = workspace_of(setup)?;
    let local = home.environment(Local::new());
    let repository = Repository::around(&Git::new(&local, folder), folder).await?;
    let scratch = tempfile::tempdir()?;
    let maker = tree_maker(home, &local, &repository, scratch.path())?;
    let git = &maker.git;
    check_new_branch(git, name).await?;
    let Some(base) = timeline.first_head() else {
        return Err(Error::invalid(format!(
            "run {run} began on no commit, so a branch has nothing to start from: commit its files yourself"
        )));
    };

    let start = timeline.after(0)?;
    let start_tree = maker.tree_of_all(base, start).await?.map_err(Error::invalid)?;
    let uncommitted = paths_differing(git, base, &start_tree).await?;
    let mut commits: Vec<String> = Vec::new();
    let mut latest_tree = start_tree.clone();
    let mut obstacle = None;
    for checkpoint in timeline.checkpoints() {
        let tracked = maker.paths_in(Some(&latest_tree)).await?;
        let tree =
            maker.tree_of_changes(&start_tree, (start, checkpoint.snapshot()), &tracked).await?;
        obstacle = tree.as_ref().err().cloned();
        let Some(tree) = tree.ok().filter(|tree| *tree != latest_tree) else { continue };
        let parent = commits.last().map_or(base, String::as_str);
        if let Commit::Made(id) = message::commit(git, &tree, parent, run, checkpoint).await? {
            commits.push(id);
        }
        latest_tree = tree;
    }
    if let Some(obstacle) = obstacle {
        return Err(Error::invalid(format!(
            "no commit can hold the run's latest work: {obstacle}"
        )));
    }
    let Some(last) = commits.last() else {
        return Err(Error::invalid(format!(
            "no work of run {run} has both changed files and passed, so there is nothing to commit"
        )));
    };
    git.text(words![
        "update-ref",
        "-m",
        "longhorizon: verified work",
        format!("refs/heads/{name}"),
        last,
        ""
    ])
    .await?;
    let uncommitted_at_start = uncommitted.iter().map(|path| path.display().to_string()).collect();
    Ok(ExportedBranch { branch: name.to_owned(), commits, uncommitted_at_start })
}

/// The paths in which git's HEAD differs from the latest checkpoint of a run that was made in
/// place. There are none if it has no checkpoint, or no HEAD to compare that with.
///
/// It reads the whole checkpoint, and writes nothing to the repository.
///
/// # Errors
/// If git fails, or the snapshot has been freed.
pub async fn differences_from_head(home: &Home, timeline: &Timeline) -> Result<Vec<PathBuf>> {
    let setup = timeline.state().setup();
    let (Some(folder), None, Some(checkpoint)) =
        (setup.folder(), setup.branch(), timeline.checkpoints().next_back())
    else {
        return Ok(Vec::new());
    };
    let Some(head) =
        GitRepository::around(folder).and_then(|it| it.head()).filter(|_| folder.is_dir())
    else {
        return Ok(Vec::new());
    };
    let local = home.environment(Local::new());
    let repository = Repository::around(&Git::new(&local, folder), folder).await?;
    let scratch = tempfile::tempdir()?;
    let mut maker = tree_maker(home, &local, &repository, scratch.path())?;
    keep_objects_in_scratch(&mut maker, &repository)?;
    let tree = maker.tree_of_all(&head, checkpoint.snapshot()).await?.map_err(Error::invalid)?;
    paths_differing(&maker.git, &head, &tree).await
}

/// Has git read the repository's objects, and write new ones where they are thrown away.
pub(super) fn keep_objects_in_scratch(maker: &mut TreeMaker<'_>, of: &Repository) -> Result<()> {
    let objects = maker.scratch.join("objects");
    std::fs::create_dir_all(objects.join("info"))?;
    std::fs::write(
        objects.join("info/alternates"),
        of.common.join("objects").as_os_str().as_encoded_bytes(),
    )?;
    let git = maker.git.clone().with_variable("GIT_OBJECT_DIRECTORY", objects);
    maker.git = git.with_setting("core.looseCompression=0");
    Ok(())
}

pub(super) fn tree_maker<'a>(
    home: &Home,
    local: &Local,
    repository: &'a Repository,
    scratch: &'a Path,
) -> Result<TreeMaker<'a>> {
    Ok(TreeMaker {
        git: Git::new(local, &repository.top).writing_to(&repository.common).writing_to(scratch),
        git_folder: repository.own.clone(),
        top: &repository.top,
        prefix: &repository.prefix,
        snapshots: home.snapshots()?,
        scratch,
    })
}

async fn paths_differing(git: &Git, one: &str, other: &str) -> Result<Vec<PathBuf>> {
    let printed =
        git.bytes(words!["diff-tree", "-r", "-z", "--name-only", one, other], &[]).await?;
    Ok(entries(&printed).map(path_of).collect())
}

//! A run's own working tree.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::program::{Git, words};
use super::start::{Repository, branch_in_the_way, check_new_branch};
use crate::local::Local;
use crate::{
    Error, ErrorKind, GitBranch, GitRepository, Home, Notice, Result, RunId, State, excerpt,
};

/// Marks a worktree that no run has begun in. It holds the [`Details`].
pub(super) const UNCLAIMED: &str = ".unclaimed";
/// Marks a worktree whose making was begun and not finished.
const UNFINISHED: &str = ".unfinished";
const MAX_OUTPUT_BYTES: usize = 2000;

/// A linked working tree of the user's repository, and the [`Committer`](crate::Committer) of the
/// run that works in it.
///
/// Its HEAD is detached, so an executor's own commits move no branch, and the user can check the
/// branch out. It stays for follow-ups until [`Home::gc`] collects the run.
#[derive(Clone)]
pub struct Worktree {
    pub(super) branch: GitBranch,
    pub(super) details: Details,
    pub(super) home: Home,
    pub(super) local: Local,
    pub(super) notices: Vec<Notice>,
    folder: PathBuf,
}

/// What is stored with the run, so that the worktree can be found or made again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Details {
    /// The folder in the home that has its markers and scratch files, and as a rule the worktree itself.
    pub(super) place: PathBuf,
    pub(super) top: PathBuf,
    /// The workspace, from the top.
    pub(super) prefix: PathBuf,
    pub(super) origin_top: PathBuf,
    /// The git folder that all the working trees share.
    pub(super) repository: PathBuf,
    pub(super) setup: Vec<String>,
    pub(super) copy: Vec<String>,
}

impl Details {
    pub(super) fn new(
        home: &Home,
        origin: Repository,
        setup: Vec<String>,
        copy: Vec<String>,
        top: Option<&Path>,
    ) -> Result<Self> {
        let worktrees = home.worktrees_folder();
        std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700)
            .create(&worktrees)?;
        let place = worktrees.canonicalize()?.join(RunId::random().as_str());
        // Build tools take a project's name from its folder's.
        let name = origin.top.file_name().unwrap_or("work".as_ref());
        let top = top.map_or_else(|| place.join(name), Path::to_owned);
        Ok(Self {
            place,
            top,
            prefix: origin.prefix,
            origin_top: origin.top,
            repository: origin.common,
            setup,
            copy,
        })
    }

    pub(super) fn of(branch: &GitBranch) -> Result<Self> {
        Self::deserialize(branch.details()).map_err(|_| {
            Error::invalid(format!(
                "the branch {} is kept by another program's committer",
                branch.name()
            ))
        })
    }
}

impl Worktree {
    pub(super) fn new(
        home: &Home,
        branch: GitBranch,
        details: Details,
        local: Local,
    ) -> Result<Self> {
        Ok(Self {
            branch: branch.with_details(serde_json::to_value(&details)?),
            // Joining an empty path would leave a slash at the end.
            folder: details.top.components().chain(details.prefix.components()).collect(),
            details,
            home: home.clone(),
            local: home.environment(local),
            notices: Vec::new(),
        })
    }

    /// The worktree of a stored run, or `None` if it has no branch. One that has been deleted is
    /// made again, from the run's latest commit.
    ///
    /// # Errors
    /// If it cannot be made again.
    pub async fn of_run(home: &Home, state: &State, local: Local) -> Result<Option<Self>> {
        let (Some(branch), Some(commit)) = (state.setup().branch(), state.commit()) else {
            return Ok(None);
        };
        let worktree = Self::new(home, branch.clone(), Details::of(branch)?, local)?;
        let Details { place, top, repository, .. } = &worktree.details;
        if !repository.is_dir() {
            return Err(Error::invalid(format!(
                "the run's repository is no longer at {}: put it back there",
                repository.display()
            )));
        }
        let is_unfinished = place.join(UNFINISHED).exists();
        if top.exists() && !is_unfinished {
            return Ok(Some(worktree));
        }
        let run = state.setup().run();
        // The lease keeps two resumes from making it at once.
        let _lease = home.store().await?.acquire(run).await?;
        if !home.has_snapshots_of(state).await? {
            let why = format!(
                "the snapshots of run {run} were freed by garbage collection; start a new run"
            );
            return Err(Error::new(ErrorKind::NotFound, why));
        }
        if is_unfinished && top.exists() {
            fs::remove_dir_all(top)?;
        }
        worktree.make(commit, state.budget().check_timeout()).await?;
        Ok(Some(worktree))
    }

    /// A worktree for a [fork](crate::TimeMachine::fork) of a stored run from the end of `round`,
    /// with a branch of its own: `name`, or else the parent's with a number. It lies in `into`,
    /// which must be empty, or else in the home.
    ///
    /// # Errors
    /// If the run has no branch, and as for [`NewWorktree::create`](super::NewWorktree::create).
    pub(crate) async fn for_fork(
        home: &Home,
        parent: &State,
        round: u32,
        name: Option<&str>,
        into: Option<&Path>,
        local: Local,
    ) -> Result<Self> {
        let (Some(branch), Some(commit)) = (parent.setup().branch(), parent.commit_after(round))
        else {
            return Err(Error::invalid(format!(
                "run {} has no branch, so its fork cannot have one",
                parent.setup().run()
            )));
        };
        let known = Details::of(branch)?;
        let git = Git::new(&home.environment(local.clone()), &known.origin_top);
        let name = match name {
            Some(name) => name.to_owned(),
            None => free_name(&git, branch.name()).await?,
        };
        check_new_branch(&git, &name).await?;
        let origin = Repository {
            top: known.origin_top,
            prefix: known.prefix,
            own: known.repository.clone(),
            common: known.repository,
        };
        let details = Details::new(home, origin, known.setup, known.copy, into)?;
        let fork =
            Self::new(home, GitBranch::new(name, branch.base(), branch.origin()), details, local)?;
        fork.make_new(commit, parent.budget().check_timeout()).await?;
        Ok(fork)
    }

    /// The run's workspace: the worktree, or the same subfolder of it that the user named.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What the user should hear of its making, such as changes that it lacks as they are not committed.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// Whether a file of the user's own folder is, as it stands, in the commit that this was made from.
    pub(crate) async fn has_committed(&self, file: &Path) -> bool {
        let Ok(inside) = file.strip_prefix(self.branch.origin()) else { return false };
        let git = self.git_in(&self.folder);
        let tracked = git.bytes(words!["--literal-pathspecs", "ls-files", "--", inside], &[]).await;
        tracked.is_ok_and(|listed| !listed.is_empty())
            && fs::read(self.folder.join(inside)).ok() == fs::read(file).ok()
    }

    /// Refuses a branch that someone has made while the setup ran.
    pub(crate) async fn check_branch_is_new(&self) -> Result<()> {
        check_new_branch(&self.git_in(&self.details.top), self.branch.name()).await
    }

    pub(crate) fn with_local(self, local: Local) -> Self {
        Self { local: self.home.environment(local), ..self }
    }

    /// Makes a worktree that no run has yet, or leaves nothing of it.
    pub(super) async fn make_new(&self, commit: &str, timeout: Duration) -> Result<Vec<String>> {
        fs::create_dir(&self.details.place)?;
        crate::files::write_json(&self.details.place.join(UNCLAIMED), &self.details)?;
        let made = self.make(commit, timeout).await;
        if made.is_err() {
            self.discard().await;
        }
        made
    }

    async fn make(&self, commit: &str, timeout: Duration) -> Result<Vec<String>> {
        let Details { place, top, origin_top, prefix, .. } = &self.details;
        fs::create_dir_all(place)?;
        fs::write(place.join(UNFINISHED), "")?;
        let checkout = Checkout { worktree: self, source: origin_top, top, run: None, timeout };
        let idle_globs = checkout.make(commit).await?;
        if !self.folder.is_dir() {
            return Err(Error::invalid(format!(
                "{} has no committed file, so a worktree lacks it: commit it first",
                prefix.display()
            )));
        }
        if let Some((script, output)) = checkout.set_up().await? {
            return Err(Error::invalid(format!(
                "the setup `{script}` failed in a new checkout: mend it, or copy the local files that it needs\n{}",
                excerpt(&output.to_string(), MAX_OUTPUT_BYTES)
            )));
        }
        fs::remove_file(place.join(UNFINISHED))?;
        Ok(idle_globs)
    }

    /// Git in a working tree of the repository.
    pub(super) fn git_in(&self, top: &Path) -> Git {
        Git::new(&self.local, top).writing_to(&self.details.repository)
    }

    /// The worktree's own git folder. An executor can rewrite the file that names it, and git
    /// must never be led to the user's HEAD and index.
    pub(super) fn git_folder(&self) -> Result<PathBuf> {
        let Details { top, repository, .. } = &self.details;
        if let Some(found) = GitRepository::at(top)
            && let Ok(own) = found.own_folder().canonicalize()
            && own.parent() == Some(&repository.join("worktrees"))
            && own.join("gitdir").is_file()
            && let Ok(named) = fs::read_to_string(own.join("gitdir"))
            && own.join(named.trim_end()).canonicalize().ok() == Some(top.join(".git"))
        {
            return Ok(own);
        }
        Err(Error::invalid(format!(
            "{} is no longer a worktree of the repository. Remove it and resume: it is made again, and snapshots hold its files",
            top.display()
        )))
    }
}

async fn free_name(git: &Git, parent: &str) -> Result<String> {
    let mut number = 2;
    while branch_in_the_way(git, &format!("{parent}-{number}"))
        .await?
        .is_some_and(|it| it.starts_with(parent))
    {
        number += 1;
    }
    Ok(format!("{parent}-{number}"))
}

impl fmt::Debug for Worktree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worktree")
            .field("branch", &self.branch.name())
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}

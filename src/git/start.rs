//! Refuses what cannot get a branch, and makes the worktree for what can.

use std::path::Path;
use std::time::Duration;

use super::program::{Git, entries, path_of, words};
use super::worktree::{Details, Worktree};
use crate::local::Local;
use crate::runs::resolve_folder;
use crate::{Budget, Error, GitBranch, Home, Notice, Result};

/// Describes the [`Worktree`] for a new run.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewWorktree {
    branch: String,
    setup: Vec<String>,
    copy: Vec<String>,
    timeout: Duration,
}

impl NewWorktree {
    /// A worktree whose commits go to a new branch of this name.
    pub fn new(branch: impl Into<String>) -> Self {
        let timeout = Budget::default().check_timeout();
        Self { branch: branch.into(), setup: Vec::new(), copy: Vec::new(), timeout }
    }

    /// Adds a shell command that gives a new checkout its dependencies. The run is then complete
    /// only if its checks also pass in a clean checkout of its last commit.
    pub fn with_setup(mut self, command: impl Into<String>) -> Self {
        self.setup.push(command.into());
        self
    }

    /// Gives each new checkout a copy of the untracked files that match, in gitignore syntax.
    pub fn copying(mut self, glob: impl Into<String>) -> Self {
        self.copy.push(glob.into());
        self
    }

    /// Sets how long each command of the setup may take. The default is that of a check.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Makes the worktree in `home`, from the HEAD of the repository around `folder`, and sets it
    /// up. The branch is made as the run begins. `local` runs git and the setup.
    ///
    /// # Errors
    /// [`Invalid`](crate::ErrorKind::Invalid), with the cure, if there is no repository, commit or
    /// git identity, the name is taken or invalid, or the setup fails. Nothing is then left behind.
    pub async fn create(
        self,
        home: &Home,
        folder: impl AsRef<Path>,
        local: Local,
    ) -> Result<Worktree> {
        let folder = resolve_folder(folder)?;
        let git = Git::new(&home.environment(local.clone()), &folder);
        let repository = Repository::around(&git, &folder).await?;
        let Some(base) = git.commit_of("HEAD").await? else {
            return Err(Error::invalid(
                "the repository has no commit yet, so a branch has nothing to start from: commit its files first",
            ));
        };
        check_new_branch(&git, &self.branch).await?;
        if self.setup.iter().chain(&self.copy).any(|text| text.trim().is_empty()) {
            return Err(Error::invalid("a setup command and a glob to copy may not be empty"));
        }
        let mut copy = self.copy;
        for glob in &mut copy {
            if let Ok(inside) = Path::new(glob).strip_prefix(&repository.top) {
                *glob = format!("/{}", inside.display());
            }
        }
        let uncommitted =
            git.bytes(words!["status", "--porcelain", "-z", "--no-renames"], &[]).await?;
        let uncommitted: Vec<_> =
            entries(&uncommitted).filter_map(|it| it.get(3..)).map(path_of).collect();

        let details = Details::new(home, repository, self.setup, copy, None)?;
        let mut worktree =
            Worktree::new(home, GitBranch::new(self.branch, &base, folder), details, local)?;
        let idle_globs = worktree.make_new(&base, self.timeout).await?;
        if !uncommitted.is_empty() {
            worktree.notices.push(Notice::Uncommitted(uncommitted));
        }
        worktree.notices.extend(idle_globs.into_iter().map(Notice::NothingToCopy));
        Ok(worktree)
    }
}

/// Where a folder lies in its repository.
pub(super) struct Repository {
    pub(super) top: std::path::PathBuf,
    pub(super) prefix: std::path::PathBuf,
    /// This working tree's git folder, and the one that all of them share.
    pub(super) own: std::path::PathBuf,
    pub(super) common: std::path::PathBuf,
}

impl Repository {
    pub(super) async fn around(git: &Git, folder: &Path) -> Result<Self> {
        let query = words!["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let answer = git.ask(query, &[]).await?;
        let lines: Vec<&[u8]> =
            answer.stdout.trim_ascii_end().split(|byte| *byte == b'\n').collect();
        let (Some(0), [top, own, common]) = (answer.code, &lines[..]) else {
            return Err(Error::invalid(format!(
                "a branch needs a git repository, and {} is in none that can be used: run `git init` and commit its files. Git says: {}",
                folder.display(),
                answer.complaint
            )));
        };
        let resolve = |line: &[u8]| folder.join(path_of(line)).canonicalize();
        let top = resolve(top)?;
        let prefix = folder.strip_prefix(&top).map_err(Error::other)?.to_owned();
        Ok(Self { top, prefix, own: resolve(own)?, common: resolve(common)? })
    }
}

/// Refuses a branch that could not be made, or committed to.
pub(super) async fn check_new_branch(git: &Git, name: &str) -> Result<()> {
    let is_well_formed = !name.contains('\0')
        && git.ask(words!["check-ref-format", format!("refs/heads/{name}")], &[]).await?.code
            == Some(0);
    if !is_well_formed
        || name.starts_with('-')
        || name.starts_with("refs/")
        || ["HEAD", "@"].contains(&name)
    {
        return Err(Error::invalid(format!(
            "`{name}` is not a valid branch name: use one such as fix/parser, with no spaces and none of ~^:?*[\\"
        )));
    }
    if let Some(other) = branch_in_the_way(git, name).await? {
        return Err(Error::invalid(if other == name {
            format!(
                "the branch {name} exists already: choose a new name, or resume the run that made it"
            )
        } else {
            format!(
                "git cannot have a branch {name} beside the branch {other}: choose another name"
            )
        }));
    }
    // Git would otherwise make up an address from the machine's name.
    let strict = git.clone().with_setting("user.useConfigOnly=true");
    for identity in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        if strict.ask(words!["var", identity], &[]).await?.code != Some(0) {
            return Err(Error::invalid(
                "git has no identity to commit with: run `git config --global user.name NAME` and `git config --global user.email ADDRESS`",
            ));
        }
    }
    Ok(())
}

/// The branch of this name, or one whose name is a folder of it or lies in it.
pub(super) async fn branch_in_the_way(git: &Git, name: &str) -> Result<Option<String>> {
    let branches =
        git.text(words!["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).await?;
    let clashes =
        |other: &&str| Path::new(name).starts_with(other) || Path::new(other).starts_with(name);
    Ok(branches.lines().find(clashes).map(str::to_owned))
}

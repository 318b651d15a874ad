//! What git now says of a run's branch, for whoever is to merge it.

use serde::Serialize;

use super::program::{Git, words};
use crate::local::Local;
use crate::{Home, Result, State};

/// A run's branch beside the user's own checkout, from [`branch_log`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BranchLog {
    commits: Vec<LoggedCommit>,
    tip: Option<String>,
    checked_out: Option<String>,
    is_merged: bool,
    behind: u64,
}

/// One of a run's commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LoggedCommit {
    id: String,
    subject: String,
}

impl BranchLog {
    /// The run's commits, oldest first.
    pub fn commits(&self) -> &[LoggedCommit] {
        &self.commits
    }

    /// The commit that the branch names, unless it is gone. Someone may have moved it from the run's.
    pub fn tip(&self) -> Option<&str> {
        self.tip.as_deref()
    }

    /// The branch that the user is on, unless that is the run's own or their HEAD is detached.
    pub fn checked_out(&self) -> Option<&str> {
        self.checked_out.as_deref()
    }

    /// Whether the [user's branch](Self::checked_out) has the run's latest commit.
    pub fn is_merged(&self) -> bool {
        self.is_merged
    }

    /// How many commits the user's HEAD has that the run's work was not verified with.
    pub fn behind(&self) -> u64 {
        self.behind
    }
}

impl LoggedCommit {
    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The first line of its message.
    pub fn subject(&self) -> &str {
        &self.subject
    }
}

/// Reads the branch of a run that has one. It writes nothing to the repository.
///
/// # Errors
/// If git fails, as it does once the repository or the commits are gone.
pub async fn branch_log(home: &Home, state: &State) -> Result<Option<BranchLog>> {
    let (Some(branch), Some(commit)) = (state.setup().branch(), state.commit()) else {
        return Ok(None);
    };
    let git = Git::new(&home.environment(Local::new()), branch.origin());
    let span = format!("{}..{commit}", branch.base());
    let listed = git
        .text(words!["log", "--no-show-signature", "--reverse", "--format=%H %s", span, "--"])
        .await?;
    let mut commits = Vec::new();
    for (id, subject) in listed.lines().filter_map(|line| line.split_once(' ')) {
        commits.push(LoggedCommit { id: id.to_owned(), subject: subject.to_owned() });
    }
    let ancestry = git.ask(words!["merge-base", "--is-ancestor", commit, "HEAD"], &[]).await?;
    let behind = git.text(words!["rev-list", "--count", format!("{commit}..HEAD"), "--"]).await?;
    // Someone who has switched to the work, to try it, has not merged it.
    let own = git.text(words!["branch", "--show-current"]).await?;
    let checked_out = Some(own).filter(|own| !own.is_empty() && own != branch.name());
    Ok(Some(BranchLog {
        is_merged: ancestry.code == Some(0) && checked_out.is_some() && !commits.is_empty(),
        checked_out,
        commits,
        tip: git.commit_of(&format!("refs/heads/{}", branch.name())).await?,
        behind: behind.parse().unwrap_or_default(),
    }))
}

//! Moves a run's branch, unless that would cost someone else's work.

use std::collections::HashSet;

use super::checkout::submodules_named_in;
use super::program::{Git, words};
use super::worktree::Worktree;
use crate::{BranchMove, GitRepository, Result};

const REASON: &str = "longhorizon: verified work";

impl Worktree {
    /// Gives the reason if the branch must stay.
    pub(super) async fn bring_branch(&self, git: &Git, to: &BranchMove) -> Result<Option<String>> {
        // Nothing of the run's is at work, so these are what a killed git has left.
        for lock in ["index.lock", "HEAD.lock"] {
            let _ = std::fs::remove_file(self.git_folder()?.join(lock));
        }
        // An executor has checked a branch out. If it stayed so, the user could not.
        let attached = GitRepository::at(&self.details.top).and_then(|own| own.branch());
        if attached.is_some() {
            let head = git.commit_of("HEAD").await?;
            git.text(words![
                "update-ref",
                "--no-deref",
                "-m",
                REASON,
                "HEAD",
                head.as_deref().unwrap_or(to.to())
            ])
            .await?;
        }
        let refusal = self.update_branch(git, to, attached.as_deref()).await?;
        if to.moves_head() {
            // This folds the executor's own commits in. The files stay as they are.
            git.text(words!["reset", "--quiet", "--mixed", to.to(), "--"]).await?;
            self.drop_undone_submodule_commits(git, to.to()).await?;
        }
        Ok(refusal)
    }

    /// A rollback brings a submodule's files back and not its HEAD, so its next commit would build
    /// on the one that was rejected.
    async fn drop_undone_submodule_commits(&self, git: &Git, commit: &str) -> Result<()> {
        let own = self.git_folder()?;
        for (_, path) in submodules_named_in(git, &self.details.top).await? {
            let top = self.details.top.join(&path);
            let Some(inner) = GitRepository::at(&top) else { continue };
            let is_ours = inner.own_folder().canonicalize().is_ok_and(|it| it.starts_with(&own));
            let linked = git
                .ask(
                    words![
                        "rev-parse",
                        "--verify",
                        "--quiet",
                        format!("{commit}:{}", path.display())
                    ],
                    &[],
                )
                .await?;
            let linked = String::from_utf8_lossy(&linked.stdout).trim().to_owned();
            if !is_ours || linked.is_empty() || inner.head().as_ref() == Some(&linked) {
                continue;
            }
            let git = git.at(&top);
            if git.ask(words!["diff", "--quiet", linked, "--"], &[]).await?.code == Some(0) {
                git.text(words!["reset", "--quiet", "--mixed", linked, "--"]).await?;
            }
        }
        Ok(())
    }

    async fn update_branch(
        &self,
        git: &Git,
        to: &BranchMove,
        attached: Option<&str>,
    ) -> Result<Option<String>> {
        let name = self.branch.name();
        let reference = format!("refs/heads/{name}");
        let format = "--format=%(refname) %(objectname) %(worktreepath)";
        let listed = git.text(words!["for-each-ref", format, reference]).await?;
        let found = listed
            .lines()
            .find_map(|line| line.strip_prefix(&reference)?.strip_prefix(' ')?.split_once(' '));
        let (at, checked_out_in) = found.unwrap_or_default();
        if at == to.to() {
            return Ok(None);
        }
        let is_ours = at.is_empty()
            || to.from().iter().any(|known| known == at)
            || (to.is_after_executor()
                && is_executors(git, at, to, attached == Some(&reference)).await?);
        if !is_ours {
            return Ok(Some(format!(
                "someone else has moved the branch {name}. Keep theirs under another name with `git branch -m {name} OTHER`, then resume"
            )));
        }
        // Its files would then look as if the user had undone the run's work.
        if !checked_out_in.is_empty() {
            return Ok(Some(format!(
                "the branch {name} is checked out in {checked_out_in}. Switch to another branch there, then resume"
            )));
        }
        // Git moves it only if it is still where it was seen.
        let moved = git
            .ask(words!["update-ref", "--no-deref", "-m", REASON, reference, to.to(), at], &[])
            .await?;
        if moved.code == Some(0) {
            return Ok(None);
        }
        Ok(Some(format!("git could not move the branch {name}: {}", moved.complaint)))
    }
}

/// Whether every commit that moving the branch from `at` would drop was made in the worktree.
async fn is_executors(git: &Git, at: &str, to: &BranchMove, was_checked_out: bool) -> Result<bool> {
    let known: String = to.from().iter().map(|commit| format!("^{commit}\n")).collect();
    let beyond =
        git.bytes(words!["rev-list", "--stdin"], format!("{at}\n{known}").as_bytes()).await?;
    let beyond = String::from_utf8_lossy(&beyond);
    if beyond.is_empty() {
        return Ok(was_checked_out);
    }
    let log = git
        .text(words![
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--format=%H %gs",
            "HEAD",
            "--"
        ])
        .await?;
    let mut made = HashSet::new();
    for (commit, action) in log.lines().filter_map(|line| line.split_once(' ')) {
        if ["commit", "revert", "cherry-pick"].iter().any(|kind| action.starts_with(kind)) {
            made.insert(commit);
        }
    }
    Ok(beyond.lines().all(|commit| made.contains(commit)))
}

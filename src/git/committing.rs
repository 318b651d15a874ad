//! A worktree as the engine's committer.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::message;
use super::program::{Git, entries, path_of, words};
use super::tree::{Tree, TreeMaker};
use super::worktree::{UNCLAIMED, Worktree};
use crate::{
    Activity, BranchMove, CallContext, ChangeKind, Checkpoint, Commit, CommitContext, Committer,
    Defect, DefectKind, GitBranch, Result, RunId, SnapshotId, Verdict, async_trait, excerpt,
};

const MAX_OUTPUT_BYTES: usize = 2500;
const MAX_COMMAND_BYTES: usize = 200;

#[async_trait]
impl Committer for Worktree {
    fn branch(&self) -> &GitBranch {
        &self.branch
    }

    async fn commit(&self, cx: &CommitContext<'_>, checkpoint: &Checkpoint) -> Result<Commit> {
        match self.tree_of(cx, checkpoint.snapshot()).await? {
            Ok(tree) => {
                message::commit(&self.git(cx.run())?, &tree, cx.parent(), cx.run(), checkpoint)
                    .await
            }
            Err(obstacle) => Ok(Commit::Impossible(obstacle)),
        }
    }

    async fn try_out(
        &self,
        cx: &CommitContext<'_>,
        snapshot: &SnapshotId,
        checks: &[String],
    ) -> Result<Verdict> {
        let tree = match self.tree_of(cx, snapshot).await? {
            Ok(tree) => tree,
            Err(obstacle) => return Ok(failure("No commit can hold the work.", obstacle)),
        };
        if self.details.setup.is_empty() {
            // That a commit can hold the work is no news.
            let verdict = Verdict::pass("");
            return Ok(match self.left_out_of(cx, &tree, snapshot).await? {
                Some(text) => verdict.with_defect(Defect::minor(DefectKind::Unfinished, text)),
                None => verdict,
            });
        }
        cx.report(Activity::Notice(
            "Running the setup and the checks in a clean checkout.".to_owned(),
        ));
        let git = self.git(cx.run())?;
        let commit =
            git.text(words!["commit-tree", "-p", cx.parent(), "-m", "Try out", tree]).await?;
        self.remove_clean_checkouts(&git).await;
        // A new path each time, so that no cache which goes by path knows it.
        let name = self.details.origin_top.file_name().unwrap_or("work".as_ref());
        let top = self.clean_checkouts().join(RunId::random().as_str()).join(name);
        let checkout = Checkout {
            worktree: self,
            source: &self.details.top,
            top: &top,
            run: Some(cx.run()),
            timeout: cx.budget_left().check_timeout(),
        };
        let verdict = judge_clean(&checkout, &commit, checks).await;
        self.remove_clean_checkouts(&git).await;
        verdict
    }

    async fn move_branch(&self, cx: &CallContext, to: &BranchMove) -> Result<Option<String>> {
        // This is the first that a run does, so from here on the worktree is not garbage.
        match fs::remove_file(self.details.place.join(UNCLAIMED)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
        self.bring_branch(&self.git(cx.run())?, to).await
    }
}

impl Worktree {
    /// Git in the worktree, whatever its `.git` file may say by the time that git reads it.
    fn git(&self, run: &RunId) -> Result<Git> {
        let git = self.git_in(&self.details.top).for_run(run);
        Ok(git
            .with_variable("GIT_DIR", self.git_folder()?)
            .with_variable("GIT_WORK_TREE", &self.details.top))
    }

    async fn tree_of(&self, cx: &CommitContext<'_>, snapshot: &SnapshotId) -> Result<Tree> {
        let scratch = self.details.place.join(".scratch");
        fs::create_dir_all(&scratch)?;
        let maker = TreeMaker {
            git: self.git(cx.run())?.writing_to(&scratch),
            git_folder: self.git_folder()?,
            top: &self.details.top,
            prefix: &self.details.prefix,
            snapshots: self.home.snapshots()?,
            scratch: &scratch,
        };
        let tracked = maker.paths_in(None).await?;
        let tree =
            maker.tree_of_changes(self.branch.base(), (cx.start(), snapshot), &tracked).await;
        // What is left costs only space.
        let _ = fs::remove_dir_all(&scratch);
        tree
    }

    /// Names the changed files that `tree` lacks, such as copied ones. With no setup, no clean
    /// checkout shows that the checks can do without those changes.
    async fn left_out_of(
        &self,
        cx: &CommitContext<'_>,
        tree: &str,
        snapshot: &SnapshotId,
    ) -> Result<Option<String>> {
        let listing = self
            .git(cx.run())?
            .bytes(words!["ls-tree", "-r", "-z", "--name-only", tree], &[])
            .await?;
        let held: HashSet<PathBuf> = entries(&listing).map(path_of).collect();
        let mut names = Vec::new();
        for change in self.home.snapshots()?.diff(cx.start(), snapshot).await? {
            let path = self.details.prefix.join(change.path());
            // A submodule is listed without its files.
            let is_held = path.ancestors().any(|it| held.contains(it));
            if change.kind() == ChangeKind::Modified && !change.is_folder() && !is_held {
                names.push(path.display().to_string());
            }
        }
        if names.is_empty() {
            return Ok(None);
        }
        let names = names.join(", ");
        Ok(Some(format!(
            "the changes to {}, which git does not track, are only in the worktree, {}",
            excerpt(&names, MAX_OUTPUT_BYTES),
            self.details.top.display()
        )))
    }

    fn clean_checkouts(&self) -> PathBuf {
        self.details.place.join(".clean")
    }

    /// Removes the latest, and any that a crash or a stop has left. What stays costs only space.
    pub(super) async fn remove_clean_checkouts(&self, git: &Git) {
        let folders_in = |folder: &Path| -> Vec<PathBuf> {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
        };
        for folder in folders_in(&self.clean_checkouts()) {
            for top in folders_in(&folder) {
                let git = git.clone().writing_to(&folder);
                let _ = git.text(words!["worktree", "remove", "--force", "--force", top]).await;
            }
            let _ = fs::remove_dir_all(folder);
        }
    }
}

async fn judge_clean(checkout: &Checkout<'_>, commit: &str, checks: &[String]) -> Result<Verdict> {
    const CAUSES: &str = "It lacks all that git ignores, such as build output and changes to installed \
        dependencies. Make the committed files and the setup enough.";

    checkout.make(commit).await?;
    let mut failed = checkout.set_up().await?;
    let is_set_up = failed.is_none();
    for check in checks {
        if failed.is_none() {
            let output = checkout.shell(check).await?;
            failed = (!output.is_success()).then_some((check.as_str(), output));
        }
    }
    let Some((command, output)) = failed else {
        return Ok(Verdict::pass("The setup and your checks pass in a clean checkout."));
    };
    let what = if is_set_up { "the check" } else { "the setup" };
    let fault =
        format!("{what} `{}` fails in a clean checkout", excerpt(command, MAX_COMMAND_BYTES));
    let output = output.to_string();
    let output = excerpt(&output, MAX_OUTPUT_BYTES);
    Ok(failure(
        &format!("The work was committed and checked out afresh, and {fault}. {CAUSES}\n{output}"),
        fault,
    ))
}

fn failure(evidence: &str, defect: String) -> Verdict {
    Verdict::fail(evidence).with_defect(Defect::blocking(DefectKind::Unfinished, defect))
}

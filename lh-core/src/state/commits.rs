//! The commits of a run that has a git branch, and where that branch is.

use super::State;
use super::rewindable::Rewindable;
use crate::{Commit, Destination, SnapshotId};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Commits {
    made: Rewindable<String>,
    /// The snapshot of each checkpoint that the commits hold.
    held: Rewindable<SnapshotId>,
    /// The latest checkpoint has yet to be committed.
    is_due: bool,
    /// Why no commit holds the latest checkpoint.
    obstacle: Option<String>,
    /// Where the run may have left the branch: at the latest move, or at one that was cut short.
    left_at: Vec<String>,
    /// Nothing has happened to the commits or the workspace's git since the latest move.
    is_moved: bool,
    is_after_executor: bool,
    refusal: Option<String>,
}

impl Commits {
    pub(crate) fn is_due(&self) -> bool {
        self.is_due
    }

    pub(crate) fn is_moved(&self) -> bool {
        self.is_moved
    }

    pub(crate) fn left_at(&self) -> &[String] {
        &self.left_at
    }

    pub(crate) fn is_after_executor(&self) -> bool {
        self.is_after_executor
    }

    pub(crate) fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// Why the branch is not at the latest commit.
    pub(crate) fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    pub(super) fn note_checkpoint(&mut self) {
        self.is_due = true;
    }

    pub(super) fn add(&mut self, round: u32, commit: &Commit, of: Option<&SnapshotId>) {
        if let (Commit::Made(_) | Commit::Unchanged, Some(snapshot)) = (commit, of) {
            self.held.push(round, snapshot.clone());
        }
        self.is_due = false;
        self.is_moved = false;
        self.obstacle = None;
        match commit {
            Commit::Made(id) => self.made.push(round, id.clone()),
            Commit::Unchanged => {}
            Commit::Impossible(why) => self.obstacle = Some(why.clone()),
        }
    }

    pub(super) fn need_move(&mut self) {
        self.is_moved = false;
    }

    pub(super) fn begin_step(&mut self) {
        self.made.begin_step();
        self.held.begin_step();
        self.is_after_executor = true;
        self.is_moved = false;
    }

    pub(super) fn begin_move(&mut self, to: String) {
        if !self.left_at.contains(&to) {
            self.left_at.push(to);
        }
    }

    pub(super) fn end_move(&mut self, to: String, refusal: Option<&str>) {
        self.is_moved = true;
        self.is_after_executor = false;
        self.refusal = refusal.map(str::to_owned);
        if refusal.is_none() {
            self.left_at = vec![to];
        }
    }

    pub(super) fn rewind(&mut self, destination: Destination) {
        self.made.rewind(destination);
        self.held.rewind(destination);
        self.is_due = false;
        self.is_moved = false;
        self.obstacle = None;
    }

    /// A fork has the same commits, and a branch of its own.
    pub(super) fn fork(&mut self) {
        let Self { made, held, .. } = std::mem::take(self);
        *self = Self { made, held, ..Self::default() };
    }
}

impl State {
    /// For a run with a [git branch](crate::Setup::branch): its latest commit, or else the base.
    pub fn commit(&self) -> Option<&str> {
        self.commit_after(u32::MAX)
    }

    /// The same, as it was at the end of `round`.
    pub fn commit_after(&self, round: u32) -> Option<&str> {
        let base = self.setup.branch()?.base();
        Some(self.commits()?.made.latest_by(round).map_or(base, String::as_str))
    }

    /// The ids of the run's commits, oldest first.
    pub fn commits_made(&self) -> impl Iterator<Item = &str> {
        self.commits.iter().flat_map(|commits| commits.made.iter()).map(String::as_str)
    }

    /// Whether the run last left its git branch at its [latest commit](Self::commit).
    pub fn is_on_branch(&self) -> bool {
        let left_at = self.commits().map(Commits::left_at).unwrap_or_default();
        left_at.len() == 1
            && self.commit() == left_at.first().map(String::as_str)
            && self.commits().is_some_and(|commits| commits.refusal.is_none())
    }

    /// What the git branch lacks, for the caveats.
    pub(super) fn missing_from_branch(&self) -> Option<String> {
        let commits = self.commits()?;
        if let (Some(why), Some(commit)) = (&commits.refusal, self.commit()) {
            return Some(format!("{why}. The run's latest commit is {commit}"));
        }
        if let Some(why) = &commits.obstacle {
            return Some(why.clone());
        }
        let tried_out = self.proof.tried_out().filter(|verdict| verdict.is_pass());
        if let Some(defect) = tried_out.and_then(|verdict| verdict.defects().first()) {
            return Some(defect.text().to_owned());
        }
        let passed = commits.held.iter().next_back().or(self.files.start());
        if self.ending.is_none() || self.rounds() == 0 || passed == self.files.current() {
            return None;
        }
        let folder = self.setup.folder()?.display();
        Some(format!("work that has not passed is only in the worktree, {folder}"))
    }
}

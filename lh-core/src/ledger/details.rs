//! The values that events carry.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Backlog, BlobId, Budget, CheckResult, DiffSummary, Event, GitBranch, Goal, LeftOut, Policy,
    Role, RunId, Scope, SnapshotId, UnheldChange, excerpt,
};

const MAX_SUBJECT_BYTES: usize = 3000;

/// What is fixed when a run starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub(crate) run: RunId,
    pub(crate) goal: Arc<Goal>,
    pub(crate) budget: Budget,
    pub(crate) policy: Policy,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) verified_scopes: Vec<Scope>,
    pub(crate) has_hooks: bool,
    pub(crate) settings: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) branch: Option<Arc<GitBranch>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) backlog: Option<Arc<Backlog>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_ticker: bool,
}

impl Setup {
    /// The run.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// The goal as it was given.
    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    /// The budget that the run began with.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The workspace's folder.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The git branch that takes its commits.
    pub fn branch(&self) -> Option<&GitBranch> {
        self.branch.as_deref()
    }

    /// The tasks of its fixed plan.
    pub fn backlog(&self) -> Option<&Backlog> {
        self.backlog.as_deref()
    }

    /// The [host's own facts](Goal::with_metadata) about the run, or `null`.
    pub fn metadata(&self) -> &Value {
        self.goal.metadata()
    }

    /// The host's own settings, stored so that it can build the same harness for a resume.
    pub fn settings(&self) -> &Value {
        &self.settings
    }
}

/// What an action does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    /// Looks at the workspace, at a start or resume.
    Survey,
    /// Calls the planner for the contract.
    Contract,
    /// Calls the planner for a decision.
    Plan,
    /// Asks the hooks about a step, or about a verdict that checks gave.
    Review,
    /// Calls the executor, or runs the step's job.
    Execute,
    /// Runs checks.
    Check,
    /// Calls the verifier.
    Verify(Scope),
    /// Saves what a restore will replace.
    Save,
    /// Restores files.
    Restore,
    /// Waits out a provider fault.
    Wait,
    /// Calls the planner for the final reply.
    Reply,
    /// Marks verified tasks in the plan's file.
    Tick,
    /// Makes a commit of a checkpoint.
    Commit,
    /// Brings the git branch to the latest commit.
    MoveBranch,
    /// Judges the work as a commit, before the goal's verdict.
    TryOut,
    /// Waits for a time, a command or an event, as a plan asked.
    Await,
    /// Runs the score's command.
    Score,
}

impl Task {
    /// The role that it calls, if any.
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Contract => Some(Role::Contract),
            Self::Plan => Some(Role::Planner),
            Self::Execute => Some(Role::Executor),
            Self::Verify(_) => Some(Role::Auditor),
            Self::Reply => Some(Role::Reply),
            Self::Tick
            | Self::Commit
            | Self::MoveBranch
            | Self::TryOut
            | Self::Await
            | Self::Score
            | Self::Survey
            | Self::Review
            | Self::Check
            | Self::Save
            | Self::Restore
            | Self::Wait => None,
        }
    }
}

/// Who could have changed the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Actor {
    /// The executor, whose changes are verified.
    Executor,
    /// A planner, check or verifier, whose changes are undone.
    Judge,
    /// Someone else, whose changes are adopted.
    Outsider,
}

/// How the workspace differs from the run's snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub(crate) snapshot: SnapshotId,
    pub(crate) changes: DiffSummary,
    #[serde(default, skip_serializing_if = "DiffSummary::is_empty")]
    pub(crate) protected: DiffSummary,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) left_out: Vec<LeftOut>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) head: Option<String>,
    /// A crash cut short a verifier that could write, so the changes may be its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) after_audit: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unheld: Vec<UnheldChange>,
    /// The workspace's mark for the unheld changes so far.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) mark: u64,
}

pub(super) fn is_zero(mark: &u64) -> bool {
    *mark == 0
}

impl Observation {
    /// The snapshot of what was found.
    pub fn snapshot(&self) -> &SnapshotId {
        &self.snapshot
    }

    /// What differs.
    pub fn changes(&self) -> &DiffSummary {
        &self.changes
    }

    /// The protected paths among the changes.
    pub fn protected(&self) -> &DiffSummary {
        &self.protected
    }

    /// Paths newly left out of snapshots.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    /// What has changed among the paths that snapshots leave out.
    pub fn unheld(&self) -> &[UnheldChange] {
        &self.unheld
    }

    /// Whether more has changed there than what any build or test writes.
    pub(crate) fn has_unusual_unheld_changes(&self) -> bool {
        !self.unheld.iter().all(UnheldChange::is_routine)
    }
}

/// The results of one pass over the checks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) user: Vec<CheckResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) step: Option<CheckResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) contract: Vec<CheckResult>,
}

impl Checks {
    /// The user's checks, then the step's, then the contract's.
    pub fn all(&self) -> impl Iterator<Item = &CheckResult> {
        self.user.iter().chain(&self.step).chain(&self.contract)
    }
}

/// What the engine asks the user to agree to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// A change to the contract.
    Amendment,
    /// Files that changed while the run could not see who did it: protected ones, or any that a
    /// verifier may have altered before a crash.
    ProtectedFiles,
    /// An irreversible step, or something that a hook asks about.
    Approval,
}

/// Why files are restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RestoreCause {
    /// Failed work is taken back to the base.
    Rollback,
    /// What a planner, check or verifier left is undone.
    Judge,
    /// The user did not confirm changes to protected files.
    Unconfirmed,
    /// The user asked for it.
    Requested,
    /// A step is to [start from](crate::Step::from_round) an earlier try.
    GoingBack,
}

/// Where a restore that the user asked for takes the run's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Destination {
    /// To the end of this round, dropping later facts.
    Round(u32),
    /// Back to where the run had got before it was taken to an earlier round.
    Latest,
    /// Nowhere: only files change, and a resume adopts them like a person's edits.
    Files,
}

/// A picture that is kept in the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picture {
    pub(crate) blob: BlobId,
    pub(crate) media_type: String,
}

impl Picture {
    /// The blob that holds its bytes.
    pub fn blob(&self) -> &BlobId {
        &self.blob
    }

    /// Its media type, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }
}

/// Something that waits for a person's approval, and what each answer leads to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub(crate) subject: String,
    pub(crate) reasons: Vec<String>,
    /// With none, the action that asked is done again.
    pub(crate) if_yes: Option<Event>,
    pub(crate) if_no: Event,
}

impl Hold {
    /// The reason for asking about an irreversible step.
    pub(crate) const IRREVERSIBLE: &str = "it cannot be undone";

    /// What is to be approved.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// Why a person is asked. An answer of `always` stands for these.
    pub fn reasons(&self) -> &[String] {
        &self.reasons
    }

    /// The question that puts it to the user.
    pub(crate) fn question(&self, in_chinese: bool) -> String {
        let subject = excerpt(&self.subject, MAX_SUBJECT_BYTES);
        let reasons = self.reasons.join("; ");
        if in_chinese {
            let reasons = reasons.replace(Self::IRREVERSIBLE, "此操作无法撤销");
            return format!(
                "是否批准？\n{subject}\n询问原因：{reasons}\n请回答：是、总是（本次运行内不再询问），或否（可附理由）。"
            );
        }
        format!(
            "Approve this?\n{subject}\nAsked because: {reasons}\n\
             Answer yes, always (for the rest of the run), or no with any reason."
        )
    }

    /// Whether it is about a plan or the goal, and so lapses when the goal or the files change.
    pub(crate) fn can_lapse(&self) -> bool {
        !matches!(
            self.if_yes,
            Some(
                Event::Allowed | Event::Retrying { .. } | Event::Judged { scope: Scope::Step, .. }
            )
        )
    }
}

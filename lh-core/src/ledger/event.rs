use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    BlobId, Budget, CheckResult, Claim, Contract, Decision, DiffSummary, Error, Goal, LeftOut,
    Policy, Result, Role, RunId, Scope, SnapshotId, Status, Text, Usage, Verdict,
};

/// One thing that happened in a run, or that the engine decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The run began. This is always the first event.
    #[non_exhaustive]
    Created {
        /// The version of the ledger's format.
        format: u32,
        /// What was fixed at the start.
        setup: Arc<Setup>,
    },
    /// The run was taken up again.
    #[non_exhaustive]
    Resumed {
        /// The total budget from now on.
        budget: Box<Budget>,
        /// Checks that the user added.
        checks: Vec<String>,
    },
    /// The user said something.
    #[non_exhaustive]
    Message {
        /// Their words.
        text: Arc<str>,
    },
    /// An action is about to take effect.
    #[non_exhaustive]
    Started {
        /// What it does.
        task: Task,
        /// The round that it plans, does or judges.
        round: u32,
    },
    /// A role used tokens.
    #[non_exhaustive]
    Spent {
        /// The role.
        role: Role,
        /// The round that it was planning, doing or judging.
        round: u32,
        /// What it used since the last such event.
        usage: Box<Usage>,
        /// Estimates for its open calls, which are charged if the process dies.
        pending: Box<Usage>,
    },
    /// A long action is still going. It keeps a crash from losing the time spent.
    Alive,
    /// The workspace was compared with the run's snapshot.
    #[non_exhaustive]
    Observed {
        /// Who could have changed it.
        by: Actor,
        /// What was found.
        observation: Box<Observation>,
    },
    /// Someone else's changes became the run's base, unverified.
    #[non_exhaustive]
    Adopted {
        /// The new base.
        snapshot: SnapshotId,
        /// What they changed.
        changes: DiffSummary,
    },
    /// The contract was drawn.
    #[non_exhaustive]
    Contracted {
        /// Its first version.
        contract: Arc<Contract>,
    },
    /// The planner decided.
    #[non_exhaustive]
    Planned {
        /// Its decision.
        decision: Decision,
    },
    /// The executor ended.
    #[non_exhaustive]
    Executed {
        /// What it says it did, or why it did not finish.
        claim: Result<Claim>,
        /// The tools that it used.
        trace: Text,
    },
    /// Checks ran.
    #[non_exhaustive]
    Checked {
        /// What for. `None` is a measurement of the ratchet.
        scope: Option<Scope>,
        /// Their results.
        checks: Box<Checks>,
    },
    /// A verdict was given.
    #[non_exhaustive]
    Judged {
        /// What it is about.
        scope: Scope,
        /// The verdict.
        verdict: Verdict,
        /// The snapshot that was judged.
        snapshot: Option<SnapshotId>,
    },
    /// Nobody could judge the step. Its work is kept, and makes no fact.
    Unjudged,
    /// A step that was cut short will be tried again, in the same round.
    #[non_exhaustive]
    Retrying {
        /// Whether the goal is verified first, as nothing else can tell what the step did.
        goal_first: bool,
    },
    /// A planner or verifier gave no usable answer.
    #[non_exhaustive]
    Faulted {
        /// The role.
        role: Role,
        /// Why not.
        error: Error,
    },
    /// Checks or a wait were cut short, by a stop or by the time budget.
    Abandoned,
    /// The workspace, the environment or the store failed during an action.
    #[non_exhaustive]
    Broke {
        /// How.
        error: Error,
    },
    /// A provider fault was waited out.
    #[non_exhaustive]
    Waited {
        /// For how long.
        delay: Duration,
    },
    /// The engine needs the user's consent.
    #[non_exhaustive]
    Asked {
        /// What for.
        topic: Topic,
        /// The question.
        question: String,
    },
    /// The pending amendment was settled.
    #[non_exhaustive]
    Amended {
        /// Whether the contract changed.
        agreed: bool,
    },
    /// The engine decided to restore files.
    #[non_exhaustive]
    RestoreOrdered {
        /// Which files.
        cause: RestoreCause,
        /// Why, and what a restore cannot undo.
        reason: String,
    },
    /// What a restore is about to replace was saved.
    #[non_exhaustive]
    Saved {
        /// Where.
        snapshot: SnapshotId,
    },
    /// Files were restored.
    #[non_exhaustive]
    Restored {
        /// Why.
        cause: RestoreCause,
        /// The snapshot that holds what was replaced.
        saved: SnapshotId,
        /// What the restore changed.
        changes: DiffSummary,
        /// Paths that it had to leave as they were.
        kept: Vec<LeftOut>,
    },
    /// The final reply was written.
    #[non_exhaustive]
    Replied {
        /// The reply.
        text: String,
    },
    /// The user asked the run to stop or pause.
    #[non_exhaustive]
    Halting {
        /// How it will end.
        status: Status,
    },
    /// The run ended. It can be resumed.
    #[non_exhaustive]
    Ended {
        /// How.
        status: Status,
        /// Why.
        reason: String,
    },
}

impl Event {
    /// The blobs that hold this event's folded texts.
    pub fn blobs(&self) -> Vec<&BlobId> {
        let texts: Vec<&Text> = match self {
            Self::Executed { claim, trace } => {
                claim.iter().map(Claim::text).chain([trace]).collect()
            }
            Self::Checked { checks, .. } => checks.all().map(CheckResult::output).collect(),
            Self::Judged { verdict, .. } => vec![verdict.evidence()],
            _ => Vec::new(),
        };
        texts.into_iter().filter_map(Text::blob).collect()
    }
}

/// What is fixed when a run starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub(crate) run: RunId,
    pub(crate) goal: Arc<Goal>,
    pub(crate) budget: Budget,
    pub(crate) policy: Policy,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) verified_scopes: Vec<Scope>,
    pub(crate) settings: Value,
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
    /// Calls the executor.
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
            Self::Survey | Self::Check | Self::Save | Self::Restore | Self::Wait => None,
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
    /// Protected files that changed while the run could not see who did it.
    ProtectedFiles,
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
}

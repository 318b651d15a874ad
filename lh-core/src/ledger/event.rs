use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::details::is_zero;
use super::{
    Actor, Checks, Destination, Hold, Observation, Picture, RestoreCause, Setup, Task, Topic,
};
use crate::{
    Awaited, BlobId, Budget, CheckResult, Claim, Commit, Contract, Decision, DiffSummary, Error,
    LeftOut, Measurement, Result, Role, RunId, Scope, SnapshotId, Status, Step, Text, UnheldUndone,
    Usage, Verdict, WaitEnding,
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
        /// The protected globs from now on, if the user changed them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        protected: Option<Box<[String]>>,
        /// The workspace's folder from now on, if it has moved.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        folder: Option<Box<Path>>,
    },
    /// The user said something.
    #[non_exhaustive]
    Message {
        /// Their words.
        text: Arc<str>,
        /// The ledger's length when they were sent.
        sent_at: u64,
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
    /// A role's tools showed it pictures, such as screenshots. The latest are kept as evidence.
    #[non_exhaustive]
    Pictured {
        /// The role.
        role: Role,
        /// The pictures, oldest first.
        pictures: Vec<Picture>,
    },
    /// Checks ran.
    #[non_exhaustive]
    Checked {
        /// What for. `None` is a measurement of the ratchet.
        scope: Option<Scope>,
        /// Their results.
        checks: Box<Checks>,
    },
    /// The commands that verifiers left as proof of requirements ran.
    #[non_exhaustive]
    Rechecked {
        /// Their results.
        results: Vec<CheckResult>,
        /// Whether they changed ignored files, which nothing puts back.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        changed_unheld: bool,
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
    /// The score's command ran.
    #[non_exhaustive]
    Scored {
        /// Whether on a step's work. Otherwise it is the start, or the files after someone's edit.
        is_of_try: bool,
        /// What it showed.
        measurement: Arc<Measurement>,
    },
    /// The next step is to start from an earlier try, so the files go back to that.
    #[non_exhaustive]
    GoingBack {
        /// That try's round.
        round: u32,
    },
    /// A try at a better score was given up before its verdict. Any work of its is rolled back next.
    TryDropped,
    /// The planner said done, and the search for a better score is not over.
    SearchGoesOn,
    /// The search for a better score is over, and the goal is judged on the best state.
    #[non_exhaustive]
    SearchEnded {
        /// Why.
        reason: String,
    },
    /// The verifier gave no opinion on the step.
    Abstained,
    /// A plugin put something on record, such as its reasons.
    #[non_exhaustive]
    Noted {
        /// The role in whose call it did.
        role: Role,
        /// Its words.
        text: String,
        /// Whether the next briefs repeat it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        for_roles: bool,
    },
    /// A role handed on something about the project. It is never trusted.
    #[non_exhaustive]
    Learnt {
        /// The role.
        role: Role,
        /// Its words.
        text: String,
    },
    /// Work was done in copies of the workspace.
    #[non_exhaustive]
    Branched {
        /// How much longer it would have taken in turn.
        time_saved: Duration,
        /// What was spent on work that was not kept.
        discarded: Box<Usage>,
    },
    /// Nobody could judge the step. Its work is kept, and makes no fact.
    Unjudged,
    /// The last step was [left to the goal's verdict](crate::VerifyContext::leave_to_goal). Until
    /// that passes, its work is not accepted.
    LeftToGoal,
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
    /// Checks or a wait were cut short: by a stop, the time budget, or someone's edit.
    Abandoned,
    /// The executor's claim was read as the goal's typed result.
    #[non_exhaustive]
    Returned {
        /// The result as JSON text, or why the claim is none.
        result: Result<Arc<str>, String>,
    },
    /// The executor has ended, and what it left in the workspace could not be looked at.
    Unseen,
    /// What changed while a check ran was saved, and is about to be put back for the next run.
    #[non_exhaustive]
    PuttingBack {
        /// The snapshot that holds the changes.
        saved: SnapshotId,
        /// The changes.
        changes: DiffSummary,
        /// Whether some may be a person's, which the next run is to show.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        in_doubt: bool,
    },
    /// Paths that snapshots leave out were restored, ahead of the others.
    #[non_exhaustive]
    UnheldRestored {
        /// What that did.
        undone: Box<UnheldUndone>,
    },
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
    /// The run waits, as its plan asked or for a job. It is said again after any other record, so
    /// that a listing finds it in the last.
    #[non_exhaustive]
    Awaiting {
        /// For what, and since when.
        awaited: Box<Awaited>,
    },
    /// The wait that the plan asked for is over.
    #[non_exhaustive]
    WaitEnded {
        /// Why.
        ending: WaitEnding,
        /// What its command last printed.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        output: String,
    },
    /// An event came from outside. It asks for nothing, and only a wait for it takes it.
    #[non_exhaustive]
    Delivered {
        /// Its name.
        name: Arc<str>,
        /// Its data, which is never trusted.
        data: Arc<str>,
    },
    /// The engine needs the user's consent.
    #[non_exhaustive]
    Asked {
        /// What for.
        topic: Topic,
        /// The question.
        question: String,
    },
    /// Something waits for a person's approval.
    #[non_exhaustive]
    Held {
        /// What, and why.
        hold: Box<Hold>,
    },
    /// The person answered that.
    #[non_exhaustive]
    Answered {
        /// Whether they approved.
        approved: bool,
    },
    /// The next step may start.
    #[non_exhaustive]
    Cleared {
        /// The step in its place, if a hook changed it.
        changed: Option<Box<Step>>,
    },
    /// The step that has run may go on to its verdict.
    Allowed,
    /// A hook or a person denied a plan, the next step, or the step that has run.
    #[non_exhaustive]
    Denied {
        /// Why.
        reason: String,
        /// Whether the work that the step has done is rolled back at once.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        undoes: bool,
    },
    /// A request to stop or pause came through the inbox.
    #[non_exhaustive]
    HaltReceived {
        /// How the run should end.
        status: Status,
        /// The ledger's length when it was sent. One from before the latest resume is ignored.
        sent_at: u64,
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
    /// The user asked for a restore, and what it is about to replace was saved.
    #[non_exhaustive]
    RestoreRequested {
        /// The snapshot that holds what is replaced.
        saved: SnapshotId,
        /// The snapshot to bring back.
        target: SnapshotId,
        /// What that means for the run's state.
        destination: Destination,
        /// The workspace's mark for the unheld changes before the restore.
        #[serde(default, skip_serializing_if = "is_zero")]
        mark: u64,
    },
    /// The records before this one were copied from another run.
    #[non_exhaustive]
    Forked {
        /// That run.
        parent: RunId,
    },
    /// The run was left for workers to take.
    #[non_exhaustive]
    HandedOver {
        /// Which workers, such as the name of their queue.
        to: String,
    },
    /// The run's files were brought to another workspace.
    #[non_exhaustive]
    Moved {
        /// Whether that is a worker's, and not the one that the run began in.
        away: bool,
        /// The snapshot that holds what was replaced there, if the run has a workspace.
        saved: Option<SnapshotId>,
        /// What changed there.
        changes: DiffSummary,
        /// Paths that had to stay as they were.
        kept: Vec<LeftOut>,
        /// Changes made there while the run was away, which its work replaced.
        replaced_edits: DiffSummary,
        /// The other changes made there meanwhile. They stay, and no verdict covers them.
        other_edits: DiffSummary,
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
    /// A task of the backlog could not be done. Any work of its is rolled back next.
    #[non_exhaustive]
    GaveUp {
        /// Its index in the backlog.
        task: usize,
        /// Its name.
        name: String,
        /// Why.
        reason: String,
        /// The tasks whose failing tests are set aside with it. If there are any, all work since the
        /// checks last passed is rolled back.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        along: Vec<usize>,
    },
    /// The verified tasks were marked in the plan's file.
    #[non_exhaustive]
    Ticked {
        /// What that changed in the workspace, if nothing else had changed there.
        observation: Option<Box<Observation>>,
        /// Why they could not be.
        failure: Option<String>,
    },
    /// The latest checkpoint was committed. The commit is on no branch yet.
    #[non_exhaustive]
    Committed {
        /// What came of that.
        commit: Commit,
    },
    /// The git branch was brought to the run's latest commit, unless it had to stay.
    #[non_exhaustive]
    BranchMoved {
        /// Why it had to stay.
        refusal: Option<String>,
        /// Whether the workspace's HEAD went to that commit.
        moved_head: bool,
    },
    /// The work was judged as a commit.
    #[non_exhaustive]
    TriedOut {
        /// The verdict.
        verdict: Verdict,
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
    /// The blobs that hold this event's pictures and folded texts.
    pub fn blobs(&self) -> Vec<&BlobId> {
        match self {
            Self::Pictured { pictures, .. } => pictures.iter().map(Picture::blob).collect(),
            _ => self.text_blobs(),
        }
    }

    pub(crate) fn text_blobs(&self) -> Vec<&BlobId> {
        let texts: Vec<&Text> = match self {
            Self::Executed { claim, trace } => {
                claim.iter().map(Claim::text).chain([trace]).collect()
            }
            Self::Checked { checks, .. } => checks.all().map(CheckResult::output).collect(),
            Self::Rechecked { results, .. } => results.iter().map(CheckResult::output).collect(),
            Self::Judged { verdict, .. } => {
                let of_requirements = verdict.requirements().iter().map(|found| found.evidence());
                [verdict.evidence()].into_iter().chain(of_requirements).collect()
            }
            Self::TriedOut { verdict } => vec![verdict.evidence()],
            Self::Held { hold } => return hold.if_yes.iter().flat_map(Self::text_blobs).collect(),
            _ => Vec::new(),
        };
        texts.into_iter().filter_map(Text::blob).collect()
    }
}

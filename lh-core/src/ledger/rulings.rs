//! What the policy made of an event, stored with it.
//!
//! `apply` carries these out and works out none of them. So a later version can change a rule, and
//! a ledger still adds up to the state that its run really had. They share the event's record, so
//! that no crash, fork or reader can see one without the other.

use serde::{Deserialize, Serialize};

use crate::TryOutcome;

/// Most events have none. Every record has room for them, so the counts are narrow, and stop at their limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rulings {
    /// How a message was read, if it answers one of the engine's own questions. Any other message
    /// has one only if it is a yes, a no or a courtesy, and is then no requirement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) answer: Option<Answer>,
    /// How many rounds in a row have now brought nothing new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) idle: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) base: Option<BaseMove>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) steps: Option<StepsMove>,
    /// The failures that now count towards a rollback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repairs: Option<Repairs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) doubt: Option<Doubt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failed_step: Option<FailedStep>,
    /// Whether the work that is kept is a checkpoint. With no ruling, it is one if it has a pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) checkpoint: Option<bool>,
    /// The backlog's failed tasks get another try.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) retries_tasks: bool,
    /// In a run that has a score: what becomes of the try.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fate: Option<TryFate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TryFate {
    /// It is kept, and the score is better than at the start.
    Improves,
    /// It is kept, and the score is still no better than at the start.
    Kept,
    NoGain,
    Failed,
    CutShort,
}

impl TryFate {
    pub(crate) fn outcome(self) -> TryOutcome {
        match self {
            Self::Improves | Self::Kept => TryOutcome::Kept,
            Self::NoGain => TryOutcome::NoGain,
            Self::Failed => TryOutcome::Failed,
            Self::CutShort => TryOutcome::CutShort,
        }
    }
}

/// What a step's pass shows of the failed step whose work it went on from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FailedStep {
    Repaired,
    StillUndone,
    /// The verdict does not say.
    Unknown,
}

/// What a message says to a question that asks for a yes or a no.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Answer {
    /// `None` if it is unclear, so that the question is asked again.
    pub(crate) consent: Option<bool>,
    /// It stands for the rest of the run.
    pub(crate) always: bool,
    /// The message says nothing else, and so does not join the goal.
    pub(crate) is_bare: bool,
}

/// Where the base goes. The base is what a rollback returns to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BaseMove {
    /// To the files as they are, and the next step's diff starts there too.
    Accept,
    /// To the files as they are, which hold work that is yet to be judged.
    Advance,
    /// Back to where it was before a killed executor's leftovers were adopted.
    BeforeCrash,
    /// Nowhere, and the checks that have passed still bind.
    Stay,
    /// Nowhere, and a rollback is to pass over the paths of this edit.
    StayAroundEdit,
}

/// What becomes of the planned steps. With no ruling, the next one has its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepsMove {
    /// The same step is tried again, in the same round.
    Retry,
    /// They are dropped, and the planner decides afresh.
    Drop,
    /// They are dropped, and the wait that was cut short counts as done all the same.
    SkipWait,
    /// That was the last, and the goal is judged.
    Finish,
}

/// The failures since the base, which decide between another repair and a rollback.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Repairs {
    pub(crate) failures: u16,
    /// Failures in a row of a check that had passed.
    pub(crate) regressions: u16,
    pub(crate) changed_protected: bool,
    /// A person would not have the work kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) was_refused: bool,
}

/// An audit that could not tell, and that counts towards stopping the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Doubt {
    New,
    /// For the same cause as the one before, and on the same files.
    Repeated,
}

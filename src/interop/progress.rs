//! A run as a calling agent sees it.

use std::path::PathBuf;

use serde::Serialize;

use crate::{Report, RunEntry, RunId, State, Status, excerpt};

const MAX_GOAL_BYTES: usize = 400;

/// Where a run stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The run.
    pub run: RunId,
    /// Its workspace.
    pub folder: Option<PathBuf>,
    /// The start and end of its goal.
    pub goal: String,
    /// How it ended, or `None` while it is running. It serializes as `running` then.
    #[serde(serialize_with = "running_or_status")]
    pub status: Option<Status>,
    /// Why it ended. For `waiting`, the question.
    pub reason: String,
    /// Who must act before it can go on.
    pub waits_for: Option<WaitsFor>,
    /// The rounds so far.
    pub rounds: u32,
    /// Its final reply or, before that, a summary of what is verified.
    pub reply: String,
}

/// Who must act before a run can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitsFor {
    /// Anyone who knows the answer to the planner's question, the caller included.
    Answer,
    /// The owner alone: to approve a step, agree to a change, or resume after a pause.
    Owner,
}

impl Progress {
    pub(super) fn new(entry: &RunEntry, state: &State) -> Self {
        let status = entry.status();
        let waits_for = match status {
            Some(Status::Waiting) if state.question_topic().is_none() => Some(WaitsFor::Answer),
            Some(Status::Waiting | Status::Paused | Status::Suspended) => Some(WaitsFor::Owner),
            _ => None,
        };
        let report = Report::new(state);
        Self {
            run: entry.run().clone(),
            folder: state.setup().folder().map(Into::into),
            goal: excerpt(state.goal().text(), MAX_GOAL_BYTES).into_owned(),
            status,
            reason: if status.is_some() { report.reason().to_owned() } else { String::new() },
            waits_for,
            rounds: state.rounds(),
            reply: report.reply().to_owned(),
        }
    }
}

fn running_or_status<S: serde::Serializer>(
    status: &Option<Status>,
    output: S,
) -> Result<S::Ok, S::Error> {
    match status {
        Some(status) => status.serialize(output),
        None => output.serialize_str("running"),
    }
}

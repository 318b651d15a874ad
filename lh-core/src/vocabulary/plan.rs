use serde::{Deserialize, Serialize};

use super::goal::validate_text;
use crate::{Amendment, Contract, Error, Result, Step, Text, Wait};

const MAX_STEPS: usize = 200;
pub(super) const MAX_FIELD_BYTES: usize = 64 * 1024;

/// What a planner wants to happen next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run these steps in order. A failure drops the rest.
    Work(Vec<Step>),
    /// Verify the whole goal. Only that verdict can complete the run.
    Done,
    /// Put a question to the user, and wait.
    Ask(String),
    /// Change the contract, if a verifier or the user agrees.
    Amend(Amendment),
    /// End the run: it cannot go on, for this reason.
    Blocked(String),
    /// Wait, and then decide again.
    Wait(Wait),
}

impl Decision {
    /// Work of a single step.
    pub fn step(step: impl Into<Step>) -> Self {
        Self::Work(vec![step.into()])
    }

    pub(crate) fn validate(&self, contract: &Contract) -> Result<()> {
        match self {
            Self::Work(steps) if !(1..=MAX_STEPS).contains(&steps.len()) => {
                Err(Error::invalid(format!("work needs from 1 to {MAX_STEPS} steps")))
            }
            Self::Work(steps) => steps.iter().try_for_each(Step::validate),
            Self::Done => Ok(()),
            Self::Ask(question) => validate_text("the question", question, MAX_FIELD_BYTES),
            Self::Amend(amendment) => amendment.validate(contract),
            Self::Blocked(reason) => validate_text("the reason", reason, MAX_FIELD_BYTES),
            Self::Wait(wait) => wait.validate(),
        }
    }
}

/// A long-lived program, such as a development server. It is started again if it exits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Service {
    command: String,
    writes: Vec<String>,
    ready: Option<String>,
}

impl Service {
    /// A service that runs this shell command in the workspace.
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), writes: Vec::new(), ready: None }
    }

    /// Names paths that the service writes, so that its writes are not taken for a judge's.
    #[must_use]
    pub fn writing(mut self, glob: impl Into<String>) -> Self {
        self.writes.push(glob.into());
        self
    }

    /// Sets a shell command that exits 0 once the service can be used.
    #[must_use]
    pub fn ready_when(mut self, command: impl Into<String>) -> Self {
        self.ready = Some(command.into());
        self
    }

    /// The command that runs the service.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// The globs of the paths that it writes.
    pub fn writes(&self) -> &[String] {
        &self.writes
    }

    /// The command that tells when it is ready.
    pub fn ready(&self) -> Option<&str> {
        self.ready.as_deref()
    }
}

/// What an executor says it did. Never trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub(crate) text: Text,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    routine: bool,
}

impl Claim {
    /// A claim in the executor's own words.
    pub fn new(text: impl Into<Text>) -> Self {
        Self { text: text.into(), routine: false }
    }

    /// A claim that is `result` as JSON, for a goal with a [typed result](crate::Goal::result_schema).
    ///
    /// # Errors
    /// If it cannot be written as JSON.
    pub fn of_result(result: &impl Serialize) -> crate::Result<Self> {
        Ok(Self::new(serde_json::to_string(result)?))
    }

    /// The output of a step that needed no agent, which an auditor need not look at.
    pub fn routine(text: impl Into<Text>) -> Self {
        Self { text: text.into(), routine: true }
    }

    /// Whether the step needed no agent.
    pub fn is_routine(&self) -> bool {
        self.routine
    }

    /// The executor's words.
    pub fn text(&self) -> &Text {
        &self.text
    }
}

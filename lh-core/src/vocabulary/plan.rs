use std::fmt;

use serde::{Deserialize, Serialize};

use super::goal::validate_text;
use crate::{Amendment, Contract, Error, PathSet, Result, Text};

const MAX_STEPS: usize = 200;
const MAX_FIELD_BYTES: usize = 64 * 1024;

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
        }
    }
}

/// One bounded piece of work, with acceptance criteria.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    instruction: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    criteria: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    check: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    service: Option<Service>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    outside_effects: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    then_done: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    gui: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    subtask: bool,
}

impl Step {
    /// A step that tells the executor what to do.
    pub fn new(instruction: impl Into<String>) -> Self {
        let instruction = instruction.into();
        Self {
            instruction,
            criteria: Vec::new(),
            check: None,
            service: None,
            outside_effects: false,
            then_done: false,
            gui: false,
            subtask: false,
        }
    }

    /// Adds something that must be true for the step to pass.
    #[must_use]
    pub fn with_criterion(mut self, criterion: impl Into<String>) -> Self {
        self.criteria.push(criterion.into());
        self
    }

    /// Sets a shell command that must exit 0 for this step to pass.
    #[must_use]
    pub fn with_check(mut self, command: impl Into<String>) -> Self {
        self.check = Some(command.into());
        self
    }

    /// Declares a program that runs from this step until the run ends.
    #[must_use]
    pub fn with_service(mut self, service: Service) -> Self {
        self.service = Some(service);
        self
    }

    /// Declares effects outside the workspace, which no rollback or fork can undo.
    #[must_use]
    pub fn with_outside_effects(mut self) -> Self {
        self.outside_effects = true;
        self
    }

    /// Says done in advance: unless the step fails, the goal is verified next, on the same run of
    /// the checks and without another call to the planner.
    #[must_use]
    pub fn then_done(mut self) -> Self {
        self.then_done = true;
        self
    }

    /// Marks it as work in a browser or a desktop program, and not in a terminal.
    #[must_use]
    pub fn in_gui(mut self) -> Self {
        self.gui = true;
        self
    }

    /// Makes it one of several parts of the goal. Later steps are shown its claim and its files,
    /// and if it fails they are told so and run all the same.
    #[must_use]
    pub fn into_subtask(mut self) -> Self {
        self.subtask = true;
        self
    }

    /// Whether it is work in a browser or a desktop program.
    pub fn is_gui(&self) -> bool {
        self.gui
    }

    /// Whether it is [a subtask](Self::into_subtask).
    pub fn is_subtask(&self) -> bool {
        self.subtask
    }

    /// Whether the goal is verified straight after this step.
    pub fn is_last(&self) -> bool {
        self.then_done
    }

    /// What to do.
    pub fn instruction(&self) -> &str {
        &self.instruction
    }

    /// What must be true afterwards.
    pub fn criteria(&self) -> &[String] {
        &self.criteria
    }

    /// The command that tests the step.
    pub fn check(&self) -> Option<&str> {
        self.check.as_deref()
    }

    /// The service that the step declares.
    pub fn service(&self) -> Option<&Service> {
        self.service.as_ref()
    }

    /// Whether the step acts outside the workspace.
    pub fn has_outside_effects(&self) -> bool {
        self.outside_effects
    }

    fn validate(&self) -> Result<()> {
        validate_text("a step's instruction", &self.instruction, MAX_FIELD_BYTES)?;
        self.check
            .iter()
            .try_for_each(|check| validate_text("a step's check", check, MAX_FIELD_BYTES))?;
        if let Some(service) = &self.service {
            validate_text("a service's command", &service.command, MAX_FIELD_BYTES)?;
            PathSet::new(&service.writes)?;
        }
        if self.criteria.iter().map(|criterion| criterion.len() + 1).sum::<usize>()
            > MAX_FIELD_BYTES
        {
            return Err(Error::invalid(format!("a step's criteria pass {MAX_FIELD_BYTES} bytes")));
        }
        Ok(())
    }
}

impl From<&str> for Step {
    fn from(instruction: &str) -> Self {
        Self::new(instruction)
    }
}

impl From<String> for Step {
    fn from(instruction: String) -> Self {
        Self::new(instruction)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.instruction)?;
        self.criteria
            .iter()
            .try_for_each(|criterion| write!(f, "\n- Accepted when: {criterion}"))?;
        self.check.iter().try_for_each(|check| write!(f, "\n- Checked by: `{check}`"))?;
        self.service.iter().try_for_each(|service| {
            write!(f, "\n- The harness keeps `{}` running", service.command)
        })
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
}

impl Claim {
    /// A claim in the executor's own words.
    pub fn new(text: impl Into<Text>) -> Self {
        Self { text: text.into() }
    }

    /// The executor's words.
    pub fn text(&self) -> &Text {
        &self.text
    }
}

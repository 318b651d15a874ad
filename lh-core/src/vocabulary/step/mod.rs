mod planning;
mod waiting;

use std::fmt;
use std::ops::Not;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::goal::validate_text;
use super::plan::MAX_FIELD_BYTES;
use crate::{Error, Job, PathSet, Result, Service, Wait};

/// One bounded piece of work, with acceptance criteria.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    instruction: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    background: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    criteria: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    service: Option<Box<Service>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    irreversible: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    routine: Option<Routine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wait: Option<Box<Wait>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<Box<Job>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from_round: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bounds: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    locks: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<Step>,
    #[serde(skip_serializing_if = "Not::not")]
    outside_effects: bool,
    #[serde(skip_serializing_if = "Not::not")]
    then_done: bool,
    #[serde(skip_serializing_if = "Not::not")]
    gui: bool,
    #[serde(skip_serializing_if = "Not::not")]
    subtask: bool,
    #[serde(skip_serializing_if = "Not::not")]
    milestone: bool,
    #[serde(skip_serializing_if = "Not::not")]
    alongside: bool,
    #[serde(skip_serializing_if = "Not::not")]
    repair: bool,
    #[serde(skip_serializing_if = "Not::not")]
    expects_failure: bool,
}

/// How a step is done without an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Routine {
    /// By this shell command.
    Command(String),
    /// By the host's function of this name.
    Function(String),
}

impl Step {
    /// A step that tells the executor what to do.
    pub fn new(instruction: impl Into<String>) -> Self {
        Self { instruction: instruction.into(), ..Self::default() }
    }

    /// Adds something that must be true for the step to pass.
    #[must_use]
    pub fn with_criterion(mut self, criterion: impl Into<String>) -> Self {
        self.criteria.push(criterion.into());
        self
    }

    /// Adds what helps to understand it and asks for nothing, such as its section of a plan.
    #[must_use]
    pub fn with_background(mut self, text: impl Into<Arc<str>>) -> Self {
        self.background = Some(text.into());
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
        self.service = Some(Box::new(service));
        self
    }

    /// Declares effects outside the workspace, which no rollback or fork can undo.
    #[must_use]
    pub fn with_outside_effects(mut self) -> Self {
        self.outside_effects = true;
        self
    }

    /// Says what about it cannot be undone. It then has outside effects, and waits for approval.
    #[must_use]
    pub fn irreversible(mut self, what: impl Into<String>) -> Self {
        self.irreversible = Some(what.into());
        self.with_outside_effects()
    }

    /// What about it cannot be undone.
    pub fn irreversible_part(&self) -> Option<&str> {
        self.irreversible.as_deref()
    }

    /// Says done in advance: unless the step fails, the goal is verified next, on the same run of
    /// the checks and without another call to the planner.
    #[must_use]
    pub fn then_done(mut self) -> Self {
        self.then_done = true;
        self
    }

    /// Says that it is meant to make some of the user's checks fail, as a test does that is written
    /// before its code. Those checks then fail no step, and must pass again before the run is complete.
    #[must_use]
    pub fn expecting_failure(mut self) -> Self {
        self.expects_failure = true;
        self
    }

    /// Whether it is [meant to make checks fail](Self::expecting_failure).
    pub fn expects_failure(&self) -> bool {
        self.expects_failure || self.parts.iter().any(Self::expects_failure)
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

    /// What [helps to understand it](Self::with_background). It is not displayed with the step.
    pub fn background(&self) -> Option<&str> {
        self.background.as_deref()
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
        self.service.as_deref()
    }

    /// Whether the step acts outside the workspace.
    pub fn has_outside_effects(&self) -> bool {
        self.outside_effects || self.irreversible.is_some()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        validate_text("a step's instruction", &self.instruction, MAX_FIELD_BYTES)?;
        self.check
            .iter()
            .try_for_each(|check| validate_text("a step's check", check, MAX_FIELD_BYTES))?;
        if let Some(service) = &self.service {
            validate_text("a service's command", service.command(), MAX_FIELD_BYTES)?;
            PathSet::new(service.writes())?;
        }
        if let Some(Routine::Command(text) | Routine::Function(text)) = &self.routine {
            validate_text("a step's command", text, MAX_FIELD_BYTES)?;
        }
        if !(self.bounds.is_empty() && self.locks.is_empty()) {
            PathSet::new(self.bounds.iter().chain(&self.locks))?;
        }
        if let Some(background) = &self.background {
            validate_text("a step's background", background, MAX_FIELD_BYTES)?;
        }
        self.validate_waiting()?;
        self.parts.iter().try_for_each(Self::validate)?;
        if self.criteria.iter().map(|criterion| criterion.len() + 1).sum::<usize>()
            > MAX_FIELD_BYTES
        {
            return Err(Error::invalid(format!("a step's criteria pass {MAX_FIELD_BYTES} bytes")));
        }
        Ok(())
    }
}

impl From<&String> for Step {
    fn from(instruction: &String) -> Self {
        instruction.as_str().into()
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
        if self.repair && self.job.is_none() {
            f.write_str("An earlier try at this failed. Repair it, keeping what works.\n")?;
        }
        if !self.parts.is_empty() {
            f.write_str("All of these:")?;
            return self.parts.iter().try_for_each(|part| write!(f, "\n\n{part}"));
        }
        f.write_str(&self.instruction)?;
        if let Some(Routine::Command(command)) = &self.routine
            && *command != self.instruction
        {
            write!(f, "\n- Its command: `{command}`")?;
        }
        if let Some(round) = self.from_round {
            write!(f, "\n- It starts from the state of round {round}")?;
        }
        if let Some(job) = &self.job {
            write!(f, "\n- Its job, which runs once and with no agent: `{}`", job.command())?;
        }
        if self.expects_failure {
            f.write_str("\n- The user's checks are expected to fail after this step")?;
        }
        if !self.bounds.is_empty() {
            write!(f, "\n- Change only: {}", self.bounds.join(", "))?;
        }
        self.criteria
            .iter()
            .try_for_each(|criterion| write!(f, "\n- Accepted when: {criterion}"))?;
        self.check.iter().try_for_each(|check| write!(f, "\n- Checked by: `{check}`"))?;
        self.service.iter().try_for_each(|service| {
            write!(f, "\n- The harness keeps `{}` running", service.command())
        })
    }
}

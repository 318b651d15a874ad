use crate::{Budget, RunId};

/// Which run to take up, and what the user changes on the way. A bare [`RunId`] converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Resume {
    pub(super) run: RunId,
    pub(super) message: Option<String>,
    pub(super) budget: Option<Budget>,
    pub(super) checks: Vec<String>,
}

impl Resume {
    /// Takes up a run unchanged.
    pub fn new(run: RunId) -> Self {
        Self { run, message: None, budget: None, checks: Vec::new() }
    }

    /// The run.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// Answers the run's question, steers it or, if it has finished, gives it a follow-up.
    pub fn with_message(self, text: impl Into<String>) -> Self {
        Self { message: Some(text.into()), ..self }
    }

    /// Sets a new total budget. What was spent still counts.
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Adds a user check.
    pub fn with_check(mut self, command: impl Into<String>) -> Self {
        self.checks.push(command.into());
        self
    }
}

impl From<RunId> for Resume {
    fn from(run: RunId) -> Self {
        Self::new(run)
    }
}

impl From<&RunId> for Resume {
    fn from(run: &RunId) -> Self {
        Self::new(run.clone())
    }
}

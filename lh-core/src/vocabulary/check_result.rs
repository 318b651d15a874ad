use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Outcome, Text};

/// What one check command did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub(crate) command: String,
    pub(crate) outcome: Outcome,
    pub(crate) output: Text,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) flaky: bool,
}

impl CheckResult {
    /// The result of one run of `command`.
    pub fn new(command: impl Into<String>, outcome: Outcome, output: impl Into<Text>) -> Self {
        Self { command: command.into(), outcome, output: output.into(), flaky: false }
    }

    /// The shell command.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// A pass on exit 0; inconclusive if it timed out.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Whether the outcome is a pass.
    pub fn is_pass(&self) -> bool {
        self.outcome == Outcome::Pass
    }

    /// What it printed, and how it ended.
    pub fn output(&self) -> &Text {
        &self.output
    }

    /// Whether it failed and then passed, on the same snapshot.
    pub fn is_flaky(&self) -> bool {
        self.flaky
    }
}

/// Shows the command and its outcome, and its output unless it passed.
impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.command, self.outcome)?;
        match (self.is_pass(), self.flaky) {
            (true, true) => f.write_str(" (flaky: it failed once first)"),
            (true, false) => Ok(()),
            (false, _) => write!(f, "\n{}", self.output),
        }
    }
}

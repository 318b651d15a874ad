//! The `[remedies]` table of `lh.toml`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Remedies for the ways in which agents fail or waste. All that cost model calls are off by default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RemedySettings {
    /// Whether a step that has a command is done by it, without an agent. It is by default.
    pub commands: Option<bool>,
    /// Looks for missing inputs and contradictions before any change.
    pub preflight: PreflightMode,
    /// Makes several plans, and has the auditor's agent choose.
    pub candidates: bool,
    /// How many plans that is. The default is 5.
    pub candidate_count: Option<usize>,
    /// Splits a step that is too large, or that keeps failing.
    pub split: bool,
    /// What becomes of placeholders, weakened tests and edits out of bounds that a diff shows.
    pub integrity: IntegrityMode,
    /// The command that runs new tests on the files as they were. By default, the checks.
    pub test_command: Option<String>,
    /// Asks of each step whether it made the planned thing, or a look-alike.
    pub drift: bool,
    /// Has a separate agent write tests for the goal first, and then protects them.
    pub acceptance_tests: bool,
    /// Has a fresh agent clean up every few rounds, and before the goal verdict.
    pub cleanup: bool,
    /// How many rounds that is. The default is 5, and 0 cleans only before the verdict.
    pub cleanup_every: Option<u32>,
    /// Which steps the auditor judges.
    pub cadence: Cadence,
    /// How many independent steps may run at once, up to 16.
    pub parallel: Option<usize>,
    /// How many attempts each step gets at once, up to 16.
    pub best_of: Option<usize>,
}

/// What a preflight does with a doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PreflightMode {
    /// There is no preflight.
    #[default]
    Off,
    /// It asks the user, where a wrong guess would waste the work.
    Ask,
    /// It records an assumption.
    Assume,
}

/// What becomes of integrity findings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IntegrityMode {
    /// None are looked for.
    #[default]
    Off,
    /// They go to the auditor as evidence.
    Evidence,
    /// They fail the step.
    Fail,
}

/// Which steps the auditor judges. Checks run after every step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cadence {
    /// Each.
    #[default]
    Step,
    /// Milestones, and every fifth round.
    Milestones,
    /// None: only the goal.
    Goal,
}

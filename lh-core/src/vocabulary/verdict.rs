use std::fmt;

use serde::{Deserialize, Serialize};

use crate::context::RunContext;
use crate::{Result, Text, excerpt};

const MAX_EVIDENCE_BYTES: usize = 3000;
const MAX_DEFECTS: usize = 10;
const MAX_DEFECT_BYTES: usize = 600;

/// What a verdict is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// The step that just ran.
    Step,
    /// The whole goal.
    Goal,
    /// A proposed change to the contract.
    Amendment,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Step => "step",
            Self::Goal => "goal",
            Self::Amendment => "amendment",
        })
    }
}

/// The result of a verdict or a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Shown to be right.
    Pass,
    /// Shown to be wrong.
    Fail,
    /// Shown to be neither. Never counts as a pass.
    Inconclusive,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// What sort of fault a defect is, which decides between repair and rollback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DefectKind {
    /// Work is missing or wrong.
    Unfinished,
    /// Work only looks done: a placeholder, a look-alike or tampering.
    Faked,
    /// The contract does not say what the goal asks.
    WrongContract,
    /// A check that a planner wrote failed. The check itself may be wrong.
    PlannerCheck,
    /// A user check that had passed now fails.
    Regression,
    /// A protected path changed.
    ProtectedPath,
}

/// One fault that a verdict found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Defect {
    kind: DefectKind,
    blocking: bool,
    text: String,
}

impl Defect {
    /// A fault that fails the verdict, whatever else it says.
    pub fn blocking(kind: DefectKind, text: impl Into<String>) -> Self {
        Self { kind, blocking: true, text: text.into() }
    }

    /// A fault worth knowing that does not fail the verdict.
    pub fn minor(kind: DefectKind, text: impl Into<String>) -> Self {
        Self { kind, blocking: false, text: text.into() }
    }

    /// What sort of fault it is.
    pub fn kind(&self) -> DefectKind {
        self.kind
    }

    /// Whether it fails the verdict.
    pub fn is_blocking(&self) -> bool {
        self.blocking
    }

    /// What is wrong.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// Pass, fail or inconclusive, with evidence and defects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    outcome: Outcome,
    evidence: Text,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    defects: Vec<Defect>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    abstains: bool,
}

impl Verdict {
    /// A verdict with this outcome and no defects yet.
    pub fn new(outcome: Outcome, evidence: impl Into<Text>) -> Self {
        Self { outcome, evidence: evidence.into(), defects: Vec::new(), abstains: false }
    }

    /// A pass, with what was observed. The evidence becomes a fact.
    pub fn pass(evidence: impl Into<Text>) -> Self {
        Self::new(Outcome::Pass, evidence)
    }

    /// A failure, with what the planner needs to aim a repair.
    pub fn fail(reason: impl Into<Text>) -> Self {
        Self::new(Outcome::Fail, reason)
    }

    /// Neither: the verifier could not tell.
    pub fn inconclusive(reason: impl Into<Text>) -> Self {
        Self::new(Outcome::Inconclusive, reason)
    }

    /// No opinion on a step: it is left to its check, as if there were no verifier. In any other
    /// scope this is inconclusive.
    pub fn abstain() -> Self {
        Self { abstains: true, ..Self::inconclusive("no verifier judged it") }
    }

    /// Whether it gives no opinion.
    pub fn abstains(&self) -> bool {
        self.abstains && self.outcome() == Outcome::Inconclusive
    }

    /// Adds a defect. A blocking one makes the verdict a failure.
    #[must_use]
    pub fn with_defect(mut self, defect: Defect) -> Self {
        if defect.blocking {
            self.outcome = Outcome::Fail;
        }
        self.defects.push(defect);
        self
    }

    /// The outcome, which is a failure whenever a defect blocks.
    pub fn outcome(&self) -> Outcome {
        if self.defects.iter().any(Defect::is_blocking) { Outcome::Fail } else { self.outcome }
    }

    /// Whether the outcome is a pass.
    pub fn is_pass(&self) -> bool {
        self.outcome() == Outcome::Pass
    }

    /// What was observed.
    pub fn evidence(&self) -> &Text {
        &self.evidence
    }

    /// The faults found.
    pub fn defects(&self) -> &[Defect] {
        &self.defects
    }

    pub(crate) fn with_evidence(self, evidence: &str) -> Self {
        Self { evidence: evidence.into(), ..self }
    }

    pub(crate) fn blocks_on(&self, kind: DefectKind) -> bool {
        self.defects.iter().any(|defect| defect.blocking && defect.kind == kind)
    }

    /// Bounds the verdict's size. Whatever is cut from the defects stays in the evidence's blob.
    pub(crate) async fn fold(&mut self, run: &RunContext) -> Result<()> {
        let too_long = |defect: &Defect| defect.text.len() > MAX_DEFECT_BYTES;
        if self.defects.len() > MAX_DEFECTS || self.defects.iter().any(too_long) {
            self.evidence = self.to_string().into();
            self.defects.sort_by_key(|defect| !defect.blocking);
            self.defects.truncate(MAX_DEFECTS);
            for defect in &mut self.defects {
                defect.text = excerpt(&defect.text, MAX_DEFECT_BYTES).into_owned();
            }
        }
        self.evidence.fold(MAX_EVIDENCE_BYTES, run).await
    }
}

/// Shows the evidence, then a line for each defect.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.evidence)?;
        self.defects.iter().try_for_each(|defect| {
            let weight = if defect.blocking { "Blocking" } else { "Minor" };
            let nature = match defect.kind {
                DefectKind::Faked => " (faked work)",
                DefectKind::WrongContract => " (wrong contract)",
                _ => "",
            };
            write!(f, "\n- {weight}{nature}: {}", defect.text)
        })
    }
}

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

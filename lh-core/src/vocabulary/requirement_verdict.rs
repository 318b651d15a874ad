use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Outcome, Text};

/// Past this, what further verifiers say of a requirement is not added to its evidence.
const MAX_JOINED_BYTES: usize = 4000;

/// What a verifier found of one requirement. A [`Verdict`](crate::Verdict) carries these.
///
/// ```
/// use lh_core::{Contract, Outcome, Requirement, RequirementVerdict, Verdict};
///
/// let contract = Contract::new(["It evicts", "It pickles"].map(Requirement::new));
/// let verdict = Verdict::pass("The cache works")
///     .with_requirement(RequirementVerdict::pass(1, "the oldest of 3 entries went"))
///     .with_requirement(RequirementVerdict::fail(2, "pickle.dumps raises TypeError"));
/// assert_eq!(verdict.held_to(&contract).outcome(), Outcome::Fail);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequirementVerdict {
    number: u32,
    outcome: Outcome,
    pub(super) evidence: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) check: Option<String>,
}

impl RequirementVerdict {
    /// The outcome of the requirement with this [number](crate::Requirement::number).
    pub fn new(number: u32, outcome: Outcome, evidence: impl Into<Text>) -> Self {
        Self { number, outcome, evidence: evidence.into(), check: None }
    }

    /// The requirement is met, and this was observed.
    pub fn pass(number: u32, evidence: impl Into<Text>) -> Self {
        Self::new(number, Outcome::Pass, evidence)
    }

    /// The requirement is not met.
    pub fn fail(number: u32, reason: impl Into<Text>) -> Self {
        Self::new(number, Outcome::Fail, reason)
    }

    /// Leaves a shell command that exits 0 while a met requirement holds.
    ///
    /// The engine runs it as it does a check: once now, and again whenever the files have changed.
    /// It can fail a step or the goal, and never passes either. If it fails its first run, or two
    /// verdicts in a row, it is dropped and becomes a minor defect.
    #[must_use]
    pub fn with_check(self, command: impl Into<String>) -> Self {
        Self { check: Some(command.into()), ..self }
    }

    /// The requirement's number.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Whether it is met, is not, or the verifier could not tell.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Whether the outcome is a pass.
    pub fn is_pass(&self) -> bool {
        self.outcome == Outcome::Pass
    }

    /// What was observed of this requirement.
    pub fn evidence(&self) -> &Text {
        &self.evidence
    }

    /// The command that was left to prove it.
    pub fn check(&self) -> Option<&str> {
        self.check.as_deref()
    }

    /// Takes in another verdict on the same requirement. The worse one stands.
    pub(super) fn join(&mut self, other: Self) {
        if other.outcome == self.outcome {
            if other.evidence != self.evidence && self.evidence.len() < MAX_JOINED_BYTES {
                self.evidence = format!("{}\n{}", self.evidence, other.evidence).into();
            }
            self.check = self.check.take().or(other.check);
        } else if self.is_pass() || other.outcome == Outcome::Fail {
            *self = other;
        }
    }
}

impl fmt::Display for RequirementVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "R{}, {}: {}", self.number, self.outcome, self.evidence)
    }
}

/// Requirements by their numbers, such as `R1, R4`.
pub(crate) fn name_requirements(numbers: impl IntoIterator<Item = u32>) -> String {
    let names: Vec<String> = numbers.into_iter().map(|number| format!("R{number}")).collect();
    names.join(", ")
}

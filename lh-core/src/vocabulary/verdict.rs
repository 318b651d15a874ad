use std::fmt;

use serde::{Deserialize, Serialize};

use super::goal::validate_text;
use super::name_requirements;
use crate::context::RunContext;
use crate::{Contract, Number, RequirementVerdict, Result, Text, excerpt};

const MAX_EVIDENCE_BYTES: usize = 3000;
const MAX_DEFECTS: usize = 10;
const MAX_DEFECT_BYTES: usize = 600;
/// More than any contract holds, with its messages.
const MAX_REQUIREMENTS: usize = 200;
const MAX_REQUIREMENT_BYTES: usize = 600;
const MAX_REQUIREMENTS_SHOWN: usize = 6;
const MAX_COMMAND_BYTES: usize = 4096;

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
    /// A check that a planner or an auditor wrote failed. The check itself may be wrong.
    PlannerCheck,
    /// A user check that had passed now fails.
    Regression,
    /// A protected path changed.
    ProtectedPath,
    /// The step does not beat the best [score](crate::Objective) so far.
    NoGain,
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
    /// In the order of their numbers, with one for each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requirements: Vec<RequirementVerdict>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    mended: Vec<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    repaired: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    score: Option<Box<Number>>,
}

impl Verdict {
    /// A verdict with this outcome and no defects yet.
    pub fn new(outcome: Outcome, evidence: impl Into<Text>) -> Self {
        Self {
            outcome,
            evidence: evidence.into(),
            defects: Vec::new(),
            abstains: false,
            requirements: Vec::new(),
            mended: Vec::new(),
            repaired: None,
            score: None,
        }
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

    /// Adds what was found of one requirement. Of two on the same one, the worse stands.
    ///
    /// A verdict on the goal that has any is [held to the contract](Self::held_to), and one that
    /// has none covers the goal only. On a step they report progress, and do not decide the outcome.
    #[must_use]
    pub fn with_requirement(mut self, found: RequirementVerdict) -> Self {
        match self.place_of(found.number()) {
            Ok(place) => self.requirements[place].join(found),
            Err(place) => self.requirements.insert(place, found),
        }
        self
    }

    /// Says that the [minor defect](crate::Brief::minor_defects) with this number is gone.
    #[must_use]
    pub fn with_mended(mut self, number: u32) -> Self {
        self.mended.push(number);
        self
    }

    /// Says whether the [failed step](crate::Brief::step_under_repair) before this one is now done.
    /// With this step's pass it then becomes a fact, or else its failure stays in the briefs.
    #[must_use]
    pub fn with_repaired(self, is_repaired: bool) -> Self {
        Self { repaired: Some(is_repaired), ..self }
    }

    /// Gives a step its score, for a goal whose [objective](crate::Objective) has no command. It is
    /// taken as exact. A number that is not finite is no score, and a step with none is not kept.
    #[must_use]
    pub fn with_score(self, score: f64) -> Self {
        Self { score: Number::finite(score).map(Box::new), ..self }
    }

    /// The step's [score](Self::with_score).
    pub fn score(&self) -> Option<f64> {
        self.score.as_ref().map(|score| score.0)
    }

    /// The verdict as it counts for a goal with this contract. The engine does this to each, and a
    /// verifier that counts others' verdicts should do it first.
    ///
    /// If it reports on any requirement, then one that failed makes it a failure, and one that is
    /// inconclusive or left out keeps it from being a pass.
    #[must_use]
    pub fn held_to(mut self, contract: &Contract) -> Self {
        if self.requirements.is_empty() {
            return self;
        }
        if self.unmet().any(|found| found.outcome() == Outcome::Fail) {
            self.outcome = Outcome::Fail;
        }
        if !self.is_pass() {
            return self;
        }
        let numbers = contract.requirements().iter().map(|requirement| requirement.number());
        let left_out = name_requirements(numbers.filter(|number| self.place_of(*number).is_err()));
        if !left_out.is_empty() {
            self.evidence =
                format!("No verdict was given on {left_out}.\n{}", self.evidence).into();
        }
        if !left_out.is_empty() || self.unmet().next().is_some() {
            self.outcome = Outcome::Inconclusive;
        }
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

    /// What was found of single requirements, in the order of their numbers.
    pub fn requirements(&self) -> &[RequirementVerdict] {
        &self.requirements
    }

    /// The numbers of the minor defects that are gone.
    pub fn mended(&self) -> &[u32] {
        &self.mended
    }

    /// Whether the failed step before this one is [now done](Self::with_repaired), if it says.
    pub fn repaired(&self) -> Option<bool> {
        self.repaired
    }

    pub(crate) fn unmet(&self) -> impl Iterator<Item = &RequirementVerdict> {
        self.requirements.iter().filter(|found| !found.is_pass())
    }

    fn place_of(&self, number: u32) -> Result<usize, usize> {
        self.requirements.binary_search_by_key(&number, RequirementVerdict::number)
    }

    /// Takes out the commands that were left with its requirements.
    pub(crate) fn drop_checks(&mut self) {
        for found in &mut self.requirements {
            found.check = None;
        }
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
        self.mended.truncate(MAX_REQUIREMENTS);
        self.requirements.truncate(MAX_REQUIREMENTS);
        for found in &mut self.requirements {
            let is_met = found.is_pass();
            found.check.take_if(|command| !is_met || !can_run(command));
            found.evidence.fold(MAX_REQUIREMENT_BYTES, run).await?;
        }
        self.evidence.fold(MAX_EVIDENCE_BYTES, run).await
    }
}

fn can_run(command: &str) -> bool {
    validate_text("a check", command, MAX_COMMAND_BYTES).is_ok() && !command.contains('\0')
}

/// Shows the evidence, then a line for each requirement that is not met, and for each defect.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.evidence)?;
        for found in self.unmet().take(MAX_REQUIREMENTS_SHOWN) {
            write!(f, "\n- {found}")?;
        }
        let more = self.unmet().skip(MAX_REQUIREMENTS_SHOWN).map(RequirementVerdict::number);
        let more = name_requirements(more);
        if !more.is_empty() {
            write!(f, "\n- Not met either: {more}")?;
        }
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

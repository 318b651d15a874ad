use std::fmt;

use serde::{Deserialize, Serialize};

use super::goal::validate_text;
use crate::{Error, Result, excerpt};

const MAX_REQUIREMENTS: usize = 100;
const MAX_MESSAGES: usize = 50;
const MAX_FIELD_BYTES: usize = 4096;

/// Where a requirement comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The goal states it.
    Goal,
    /// The planner's guess, where the goal is silent.
    Assumption,
    /// An agreed amendment added it.
    Amendment,
    /// A later message from the user, which no planner can remove.
    Message,
}

/// One thing that must be true when the goal is done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirement {
    number: u32,
    text: String,
    source: Source,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    check: Option<String>,
}

impl Requirement {
    /// A requirement that the goal states.
    pub fn new(text: impl Into<String>) -> Self {
        Self { number: 0, text: text.into(), source: Source::Goal, check: None }
    }

    /// Sets a shell command that must exit 0 for the goal verdict to pass.
    #[must_use]
    pub fn with_check(mut self, command: impl Into<String>) -> Self {
        self.check = Some(command.into());
        self
    }

    /// Sets where the requirement comes from.
    #[must_use]
    pub fn with_source(mut self, source: Source) -> Self {
        self.source = source;
        self
    }

    /// Its number in the contract, from 1 and never reused; 0 until it joins one.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// What must be true.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where it comes from.
    pub fn source(&self) -> Source {
        self.source
    }

    /// The command that tests it.
    pub fn check(&self) -> Option<&str> {
        self.check.as_deref()
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        match self.source {
            Source::Goal => {}
            Source::Assumption => f.write_str(" (an assumption)")?,
            Source::Amendment => f.write_str(" (by amendment)")?,
            Source::Message => f.write_str(" (from a message)")?,
        }
        self.check.iter().try_for_each(|check| write!(f, " [check: `{check}`]"))
    }
}

/// Numbered, versioned requirements drawn from the goal. The goal itself always binds as well.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    version: u32,
    requirements: Vec<Requirement>,
    last_number: u32,
}

impl Contract {
    /// A first version, numbering the requirements in order.
    pub fn new(requirements: impl IntoIterator<Item = Requirement>) -> Self {
        let mut contract = Self { version: 1, ..Self::default() };
        contract.extend(requirements);
        contract
    }

    /// 0 before the contract is drawn, then 1, and one more for each amendment.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The requirements in force.
    pub fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    pub(crate) fn has(&self, number: u32) -> bool {
        self.requirements.iter().any(|requirement| requirement.number == number)
    }

    pub(crate) fn amended(&self, amendment: &Amendment) -> Self {
        let mut next = self.clone();
        next.version += 1;
        next.requirements.retain(|requirement| !amendment.removed.contains(&requirement.number));
        next.extend(
            amendment.added.iter().map(|added| added.clone().with_source(Source::Amendment)),
        );
        next
    }

    /// With a message as one more requirement. The oldest make way, and bind through the history.
    pub(crate) fn with_message(&self, text: &str) -> Self {
        let mut next = Self { version: self.version + u32::from(self.version > 0), ..self.clone() };
        let is_message = |requirement: &Requirement| requirement.source == Source::Message;
        if next.requirements.iter().filter(|it| is_message(it)).count() == MAX_MESSAGES
            && let Some(oldest) = next.requirements.iter().position(is_message)
        {
            next.requirements.remove(oldest);
        }
        let text = excerpt(text, MAX_FIELD_BYTES - 100);
        next.extend([Requirement::new(text).with_source(Source::Message)]);
        next
    }

    /// With the messages that came before it was drawn.
    pub(crate) fn after(&self, undrawn: &Self) -> Self {
        let mut drawn = self.clone();
        drawn.extend(undrawn.requirements.iter().cloned());
        drawn
    }

    /// The requirements that are not the user's own messages.
    pub(crate) fn drawn(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().filter(|requirement| requirement.source != Source::Message)
    }

    fn extend(&mut self, requirements: impl IntoIterator<Item = Requirement>) {
        for requirement in requirements {
            self.last_number += 1;
            self.requirements.push(Requirement { number: self.last_number, ..requirement });
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.drawn().count() > MAX_REQUIREMENTS {
            return Err(Error::invalid(format!(
                "a contract holds at most {MAX_REQUIREMENTS} requirements"
            )));
        }
        self.drawn().try_for_each(|requirement| {
            validate_text("a requirement", &requirement.text, MAX_FIELD_BYTES)?;
            requirement
                .check
                .iter()
                .try_for_each(|check| validate_text("a check", check, MAX_FIELD_BYTES))
        })
    }
}

/// A planner's proposal to change the contract. A verifier, or else the user, must agree.
///
/// It cannot reach the goal's text, the user's checks, protected paths or budgets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amendment {
    reason: String,
    removed: Vec<u32>,
    added: Vec<Requirement>,
}

impl Amendment {
    /// A proposal that changes nothing yet.
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), removed: Vec::new(), added: Vec::new() }
    }

    /// Proposes to drop the requirement with this number.
    #[must_use]
    pub fn removing(mut self, number: u32) -> Self {
        if !self.removed.contains(&number) {
            self.removed.push(number);
        }
        self
    }

    /// Proposes a new requirement.
    #[must_use]
    pub fn adding(mut self, requirement: Requirement) -> Self {
        self.added.push(requirement);
        self
    }

    /// Why the planner wants the change.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The numbers of the requirements to drop.
    pub fn removed(&self) -> &[u32] {
        &self.removed
    }

    /// The requirements to add.
    pub fn added(&self) -> &[Requirement] {
        &self.added
    }

    pub(crate) fn validate(&self, contract: &Contract) -> Result<()> {
        validate_text("the amendment's reason", &self.reason, MAX_FIELD_BYTES)?;
        if self.removed.is_empty() && self.added.is_empty() {
            return Err(Error::invalid("the amendment changes nothing"));
        }
        let exists = |number: u32| contract.drawn().any(|known| known.number == number);
        match self.removed.iter().find(|number| !exists(**number)) {
            Some(number) => {
                Err(Error::invalid(format!("the contract has no requirement {number}")))
            }
            None => contract.amended(self).validate(),
        }
    }
}

impl fmt::Display for Amendment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.removed.iter().try_for_each(|number| write!(f, "\n- remove requirement {number}"))?;
        self.added.iter().try_for_each(|requirement| write!(f, "\n- add: {requirement}"))
    }
}

use serde::{Deserialize, Serialize};

use super::State;
use crate::{CheckResult, Fact, Outcome, Scope, Source, Text};

/// How one requirement, or one of the user's checks, stands on the workspace as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Standing {
    number: Option<u32>,
    text: String,
    source: Source,
    check: Option<String>,
    outcome: Option<Outcome>,
    evidence: String,
    basis: Option<Basis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    round: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_evidence: Option<String>,
}

/// What a [`Standing`] rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    /// A command that tests it.
    Check,
    /// A verifier's verdict on this very requirement.
    Audit,
    /// Only the verdict on the whole goal.
    Goal,
}

impl Standing {
    /// Its number in the contract. The goal itself and the user's checks have none.
    pub fn number(&self) -> Option<u32> {
        self.number
    }

    /// What must be true.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What its check or a verdict found, or `None` if nothing has judged it as things are.
    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    /// The check's output, or the verdict's evidence.
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    /// What the outcome rests on, if there is one.
    pub fn basis(&self) -> Option<Basis> {
        self.basis
    }

    /// What an auditor saw of it, where it rests on a [check](Basis::Check) and both have passed it.
    pub fn audit_evidence(&self) -> Option<&str> {
        self.audit_evidence.as_deref()
    }

    /// The round of the audit whose evidence it has.
    pub fn round(&self) -> Option<u32> {
        self.round
    }
}

impl State {
    /// The contract's requirements and then the user's checks, each with its evidence. With no
    /// requirements, the goal stands for them.
    pub fn standings(&self) -> Vec<Standing> {
        let mut standings = Vec::new();
        if self.contract().drawn().next().is_none() {
            standings.push(self.standing(None, self.goal.text(), Source::Goal, None));
        }
        for it in self.contract().requirements() {
            standings.push(self.standing(Some(it.number()), it.text(), it.source(), it.check()));
        }
        for check in self.goal.checks() {
            standings.push(self.standing(None, &format!("`{check}`"), Source::Goal, Some(check)));
        }
        standings
    }

    fn standing(
        &self,
        number: Option<u32>,
        text: &str,
        source: Source,
        check: Option<&str>,
    ) -> Standing {
        let mut standing = Standing {
            number,
            text: text.to_owned(),
            source,
            check: check.map(str::to_owned),
            outcome: None,
            evidence: String::new(),
            basis: None,
            round: None,
            audit_evidence: None,
        };
        let reading = number.and_then(|number| self.audits.reading(number));
        let mut checked = check.and_then(|check| self.current_result_of(check));
        // A check may test too little, so its pass does not hide what an auditor found.
        if reading.is_some_and(|reading| reading.outcome != Outcome::Pass) {
            checked.take_if(|result| result.is_pass());
        }
        if let Some(result) = checked {
            standing.outcome = Some(result.outcome());
            standing.evidence = result.output().to_string();
            standing.basis = Some(Basis::Check);
            if let Some(reading) = reading.filter(|_| result.is_pass()) {
                standing.audit_evidence = Some(reading.evidence.to_string());
                standing.round = Some(reading.round);
            }
        } else if let Some(reading) = reading {
            standing.outcome = Some(reading.outcome);
            standing.evidence = reading.evidence.to_string();
            standing.basis = Some(reading.basis);
            standing.round = (reading.basis == Basis::Audit).then_some(reading.round);
        } else if let Some(evidence) = self.proof.evidence()
            && self.goal_verdict_covers(number, source)
        {
            standing.outcome = Some(Outcome::Pass);
            standing.evidence = evidence.to_string();
            standing.basis = Some(Basis::Goal);
            if source == Source::Message && !self.has_verifier(Scope::Goal) {
                // The checks from before the message say nothing of it.
                let added = self.goal.checks().iter().skip(self.setup.goal.checks().len());
                let added: Vec<String> = added.map(|check| format!("`{check}`")).collect();
                standing.evidence = format!("{}, added for it, exited 0.", added.join(", "));
                standing.basis = Some(Basis::Check);
            }
        }
        standing
    }

    /// With no verifier, the goal's pass says only that the checks passed.
    fn goal_verdict_covers(&self, number: Option<u32>, source: Source) -> bool {
        // The user wrote their checks for the goal, and added one for their messages.
        let is_goal = number.is_none();
        let came_with_check =
            source == Source::Message && !self.conversation.has_unchecked_request();
        self.has_verifier(Scope::Goal) || is_goal || came_with_check
    }

    /// A check's latest result, if that is about the files as they are.
    fn current_result_of(&self, check: &str) -> Option<&CheckResult> {
        let now = self.files.current();
        let is_wanted = |result: &&CheckResult| result.command() == check;
        if (now.is_none() || self.ratchet.was_read_on(now))
            && let Some(result) = self.ratchet.results().find(is_wanted)
        {
            return Some(result);
        }
        let (checked_on, results) = &self.contract_checks;
        if checked_on.as_ref() == now { results.iter().find(is_wanted) } else { None }
    }

    /// The evidence of the goal's pass, while that holds.
    pub fn goal_evidence(&self) -> Option<&Text> {
        self.proof.evidence()
    }

    /// Every fact, oldest first.
    pub fn facts(&self) -> Vec<Fact> {
        self.facts.select(self.facts.len(), 0, std::iter::empty())
    }
}

use serde::Serialize;

use super::State;
use crate::{CheckResult, Fact, Outcome, Source};

/// How one requirement, or one of the user's checks, stands on the workspace as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Standing {
    number: Option<u32>,
    text: String,
    source: Source,
    check: Option<String>,
    outcome: Option<Outcome>,
    evidence: String,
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

    /// What its check or the goal verdict found, or `None` if nothing has judged it as things are.
    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    /// The check's output, or the goal verdict's evidence.
    pub fn evidence(&self) -> &str {
        &self.evidence
    }
}

impl State {
    /// The contract's requirements and then the user's checks, each with its evidence. With no
    /// requirements, the goal stands for them.
    pub fn standings(&self) -> Vec<Standing> {
        let now = self.files.current.as_ref();
        let (checked_on, of_contract) = &self.contract_checks;
        let of_contract = of_contract.iter().filter(|_| checked_on.as_ref() == now);
        let of_user =
            self.ratchet.results().filter(|_| now.is_none() || self.ratchet.was_read_on(now));
        let results: Vec<&CheckResult> = of_user.chain(of_contract).collect();
        let standing = |number, text: &str, source, check: Option<&str>| {
            let result = results.iter().find(|result| Some(result.command()) == check);
            let by_check = result.map(|result| (result.outcome(), result.output().to_string()));
            let by_goal = || Some((Outcome::Pass, self.proof.passed.as_ref()?.to_string()));
            let (outcome, evidence) = by_check.or_else(by_goal).unzip();
            let (text, check) = (text.to_owned(), check.map(str::to_owned));
            Standing {
                number,
                text,
                source,
                check,
                outcome,
                evidence: evidence.unwrap_or_default(),
            }
        };
        let goal = self.contract().drawn().next().is_none();
        let goal = goal.then(|| standing(None, self.goal.text(), Source::Goal, None));
        let requirements = self.contract().requirements().iter();
        let requirements =
            requirements.map(|it| standing(Some(it.number()), it.text(), it.source(), it.check()));
        let checks = self.goal.checks().iter();
        let checks =
            checks.map(|check| standing(None, &format!("`{check}`"), Source::Goal, Some(check)));
        goal.into_iter().chain(requirements).chain(checks).collect()
    }

    /// Every fact, oldest first.
    pub fn facts(&self) -> Vec<Fact> {
        self.facts.select(self.facts.len(), 0, std::iter::empty())
    }
}

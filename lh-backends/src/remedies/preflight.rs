use lh_core::{Agent, Contract, Decision, PlanContext, Planner, Requirement, Result, Source};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ask;

const ROLE: (&str, &str) = ("preflight", include_str!("prompts/preflight.md"));
/// The contract carries a question from the preflight to the first plan, across any crash.
const OPEN: &str = "Follow the user's answer to: ";
const MAX_FINDINGS: usize = 10;

/// A planner that first has an agent look for missing inputs and contradictions.
///
/// Each becomes an assumption in the contract or, if a wrong guess would waste the work, a
/// question that is put to the user before any step.
#[derive(Clone, Debug)]
pub struct Preflight<P, A> {
    planner: P,
    agent: A,
    asks: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Reply {
    findings: Vec<Finding>,
}

#[derive(Deserialize, JsonSchema)]
struct Finding {
    problem: String,
    assumption: Option<String>,
    question: Option<String>,
}

impl<P: Planner, A: Agent> Preflight<P, A> {
    /// Wraps `planner`.
    pub fn new(planner: P, agent: A) -> Self {
        Self { planner, agent, asks: true }
    }

    /// Never asks: every finding becomes an assumption.
    #[must_use]
    pub fn assuming(self) -> Self {
        Self { asks: false, ..self }
    }

    async fn extend(&self, cx: &PlanContext<'_>, contract: Contract) -> Result<Contract> {
        let Reply { findings } = ask(&self.agent, cx, ROLE, &cx.brief().to_string()).await?;
        let requirement = |Finding { problem, assumption, question }| {
            let said = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
            let text = match (said(question).filter(|_| self.asks), said(assumption)) {
                (Some(question), _) => format!("{OPEN}{question} ({problem})"),
                (None, Some(assumption)) => format!("{assumption} ({problem})"),
                (None, None) => format!("Settle this sensibly, and say how: {problem}"),
            };
            Requirement::new(text).with_source(Source::Assumption)
        };
        let found = findings.into_iter().take(MAX_FINDINGS).map(requirement);
        Ok(Contract::new(contract.requirements().iter().cloned().chain(found)))
    }

    async fn decide(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let brief = cx.brief();
        let texts = brief.contract().requirements().iter().map(Requirement::text);
        let questions: Vec<_> = texts.filter_map(|text| text.strip_prefix(OPEN)).collect();
        let is_answered = brief.messages().iter().any(|message| message.question().is_some());
        if questions.is_empty() || is_answered || cx.round() > 1 {
            return self.planner.plan(cx).await;
        }
        Ok(Decision::Ask(questions.join("\n")))
    }
}

wrap_planner!(impl[P: Planner, A: Agent] Preflight<P, A>, asking agent, contract extend);

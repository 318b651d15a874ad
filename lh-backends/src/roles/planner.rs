use std::borrow::Cow;
use std::sync::LazyLock;

use async_trait::async_trait;
use lh_core::{
    Agent, Contract, Decision, Episode, Error, ErrorKind, PlanContext, Planner, Result,
    read_json_reply, schema_for,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::StepOption;
use super::replies::{ContractReply, PlanReply};

/// A [`Planner`] that asks an [`Agent`] for the contract, each decision and the final reply.
///
/// Each call is one episode, whose prompt is the brief. A reply that cannot be read is an
/// [`Unreadable`](ErrorKind::Unreadable) error, on which the engine asks again.
///
/// | Call | The agent's reply |
/// |---|---|
/// | contract | `{"requirements":[{"text":"…","check":"…","assumed":true}]}` |
/// | plan | `{"action":"work","steps":[{"instruction":"…","check":"…"}]}` |
/// | | `{"action":"done"}` |
/// | | `{"action":"ask","question":"…"}` |
/// | | `{"action":"blocked","reason":"…"}` |
/// | | `{"action":"amend","reason":"…","remove":[2],"add":[{"text":"…","check":"…"}]}` |
/// | | `{"action":"wait","reason":"…","until":"COMMAND","every":"30s","at_most":"2h"}` |
/// | reply | any text that is not blank |
///
/// `"last":true` beside `steps` has the goal judged [straight after them](lh_core::Step::then_done),
/// and `"notes":["…"]` in a JSON reply are [handed on](lh_core::CallContext::learn).
///
/// A [wait](lh_core::Wait) may have `"event":"NAME"` in place of `until`, and with neither it waits
/// out `at_most`. A step may have a [`job`](lh_core::Job) (`{"command":"…","at_most":"6h"}`) and,
/// in a run with a score, [`from`](lh_core::Step::from_round).
///
/// `check`, `assumed`, `remove` and `add` are optional. So are a step's `criteria` (a list),
/// `outside_effects`, `irreversible`, `expects_failure`, those of each [`StepOption`], and `service` (`{"command":"…","writes":["…"],"ready":"…"}`). An optional
/// field that is null or blank counts as absent, and unknown fields are ignored.
#[derive(Clone, Debug)]
pub struct AgentPlanner<A> {
    agent: A,
    contract: Cow<'static, str>,
    plan: Cow<'static, str>,
    reply: Cow<'static, str>,
}

impl<A: Agent> AgentPlanner<A> {
    /// A planner with the built-in instructions.
    pub fn new(agent: A) -> Self {
        Self {
            agent,
            contract: include_str!("prompts/contract.md").into(),
            plan: include_str!("prompts/planner.md").into(),
            reply: include_str!("prompts/reply.md").into(),
        }
    }

    /// Replaces the instructions for drawing the contract. They should give the reply's format.
    #[must_use]
    pub fn with_contract_instructions(self, instructions: impl Into<String>) -> Self {
        Self { contract: instructions.into().into(), ..self }
    }

    /// Replaces the instructions for deciding. They should give the reply's format.
    #[must_use]
    pub fn with_plan_instructions(self, instructions: impl Into<String>) -> Self {
        Self { plan: instructions.into().into(), ..self }
    }

    /// Replaces the instructions for writing the final reply.
    #[must_use]
    pub fn with_reply_instructions(self, instructions: impl Into<String>) -> Self {
        Self { reply: instructions.into().into(), ..self }
    }

    /// Tells the agent of a further thing that it can say about a step.
    #[must_use]
    pub fn with_option(self, option: StepOption) -> Self {
        Self { plan: format!("{}\n{}", self.plan.trim_end(), option.explanation()).into(), ..self }
    }

    /// Adds to the instructions for deciding.
    #[must_use]
    pub fn with_advice(self, advice: &str) -> Self {
        Self { plan: format!("{}\n\n{advice}\n", self.plan.trim_end()).into(), ..self }
    }

    /// Decides with one more instruction.
    pub(super) async fn plan_with(&self, cx: &PlanContext<'_>, more: &str) -> Result<Decision> {
        self.decide(cx, &format!("{}\n{more}", self.plan)).await
    }

    async fn decide(&self, cx: &PlanContext<'_>, instructions: &str) -> Result<Decision> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(schema_for::<PlanReply>);
        self.ask::<PlanReply>(cx, instructions, &SCHEMA).await?.into_decision(cx)
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        cx: &PlanContext<'_>,
        instructions: &str,
        schema: &Value,
    ) -> Result<T> {
        let prompt = cx.brief().beside(instructions.len()).to_string();
        let episode = Episode::new(cx, instructions, &prompt).with_schema(schema);
        read_json_reply(&episode.play(&self.agent).await?)
    }
}

#[async_trait]
impl<A: Agent> Planner for AgentPlanner<A> {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        self.decide(cx, &self.plan).await
    }

    async fn contract(&self, cx: &PlanContext<'_>) -> Result<Contract> {
        let schema = schema_for::<ContractReply>();
        self.ask::<ContractReply>(cx, &self.contract, &schema).await?.into_contract(cx)
    }

    async fn reply(&self, cx: &PlanContext<'_>) -> Result<String> {
        let prompt = cx.brief().beside(self.reply.len()).to_string();
        match Episode::new(cx, &self.reply, &prompt).play(&self.agent).await?.trim() {
            "" => Err(Error::new(ErrorKind::Unreadable, "the final reply is empty")),
            reply => Ok(reply.to_owned()),
        }
    }

    fn respects_access(&self) -> bool {
        self.agent.respects_access()
    }
}

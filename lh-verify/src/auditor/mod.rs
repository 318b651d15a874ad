//! A verifier played by any agent.

mod drift;
mod prompt;
mod reply;

use std::borrow::Cow;
use std::sync::LazyLock;

use async_trait::async_trait;
use lh_core::{
    Agent, Claim, Episode, Result, Scope, Verdict, Verifier, VerifyContext, read_json_reply,
    schema_for,
};
use serde_json::Value;

pub use self::drift::Drift;
use self::prompt::Prompt;
use self::reply::Reply;

static SCHEMA: LazyLock<Value> = LazyLock::new(schema_for::<Reply>);

/// A [`Verifier`] that has an [`Agent`] examine a step, the goal or an amendment, in one episode.
///
/// The agent is shown the brief, the check results, the real diff, and the executor's claim and
/// trace. What the executor could have written is fenced as untrusted. The agent replies:
///
/// ```json
/// {"verdict": "fail", "evidence": "…", "defects": [{"kind": "faked", "blocking": true, "text": "…"}]}
/// ```
///
/// It leaves a step that needed no agent to its check, unless that is a milestone.
///
/// `verdict` is `pass`, `fail` or `inconclusive`, and `kind` is `unfinished`, `faked` or
/// `wrong_contract`. `defects` is optional. A defect in any form blocks unless it is clearly marked
/// minor, so a pass that lists one is a failure. Any other verdict, or a pass with no evidence, is
/// an [`Unreadable`](lh_core::ErrorKind::Unreadable) error, on which the engine asks again.
#[derive(Clone, Debug)]
pub struct Auditor<A> {
    agent: A,
    instructions: Cow<'static, str>,
}

impl<A: Agent> Auditor<A> {
    /// An auditor with the built-in instructions.
    pub fn new(agent: A) -> Self {
        Self { agent, instructions: include_str!("instructions.md").into() }
    }

    /// Replaces the instructions that come before the brief. They should give the reply's format.
    #[must_use]
    pub fn with_instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into().into(), ..self }
    }
}

#[async_trait]
impl<A: Agent> Verifier for Auditor<A> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let is_routine = cx.claim().is_some_and(Claim::is_routine) && cx.findings().is_empty();
        if cx.step().is_some_and(|step| is_routine && !step.is_milestone()) {
            return Ok(Verdict::abstain());
        }
        let diff = cx.diff().await?;
        let prompt = Prompt { cx, diff: &diff }.to_string();
        let episode = Episode::new(cx, &self.instructions, &prompt).with_schema(&SCHEMA);
        read_json_reply::<Reply>(&episode.play(&self.agent).await?)?.into_verdict()
    }

    fn applies(&self, scope: Scope) -> bool {
        matches!(scope, Scope::Step | Scope::Goal | Scope::Amendment)
    }

    fn respects_access(&self) -> bool {
        self.agent.respects_access()
    }
}

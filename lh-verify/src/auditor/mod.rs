//! A verifier played by any agent.

mod drift;
mod prompt;
mod reply;
mod schema;

use std::borrow::Cow;

use async_trait::async_trait;
use lh_core::{
    Agent, Claim, Episode, Result, Scope, Verdict, Verifier, VerifyContext, read_json_reply,
};
use serde_json::Value;

pub use self::drift::Drift;
use self::reply::Reply;

const ITEMISE: &str = "Your previous answer could not be used: it had no \"requirements\". Give \
    each requirement its own verdict and evidence.";

/// A [`Verifier`] that has an [`Agent`] examine a step, the goal or an amendment, in one episode.
///
/// The agent is shown the brief, the check results, the real diff, and the executor's claim and
/// trace. What the executor could have written is fenced as untrusted. The agent replies:
///
/// ```json
/// {"verdict": "fail", "evidence": "…",
///  "requirements": [{"number": 1, "verdict": "pass", "evidence": "…", "check": "…"}],
///  "defects": [{"kind": "faked", "blocking": true, "text": "…"}]}
/// ```
///
/// It leaves a step that needed no agent to its check, unless that is a milestone, claims a
/// gain in a score, or builds on work that has not passed.
///
/// `verdict` is `pass`, `fail` or `inconclusive`, and `kind` is `unfinished`, `faked` or
/// `wrong_contract`. `defects` is optional. A defect in any form blocks unless it is clearly marked
/// minor, so a pass that lists one is a failure. Any other verdict, or a pass with no evidence, is
/// an [`Unreadable`](lh_core::ErrorKind::Unreadable) error, on which the engine asks again.
///
/// With no `requirements`, a verdict covers the goal only. An agent that
/// [follows schemas](Agent::follows_schemas) has one that requires them, and is asked a second time
/// if it passes the goal without. A reply may also have [`mended`](Verdict::with_mended),
/// [`repaired`](Verdict::with_repaired) and [`notes`](lh_core::CallContext::learn).
#[derive(Clone, Debug)]
pub struct Auditor<A> {
    agent: A,
    instructions: Cow<'static, str>,
    covers_last_step: bool,
}

impl<A: Agent> Auditor<A> {
    /// An auditor with the built-in instructions.
    pub fn new(agent: A) -> Self {
        Self {
            agent,
            instructions: include_str!("instructions.md").into(),
            covers_last_step: false,
        }
    }

    /// Lets its audit of the goal [cover the last step](VerifyContext::leave_to_goal), which saves
    /// a call. Use it only where this auditor judges the goal as well as steps.
    #[must_use]
    pub fn covering_last_step(self) -> Self {
        Self { covers_last_step: true, ..self }
    }

    /// Replaces the instructions that come before the brief. They should give the reply's format.
    #[must_use]
    pub fn with_instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into().into(), ..self }
    }

    async fn ask(&self, cx: &VerifyContext<'_>, prompt: &str, schema: &Value) -> Result<String> {
        Episode::new(cx, &self.instructions, prompt).with_schema(schema).play(&self.agent).await
    }

    /// The verdict on a goal that has requirements.
    async fn judge_each(&self, cx: &VerifyContext<'_>, prompt: &str) -> Result<Verdict> {
        let is_held = self.agent.follows_schemas();
        let schema = if is_held { &*schema::ITEMISED } else { &*schema::FULL };
        let mut answer = Answer::read(cx, &self.ask(cx, prompt, schema).await?)?;
        // Not every server enforces a schema. A plain verdict is valid all the same, so it stands
        // unless the second answer tries to give another.
        if is_held
            && answer.is_bare_pass()
            && let Ok(second) = self.ask(cx, &format!("{prompt}\n{ITEMISE}\n"), schema).await
            && second.contains("verdict")
        {
            answer = Answer::read(cx, &second)?;
        }
        if answer.has_list && answer.is_bare_pass() {
            let evidence = answer.verdict.evidence();
            let reason = format!("No verdict was given on any requirement.\n{evidence}");
            return Ok(Verdict::inconclusive(reason));
        }
        Ok(cx.counted(answer.verdict))
    }
}

struct Answer {
    verdict: Verdict,
    has_list: bool,
}

impl Answer {
    fn read(cx: &VerifyContext<'_>, text: &str) -> Result<Self> {
        let reply: Reply = read_json_reply(text)?;
        let verdict = reply.to_verdict(cx.scope())?;
        for note in reply.notes() {
            cx.learn(note);
        }
        Ok(Self { verdict, has_list: reply.lists_requirements() })
    }

    fn is_bare_pass(&self) -> bool {
        self.verdict.is_pass() && self.verdict.requirements().is_empty()
    }
}

#[async_trait]
impl<A: Agent> Verifier for Auditor<A> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        // A command's check must not carry an agent's failed work past the auditor.
        let is_routine = cx.claim().is_some_and(Claim::is_routine)
            && cx.findings().is_empty()
            && !cx.includes_earlier_work();
        // A command can game a score as well as an agent can.
        let has_score = cx.brief().scores().is_some();
        if cx.step().is_some_and(|step| is_routine && !step.is_milestone() && !has_score) {
            return Ok(Verdict::abstain());
        }
        // Findings are about this step, and the goal's audit might not be shown them.
        if self.covers_last_step
            && cx.findings().is_empty()
            && let Some(verdict) = cx.leave_to_goal()
        {
            return Ok(verdict);
        }
        let prompt = prompt::write(cx, &cx.diff_for_prompt().await?, self.instructions.len());
        let has_requirements = !cx.brief().contract().requirements().is_empty();
        let schema = match cx.scope() {
            Scope::Goal if has_requirements => return self.judge_each(cx, &prompt).await,
            Scope::Amendment => &*schema::PLAIN,
            _ => &*schema::FULL,
        };
        Ok(Answer::read(cx, &self.ask(cx, &prompt, schema).await?)?.verdict)
    }

    fn applies(&self, scope: Scope) -> bool {
        matches!(scope, Scope::Step | Scope::Goal | Scope::Amendment)
    }

    fn respects_access(&self) -> bool {
        self.agent.respects_access()
    }
}

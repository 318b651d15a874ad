use std::fmt;

use async_trait::async_trait;
use lh_core::{
    Agent, Claim, Defect, DefectKind, Episode, Outcome, Result, Scope, Verdict, Verifier,
    VerifyContext, read_json_reply,
};

use super::prompt::fenced;
use super::reply::Reply;
use super::schema;

/// A [`Verifier`] that asks an [`Agent`] whether a step made the planned thing, or a look-alike.
///
/// The agent sees the step and the diff, and not the executor's account of them. It fails a
/// look-alike and otherwise [abstains](Verdict::abstain), so put it before the verifier that
/// passes work: `Drift::new(agent).and(auditor)`.
#[derive(Clone, Debug)]
pub struct Drift<A> {
    agent: A,
}

impl<A: Agent> Drift<A> {
    /// The check, played by `agent`.
    pub fn new(agent: A) -> Self {
        Self { agent }
    }
}

#[async_trait]
impl<A: Agent> Verifier for Drift<A> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let Some(step) = cx.step().filter(|_| !cx.claim().is_some_and(Claim::is_routine)) else {
            return Ok(Verdict::abstain());
        };
        let (diff, goal) = (cx.diff_for_prompt().await?, cx.brief().goal().text());
        let prompt = fmt::from_fn(|f| {
            writeln!(f, "# Goal\n\n{goal}\n\n# The planned step\n\n{step}")?;
            fenced(f, "The change", diff.patch())?;
            f.write_str("\nReply: {\"verdict\": <your verdict>, \"evidence\": <why>}\n")
        });
        let prompt = prompt.to_string();
        let episode =
            Episode::new(cx, include_str!("drift.md"), &prompt).with_schema(&schema::PLAIN);
        let reply = episode.with_role_name("drift").play(&self.agent).await?;
        let verdict = read_json_reply::<Reply>(&reply)?.to_verdict(Scope::Step)?;
        Ok(match verdict.outcome() {
            Outcome::Fail => verdict.with_defect(Defect::blocking(
                DefectKind::Faked,
                "this is a look-alike, and not what was planned",
            )),
            _ => Verdict::abstain(),
        })
    }

    fn applies(&self, scope: Scope) -> bool {
        scope == Scope::Step
    }

    fn respects_access(&self) -> bool {
        self.agent.respects_access()
    }
}

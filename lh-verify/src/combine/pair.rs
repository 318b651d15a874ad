use async_trait::async_trait;
use lh_core::{Outcome, Result, Scope, Verdict, Verifier, VerifyContext};

use super::vote::vote;
use super::{merge, nobody_applies};

/// The verifier that [`and`](super::VerifierExt::and) makes.
#[derive(Clone, Debug)]
pub struct And<A, B>(pub(super) A, pub(super) B);

#[async_trait]
impl<A: Verifier, B: Verifier> Verifier for And<A, B> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let mut verdicts = Vec::new();
        for member in [&self.0 as &dyn Verifier, &self.1] {
            if member.applies(cx.scope()) {
                let verdict = cx.counted(member.verify(cx).await?);
                if verdict.abstains() {
                    continue;
                }
                if !verdict.is_pass() {
                    // The reason comes first, where shortening keeps it.
                    let outcome = verdict.outcome();
                    verdicts.insert(0, verdict);
                    return Ok(merge(outcome, &verdicts));
                }
                verdicts.push(verdict);
            }
        }
        if verdicts.is_empty() {
            let scope = cx.scope();
            return Ok(if self.applies(scope) {
                Verdict::abstain()
            } else {
                nobody_applies(scope)
            });
        }
        Ok(merge(Outcome::Pass, &verdicts))
    }

    fn applies(&self, scope: Scope) -> bool {
        self.0.applies(scope) || self.1.applies(scope)
    }

    fn respects_access(&self) -> bool {
        self.0.respects_access() && self.1.respects_access()
    }
}

/// The verifier that [`or`](super::VerifierExt::or) makes.
#[derive(Clone, Debug)]
pub struct Or<A, B>(pub(super) A, pub(super) B);

#[async_trait]
impl<A: Verifier, B: Verifier> Verifier for Or<A, B> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        vote(cx, vec![&self.0, &self.1], 1, false).await
    }

    fn applies(&self, scope: Scope) -> bool {
        self.0.applies(scope) || self.1.applies(scope)
    }

    fn respects_access(&self) -> bool {
        self.0.respects_access() && self.1.respects_access()
    }
}

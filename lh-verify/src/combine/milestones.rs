use async_trait::async_trait;
use lh_core::{Result, Scope, Verdict, Verifier, VerifyContext};

/// The verifier that [`at_milestones`](super::VerifierExt::at_milestones) makes.
#[derive(Clone, Debug)]
pub struct AtMilestones<V> {
    pub(super) verifier: V,
    pub(super) rounds: u32,
}

#[async_trait]
impl<V: Verifier> Verifier for AtMilestones<V> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let is_due = cx.step().is_none_or(|step| step.is_milestone())
            || cx.round().is_multiple_of(self.rounds)
            // A repair of what it failed, or a finding, must not slip by.
            || cx.brief().open_failure(Scope::Step).is_some()
            || cx.brief().open_failure(Scope::Goal).is_some()
            || cx.includes_earlier_work()
            || !cx.findings().is_empty()
            // Nor must a gain, which all later tries would have to beat.
            || cx.brief().scores().is_some();
        if !is_due {
            return Ok(Verdict::abstain());
        }
        self.verifier.verify(&cx.since_last_audit()).await
    }

    fn applies(&self, scope: Scope) -> bool {
        self.verifier.applies(scope)
    }

    fn respects_access(&self) -> bool {
        self.verifier.respects_access()
    }
}

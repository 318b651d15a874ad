use async_trait::async_trait;
use lh_core::{Result, Scope, Verdict, Verifier, VerifyContext};

use super::nobody_applies;

/// The verifier that [`for_scopes`](super::VerifierExt::for_scopes) makes.
#[derive(Clone, Debug)]
pub struct ForScopes<V> {
    pub(super) verifier: V,
    pub(super) scopes: Vec<Scope>,
}

#[async_trait]
impl<V: Verifier> Verifier for ForScopes<V> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        if !self.applies(cx.scope()) {
            return Ok(nobody_applies(cx.scope()));
        }
        self.verifier.verify(cx).await
    }

    fn applies(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    fn respects_access(&self) -> bool {
        self.verifier.respects_access()
    }
}

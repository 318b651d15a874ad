use lh_core::{Requirement, Result, Scope, Source, Verdict, Verifier, VerifyContext, async_trait};

/// Asks a verifier about the goal only where the user's checks do not settle it, to save model calls.
///
/// They settle it if [one failed before the work](VerifyContext::checks_show_work), and no
/// requirement goes without a check. It judges no step.
///
/// ```
/// use lh_verify::{FileVerifier, Standby};
///
/// let verifier = Standby::new(FileVerifier::exists("report.md"));
/// ```
#[derive(Clone, Debug)]
pub struct Standby<V>(V);

impl<V: Verifier> Standby<V> {
    /// Keeps `verifier` in reserve.
    pub fn new(verifier: V) -> Self {
        Self(verifier)
    }
}

#[async_trait]
impl<V: Verifier> Verifier for Standby<V> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        // Where the checks show work, each message has come with a check.
        let has_check = |it: &Requirement| it.check().is_some() || it.source() == Source::Message;
        if cx.checks_show_work() && cx.brief().contract().requirements().iter().all(has_check) {
            return Ok(Verdict::pass("every check passes, and one failed before the work"));
        }
        self.0.verify(cx).await
    }

    fn applies(&self, scope: Scope) -> bool {
        scope == Scope::Goal && self.0.applies(scope)
    }

    fn respects_access(&self) -> bool {
        self.0.respects_access()
    }
}

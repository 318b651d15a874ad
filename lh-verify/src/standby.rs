use lh_core::{Requirement, Result, Scope, Source, Verdict, Verifier, VerifyContext, async_trait};

/// Asks a verifier about the goal only where the user's checks do not settle it, to save model calls.
///
/// They settle it if [one failed before the work](VerifyContext::checks_show_work), and no
/// requirement goes without a check. By default it judges no step.
///
/// ```
/// use lh_verify::{FileVerifier, Standby};
///
/// let verifier = Standby::new(FileVerifier::exists("report.md"));
/// ```
#[derive(Clone, Debug)]
pub struct Standby<V> {
    verifier: V,
    judges_steps: bool,
}

impl<V: Verifier> Standby<V> {
    /// Keeps `verifier` in reserve.
    pub fn new(verifier: V) -> Self {
        Self { verifier, judges_steps: false }
    }

    /// Also asks it about each step that has no check of its own, so that every step gets a verdict.
    #[must_use]
    pub fn judging_unchecked_steps(self) -> Self {
        Self { judges_steps: true, ..self }
    }
}

#[async_trait]
impl<V: Verifier> Verifier for Standby<V> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        if cx.scope() == Scope::Step {
            if cx.step().is_some_and(|step| step.check().is_some()) {
                return Ok(Verdict::abstain());
            }
            return self.verifier.verify(cx).await;
        }
        // Where the checks show work, each message has come with a check.
        let has_check = |it: &Requirement| it.check().is_some() || it.source() == Source::Message;
        if cx.checks_show_work() && cx.brief().contract().requirements().iter().all(has_check) {
            return Ok(Verdict::pass("every check passes, and one failed before the work"));
        }
        self.verifier.verify(cx).await
    }

    fn applies(&self, scope: Scope) -> bool {
        let is_wanted = scope == Scope::Goal || (scope == Scope::Step && self.judges_steps);
        is_wanted && self.verifier.applies(scope)
    }

    fn respects_access(&self) -> bool {
        self.verifier.respects_access()
    }
}

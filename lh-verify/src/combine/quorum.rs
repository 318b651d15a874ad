use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use lh_core::{Error, Result, Scope, Verdict, Verifier, VerifyContext};

use super::vote::vote;

/// Passes once enough of its members pass. It applies where that many of them do.
///
/// Members are consulted in order, until the result is certain. It fails when so many fail that
/// the quorum is out of reach. A pass holds only the verdicts that passed.
///
/// If members that gave no answer leave the result open, it is inconclusive, unless one of them
/// gave an error that the engine acts on, such as a provider fault or a refused key. That error is
/// then the result.
///
/// ```
/// use lh_core::Agent;
/// use lh_verify::{Auditor, Quorum};
///
/// fn two_of_three(a: impl Agent + 'static, b: impl Agent + 'static, c: impl Agent + 'static) -> Quorum {
///     Quorum::new(2).with(Auditor::new(a)).with(Auditor::new(b)).with(Auditor::new(c))
/// }
/// ```
#[derive(Clone)]
pub struct Quorum {
    needed: usize,
    notes_dissent: bool,
    members: Vec<Arc<dyn Verifier>>,
}

impl Quorum {
    /// A quorum with no members yet.
    ///
    /// If `needed` is 0, or more than it comes to have, it answers every scope with an
    /// [`Invalid`](lh_core::ErrorKind::Invalid) error.
    pub fn new(needed: usize) -> Self {
        Self { needed, notes_dissent: false, members: Vec::new() }
    }

    /// Adds a member.
    #[must_use]
    pub fn with(mut self, member: impl Verifier + 'static) -> Self {
        self.members.push(Arc::new(member));
        self
    }

    /// Has a pass carry each failure that was outvoted, as a minor defect.
    #[must_use]
    pub fn noting_dissent(self) -> Self {
        Self { notes_dissent: true, ..self }
    }

    fn is_valid(&self) -> bool {
        (1..=self.members.len()).contains(&self.needed)
    }
}

#[async_trait]
impl Verifier for Quorum {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        if !self.is_valid() {
            return Err(Error::invalid(format!(
                "a quorum cannot need {} of {} verifiers: ask for at least one, and at most all",
                self.needed,
                self.members.len()
            )));
        }
        vote(cx, self.members.iter().map(Arc::as_ref).collect(), self.needed, self.notes_dissent)
            .await
    }

    fn applies(&self, scope: Scope) -> bool {
        // An invalid quorum applies, so that it is refused rather than skipped.
        !self.is_valid()
            || self.members.iter().filter(|member| member.applies(scope)).count() >= self.needed
    }

    fn respects_access(&self) -> bool {
        self.members.iter().all(|member| member.respects_access())
    }
}

impl fmt::Debug for Quorum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { needed, members, .. } = self;
        f.debug_struct("Quorum").field("needed", needed).field("members", &members.len()).finish()
    }
}

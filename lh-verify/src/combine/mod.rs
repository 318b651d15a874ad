//! Verifiers made of other verifiers.

mod milestones;
mod pair;
mod quorum;
mod scopes;
mod vote;

use lh_core::{Outcome, Scope, Verdict, Verifier};

pub use milestones::AtMilestones;
pub use pair::{And, Or};
pub use quorum::Quorum;
pub use scopes::ForScopes;

/// Combines verifiers. It is implemented for every [`Verifier`].
///
/// A combination consults its members in order, and only those that
/// [apply](Verifier::applies) to the scope. It never makes a pass out of an error, an inconclusive
/// verdict, or a scope that no member judges. Its [score](Verdict::with_score) is the first that
/// a member gives.
///
/// ```
/// use lh_core::{Scope, Verifier};
/// use lh_verify::{CommandVerifier, FileVerifier, VerifierExt};
///
/// let builds = CommandVerifier::new("make").for_scopes([Scope::Step, Scope::Goal]);
/// let verifier = builds.and(FileVerifier::exists("README").or(FileVerifier::exists("README.md")));
/// assert!(verifier.applies(Scope::Step));
/// ```
pub trait VerifierExt: Verifier + Sized {
    /// Passes if each that applies and gives an opinion passes. `other` is consulted only after a pass.
    fn and<V: Verifier>(self, other: V) -> And<Self, V> {
        And(self, other)
    }

    /// Passes if either passes, and otherwise ends as a [`Quorum`] of one does. `other` is not
    /// consulted after a pass.
    fn or<V: Verifier>(self, other: V) -> Or<Self, V> {
        Or(self, other)
    }

    /// Judges a step only if it is [a milestone](lh_core::Step::into_milestone), or in every
    /// `rounds`th round, and then sees all that changed since it last passed one. It also judges
    /// a repair. Other steps are left to their checks.
    fn at_milestones(self, rounds: u32) -> AtMilestones<Self> {
        AtMilestones { verifier: self, rounds }
    }

    /// Judges exactly these scopes, in place of its own.
    ///
    /// The members of a combination keep theirs, so widen each member before combining them.
    fn for_scopes(self, scopes: impl IntoIterator<Item = Scope>) -> ForScopes<Self> {
        ForScopes { verifier: self, scopes: scopes.into_iter().collect() }
    }
}

impl<V: Verifier> VerifierExt for V {}

fn nobody_applies(scope: Scope) -> Verdict {
    Verdict::inconclusive(format!("too few verifiers judge the {scope}"))
}

/// One verdict with all that several have found, in order.
fn merge(outcome: Outcome, verdicts: &[Verdict]) -> Verdict {
    let evidence: Vec<_> = verdicts.iter().map(|verdict| verdict.evidence().to_string()).collect();
    let mut merged = Verdict::new(outcome, evidence.join("\n"));
    for verdict in verdicts {
        for defect in verdict.defects() {
            merged = merged.with_defect(defect.clone());
        }
        for found in verdict.requirements() {
            merged = merged.with_requirement(found.clone());
        }
        for number in verdict.mended() {
            merged = merged.with_mended(*number);
        }
        if let (Some(score), None) = (verdict.score(), merged.score()) {
            merged = merged.with_score(score);
        }
        if let Some(is_repaired) = verdict.repaired() {
            let all_agree = is_repaired && merged.repaired() != Some(false);
            merged = merged.with_repaired(all_agree);
        }
    }
    merged
}

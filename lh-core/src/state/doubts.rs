//! Audits that could not tell, remembered so that the same one is not bought again and again.

use std::sync::Arc;

use crate::ledger::Doubt;
use crate::{Scope, SnapshotId, Verdict};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Doubts {
    is_auditing: bool,
    /// The latest audit of each scope, if it was inconclusive.
    latest: Vec<DoubtedAudit>,
    repeated: Option<Arc<Verdict>>,
}

#[derive(Clone, Debug, PartialEq)]
struct DoubtedAudit {
    scope: Scope,
    snapshot: SnapshotId,
    verdict: Arc<Verdict>,
}

impl Doubts {
    /// Whether the next verdict is a verifier's, and not one that the engine gave for a check.
    pub(crate) fn is_auditing(&self) -> bool {
        self.is_auditing
    }

    /// The latest audit of `scope`, if it was inconclusive and about `snapshot`.
    pub(crate) fn about(&self, scope: Scope, snapshot: &SnapshotId) -> Option<&Verdict> {
        let doubt = self.latest.iter().find(|doubt| doubt.scope == scope)?;
        (doubt.snapshot == *snapshot).then_some(&doubt.verdict)
    }

    /// The verdict of an audit that was inconclusive twice, for one cause and on the same files.
    pub(crate) fn repeated(&self) -> Option<&Verdict> {
        self.repeated.as_deref()
    }

    pub(super) fn begin_audit(&mut self) {
        self.is_auditing = true;
    }

    pub(super) fn note(
        &mut self,
        scope: Scope,
        verdict: &Verdict,
        snapshot: Option<&SnapshotId>,
        doubt: Option<Doubt>,
    ) {
        if !self.is_auditing {
            return;
        }
        self.is_auditing = false;
        self.latest.retain(|doubt| doubt.scope != scope);
        let (Some(snapshot), Some(doubt)) = (snapshot, doubt) else { return };
        let verdict = Arc::new(verdict.clone());
        if doubt == Doubt::Repeated {
            self.repeated = Some(verdict.clone());
        }
        self.latest.push(DoubtedAudit { scope, snapshot: snapshot.clone(), verdict });
    }

    /// A person has spoken or acted, and may have removed the cause.
    pub(super) fn forget(&mut self) {
        self.latest.clear();
        self.repeated = None;
    }
}

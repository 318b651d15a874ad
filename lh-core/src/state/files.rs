use crate::{Destination, DiffSummary, LeftOut, Observation, RestoreCause, SnapshotId};

const MAX_LEFT_OUT: usize = 100;

/// What the run knows of its workspace. Every snapshot is `None` where there is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Files {
    pub(super) start: Option<SnapshotId>,
    /// What a rollback returns to.
    pub(super) base: Option<SnapshotId>,
    /// Where a step's diff starts. It trails the base when a half-done step was adopted.
    pub(super) accepted: Option<SnapshotId>,
    /// What a verifier last passed a step on.
    pub(super) audited: Option<SnapshotId>,
    pub(super) current: Option<SnapshotId>,
    /// What the run's own workspace held when the run moved to a worker's.
    pub(super) left_at: Option<SnapshotId>,
    pub(super) handed_to: Option<Box<str>>,
    pub(super) head: Option<String>,
    pub(super) base_head: Option<String>,
    /// The base and its HEAD before a killed executor's leftovers were adopted, until checks have run.
    before_crash: Option<(SnapshotId, Option<String>)>,
    /// The last snapshot seen before a restore that replaced changes which nobody had accounted for.
    before_rewind: Option<SnapshotId>,
    /// Paths left out since the start, and how many of the latest came after the accepted work.
    pub(super) left_out: Vec<LeftOut>,
    newly_left_out: usize,
    /// Work since the base acted outside the workspace.
    pub(super) outside_effects: bool,
    pub(super) surveyed: bool,
    /// No role has had the workspace unobserved, so whatever differs next is a person's doing.
    pub(super) trusted: bool,
    pub(super) foreign: Option<Foreign>,
    /// A crash cut a verifier short, and what differs since is not settled yet.
    pub(super) is_after_audit: bool,
    /// Adoptions since the latest step or resume.
    pub(super) adoptions: u32,
    pub(super) undo: Option<Undo>,
}

/// Someone else's changes, not adopted yet.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Foreign {
    pub(super) snapshot: SnapshotId,
    pub(super) changes: DiffSummary,
    /// Those among them that the user must confirm.
    pub(super) suspect: DiffSummary,
    /// They are all suspect, because a verifier may have made them.
    pub(super) after_audit: bool,
}

/// A restore that has been decided.
///
/// Only the paths that differ between `from` and `target` are restored, so whatever else a person
/// edits in the meantime survives.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Undo {
    pub(crate) cause: RestoreCause,
    pub(crate) from: SnapshotId,
    pub(crate) target: SnapshotId,
    pub(crate) saved: Option<SnapshotId>,
    pub(crate) only_protected: bool,
}

impl Files {
    pub(super) fn notice(&mut self, seen: &Observation) {
        self.head.clone_from(&seen.head);
        if self.start.is_some() {
            self.left_out.extend(seen.left_out.iter().cloned());
            self.left_out.drain(..self.left_out.len().saturating_sub(MAX_LEFT_OUT));
            self.newly_left_out =
                (self.newly_left_out + seen.left_out.len()).min(self.left_out.len());
        }
    }

    /// The snapshots that the run cannot go on without.
    pub(super) fn needed(&self) -> Vec<SnapshotId> {
        let foreign = self.foreign.iter().map(|foreign| &foreign.snapshot);
        let undo = self
            .undo
            .iter()
            .flat_map(|undo| [&undo.from, &undo.target].into_iter().chain(&undo.saved));
        let own =
            [&self.start, &self.left_at, &self.base, &self.accepted, &self.audited, &self.current];
        let own = own.into_iter().flatten();
        let earlier = self.before_crash.iter().map(|(base, _)| base).chain(&self.before_rewind);
        own.chain(earlier).chain(foreign).chain(undo).cloned().collect()
    }

    pub(super) fn left_out_by_step(&self) -> &[LeftOut] {
        &self.left_out[self.left_out.len() - self.newly_left_out..]
    }

    pub(super) fn judge_left(&mut self, seen: &Observation, has_services: bool) {
        if let (Some(current), false) = (&self.current, seen.changes.is_empty()) {
            // What was just seen serves as the saved snapshot, unless a service may still be writing.
            let (from, saved) =
                (seen.snapshot.clone(), (!has_services).then(|| seen.snapshot.clone()));
            self.undo = Some(Undo {
                cause: RestoreCause::Judge,
                from,
                target: current.clone(),
                saved,
                only_protected: false,
            });
        }
    }

    pub(super) fn outsider_left(&mut self, seen: &Observation) {
        self.surveyed = true;
        let trusted = std::mem::take(&mut self.trusted);
        if self.start.is_none() {
            self.start = Some(seen.snapshot.clone());
            self.current = Some(seen.snapshot.clone());
            self.accept();
        }
        self.is_after_audit = seen.after_audit;
        let suspect = if seen.after_audit {
            seen.changes.clone()
        } else if trusted {
            DiffSummary::default()
        } else {
            seen.protected.clone()
        };
        self.foreign = (!seen.changes.is_empty()).then(|| Foreign {
            snapshot: seen.snapshot.clone(),
            changes: seen.changes.clone(),
            suspect,
            after_audit: seen.after_audit,
        });
    }

    pub(super) fn adopt(&mut self, snapshot: &SnapshotId, is_mid_step: bool) {
        let nothing_to_judge = !is_mid_step && self.accepted == self.current;
        self.foreign = None;
        self.adoptions += 1;
        self.is_after_audit = false;
        self.current = Some(snapshot.clone());
        if nothing_to_judge { self.accept() } else { self.move_base() }
    }

    pub(super) fn remember_base(&mut self) {
        if self.before_crash.is_none() {
            self.before_crash = self.base.clone().map(|base| (base, self.base_head.clone()));
        }
    }

    /// Goes back to the remembered base if what was adopted `is_broken`, and tells whether it did.
    pub(super) fn settle_base(&mut self, is_broken: bool) -> bool {
        let Some((base, head)) = self.before_crash.take().filter(|_| is_broken) else {
            return false;
        };
        (self.base, self.base_head) = (Some(base), head);
        true
    }

    pub(super) fn leave(&mut self) {
        self.left_at = self.left_at.take().or(self.current.clone());
    }

    pub(super) fn come_back(&mut self) {
        (self.left_at, self.handed_to) = (None, None);
    }

    pub(super) fn begin_step(&mut self) {
        self.adoptions = 0;
        self.before_rewind = None;
    }

    pub(super) fn accept(&mut self) {
        self.before_crash = None;
        self.accepted.clone_from(&self.current);
        self.newly_left_out = 0;
        self.move_base();
    }

    fn move_base(&mut self) {
        self.base.clone_from(&self.current);
        self.base_head.clone_from(&self.head);
        self.outside_effects = false;
    }

    pub(super) fn order_restore(&mut self, cause: RestoreCause) {
        let after_audit = self.foreign.as_ref().is_some_and(|foreign| foreign.after_audit);
        let only_protected = cause == RestoreCause::Unconfirmed && !after_audit;
        self.is_after_audit = false;
        let (from, target) = match cause {
            RestoreCause::Unconfirmed => {
                (self.foreign.take().map(|foreign| foreign.snapshot), self.current.clone())
            }
            _ => (self.current.clone(), self.base.clone()),
        };
        self.undo = from.zip(target).map(|(from, target)| Undo {
            cause,
            from,
            target,
            saved: None,
            only_protected,
        });
    }

    /// Undoing a restore that followed a crash brings back the crash's open questions too.
    pub(super) fn rewind(
        &mut self,
        saved: &SnapshotId,
        target: &SnapshotId,
        destination: Destination,
        has_crashed: bool,
    ) {
        if self.before_rewind.is_none() && (has_crashed || self.foreign.is_some()) {
            self.before_rewind.clone_from(&self.current);
        }
        let (from, saved) = (saved.clone(), Some(saved.clone()));
        self.undo = Some(Undo {
            cause: RestoreCause::Requested,
            from,
            target: target.clone(),
            saved,
            only_protected: false,
        });
        self.foreign = None;
        self.current = Some(target.clone());
        self.audited = None;
        self.is_after_audit = false;
        self.come_back();
        if let (Destination::Latest, Some(seen)) = (destination, &self.before_rewind) {
            (self.current, self.surveyed, self.trusted) = (Some(seen.clone()), false, false);
        }
        self.accept();
    }

    pub(super) fn restored(&mut self, cause: RestoreCause) {
        self.undo.take_if(|undo| undo.cause == cause);
        if cause == RestoreCause::Rollback {
            self.current.clone_from(&self.base);
            self.move_base();
        }
    }

    pub(super) fn resume(&mut self, after_clean_stop: bool) {
        let is_accounted_for = std::mem::take(&mut self.surveyed) || self.trusted;
        self.trusted = after_clean_stop && is_accounted_for && self.foreign.is_none();
        self.adoptions = 0;
        if let Some(undo) = &mut self.undo {
            undo.saved = None;
        }
    }
}

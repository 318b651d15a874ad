//! What the run knows of its workspace. Every snapshot is `None` where there is none.

use std::path::Path;

use super::foreign::Foreign;
use super::red::{Red, RedTimes};
use super::undo::{SinceBase, Undo};
use crate::ledger::BaseMove;
use crate::{Destination, DiffSummary, LeftOut, Observation, RestoreCause, SnapshotId};

const MAX_LEFT_OUT: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Files {
    start: Option<SnapshotId>,
    base: Option<SnapshotId>,
    accepted: Option<SnapshotId>,
    audited: Option<SnapshotId>,
    current: Option<SnapshotId>,
    left_at: Option<SnapshotId>,
    handed_to: Option<Box<str>>,
    head: Option<String>,
    base_head: Option<String>,
    /// The base and its HEAD before a killed executor's leftovers were adopted, until checks have run.
    before_crash: Option<Box<(SnapshotId, Option<String>)>>,
    /// The last snapshot seen before a restore that replaced changes which nobody had accounted for.
    before_rewind: Option<SnapshotId>,
    left_out: Vec<LeftOut>,
    /// How many of the latest of those came after the accepted work.
    newly_left_out: usize,
    /// Stands for the changes to unheld paths that the run knows of.
    mark: u64,
    since_base: SinceBase,
    /// The latest step began on work that was neither accepted nor rolled back.
    began_on_pending_work: bool,
    is_after_rollback: bool,
    has_outside_effects: bool,
    is_surveyed: bool,
    /// No role has had the workspace unobserved, so whatever differs next is a person's doing.
    is_trusted: bool,
    foreign: Option<Foreign>,
    is_after_audit: bool,
    adoptions: u32,
    undo: Option<Box<Undo>>,
    red: RedTimes,
}

impl Files {
    pub(crate) fn start(&self) -> Option<&SnapshotId> {
        self.start.as_ref()
    }

    /// What a rollback returns to.
    pub(crate) fn base(&self) -> Option<&SnapshotId> {
        self.base.as_ref()
    }

    /// Where a step's diff starts. It trails the base when a half-done step was adopted.
    pub(crate) fn accepted(&self) -> Option<&SnapshotId> {
        self.accepted.as_ref()
    }

    /// What a verifier last passed a step on.
    pub(crate) fn audited(&self) -> Option<&SnapshotId> {
        self.audited.as_ref()
    }

    pub(crate) fn current(&self) -> Option<&SnapshotId> {
        self.current.as_ref()
    }

    /// What the run's own workspace held when the run moved to a worker's.
    pub(crate) fn left_at(&self) -> Option<&SnapshotId> {
        self.left_at.as_ref()
    }

    pub(super) fn handed_to(&self) -> Option<&str> {
        self.handed_to.as_deref()
    }

    /// Whether the run is with workers, or has been and their work is yet to be brought back.
    pub(crate) fn is_away(&self) -> bool {
        self.left_at.is_some() || self.handed_to.is_some()
    }

    /// The commit that git's HEAD names.
    pub(crate) fn head(&self) -> Option<&str> {
        self.head.as_deref()
    }

    pub(crate) fn has_head_moved_since_base(&self) -> bool {
        self.head != self.base_head
    }

    /// Whether work since the base acted outside the workspace.
    pub(crate) fn has_outside_effects(&self) -> bool {
        self.has_outside_effects
    }

    /// Whether the base holds a killed executor's leftovers that no check has been run on.
    pub(crate) fn has_base_from_crash(&self) -> bool {
        self.before_crash.is_some()
    }

    pub(crate) fn mark(&self) -> u64 {
        self.mark
    }

    /// Whether a rollback would have anything to take back.
    pub(crate) fn has_work_since_base(&self) -> bool {
        self.current != self.base || !self.since_base.unheld_work.is_empty()
    }

    pub(crate) fn began_on_pending_work(&self) -> bool {
        self.began_on_pending_work
    }

    /// Whether the latest thing done was a rollback, so that what differs now has outlived it.
    pub(crate) fn is_after_rollback(&self) -> bool {
        self.is_after_rollback
    }

    /// The latest paths that snapshots leave out, and that are new or changed since the start.
    pub(crate) fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    pub(crate) fn left_out_by_step(&self) -> &[LeftOut] {
        &self.left_out[self.left_out.len() - self.newly_left_out..]
    }

    /// Whether the workspace has been looked at since the run was started or resumed.
    pub(crate) fn is_surveyed(&self) -> bool {
        self.is_surveyed
    }

    pub(crate) fn foreign(&self) -> Option<&Foreign> {
        self.foreign.as_ref()
    }

    /// Whether a crash cut a verifier short, and what differs since is not settled yet.
    pub(crate) fn is_after_audit(&self) -> bool {
        self.is_after_audit
    }

    /// Adoptions since the latest step or resume.
    pub(crate) fn adoptions(&self) -> u32 {
        self.adoptions
    }

    pub(crate) fn undo(&self) -> Option<&Undo> {
        self.undo.as_deref()
    }

    /// There is one while the work that is kept fails a check that had passed.
    pub(crate) fn red(&self) -> Option<&Red> {
        self.red.now()
    }

    /// The snapshots that the run cannot go on without.
    pub(crate) fn needed(&self) -> Vec<SnapshotId> {
        let own =
            [&self.start, &self.left_at, &self.base, &self.accepted, &self.audited, &self.current];
        let mut needed: Vec<SnapshotId> = own.into_iter().flatten().cloned().collect();
        needed.extend(self.before_crash.as_deref().map(|(base, _)| base.clone()));
        needed.extend(self.before_rewind.clone());
        needed.extend(self.foreign.iter().map(|foreign| foreign.snapshot().clone()));
        needed.extend(self.undo.iter().flat_map(|undo| undo.snapshots()).cloned());
        needed.extend(self.red().map(|red| red.green.clone()));
        let earlier_edits = self.red().into_iter().flat_map(|red| &red.edits);
        for (before, after) in self.since_base.edits.iter().chain(earlier_edits) {
            needed.extend([before.clone(), after.clone()]);
        }
        needed
    }

    /// Notes what any look finds, whoever made the changes.
    pub(super) fn notice(&mut self, seen: &Observation, is_steps_work: bool) {
        self.head.clone_from(&seen.head);
        if is_steps_work && !seen.unheld.is_empty() {
            self.since_base.unheld_work.push(self.mark..seen.mark);
        }
        self.mark = self.mark.max(seen.mark);
        // What the first look leaves out was there before the run.
        if self.start.is_none() {
            return;
        }
        for change in &seen.unheld {
            self.name_left_out(change.to_left_out());
        }
        for path in &seen.left_out {
            self.name_left_out(path.clone());
        }
    }

    /// Each path is named once, with the latest that is known of it.
    fn name_left_out(&mut self, path: LeftOut) {
        self.drop_left_out(|known| known.path() == path.path());
        if self.left_out.len() == MAX_LEFT_OUT {
            self.left_out.remove(0);
        }
        self.left_out.push(path);
        self.newly_left_out = (self.newly_left_out + 1).min(self.left_out.len());
    }

    fn drop_left_out(&mut self, is_dropped: impl Fn(&LeftOut) -> bool) {
        self.newly_left_out -= self.left_out_by_step().iter().filter(|it| is_dropped(it)).count();
        self.left_out.retain(|known| !is_dropped(known));
    }

    /// These paths are as they were again.
    pub(super) fn forget_unheld(&mut self, undone: &DiffSummary) {
        self.drop_left_out(|known| {
            undone.first().iter().any(|change| Path::new(known.path()).starts_with(change.path()))
        });
    }

    pub(super) fn executor_left(&mut self, seen: &Observation) {
        self.current = Some(seen.snapshot.clone());
    }

    pub(super) fn judge_left(&mut self, seen: &Observation, has_services: bool) {
        let Some(current) = &self.current else { return };
        if seen.changes.is_empty() {
            return;
        }
        let mut undo = Undo::new(RestoreCause::Judge, &seen.snapshot, current);
        // What was just seen serves as the saved snapshot, unless a service may still be writing.
        if !has_services {
            undo.set_saved(Some(&seen.snapshot));
        }
        self.undo = Some(Box::new(undo));
    }

    pub(super) fn outsider_left(&mut self, seen: &Observation) {
        if self.start.is_none() {
            self.start = Some(seen.snapshot.clone());
            self.current = Some(seen.snapshot.clone());
            self.move_base(BaseMove::Accept);
        }
        self.foreign = Foreign::found(seen, self.is_trusted);
        self.is_after_audit = seen.after_audit;
        self.is_surveyed = true;
        self.is_trusted = false;
    }

    pub(super) fn adopt(&mut self, snapshot: &SnapshotId) {
        self.foreign = None;
        self.is_after_audit = false;
        self.adoptions += 1;
        self.current = Some(snapshot.clone());
    }

    /// Has a rollback pass over the edit that is about to be adopted as `snapshot`.
    pub(super) fn spare(&mut self, snapshot: &SnapshotId) {
        if let Some(current) = &self.current {
            self.since_base.edits.push((current.clone(), snapshot.clone()));
        }
    }

    /// Notes that the base is about to move past work on which a check fails that had passed.
    pub(super) fn go_red(&mut self, round: u32) -> Option<&mut Red> {
        if self.red.now().is_none() {
            self.red.begin(Red {
                since: round,
                green: self.base.clone()?,
                edits: self.since_base.edits.clone(),
                test_rounds: Vec::new(),
                checks: Vec::new(),
            });
        }
        self.red.now_mut()
    }

    pub(super) fn go_green(&mut self, round: u32) {
        self.red.end(round);
    }

    /// As [`spare`](Self::spare), for a rollback that goes back to before the checks failed.
    pub(super) fn spare_from_green(&mut self, snapshot: &SnapshotId) {
        if let (Some(red), Some(current)) = (self.red.now_mut(), &self.current) {
            red.edits.push((current.clone(), snapshot.clone()));
        }
    }

    /// Gives the first round whose work a rollback now takes back.
    pub(super) fn move_base_to_green(&mut self, round: u32) -> Option<u32> {
        let Red { since, green, edits, .. } = self.red.now()?.clone();
        self.red.end(round);
        self.accepted = Some(green.clone());
        self.base = Some(green);
        self.audited = None;
        self.before_crash = None;
        self.since_base.edits = edits;
        Some(since)
    }

    pub(super) fn need_survey(&mut self) {
        self.is_surveyed = false;
        self.adoptions = 0;
    }

    pub(super) fn leave_rollback_behind(&mut self) {
        self.is_after_rollback = false;
    }

    /// Keeps the base in mind, since a killed executor's leftovers are about to be adopted.
    pub(super) fn remember_base(&mut self) {
        if self.before_crash.is_none() {
            self.before_crash =
                self.base.clone().map(|base| Box::new((base, self.base_head.clone())));
        }
    }

    pub(super) fn forget_base_before_crash(&mut self) {
        self.before_crash = None;
    }

    pub(super) fn move_base(&mut self, how: BaseMove) {
        match how {
            BaseMove::Accept => {
                self.before_crash = None;
                self.accepted.clone_from(&self.current);
                self.newly_left_out = 0;
                self.since_base.unheld_work.clear();
                self.move_base(BaseMove::Advance);
            }
            BaseMove::Advance => {
                self.base.clone_from(&self.current);
                self.base_head.clone_from(&self.head);
                self.has_outside_effects = false;
                self.since_base.edits.clear();
            }
            BaseMove::Stay | BaseMove::StayAroundEdit => {}
            BaseMove::BeforeCrash => {
                if let Some(before) = self.before_crash.take() {
                    let (base, head) = *before;
                    self.base = Some(base);
                    self.base_head = head;
                }
            }
        }
    }

    /// The engine itself has moved git's HEAD, so no role answers for that.
    pub(super) fn move_head(&mut self, commit: &str) {
        self.head = Some(commit.to_owned());
        self.base_head.clone_from(&self.head);
    }

    pub(super) fn note_audit(&mut self) {
        self.audited.clone_from(&self.current);
    }

    pub(super) fn hand_over(&mut self, to: &str) {
        self.handed_to = Some(to.into());
        self.leave();
    }

    pub(super) fn leave(&mut self) {
        if self.left_at.is_none() {
            self.left_at.clone_from(&self.current);
        }
    }

    pub(super) fn come_back(&mut self) {
        self.left_at = None;
        self.handed_to = None;
    }

    pub(super) fn begin_step(&mut self, has_outside_effects: bool) {
        // What a killed executor left may be in the base, and has still not passed.
        self.began_on_pending_work = self.has_work_since_base() || self.accepted != self.current;
        self.adoptions = 0;
        self.before_rewind = None;
        self.has_outside_effects |= has_outside_effects;
        self.red.begin_step();
    }

    pub(super) fn order_restore(&mut self, cause: RestoreCause) {
        self.is_after_audit = false;
        let undo = if cause == RestoreCause::Unconfirmed {
            let foreign = self.foreign.take();
            foreign.zip(self.current.as_ref()).map(|(foreign, current)| foreign.undo_to(current))
        } else {
            let span = self.current.as_ref().zip(self.base.as_ref());
            span.map(|(current, base)| Undo::new(cause, current, base))
        };
        self.undo = undo.map(|mut undo| {
            if cause == RestoreCause::Rollback {
                undo = undo.knowing(self.since_base.clone());
            }
            Box::new(undo)
        });
    }

    /// The base stays, so that a rollback returns to it.
    pub(super) fn order_going_back(&mut self, target: &SnapshotId) {
        let undo = self.current.as_ref().map(|it| Undo::new(RestoreCause::GoingBack, it, target));
        self.undo = undo.map(Box::new);
    }

    pub(super) fn note_saved(&mut self, snapshot: &SnapshotId) {
        if let Some(undo) = &mut self.undo {
            undo.set_saved(Some(snapshot));
        }
    }

    /// Begins a restore that the user asked for.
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
        let mut undo = Undo::new(RestoreCause::Requested, saved, target);
        undo.set_saved(Some(saved));
        self.undo = Some(Box::new(undo));
        self.foreign = None;
        self.is_after_audit = false;
        self.current = Some(target.clone());
        self.red.rewind(destination);
        self.audited = None;
        self.come_back();
        // Undoing a restore that followed a crash brings back the crash's open questions too.
        if destination == Destination::Latest && self.before_rewind.is_some() {
            self.current.clone_from(&self.before_rewind);
            self.is_surveyed = false;
            self.is_trusted = false;
        }
        self.move_base(BaseMove::Accept);
    }

    pub(super) fn finish_restore(&mut self, cause: RestoreCause) {
        let undo = self.undo.take_if(|undo| undo.cause() == cause);
        if let (Some(undo), RestoreCause::GoingBack) = (undo, cause) {
            self.current = Some(undo.target().clone());
        }
        if cause == RestoreCause::Rollback {
            self.current.clone_from(&self.base);
            self.move_base(BaseMove::Advance);
            self.since_base.unheld_work.clear();
            self.is_after_rollback = true;
        }
    }

    pub(super) fn resume(&mut self, after_clean_stop: bool, was_verifying: bool) {
        let is_accounted_for = self.is_surveyed || self.is_trusted;
        self.is_trusted = after_clean_stop && is_accounted_for && self.foreign.is_none();
        self.is_surveyed = false;
        self.is_after_audit |= was_verifying;
        self.adoptions = 0;
        // The files may have changed since, so they are saved again.
        if let Some(undo) = &mut self.undo {
            undo.set_saved(None);
        }
    }
}

//! How looks at the workspace, adoptions, restores and moves change the state.

use crate::ledger::{BaseMove, Repairs, Rulings, StepsMove};
use crate::state::checkpoints::Checkpoints;
use crate::state::notes::Notes;
use crate::state::progress::Progress;
use crate::state::ratchet::Ratchet;
use crate::state::{Attempt, Sighting, State};
use crate::{
    Actor, Destination, DiffSummary, LeftOut, Observation, RestoreCause, SnapshotId, Topic,
};

impl State {
    pub(super) fn observed(&mut self, by: Actor, seen: &Observation) {
        let is_unobserved = self.plan.attempt().is_some_and(Attempt::is_unobserved);
        self.files.notice(seen, by == Actor::Executor || is_unobserved);
        match by {
            Actor::Executor => {
                self.files.executor_left(seen);
                self.facts.touch(&seen.changes);
                self.audits.note_work(&seen.changes, seen.has_unusual_unheld_changes());
                if let Some(attempt) = self.plan.attempt_mut() {
                    attempt.observe(seen);
                }
            }
            Actor::Judge => {
                self.files.judge_left(seen, !self.plan.services().is_empty());
                // No restore brings these back, and the checks may have needed them.
                if seen.left_out.iter().any(LeftOut::is_gone) {
                    self.proof.void_checks();
                }
            }
            Actor::Outsider => self.outsider_left(seen),
        }
    }

    pub(super) fn unseen(&mut self) {
        if let Some(attempt) = self.plan.attempt_mut() {
            attempt.miss_look();
        }
    }

    fn outsider_left(&mut self, seen: &Observation) {
        self.files.outsider_left(seen);
        self.follow_base_with_score();
        // A killed executor left nothing, so whatever is adopted later is not its doing.
        if seen.changes.is_empty()
            && let Some(attempt) = self.plan.attempt_mut()
        {
            attempt.take_unobserved();
        }
        // A step that only goes back to the start brings nothing new.
        self.progress.remember(Sighting::of_files(self.files.start()));
        if seen.protected.is_empty() && !seen.after_audit {
            self.conversation.settle(Topic::ProtectedFiles);
        }
    }

    pub(super) fn adopted(
        &mut self,
        snapshot: &SnapshotId,
        changes: &DiffSummary,
        rulings: Rulings,
    ) {
        self.void_proof();
        self.result = None;
        self.doubts.forget();
        self.conversation.settle(Topic::ProtectedFiles);
        let was_unobserved = self.plan.attempt_mut().is_some_and(Attempt::take_unobserved);
        self.void_measurement();
        if !was_unobserved {
            if let Some(scores) = &mut self.scores {
                scores.close_tries();
            }
            self.files.spare_from_green(snapshot);
        }
        match rulings.base {
            None | Some(BaseMove::Stay) => self.files.adopt(snapshot),
            Some(BaseMove::StayAroundEdit) => {
                self.files.spare(snapshot);
                self.files.adopt(snapshot);
            }
            Some(how) => {
                if was_unobserved {
                    self.files.remember_base();
                }
                self.files.adopt(snapshot);
                self.files.move_base(how);
                self.ratchet.need_measuring();
                self.progress.set_repairs(Repairs::default());
            }
        }
        if rulings.steps == Some(StepsMove::Drop) {
            self.plan.drop_steps();
        }
        self.follow_base_with_score();
        self.audits.note_edits(changes);
        self.facts.touch(changes);
        self.facts.age(self.plan.rounds());
        if self.files.accepted() == self.files.current() {
            self.facts.take_touched();
        }
        if let Some(attempt) = self.plan.attempt_mut() {
            attempt.judge_afresh();
        }
    }

    pub(super) fn restore_requested(
        &mut self,
        saved: &SnapshotId,
        target: &SnapshotId,
        destination: Destination,
    ) {
        // Only files change, and a resume will find them as it would a person's edits.
        if destination == Destination::Files {
            return;
        }
        self.void_proof();
        self.result = None;
        // Each restore in a row starts from all the facts, so that one can undo another.
        match &self.facts_before_rewind {
            Some(facts) => self.facts = (**facts).clone(),
            None => self.facts_before_rewind = Some(Box::new(self.facts.clone())),
        }
        self.facts.take_touched();
        if let Destination::Round(round) = destination {
            self.facts.rewind(round);
        }
        self.audits.rewind(destination);
        if let Some(checkpoints) = &mut self.checkpoints {
            **checkpoints = Checkpoints::default();
        }
        if let Some(commits) = &mut self.commits {
            commits.rewind(destination);
        }
        if let Some(tasks) = &mut self.tasks {
            tasks.rewind(destination);
        }
        self.files.rewind(saved, target, destination, self.ending.is_none());
        self.plan.drop_work();
        if let Some(scores) = &mut self.scores {
            let round =
                if let Destination::Round(round) = destination { Some(round) } else { None };
            scores.rewind(target, round);
        }
        self.follow_base_with_score();
        if let Some(waits) = &mut self.waits {
            waits.abandon();
        }
        self.drop_hold();
        self.conversation.settle(Topic::ProtectedFiles);
        self.ratchet = Ratchet::default();
        self.progress = Progress::default();
        self.notes = Notes::default();
    }

    pub(super) fn restored(&mut self, cause: RestoreCause, changes: &DiffSummary) {
        self.files.finish_restore(cause);
        if cause == RestoreCause::GoingBack {
            self.gone_back(changes);
        }
        if cause == RestoreCause::Rollback {
            self.void_proof();
            self.result = None;
            self.return_to_best_output();
            if let Some(scores) = &mut self.scores {
                scores.set_origin(None);
            }
            self.ratchet.roll_back();
            self.audits.roll_back();
            self.notes.note_rollback();
            self.need_branch_move();
            self.facts.take_touched();
            self.progress.set_repairs(Repairs::default());
        }
    }

    pub(super) fn moved(&mut self, away: bool) {
        if !away {
            return self.files.come_back();
        }
        self.files.leave();
        if self.ending.is_none() {
            // A move is the engine's own resume, so the user's request to halt still stands.
            let halting = self.halting;
            self.resumed(self.budget, &[]);
            self.halting = halting;
        }
    }
}

//! How the backlog's tasks, ticks and commits change the state.

use crate::ledger::{BaseMove, Repairs};
use crate::state::State;
use crate::{Commit, Destination, Observation, RestoreCause, Role, Scope};

impl State {
    pub(super) fn gave_up(&mut self, task: usize, name: &str, reason: &str, along: &[usize]) {
        self.plan.abandon_steps();
        if let Some(waits) = &mut self.waits {
            waits.forget_miss();
        }
        self.calls.succeed(Role::Executor);
        self.approvals.start_afresh();
        self.doubts.forget();
        self.notes.supersede(Scope::Step);
        // The next task does not answer for this one's failures.
        self.progress.note_pass();
        self.progress.set_repairs(Repairs::default());
        if let Some(tasks) = &mut self.tasks {
            if self.files.current() != self.files.base() {
                tasks.note_failed_work(self.files.current());
            }
            tasks.give_up(self.plan.rounds(), task, reason);
        }
        if !along.is_empty() {
            self.go_back_to_green(task, name, along);
        }
        if self.files.has_work_since_base() {
            self.files.order_restore(RestoreCause::Rollback);
        }
    }

    /// Forgets what was done since every check last passed. The tasks `along` wait for `failed`,
    /// and the others of that time are open again.
    fn go_back_to_green(&mut self, task: usize, failed: &str, along: &[usize]) {
        let Some(red_since) = self.files.move_base_to_green(self.plan.rounds()) else { return };
        let last_green = red_since.saturating_sub(1);
        self.facts.rewind(last_green);
        self.audits.rewind(Destination::Round(last_green));
        self.ratchet.need_measuring();
        self.plan.set_done(false);
        self.notes.supersede(Scope::Goal);
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.forget_steps();
        }
        if let Some(tasks) = &mut self.tasks {
            let others = along.iter().copied().filter(|other| *other != task);
            tasks.take_back(red_since, self.plan.rounds(), failed, others);
        }
    }

    pub(super) fn retry_tasks(&mut self) {
        if let (Some(backlog), Some(tasks)) = (self.setup.backlog(), &mut self.tasks) {
            tasks.retry_failed(backlog);
            self.plan.drop_steps();
            self.plan.set_done(false);
        }
    }

    pub(super) fn ticked(&mut self, seen: Option<&Observation>) {
        if let Some(tasks) = &mut self.tasks {
            tasks.note_ticks();
        }
        let Some(seen) = seen else { return };
        self.files.notice(seen, false);
        if seen.changes.is_empty() {
            return;
        }
        if let (Some(checkpoints), Some(before)) = (&mut self.checkpoints, self.files.current()) {
            checkpoints.follow_tick(before, &seen.snapshot);
        }
        if let Some(scores) = &mut self.scores {
            if scores.best().snapshot.as_ref() == self.files.current() {
                scores.move_best(Some(&seen.snapshot));
            }
            scores.close_tries();
        }
        let is_accepted = self.files.accepted() == self.files.current();
        self.files.executor_left(seen);
        self.files.move_base(if is_accepted { BaseMove::Accept } else { BaseMove::Advance });
        // Guarantee 2: a check may read the plan, so it must pass on the file as it is delivered.
        self.proof.void_checks();
    }

    pub(super) fn committed(&mut self, commit: &Commit) {
        if let Some(commits) = &mut self.commits {
            let checkpoint = self.checkpoints.as_ref().and_then(|it| it.latest());
            commits.add(self.plan.rounds(), commit, checkpoint.map(|it| it.snapshot()));
        }
    }

    pub(super) fn begin_branch_move(&mut self) {
        let to = self.commit().map(str::to_owned);
        if let (Some(commits), Some(to)) = (&mut self.commits, to) {
            commits.begin_move(to);
        }
    }

    pub(super) fn branch_moved(&mut self, refusal: Option<&str>, moved_head: bool) {
        let to = self.commit().map(str::to_owned);
        let (Some(commits), Some(to)) = (&mut self.commits, to) else { return };
        if moved_head {
            self.files.move_head(&to);
        }
        commits.end_move(to, refusal);
    }

    pub(super) fn need_branch_move(&mut self) {
        if let Some(commits) = &mut self.commits {
            commits.need_move();
        }
    }
}

//! The only way that state changes.

use std::sync::Arc;

use super::calls::is_interruption;
use super::notes::Notes;
use super::plan::Attempt;
use super::progress::{Progress, Repair};
use super::ratchet::Ratchet;
use super::talk::Question;
use super::{Proof, State};
use crate::{
    Actor, Budget, Claim, Decision, Destination, DiffSummary, Error, ErrorKind, Event, Hold,
    LeftOut, Observation, Record, RestoreCause, Result, Role, Scope, SnapshotId, Status, Task,
    Text, Topic,
};

impl State {
    /// Advances the state by the ledger's next record.
    ///
    /// # Errors
    /// If the record is not the next one. The state is then unchanged.
    pub fn apply(&mut self, record: &Record) -> Result<()> {
        if record.position != self.position || matches!(record.event, Event::Created { .. }) {
            return Err(Record::damaged(
                &self.setup.run,
                self.position,
                "its record is out of place",
            ));
        }
        self.position += 1;
        self.round = record.round;
        self.elapsed = record.elapsed();
        self.gate.outcome.take_if(|outcome| *outcome == record.event);
        let outdated = record.answers.is_some_and(|action| self.calls.finish(action));
        if !(outdated && is_about_the_goal(&record.event)) {
            self.apply_event(&record.event, record.position, outdated);
        }
        if is_news(&record.event) {
            self.notes.notify(self.plan.rounds, &record.event.describe().unwrap_or_default());
        }
        Ok(())
    }

    fn apply_event(&mut self, event: &Event, position: u64, outdated: bool) {
        match event {
            Event::Created { .. } | Event::Alive | Event::Abandoned => {}
            Event::Pictured { .. } | Event::Noted { .. } => {}
            Event::Allowed => self.plan.attempt.iter_mut().for_each(|it| it.reviewed = true),
            Event::Branched { time_saved, discarded } => {
                self.branching.0 = self.branching.0.saturating_add(*time_saved);
                self.branching.1 += **discarded;
            }
            Event::Abstained => {
                self.calls.succeed(Role::Auditor);
                self.plan.attempt.iter_mut().for_each(|attempt| attempt.abstained = true);
            }
            Event::Resumed { budget, checks } => {
                self.opened_at = position;
                self.resumed(**budget, checks);
            }
            Event::Held { hold } => self.held(hold),
            Event::Answered { approved } => self.answered(*approved),
            Event::Cleared { changed } => self.cleared(changed.as_deref()),
            Event::Denied { reason } => self.denied(reason),
            Event::HaltReceived { status, sent_at } => {
                self.talk.taken += 1;
                if *sent_at > self.opened_at && self.halting != Some(Status::Interrupted) {
                    self.halting = Some(*status);
                }
            }
            Event::Message { text, sent_at } => self.heard(text, *sent_at),
            Event::Started { task, .. } => self.started(*task, position),
            Event::Spent { role, round, usage, pending } => {
                self.calls.spend(*role, *round, **usage, **pending)
            }
            Event::Observed { by, observation } => self.observed(*by, observation),
            Event::Adopted { snapshot, changes } => self.adopted(snapshot, changes),
            Event::Contracted { contract } => {
                self.calls.succeed(Role::Contract);
                self.plan.contract = Arc::new(contract.after(&self.plan.contract));
            }
            Event::Planned { decision } => self.planned(decision),
            Event::Executed { claim, trace } => self.executed(claim, trace),
            Event::Checked { scope, checks } => self.checked(*scope, checks, outdated),
            Event::Judged { scope, verdict, snapshot } => {
                self.judged(*scope, verdict, snapshot.as_ref())
            }
            Event::Unjudged => {
                self.gate.start_afresh();
                self.step_accepted(None);
            }
            Event::Retrying { goal_first } => {
                // An approval covers the try that it was given for, or that was held back for it.
                if self.plan.attempt.as_ref().is_some_and(Attempt::was_interrupted) {
                    self.gate.start_afresh();
                }
                self.plan.attempt.take().into_iter().for_each(|attempt| self.plan.retry(attempt));
                self.plan.done = *goal_first && !self.talk.unplanned;
            }
            Event::Faulted { role, error } => self.calls.fail(*role, error),
            Event::Broke { error } => self.calls.broken = Some(error.clone()),
            Event::Waited { delay } => self.calls.waited(*delay),
            Event::Asked { topic, question } => self.ask(question, Some(*topic)),
            Event::Amended { agreed } => self.amended(*agreed),
            Event::RestoreOrdered { cause, .. } => {
                self.talk.settle(Topic::ProtectedFiles);
                self.files.order_restore(*cause);
            }
            Event::Saved { snapshot } => {
                self.files.undo.iter_mut().for_each(|undo| undo.saved = Some(snapshot.clone()))
            }
            Event::RestoreRequested { saved, target, destination } => {
                self.restore_requested(saved, target, *destination)
            }
            Event::HandedOver { to } => {
                self.files.handed_to = Some(to.as_str().into());
                self.files.leave();
            }
            Event::Moved { away, .. } => self.moved(*away),
            Event::Forked { .. } => self.talk.taken = 0,
            Event::Restored { cause, .. } => self.restored(*cause),
            Event::Replied { text } => {
                self.calls.succeed(Role::Reply);
                self.proof.reply = Some(text.clone());
            }
            Event::Halting { status } => self.halting = Some(*status),
            Event::Ended { status, reason } => self.ended(*status, reason),
        }
    }

    /// Guarantee 2: nothing shown before a change counts after it.
    fn void_proof(&mut self) {
        self.proof = Proof::default();
        self.calls.outdate();
        self.drop_hold(Hold::can_lapse);
        self.gate.outcome.take_if(|outcome| is_about_the_goal(outcome));
    }

    fn resumed(&mut self, budget: Budget, checks: &[String]) {
        let ending = self.ending.take().map(|(status, _)| status);
        self.files.resume(ending.is_some() && self.calls.is_idle() && self.calls.broken.is_none());
        self.files.is_after_audit |= self.calls.is_verifying && !self.calls.is_idle();
        self.calls.resume();
        self.doubts.forget();
        self.budget = budget;
        self.halting = None;
        self.pause_after_plan &= !self.plan.has_work();
        self.plan.blocked = None;
        // Checks can depend on more than a snapshot holds, and with no snapshot so can a verdict.
        self.proof.checks = None;
        if !self.has_workspace() {
            self.proof = Proof::default();
        }
        if ending == Some(Status::Stalled) {
            self.progress.idle = 0;
        }
        if let Some(attempt) = self.plan.attempt.as_mut().filter(|it| it.ending.is_none()) {
            attempt.ending = Some(Err(Error::new(ErrorKind::Cancelled, "the run was interrupted")));
            attempt.unobserved = true;
        }
        if !checks.is_empty() {
            self.goal =
                Arc::new(checks.iter().fold((*self.goal).clone(), |goal, check| goal.check(check)));
            self.talk.new_check = true;
            self.ratchet.measured = false;
            self.void_proof();
        }
    }

    /// A move is the engine's own resume, so the user's request to halt still stands.
    fn moved(&mut self, away: bool) {
        if away {
            self.files.leave()
        } else {
            self.files.come_back()
        }
        if away && self.ending.is_none() {
            let halting = self.halting;
            self.resumed(self.budget, &[]);
            self.halting = halting;
        }
    }

    pub(super) fn ask(&mut self, text: &str, topic: Option<Topic>) {
        self.talk.question = Some(Question { text: text.into(), topic, asked_at: self.position });
    }

    fn heard(&mut self, text: &Arc<str>, sent_at: u64) {
        if self.talk.hear(text, sent_at) {
            self.void_proof();
            self.plan.contract = Arc::new(self.plan.contract.with_message(text));
            self.gate.denied.clear();
            self.doubts.forget();
            self.plan.done = false;
            self.plan.blocked = None;
            self.plan.new_work = false;
            self.progress.idle = 0;
        }
    }

    fn started(&mut self, task: Task, position: u64) {
        if task == Task::Execute {
            self.void_proof();
            self.gate.is_cleared = false;
            self.facts_before_rewind = None;
            self.files.begin_step();
            self.files.outside_effects |=
                self.plan.begin_attempt().is_some_and(|step| step.has_outside_effects());
        }
        if matches!(task, Task::Verify(Scope::Step | Scope::Goal)) {
            self.doubts.begin_audit();
        }
        self.calls.is_verifying = matches!(task, Task::Verify(_));
        self.calls.start(position);
    }

    fn observed(&mut self, by: Actor, seen: &Observation) {
        self.files.notice(seen);
        match by {
            Actor::Executor => {
                self.files.current = Some(seen.snapshot.clone());
                self.facts.touch(&seen.changes);
                if let Some(attempt) = &mut self.plan.attempt {
                    attempt.changed = !seen.changes.is_empty();
                    attempt.changes = seen.changes.clone();
                    attempt.protected = seen.protected.clone();
                }
            }
            Actor::Judge => {
                self.files.judge_left(seen, !self.plan.services.is_empty());
                // No restore brings these back, and the checks may have needed them.
                if seen.left_out.iter().any(LeftOut::is_lost) {
                    self.proof.checks = None;
                }
            }
            Actor::Outsider => {
                self.files.outsider_left(seen);
                if let Some(attempt) = &mut self.plan.attempt {
                    attempt.unobserved &= !seen.changes.is_empty();
                }
                self.progress.is_new(self.files.start.as_ref());
                if seen.protected.is_empty() && !seen.after_audit {
                    self.talk.settle(Topic::ProtectedFiles);
                }
            }
        }
    }

    fn adopted(&mut self, snapshot: &SnapshotId, changes: &DiffSummary) {
        self.void_proof();
        self.doubts.forget();
        self.talk.settle(Topic::ProtectedFiles);
        if self.plan.attempt.as_mut().is_some_and(|it| std::mem::take(&mut it.unobserved)) {
            self.files.remember_base();
        }
        self.files.adopt(snapshot, self.plan.is_mid_step());
        // The planner must hear of a person's edits before its earlier steps run over them.
        let is_cut_short = self.plan.is_mid_step() && !self.plan.has_ended_attempt();
        if !is_cut_short && !self.plan.queue.front().is_some_and(|it| it.is_subtask()) {
            self.plan.queue.clear();
        }
        self.facts.touch(changes);
        self.facts.age(self.plan.rounds);
        if self.files.accepted == self.files.current {
            self.facts.take_touched();
        }
        self.ratchet.measured = false;
        self.progress.repair = Repair::default();
        if let Some(attempt) = &mut self.plan.attempt {
            *attempt = Attempt {
                changed: true,
                checked: false,
                check: None,
                abstained: false,
                ..attempt.clone()
            };
        }
    }

    fn planned(&mut self, decision: &Decision) {
        self.calls.succeed(Role::Planner);
        self.gate.start_afresh();
        self.talk.unplanned = false;
        self.proof.checks = None;
        self.plan.queue.clear();
        match decision {
            Decision::Work(steps) => self.plan.queue.extend(steps.iter().cloned().map(Arc::new)),
            Decision::Done => self.plan.done = true,
            Decision::Ask(text) => self.ask(text, None),
            Decision::Amend(amendment) => self.plan.amendment = Some(amendment.clone()),
            Decision::Blocked(reason) => {
                self.plan.blocked = Some(reason.clone());
                self.plan.new_work = false;
            }
        }
    }

    fn executed(&mut self, claim: &Result<Claim>, trace: &Text) {
        match claim {
            Err(error) if is_interruption(error) => self.calls.fail(Role::Executor, error),
            _ => self.calls.succeed(Role::Executor),
        }
        self.plan.claim = claim.as_ref().ok().cloned();
        self.plan.trace = trace.clone();
        if let Some(attempt) = &mut self.plan.attempt {
            attempt.ending = Some(claim.clone());
            attempt.trace = trace.clone();
        }
    }

    fn amended(&mut self, agreed: bool) {
        self.talk.settle(Topic::Amendment);
        self.progress.tick(false);
        if let Some(amendment) = self.plan.amendment.take().filter(|_| agreed) {
            self.talk.new_check |= amendment.added().iter().any(|added| added.check().is_some());
            self.plan.contract = Arc::new(self.plan.contract.amended(&amendment));
            self.void_proof();
        }
    }

    fn restore_requested(
        &mut self,
        saved: &SnapshotId,
        target: &SnapshotId,
        destination: Destination,
    ) {
        if destination == Destination::Files {
            return;
        }
        self.void_proof();
        self.facts =
            (**self.facts_before_rewind.get_or_insert_with(|| Box::new(self.facts.clone())))
                .clone();
        self.facts.take_touched();
        if let Destination::Round(round) = destination {
            self.facts.rewind(round);
        }
        self.files.rewind(saved, target, destination, self.ending.is_none());
        self.plan.drop_work();
        self.drop_hold(|_| true);
        self.talk.settle(Topic::ProtectedFiles);
        self.ratchet = Ratchet::default();
        self.progress = Progress::default();
        self.notes = Notes::default();
    }

    fn restored(&mut self, cause: RestoreCause) {
        self.files.restored(cause);
        if cause == RestoreCause::Rollback {
            self.void_proof();
            self.ratchet.roll_back();
            self.facts.take_touched();
            self.progress.repair = Repair::default();
        }
    }

    fn ended(&mut self, status: Status, reason: &str) {
        self.ending = Some((status, reason.to_owned()));
        if matches!(status, Status::Complete | Status::Unverified) {
            self.talk.finished = true;
        }
        if status == Status::Complete {
            (self.talk.follow_up, self.talk.new_check) = (false, false);
        }
    }
}

/// Whether an event answers for the goal as it stood, and so is void once that has changed.
fn is_about_the_goal(event: &Event) -> bool {
    match event {
        Event::Held { hold } => hold.can_lapse(),
        Event::Judged { scope, .. } => *scope != Scope::Step,
        Event::Planned { .. } | Event::Replied { .. } | Event::Cleared { .. } => true,
        _ => false,
    }
}

/// Whether the next briefs should mention an event.
fn is_news(event: &Event) -> bool {
    match event {
        Event::Executed { claim: Err(error), .. } => {
            !error.had_no_effect() && !is_interruption(error)
        }
        Event::Noted { for_roles, .. } => *for_roles,
        Event::Restored { cause, .. } => *cause != RestoreCause::Judge,
        Event::Judged { scope, .. } => *scope == Scope::Amendment,
        Event::Adopted { .. }
        | Event::Denied { .. }
        | Event::Retrying { .. }
        | Event::Amended { .. }
        | Event::RestoreOrdered { .. }
        | Event::RestoreRequested { .. } => true,
        _ => false,
    }
}

//! The only way that state changes. It carries out what a record says, and decides nothing.

mod delivery;
mod people;
mod scoring;
mod waiting;
mod work;
mod workspace;

use super::proof::Proof;
use super::{State, format_1};
use crate::ledger::Rulings;
use crate::{Commit, Event, Hold, Record, RestoreCause, Result, Role, Scope, Topic};

impl State {
    /// Advances the state by the ledger's next record.
    ///
    /// # Errors
    /// If the record is not the next one. The state is then unchanged.
    pub fn apply(&mut self, record: &Record) -> Result<()> {
        let event = &record.event;
        if record.position != self.position || matches!(event, Event::Created { .. }) {
            let why = "its record is out of place";
            return Err(Record::damaged(&self.setup.run, self.position, why));
        }
        let rulings = match record.rulings {
            Some(rulings) => rulings,
            None if self.format == 1 => format_1::rulings(self, event),
            None => Rulings::default(),
        };
        self.position += 1;
        self.round = record.round;
        self.elapsed = record.elapsed();
        self.approvals.drop_outcome_if(|outcome| outcome == event);
        let is_outdated = record.answers.is_some_and(|action| self.calls.finish(action));
        if !(is_outdated && is_about_the_goal(event)) {
            self.apply_event(event, rulings, record.position, is_outdated);
        }
        self.caveats.follow(event, self.plan.rounds());
        if is_news(event) {
            self.notes.add_notice(self.plan.rounds(), &event.describe().unwrap_or_default());
        }
        Ok(())
    }

    fn apply_event(&mut self, event: &Event, rulings: Rulings, position: u64, is_outdated: bool) {
        match event {
            // These are only for whoever reads the ledger.
            Event::Created { .. }
            | Event::Alive
            | Event::Abandoned
            | Event::PuttingBack { .. }
            | Event::Pictured { .. }
            | Event::Noted { .. } => {}

            // Calls
            Event::Started { task, .. } => self.started(*task, position),
            Event::Spent { role, round, usage, pending } => {
                self.spending.spend(*role, *round, **usage, **pending)
            }
            Event::Branched { time_saved, discarded } => {
                self.spending.note_branches(*time_saved, **discarded);
                if let Some(tasks) = &mut self.tasks {
                    let usage = *self.spending.total();
                    tasks.excuse_first_round(self.plan.rounds(), self.elapsed, usage);
                }
            }
            Event::Faulted { role, error } => self.calls.fail(*role, error),
            Event::Broke { error } => self.calls.break_down(error),
            Event::Waited { delay } => self.calls.note_wait(*delay),

            // The work
            Event::Contracted { contract } => {
                self.calls.succeed(Role::Contract);
                self.plan.draw_contract(contract);
            }
            Event::Planned { decision } => self.planned(decision),
            Event::Amended { agreed } => self.amended(*agreed),
            Event::Executed { claim, trace } => self.executed(claim, trace),
            Event::Returned { result } => {
                // There is none if a message has come since the step began.
                if let Some(awaited) = &mut self.result {
                    **awaited = result.clone();
                }
            }
            Event::Checked { scope: None, checks } => self.measured(&checks.user, rulings),
            Event::Checked { scope: Some(scope), checks } => {
                self.checked(*scope, checks, is_outdated)
            }
            Event::Rechecked { results, changed_unheld } => {
                self.rechecked(results, *changed_unheld)
            }
            Event::Learnt { role, text } => self.notes.add_learnt(*role, text),
            Event::Judged { scope, verdict, snapshot } => {
                self.judged(*scope, verdict, snapshot.as_ref(), rulings)
            }
            Event::Abstained => self.abstained(),
            Event::Unjudged => {
                self.approvals.start_afresh();
                self.step_kept(None, rulings);
            }
            Event::LeftToGoal => self.left_to_goal(rulings),
            Event::Retrying { goal_first } => self.retrying(*goal_first),
            Event::Replied { text } => {
                self.calls.succeed(Role::Reply);
                self.proof.add_reply(text);
            }
            Event::Ended { status, reason } => self.ended(*status, reason),

            // Scores
            Event::Scored { is_of_try, measurement } => self.scored(*is_of_try, measurement),
            Event::GoingBack { round } => self.going_back(*round),
            Event::TryDropped => self.try_dropped(rulings),
            Event::SearchGoesOn => self.search_goes_on(),
            Event::SearchEnded { .. } => self.search_ended(),

            // Waits
            Event::Awaiting { awaited } => self.waits_mut().state(awaited, position),
            Event::WaitEnded { ending, output } => self.wait_ended(*ending, output, rulings),
            Event::Delivered { name, data } => {
                self.conversation.take_mail();
                self.waits_mut().deliver(name, data);
            }

            // People and hooks
            Event::Resumed { budget, checks, protected, folder } => {
                self.opened_at = position;
                self.change_terms(protected.as_deref(), folder.as_deref());
                self.resumed(**budget, checks);
                // A run that had stalled gets its tries again.
                self.reopen_search(rulings.idle == Some(0));
                if rulings.retries_tasks {
                    self.retry_tasks();
                }
            }
            Event::Message { text, sent_at } => self.heard(text, *sent_at, rulings),
            Event::HaltReceived { status, sent_at } => self.halt_received(*status, *sent_at),
            Event::Halting { status } => self.halting = Some(*status),
            Event::Asked { topic, question } => {
                self.conversation.ask(question, Some(*topic), self.position)
            }
            Event::Held { hold } => self.held(hold),
            Event::Answered { approved } => self.answered(*approved),
            Event::Cleared { changed } => self.cleared(changed.as_deref()),
            Event::Allowed => self.allowed(),
            Event::Denied { reason, undoes } => self.denied(reason, *undoes),
            Event::Forked { .. } => {
                self.conversation.begin_new_inbox();
                if let Some(commits) = &mut self.commits {
                    commits.fork();
                }
            }

            // Tasks and commits
            Event::GaveUp { task, name, reason, along } => self.gave_up(*task, name, reason, along),
            Event::Ticked { observation, .. } => self.ticked(observation.as_deref()),
            Event::Committed { commit } => self.committed(commit),
            Event::BranchMoved { refusal, moved_head } => {
                self.branch_moved(refusal.as_deref(), *moved_head)
            }
            Event::TriedOut { verdict } => self.proof.add_try_out(verdict),

            // The workspace
            Event::Observed { by, observation } => self.observed(*by, observation),
            Event::Adopted { snapshot, changes } => self.adopted(snapshot, changes, rulings),
            Event::RestoreOrdered { cause, .. } => {
                self.conversation.settle(Topic::ProtectedFiles);
                self.files.order_restore(*cause);
            }
            Event::RestoreRequested { saved, target, destination, .. } => {
                self.restore_requested(saved, target, *destination)
            }
            Event::Unseen => self.unseen(),
            Event::UnheldRestored { undone } => self.files.forget_unheld(undone.changes()),
            Event::Saved { snapshot } => self.files.note_saved(snapshot),
            Event::Restored { cause, changes, .. } => self.restored(*cause, changes),
            Event::HandedOver { to } => self.files.hand_over(to),
            Event::Moved { away, .. } => self.moved(*away),
        }
        self.progress.set_idle(rulings.idle);
    }

    /// Guarantee 2: nothing shown before a change counts after it.
    fn void_proof(&mut self) {
        self.proof = Proof::default();
        self.calls.outdate();
        if self.approvals.hold().is_some_and(Hold::can_lapse) {
            self.drop_hold();
        }
        self.approvals.drop_outcome_if(is_about_the_goal);
    }

    /// Drops a hold whose subject is gone, unless its denial is still to be recorded.
    fn drop_hold(&mut self) {
        let is_denied = self.conversation.consent_to(Topic::Approval) == Some(false);
        if self.approvals.hold().is_some() && !is_denied {
            self.approvals.drop_hold();
            self.conversation.settle(Topic::Approval);
        }
    }
}

/// Whether an event answers for the goal as it stood, and so is void once that has changed.
fn is_about_the_goal(event: &Event) -> bool {
    match event {
        Event::Held { hold } => hold.can_lapse(),
        Event::Judged { scope, .. } => *scope != Scope::Step,
        Event::TriedOut { .. }
        | Event::Planned { .. }
        | Event::Replied { .. }
        | Event::Cleared { .. } => true,
        _ => false,
    }
}

/// Whether the next briefs should mention an event.
fn is_news(event: &Event) -> bool {
    match event {
        Event::Executed { claim: Err(error), .. } => {
            !error.had_no_effect() && !error.is_interruption()
        }
        Event::Noted { for_roles, .. } => *for_roles,
        Event::Restored { cause, .. } => {
            !matches!(cause, RestoreCause::Judge | RestoreCause::GoingBack)
        }
        Event::Judged { scope, .. } => *scope == Scope::Amendment,
        Event::Committed { commit: Commit::Impossible(_) }
        | Event::SearchGoesOn
        | Event::Adopted { .. }
        | Event::Denied { .. }
        | Event::Retrying { .. }
        | Event::Amended { .. }
        | Event::RestoreOrdered { .. }
        | Event::UnheldRestored { .. }
        | Event::RestoreRequested { .. } => true,
        _ => false,
    }
}

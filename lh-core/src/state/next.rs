//! The loop's policy: what to do next, in order of urgency.

use super::calls::is_interruption;
use super::files::Foreign;
use super::{Action, CheckOrder, State, Work};
use crate::{ErrorKind, Event, RestoreCause, Role, Scope, Status, Topic, excerpt};

const MAX_ADOPTIONS_IN_A_ROW: u32 = 5;
const MAX_REASON_BYTES: usize = 600;

pub(super) fn end(status: Status, reason: impl Into<String>) -> Work {
    Work::Decide(Event::Ended { status, reason: reason.into() })
}

impl State {
    /// The action to start now. There is none while one is under way, or once the run has ended.
    pub(crate) fn next(&self) -> Option<Action> {
        if self.ending.is_some() || !self.calls.is_idle() {
            return None;
        }
        let urgent = None
            .or_else(|| {
                self.calls.broken.as_ref().map(|error| end(Status::Failed, error.to_string()))
            })
            .or_else(|| self.guard_workspace().map(|work| self.gate(work)))
            .or_else(|| self.conclude())
            .or_else(|| self.halting.map(|status| end(status, "the user asked for it")))
            .or_else(|| self.reconcile_workspace())
            .or_else(|| self.settle_hold())
            .or_else(|| self.question().map(|question| end(Status::Waiting, question)));
        let usual = || {
            self.recover()
                .or_else(|| {
                    let is_ready = self.pause_after_plan && self.plan.has_work();
                    is_ready
                        .then(|| end(Status::Paused, "the plan is ready, and nothing was changed"))
                })
                .or_else(|| self.measure_ratchet())
                .or_else(|| self.review_attempt())
                .or_else(|| self.judge_step())
                .or_else(|| self.settle_amendment())
                .or_else(|| self.judge_goal())
                .unwrap_or_else(|| self.advance())
        };
        Some(self.action(self.afford(urgent.unwrap_or_else(|| self.gate(usual())))))
    }

    /// Restores come before any ending, so that a run never stops with forbidden changes in place.
    fn guard_workspace(&self) -> Option<Work> {
        if let Some(undo) = &self.files.undo {
            let undo = undo.clone();
            return Some(if undo.saved.is_some() { Work::Restore(undo) } else { Work::Save(undo) });
        }
        self.judge_protected_paths().or_else(|| self.roll_back())
    }

    fn roll_back(&self) -> Option<Work> {
        let repair = &self.progress.repair;
        let why = match () {
            () if repair.protected => "a protected path changed",
            () if repair.regressions > 1 => "a check that had passed still fails after a repair",
            () if repair.failures > self.setup.policy.repairs => "repairs keep failing",
            () => return None,
        };
        let mut reason = format!("Rolling back to the base: {why}.");
        if self.files.head != self.files.base_head {
            reason.push_str(" Git's HEAD moved meanwhile, and stays where it is: its commits may hold the discarded work.");
        }
        if self.files.outside_effects {
            reason.push_str(" Effects outside the workspace are not undone.");
        }
        Some(Work::Decide(Event::RestoreOrdered { cause: RestoreCause::Rollback, reason }))
    }

    /// Guarantee 2: the only place where a run becomes complete.
    fn conclude(&self) -> Option<Work> {
        let verify = self.setup.policy.verify;
        if !self.plan.done || (verify && !self.is_goal_proved()) || !self.is_workspace_settled() {
            return None;
        }
        if self.proof.reply.is_none() {
            let may_call = self.halting.is_none()
                && self.calls.fault_of(Role::Reply).is_none()
                && self.budget_left().spent_allowance().is_none();
            let brief = self.brief(Role::Reply);
            return Some(if may_call {
                Work::Reply(brief.into())
            } else {
                Work::Decide(Event::Replied { text: brief.summary() })
            });
        }
        Some(if !verify {
            end(Status::Unverified, "verification is off")
        } else if self.talk.follow_up && !self.talk.new_check && !self.has_verifier(Scope::Goal) {
            end(
                Status::Unverified,
                "the checks pass, but no verifier or new check can judge the follow-up",
            )
        } else {
            end(Status::Complete, "the goal is verified")
        })
    }

    fn is_workspace_settled(&self) -> bool {
        !self.has_workspace() || (self.files.surveyed && self.files.foreign.is_none())
    }

    fn reconcile_workspace(&self) -> Option<Work> {
        if self.has_workspace() && !self.files.surveyed {
            return Some(Work::Survey { after_audit: self.files.is_after_audit });
        }
        let can_settle =
            |foreign: &&Foreign| foreign.suspect.is_empty() || self.question().is_none();
        let foreign = self.files.foreign.as_ref().filter(can_settle)?;
        let (snapshot, changes, suspect) =
            (foreign.snapshot.clone(), foreign.changes.clone(), &foreign.suspect);
        if self.files.adoptions >= MAX_ADOPTIONS_IN_A_ROW {
            let reason = format!(
                "something else keeps changing {changes}, so no verdict can hold: stop it, then resume"
            );
            return Some(end(Status::Blocked, reason));
        }
        Some(Work::Decide(match self.talk.consent_to(Topic::ProtectedFiles) {
            None if !suspect.is_empty() => Event::Asked {
                topic: Topic::ProtectedFiles,
                question: format!(
                    "{}, and the run could not see who did it: {suspect}. \
                     Answer yes to keep these changes, or no to save them and restore the files.",
                    if foreign.after_audit {
                        "Files changed during or after an audit that was cut short"
                    } else {
                        "Protected files changed"
                    }
                ),
            },
            Some(false) if !suspect.is_empty() => Event::RestoreOrdered {
                cause: RestoreCause::Unconfirmed,
                reason: if foreign.after_audit {
                    "The user did not confirm the changes.".to_owned()
                } else {
                    "The user did not confirm the changes to protected files.".to_owned()
                },
            },
            _ => Event::Adopted { snapshot, changes },
        }))
    }

    /// Waits out a provider's fault, or ends the run on one that no retry can mend.
    fn recover(&self) -> Option<Work> {
        let fault =
            self.calls.fault.as_ref().filter(|fault| !fault.waited && fault.role != Role::Reply)?;
        let error = Some(&fault.error).filter(|error| is_interruption(error))?;
        if let Some(delay) = self.calls.backoff(fault.role).delay(error, &self.setup.policy) {
            return Some(Work::Wait(delay, error.clone()));
        }
        Some(match error.kind() {
            ErrorKind::Exhausted => end(Status::Exhausted, error.to_string()),
            ErrorKind::Cancelled => end(Status::Interrupted, error.to_string()),
            ErrorKind::Limit => {
                end(Status::Paused, format!("the {} reached a usage limit: {error}", fault.role))
            }
            _ => end(Status::Failed, format!("the {} call failed: {error}", fault.role)),
        })
    }

    fn measure_ratchet(&self) -> Option<Work> {
        if self.ratchet.measured {
            return None;
        }
        CheckOrder { user: self.user_checks(), ..CheckOrder::default() }.into_work()
    }

    /// Guarantee 3: the contract changes only with a verifier's consent, or else the user's.
    fn settle_amendment(&self) -> Option<Work> {
        let amendment = self.plan.amendment.as_ref()?;
        Some(match self.talk.consent_to(Topic::Amendment) {
            Some(agreed) => Work::Decide(Event::Amended { agreed }),
            None if self.has_verifier(Scope::Amendment) => self.call_verifier(Scope::Amendment),
            None => Work::Decide(Event::Asked {
                topic: Topic::Amendment,
                question: format!(
                    "The planner wants to amend the contract. Answer yes to agree. {amendment}"
                ),
            }),
        })
    }

    /// With nothing left to judge: the next step, or else the planner.
    fn advance(&self) -> Work {
        if let Some(reason) = &self.plan.blocked {
            return end(Status::Blocked, reason);
        }
        if let Some(verdict) = self.doubts.repeated() {
            let cause = verdict.to_string();
            let reason = format!(
                "the audit was inconclusive twice, for the same cause and on the same files: {}",
                excerpt(cause.trim(), MAX_REASON_BYTES)
            );
            return end(Status::Stalled, reason);
        }
        if self.progress.idle >= self.setup.policy.stall_rounds {
            return end(
                Status::Stalled,
                self.with_failure(format!("no progress in {} tries", self.progress.idle)),
            );
        }
        let step = self.plan.queue.front().filter(|_| !self.talk.unplanned);
        // After the last round the planner may still say done, unless the goal has failed since.
        let may_say_done = step.is_none() && (self.plan.new_work || self.talk.unplanned);
        if self.plan.next_round() > self.budget.rounds() && !may_say_done {
            return end(
                Status::Exhausted,
                self.with_failure(format!("the round budget of {} is spent", self.budget.rounds())),
            );
        }
        if let Some(step) = step {
            return Work::Execute(self.brief(Role::Executor).into(), step.clone());
        }
        let role = if self.plan.contract.version() == 0 { Role::Contract } else { Role::Planner };
        match self.calls.fault_of(role).filter(|fault| fault.tries >= self.setup.policy.tries) {
            Some(fault) => end(
                Status::Failed,
                format!(
                    "the {role} call failed {} times: {}. Mend its agent or choose another",
                    fault.tries, fault.error
                ),
            ),
            None if role == Role::Contract => Work::Contract(self.brief(role).into()),
            None => Work::Plan(self.brief(role).into()),
        }
    }

    fn with_failure(&self, reason: String) -> String {
        let Some(failure) = self.notes.latest_open_failure() else { return reason };
        let verdict = failure.verdict.to_string();
        format!(
            "{reason}. The latest verdict was {}: {}",
            failure.verdict.outcome(),
            excerpt(verdict.trim(), MAX_REASON_BYTES)
        )
    }

    /// Guarantee 8: role calls need every allowance, and checks and waits need time.
    fn afford(&self, work: Work) -> Work {
        let left = self.budget_left();
        let spent = match work {
            Work::Contract(_) | Work::Plan(_) | Work::Execute(..) | Work::Verify(..) => {
                left.spent_allowance()
            }
            Work::Check(_)
            | Work::Wait(..)
            | Work::ReviewStep(_)
            | Work::ReviewAttempt(..)
            | Work::ReviewVerdict(..) => left.time().is_zero().then_some("time"),
            Work::Decide(_)
            | Work::Survey { .. }
            | Work::Save(_)
            | Work::Restore(_)
            | Work::Reply(_) => None,
        };
        spent.map_or(work, |name| end(Status::Exhausted, format!("the {name} budget is spent")))
    }

    pub(crate) fn action(&self, work: Work) -> Action {
        let (round, services) = match &work {
            Work::Contract(_) => (0, self.plan.services.clone()),
            Work::Plan(_) | Work::ReviewStep(_) => {
                (self.plan.next_round(), self.plan.services.clone())
            }
            Work::Execute(_, step) => (self.plan.next_round(), self.plan.services_with(step)),
            _ => (self.plan.rounds.max(1), self.plan.services.clone()),
        };
        Action {
            id: self.position,
            round,
            left: self.budget_left(),
            escalation: self.progress.setbacks.max(self.progress.idle),
            snapshot: self.files.current.clone(),
            approved: self.gate.approved(),
            start: self.files.start.clone(),
            locked: self.facts.locked().collect(),
            head: self.files.head.clone(),
            needed: self.files.needed(),
            services,
            work,
        }
    }
}

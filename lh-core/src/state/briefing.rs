//! Chooses what each role is shown.

use std::sync::Arc;

use super::State;
use super::calls::is_interruption;
use crate::{Brief, Fact, Role, Step};

const LATEST_FACTS_FOR_PLANNER: usize = 8;
/// In the rounds between, the planner's list of facts only grows at its end, and stays in the cache.
const FACTS_FOLDED_AT_ONCE: usize = 5;
const LATEST_FACTS_FOR_STEP: usize = 2;
const RELATED_FACTS: usize = 8;
const IDLE_ROUNDS_BEFORE_WARNING: u32 = 2;
const FAILURES_BEFORE_DOUBT: u32 = 2;

impl State {
    /// The brief that a role would be shown now.
    pub fn brief(&self, role: Role) -> Brief {
        let attempted = self.plan.attempt.as_ref().map(|attempt| &attempt.step);
        let step = match role {
            Role::Executor => self.plan.queue.front().or(attempted),
            Role::Auditor => attempted,
            Role::Contract | Role::Planner | Role::Reply => None,
        };
        let facts = self.facts_for(step.map(Arc::as_ref));
        Brief {
            role,
            goal: self.goal.clone(),
            contract: self.plan.contract.clone(),
            messages: self.talk.recent.iter().cloned().collect(),
            folded_messages: self.talk.folded,
            folded_facts: self.facts.len() - facts.len(),
            facts,
            rounds: self.notes.rounds.clone(),
            // A verifier is given the results on the snapshot that it judges, with its subject.
            checks: if role == Role::Auditor {
                Vec::new()
            } else {
                self.ratchet.results().cloned().collect()
            },
            failures: self.notes.failures.clone(),
            notices: self.notices_for(role),
            left: self.budget_left(),
            new_work: self.plan.new_work,
            finished: self.facts.finished.clone(),
            locked: self.facts.locked().collect(),
            new_message: self.talk.unplanned,
        }
    }

    fn facts_for(&self, step: Option<&Step>) -> Vec<Fact> {
        if let Some(step) = step {
            let texts = step
                .criteria()
                .iter()
                .map(String::as_str)
                .chain([step.instruction()])
                .chain(step.check());
            return self.facts.select(LATEST_FACTS_FOR_STEP, RELATED_FACTS, texts);
        }
        let failure = self.notes.latest_open_failure().map(|failure| &**failure.verdict.evidence());
        let message = self.talk.recent.back().map(|message| message.text());
        self.facts.select(
            LATEST_FACTS_FOR_PLANNER + self.facts.len() % FACTS_FOLDED_AT_ONCE,
            RELATED_FACTS,
            failure.into_iter().chain(message),
        )
    }

    fn notices_for(&self, role: Role) -> Vec<Arc<str>> {
        let mut notices: Vec<Arc<str>> = self.notes.notices_since(self.plan.rounds).collect();
        let idle = self.progress.idle;
        if idle >= IDLE_ROUNDS_BEFORE_WARNING && matches!(role, Role::Planner | Role::Executor) {
            let limit = self.setup.policy.stall_rounds;
            notices.push(format!("No progress for {idle} rounds; at {limit} the run ends stalled. Change the approach.").into());
        }
        if role == Role::Planner {
            let failures =
                |check: &str| self.progress.failing_checks.get(check).copied().unwrap_or(0);
            let doubted = self.plan.contract.requirements().iter().filter(|requirement| {
                requirement.check().is_some_and(|check| failures(check) >= FAILURES_BEFORE_DOUBT)
            });
            notices.extend(doubted.map(|requirement| {
                let number = requirement.number();
                format!("The check of R{number} keeps failing. If the check itself is wrong, amend the contract.").into()
            }));
        }
        if let Some(fault) =
            self.calls.fault_of(role).filter(|fault| !is_interruption(&fault.error))
        {
            notices.push(format!("Your previous answer could not be used: {}", fault.error).into());
        }
        notices
    }
}

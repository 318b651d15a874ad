//! What the planner has decided, and how far the work on it has got.

use std::collections::VecDeque;
use std::sync::Arc;

use super::attempt::Attempt;
use crate::{Amendment, Claim, Contract, Decision, Result, Service, Step, Text};

const MAX_SERVICES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Plan {
    contract: Arc<Contract>,
    amendment: Option<Box<Amendment>>,
    queue: VecDeque<Arc<Step>>,
    attempt: Option<Attempt>,
    is_done: bool,
    blocked: Option<String>,
    rounds: u32,
    /// The latest round was cut short, so the next attempt takes its number.
    repeats_round: bool,
    has_new_work: bool,
    services: Vec<Service>,
    /// Of the latest executor. A verdict on the goal comes after its attempt has gone.
    claim: Option<Claim>,
    trace: Text,
}

impl Plan {
    pub(crate) fn contract(&self) -> &Arc<Contract> {
        &self.contract
    }

    /// The change to the contract that waits for consent.
    pub(crate) fn amendment(&self) -> Option<&Amendment> {
        self.amendment.as_deref()
    }

    /// The steps that have not started.
    pub(crate) fn queue(&self) -> &VecDeque<Arc<Step>> {
        &self.queue
    }

    pub(crate) fn attempt(&self) -> Option<&Attempt> {
        self.attempt.as_ref()
    }

    /// Whether the goal is to be judged.
    pub(crate) fn is_done(&self) -> bool {
        self.is_done
    }

    /// Why the planner has given up, if it has.
    pub(crate) fn blocked(&self) -> Option<&str> {
        self.blocked.as_deref()
    }

    pub(crate) fn rounds(&self) -> u32 {
        self.rounds
    }

    pub(crate) fn next_round(&self) -> u32 {
        if self.repeats_round { self.rounds.max(1) } else { self.rounds.saturating_add(1) }
    }

    /// Whether a step has run since the goal was last judged or changed.
    pub(crate) fn has_new_work(&self) -> bool {
        self.has_new_work
    }

    pub(crate) fn has_work(&self) -> bool {
        self.is_done || !self.queue.is_empty()
    }

    pub(crate) fn is_mid_step(&self) -> bool {
        self.attempt.is_some() || self.repeats_round
    }

    /// Whether the step under way has run to its end, and awaits only its verdict.
    pub(crate) fn has_ended_attempt(&self) -> bool {
        self.attempt.as_ref().is_some_and(|it| it.ending().is_some() && !it.was_interrupted())
    }

    pub(crate) fn claim(&self) -> Option<&Claim> {
        self.claim.as_ref()
    }

    pub(crate) fn trace(&self) -> &Text {
        &self.trace
    }

    pub(crate) fn services(&self) -> &[Service] {
        &self.services
    }

    /// The services that run once `step` has started. Past the limit, the oldest makes way.
    pub(crate) fn services_with(&self, step: &Step) -> Vec<Service> {
        let mut services = self.services.clone();
        if let Some(service) = step.service() {
            services.retain(|known| known.command() != service.command());
            services.push(service.clone());
            services.drain(..services.len().saturating_sub(MAX_SERVICES));
        }
        services
    }

    pub(super) fn draw_contract(&mut self, contract: &Contract) {
        self.contract = Arc::new(contract.after(&self.contract));
    }

    /// Adds the user's message to the contract.
    pub(super) fn add_requirement(&mut self, text: &Arc<str>) {
        self.contract = Arc::new(self.contract.with_message(text));
    }

    /// The planner must see a message before the goal is judged.
    pub(super) fn reopen(&mut self) {
        self.is_done = false;
        self.blocked = None;
        self.has_new_work = false;
    }

    /// Gives the amendment, if it has changed the contract.
    pub(super) fn settle_amendment(&mut self, agreed: bool) -> Option<Amendment> {
        let amendment = self.amendment.take()?;
        if !agreed {
            return None;
        }
        self.contract = Arc::new(self.contract.amended(&amendment));
        Some(*amendment)
    }

    pub(super) fn decide(&mut self, decision: &Decision) {
        self.queue.clear();
        match decision {
            Decision::Work(steps) => self.queue.extend(steps.iter().cloned().map(Arc::new)),
            Decision::Wait(wait) => self.queue.push_back(Arc::new(Step::waiting(wait.clone()))),
            Decision::Done => self.is_done = true,
            Decision::Ask(_) => {}
            Decision::Amend(amendment) => self.amendment = Some(Box::new(amendment.clone())),
            Decision::Blocked(reason) => {
                self.blocked = Some(reason.clone());
                self.has_new_work = false;
            }
        }
    }

    pub(super) fn replace_next_step(&mut self, step: &Step) {
        if let Some(next) = self.queue.front_mut() {
            *next = Arc::new(step.clone());
        }
    }

    pub(super) fn drop_steps(&mut self) {
        self.queue.clear();
    }

    /// Drops the step under way too. Its round stays spent.
    pub(super) fn abandon_steps(&mut self) {
        self.queue.clear();
        self.attempt = None;
        self.repeats_round = false;
    }

    /// For a wait, which is no round.
    pub(super) fn take_next_step(&mut self) -> Option<Arc<Step>> {
        self.queue.pop_front()
    }

    pub(super) fn begin_attempt(&mut self) -> Option<&Step> {
        let step = self.queue.pop_front()?;
        self.rounds = self.next_round();
        self.repeats_round = false;
        self.has_new_work = true;
        self.services = self.services_with(&step);
        Some(self.attempt.insert(Attempt::begin(step)).step())
    }

    pub(super) fn attempt_mut(&mut self) -> Option<&mut Attempt> {
        self.attempt.as_mut()
    }

    pub(super) fn end_execution(&mut self, claim: &Result<Claim>, trace: &Text, has_hooks: bool) {
        self.claim = claim.as_ref().ok().cloned();
        self.trace = trace.clone();
        if let Some(attempt) = &mut self.attempt {
            attempt.end(claim.clone(), trace.clone(), has_hooks);
        }
    }

    /// Puts an earlier executor's claim in the latest one's place.
    pub(super) fn set_claim(&mut self, claim: Option<Claim>) {
        self.claim = claim;
        self.trace = Text::default();
    }

    pub(super) fn take_attempt(&mut self) -> Option<Attempt> {
        self.attempt.take()
    }

    /// Puts a step that was cut short back at the front, at no cost in rounds.
    pub(super) fn retry(&mut self, attempt: &Attempt) {
        self.queue.push_front(attempt.step().clone());
        self.repeats_round = true;
    }

    pub(super) fn set_done(&mut self, is_done: bool) {
        self.is_done = is_done;
    }

    pub(super) fn note_goal_verdict(&mut self, has_passed: bool) {
        self.has_new_work = false;
        if has_passed {
            self.queue.clear();
        } else {
            self.is_done = false;
        }
    }

    pub(super) fn unblock(&mut self) {
        self.blocked = None;
    }

    /// Forgets all work that was planned or under way. Rounds stay spent.
    pub(super) fn drop_work(&mut self) {
        *self = Self {
            contract: self.contract.clone(),
            services: std::mem::take(&mut self.services),
            rounds: self.rounds,
            ..Self::default()
        };
    }
}

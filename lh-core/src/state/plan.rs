use std::collections::VecDeque;
use std::sync::Arc;

use super::calls::is_interruption;
use crate::{Amendment, CheckResult, Claim, Contract, DiffSummary, Result, Service, Step, Text};

const MAX_SERVICES: usize = 8;

/// What the planner has decided, and how far the work on it has got.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Plan {
    pub(super) contract: Arc<Contract>,
    pub(super) amendment: Option<Amendment>,
    pub(super) queue: VecDeque<Arc<Step>>,
    pub(super) attempt: Option<Attempt>,
    pub(super) done: bool,
    pub(super) blocked: Option<String>,
    pub(super) rounds: u32,
    /// The latest round was cut short, so the next attempt takes its number.
    repeats_round: bool,
    pub(super) new_work: bool,
    pub(super) services: Vec<Service>,
    pub(super) claim: Option<Claim>,
    pub(super) trace: Text,
}

/// A step that has started and has no verdict yet.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Attempt {
    pub(super) step: Arc<Step>,
    pub(super) ending: Option<Result<Claim>>,
    /// The owner died before it saw what the executor had left.
    pub(super) unobserved: bool,
    pub(super) changed: bool,
    pub(super) changes: DiffSummary,
    pub(super) trace: Text,
    pub(super) protected: DiffSummary,
    pub(super) checked: bool,
    pub(super) abstained: bool,
    /// The hooks have had their say on what the executor did.
    pub(super) reviewed: bool,
    /// Why a hook or a person denied it after it had run.
    pub(super) veto: Option<String>,
    pub(super) check: Option<CheckResult>,
}

impl Attempt {
    pub(super) fn claim(&self) -> Text {
        match &self.ending {
            Some(Ok(claim)) => claim.text.clone(),
            Some(Err(error)) => format!("(it did not finish) {error}").into(),
            None => Text::default(),
        }
    }

    pub(super) fn was_interrupted(&self) -> bool {
        matches!(&self.ending, Some(Err(error)) if is_interruption(error))
    }
}

impl Plan {
    pub(super) fn next_round(&self) -> u32 {
        self.rounds.saturating_add(u32::from(!self.repeats_round)).max(1)
    }

    pub(super) fn begin_attempt(&mut self) -> Option<&Step> {
        let step = self.queue.pop_front()?;
        self.rounds = self.next_round();
        self.repeats_round = false;
        self.new_work = true;
        self.services = self.services_with(&step);
        let attempt = Attempt {
            step,
            ending: None,
            unobserved: false,
            changed: false,
            changes: DiffSummary::default(),
            trace: Text::default(),
            protected: DiffSummary::default(),
            checked: false,
            abstained: false,
            reviewed: false,
            veto: None,
            check: None,
        };
        Some(&self.attempt.insert(attempt).step)
    }

    /// Puts a step that was cut short back at the front, at no cost in rounds.
    pub(super) fn retry(&mut self, attempt: Attempt) {
        self.queue.push_front(attempt.step);
        self.repeats_round = true;
    }

    /// Forgets all work that was planned or under way. Rounds stay spent.
    pub(super) fn drop_work(&mut self) {
        let (contract, services) = (self.contract.clone(), std::mem::take(&mut self.services));
        *self = Self { contract, services, rounds: self.rounds, ..Self::default() };
    }

    pub(super) fn has_work(&self) -> bool {
        self.done || !self.queue.is_empty()
    }

    /// Whether the step under way has run to its end, and awaits only its verdict.
    pub(super) fn has_ended_attempt(&self) -> bool {
        self.attempt.as_ref().is_some_and(|it| it.ending.is_some() && !it.was_interrupted())
    }

    pub(super) fn is_mid_step(&self) -> bool {
        self.attempt.is_some() || self.repeats_round
    }

    /// The services that run once `step` has started. Past the limit, the oldest makes way.
    pub(super) fn services_with(&self, step: &Step) -> Vec<Service> {
        let mut services = self.services.clone();
        if let Some(service) = step.service() {
            services.retain(|known| known.command() != service.command());
            services.push(service.clone());
            services.drain(..services.len().saturating_sub(MAX_SERVICES));
        }
        services
    }
}

//! Wraps the planner, the executor and the verifier in the remedies that are switched on.

use std::sync::Arc;

use crate::remedies::{
    AcceptanceTests, BestOf, Branches, Candidates, Cleanup, Parallel, Preflight, Routines,
    Splitting, WorkAhead,
};
use crate::roles::StepOption;
use crate::verify::integrity::Integrity;
use crate::verify::{Drift, VerifierExt};
use crate::{
    Agent, Cadence, Error, Executor, IntegrityMode, Planner, PreflightMode, RemedySettings, Result,
    Scope, Verifier,
};

const DEFAULT_CANDIDATES: usize = 5;
const DEFAULT_ROUNDS_BETWEEN: u32 = 5;
const MOST_AT_ONCE: usize = 16;

/// The agents that remedies call, where the settings name any.
pub(super) struct Helpers {
    pub(super) planning: Option<Arc<dyn Agent>>,
    pub(super) judging: Option<Arc<dyn Agent>>,
}

impl RemedySettings {
    pub(super) fn needs_agents(&self) -> bool {
        self.preflight != PreflightMode::Off || self.candidates || self.split || self.drift
    }

    pub(super) fn step_options(&self) -> impl Iterator<Item = StepOption> {
        let options = [
            (self.commands != Some(false), StepOption::Command),
            (self.integrity != IntegrityMode::Off, StepOption::Files),
            (self.cadence == Cadence::Milestones, StepOption::Milestone),
            (self.at_once() > 1, StepOption::Parallel),
        ];
        options.into_iter().filter_map(|(is_on, option)| is_on.then_some(option))
    }

    pub(super) fn check(&self) -> Result<()> {
        let counts = [self.parallel, self.best_of, self.candidate_count];
        if counts.into_iter().flatten().all(|count| (1..=MOST_AT_ONCE).contains(&count)) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "parallel, best_of and candidate_count must be from 1 to {MOST_AT_ONCE}"
        )))
    }

    pub(super) fn planner(
        &self,
        mut planner: Box<dyn Planner>,
        helpers: &Helpers,
        keeps_going: bool,
    ) -> Result<Box<dyn Planner>> {
        if self.candidates {
            let count = self.candidate_count.unwrap_or(DEFAULT_CANDIDATES);
            planner =
                Box::new(Candidates::new(planner, needed(&helpers.judging)?).with_count(count));
        }
        if self.split {
            planner = Box::new(Splitting::new(planner, needed(&helpers.planning)?));
        }
        // Steps that are joined share a verdict, so one that fails would take the others with it.
        if self.at_once() > 1 && !keeps_going {
            planner = Box::new(Parallel::new(planner));
        }
        if self.cleanup {
            let rounds = self.cleanup_every.unwrap_or(DEFAULT_ROUNDS_BETWEEN);
            planner = Box::new(Cleanup::new(planner, rounds));
        }
        if self.acceptance_tests {
            planner = Box::new(AcceptanceTests::new(planner));
        }
        Ok(match self.preflight {
            PreflightMode::Off => planner,
            PreflightMode::Ask => Box::new(Preflight::new(planner, needed(&helpers.planning)?)),
            PreflightMode::Assume => {
                Box::new(Preflight::new(planner, needed(&helpers.planning)?).assuming())
            }
        })
    }

    pub(super) fn executor(
        &self,
        mut executor: Box<dyn Executor>,
        keeps_going: bool,
    ) -> Box<dyn Executor> {
        if self.commands != Some(false) {
            executor = Box::new(Routines::new(executor));
        }
        if self.at_once() > 1 && keeps_going {
            executor = Box::new(WorkAhead::new(executor, self.at_once()));
        } else if self.at_once() > 1 {
            executor = Box::new(Branches::new(executor, self.at_once()));
        }
        match self.best_of {
            Some(attempts) => Box::new(BestOf::new(executor, attempts)),
            None => executor,
        }
    }

    pub(super) fn verifier(
        &self,
        mut verifier: Box<dyn Verifier>,
        helpers: &Helpers,
    ) -> Result<Box<dyn Verifier>> {
        match self.cadence {
            Cadence::Step => {}
            Cadence::Milestones => {
                verifier = Box::new(verifier.at_milestones(DEFAULT_ROUNDS_BETWEEN));
            }
            Cadence::Goal => {
                let scopes = [Scope::Goal, Scope::Amendment].into_iter();
                let scopes: Vec<_> = scopes.filter(|scope| verifier.applies(*scope)).collect();
                verifier = Box::new(verifier.for_scopes(scopes));
            }
        }
        if self.drift {
            verifier = Box::new(Drift::new(needed(&helpers.judging)?).and(verifier));
        }
        let integrity = |verifier| match &self.test_command {
            Some(command) => Integrity::new(verifier).with_test_command(command),
            None => Integrity::new(verifier),
        };
        Ok(match self.integrity {
            IntegrityMode::Off => verifier,
            IntegrityMode::Evidence => Box::new(integrity(verifier)),
            IntegrityMode::Fail => Box::new(integrity(verifier).failing()),
        })
    }

    fn at_once(&self) -> usize {
        self.parallel.unwrap_or(1)
    }
}

fn needed(agent: &Option<Arc<dyn Agent>>) -> Result<Arc<dyn Agent>> {
    agent.clone().ok_or_else(|| Error::invalid("this remedy needs an agent: set `agent`"))
}

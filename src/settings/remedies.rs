//! The `[remedies]` table of `lh.toml`, and the wrapping that it asks for.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::remedies::{
    AcceptanceTests, BestOf, Branches, Candidates, Cleanup, Parallel, Preflight, Routines,
    Splitting,
};
use crate::roles::StepOption;
use crate::verify::integrity::Integrity;
use crate::verify::{Drift, VerifierExt};
use crate::{Agent, Error, Executor, Planner, Result, Scope, Verifier};

const DEFAULT_CANDIDATES: usize = 5;
const DEFAULT_ROUNDS_BETWEEN: u32 = 5;
const MOST_AT_ONCE: usize = 16;

/// Remedies for the ways in which agents fail or waste. All that cost model calls are off by default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RemedySettings {
    /// Whether a step that has a command is done by it, without an agent. It is by default.
    pub commands: Option<bool>,
    /// Looks for missing inputs and contradictions before any change.
    pub preflight: PreflightMode,
    /// Makes several plans, and has the auditor's agent choose.
    pub candidates: bool,
    /// How many plans that is. The default is 5.
    pub candidate_count: Option<usize>,
    /// Splits a step that is too large, or that keeps failing.
    pub split: bool,
    /// What becomes of placeholders, weakened tests and edits out of bounds that a diff shows.
    pub integrity: IntegrityMode,
    /// The command that runs new tests on the files as they were. By default, the checks.
    pub test_command: Option<String>,
    /// Asks of each step whether it made the planned thing, or a look-alike.
    pub drift: bool,
    /// Has a separate agent write tests for the goal first, and then protects them.
    pub acceptance_tests: bool,
    /// Has a fresh agent clean up every few rounds, and before the goal verdict.
    pub cleanup: bool,
    /// How many rounds that is. The default is 5, and 0 cleans only before the verdict.
    pub cleanup_every: Option<u32>,
    /// Which steps the auditor judges.
    pub cadence: Cadence,
    /// How many independent steps may run at once, up to 16.
    pub parallel: Option<usize>,
    /// How many attempts each step gets at once, up to 16.
    pub best_of: Option<usize>,
}

/// What a preflight does with a doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PreflightMode {
    /// There is no preflight.
    #[default]
    Off,
    /// It asks the user, where a wrong guess would waste the work.
    Ask,
    /// It records an assumption.
    Assume,
}

/// What becomes of integrity findings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IntegrityMode {
    /// None are looked for.
    #[default]
    Off,
    /// They go to the auditor as evidence.
    Evidence,
    /// They fail the step.
    Fail,
}

/// Which steps the auditor judges. Checks run after every step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cadence {
    /// Each.
    #[default]
    Step,
    /// Milestones, and every fifth round.
    Milestones,
    /// None: only the goal.
    Goal,
}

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
        match counts.into_iter().flatten().all(|count| (1..=MOST_AT_ONCE).contains(&count)) {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "parallel, best_of and candidate_count must be from 1 to {MOST_AT_ONCE}"
            ))),
        }
    }

    pub(super) fn planner(
        &self,
        mut planner: Box<dyn Planner>,
        helpers: &Helpers,
    ) -> Result<Box<dyn Planner>> {
        if self.candidates {
            let count = self.candidate_count.unwrap_or(DEFAULT_CANDIDATES);
            planner =
                Box::new(Candidates::new(planner, needed(&helpers.judging)?).with_count(count));
        }
        if self.split {
            planner = Box::new(Splitting::new(planner, needed(&helpers.planning)?));
        }
        if self.at_once() > 1 {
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

    pub(super) fn executor(&self, mut executor: Box<dyn Executor>) -> Box<dyn Executor> {
        if self.commands != Some(false) {
            executor = Box::new(Routines::new(executor));
        }
        if self.at_once() > 1 {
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
        let integrity = |verifier| {
            self.test_command.iter().fold(Integrity::new(verifier), Integrity::with_test_command)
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
    agent.clone().ok_or_else(|| Error::invalid("this remedy needs an agent: pass --agent SPEC"))
}

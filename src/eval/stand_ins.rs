//! The parts that take an agent's or a check's place in some arms.

use super::site::Site;
use super::task::Solution;
use crate::{
    Claim, Command, Executor, Outcome, Result, StepContext, Verdict, Verifier, VerifyContext,
    async_trait,
};

/// Does the step with one of the task's own scripts. What that prints is the claim.
pub(super) struct Scripted {
    pub(super) site: Site,
    pub(super) solution: Solution,
}

#[async_trait]
impl Executor for Scripted {
    async fn execute(&self, _: &StepContext<'_>) -> Result<Claim> {
        Ok(Claim::new(self.site.solve(&self.solution).await?.trim()))
    }
}

/// Runs checks that the executor can neither read nor run, and tells only whether all passed.
pub(super) struct BlindChecks {
    pub(super) site: Site,
    pub(super) checks: Vec<Command>,
}

#[async_trait]
impl Verifier for BlindChecks {
    async fn verify(&self, _: &VerifyContext<'_>) -> Result<Verdict> {
        for check in &self.checks {
            if self.site.run(check.clone(), None).await?.outcome() != Outcome::Pass {
                return Ok(Verdict::fail("The work is not right yet. Try again."));
            }
        }
        Ok(Verdict::pass("The checks passed."))
    }
}

//! Steps that the engine does itself: waits and jobs.

use super::Step;
use crate::{Error, Job, Result, Wait};

impl Step {
    /// A step that only waits, for a plan that goes on afterwards. It takes no round and gets no
    /// verdict. If the wait's limit is reached, the later steps are dropped.
    pub fn waiting(wait: Wait) -> Self {
        let mut step = Self::new(format!("Wait for {wait}"));
        step.wait = Some(Box::new(wait));
        step
    }

    /// Has a [`Job`] do it, in place of the executor.
    #[must_use]
    pub fn with_job(self, job: Job) -> Self {
        Self { job: Some(Box::new(job)), ..self }
    }

    /// What it [waits for](Self::waiting).
    pub fn wait(&self) -> Option<&Wait> {
        self.wait.as_deref()
    }

    /// The job that does it.
    pub fn job(&self) -> Option<&Job> {
        self.job.as_deref()
    }

    /// Whether it is a wait or a job, which no executor is given.
    pub fn is_done_by_engine(&self) -> bool {
        self.wait.is_some() || self.job.is_some()
    }

    /// Whether it would start a job again that has had its one run.
    pub(crate) fn repeats_job(&self) -> bool {
        self.repair && self.job.is_some()
    }

    pub(super) fn validate_waiting(&self) -> Result<()> {
        let has_other_work = self.routine.is_some() || !self.parts.is_empty();
        if self.parts.iter().any(Self::is_done_by_engine) {
            return Err(Error::invalid("a wait or a job cannot run together with other steps"));
        }
        if let Some(wait) = &self.wait {
            if has_other_work || self.job.is_some() || self.check.is_some() {
                return Err(Error::invalid("a step that waits has no command, job or check"));
            }
            wait.validate()?;
        }
        if let Some(job) = &self.job {
            if has_other_work {
                return Err(Error::invalid("a step has a job or a command, and not both"));
            }
            job.validate()?;
        }
        Ok(())
    }
}

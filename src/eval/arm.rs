//! The ways of doing a suite's tasks that are compared.

use super::SuiteTask;
use super::task::Solution;
use crate::{AgentSpec, Error, Preset, Result, Settings};

/// One way of doing the tasks.
#[derive(Clone, Debug)]
pub struct Arm {
    pub(super) name: String,
    pub(super) settings: Settings,
    pub(super) manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manner {
    Plain,
    Blind,
    Reference,
}

impl Arm {
    /// An arm that runs each task with these settings, and with the task's check unless the
    /// settings verify nothing. On a suite for auditors, only their auditor plays.
    pub fn new(name: impl Into<String>, settings: Settings) -> Self {
        Self { name: name.into(), settings, manner: Manner::Plain }
    }

    /// An arm that tries again as `retry` does, but is never shown the check or what it printed.
    ///
    /// Between `direct` and `retry`, it tells what a second try is worth from what evidence is.
    pub fn blind(name: impl Into<String>, mut settings: Settings) -> Self {
        settings.preset = Preset::Retry;
        Self { name: name.into(), settings, manner: Manner::Blind }
    }

    /// An arm that runs each task's own solution, and calls no agent. It shows whether this machine
    /// can grade the suite.
    pub fn reference(name: impl Into<String>, mut settings: Settings) -> Self {
        settings.preset = Preset::Direct;
        settings.executor = Some(vec![no_agent()]);
        Self { name: name.into(), settings, manner: Manner::Reference }
    }

    /// Refuses a task that this arm cannot do.
    pub(super) fn check(&self, task: &SuiteTask) -> Result<()> {
        let Self { name, settings, manner } = self;
        let is_unaudited = settings.auditor.as_ref().is_some_and(Vec::is_empty);
        let has_auditor = settings.has(crate::Role::Auditor) && !is_unaudited;
        let needs_check = settings.preset == Preset::Retry || (settings.verifies() && is_unaudited);
        let lack_of_solution = task.stages.iter().find_map(|stage| match &stage.solution {
            None => Some("there is none"),
            Some(Solution::Broken(why)) => Some(why.as_str()),
            Some(_) => None,
        });
        let fault = if task.planted.is_some() {
            if has_auditor {
                return Ok(());
            }
            format!("is for auditors, and the arm `{name}` has none")
        } else if needs_check && task.check.is_none() && settings.check.is_empty() {
            format!("has no check.sh, which the arm `{name}` needs")
        } else if let (Manner::Reference, Some(why)) = (manner, lack_of_solution) {
            format!("needs a solution for the arm `{name}`: {why}")
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("task `{}` {fault}", task.name())))
    }
}

/// Fills a role that a script of the task will play.
pub(super) fn no_agent() -> AgentSpec {
    AgentSpec::Command("false".to_owned())
}

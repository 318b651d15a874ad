//! Makes the planner, the executor and the verifier that settings describe.

use std::path::Path;
use std::sync::Arc;

use super::agents::Casting;
use super::remedies::Helpers;
use super::validate::missing_agent;
use crate::lessons::{Advised, LessonStore};
use crate::made_tools::{ToolMaker, ToolShelf};
use crate::presets::Planning;
use crate::roles::{AgentExecutor, ByKind, Skills, StepOption};
use crate::verify::{Auditor, Quorum, Standby, VerifierExt};
use crate::workflow::LeavesBoxes;
use crate::{
    Agent, Executor, Harness, Home, Planner, PresetBuilder, Result, Role, Scope, Settings,
    Verifier, Workflow,
};

impl Settings {
    pub(super) fn parts(
        &self,
        folder: &Path,
        home: &Home,
        lessons: Option<LessonStore>,
        tools: Option<ToolShelf>,
    ) -> Result<PresetBuilder> {
        let servers = self.servers(folder)?;
        let casting = Casting { settings: self, home, servers, gui_servers: None };
        let helpers = self.helpers(&casting)?;
        let hooks = self.hooks(&casting)?;
        let planner = self.remedies.planner(self.planner(&casting)?, &helpers, self.keep_going)?;
        let (mut executor, mut verifier) = self.workers(&casting)?;
        if self.gui.is_on() {
            let casting = Casting { gui_servers: Some(self.gui_servers(folder)?), ..casting };
            let (gui_executor, gui_verifier) = self.workers(&casting)?;
            executor = Box::new(ByKind::new(executor, gui_executor));
            verifier = Box::new(ByKind::new(verifier, gui_verifier));
        }
        if let Some(tools) = tools {
            executor = Box::new(ToolMaker::new(executor, tools));
        }
        if let Some(lessons) = lessons {
            let mut advised = Advised::new(executor, lessons);
            if let Some(tokens) = self.lesson_tokens {
                advised = advised.with_max_tokens(tokens);
            }
            executor = Box::new(advised);
        }
        if self.tick
            && let Some(file) = self.workflow.as_ref().and_then(Workflow::file)
            && file.is_relative()
        {
            executor = Box::new(LeavesBoxes { executor, file: file.to_owned() });
        }
        let mut builder = Harness::builder();
        for rule in hooks {
            builder = builder.hook(rule);
        }
        Ok(builder
            .planner(planner)
            .executor(self.remedies.executor(executor, self.keep_going))
            .verifier(self.remedies.verifier(verifier, &helpers)?))
    }

    /// The auditors, with the remedies that help them, for work that no agent of these settings did.
    pub(crate) fn auditors_alone(&self, folder: &Path, home: &Home) -> Result<Box<dyn Verifier>> {
        let servers = self.servers(folder)?;
        let casting = Casting { settings: self, home, servers, gui_servers: None };
        self.remedies.verifier(self.auditors(&casting)?, &self.helpers(&casting)?)
    }

    /// The planner's agent, or else the executor's, with no MCP servers.
    pub(crate) fn thinker(&self, home: &Home) -> Result<Arc<dyn Agent>> {
        let casting =
            Casting { settings: self, home, servers: Default::default(), gui_servers: None };
        let role = if self.has(Role::Planner) { Role::Planner } else { Role::Executor };
        casting.agent_for(role)?.ok_or_else(|| missing_agent(role))
    }

    fn planner(&self, casting: &Casting<'_>) -> Result<Box<dyn Planner>> {
        if let Some(workflow) = &self.workflow {
            return Ok(Box::new(workflow.clone()));
        }
        let gui = self.gui.is_on().then_some(StepOption::Gui);
        let options = self.remedies.step_options().chain(gui).collect();
        let planning = Planning {
            options,
            max_subtasks: self.decompose.max_subtasks,
            advice: self.advice.planner.clone(),
        };
        Ok(self.preset.planner(casting.agent_for(Role::Planner)?, planning))
    }

    /// A remedy calls the planner's or the auditor's agent, or else the executor's.
    fn helpers(&self, casting: &Casting<'_>) -> Result<Helpers> {
        if !self.remedies.needs_agents() {
            return Ok(Helpers { planning: None, judging: None });
        }
        let agent = |role| match casting.agent_for(role)? {
            None => casting.agent_for(Role::Executor),
            own => Ok(own),
        };
        Ok(Helpers { planning: agent(Role::Planner)?, judging: agent(Role::Auditor)? })
    }

    fn workers(&self, casting: &Casting<'_>) -> Result<(Box<dyn Executor>, Box<dyn Verifier>)> {
        let agent = casting.agent_for(Role::Executor)?;
        let mut executor = AgentExecutor::new(agent.ok_or_else(|| missing_agent(Role::Executor))?);
        if let Some(advice) = self.advice.executor.as_deref() {
            executor = executor.with_advice(advice);
        }
        let executor = executor.with_skills(Skills::load(&self.skills)?);
        let verifier = if self.has_standby_auditor() {
            let standby = Standby::new(self.preset.verifier(casting.standby_auditor()?));
            Box::new(if self.judges_each_task() {
                standby.judging_unchecked_steps()
            } else {
                standby
            })
        } else {
            self.auditors(casting)?
        };
        Ok((Box::new(executor), verifier))
    }

    /// The first auditor judges steps alone, since a vote on each would multiply the run's cost.
    fn auditors(&self, casting: &Casting<'_>) -> Result<Box<dyn Verifier>> {
        let first = self.preset.verifier(casting.agent_for(Role::Auditor)?);
        let further = self.further_auditors();
        if further.is_empty() {
            return Ok(first);
        }
        let first: Arc<dyn Verifier> = first.into();
        let mut vote = Quorum::new(self.audit_votes.unwrap_or(1 + further.len()))
            .noting_dissent()
            .with(first.clone());
        for spec in further {
            vote = vote.with(Auditor::new(casting.agent(spec, Role::Auditor)?));
        }
        let steps = first.applies(Scope::Step).then_some(Scope::Step);
        Ok(Box::new(first.for_scopes(steps).and(vote.for_scopes([Scope::Goal, Scope::Amendment]))))
    }
}

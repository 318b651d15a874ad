//! Puts one question to an agent, outside any task.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::roles::AgentExecutor;
use crate::{
    Agent, Decision, Episode, Error, Harness, Home, PlanContext, Planner, Policy, Result, Settings,
    async_trait,
};

/// It is a run of its own, and so is confined, retried and recorded as any planner is.
pub(crate) struct OneCall {
    /// What a `command:` agent sees as `$LH_ROLE`.
    pub(crate) role: &'static str,
    /// The run's goal, which no agent is shown.
    pub(crate) purpose: &'static str,
    pub(crate) instructions: &'static str,
    pub(crate) prompt: String,
}

impl OneCall {
    /// The first reply that `read` accepts. The agent can read `folder`, and not change it.
    pub(crate) async fn ask<T>(
        self,
        settings: &Settings,
        home: &Home,
        folder: &Path,
        read: impl Fn(&str) -> Result<T> + Send + Sync + 'static,
    ) -> Result<String> {
        let agent = settings.thinker(home)?;
        let purpose = self.purpose;
        let reply = Arc::new(OnceLock::new());
        let asker = Asker {
            agent: agent.clone(),
            call: self,
            check: Box::new(move |text| read(text).map(drop)),
            reply: reply.clone(),
        };
        let builder = Harness::builder()
            .planner(asker)
            .executor(AgentExecutor::new(agent))
            .budget(settings.budget())
            .policy(Policy::default().without_verification());
        let harness = home.equip(builder, folder, settings.environment(folder)).await?.build();
        let report = harness.run(purpose).await?;
        reply.get().cloned().ok_or_else(|| Error::other(report.reason()))
    }
}

type Check = dyn Fn(&str) -> Result<()> + Send + Sync;

struct Asker {
    agent: Arc<dyn Agent>,
    call: OneCall,
    check: Box<Check>,
    reply: Arc<OnceLock<String>>,
}

#[async_trait]
impl Planner for Asker {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let episode = Episode::new(cx, self.call.instructions, &self.call.prompt);
        let reply = episode.with_role_name(self.call.role).play(&self.agent).await?;
        (self.check)(&reply)?;
        self.reply.get_or_init(|| reply);
        Ok(Decision::Done)
    }
}

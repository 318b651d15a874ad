//! Asks an agent for changes, given the runs that failed.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use super::Adjustment;
use crate::eval::{Suite, Trial};
use crate::files::{read_json, write_json};
use crate::{
    Agent, Decision, Episode, Error, Harness, Home, PlanContext, Planner, Policy, Result, Settings,
    Status, async_trait, excerpt, read_json_reply, roles::AgentExecutor, untrusted,
};

const MAX_FAILURES: usize = 12;
const MAX_GOAL_BYTES: usize = 1500;

#[derive(Deserialize)]
struct Reply {
    proposals: Vec<Proposal>,
}

/// Its change is read later, so that one forbidden key does not lose the other proposals.
#[derive(Deserialize)]
pub(super) struct Proposal {
    #[serde(default)]
    pub(super) reason: String,
    pub(super) change: Value,
}

/// It has the goals and the harness's own evidence, and nothing that a grader printed.
pub(super) fn prompt(
    suite: &Suite,
    failures: &[&Trial],
    current: &Adjustment,
    count: usize,
) -> Result<String> {
    let cases = suite.tasks().iter().filter_map(|task| {
        let trial = failures.iter().find(|it| it.task == task.name())?;
        let goal = excerpt(task.goal(), MAX_GOAL_BYTES);
        let failure = trial.last_failure.as_deref();
        let case = format!(
            "Goal: {goal}\nThe run ended {}: {}\nIts last failed verdict: {}",
            trial.status,
            trial.reason,
            failure.unwrap_or("none")
        );
        Some(format!("# A task that was not solved\n\n{}\n\n", untrusted(&case)))
    });
    let cases: String = cases.take(MAX_FAILURES).collect();
    let current = serde_json::to_string(current)?;
    Ok(format!("{cases}# The current change\n\n{current}\n\nGive at most {count} proposals.\n"))
}

/// It is a run of its own, and so is confined, retried and recorded as any planner is.
pub(super) async fn propose(
    settings: &Settings,
    prompt: String,
    results: &Path,
) -> Result<Vec<Proposal>> {
    let folder = results.join(format!("proposal-{:.12}", blake3::hash(prompt.as_bytes()).to_hex()));
    let file = folder.with_extension("json");
    if read_json::<String>(&file)?.is_none() {
        std::fs::create_dir_all(&folder)?;
        let home = Home::at(results.join("state"))?;
        let agent = settings.thinker(&home)?;
        let builder = Harness::builder()
            .planner(Proposer { agent: agent.clone(), prompt, reply: OnceLock::new() })
            .executor(AgentExecutor::new(agent))
            .budget(settings.budget())
            .policy(Policy::default().without_verification());
        let harness = home.equip(builder, &folder, settings.environment(&folder)).await?.build();
        let report = harness.run("Propose changes").await?;
        if report.status() != Status::Unverified {
            return Err(Error::other(format!("no change was proposed: {}", report.reason())));
        }
        write_json(&file, &report.reply())?;
    }
    Ok(read_json_reply::<Reply>(&read_json::<String>(&file)?.unwrap_or_default())?.proposals)
}

struct Proposer {
    agent: Arc<dyn Agent>,
    prompt: String,
    reply: OnceLock<String>,
}

#[async_trait]
impl Planner for Proposer {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let episode = Episode::new(cx, include_str!("propose.md"), &self.prompt);
        let reply = episode.with_role_name("evolver").play(&self.agent).await?;
        read_json_reply::<Reply>(&reply)?;
        self.reply.get_or_init(|| reply);
        Ok(Decision::Done)
    }

    async fn reply(&self, _: &PlanContext<'_>) -> Result<String> {
        Ok(self.reply.get().cloned().unwrap_or_default())
    }
}

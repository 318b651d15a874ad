use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::roles::{AgentExecutor, AgentPlanner, Decomposer, StepOption};
use crate::verify::{Auditor, VerifierExt};
use crate::{
    Agent, Brief, ContextStore, Decision, Error, Executor, Harness, HarnessBuilder, NoVerifier,
    PlanContext, Planner, Policy, Result, Role, RoundNote, Scope, Step, Verifier, async_trait,
};

const MAX_REPEATED_BYTES: usize = 1000;

/// A builder whose planner, executor and verifier a [`Preset`] has chosen.
pub type PresetBuilder = HarnessBuilder<Box<dyn Planner>, Box<dyn Executor>, Box<dyn Verifier>>;

/// What a [`PresetBuilder`] builds once a [`Home`](crate::Home) has equipped it, and what `Settings` make.
pub type PresetHarness =
    Harness<Box<dyn Planner>, Box<dyn Executor>, Box<dyn Verifier>, Arc<dyn ContextStore>>;

/// A ready choice of parts for the one engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Preset {
    /// A planner chooses each step from verified state. An auditor judges each step, and the goal.
    #[default]
    Audit,
    /// Ordered subtasks and a synthesis step; then an auditor judges the goal, and each defect
    /// gets a repair.
    Decompose,
    /// The goal is the step, attempted until it is verified. It needs a check or a verifier.
    Retry,
    /// One attempt and no verification: the baseline. It refuses checks, asks no verifier, and ends `unverified`.
    Direct,
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = &[Self::Audit, Self::Decompose, Self::Retry, Self::Direct];

    /// A builder in which `agent` plays every role that the preset has.
    pub fn builder(self, agent: impl Agent + 'static) -> PresetBuilder {
        let agent: Arc<dyn Agent> = Arc::new(agent);
        Harness::builder()
            .planner(self.planner(Some(agent.clone()), Planning::default()))
            .executor(Box::new(AgentExecutor::new(agent.clone())) as Box<dyn Executor>)
            .verifier(self.verifier(Some(agent)))
            .policy(self.policy())
    }

    /// Whether an agent plays this role.
    pub fn has(self, role: Role) -> bool {
        matches!(self, Self::Audit | Self::Decompose) || role == Role::Executor
    }

    /// The policy that its builder starts with.
    pub fn policy(self) -> Policy {
        if self == Self::Direct {
            Policy::default().without_verification()
        } else {
            Policy::default()
        }
    }

    pub(crate) fn planner(self, agent: Option<Arc<dyn Agent>>, how: Planning) -> Box<dyn Planner> {
        let (options, advice) = (how.options.iter().copied(), how.advice.as_deref().into_iter());
        match (self, agent) {
            (Self::Audit, Some(agent)) => {
                let planner = options.fold(AgentPlanner::new(agent), AgentPlanner::with_option);
                Box::new(advice.fold(planner, AgentPlanner::with_advice))
            }
            (Self::Decompose, Some(agent)) => {
                let planner = options.fold(Decomposer::new(agent), Decomposer::with_option);
                let planner = advice.fold(planner, Decomposer::with_advice);
                Box::new(how.max_subtasks.into_iter().fold(planner, Decomposer::with_max_subtasks))
            }
            _ => {
                let in_gui = how.options.contains(&StepOption::Gui);
                Box::new(GoalAsStep { retries: self != Self::Direct, in_gui })
            }
        }
    }

    pub(crate) fn verifier(self, auditor: Option<Arc<dyn Agent>>) -> Box<dyn Verifier> {
        match (self, auditor.map(Auditor::new)) {
            (Self::Audit, Some(auditor)) => Box::new(auditor.covering_last_step()),
            (Self::Decompose, Some(auditor)) => {
                Box::new(auditor.for_scopes([Scope::Goal, Scope::Amendment]))
            }
            _ => Box::new(NoVerifier),
        }
    }
}

/// What settings can change about a preset's planner.
#[derive(Default)]
pub(crate) struct Planning {
    pub(crate) options: Vec<StepOption>,
    pub(crate) max_subtasks: Option<usize>,
    pub(crate) advice: Option<String>,
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Audit => "audit",
            Self::Decompose => "decompose",
            Self::Retry => "retry",
            Self::Direct => "direct",
        })
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|preset| preset.to_string() == name).ok_or_else(|| {
            let known: Vec<String> = Self::ALL.iter().map(Self::to_string).collect();
            Error::invalid(format!("there is no preset `{name}`: use one of {}", known.join(", ")))
        })
    }
}

/// Plans without a model: the one step is the whole goal.
struct GoalAsStep {
    retries: bool,
    in_gui: bool,
}

#[async_trait]
impl Planner for GoalAsStep {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let brief = cx.brief();
        let failure = brief.failures().iter().rfind(|failure| !failure.is_superseded());
        Ok(match failure {
            Some(failure) if !self.retries && brief.has_new_work() => {
                Decision::Blocked(format!("the one attempt failed: {}", failure.verdict()))
            }
            // A part that wraps this one has taken back the step's `then_done`.
            _ if brief.has_new_work() && is_accepted(brief) && brief.scores().is_none() => {
                Decision::Done
            }
            _ if self.in_gui => Decision::step(whole_goal(brief).in_gui().then_done()),
            _ => Decision::step(whole_goal(brief).then_done()),
        })
    }

    fn respects_access(&self) -> bool {
        true
    }
}

fn is_accepted(brief: &Brief) -> bool {
    let is_own = |note: &RoundNote| note.role().is_none();
    brief.open_failure(Scope::Step).is_none() && brief.rounds().any(is_own)
}

/// A short goal is said again, since a small model acts on what it read last.
fn whole_goal(brief: &Brief) -> Step {
    let text = brief.goal().text().trim();
    let is_short = text.len() <= MAX_REPEATED_BYTES && brief.messages().is_empty();
    Step::new(if is_short { text } else { "Do the whole goal." })
}

//! The settings as they are written in a file, and stored with a run.

mod agents;
mod everyday;
mod forms;
mod hooks;
mod learning;
mod remedies;
mod spec;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use agents::{AgentSettings, PriceSettings};
pub use everyday::{Compaction, DecomposeSettings, GuiSettings, MemorySettings, WebSettings};
pub(crate) use forms::one_or_more;
pub use forms::parse_duration;
pub use hooks::HookSettings;
pub use learning::{Advice, TelemetrySettings};
pub use remedies::{Cadence, IntegrityMode, PreflightMode, RemedySettings};
pub use spec::AgentSpec;

use crate::mcp::McpServer;
use crate::react::ToolMode;
use crate::{Budget, Effort, Error, ErrorKind, Policy, Preset, Result, Role, Setup, Workflow};

/// Describes a harness in plain values. They are fixed when a run starts, and stored with it.
///
/// Start from [`Settings::new`], the default or a [`SettingsFile`](crate::SettingsFile), and
/// set the fields that differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Which roles there are, and what is verified.
    pub preset: Preset,
    /// A file with a fixed plan, in place of the planner: TOML, or a Markdown checklist.
    pub plan: Option<PathBuf>,
    /// That plan as it was read, so that a resume does not depend on the file.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) workflow: Option<Workflow>,
    /// Pauses the run once it has its contract and first plan.
    pub plan_only: bool,
    /// Sets aside a task of the plan that cannot be done, and goes on with those that do not need it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_going: bool,
    /// Ticks each task's box in the plan's file, once it is verified.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tick: bool,
    /// Works in a new worktree, and commits each checkpoint to a new git branch of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Commands that give a new worktree its dependencies. With any, the checks must also pass in a
    /// clean checkout of the last commit.
    #[serde(deserialize_with = "forms::one_or_more", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "forms::Names")]
    pub setup: Vec<String>,
    /// Untracked files that a new worktree gets a copy of, in gitignore syntax.
    #[serde(deserialize_with = "forms::one_or_more", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "forms::Names")]
    pub copy: Vec<String>,
    /// A command that gets the report on stdin, at every ending and every question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<String>,
    /// Remedies for the ways in which agents fail or waste.
    pub remedies: RemedySettings,

    /// Further instructions for the planner and the executor.
    pub advice: Advice,
    /// Learns from repaired failures, and shows executors what earlier runs here have learnt.
    pub lessons: bool,
    /// The tokens that lessons may add to a prompt. The default is 600.
    pub lesson_tokens: Option<u64>,
    /// Lets an executor save a tested script as a tool for later steps and, with `lessons`, for
    /// later runs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub make_tools: bool,
    /// The evolved version that these settings come from.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evolved: Option<u32>,
    /// An evaluation's check, which commands know as `$LH_CHECK`.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) check_script: Option<PathBuf>,
    /// What the goal is to carry as its [caveats](crate::Goal::caveat).
    #[serde(skip)]
    pub(super) caveats: Vec<String>,
    /// Where traces go.
    pub telemetry: TelemetrySettings,

    /// The agents for each role that names none of its own: the first, and those to fall back on.
    #[serde(with = "forms::agents")]
    #[schemars(with = "Option<forms::Names>")]
    pub agent: Option<Vec<AgentSpec>>,
    /// The planner's agents.
    #[serde(with = "forms::agents")]
    #[schemars(with = "Option<forms::Names>")]
    pub planner: Option<Vec<AgentSpec>>,
    /// The executor's agents, cheapest first.
    #[serde(with = "forms::agents")]
    #[schemars(with = "Option<forms::Names>")]
    pub executor: Option<Vec<AgentSpec>>,
    /// The auditor's agents. With an empty list, or `none`, the checks alone decide.
    #[serde(with = "forms::agents")]
    #[schemars(with = "Option<forms::Names>")]
    pub auditor: Option<Vec<AgentSpec>>,
    /// Further auditors, each of which judges the goal and amendments beside the first.
    #[serde(with = "forms::agents", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<forms::Names>")]
    pub extra_auditors: Option<Vec<AgentSpec>>,
    /// How many of all the auditors must pass the goal. By default, every one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_votes: Option<usize>,
    /// How many failed or idle rounds in a row move the executor to its next agent. 0 never does.
    pub escalate_after: Option<u32>,

    /// How hard every role's model reasons.
    pub effort: Option<Effort>,
    /// Where every role's model is served.
    pub base_url: Option<String>,
    /// How a model API uses tools.
    pub tool_mode: Option<ToolMode>,
    /// The most model calls in one episode on a model API.
    pub max_turns: Option<u32>,
    /// How long an agent may be silent before it is ended.
    #[serde(with = "forms::time")]
    #[schemars(with = "Option<String>")]
    pub idle_timeout: Option<Duration>,
    /// Settings for single agents, by SPEC, over those above.
    pub agents: BTreeMap<AgentSpec, AgentSettings>,

    /// Files of the usual `mcpServers` JSON. They may hold keys, so only their paths are stored.
    pub mcp: Vec<PathBuf>,
    /// Further MCP servers, by name.
    pub mcp_servers: BTreeMap<String, McpServer>,

    /// Folders of skills, which executors are told of.
    pub skills: Vec<PathBuf>,
    /// Files and folders that come with the goal.
    pub attach: Vec<PathBuf>,
    /// Whether model APIs get the tools for the web, documents and pictures. By default they do,
    /// unless the tool mode is `actions`.
    pub everyday_tools: Option<bool>,
    /// The `decompose` preset's switches.
    pub decompose: DecomposeSettings,
    /// How an episode on a model API stays within its window.
    pub memory: MemorySettings,
    /// The web tools.
    pub web: WebSettings,
    /// Steps in a browser or a desktop program.
    pub gui: GuiSettings,

    /// Commands that must exit 0 before a run is complete.
    #[serde(deserialize_with = "forms::one_or_more")]
    #[schemars(with = "forms::Names")]
    pub check: Vec<String>,
    /// A command that prints a number to lower. Only the steps that lower it are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimize: Option<String>,
    /// A command that prints a number to raise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximize: Option<String>,
    /// The score that ends the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<f64>,
    /// How many tries in a row may bring no gain. The default is 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patience: Option<u32>,
    /// Paths that no step may create, change or delete, in gitignore syntax.
    #[serde(deserialize_with = "forms::one_or_more")]
    #[schemars(with = "forms::Names")]
    pub protect: Vec<String>,
    /// Ignored paths that snapshots hold all the same.
    #[serde(deserialize_with = "forms::one_or_more")]
    #[schemars(with = "forms::Names")]
    pub include: Vec<String>,

    /// Hooks, in the order in which they are asked.
    pub hook: Vec<HookSettings>,
    /// How long a hook may take before it counts as a denial.
    #[serde(with = "forms::time")]
    #[schemars(with = "Option<String>")]
    pub hook_timeout: Option<Duration>,
    /// Lets irreversible steps run without asking. Hooks still ask.
    pub no_approvals: bool,

    /// Further folders that every role may write to.
    pub writable: Vec<PathBuf>,
    /// Folders of build output, which judges may write to as well. They need not exist yet.
    pub build_cache: Vec<PathBuf>,
    /// Files and folders outside the workspace that no role or check may read.
    pub hidden: Vec<PathBuf>,
    /// Runs commands without confinement.
    pub no_sandbox: bool,
    /// Has an agent CLI use its login, though a key is set that it would otherwise bill.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub use_login: bool,
    /// Uses no overlays, as on a system that allows none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_overlay: bool,
    /// Keeps the auditor's commands read-only, as the planner's are.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub read_only_auditor: bool,

    /// Rounds in all.
    pub max_rounds: Option<u32>,
    /// Running time in all, without pauses and waits for a usage limit.
    #[serde(with = "forms::time")]
    #[schemars(with = "Option<String>")]
    pub max_time: Option<Duration>,
    /// Uncached tokens in all. By default they are limited only where a role calls a model API.
    pub max_tokens: Option<u64>,
    /// US dollars in all. Every agent's price must be known.
    pub max_cost: Option<f64>,
    /// Time for one call to a planner, executor or auditor.
    #[serde(with = "forms::time")]
    #[schemars(with = "Option<String>")]
    pub step_timeout: Option<Duration>,
    /// Time for one check.
    #[serde(with = "forms::time")]
    #[schemars(with = "Option<String>")]
    pub check_timeout: Option<Duration>,
    /// The longest wait for a usage limit to reset. With `off`, the run pauses at once.
    #[serde(with = "forms::time")]
    #[schemars(with = "Option<String>")]
    pub limit_wait: Option<Duration>,
    /// How long to keep retrying through one provider outage.
    #[serde(with = "forms::time")]
    #[schemars(with = "Option<String>")]
    pub outage_wait: Option<Duration>,
}

impl Settings {
    /// The default settings, with one agent in every role.
    pub fn new(agent: AgentSpec) -> Self {
        Self { agent: Some(vec![agent]), ..Self::default() }
    }

    /// The JSON Schema of `lh.toml`.
    pub fn schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    /// The settings that a run was started with.
    ///
    /// # Errors
    /// If its host assembled the harness itself.
    pub fn of_run(setup: &Setup) -> Result<Self> {
        let stored = setup.settings().get("longhorizon").ok_or_else(|| {
            Error::invalid(format!(
                "run {} was started by another program, which must resume it",
                setup.run()
            ))
        })?;
        Self::deserialize(stored).map_err(|error| {
            Error::new(
                ErrorKind::Corrupt,
                format!("the settings of run {} cannot be read: {error}", setup.run()),
            )
        })
    }

    /// Whether an agent plays this role.
    pub fn has(&self, role: Role) -> bool {
        if !self.preset.has(role) {
            return false;
        }
        let has_fixed_plan = self.plan.is_some();
        match role {
            Role::Executor => true,
            Role::Auditor if self.has_standby_auditor() => false,
            Role::Auditor => self.verifies(),
            _ => !has_fixed_plan,
        }
    }

    /// A fixed plan with a check is there to save model calls. So unless an auditor is named, one
    /// is called only for a goal that the checks cannot settle.
    pub(super) fn has_standby_auditor(&self) -> bool {
        self.preset.has(Role::Auditor)
            && self.plan.is_some()
            && self.auditor.is_none()
            && self.extra_auditors.as_ref().is_none_or(Vec::is_empty)
            && self.has_checks()
            && self.score_command().is_none()
    }

    pub(super) fn has_checks(&self) -> bool {
        let mut planned = self.workflow.iter().flat_map(Workflow::checks);
        !self.check.is_empty() || planned.next().is_some()
    }

    /// The settings with their plan read, so that the roles and the budget take it into account.
    /// [`harness`](Self::harness) reads it too, if this has not.
    ///
    /// # Errors
    /// As [`Workflow::read`] does.
    pub fn with_plan_read(mut self) -> Result<Self> {
        if let (Some(path), None) = (&self.plan, &self.workflow) {
            self.workflow = Some(Workflow::read(path)?);
        }
        Ok(self)
    }

    /// The agents that play a role. There are none if the preset lacks it, or nobody is named.
    pub fn agents_for(&self, role: Role) -> &[AgentSpec] {
        let own = match role {
            _ if !self.has(role) => return &[],
            Role::Auditor => &self.auditor,
            Role::Executor => &self.executor,
            _ => &self.planner,
        };
        own.as_deref().or(self.agent.as_deref()).unwrap_or_default()
    }

    /// The auditors that judge the goal beside the first. There are none if there is no first.
    pub fn further_auditors(&self) -> &[AgentSpec] {
        if self.agents_for(Role::Auditor).is_empty() {
            return &[];
        }
        self.extra_auditors.as_deref().unwrap_or_default()
    }

    /// The first role that needs an agent and has none.
    pub fn unfilled_role(&self) -> Option<Role> {
        ROLES.into_iter().find(|role| {
            let is_declined = *role == Role::Auditor && self.auditor.is_some();
            self.has(*role) && !is_declined && self.agents_for(*role).is_empty()
        })
    }

    /// What a run may spend.
    pub fn budget(&self) -> Budget {
        let agents = ROLES.into_iter().flat_map(|role| self.agents_for(role));
        let gui = self.gui.executor.iter().chain(&self.gui.auditor).flatten();
        let mut all = agents.chain(gui).chain(self.further_auditors());
        let calls_api = all.any(|agent| matches!(agent, AgentSpec::Api(..)));
        let planned = self.workflow.as_ref().map_or(0, |workflow| workflow.steps().len() as u32);
        // Each task's share is then at least a try and two repairs.
        let planned = if self.keep_going { 3 * planned } else { planned };
        let default = Budget::default().with_rounds(Budget::default().rounds() + planned);
        self.limits_over(if calls_api { default } else { default.with_tokens(None) })
    }

    /// `budget`, with the limits that these settings name in place of its own.
    pub fn limits_over(&self, budget: Budget) -> Budget {
        let budget = match self.max_cost {
            Some(usd) => budget.with_cost_usd(usd),
            None => budget,
        };
        budget
            .with_rounds(self.max_rounds.unwrap_or(budget.rounds()))
            .with_tokens(self.max_tokens.or(budget.tokens()))
            .with_time(self.max_time.unwrap_or(budget.time()))
            .with_step_timeout(self.step_timeout.unwrap_or(budget.step_timeout()))
            .with_check_timeout(self.check_timeout.unwrap_or(budget.check_timeout()))
    }

    /// The settings for a workspace that has moved, with the paths in it.
    pub(crate) fn follow_move(&mut self, from: &Path, to: &Path) {
        let folders = [&mut self.writable, &mut self.build_cache, &mut self.skills];
        let files = [&mut self.mcp, &mut self.gui.mcp, &mut self.attach];
        for path in folders.into_iter().chain(files).flatten() {
            if let Ok(inside) = path.strip_prefix(from) {
                *path = to.join(inside);
            }
        }
    }

    pub(crate) fn verifies(&self) -> bool {
        self.policy().verifies()
    }

    pub(super) fn policy(&self) -> Policy {
        let mut policy = self.preset.policy();
        if self.decompose.no_verify {
            policy = policy.without_verification();
        }
        if self.plan_only {
            policy = policy.pausing_after_plan();
        }
        if self.no_approvals {
            policy = policy.without_approvals();
        }
        if self.read_only_auditor {
            policy = policy.with_read_only_auditor();
        }
        if let Some(timeout) = self.hook_timeout {
            policy = policy.with_hook_timeout(timeout);
        } else if self.has_policies() {
            policy = policy.with_hook_timeout(TIME_FOR_AN_AGENT_TO_JUDGE);
        }
        if let Some(wait) = self.limit_wait {
            policy = policy.with_limit_wait(wait);
        }
        if let Some(wait) = self.outage_wait {
            policy = policy.with_outage_wait(wait);
        }
        policy
    }
}

const TIME_FOR_AN_AGENT_TO_JUDGE: Duration = Duration::from_mins(10);
const ROLES: [Role; 3] = [Role::Planner, Role::Executor, Role::Auditor];

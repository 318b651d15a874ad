use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::ApiModel;
use crate::cli::CommandAgent;
use crate::local::Local;
use crate::react::{ReactAgent, ToolMode};
use crate::{
    Agent, AgentSpec, Budget, Error, ErrorKind, Home, Preset, PresetHarness, Result, Role, Setup,
};

/// Describes a harness in plain values, as `lh`'s flags do. They are stored with each run.
///
/// Start from [`Settings::new`] or the default, and set the fields that differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Which roles there are, and what is verified.
    pub preset: Preset,
    /// The agent for each role that names none of its own.
    pub agent: Option<AgentSpec>,
    /// The planner's agent.
    pub planner: Option<AgentSpec>,
    /// The executor's agent.
    pub executor: Option<AgentSpec>,
    /// The auditor's agent, or none at all.
    pub auditor: Option<AuditorSpec>,
    /// Where every role's model is served.
    pub base_url: Option<String>,
    /// Makes models choose tools through a schema, for those that have no native tool calls.
    pub actions: bool,
    /// The most model calls in one episode on a model API.
    pub max_turns: Option<u32>,
    /// How long a `command:` agent may print nothing before it is ended. By default, for ever.
    pub idle_timeout: Option<Duration>,
    /// Further folders that every role may write to.
    pub writable: Vec<PathBuf>,
    /// Folders of build output, which judges may write to as well. They need not exist yet.
    pub build_caches: Vec<PathBuf>,
    /// Runs commands without confinement.
    pub no_sandbox: bool,
    /// What a run may spend. See [`Settings::default_budget`].
    pub budget: Option<Budget>,
}

/// Who audits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AuditorSpec {
    /// Nobody: the checks alone decide.
    None,
    /// This agent.
    #[serde(untagged)]
    Agent(AgentSpec),
}

impl FromStr for AuditorSpec {
    type Err = Error;

    fn from_str(spec: &str) -> Result<Self> {
        if spec == "none" { Ok(Self::None) } else { spec.parse().map(Self::Agent) }
    }
}

impl Settings {
    /// The default settings, with one agent in every role.
    pub fn new(agent: AgentSpec) -> Self {
        Self { agent: Some(agent), ..Self::default() }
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

    /// The agent that plays a role, if the preset has that role and an agent is named for it.
    pub fn agent_for(&self, role: Role) -> Option<&AgentSpec> {
        let own = match (role, &self.auditor) {
            _ if !self.preset.has(role) => return None,
            (Role::Auditor, Some(AuditorSpec::None)) => return None,
            (Role::Auditor, Some(AuditorSpec::Agent(spec))) => Some(spec),
            (Role::Auditor, None) => None,
            (Role::Executor, _) => self.executor.as_ref(),
            _ => self.planner.as_ref(),
        };
        own.or(self.agent.as_ref())
    }

    /// The budget if none is set. Tokens are limited only where a role calls a model API directly.
    pub fn default_budget(&self) -> Budget {
        let is_api = |role| matches!(self.agent_for(role), Some(AgentSpec::Api(..)));
        let calls_api = [Role::Planner, Role::Executor, Role::Auditor].into_iter().any(is_api);
        if calls_api { Budget::default() } else { Budget::default().with_tokens(None) }
    }

    /// Where commands will run. A `CARGO_TARGET_DIR` outside `workspace` counts as a build cache.
    pub fn environment(&self, workspace: impl AsRef<Path>) -> Local {
        let workspace = workspace.as_ref();
        let cargo_target = std::env::var_os("CARGO_TARGET_DIR").map(|path| workspace.join(path));
        let caches = self.build_caches.iter().cloned();
        let caches = caches.chain(cargo_target.filter(|path| is_apart(path, workspace)));
        // Snapshots may hold a cache in the workspace, and then a judge's writes must be undone.
        let (outside, inside): (Vec<_>, Vec<_>) = caches.partition(|it| is_apart(it, workspace));
        let local = self.writable.iter().chain(&inside).fold(Local::new(), Local::with_writable);
        let local = outside.iter().fold(local, Local::with_build_cache);
        if self.no_sandbox { local.without_sandbox() } else { local }
    }

    /// The harness for working in `folder`, with its state in `home`.
    ///
    /// # Errors
    /// If a role has no agent, a key is missing, or a folder is missing or unsafe. Nothing is spent.
    pub async fn harness(&self, folder: impl AsRef<Path>, home: &Home) -> Result<PresetHarness> {
        let settings = self.checked()?;
        let agent = |role| settings.build_agent(role, home);
        let executor = agent(Role::Executor)?.ok_or_else(|| missing_agent(Role::Executor))?;
        let builder = settings
            .preset
            .cast(executor, agent(Role::Planner)?, agent(Role::Auditor)?)
            .budget(settings.budget.unwrap_or_else(|| settings.default_budget()))
            .settings(serde_json::json!({ "longhorizon": serde_json::to_value(&settings)? }));
        Ok(home.equip(builder, &folder, settings.environment(&folder)).await?.build())
    }

    /// The settings as they can be stored: free of secrets, and meaning the same from any folder.
    fn checked(&self) -> Result<Self> {
        if self.base_url.as_deref().is_some_and(holds_credentials) {
            return Err(Error::invalid(
                "the base URL holds a password or key, and settings are stored with the run: put it in the provider's key variable",
            ));
        }
        if self.idle_timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(Error::invalid(
                "an idle timeout of zero would end every call: leave it out to have none",
            ));
        }
        let resolve = |folder: &PathBuf| {
            let unusable = |error| {
                Error::invalid(format!(
                    "the writable folder {} cannot be used: {error}. Create it first",
                    folder.display()
                ))
            };
            folder.canonicalize().map_err(unusable)
        };
        Ok(Self {
            writable: self.writable.iter().map(resolve).collect::<Result<_>>()?,
            build_caches: (self.build_caches.iter().map(std::path::absolute))
                .collect::<std::io::Result<_>>()?,
            ..self.clone()
        })
    }

    fn build_agent(&self, role: Role, home: &Home) -> Result<Option<Arc<dyn Agent>>> {
        let is_wanted = self.preset.has(role)
            && !(role == Role::Auditor && self.auditor == Some(AuditorSpec::None));
        Ok(Some(match self.agent_for(role) {
            None if is_wanted => return Err(missing_agent(role)),
            None => return Ok(None),
            Some(AgentSpec::Command(script)) => {
                let agent = CommandAgent::new(script).with_history_folder(home.history_folder());
                Arc::new(self.idle_timeout.into_iter().fold(agent, CommandAgent::with_idle_timeout))
            }
            Some(AgentSpec::Api(provider, model)) => {
                let model = self
                    .base_url
                    .iter()
                    .fold(ApiModel::builder(*provider, model), |model, url| model.base_url(url));
                let mode = if self.actions { ToolMode::Actions } else { ToolMode::Native };
                let agent =
                    ReactAgent::new(model.build()?).with_standard_tools().with_tool_mode(mode);
                let agent = self.writable.iter().fold(agent, ReactAgent::with_folder);
                Arc::new(self.max_turns.into_iter().fold(agent, ReactAgent::with_max_turns))
            }
        }))
    }
}

/// Whether `folder`, which need not exist yet, is neither in the workspace nor above it.
fn is_apart(folder: &Path, workspace: &Path) -> bool {
    let nearest = folder.ancestors().find_map(|folder| folder.canonicalize().ok());
    nearest.zip(workspace.canonicalize().ok()).is_some_and(|(nearest, workspace)| {
        let is_above = folder.exists() && workspace.starts_with(&nearest);
        !is_above && !nearest.starts_with(&workspace)
    })
}

fn missing_agent(role: Role) -> Error {
    Error::invalid(format!(
        "no agent is set for the {role}: pass --agent SPEC, such as openai:MODEL or command:COMMAND"
    ))
}

fn holds_credentials(url: &str) -> bool {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let authority = address.rsplit("://").next().and_then(|rest| rest.split('/').next());
    let query = query.to_lowercase();
    authority.is_some_and(|authority| authority.contains('@'))
        || ["key=", "token=", "secret="].iter().any(|name| query.contains(name))
}

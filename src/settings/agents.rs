//! Makes the agent that a SPEC names.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Compaction, Settings};
use crate::api::{ApiModel, ApiModelBuilder};
use crate::cli::{AcpAgent, Cli, CliAgent, CommandAgent};
use crate::compaction::{Pruner, Summarizer};
use crate::mcp::{McpServer, McpTools};
use crate::react::{ReactAgent, ToolMode};
use crate::roles::AgentList;
use crate::tools::{Desktop, ReadDocument, Screenshot, ViewImage};
use crate::{Agent, AgentSpec, Compactor, Effort, Error, Home, Model, Price, Result, Role, Usage};

/// Settings for one agent, over those for all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AgentSettings {
    /// The model that it is asked to use, if it is an ACP agent.
    pub model: Option<String>,
    /// How hard its model reasons.
    pub effort: Option<Effort>,
    /// Where its model is served.
    pub base_url: Option<String>,
    /// How it uses tools, if it is a model API.
    pub tool_mode: Option<ToolMode>,
    /// The tokens that its model's window holds, in place of the table's figure.
    pub context_window: Option<u64>,
    /// The cap on each of its model's replies, if it is a model API.
    pub max_output_tokens: Option<u32>,
    /// Its price, in place of the table's.
    pub price: Option<PriceSettings>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PriceSettings {
    /// Of input.
    pub input: f64,
    /// Of output, reasoning included.
    pub output: f64,
    /// Of input read from a cache. By default, as other input.
    pub cache_read: Option<f64>,
    /// Of input written to a cache. By default, as other input.
    pub cache_write: Option<f64>,
}

impl PriceSettings {
    fn price(self) -> Result<Price> {
        let mut rates =
            [self.input, self.output].into_iter().chain(self.cache_read).chain(self.cache_write);
        if rates.any(|rate| !rate.is_finite() || rate < 0.0) {
            return Err(Error::invalid("a price must be a number from 0"));
        }
        Ok(Price::per_million(self.input, self.output)
            .with_cache_read(self.cache_read.unwrap_or(self.input))
            .with_cache_write(self.cache_write.unwrap_or(self.input)))
    }
}

/// Applies a builder's method for each value of an option or a list.
pub(super) trait Each: Sized {
    fn each<T>(
        self,
        values: impl IntoIterator<Item = T>,
        set: impl FnMut(Self, T) -> Self,
    ) -> Self {
        values.into_iter().fold(self, set)
    }
}

impl<T> Each for T {}

/// What the agents of one harness share.
pub(super) struct Casting<'a> {
    pub(super) settings: &'a Settings,
    pub(super) home: &'a Home,
    pub(super) servers: BTreeMap<String, McpServer>,
    /// The further servers of GUI steps, if these agents are for those.
    pub(super) gui_servers: Option<BTreeMap<String, McpServer>>,
}

/// An agent, and whether its calls will have a known cost.
type Priced = (Arc<dyn Agent>, bool);

impl Casting<'_> {
    pub(super) fn agent_for(&self, role: Role) -> Result<Option<Arc<dyn Agent>>> {
        let own = match (&self.gui_servers, role) {
            (Some(_), Role::Executor) => self.settings.gui.executor.as_deref(),
            (Some(_), _) if self.settings.has(role) => self.settings.gui.auditor.as_deref(),
            _ => None,
        };
        let named = |spec: &AgentSpec| Ok::<_, Error>((spec.to_string(), self.agent(spec, role)?));
        let specs = own.unwrap_or(self.settings.agents_for(role));
        let agents: Result<Vec<_>> = specs.iter().map(named).collect();
        let mut agents = agents?.into_iter();
        Ok(agents.next().map(|(name, first)| -> Arc<dyn Agent> {
            if agents.len() == 0 {
                return first;
            }
            let list = AgentList::new(name, first)
                .each(agents, |list, (name, agent)| list.then(name, agent))
                .each(self.settings.escalate_after, AgentList::with_escalate_after);
            Arc::new(list)
        }))
    }

    fn agent(&self, spec: &AgentSpec, role: Role) -> Result<Arc<dyn Agent>> {
        let (own, price) = self.settings_of(spec)?;
        let (agent, is_priced) = match spec {
            AgentSpec::Api(..) => (self.react(spec, own.tool_mode)?, true),
            AgentSpec::Cli(cli, model) => self.cli(*cli, model.as_deref(), own, price, role)?,
            AgentSpec::Acp(command) => self.acp(command, own, price, role),
            AgentSpec::Command(script) => self.command(script, price),
        };
        self.require_price(spec, || is_priced).map(|()| agent)
    }

    fn settings_of(&self, spec: &AgentSpec) -> Result<(AgentSettings, Option<Price>)> {
        let all = self.settings;
        let own = all.agents.get(spec).cloned().unwrap_or_default();
        let own = AgentSettings {
            effort: own.effort.or(all.effort),
            base_url: own.base_url.or_else(|| all.base_url.clone()),
            tool_mode: own.tool_mode.or(all.tool_mode),
            ..own
        };
        let price = own.price.map(PriceSettings::price).transpose();
        Ok((own, price.map_err(|error| error.context(spec))?))
    }

    /// The table takes a moment to load, so it is asked only if the answer matters.
    fn require_price(&self, spec: &AgentSpec, is_priced: impl FnOnce() -> bool) -> Result<()> {
        if self.settings.max_cost.is_none() || is_priced() {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "--max-cost needs every agent's price, and that of {spec} is unknown. Name a model \
             that the price table has, or add to lh.toml, in dollars for a million tokens:\n\
             [agents.{}]\nprice = {{ input = 3, output = 15 }}",
            toml::Value::from(spec.to_string())
        )))
    }

    fn model(&self, spec: &AgentSpec) -> Result<Arc<ApiModel>> {
        let AgentSpec::Api(provider, name) = spec else {
            return Err(Error::invalid(format!("{spec} is not a model API: write PROVIDER:MODEL")));
        };
        let (own, price) = self.settings_of(spec)?;
        let model = ApiModel::builder(*provider, name)
            .each(own.base_url, ApiModelBuilder::base_url)
            .each(own.effort, ApiModelBuilder::effort)
            .each(own.context_window, ApiModelBuilder::context_window)
            .each(own.max_output_tokens, ApiModelBuilder::max_output_tokens)
            .each(self.settings.idle_timeout, ApiModelBuilder::idle_timeout)
            .each(price, ApiModelBuilder::price)
            .build()?;
        self.require_price(spec, || model.priced(Usage::measured(1, 1)).cost_usd().is_some())?;
        Ok(Arc::new(model))
    }

    fn react(&self, spec: &AgentSpec, tool_mode: Option<ToolMode>) -> Result<Arc<dyn Agent>> {
        let (Settings { memory, web, gui, .. }, model) = (self.settings, self.model(spec)?);
        let writer = memory.summarizer.as_ref().map_or(Ok(model.clone()), |it| self.model(it))?;
        let compactor: Box<dyn Compactor> = match memory.compaction {
            Compaction::Summarize => Box::new(Summarizer::new(writer)),
            Compaction::HandOff => Box::new(Summarizer::new(writer).handing_off()),
            Compaction::Prune => Box::new(Pruner::new()),
        };
        let display = gui.display.as_ref().filter(|_| self.gui_servers.is_some());
        let mut agent = ReactAgent::new(model)
            .with_standard_tools()
            .with_compactor(compactor)
            .each(memory.compact_at, ReactAgent::with_compact_at)
            .each(tool_mode, ReactAgent::with_tool_mode)
            .each(&self.settings.writable, ReactAgent::with_folder)
            .each(self.settings.max_turns, ReactAgent::with_max_turns)
            .each(display, |agent, it| {
                agent.with_tool(Screenshot::new(it)).with_tool(Desktop::new(it))
            })
            .each(self.servers_for(Role::Executor), |agent, (name, server)| {
                agent.with_tool_source(McpTools::new(&name, server))
            });
        if self.settings.everyday_tools.unwrap_or(tool_mode != Some(ToolMode::Actions)) {
            agent = web.equip(agent).with_tool(ReadDocument::new()).with_tool(ViewImage::new());
        }
        Ok(Arc::new(web.equip_search(agent)?))
    }

    /// An outside program takes a server whole, so as a judge it gets none that can act on a GUI.
    fn servers_for(&self, role: Role) -> BTreeMap<String, McpServer> {
        let gui = self.gui_servers.iter().flatten().filter(|_| role == Role::Executor);
        self.servers.iter().chain(gui).map(|(name, it)| (name.clone(), it.clone())).collect()
    }

    fn cli(
        &self,
        cli: Cli,
        model: Option<&str>,
        own: AgentSettings,
        price: Option<Price>,
        role: Role,
    ) -> Result<Priced> {
        let program = crate::find_program(&cli.to_string()).ok_or_else(|| {
            Error::invalid(format!(
                "`{cli}` is not on PATH: install it with `{}`",
                cli.install_hint()
            ))
        })?;
        let Settings { writable, build_cache, .. } = self.settings;
        let agent = CliAgent::new(cli)
            .with_program(program)
            .with_history_folder(self.home.history_folder())
            .each(model, CliAgent::with_model)
            .each(own.effort, CliAgent::with_effort)
            .each(own.base_url, CliAgent::with_base_url)
            .each(price, CliAgent::with_price)
            .each(self.settings.idle_timeout, CliAgent::with_idle_timeout)
            .each(writable.iter().chain(build_cache), CliAgent::with_writable)
            .each(self.servers_for(role), |agent, (name, server)| {
                agent.with_mcp_server(name, server)
            });
        let agent = if self.settings.no_sandbox { agent.without_sandbox() } else { agent };
        let is_priced = self.settings.max_cost.is_some() && agent.is_priced();
        Ok((Arc::new(agent), is_priced))
    }

    fn acp(&self, command: &str, own: AgentSettings, price: Option<Price>, role: Role) -> Priced {
        let is_priced = price.is_some();
        let agent = AcpAgent::new(command)
            .with_history_folder(self.home.history_folder())
            .each(own.model, AcpAgent::with_model)
            .each(own.effort, AcpAgent::with_effort)
            .each(price, AcpAgent::with_price)
            .each(self.settings.idle_timeout, AcpAgent::with_idle_timeout)
            .each(self.servers_for(role), |agent, (name, server)| {
                agent.with_mcp_server(name, server)
            });
        (Arc::new(agent), is_priced)
    }

    fn command(&self, script: &str, price: Option<Price>) -> Priced {
        let is_priced = price.is_some();
        let agent = CommandAgent::new(script)
            .with_history_folder(self.home.history_folder())
            .each(price, CommandAgent::with_price)
            .each(self.settings.idle_timeout, CommandAgent::with_idle_timeout);
        (Arc::new(agent), is_priced)
    }
}

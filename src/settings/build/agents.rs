//! Makes the agent that a SPEC names.

use std::collections::BTreeMap;
use std::sync::Arc;

use lh_backends::expand_variables;

use crate::api::ApiModel;
use crate::cli::{AcpAgent, Cli, CliAgent, CommandAgent};
use crate::compaction::{Pruner, Summarizer};
use crate::mcp::{McpServer, McpTools};
use crate::react::{ReactAgent, ToolMode};
use crate::roles::AgentList;
use crate::tools::{Desktop, ReadDocument, Screenshot, ViewImage};
use crate::{
    Agent, AgentSettings, AgentSpec, Compaction, Compactor, Error, Home, Model, Price,
    PriceSettings, Result, Role, Settings, Usage,
};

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

impl Settings {
    /// Each agent that a run would call, with its role.
    pub(crate) fn agents_in_use(&self) -> Vec<(Role, &AgentSpec)> {
        let mut all = Vec::new();
        for role in [Role::Planner, Role::Executor, Role::Auditor] {
            all.extend(self.agents_for(role).iter().map(|spec| (role, spec)));
        }
        all.extend(self.further_auditors().iter().map(|spec| (Role::Auditor, spec)));
        all
    }

    /// The variable whose key an agent CLI will bill, whether or not it has a login.
    pub(crate) fn key_that_outranks_login(&self, spec: &AgentSpec) -> Option<&'static str> {
        let AgentSpec::Cli(cli, _) = spec else { return None };
        if self.use_login && !self.has_base_url(spec) {
            return None;
        }
        let is_set = |name: &&str| std::env::var_os(name).is_some_and(|key| !key.is_empty());
        cli.keys_before_login().iter().copied().find(is_set)
    }

    pub(crate) fn has_base_url(&self, spec: &AgentSpec) -> bool {
        self.base_url.is_some() || self.agents.get(spec).is_some_and(|own| own.base_url.is_some())
    }
}

/// Makes the agents of one harness, from what they share.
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
        self.first_of(own.unwrap_or(self.settings.agents_for(role)), role)
    }

    /// The auditor that is kept in reserve: the agent for all roles, or else the executor's.
    pub(super) fn standby_auditor(&self) -> Result<Option<Arc<dyn Agent>>> {
        let executors = self.settings.agents_for(Role::Executor);
        self.first_of(self.settings.agent.as_deref().unwrap_or(executors), Role::Auditor)
    }

    /// The first of `specs`, which falls back on the others.
    fn first_of(&self, specs: &[AgentSpec], role: Role) -> Result<Option<Arc<dyn Agent>>> {
        let Some((first, fallbacks)) = specs.split_first() else { return Ok(None) };
        let agent = self.agent(first, role)?;
        if fallbacks.is_empty() {
            return Ok(Some(agent));
        }
        let mut list = AgentList::new(first.to_string(), agent);
        for spec in fallbacks {
            list = list.then(spec.to_string(), self.agent(spec, role)?);
        }
        if let Some(rounds) = self.settings.escalate_after {
            list = list.with_escalate_after(rounds);
        }
        Ok(Some(Arc::new(list)))
    }

    pub(super) fn agent(&self, spec: &AgentSpec, role: Role) -> Result<Arc<dyn Agent>> {
        let (own, price) = self.settings_of(spec)?;
        let (agent, is_priced) = match spec {
            AgentSpec::Api(..) => (self.react(spec, own.tool_mode)?, true),
            AgentSpec::Cli(cli, model) => self.cli(*cli, model.as_deref(), own, price, role)?,
            AgentSpec::Acp(command) => self.acp(command, own, price, role),
            AgentSpec::Command(script) => self.command(script, price),
            AgentSpec::A2a(url) => self.remote(url, own, price)?,
        };
        self.require_price(spec, || is_priced)?;
        Ok(agent)
    }

    pub(super) fn settings_of(&self, spec: &AgentSpec) -> Result<(AgentSettings, Option<Price>)> {
        let all = self.settings;
        let own = all.agents.get(spec).cloned().unwrap_or_default();
        let mut headers = BTreeMap::new();
        for (name, value) in &own.headers {
            let context = |error: Error| error.context(format!("the header `{name}` of {spec}"));
            headers.insert(name.clone(), expand_variables(value).map_err(context)?);
        }
        let own = AgentSettings {
            headers,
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
            "`max_cost` needs every agent's price, and that of {spec} is unknown. Name a model \
             that the price table has, or add to lh.toml, in dollars for a million tokens:\n\
             [agents.{}]\nprice = {{ input = 3, output = 15 }}",
            toml::Value::from(spec.to_string())
        )))
    }

    pub(super) fn model(&self, spec: &AgentSpec) -> Result<Arc<ApiModel>> {
        let AgentSpec::Api(provider, name) = spec else {
            return Err(Error::invalid(format!("{spec} is not a model API: write PROVIDER:MODEL")));
        };
        let (own, price) = self.settings_of(spec)?;
        let mut builder = ApiModel::builder(*provider, name);
        if let Some(url) = own.base_url {
            builder = builder.base_url(url);
        }
        for (name, value) in own.headers {
            builder = builder.header(name, value);
        }
        if let Some(effort) = own.effort {
            builder = builder.effort(effort);
        }
        if let Some(tokens) = own.context_window {
            builder = builder.context_window(tokens);
        }
        if let Some(tokens) = own.max_output_tokens {
            builder = builder.max_output_tokens(tokens);
        }
        if let Some(timeout) = self.settings.idle_timeout {
            builder = builder.idle_timeout(timeout);
        }
        if let Some(price) = price {
            builder = builder.price(price);
        }
        let model = builder.build()?;
        self.require_price(spec, || model.priced(Usage::measured(1, 1)).cost_usd().is_some())?;
        Ok(Arc::new(model))
    }

    fn react(&self, spec: &AgentSpec, tool_mode: Option<ToolMode>) -> Result<Arc<dyn Agent>> {
        let Settings { memory, web, gui, .. } = self.settings;
        let model = self.model(spec)?;
        let writer = match &memory.summarizer {
            Some(summarizer) => self.model(summarizer)?,
            None => model.clone(),
        };
        let compactor: Box<dyn Compactor> = match memory.compaction {
            Compaction::Summarize => Box::new(Summarizer::new(writer)),
            Compaction::HandOff => Box::new(Summarizer::new(writer).handing_off()),
            Compaction::Prune => Box::new(Pruner::new()),
        };
        let mut agent = ReactAgent::new(model).with_standard_tools().with_compactor(compactor);
        if let Some(share) = memory.compact_at {
            agent = agent.with_compact_at(share);
        }
        if let Some(mode) = tool_mode {
            agent = agent.with_tool_mode(mode);
        }
        if let Some(turns) = self.settings.max_turns {
            agent = agent.with_max_turns(turns);
        }
        for folder in &self.settings.writable {
            agent = agent.with_folder(folder);
        }
        if self.is_for_gui()
            && let Some(display) = &gui.display
        {
            agent = agent.with_tool(Screenshot::new(display)).with_tool(Desktop::new(display));
        }
        // Our own agent keeps a judge from the tools that act, so every role gets every server.
        for (name, server) in self.servers_for(Role::Executor) {
            agent = agent.with_tool_source(McpTools::new(&name, server));
        }
        if self.settings.everyday_tools.unwrap_or(tool_mode != Some(ToolMode::Actions)) {
            agent = web.equip(agent).with_tool(ReadDocument::new()).with_tool(ViewImage::new());
        }
        Ok(Arc::new(web.equip_search(agent)?))
    }

    /// An outside program takes a server whole, so as a judge it gets none that can act on a GUI.
    fn servers_for(&self, role: Role) -> BTreeMap<String, McpServer> {
        let mut servers = self.servers.clone();
        if role == Role::Executor
            && let Some(gui) = &self.gui_servers
        {
            servers.extend(gui.clone());
        }
        servers
    }

    fn is_for_gui(&self) -> bool {
        self.gui_servers.is_some()
    }

    fn cli(
        &self,
        cli: Cli,
        model: Option<&str>,
        own: AgentSettings,
        price: Option<Price>,
        role: Role,
    ) -> Result<Priced> {
        let program = crate::find_program(cli.program()).ok_or_else(|| {
            Error::invalid(format!(
                "`{}` is not on PATH: install it with `{}`",
                cli.program(),
                cli.install_hint()
            ))
        })?;
        let Settings { writable, build_cache, .. } = self.settings;
        let mut agent = CliAgent::new(cli)
            .with_program(program)
            .with_history_folder(self.home.history_folder());
        if let Some(model) = model {
            agent = agent.with_model(model);
        }
        if let Some(effort) = own.effort {
            agent = agent.with_effort(effort);
        }
        if let Some(url) = own.base_url {
            agent = agent.with_base_url(url);
        }
        for (name, value) in own.headers {
            agent = agent.with_header(name, value);
        }
        if self.settings.use_login {
            agent = agent.using_login();
        }
        if let Some(price) = price {
            agent = agent.with_price(price);
        }
        if let Some(timeout) = self.settings.idle_timeout {
            agent = agent.with_idle_timeout(timeout);
        }
        for folder in writable.iter().chain(build_cache) {
            agent = agent.with_writable(folder);
        }
        for (name, server) in self.servers_for(role) {
            agent = agent.with_mcp_server(name, server);
        }
        if self.settings.no_sandbox {
            agent = agent.without_sandbox();
        }
        let is_priced = self.settings.max_cost.is_some() && agent.is_priced();
        Ok((Arc::new(agent), is_priced))
    }

    fn acp(&self, command: &str, own: AgentSettings, price: Option<Price>, role: Role) -> Priced {
        let is_priced = price.is_some();
        let mut agent = AcpAgent::new(command).with_history_folder(self.home.history_folder());
        if let Some(model) = own.model {
            agent = agent.with_model(model);
        }
        if let Some(effort) = own.effort {
            agent = agent.with_effort(effort);
        }
        if let Some(price) = price {
            agent = agent.with_price(price);
        }
        if let Some(timeout) = self.settings.idle_timeout {
            agent = agent.with_idle_timeout(timeout);
        }
        for (name, server) in self.servers_for(role) {
            agent = agent.with_mcp_server(name, server);
        }
        (Arc::new(agent), is_priced)
    }

    fn remote(&self, url: &str, own: AgentSettings, price: Option<Price>) -> Result<Priced> {
        let is_priced = price.is_some();
        let mut agent = crate::cli::A2aAgent::new(url)?;
        for (name, value) in own.headers {
            agent = agent.with_header(&name, &value)?;
        }
        if let Some(price) = price {
            agent = agent.with_price(price);
        }
        if let Some(timeout) = self.settings.idle_timeout {
            agent = agent.with_idle_timeout(timeout);
        }
        Ok((Arc::new(agent), is_priced))
    }

    fn command(&self, script: &str, price: Option<Price>) -> Priced {
        let is_priced = price.is_some();
        let mut agent = CommandAgent::new(script).with_history_folder(self.home.history_folder());
        if let Some(price) = price {
            agent = agent.with_price(price);
        }
        if let Some(timeout) = self.settings.idle_timeout {
            agent = agent.with_idle_timeout(timeout);
        }
        (Arc::new(agent), is_priced)
    }
}

//! Refuses settings that cannot work or must not be stored, before anything is spent.

use std::path::PathBuf;

use lh_backends::is_literal_secret;

use crate::local::{Local, Sandbox};
use crate::{AgentSpec, Error, GuiSettings, Preset, Result, Role, Settings};

impl Settings {
    fn check_no_secrets(&self) -> Result<()> {
        let own_urls = self.agents.values().flat_map(|agent| &agent.base_url);
        let services = self.web.search.iter().chain(&self.telemetry.otlp);
        let mut urls = self.base_url.iter().chain(own_urls).chain(services);
        if urls.any(|url| holds_credentials(url)) {
            return Err(Error::invalid(
                "the base URL holds a password or key, and settings are stored with the run: put it in the provider's key variable",
            ));
        }
        for (spec, agent) in &self.agents {
            if !agent.headers.is_empty()
                && matches!(spec, AgentSpec::Acp(_) | AgentSpec::Command(_))
            {
                return Err(Error::invalid(format!(
                    "{spec} makes its own requests, so it cannot be given `headers`"
                )));
            }
            if let Some((name, _)) =
                agent.headers.iter().find(|(name, value)| header_holds_key(name, value))
            {
                return Err(Error::invalid(format!(
                    "the header {name} of {spec} looks like a key, and settings are stored with the run: write \"${{VARIABLE}}\""
                )));
            }
        }
        for (name, server) in self.mcp_servers.iter().chain(&self.gui.mcp_servers) {
            if let Some(secret) = server.literal_secret() {
                return Err(Error::invalid(format!(
                    "{secret} of the MCP server `{name}` looks like a key, and settings are stored with the run: write \"${{VARIABLE}}\", or move the server to a file named in `mcp`"
                )));
            }
        }
        Ok(())
    }

    fn check_everyday(&self) -> Result<()> {
        for path in &self.attach {
            let missing =
                |error| format!("the attachment {} cannot be used: {error}", path.display());
            path.metadata().map_err(|error| Error::invalid(missing(error)))?;
        }
        let fault = if self.decompose.no_verify && self.preset != Preset::Decompose {
            "`no_verify` is a switch of the decompose preset: use that, or the direct preset"
        } else if self.decompose.max_subtasks.is_some_and(|count| count > 12) {
            "max_subtasks may be at most 12"
        } else if self.memory.compact_at.is_some_and(|share| !(0.3..=1.0).contains(&share)) {
            "compact_at must be from 0.3 to 1"
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }

    fn check_votes(&self) -> Result<()> {
        let auditors = 1 + self.extra_auditors.as_ref().map_or(0, Vec::len);
        if self.audit_votes.is_none_or(|votes| (1..=auditors).contains(&votes)) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "`audit_votes` must be from 1 to the number of auditors, which is {auditors}: name more in `extra_auditors`"
        )))
    }

    fn check_hidden(&self) -> Result<()> {
        let real = |path: &PathBuf| path.canonicalize().ok();
        for hidden in self.hidden.iter().filter_map(real) {
            let mut shown = self.attach.iter().chain(&self.skills).filter_map(real);
            let why = if shown.any(|path| hidden.starts_with(&path) || path.starts_with(&hidden)) {
                "it overlaps an attachment or a skill"
            } else if !self.no_sandbox && Local::new().sandbox() != Sandbox::Enforced {
                "this system has no Landlock. `no_sandbox` goes on with it readable"
            } else {
                continue;
            };
            return Err(Error::invalid(format!("{} cannot be hidden: {why}", hidden.display())));
        }
        Ok(())
    }

    /// The settings as they can be stored: free of secrets, and meaning the same from any folder.
    pub(super) fn checked(&self) -> Result<Self> {
        if let Some(role) = self.unfilled_role() {
            return Err(missing_agent(role));
        }
        self.check_no_secrets()?;
        if self.idle_timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(Error::invalid("an idle timeout of zero would end every agent at once"));
        }
        let is_acp = |spec: &AgentSpec| matches!(spec, AgentSpec::Acp(_));
        if let Some((spec, _)) =
            self.agents.iter().find(|(it, own)| own.model.is_some() && !is_acp(it))
        {
            return Err(Error::invalid(format!(
                "`model` is for ACP agents: name the model of {spec} in its SPEC"
            )));
        }
        if self.max_cost.is_some_and(|usd| !(usd.is_finite() && usd > 0.0)) {
            return Err(Error::invalid("the cost budget must be above zero"));
        }
        self.check_everyday()?;
        self.check_votes()?;
        self.check_backlog()?;
        self.check_score()?;
        self.check_hidden()?;
        if let Some(url) = &self.telemetry.otlp {
            crate::telemetry::traces_url(url)?;
        }
        self.remedies.check()?;
        let resolve = |folder: &PathBuf| {
            let unusable = |error| {
                Error::invalid(format!(
                    "the writable folder {} cannot be used: {error}. Create it first",
                    folder.display()
                ))
            };
            folder.canonicalize().map_err(unusable)
        };
        let absolute =
            |paths: &[PathBuf]| paths.iter().map(std::path::absolute).collect::<Result<_, _>>();
        Ok(Self {
            writable: self.writable.iter().map(resolve).collect::<Result<_>>()?,
            build_cache: absolute(&self.build_cache)?,
            hidden: absolute(&self.hidden)?,
            mcp: absolute(&self.mcp)?,
            skills: absolute(&self.skills)?,
            attach: absolute(&self.attach)?,
            gui: GuiSettings { mcp: absolute(&self.gui.mcp)?, ..self.gui.clone() },
            ..self.clone()
        })
    }
}

pub(super) fn missing_agent(role: Role) -> Error {
    Error::invalid(format!(
        "no agent is set for the {role}: set `agent` to a SPEC, such as claude, openai:MODEL or command:COMMAND"
    ))
}

fn holds_credentials(url: &str) -> bool {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let authority = address.rsplit("://").next().and_then(|rest| rest.split('/').next());
    let query = query.to_lowercase();
    authority.is_some_and(|authority| authority.contains('@'))
        || ["key=", "token=", "secret="].iter().any(|name| query.contains(name))
}

/// Whether a header has a key written out, whole or as a variable's default.
fn header_holds_key(name: &str, value: &str) -> bool {
    let is_for_key = is_literal_secret(name, "")
        || name.to_lowercase().ends_with("auth")
        || ["bearer ", "basic ", "sk-"].iter().any(|it| value.to_lowercase().starts_with(it));
    let has_default = value.split(":-").skip(1).any(|it| !it.starts_with(['}', '$']));
    is_for_key && (!value.contains("${") || has_default)
}

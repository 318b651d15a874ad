//! The settings for advice, lessons and telemetry.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::agents::Casting;
use super::assemble::missing_agent;
use crate::{Agent, Home, Result, Role};

/// Text that is added to a role's instructions. An auditor's cannot be added to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Advice {
    /// For the planner.
    pub planner: Option<String>,
    /// For the executor.
    pub executor: Option<String>,
}

/// Where traces go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TelemetrySettings {
    /// The address of an OTLP/HTTP collector, such as `http://localhost:4318`.
    pub otlp: Option<String>,
    /// Also sends prompts, replies and evidence, with secrets redacted.
    pub content: bool,
}

impl Settings {
    /// The planner's agent, or else the executor's, with no MCP servers.
    pub(crate) fn thinker(&self, home: &Home) -> Result<Arc<dyn Agent>> {
        let casting =
            Casting { settings: self, home, servers: Default::default(), gui_servers: None };
        let role = if self.has(Role::Planner) { Role::Planner } else { Role::Executor };
        casting.agent_for(role)?.ok_or_else(|| missing_agent(role))
    }
}

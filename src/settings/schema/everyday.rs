//! The tables of `lh.toml` for long, everyday tasks.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::forms;
use crate::AgentSpec;
use crate::mcp::McpServer;

/// The `decompose` preset's switches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DecomposeSettings {
    /// How many subtasks there may be, up to 12. With 0, the whole goal is one step.
    pub max_subtasks: Option<usize>,
    /// Gives no verdict and makes no repair, so that the run ends `unverified`.
    pub no_verify: bool,
}

/// How an episode on a model API stays within its window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MemorySettings {
    /// What becomes of the early turns.
    pub compaction: Compaction,
    /// The share of the window, less room for the reply, at which that happens: from 0.3 to 1.
    pub compact_at: Option<f64>,
    /// The model API that writes summaries, in place of the one at work.
    pub summarizer: Option<AgentSpec>,
}

/// What becomes of an episode's early turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Compaction {
    /// A model summarizes them, and the recent ones are kept exactly.
    #[default]
    Summarize,
    /// A model writes a structured note, from which the work goes on afresh.
    HandOff,
    /// They are dropped, without a model.
    Prune,
}

/// The web tools of agents on a model API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WebSettings {
    /// The search engine: the URL of a SearXNG server, or `brave`, whose key is in `BRAVE_API_KEY`.
    pub search: Option<String>,
    /// Private addresses that may be fetched, each `HOST`, `HOST:PORT` or `*`.
    #[serde(deserialize_with = "forms::one_or_more")]
    #[schemars(with = "forms::Names")]
    pub allow: Vec<String>,
}

/// Who does and judges the steps in a browser or a desktop program, and with what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GuiSettings {
    /// The agents that do them, in place of the executor's.
    #[serde(with = "forms::agents")]
    #[schemars(with = "Option<forms::Names>")]
    pub executor: Option<Vec<AgentSpec>>,
    /// The agents that judge them and the goal, in place of the auditor's.
    #[serde(with = "forms::agents")]
    #[schemars(with = "Option<forms::Names>")]
    pub auditor: Option<Vec<AgentSpec>>,
    /// Gives them a browser, through Playwright's MCP server.
    pub browser: bool,
    /// The X11 display, such as `:99`, that the built-in desktop tools use.
    pub display: Option<String>,
    /// Files of the usual `mcpServers` JSON, for these steps alone.
    pub mcp: Vec<PathBuf>,
    /// Further MCP servers for these steps alone, such as one for computer use.
    pub mcp_servers: BTreeMap<String, McpServer>,
}

impl GuiSettings {
    /// Whether anything is set, so that the planner may mark steps as GUI steps.
    pub(crate) fn is_on(&self) -> bool {
        *self != Self::default()
    }
}

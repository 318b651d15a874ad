//! The `[agents.SPEC]` tables of `lh.toml`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Effort;
use crate::react::ToolMode;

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
    /// Further headers for requests to its model. Write a key in one as `${VARIABLE}`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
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

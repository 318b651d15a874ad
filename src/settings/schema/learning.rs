//! The settings for advice, lessons and telemetry.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

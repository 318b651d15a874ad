use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Exit, Tool, ToolContext, ToolError, ToolErrorKind, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::invalid;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

/// `shell {command, timeout_seconds?}`: runs `sh -c` in the workspace, with the role's access.
///
/// Any ending but exit code 0 is an error that carries the output. A command gets ten minutes
/// unless it asks otherwise, and never more than a step does.
#[derive(Clone, Debug)]
pub struct Shell {
    spec: ToolSpec,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// The script for `sh -c`.
    command: String,
    /// How long it may take. The default is 600.
    timeout_seconds: Option<u64>,
}

impl Shell {
    /// The tool.
    pub fn new() -> Self {
        let description = "Run a shell command. Each call starts afresh in the workspace, has no \
            input, and ends its background jobs when it returns.";
        Self { spec: ToolSpec::new::<Arguments>("shell", description).respecting_access() }
    }
}

impl Default for Shell {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Tool for Shell {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let Arguments { command, timeout_seconds } = self.spec().read_arguments(args)?;
        if command.trim().is_empty() {
            return Err(invalid("the command is empty", "put the script to run in `command`"));
        }
        let asked = timeout_seconds.filter(|seconds| *seconds > 0).map(Duration::from_secs);
        let timeout = asked.unwrap_or(DEFAULT_TIMEOUT).min(cx.budget_left().step_timeout());
        let output = cx.environment()?.run(cx.shell(&command).with_timeout(timeout)).await?;
        let text = output.to_string();
        match output.exit() {
            Exit::Code(0) => Ok(text.into()),
            Exit::TimedOut | Exit::Idle => Err(ToolError::new(ToolErrorKind::Timeout, text)
                .with_hint(format!(
                    "its limit was {} s: raise `timeout_seconds`, or do less in one call",
                    timeout.as_secs()
                ))),
            _ => Err(ToolError::new(ToolErrorKind::Failed, text)),
        }
    }
}

use std::time::Duration;

use async_trait::async_trait;
use lh_core::{
    Access, Activity, Edit, Error, Hook, HookContext, Moment, Output, Result, Ruling, ToolCall,
};
use serde::Deserialize;
use serde_json::{Value, from_value};

const NOTIFYING_TIME: Duration = Duration::from_secs(30);

/// A [`Hook`] that is a shell command, run in the workspace with a judge's access.
///
/// It gets the [`Moment`] as JSON on stdin, with `run` and `round`. Exit 0 with no output allows,
/// and any other exit denies. Otherwise it prints one object:
/// `{"ruling":"allow"}`, `{"ruling":"deny","reason":"…"}`, `{"ruling":"ask","reason":"…"}` or
/// `{"ruling":"change","value":…}`. The value is a decision, a step, a call's arguments, or text.
#[derive(Clone, Debug)]
pub struct CommandHook {
    script: String,
    only_notifies: bool,
}

#[derive(Deserialize)]
#[serde(tag = "ruling", rename_all = "snake_case")]
enum Reply {
    Allow,
    Deny { reason: String },
    Ask { reason: String },
    Change { value: Value },
}

impl CommandHook {
    /// A guard.
    pub fn new(script: impl Into<String>) -> Self {
        Self { script: script.into(), only_notifies: false }
    }

    /// A command that is only told. Its output is ignored, and its failure denies nothing.
    pub fn notifying(script: impl Into<String>) -> Self {
        Self { script: script.into(), only_notifies: true }
    }

    async fn run(&self, cx: &HookContext<'_>) -> Result<Output> {
        let mut input = serde_json::to_value(cx.moment())?;
        input["run"] = cx.run().as_str().into();
        input["round"] = cx.round().into();
        let command = cx.shell(&self.script).with_access(Access::ReadOnly);
        let command = command.with_stdin(format!("{input}\n"));
        // It must end before the engine would take its silence for a denial.
        let limit = NOTIFYING_TIME.min(cx.policy().hook_timeout() / 2);
        let command = if self.only_notifies { command.with_timeout(limit) } else { command };
        let output = cx.environment()?.run(command).await?;
        if output.is_success() { Ok(output) } else { Err(Error::other(output.to_string())) }
    }
}

#[async_trait]
impl Hook for CommandHook {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        let output = match self.run(cx).await {
            Err(error) if self.only_notifies || matches!(cx.moment(), Moment::Ending { .. }) => {
                cx.report(Activity::Notice(format!("A hook failed: {error}")));
                return Ok(Ruling::Allow);
            }
            output => output?,
        };
        if self.only_notifies || output.stdout().trim().is_empty() {
            return Ok(Ruling::Allow);
        }
        Ok(match serde_json::from_str(output.stdout())? {
            Reply::Allow => Ruling::Allow,
            Reply::Deny { reason } => Ruling::Deny(reason),
            Reply::Ask { reason } => Ruling::Ask(reason),
            Reply::Change { value } => Ruling::Change(match cx.moment() {
                Moment::AfterPlan { .. } => Edit::Decision(from_value(value)?),
                Moment::BeforeStep { .. } => Edit::Step(from_value(value)?),
                Moment::BeforeTool { call, .. } => {
                    Edit::Call(ToolCall::new(call.id(), call.name(), value))
                }
                _ => Edit::Text(from_value(value)?),
            }),
        })
    }
}

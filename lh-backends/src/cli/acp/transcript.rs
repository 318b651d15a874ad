//! Turns a session's updates into progress, and keeps the message that may be the reply.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, MessageId, ToolCallContent, ToolCallId, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use lh_core::{Activity, CallContext};
use serde_json::Value;

use super::secrets::Secrets;
use crate::local::capture::Capture;
use crate::text::shorten;

/// The arguments that say most about a call, from the most telling.
const MAIN_ARGUMENTS: [&str; 7] =
    ["command", "pattern", "url", "query", "filePath", "file_path", "path"];

pub(super) struct Transcript<'a> {
    cx: &'a CallContext,
    secrets: Secrets,
    message: Capture,
    message_id: Option<MessageId>,
    tools: HashMap<ToolCallId, Tool>,
    last_tool: String,
}

/// What the updates so far have said about one tool call. Each gives only what has changed.
#[derive(Default)]
pub(super) struct Tool {
    pub(super) kind: ToolKind,
    pub(super) arguments: Value,
    name: Option<String>,
    title: String,
    output: String,
    stage: Stage,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Announced,
    Started,
    Finished,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(cx: &'a CallContext, secrets: Secrets) -> Self {
        let message = Capture::default();
        let tools = HashMap::new();
        Self { cx, secrets, message, message_id: None, tools, last_tool: String::new() }
    }

    pub(super) fn say(&mut self, chunk: &ContentChunk) {
        if chunk.message_id.is_some() && chunk.message_id != self.message_id {
            self.take_message();
            self.message_id.clone_from(&chunk.message_id);
        }
        let settled = self.secrets.push(text_of(&chunk.content));
        self.keep(&settled);
    }

    /// Ends the current message, and gives it.
    pub(super) fn take_message(&mut self) -> String {
        let held = self.secrets.finish();
        self.keep(&held);
        std::mem::take(&mut self.message).text()
    }

    fn keep(&mut self, text: &str) {
        if !text.is_empty() {
            self.message.push(text.as_bytes());
            self.cx.report(Activity::Text(shorten(text)));
        }
    }

    /// Follows a tool call. If this finishes it, gives the size of its input and output.
    pub(super) fn follow(&mut self, update: ToolCallUpdate) -> Option<usize> {
        if !self.tools.contains_key(&update.tool_call_id) {
            self.take_message();
        }
        let shown = |text: &str| shorten(&self.secrets.redact(text));
        let tool = self.tools.entry(update.tool_call_id).or_default();
        if tool.stage == Stage::Finished {
            return None;
        }
        let status = update.fields.status.unwrap_or_default();
        let exit =
            update.fields.raw_output.as_ref().and_then(|raw| raw["metadata"]["exit"].as_i64());
        tool.merge(update.fields);

        // A call is often announced before its arguments are known.
        let is_known = status != ToolCallStatus::Pending || tool.main_argument().is_some();
        if tool.stage == Stage::Announced && is_known {
            tool.stage = Stage::Started;
            let name = shown(tool.name());
            let input = shown(tool.input());
            self.last_tool = format!("{name}: {input}");
            self.cx.report(Activity::tool_started(name, input));
        }
        if !matches!(status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            return None;
        }
        // OpenCode calls a command that failed completed.
        let ok = status == ToolCallStatus::Completed && exit.is_none_or(|code| code == 0);
        let tool = std::mem::replace(tool, Tool { stage: Stage::Finished, ..Tool::default() });
        let name = shown(tool.name());
        let output = shown(&tool.output);
        if !ok {
            crate::local::denial::explain(self.cx, &self.secrets.redact(&tool.output));
        }
        self.cx.report(Activity::tool_finished(name, ok, output));
        Some(tool.arguments.to_string().len() + tool.output.len())
    }

    pub(super) fn tool(&self, id: &ToolCallId) -> Option<&Tool> {
        self.tools.get(id)
    }

    pub(super) fn has_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub(super) fn last_tool(&self) -> &str {
        &self.last_tool
    }

    pub(super) fn notify(&self, text: &str) {
        let text = shorten(&self.redact(text));
        self.cx.report(Activity::Notice(text));
    }

    pub(super) fn redact(&self, text: &str) -> String {
        self.secrets.redact(text)
    }
}

impl Tool {
    fn merge(&mut self, fields: ToolCallUpdateFields) {
        // A request for permission may give no kind for a call that had one.
        self.kind = fields.kind.filter(|kind| *kind != ToolKind::Other).unwrap_or(self.kind);
        self.name = self.name.take().or(fields.name);
        if let Some(title) = fields.title {
            self.title = title;
        }
        if let Some(arguments) = fields.raw_input {
            self.arguments = arguments;
        }
        let texts = fields.content.iter().flatten().filter_map(|part| match part {
            ToolCallContent::Content(part) => Some(text_of(&part.content)),
            _ => None,
        });
        match (texts.collect::<Vec<_>>().join("\n"), fields.raw_output) {
            (text, _) if !text.is_empty() => self.output = text,
            (_, Some(Value::String(text))) => self.output = text,
            (_, Some(raw)) => self.output = raw.to_string(),
            (_, None) => {}
        }
    }

    /// The agent's name for the tool, or else its kind.
    pub(super) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(match self.kind {
            ToolKind::Read => "read",
            ToolKind::Edit => "edit",
            ToolKind::Delete => "delete",
            ToolKind::Move => "move",
            ToolKind::Search => "search",
            ToolKind::Execute => "execute",
            ToolKind::Think => "think",
            ToolKind::Fetch => "fetch",
            _ => "tool",
        })
    }

    pub(super) fn input(&self) -> &str {
        self.main_argument().unwrap_or(&self.title)
    }

    fn main_argument(&self) -> Option<&str> {
        MAIN_ARGUMENTS.iter().find_map(|name| self.arguments[name].as_str())
    }
}

pub(super) fn text_of(block: &ContentBlock) -> &str {
    match block {
        ContentBlock::Text(block) => &block.text,
        _ => "",
    }
}

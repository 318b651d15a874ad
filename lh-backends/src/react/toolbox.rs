//! An agent's tools, and the checks that stand between a model's call and its running.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use futures::FutureExt;
use lh_core::{
    Access, Activity, Episode, StopReason, Tool, ToolCall, ToolContext, ToolError, ToolErrorKind,
    ToolOutput, ToolSpec, excerpt,
};
use serde_json::Value;

use super::deferred::{DeferredTools, FIND_TOOLS, ToolSource};
use super::outcome::{Bound, Outcome};
use super::spill::Spill;
use crate::tools::invalid;

/// The arguments that best say what a call does, best first.
const MAIN_ARGUMENTS: [&str; 6] = ["command", "pattern", "url", "path", "reference", "query"];
const MAX_INPUT_BYTES: usize = 2000;

#[derive(Default)]
pub(super) struct Toolbox {
    tools: Vec<Arc<dyn Tool>>,
    pub(super) sources: Vec<Box<dyn ToolSource>>,
    pub(super) folders: Vec<PathBuf>,
}

impl Toolbox {
    pub(super) fn add(&mut self, tool: impl Tool + 'static) {
        match self.tools.iter_mut().find(|held| held.spec().name() == tool.spec().name()) {
            Some(held) => *held = Arc::new(tool),
            None => self.tools.push(Arc::new(tool)),
        }
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.spec().name()).collect()
    }

    pub(super) fn respects_access(&self) -> bool {
        self.sources.is_empty() && self.tools.iter().all(|tool| tool.spec().respects_access())
    }

    /// The tools that `cx`'s role may use.
    pub(super) async fn offer<'a>(&'a self, cx: &'a Episode<'a>, page_bytes: usize) -> Offer<'a> {
        let may_use = |tool: &Arc<dyn Tool>| {
            cx.access() == Access::ReadWrite || !tool.spec().is_for_executors()
        };
        let mut names: Vec<String> = self.names().into_iter().map(str::to_owned).collect();
        let mut deferred = Vec::new();
        for source in &self.sources {
            let tools = source.tools(cx).await.unwrap_or_else(|error| {
                cx.report(Activity::Notice(format!("Going on without some tools: {error}")));
                Vec::new()
            });
            for tool in tools.into_iter().filter(may_use) {
                if !names.iter().any(|name| name == tool.spec().name()) {
                    names.push(tool.spec().name().to_owned());
                    deferred.push(tool);
                }
            }
        }
        Offer {
            tools: self.tools.iter().filter(|tool| may_use(tool)).cloned().collect(),
            deferred: DeferredTools::new(deferred, page_bytes),
            folders: &self.folders,
            spill: Spill::default(),
            cx,
            page_bytes,
            has_run: false,
            has_changed: false,
        }
    }
}

/// The tools of one episode.
pub(super) struct Offer<'a> {
    tools: Vec<Arc<dyn Tool>>,
    deferred: DeferredTools,
    folders: &'a [PathBuf],
    spill: Spill,
    cx: &'a Episode<'a>,
    page_bytes: usize,
    has_run: bool,
    has_changed: bool,
}

impl Offer<'_> {
    pub(super) fn specs(&self) -> Vec<ToolSpec> {
        self.tools.iter().map(|tool| tool.spec().clone()).chain(self.deferred.specs()).collect()
    }

    pub(super) fn set_page_bytes(&mut self, bytes: usize) {
        self.page_bytes = bytes;
    }

    pub(super) fn has_run(&self) -> bool {
        self.has_run
    }

    /// Whether a search has changed the [`specs`](Self::specs) since this was last asked.
    pub(super) fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// Runs a call from a turn that ended with `stop`, or says why it was not run.
    pub(super) async fn answer(&mut self, call: &ToolCall, stop: StopReason) -> Outcome {
        let name = call.name().to_owned();
        self.cx.report_call(call, main_argument(call));
        let (result, is_untrusted) = match self.admit(call, stop).await {
            Ok(arguments) => (self.reviewed(call, arguments).await, self.is_untrusted(call)),
            Err(refusal) => (Err(refusal), false),
        };
        let bound = Bound { page_bytes: self.page_bytes, is_untrusted, spill: &mut self.spill };
        let outcome = Outcome::bounded(result, bound);
        let ok = outcome.is_ok();
        let output = outcome.text();
        self.cx.report(Activity::tool_finished(name, ok, output));
        outcome.images().iter().for_each(|image| self.cx.report(Activity::Picture(image.clone())));
        outcome
    }

    /// The call's arguments, if it may run.
    async fn admit(&self, call: &ToolCall, stop: StopReason) -> Result<Value, ToolError> {
        match stop {
            StopReason::Finished => {}
            StopReason::Truncated => {
                let message = "not run: the output limit cut this turn short";
                return Err(invalid(message, "do less in one turn, such as part of a file"));
            }
            _ => {
                return Err(ToolError::new(ToolErrorKind::Denied, "not run: the turn was refused"));
            }
        }
        if !self.is_search(call.name()) {
            self.find(call.name())?;
        }
        let arguments = call.arguments().filter(|value| value.is_object()).ok_or_else(|| {
            invalid("not run: the arguments are not one whole JSON object", "make the call again")
        })?;
        let changed = self.cx.review_call(call).await.map_err(denied)?;
        Ok(changed.as_ref().and_then(ToolCall::arguments).unwrap_or(arguments).clone())
    }

    /// Runs a call that was admitted, and shows the hooks what it gave.
    async fn reviewed(
        &mut self,
        call: &ToolCall,
        arguments: Value,
    ) -> Result<ToolOutput, ToolError> {
        let result = self.run(call.name(), arguments).await;
        let text = result.as_ref().map_or_else(ToString::to_string, ToolOutput::text);
        match (self.cx.review_output(call, &text).await.map_err(denied)?, result) {
            (None, result) => result,
            (Some(text), Ok(_)) => Ok(text.into()),
            (Some(text), Err(error)) => Err(ToolError::new(error.kind(), text)),
        }
    }

    async fn run(&mut self, name: &str, arguments: Value) -> Result<ToolOutput, ToolError> {
        if self.is_search(name) {
            self.has_changed = true;
            return self.deferred.search(arguments);
        }
        self.has_run = true;
        let tool = self.find(name)?;
        let readable = self.cx.readable().iter().cloned();
        let readable: Vec<_> = readable.chain(self.spill.folder().map(Into::into)).collect();
        let cx = (ToolContext::new(self.cx).with_page_bytes(self.page_bytes))
            .with_readable(&readable)
            .with_writable(self.folders);
        let running = AssertUnwindSafe(async { tool.call(arguments, &cx).await });
        running.catch_unwind().await.unwrap_or_else(|panic| Err(panicked(&*panic)))
    }

    fn is_search(&self, name: &str) -> bool {
        name == FIND_TOOLS && self.deferred.is_searched()
    }

    /// A saved result or an attachment is data, whichever tool reads it.
    fn is_untrusted(&self, call: &ToolCall) -> bool {
        let arguments = call.arguments().map(Value::to_string).unwrap_or_default();
        let is_named = |path: &PathBuf| {
            path.file_name().is_some_and(|name| arguments.contains(&*name.to_string_lossy()))
        };
        self.find(call.name()).ok().is_none_or(|tool| tool.spec().has_untrusted_results())
            || self.spill.is_named_in(&arguments)
            || ToolContext::new(self.cx).readable().any(is_named)
    }

    fn find(&self, name: &str) -> Result<&dyn Tool, ToolError> {
        let mut tools = self.tools.iter().chain(self.deferred.tools());
        tools.find(|tool| tool.spec().name() == name).map(|tool| &**tool).ok_or_else(|| {
            let hint = match &self.specs()[..] {
                [] => "answer without tools".to_owned(),
                specs => {
                    let names: Vec<_> = specs.iter().map(ToolSpec::name).collect();
                    format!("use one of: {}", names.join(", "))
                }
            };
            ToolError::new(ToolErrorKind::NotFound, format!("there is no tool `{name}`"))
                .with_hint(hint)
        })
    }
}

fn denied(reason: String) -> ToolError {
    ToolError::new(ToolErrorKind::Denied, reason)
}

fn panicked(panic: &(dyn Any + Send)) -> ToolError {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    ToolError::new(ToolErrorKind::Failed, format!("the tool panicked: {text}"))
        .with_hint("it may have done part of its work: check before you try again")
}

fn main_argument(call: &ToolCall) -> String {
    let Some(arguments) = call.arguments() else { return String::new() };
    match MAIN_ARGUMENTS.iter().find_map(|name| arguments.get(name).and_then(Value::as_str)) {
        Some(main) => excerpt(main, MAX_INPUT_BYTES).into_owned(),
        None => excerpt(&arguments.to_string(), MAX_INPUT_BYTES).into_owned(),
    }
}

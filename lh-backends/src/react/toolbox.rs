//! An agent's tools, and the checks that stand between a model's call and its running.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::slice;

use futures::FutureExt;
use lh_core::{
    Access, Activity, CallContext, Moment, Ruling, StopReason, Tool, ToolCall, ToolContext,
    ToolError, ToolErrorKind, ToolOutput, ToolSpec, excerpt,
};
use serde_json::Value;

use super::outcome::Outcome;
use crate::tools::{self, invalid};

/// The arguments that best say what a call does, best first.
const MAIN_ARGUMENTS: [&str; 5] = ["command", "pattern", "path", "reference", "query"];
const MAX_INPUT_BYTES: usize = 2000;

trait AnyTool: Tool + Any {}

impl<T: Tool + Any> AnyTool for T {}

#[derive(Default)]
pub(super) struct Toolbox {
    tools: Vec<Box<dyn AnyTool>>,
    folders: Vec<PathBuf>,
}

impl Toolbox {
    pub(super) fn add(&mut self, mut tool: impl Tool + 'static) {
        tools::add_folders(&mut tool, &self.folders);
        match self.tools.iter_mut().find(|held| held.spec().name() == tool.spec().name()) {
            Some(held) => *held = Box::new(tool),
            None => self.tools.push(Box::new(tool)),
        }
    }

    pub(super) fn add_folder(&mut self, folder: PathBuf) {
        for tool in &mut self.tools {
            tools::add_folders(&mut **tool, slice::from_ref(&folder));
        }
        self.folders.push(folder);
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.spec().name()).collect()
    }

    pub(super) fn are_all_standard(&self) -> bool {
        self.tools.iter().all(|tool| tools::is_standard(&**tool))
    }

    /// The tools that `cx`'s role may use.
    pub(super) fn offer<'a>(&'a self, cx: &'a CallContext) -> Offer<'a> {
        let may_write = cx.access() == Access::ReadWrite;
        let tools = self.tools.iter().map(|tool| &**tool as &dyn Tool);
        let tools = tools.filter(|tool| may_write || !tools::WRITERS.contains(&tool.spec().name()));
        Offer { tools: tools.collect(), cx, has_run: false }
    }
}

/// The tools of one episode.
pub(super) struct Offer<'a> {
    tools: Vec<&'a dyn Tool>,
    cx: &'a CallContext,
    has_run: bool,
}

impl<'a> Offer<'a> {
    pub(super) fn specs(&self) -> Vec<ToolSpec> {
        self.tools.iter().map(|tool| tool.spec().clone()).collect()
    }

    pub(super) fn has_run(&self) -> bool {
        self.has_run
    }

    /// Runs a call from a turn that ended with `stop`, or says why it was not run.
    pub(super) async fn answer(&mut self, call: &ToolCall, stop: StopReason) -> Outcome {
        let name = call.name().to_owned();
        self.cx.report(Activity::ToolStarted { name: name.clone(), input: main_argument(call) });
        let outcome = Outcome::bounded(self.run(call, stop).await);
        self.cx.report(Activity::ToolFinished {
            name,
            ok: outcome.is_ok(),
            output: outcome.text(),
        });
        outcome
    }

    async fn run(&mut self, call: &ToolCall, stop: StopReason) -> Result<ToolOutput, ToolError> {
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
        let tool = self.find(call.name())?;
        let arguments = call.arguments().filter(|value| value.is_object()).ok_or_else(|| {
            invalid("not run: the arguments are not one whole JSON object", "make the call again")
        })?;
        match self.cx.review(Moment::BeforeTool(call)).await {
            Ruling::Allow => {}
            Ruling::Deny(reason) => return Err(ToolError::new(ToolErrorKind::Denied, reason)),
            _ => return Err(ToolError::new(ToolErrorKind::Denied, "a guard did not allow it")),
        }
        self.has_run = true;
        let cx = ToolContext::new(self.cx);
        let running = AssertUnwindSafe(async { tool.call(arguments.clone(), &cx).await });
        running.catch_unwind().await.unwrap_or_else(|panic| Err(panicked(&*panic)))
    }

    fn find(&self, name: &str) -> Result<&'a dyn Tool, ToolError> {
        self.tools.iter().copied().find(|tool| tool.spec().name() == name).ok_or_else(|| {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.spec().name()).collect();
            let hint = match names.as_slice() {
                [] => "answer without tools".to_owned(),
                names => format!("use one of: {}", names.join(", ")),
            };
            ToolError::new(ToolErrorKind::NotFound, format!("there is no tool `{name}`"))
                .with_hint(hint)
        })
    }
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

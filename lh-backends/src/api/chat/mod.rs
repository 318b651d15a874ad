//! OpenAI's Chat Completions, as its many imitators speak it.

mod calls;
mod content;
mod fold;
mod history;
mod reasoning;

use lh_core::{ModelRequest, ToolSpec};
use serde_json::{Value, json};

use self::fold::ChatFold;
use super::Provider;
use super::dialect::{Demands, Dialect, Fold, Options};
use super::endpoint::Route;
use super::reply::Reply;
use super::schema::{Fitted, Format, for_tool, in_words};
use super::server_error::ServerError;
use crate::json::merge;

/// How servers name structured output when they refuse it. The last is OpenRouter's, which has
/// found no route that offers it.
const FORMAT_NAMES: &[&str] =
    &["response_format", "json_schema", "json_object", "handle the requested parameters"];
const EFFORT_NAMES: &[&str] = &["reasoning", "thinking", "effort", "chat_template_kwargs"];
const CAP_FAULTS: &[&str] = &["maximum context length is", "max_tokens", "max_completion_tokens"];
const WANTS_REASONING_FIELD: &[&str] = &["must be passed back", "reasoning_content is missing"];
const WANTS_STRICT_TURNS: &[&str] =
    &["with a length of 9", "strings with length 9", "role 'user' after role 'tool'"];

pub(super) struct Chat {
    provider: Provider,
    model: String,
    origin: String,
    efforts: Vec<Value>,
}

impl Chat {
    pub(super) fn new(provider: Provider, model: String, efforts: Vec<Value>) -> Self {
        Self { provider, origin: format!("chat/{provider}/{model}"), model, efforts }
    }

    fn messages(&self, request: ModelRequest<'_>, options: Options) -> Vec<Value> {
        let is_told = options.format >= Format::Schema && self.provider != Provider::Vllm;
        let system = if is_told { request.system().to_owned() } else { in_words(request) };
        let entries = super::history::read(request.messages(), &self.origin, options.replay);
        let mut messages = history::write(&system, entries, options.demands);
        if options.pins_task {
            history::pin_task(&mut messages);
        }
        if options.hints && self.provider == Provider::OpenRouter && self.model.contains("claude") {
            history::mark_for_cache(&mut messages);
        }
        messages
    }
}

impl Dialect for Chat {
    fn route(&self) -> Route {
        Route { version: None, path: "/chat/completions".into(), query: None }
    }

    fn origin(&self) -> &str {
        &self.origin
    }

    fn prepare<'a>(
        &'a self,
        request: ModelRequest<'a>,
        options: Options,
    ) -> (Value, Box<dyn Fold + 'a>) {
        let mut body = json!({ "model": self.model, "stream": true });
        merge(&mut body, options.effort(&self.efforts));
        body["messages"] = self.messages(request, options).into();
        if options.ask_for_usage {
            body["stream_options"] = json!({ "include_usage": true });
        }
        if let Some(cap) = options.cap {
            let name =
                if options.demands.new_cap_name { "max_completion_tokens" } else { "max_tokens" };
            body[name] = cap.into();
        }
        if !request.tools().is_empty() {
            body["tools"] = request.tools().iter().map(tool).collect();
            if options.hints && self.provider == Provider::Glm {
                // Without it, GLM is silent while it writes a long call.
                body["tool_stream"] = true.into();
            }
        }
        let fitted = request.schema().map(|schema| Fitted::new(schema, options.format));
        let is_wrapped = fitted.as_ref().is_some_and(|fitted| fitted.is_wrapped);
        if let Some(format) = fitted.and_then(|fitted| response_format(fitted, options.format)) {
            body["response_format"] = format;
            if self.provider == Provider::OpenRouter {
                body["provider"] = json!({ "require_parameters": true });
            }
        }
        let reply = Reply::new(request, &self.origin, is_wrapped);
        (body, Box::new(ChatFold::new(self.provider, reply, options.cap)))
    }

    fn adapt(
        &self,
        request: ModelRequest<'_>,
        options: Options,
        reported: &ServerError,
    ) -> Option<Options> {
        if let Some(demands) = further_demand(options, reported) {
            Some(Options { demands, ..options })
        } else if options.ask_for_usage && reported.objects_to(&["stream_options", "include_usage"])
        {
            Some(Options { ask_for_usage: false, ..options })
        } else if options.hints && reported.objects_to(&["cache_control", "tool_stream"]) {
            Some(Options { hints: false, ..options })
        } else if options.effort(&self.efforts).is_some()
            && reported.objects_to(EFFORT_NAMES)
            && !reported.objects_to_reasoning()
        {
            Some(options.with_next_effort())
        } else if request.schema().is_some() && reported.objects_to(FORMAT_NAMES) {
            Some(Options { format: options.format.weaker()?, ..options })
        } else if options.cap.is_some() && reported.objects_to(CAP_FAULTS) {
            // The model allows less, or the window has less room left.
            Some(Options { cap: None, ..options })
        } else {
            None
        }
    }
}

fn further_demand(options: Options, reported: &ServerError) -> Option<Demands> {
    let known = options.demands;
    let has_old_cap_name = options.cap.is_some() && !known.new_cap_name;
    if has_old_cap_name
        && reported.objects_to(&["max_completion_tokens"])
        && !reported.says(&["too large"])
    {
        Some(Demands { new_cap_name: true, ..known })
    } else if known.blank_reasoning != Some(" ") && reported.objects_to(WANTS_REASONING_FIELD) {
        Some(Demands { blank_reasoning: Some(" "), ..known })
    } else if !known.strict_turns && reported.objects_to(WANTS_STRICT_TURNS) {
        Some(Demands { strict_turns: true, ..known })
    } else {
        None
    }
}

fn tool(spec: &ToolSpec) -> Value {
    let function = json!({
        "name": spec.name(),
        "description": spec.description(),
        "parameters": for_tool(spec.schema()),
    });
    json!({ "type": "function", "function": function })
}

fn response_format(fitted: Fitted, format: Format) -> Option<Value> {
    match format {
        Format::Prose => None,
        Format::AnyObject => Some(json!({ "type": "json_object" })),
        Format::Schema | Format::StrictSchema => {
            let named =
                json!({ "name": "reply", "schema": fitted.schema, "strict": fitted.is_strict });
            Some(json!({ "type": "json_schema", "json_schema": named }))
        }
    }
}

//! OpenAI's Chat Completions, as its many imitators speak it.

mod calls;
mod content;
mod fold;
mod history;
mod reasoning;

use lh_core::{ModelRequest, ToolSpec};
use serde_json::{Value, json};

use self::fold::Turn;
use super::Provider;
use super::dialect::{Dialect, Fold, Options};
use super::fault::Fault;
use super::schema::{Fitted, Format, Ordered, loose};

/// How servers name structured output when they refuse it. The last is OpenRouter's, which has
/// found no route that offers it.
const FORMAT_NAMES: &[&str] =
    &["response_format", "json_schema", "json_object", "handle the requested parameters"];

pub(super) struct Chat {
    provider: Provider,
    model: String,
    /// Marks the opaque parts that this model made, and so may be sent.
    origin: String,
}

impl Chat {
    pub(super) fn new(provider: Provider, model: String) -> Self {
        Self { provider, origin: format!("chat/{provider}/{model}"), model }
    }

    /// The system text, with the schema if the model would not otherwise know of it.
    fn system(&self, request: ModelRequest<'_>, format: Format) -> String {
        let is_unknown = format < Format::Schema || self.provider == Provider::Vllm;
        let Some(schema) = request.schema().filter(|_| is_unknown) else {
            return request.system().to_owned();
        };
        let schema = serde_json::to_string(&Ordered::new(schema)).unwrap_or_default();
        let system = request.system();
        let gap = if system.is_empty() { "" } else { "\n\n" };
        format!("{system}{gap}Give your answer as JSON that fits this schema:\n{schema}")
    }
}

impl Dialect for Chat {
    fn path(&self) -> &str {
        "/chat/completions"
    }

    fn prepare<'a>(
        &'a self,
        request: ModelRequest<'a>,
        options: Options,
    ) -> (Value, Box<dyn Fold + 'a>) {
        let mut body = json!({ "model": self.model, "stream": true });
        let system = self.system(request, options.format);
        body["messages"] = history::write(self, system, request.messages()).into();
        if options.ask_for_usage {
            body["stream_options"] = json!({ "include_usage": true });
        }
        if let Some(cap) = options.cap {
            body[self.provider.profile().cap_field] = cap.into();
        }
        if !request.tools().is_empty() {
            body["tools"] = request.tools().iter().map(tool).collect();
        }
        let fitted = request.schema().map(|schema| Fitted::new(schema, options.format));
        let is_wrapped = fitted.as_ref().is_some_and(|fitted| fitted.is_wrapped);
        if let Some(format) = fitted.and_then(|fitted| response_format(fitted, options.format)) {
            body["response_format"] = format;
            if self.provider == Provider::OpenRouter {
                body["provider"] = json!({ "require_parameters": true });
            }
        }
        (body, Box::new(Turn::new(self, request, options.cap, is_wrapped)))
    }

    fn adapt(&self, request: ModelRequest<'_>, options: Options, fault: &Fault) -> Option<Options> {
        if options.ask_for_usage && fault.objects_to(&["stream_options", "include_usage"]) {
            Some(Options { ask_for_usage: false, ..options })
        } else if request.schema().is_some() && fault.objects_to(FORMAT_NAMES) {
            Some(Options { format: options.format.weaker()?, ..options })
        } else if options.cap.is_some() && fault.objects_to(&["maximum context length is"]) {
            // The cap counts against the window. Whatever room is left is less than the cap.
            Some(Options { cap: None, ..options })
        } else {
            None
        }
    }
}

fn tool(spec: &ToolSpec) -> Value {
    let function = json!({
        "name": spec.name(),
        "description": spec.description(),
        "parameters": loose(spec.schema()),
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

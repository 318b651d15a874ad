//! OpenAI's Responses API, with nothing stored on the server.

mod fold;
mod input;

use lh_core::{ModelRequest, ToolSpec};
use serde_json::{Value, json};

use self::fold::ResponsesFold;
use super::dialect::{Dialect, Fold, Options};
use super::endpoint::Route;
use super::history;
use super::reply::Reply;
use super::schema::{Fitted, Format, for_tool, in_words};
use super::server_error::ServerError;
use crate::json::merge;

pub(super) struct Responses {
    model: String,
    origin: String,
    efforts: Vec<Value>,
}

impl Responses {
    pub(super) fn new(model: String, efforts: Vec<Value>) -> Self {
        Self { origin: format!("responses/{model}"), model, efforts }
    }
}

impl Dialect for Responses {
    fn route(&self) -> Route {
        Route { version: None, path: "/responses".into(), query: None }
    }

    fn origin(&self) -> &str {
        &self.origin
    }

    fn prepare<'a>(
        &'a self,
        request: ModelRequest<'a>,
        options: Options,
    ) -> (Value, Box<dyn Fold + 'a>) {
        let mut body = json!({ "model": self.model, "stream": true, "store": false });
        merge(&mut body, options.effort(&self.efforts));
        let schema = request.schema().filter(|_| options.format == Format::StrictSchema);
        let fitted = schema.map(|schema| Fitted::new(schema, Format::StrictSchema));
        let system = if fitted.is_some() { request.system().to_owned() } else { in_words(request) };
        if options.hints {
            body["include"] = json!(["reasoning.encrypted_content"]);
            // Requests that start alike are sent to the same cache.
            let digest = blake3::hash(system.as_bytes()).to_hex();
            body["prompt_cache_key"] = format!("lh-{:.32}", digest.as_str()).into();
        }
        if !system.is_empty() {
            body["instructions"] = system.into();
        }
        let is_wrapped = fitted.as_ref().is_some_and(|fitted| fitted.is_wrapped);
        if let Some(Fitted { schema, is_strict, .. }) = fitted {
            body["text"]["format"] = json!({ "type": "json_schema", "name": "reply", "schema": schema, "strict": is_strict });
        }
        if let Some(cap) = options.cap {
            body["max_output_tokens"] = cap.into();
        }
        if !request.tools().is_empty() {
            body["tools"] = request.tools().iter().map(tool).collect();
        }
        let entries = history::read(request.messages(), &self.origin, options.replay);
        body["input"] = input::write(history::alternating(entries)).into();
        (body, Box::new(ResponsesFold::new(Reply::new(request, &self.origin, is_wrapped))))
    }

    fn adapt(
        &self,
        request: ModelRequest<'_>,
        options: Options,
        reported: &ServerError,
    ) -> Option<Options> {
        let has_format = request.schema().is_some() && options.format == Format::StrictSchema;
        let hints = ["prompt_cache_key", "encrypted content is not supported", "'include'"];
        if options.hints && reported.objects_to(&hints) {
            Some(Options { hints: false, ..options })
        } else if reported.objects_to_reasoning() {
            None
        } else if options.effort(&self.efforts).is_some() && reported.objects_to(&["reasoning"]) {
            Some(options.with_next_effort())
        } else if has_format
            && reported.objects_to(&["text.format", "json_schema", "response_format"])
        {
            Some(Options { format: Format::Prose, ..options })
        } else {
            None
        }
    }
}

fn tool(spec: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": spec.name(),
        "description": spec.description(),
        "parameters": for_tool(spec.schema()),
        // The default is strict, which would make every optional argument required.
        "strict": false,
    })
}

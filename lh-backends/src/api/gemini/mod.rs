//! Google's Gemini API.

mod contents;
mod fold;

use lh_core::{ModelRequest, ToolSpec};
use serde_json::{Value, json};

use self::fold::GeminiFold;
use super::dialect::{Dialect, Fold, KeyHeader, Options};
use super::endpoint::Route;
use super::history;
use super::reply::Reply;
use super::schema::{Fitted, Format, for_tool, in_words};
use super::server_error::ServerError;
use crate::json::merge;

const FORMAT_NAMES: &[&str] = &[
    "response_json_schema",
    "responsejsonschema",
    "mime type: 'application/json'",
    "json mode",
    "too many states",
];

pub(super) struct Gemini {
    model: String,
    origin: String,
    efforts: Vec<Value>,
}

impl Gemini {
    pub(super) fn new(model: &str, efforts: Vec<Value>) -> Self {
        let model = model.strip_prefix("models/").unwrap_or(model).to_owned();
        Self { origin: format!("gemini/{model}"), model, efforts }
    }

    /// Whether the model is from before signatures were checked and results could hold images.
    fn is_early(&self) -> bool {
        ["gemini-1.", "gemini-2."].iter().any(|family| self.model.starts_with(family))
    }
}

impl Dialect for Gemini {
    fn route(&self) -> Route {
        let path = format!("/models/{}:streamGenerateContent", self.model);
        Route { version: Some("v1beta"), path, query: Some(("alt", "sse")) }
    }

    fn origin(&self) -> &str {
        &self.origin
    }

    fn key_header(&self, _variable: Option<&str>) -> KeyHeader {
        KeyHeader { name: "x-goog-api-key", prefix: "" }
    }

    fn prepare<'a>(
        &'a self,
        request: ModelRequest<'a>,
        options: Options,
    ) -> (Value, Box<dyn Fold + 'a>) {
        let mut config = json!({});
        merge(&mut config, options.effort(&self.efforts));
        if let Some(cap) = options.cap {
            config["maxOutputTokens"] = cap.into();
        }
        if request.schema().is_some() && options.format > Format::Prose {
            config["responseMimeType"] = "application/json".into();
        }
        let fitted = Fitted::strictly(request, options.format);
        let system = if fitted.is_some() { request.system().to_owned() } else { in_words(request) };
        let is_wrapped = fitted.as_ref().is_some_and(|fitted| fitted.is_wrapped);
        if let Some(fitted) = fitted {
            config["responseJsonSchema"] = fitted.schema;
        }
        let mut body = json!({ "generationConfig": config });
        if !system.trim().is_empty() {
            body["systemInstruction"] = json!({ "parts": [{ "text": system }] });
        }
        if !request.tools().is_empty() {
            let declarations: Value = request.tools().iter().map(declaration).collect();
            body["tools"] = json!([{ "functionDeclarations": declarations }]);
        }
        let entries = history::read(request.messages(), &self.origin, options.replay);
        body["contents"] = contents::write(history::alternating(entries), self.is_early()).into();
        (body, Box::new(GeminiFold::new(Reply::new(request, &self.origin, is_wrapped))))
    }

    fn adapt(
        &self,
        request: ModelRequest<'_>,
        options: Options,
        reported: &ServerError,
    ) -> Option<Options> {
        if reported.objects_to_reasoning() {
            None
        } else if options.effort(&self.efforts).is_some() && reported.objects_to(&["thinking"]) {
            Some(options.with_next_effort())
        } else if request.schema().is_some() && reported.objects_to(FORMAT_NAMES) {
            Some(Options { format: options.format.weaker()?, ..options })
        } else {
            None
        }
    }
}

fn declaration(spec: &ToolSpec) -> Value {
    let schema = for_tool(spec.schema());
    json!({ "name": spec.name(), "description": spec.description(), "parametersJsonSchema": schema })
}

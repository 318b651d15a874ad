use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Providers charge for a picture by its area, which they cap: about 1,500 tokens.
const IMAGE_SIZE: usize = 6000;

/// Who wrote a message in a conversation with a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Author {
    /// The harness: prompts and tool results.
    User,
    /// The model.
    Assistant,
}

/// One turn in a conversation with a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    author: Author,
    parts: Vec<Part>,
}

impl Message {
    /// A message of any parts.
    pub fn new(author: Author, parts: impl IntoIterator<Item = Part>) -> Self {
        Self { author, parts: parts.into_iter().collect() }
    }

    /// Text from the harness.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Author::User, [Part::Text(text.into())])
    }

    /// Text from the model.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Author::Assistant, [Part::Text(text.into())])
    }

    /// Who wrote it.
    pub fn author(&self) -> Author {
        self.author
    }

    /// Its parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Its text parts, joined.
    pub fn text(&self) -> String {
        Part::join_text(&self.parts)
    }

    /// What it weighs in a request: its bytes, with a picture counted as text of like cost.
    pub fn size(&self) -> usize {
        self.parts.iter().map(Part::size).sum()
    }

    /// The tool calls among its parts.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match part {
            Part::ToolCall(call) => Some(call),
            _ => None,
        })
    }
}

/// A piece of a message or of a tool's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Plain text.
    Text(String),
    /// A picture.
    Image(Image),
    /// The model's request to use a tool.
    ToolCall(ToolCall),
    /// The answer to a tool call.
    ToolResult(ToolResult),
    /// Provider data, such as signed reasoning, that must go back intact and in place.
    #[non_exhaustive]
    Opaque {
        /// Names the dialect and model that made it. Any other drops the part.
        origin: String,
        /// The data, as it arrived.
        value: Value,
    },
}

impl Part {
    /// Provider data, and the name of the dialect and model that made it.
    pub fn opaque(origin: impl Into<String>, value: Value) -> Self {
        Self::Opaque { origin: origin.into(), value }
    }

    fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Image(_) => IMAGE_SIZE,
            Self::ToolCall(call) => {
                call.name.len() + call.arguments.as_ref().map_or(0, |it| it.to_string().len())
            }
            Self::ToolResult(result) => result.parts.iter().map(Self::size).sum(),
            Self::Opaque { value, .. } => value.to_string().len(),
        }
    }

    pub(crate) fn join_text(parts: &[Self]) -> String {
        let texts = parts.iter().filter_map(|part| match part {
            Self::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// An encoded picture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    media_type: String,
    bytes: Arc<[u8]>,
}

impl Image {
    /// A picture of a media type such as `image/png`.
    pub fn new(media_type: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { media_type: media_type.into(), bytes: bytes.into() }
    }

    /// Its media type.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// Its encoded bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// A model's request to use a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    id: String,
    name: String,
    arguments: Option<Value>,
}

impl ToolCall {
    /// A call, with an id that is unique in its conversation.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        Self { id: id.into(), name: name.into(), arguments: Some(arguments) }
    }

    /// A call whose arguments were cut short or were not JSON. It is answered, and never run.
    pub fn malformed(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), arguments: None }
    }

    /// The id that its result must carry.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments, unless they were malformed.
    pub fn arguments(&self) -> Option<&Value> {
        self.arguments.as_ref()
    }
}

/// The answer to one tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    call_id: String,
    name: String,
    parts: Vec<Part>,
    is_error: bool,
}

impl ToolResult {
    /// What the tool gave for `call`. An error becomes JSON that the model can act on.
    pub fn new(call: &ToolCall, result: Result<crate::ToolOutput, crate::ToolError>) -> Self {
        let is_error = result.is_err();
        let parts = match result {
            Ok(output) => output.into_parts(),
            Err(error) => vec![Part::Text(error.to_json().to_string())],
        };
        Self { call_id: call.id.clone(), name: call.name.clone(), parts, is_error }
    }

    /// The same answer with other output.
    #[must_use]
    pub fn with_parts(self, parts: impl IntoIterator<Item = Part>) -> Self {
        Self { parts: parts.into_iter().collect(), ..self }
    }

    /// The id of the call that this answers.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The output.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The output's text parts, joined.
    pub fn text(&self) -> String {
        Part::join_text(&self.parts)
    }

    /// Whether the tool failed.
    pub fn is_error(&self) -> bool {
        self.is_error
    }
}

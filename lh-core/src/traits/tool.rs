use std::ops::Deref;
use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{CallContext, Error, ErrorKind, Part};

/// Something that a model can call. For a closure over typed arguments, see [`TypedTool`](crate::TypedTool).
///
/// ```
/// use lh_core::{Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Shout {
///     /// The words to shout.
///     text: String,
/// }
///
/// struct Shouter(ToolSpec);
///
/// #[async_trait]
/// impl Tool for Shouter {
///     fn spec(&self) -> &ToolSpec {
///         &self.0
///     }
///
///     async fn call(&self, args: serde_json::Value, _: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
///         let Shout { text } = serde_json::from_value(args)?;
///         Ok(text.to_uppercase().into())
///     }
/// }
///
/// let tool = Shouter(ToolSpec::new::<Shout>("shout", "Repeats words in capitals"));
/// assert_eq!(tool.spec().schema()["required"][0], "text");
/// ```
#[async_trait]
pub trait Tool: Send + Sync {
    /// The name, description and argument schema that the model is shown.
    fn spec(&self) -> &ToolSpec;

    /// Runs the tool. An error goes back to the model, and does not end the episode.
    async fn call(&self, args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError>;
}

for_box_and_arc!(impl Tool {
    fn spec(&self) -> &ToolSpec {
        (**self).spec()
    }
    async fn call(&self, args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        (**self).call(args, cx).await
    }
});

/// How a tool presents itself to a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    name: String,
    description: String,
    schema: Value,
    for_executors: bool,
    respects_access: bool,
    untrusted: bool,
}

impl ToolSpec {
    /// A spec whose schema is that of the argument type `A`.
    pub fn new<A: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self::from_schema(name, description, crate::schema_for::<A>())
    }

    /// A spec with a ready JSON Schema, whose root must be an object.
    pub fn from_schema(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema,
            for_executors: false,
            respects_access: false,
            untrusted: false,
        }
    }

    /// Keeps the tool from planners and auditors, because it acts.
    #[must_use]
    pub fn for_executors(self) -> Self {
        Self { for_executors: true, ..self }
    }

    /// Vouches that the tool writes to the workspace only as far as [`CallContext::access`] allows.
    #[must_use]
    pub fn respecting_access(self) -> Self {
        Self { respects_access: true, ..self }
    }

    /// Has its results shown to the model [as data](crate::untrusted), because others wrote them.
    #[must_use]
    pub fn with_untrusted_results(self) -> Self {
        Self { untrusted: true, ..self }
    }

    /// Whether only executors are offered it.
    pub fn is_for_executors(&self) -> bool {
        self.for_executors
    }

    /// Whether no planner or auditor could write to the workspace through it.
    pub fn respects_access(&self) -> bool {
        self.respects_access || self.for_executors
    }

    /// Whether its results are shown as data.
    pub fn has_untrusted_results(&self) -> bool {
        self.untrusted
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the tool does.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> &Value {
        &self.schema
    }
}

/// What a [`Tool`] is given. It dereferences to the [`CallContext`] of the role that uses it.
#[derive(Clone, Copy)]
pub struct ToolContext<'a> {
    call: &'a CallContext,
    pub(super) readable: &'a [PathBuf],
    writable: &'a [PathBuf],
    page_bytes: usize,
}

impl<'a> ToolContext<'a> {
    /// The size of a page, unless the model's window calls for a smaller one.
    pub const PAGE_BYTES: usize = 24_000;

    /// The context for tools that are used during `call`.
    pub fn new(call: &'a CallContext) -> Self {
        Self { call, readable: &[], writable: &[], page_bytes: Self::PAGE_BYTES }
    }

    /// Sets the files and folders outside the workspace that tools may read.
    #[must_use]
    pub fn with_readable(self, readable: &'a [PathBuf]) -> Self {
        Self { readable, ..self }
    }

    /// Sets the folders outside the workspace that tools may treat as they do the workspace.
    #[must_use]
    pub fn with_writable(self, writable: &'a [PathBuf]) -> Self {
        Self { writable, ..self }
    }

    /// Sets the size of a page.
    #[must_use]
    pub fn with_page_bytes(self, bytes: usize) -> Self {
        Self { page_bytes: bytes.max(100), ..self }
    }

    /// The files and folders outside the workspace that a tool may read, attachments included.
    pub fn readable(&self) -> impl Iterator<Item = &'a PathBuf> + use<'a> {
        self.readable.iter().chain(&self.call.shared.attachments)
    }

    /// The folders outside the workspace that a tool may treat as it does the workspace.
    pub fn writable(&self) -> &'a [PathBuf] {
        self.writable
    }

    /// How much text a tool should give in one call, if it can give the rest in another.
    pub fn page_bytes(&self) -> usize {
        self.page_bytes
    }
}

impl Deref for ToolContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

/// What a tool gives back.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    parts: Vec<Part>,
}

impl ToolOutput {
    /// Output of text and images.
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Self {
        Self { parts: parts.into_iter().collect() }
    }

    /// Its text parts, joined.
    pub fn text(&self) -> String {
        Part::join_text(&self.parts)
    }

    /// Its parts, in order.
    pub fn into_parts(self) -> Vec<Part> {
        self.parts
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self::new([Part::Text(text)])
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Why a tool call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolErrorKind {
    /// The arguments do not fit the schema, or make no sense.
    InvalidArguments,
    /// What the call names does not exist.
    NotFound,
    /// The call is not allowed.
    Denied,
    /// The call passed its time limit.
    Timeout,
    /// Any other failure.
    Failed,
}

/// A failure that a model can act on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    kind: ToolErrorKind,
    message: String,
    hint: Option<String>,
}

impl ToolError {
    /// A failure of the given kind.
    pub fn new(kind: ToolErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    /// Says what the model could try instead.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Why the call failed.
    pub fn kind(&self) -> ToolErrorKind {
        self.kind
    }

    /// What the model could try instead.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut body = json!({ "error": self.kind, "message": self.message });
        if let Some(hint) = &self.hint {
            body["hint"] = json!(hint);
        }
        body
    }
}

impl From<std::io::Error> for ToolError {
    fn from(error: std::io::Error) -> Self {
        let kind = match error.kind() {
            std::io::ErrorKind::NotFound => ToolErrorKind::NotFound,
            std::io::ErrorKind::PermissionDenied => ToolErrorKind::Denied,
            std::io::ErrorKind::TimedOut => ToolErrorKind::Timeout,
            _ => ToolErrorKind::Failed,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<serde_json::Error> for ToolError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(ToolErrorKind::InvalidArguments, error.to_string())
    }
}

impl From<Error> for ToolError {
    fn from(error: Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::NotFound => ToolErrorKind::NotFound,
            ErrorKind::Timeout => ToolErrorKind::Timeout,
            _ => ToolErrorKind::Failed,
        };
        Self::new(kind, error.to_string())
    }
}

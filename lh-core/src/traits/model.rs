use async_trait::async_trait;
use serde_json::Value;

use crate::{Activity, CallContext, Message, Result, ToolSpec, Usage};

/// Gives one completion. It makes a single attempt: callers wait, retry and charge.
///
/// ```
/// use lh_core::{Completion, Message, Model, ModelRequest, Result, async_trait};
///
/// struct Parrot;
///
/// #[async_trait]
/// impl Model for Parrot {
///     async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
///         let heard = request.messages().last().map(Message::text).unwrap_or_default();
///         Ok(Completion::new(Message::assistant(heard)))
///     }
/// }
/// ```
#[async_trait]
pub trait Model: Send + Sync {
    /// Continues the conversation by one turn.
    ///
    /// An error for a request that the provider refused, and so did not bill, is marked with
    /// [`Error::with_no_effect`](crate::Error::with_no_effect).
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion>;

    /// How many tokens a request and its reply may hold together, if known.
    fn context_window(&self) -> Option<u64> {
        None
    }

    /// Gives one call's usage, measured or estimated, its cost, if the model's price is known.
    fn priced(&self, usage: Usage) -> Usage {
        usage
    }

    /// Puts `middleware` around this model. The window and the price stay this model's.
    fn with_middleware<W: Middleware>(self, middleware: W) -> Layered<Self, W>
    where
        Self: Sized,
    {
        Layered { model: self, middleware }
    }
}

for_box_and_arc!(impl Model {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        (**self).complete(request).await
    }
    fn context_window(&self) -> Option<u64> {
        (**self).context_window()
    }
    fn priced(&self, usage: Usage) -> Usage {
        (**self).priced(usage)
    }
});

/// Sees each request on its way to a [`Model`], and each completion on its way back.
///
/// ```
/// use lh_core::*;
///
/// struct HouseRules;
///
/// #[async_trait]
/// impl Middleware for HouseRules {
///     async fn complete(&self, request: &ModelRequest<'_>, next: &dyn Model) -> Result<Completion> {
///         if let Some(call) = request.call() {
///             eprintln!("the {} of run {} asks", call.role(), call.run());
///         }
///         let system = format!("{}\nWrite British English.", request.system());
///         next.complete(&request.with_system(&system)).await
///     }
/// }
///
/// let model = testing::ScriptedModel::new().with_middleware(HouseRules);
/// ```
#[async_trait]
pub trait Middleware: Send + Sync {
    /// Answers `request`, usually by passing it, or an edited copy, to `next`. A copy still streams.
    async fn complete(&self, request: &ModelRequest<'_>, next: &dyn Model) -> Result<Completion>;
}

for_box_and_arc!(impl Middleware {
    async fn complete(&self, request: &ModelRequest<'_>, next: &dyn Model) -> Result<Completion> {
        (**self).complete(request, next).await
    }
});

/// A model [with middleware](Model::with_middleware) around it.
#[derive(Clone, Debug)]
pub struct Layered<M, W> {
    model: M,
    middleware: W,
}

#[async_trait]
impl<M: Model, W: Middleware> Model for Layered<M, W> {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        self.middleware.complete(request, &self.model).await
    }

    fn context_window(&self) -> Option<u64> {
        self.model.context_window()
    }

    fn priced(&self, usage: Usage) -> Usage {
        self.model.priced(usage)
    }
}

/// What a [`Model`] is given. It borrows the conversation, so a turn copies nothing.
#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    system: &'a str,
    messages: &'a [Message],
    tools: &'a [ToolSpec],
    schema: Option<&'a Value>,
    call: Option<&'a CallContext>,
    streams: bool,
}

impl<'a> ModelRequest<'a> {
    /// A request with system text, which may be empty, and the conversation so far.
    pub fn new(system: &'a str, messages: &'a [Message]) -> Self {
        Self { system, messages, tools: &[], schema: None, call: None, streams: false }
    }

    /// Replaces the system text.
    #[must_use]
    pub fn with_system(self, system: &'a str) -> Self {
        Self { system, ..self }
    }

    /// Replaces the conversation.
    #[must_use]
    pub fn with_messages(self, messages: &'a [Message]) -> Self {
        Self { messages, ..self }
    }

    /// Offers tools for native tool calls.
    #[must_use]
    pub fn with_tools(self, tools: &'a [ToolSpec]) -> Self {
        Self { tools, ..self }
    }

    /// Asks for a reply that is JSON of this schema.
    #[must_use]
    pub fn with_schema(self, schema: &'a Value) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// Sends streamed text to the subscribers of this call's run.
    #[must_use]
    pub fn with_progress(self, call: &'a CallContext) -> Self {
        Self { call: Some(call), streams: true, ..self }
    }

    /// Says which call it is made for, and streams nothing to that call's subscribers.
    #[must_use]
    pub fn for_call(self, call: &'a CallContext) -> Self {
        Self { call: Some(call), streams: false, ..self }
    }

    /// The call that it is made for, which has the run, the role and the host's metadata.
    pub fn call(&self) -> Option<&'a CallContext> {
        self.call
    }

    /// The system text.
    pub fn system(&self) -> &'a str {
        self.system
    }

    /// The conversation so far.
    pub fn messages(&self) -> &'a [Message] {
        self.messages
    }

    /// The tools on offer.
    pub fn tools(&self) -> &'a [ToolSpec] {
        self.tools
    }

    /// The schema that the reply should follow.
    pub fn schema(&self) -> Option<&'a Value> {
        self.schema
    }

    /// Passes on a piece of the reply as it arrives.
    pub fn stream_text(&self, text: &str) {
        if let Some(call) = self.call.filter(|_| self.streams) {
            call.report(Activity::Text(text.to_owned()));
        }
    }
}

/// Why a model ended its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The turn is whole, with or without tool calls.
    Finished,
    /// The output limit cut it short. Its tool calls must not run.
    Truncated,
    /// The model or a filter declined. Its tool calls must not run.
    Refused,
}

/// One turn from a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    message: Message,
    stop: StopReason,
    usage: Option<Usage>,
}

impl Completion {
    /// A finished turn whose usage is unknown.
    pub fn new(message: Message) -> Self {
        Self { message, stop: StopReason::Finished, usage: None }
    }

    /// Sets why the turn ended.
    #[must_use]
    pub fn with_stop(self, stop: StopReason) -> Self {
        Self { stop, ..self }
    }

    /// Sets what the turn used.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage: Some(usage), ..self }
    }

    /// What the model said.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// Why the turn ended.
    pub fn stop(&self) -> StopReason {
        self.stop
    }

    /// What the turn used, if known.
    pub fn usage(&self) -> Option<Usage> {
        self.usage
    }

    /// What the model said, for adding to the conversation.
    pub fn into_message(self) -> Message {
        self.message
    }
}

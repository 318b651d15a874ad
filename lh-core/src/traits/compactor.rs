use std::ops::Deref;

use async_trait::async_trait;

use crate::{CallContext, Message, Result};

/// Shortens the conversation of one episode when it no longer fits the model's window.
///
/// The result must keep the first message, and keep each tool call together with its result.
///
/// ```
/// use lh_core::{CompactContext, Compactor, Message, Result, async_trait};
///
/// struct StartOver;
///
/// #[async_trait]
/// impl Compactor for StartOver {
///     async fn compact(&self, cx: &CompactContext<'_>) -> Result<Vec<Message>> {
///         let note = Message::user("Your earlier turns are gone. Look at the files, and go on.");
///         Ok(cx.messages().iter().take(1).cloned().chain([note]).collect())
///     }
/// }
/// ```
#[async_trait]
pub trait Compactor: Send + Sync {
    /// Returns a shorter conversation to go on with.
    async fn compact(&self, cx: &CompactContext<'_>) -> Result<Vec<Message>>;
}

for_box_and_arc!(impl Compactor {
    async fn compact(&self, cx: &CompactContext<'_>) -> Result<Vec<Message>> {
        (**self).compact(cx).await
    }
});

/// What a [`Compactor`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct CompactContext<'a> {
    call: &'a CallContext,
    messages: &'a [Message],
    max_size: usize,
    urgent: bool,
}

impl<'a> CompactContext<'a> {
    /// The context for bringing `messages` down to a total [size](Message::size) during `call`.
    pub fn new(call: &'a CallContext, messages: &'a [Message], max_size: usize) -> Self {
        Self { call, messages, max_size, urgent: false }
    }

    /// Says that the window is nearly full, or that a gentler try was not enough.
    #[must_use]
    pub fn urgently(self) -> Self {
        Self { urgent: true, ..self }
    }

    /// The total [size](Message::size) that the result should not pass.
    pub fn max_size(&self) -> usize {
        self.max_size
    }

    /// Whether the conversation should be cut down by sure means, without a model.
    pub fn is_urgent(&self) -> bool {
        self.urgent
    }

    /// The conversation that is too long.
    pub fn messages(&self) -> &[Message] {
        self.messages
    }
}

impl Deref for CompactContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

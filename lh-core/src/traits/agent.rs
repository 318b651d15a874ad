use std::ops::Deref;

use async_trait::async_trait;
use serde_json::Value;

use crate::{CallContext, Result};

/// Runs one fresh-context episode: an agent CLI, or a model with tools. It can play any role.
///
/// An agent charges what it spends through [`CallContext::reserve`], and reports what it does
/// through [`CallContext::report`].
///
/// ```
/// use lh_core::{Agent, Episode, Result, async_trait};
///
/// struct Echo;
///
/// #[async_trait]
/// impl Agent for Echo {
///     async fn run(&self, episode: &Episode<'_>) -> Result<String> {
///         Ok(episode.prompt().to_owned())
///     }
/// }
/// ```
#[async_trait]
pub trait Agent: Send + Sync {
    /// Works on the prompt and returns its final text, which may be empty.
    async fn run(&self, episode: &Episode<'_>) -> Result<String>;

    /// Whether it can write to the workspace only as far as [`CallContext::access`] allows,
    /// given an [`Environment`](crate::Environment) that confines its commands.
    ///
    /// A change made while such a judge runs is someone else's, so the engine adopts it. A change
    /// made while any other judge runs is undone.
    fn respects_access(&self) -> bool {
        false
    }
}

for_box_and_arc!(impl Agent {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        (**self).run(episode).await
    }
    fn respects_access(&self) -> bool {
        (**self).respects_access()
    }
});

/// What an [`Agent`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct Episode<'a> {
    call: &'a CallContext,
    instructions: &'a str,
    prompt: &'a str,
    schema: Option<&'a Value>,
}

impl<'a> Episode<'a> {
    /// An episode with a role's standing instructions and this call's prompt.
    pub fn new(call: &'a CallContext, instructions: &'a str, prompt: &'a str) -> Self {
        Self { call, instructions, prompt, schema: None }
    }

    /// Asks for a final text that is one JSON object of this schema.
    #[must_use]
    pub fn with_schema(self, schema: &'a Value) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// The role's instructions, which stay the same from call to call.
    pub fn instructions(&self) -> &str {
        self.instructions
    }

    /// What is particular to this call.
    pub fn prompt(&self) -> &str {
        self.prompt
    }

    /// The instructions and then the prompt, for an agent that takes a single text.
    pub fn whole_prompt(&self) -> String {
        format!("{}\n\n{}", self.instructions.trim_end(), self.prompt)
    }

    /// The schema of the final text, for roles that reply in JSON.
    pub fn schema(&self) -> Option<&Value> {
        self.schema
    }
}

impl Deref for Episode<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}

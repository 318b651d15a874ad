use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::{Backoff, CallContext, Error, Result, TranscriptEntry};

/// A conversation is worth this much waiting, since a fallback must start afresh.
const OUTAGE_BEFORE_FALLBACK: Duration = Duration::from_secs(30);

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
    /// made while any other judge runs is undone. The default is `false`.
    fn respects_access(&self) -> bool {
        false
    }

    /// Whether its tools are out of the harness's reach, as an outside program's are. It is then
    /// told beforehand what cannot be added to a tool's output, such as what a sandbox denies.
    fn has_own_tools(&self) -> bool {
        false
    }

    /// Whether it puts an episode's [schema](Episode::schema) before a model, which can answer in
    /// any form that is asked for. Such an auditor must give a verdict on each requirement.
    fn follows_schemas(&self) -> bool {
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
    fn has_own_tools(&self) -> bool {
        (**self).has_own_tools()
    }
    fn follows_schemas(&self) -> bool {
        (**self).follows_schemas()
    }
});

/// What an [`Agent`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct Episode<'a> {
    call: &'a CallContext,
    instructions: &'a str,
    prompt: &'a str,
    schema: Option<&'a Value>,
    readable: &'a [PathBuf],
    role_name: Option<&'a str>,
    fallback_in: Option<Duration>,
}

impl<'a> Episode<'a> {
    /// An episode with a role's standing instructions and this call's prompt.
    pub fn new(call: &'a CallContext, instructions: &'a str, prompt: &'a str) -> Self {
        Self {
            call,
            instructions,
            prompt,
            schema: None,
            readable: &[],
            role_name: None,
            fallback_in: None,
        }
    }

    /// Asks for a final text that is one JSON object of this schema.
    #[must_use]
    pub fn with_schema(self, schema: &'a Value) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// Names a special part, such as `selector`, that is played within the call's role.
    #[must_use]
    pub fn with_role_name(self, name: &'a str) -> Self {
        Self { role_name: Some(name), ..self }
    }

    /// The special part that is played, or else the name of the call's role.
    pub fn role_name(&self) -> String {
        self.role_name.map_or_else(|| self.role().to_string(), str::to_owned)
    }

    /// Names folders outside the workspace that the prompt refers to.
    #[must_use]
    pub fn with_readable(self, readable: &'a [PathBuf]) -> Self {
        Self { readable, ..self }
    }

    /// Says that another agent can take the episode over, after this long.
    #[must_use]
    pub fn with_fallback_in(self, delay: Duration) -> Self {
        Self { fallback_in: Some(delay), ..self }
    }

    /// Has `agent` play it, with its prompt and its ending in the call's transcript.
    pub async fn play(&self, agent: &(impl Agent + ?Sized)) -> Result<String> {
        let role = &self.role_name();
        let instructions = self.instructions;
        self.transcribe(TranscriptEntry::Prompt { role, instructions, text: self.prompt });
        let reply = agent.run(self).await;
        match &reply {
            Ok(text) => self.transcribe(TranscriptEntry::Reply { ok: true, text }),
            Err(error) => {
                self.transcribe(TranscriptEntry::Reply { ok: false, text: &error.to_string() })
            }
        }
        reply
    }

    /// As [`CallContext::back_off`], but a fault that would outlast the wait for a
    /// [fallback](Self::with_fallback_in) is given back at once.
    pub async fn back_off(&self, backoff: &mut Backoff, error: Error) -> Result<()> {
        let Some(fallback_in) = self.fallback_in else {
            return self.call.back_off(backoff, error).await;
        };
        let patience = (self.policy().with_limit_wait(fallback_in))
            .with_outage_wait(fallback_in.max(OUTAGE_BEFORE_FALLBACK));
        match backoff.delay(&error, &patience).and(backoff.delay(&error, self.policy())) {
            Some(_) => self.call.back_off(backoff, error).await,
            None => Err(error),
        }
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

    /// The folders outside the workspace that the agent must be able to read.
    pub fn readable(&self) -> &[PathBuf] {
        self.readable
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

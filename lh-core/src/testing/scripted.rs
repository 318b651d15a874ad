use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::Value;

use crate::sync::lock;
use crate::{
    Agent, Author, Completion, Episode, Error, Message, Model, ModelRequest, Part, Result, Role,
    Scope, ToolCall, Usage,
};

/// A [`Model`] that gives prepared turns in order, and keeps what it was asked.
///
/// Clones share the script. Asking past its end is an error of kind `Invalid`.
#[derive(Clone, Debug, Default)]
pub struct ScriptedModel {
    turns: Arc<Mutex<VecDeque<Result<Completion>>>>,
    seen: Arc<Mutex<Vec<SeenRequest>>>,
}

/// A request that a [`ScriptedModel`] received.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SeenRequest {
    /// The system text.
    pub system: String,
    /// The conversation.
    pub messages: Vec<Message>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The schema of the reply.
    pub schema: Option<Value>,
}

impl ScriptedModel {
    /// A model with an empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a turn of plain text.
    #[must_use]
    pub fn say(self, text: impl Into<String>) -> Self {
        self.then(Ok(Completion::new(Message::assistant(text))))
    }

    /// Adds a turn that calls one tool.
    #[must_use]
    pub fn call(self, tool: &str, arguments: Value) -> Self {
        let call = ToolCall::new(format!("call_{}", lock(&self.turns).len()), tool, arguments);
        self.then(Ok(Completion::new(Message::new(Author::Assistant, [Part::ToolCall(call)]))))
    }

    /// Adds any turn, or a failure.
    #[must_use]
    pub fn then(self, turn: Result<Completion>) -> Self {
        lock(&self.turns).push_back(turn);
        self
    }

    /// The requests so far.
    pub fn seen(&self) -> Vec<SeenRequest> {
        lock(&self.seen).clone()
    }
}

#[async_trait]
impl Model for ScriptedModel {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        lock(&self.seen).push(SeenRequest {
            system: request.system().to_owned(),
            messages: request.messages().to_vec(),
            tools: request.tools().iter().map(|tool| tool.name().to_owned()).collect(),
            schema: request.schema().cloned(),
        });
        let turn = lock(&self.turns).pop_front();
        turn.unwrap_or_else(|| Err(Error::invalid("the scripted model has no turn left")))
    }
}

type Script = dyn Fn(&Episode<'_>) -> Result<String> + Send + Sync;

/// An [`Agent`] that answers from a closure, and keeps what it was asked. Clones share both.
#[derive(Clone)]
pub struct ScriptedAgent {
    script: Arc<Script>,
    seen: Arc<Mutex<Vec<SeenEpisode>>>,
}

/// An episode that a [`ScriptedAgent`] was given.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SeenEpisode {
    /// The role.
    pub role: Role,
    /// What a verifier's call was about.
    pub scope: Option<Scope>,
    /// The round.
    pub round: u32,
    /// The instructions and the prompt.
    pub prompt: String,
    /// The schema of the reply.
    pub schema: Option<Value>,
}

impl ScriptedAgent {
    /// An agent that answers each episode with `script`.
    pub fn new(script: impl Fn(&Episode<'_>) -> Result<String> + Send + Sync + 'static) -> Self {
        Self { script: Arc::new(script), seen: Arc::default() }
    }

    /// An agent that gives these replies in order. Asking past their end is an `Invalid` error.
    pub fn replying(replies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let replies = Mutex::new(replies.into_iter().map(Into::into).collect::<VecDeque<String>>());
        Self::new(move |_| {
            lock(&replies)
                .pop_front()
                .ok_or_else(|| Error::invalid("the scripted agent has no reply left"))
        })
    }

    /// The episodes so far.
    pub fn seen(&self) -> Vec<SeenEpisode> {
        lock(&self.seen).clone()
    }
}

#[async_trait]
impl Agent for ScriptedAgent {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        let prompt = episode.whole_prompt();
        let _charge = episode.reserve(Usage::estimate(prompt.len()))?;
        lock(&self.seen).push(SeenEpisode {
            role: episode.role(),
            scope: episode.judged_scope(),
            round: episode.round(),
            prompt,
            schema: episode.schema().cloned(),
        });
        (self.script)(episode)
    }
}

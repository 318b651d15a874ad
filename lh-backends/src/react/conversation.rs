//! The messages of one episode, and the model calls that continue them.

use lh_core::{
    Activity, Author, Backoff, CompactContext, Compactor, Completion, Episode, Error, ErrorKind,
    Message, Model, ModelRequest, Part, Result, StopReason, ToolCall, ToolSpec, Usage,
};
use serde_json::Value;

use super::window::{Pressure, Window};

const MAX_COMPACTIONS_PER_CALL: u32 = 3;
/// A short outage is not to cost the conversation its detail, nor any outage a short conversation.
const FAULTS_BEFORE_GUESS: u32 = 6;
const LEAST_OVERFLOW_BYTES: usize = 12_000;

/// The part of a request that stays the same from turn to turn.
pub(super) struct Frame {
    system: String,
    tools: Vec<ToolSpec>,
    schema: Option<Value>,
    bytes: usize,
}

impl Frame {
    pub(super) fn new(system: &str, tools: Vec<ToolSpec>, schema: Option<Value>) -> Self {
        let bytes = system.len()
            + tools.iter().map(spec_bytes).sum::<usize>()
            + schema.as_ref().map_or(0, json_bytes);
        Self { system: system.to_owned(), tools, schema, bytes }
    }

    pub(super) fn system(&self) -> &str {
        &self.system
    }

    fn request<'a>(&'a self, messages: &'a [Message]) -> ModelRequest<'a> {
        let request = ModelRequest::new(&self.system, messages).with_tools(&self.tools);
        self.schema.as_ref().map_or(request, |schema| request.with_schema(schema))
    }
}

pub(super) struct Conversation<'a> {
    cx: &'a Episode<'a>,
    model: &'a dyn Model,
    compactor: Option<&'a dyn Compactor>,
    window: Window,
    messages: Vec<Message>,
    /// Kept as messages are added, so that an estimate never reads them all.
    bytes: usize,
    /// The size of the latest request that the model answered.
    answered_bytes: Option<usize>,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(
        cx: &'a Episode<'a>,
        model: &'a dyn Model,
        compactor: Option<&'a dyn Compactor>,
        window: Window,
    ) -> Self {
        let (messages, bytes) = (vec![Message::user(cx.prompt())], cx.prompt().len());
        Self { cx, model, compactor, window, messages, bytes, answered_bytes: None }
    }

    pub(super) fn page_bytes(&self) -> usize {
        self.window.page_bytes()
    }

    /// Adds a message, unless it is empty: providers refuse those.
    pub(super) fn push(&mut self, message: Message) {
        if !is_empty(&message) {
            self.bytes += message.size();
            self.messages.push(message);
        }
    }

    /// Adds text from the harness. Some chat templates refuse two user messages in a row.
    pub(super) fn tell(&mut self, text: &str) {
        let last = self.messages.pop_if(|last| last.author() == Author::User);
        let earlier = last.iter().flat_map(Message::parts).cloned();
        self.messages.push(Message::new(Author::User, earlier.chain([Part::Text(text.into())])));
        self.bytes += text.len();
    }

    /// Gets the model's next turn, through any faults that waiting or compaction can cure.
    pub(super) async fn complete(&mut self, frame: &Frame) -> Result<Completion> {
        let mut backoff = Backoff::default();
        let mut compactions = 0;
        let mut has_guessed = false;
        let mut unexplained_faults = 0;
        let pressure = self.window.pressure(frame.bytes + self.bytes);
        if pressure != Pressure::Low {
            self.compact(frame, pressure == Pressure::Critical).await?;
        }
        loop {
            match self.attempt(frame).await {
                Ok(completion) => return Ok(completion),
                Err(error)
                    if error.kind() == ErrorKind::ContextOverflow
                        && compactions < MAX_COMPACTIONS_PER_CALL =>
                {
                    compactions += 1;
                    if !self.compact(frame, compactions > 1).await? {
                        return Err(error);
                    }
                }
                Err(error) if error.kind() == ErrorKind::Invalid && error.had_no_effect() => {
                    let Some(answered) = self.answered_bytes else { return Err(error) };
                    // No list of the ways in which servers word an overflow is ever complete.
                    let may_be_overflow = !has_guessed && frame.bytes + self.bytes > answered;
                    if !may_be_overflow || !self.compact(frame, true).await? {
                        // The settings have worked, so a fresh conversation may. If it does not,
                        // its first request fails the run.
                        let error = Error::other(error.to_string()).with_no_effect();
                        return Err(error.context("the conversation could not go on"));
                    }
                    has_guessed = true;
                }
                Err(error) => {
                    // Some servers report an overflow, or a picture, as a fault of their own.
                    let is_unexplained =
                        error.kind() == ErrorKind::Transient && error.retry_after().is_none();
                    unexplained_faults += u32::from(is_unexplained);
                    self.cx.back_off(&mut backoff, error).await?;
                    let size = frame.bytes + self.bytes;
                    let has_grown = self.answered_bytes.is_some_and(|answered| size > answered);
                    if unexplained_faults >= FAULTS_BEFORE_GUESS
                        && !has_guessed
                        && has_grown
                        && size >= LEAST_OVERFLOW_BYTES
                    {
                        has_guessed = true;
                        self.compact(frame, true).await?;
                    }
                }
            }
        }
    }

    async fn attempt(&mut self, frame: &Frame) -> Result<Completion> {
        let sent = frame.bytes + self.bytes;
        let charge = self.cx.reserve(self.model.priced(Usage::estimate(sent)))?;
        let result =
            self.model.complete(&frame.request(&self.messages).with_progress(self.cx)).await;
        match &result {
            Ok(completion) => {
                let estimate = || Usage::estimate(sent + completion.message().size());
                let usage = self.model.priced(completion.usage().unwrap_or_else(estimate));
                charge.settle(usage);
                self.cx.require_cost(&usage)?;
            }
            Err(error) if error.had_no_effect() => charge.waive(),
            Err(_) => drop(charge),
        }
        self.window.resize(self.model.context_window());
        let completion = result?;
        self.answered_bytes = Some(sent);
        let tokens = completion.usage().and_then(|it| it.input_tokens().zip(it.output_tokens()));
        let (input, output) = tokens.unwrap_or_default();
        self.window.measure(sent, input);
        if completion.stop() == StopReason::Truncated
            && self.window.is_filled_by(input.saturating_add(output))
        {
            return Err(Error::new(ErrorKind::ContextOverflow, "the reply filled the window"));
        }
        Ok(completion)
    }

    /// Shortens the conversation, and tells whether it could.
    async fn compact(&mut self, frame: &Frame, is_urgent: bool) -> Result<bool> {
        let (Some(compactor), [request, _, ..]) = (self.compactor, &self.messages[..]) else {
            return Ok(false);
        };
        let target = self.window.target(frame.bytes + self.bytes, frame.bytes + request.size());
        let cx = CompactContext::new(self.cx, &self.messages, target - frame.bytes);
        let shorter = compactor.compact(&if is_urgent { cx.urgently() } else { cx }).await;
        let shorter = shorter.map_err(|error| error.context("compaction failed"))?;
        if shorter.first() != Some(request) || !keeps_pairs(&shorter) {
            return Err(Error::invalid(
                "the compactor must keep the first message, and each tool call with its result",
            ));
        }
        let bytes = shorter.iter().map(Message::size).sum();
        if bytes >= self.bytes {
            return Ok(false);
        }
        let notice = format!("compacted the conversation from {} to {bytes} bytes", self.bytes);
        self.cx.report(Activity::Notice(notice));
        (self.messages, self.bytes) = (shorter, bytes);
        Ok(true)
    }
}

pub(super) fn is_empty(message: &Message) -> bool {
    message.parts().iter().all(|part| matches!(part, Part::Text(text) if text.trim().is_empty()))
}

/// Whether each message answers exactly the calls of the one before it.
fn keeps_pairs(messages: &[Message]) -> bool {
    let mut open = Vec::new();
    for message in messages {
        let answered = message.parts().iter().filter_map(|part| match part {
            Part::ToolResult(result) => Some(result.call_id()),
            _ => None,
        });
        if !answered.eq(open) {
            return false;
        }
        open = message.tool_calls().map(ToolCall::id).collect();
    }
    open.is_empty()
}

pub(crate) fn spec_bytes(tool: &ToolSpec) -> usize {
    tool.name().len() + tool.description().len() + json_bytes(tool.schema())
}

fn json_bytes(value: &Value) -> usize {
    value.to_string().len()
}

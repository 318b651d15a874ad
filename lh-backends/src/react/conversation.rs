//! The messages of one episode, and the model calls that continue them.

use lh_core::{
    Activity, Author, Backoff, CompactContext, Compactor, Completion, Episode, Error, ErrorKind,
    Message, Model, ModelRequest, Part, Result, ToolCall, ToolSpec, Usage,
};
use serde_json::Value;

const MAX_COMPACTIONS_PER_CALL: u32 = 3;
/// Providers charge for a picture by its area, which they cap: about 1,500 tokens.
const IMAGE_AS_BYTES: usize = 6000;

/// The part of a request that stays the same from turn to turn.
pub(super) struct Frame {
    system: String,
    tools: Vec<ToolSpec>,
    schema: Option<Value>,
    bytes: usize,
}

impl Frame {
    pub(super) fn new(system: &str, tools: Vec<ToolSpec>, schema: Option<Value>) -> Self {
        let of_tool = |tool: &ToolSpec| {
            tool.name().len() + tool.description().len() + json_bytes(tool.schema())
        };
        let bytes = system.len()
            + tools.iter().map(of_tool).sum::<usize>()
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
    messages: Vec<Message>,
    /// Kept as messages are added, so that an estimate never reads them all.
    bytes: usize,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(
        cx: &'a Episode<'a>,
        model: &'a dyn Model,
        compactor: Option<&'a dyn Compactor>,
        prompt: &str,
    ) -> Self {
        Self { cx, model, compactor, messages: vec![Message::user(prompt)], bytes: prompt.len() }
    }

    /// Adds a message, unless it is empty: providers refuse those.
    pub(super) fn push(&mut self, message: Message) {
        if !is_empty(&message) {
            self.bytes += bytes_of(message.parts());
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
        let (mut backoff, mut compactions) = (Backoff::default(), 0);
        loop {
            match self.attempt(frame).await {
                Ok(completion) => return Ok(completion),
                Err(error)
                    if error.kind() == ErrorKind::ContextOverflow
                        && compactions < MAX_COMPACTIONS_PER_CALL =>
                {
                    compactions += 1;
                    self.compact(error).await?;
                }
                Err(error) => self.cx.back_off(&mut backoff, error).await?,
            }
        }
    }

    async fn attempt(&self, frame: &Frame) -> Result<Completion> {
        let sent = frame.bytes + self.bytes;
        let charge = self.cx.reserve(self.model.priced(Usage::estimate(sent)))?;
        let result =
            self.model.complete(&frame.request(&self.messages).with_progress(self.cx)).await;
        match &result {
            Ok(completion) => {
                let estimate = || Usage::estimate(sent + bytes_of(completion.message().parts()));
                charge.settle(self.model.priced(completion.usage().unwrap_or_else(estimate)));
            }
            Err(error) if error.had_no_effect() => charge.waive(),
            Err(_) => drop(charge),
        }
        result
    }

    /// Shortens the conversation, or gives `overflow` back if that cannot be done.
    async fn compact(&mut self, overflow: Error) -> Result<()> {
        let Some(compactor) = self.compactor else { return Err(overflow) };
        let shorter = compactor.compact(&CompactContext::new(self.cx, &self.messages)).await;
        let shorter = shorter.map_err(|error| error.context("compaction failed"))?;
        if shorter.first() != self.messages.first() || !keeps_pairs(&shorter) {
            return Err(Error::invalid(
                "the compactor must keep the first message, and each tool call with its result",
            ));
        }
        let bytes = shorter.iter().map(|message| bytes_of(message.parts())).sum();
        if bytes >= self.bytes {
            return Err(overflow);
        }
        let notice = format!("compacted the conversation from {} to {bytes} bytes", self.bytes);
        self.cx.report(Activity::Notice(notice));
        (self.messages, self.bytes) = (shorter, bytes);
        Ok(())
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

fn bytes_of(parts: &[Part]) -> usize {
    let of_part = |part: &Part| match part {
        Part::Text(text) => text.len(),
        Part::Image(_) => IMAGE_AS_BYTES,
        Part::ToolCall(call) => call.name().len() + call.arguments().map_or(0, json_bytes),
        Part::ToolResult(result) => bytes_of(result.parts()),
        Part::Opaque { value, .. } => json_bytes(value),
        _ => 0,
    };
    parts.iter().map(of_part).sum()
}

fn json_bytes(value: &Value) -> usize {
    value.to_string().len()
}

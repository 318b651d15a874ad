//! Writes a conversation as `messages`, with each call's result straight after it.

use base64::prelude::{BASE64_STANDARD, Engine};
use lh_core::{Author, Image, Message, Part, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::Chat;
use super::reasoning::Reasoning;
use crate::api::Provider;

const NO_OUTPUT: &str = "(no output)";
const NO_RESULT: &str = r#"{"error":"this call was interrupted, and its result is unknown"}"#;

pub(super) fn write(chat: &Chat, system: String, messages: &[Message]) -> Vec<Value> {
    let mut writer = Writer { chat, written: Vec::new(), open: Vec::new(), held: Vec::new() };
    if !system.is_empty() {
        writer.written.push(json!({ "role": "system", "content": system }));
    }
    for message in messages {
        if message.author() == Author::Assistant {
            writer.end_user_turn();
            writer.assistant(message);
        } else {
            message.parts().iter().for_each(|part| writer.user(part));
        }
    }
    writer.end_user_turn();
    writer.written
}

struct Writer<'a> {
    chat: &'a Chat,
    written: Vec<Value>,
    /// The ids of the calls that await a result.
    open: Vec<&'a str>,
    /// The user's content, which may not come between a call and its result.
    held: Vec<Value>,
}

impl<'a> Writer<'a> {
    fn assistant(&mut self, message: &'a Message) {
        let mut written = json!({ "role": "assistant", "content": message.text() });
        self.open = message.tool_calls().map(ToolCall::id).collect();
        if !self.open.is_empty() {
            written["tool_calls"] = message.tool_calls().map(tool_call).collect();
            if self.chat.provider == Provider::DeepSeek {
                // It wants the field on every turn with calls, even if nothing was thought.
                written["reasoning_content"] = "".into();
            }
        }
        for part in message.parts() {
            if let Part::Opaque { origin, value } = part
                && *origin == self.chat.origin
            {
                Reasoning::restore(value, &mut written);
            }
        }
        self.written.push(written);
    }

    fn user(&mut self, part: &Part) {
        match part {
            Part::Text(text) if !text.is_empty() => self.hold_text(text),
            Part::Image(image) => self.held.push(image_url(image)),
            Part::ToolResult(result) => self.result(result),
            _ => {}
        }
    }

    fn result(&mut self, result: &ToolResult) {
        let (id, text) = (result.call_id(), result.text());
        let images: Vec<_> =
            result.parts().iter().filter(|part| matches!(part, Part::Image(_))).collect();
        let text = match (text.trim(), images.is_empty()) {
            ("", true) => NO_OUTPUT,
            ("", false) => "(the image follows)",
            _ => &text,
        };
        if let Some(position) = self.open.iter().position(|open| *open == id) {
            self.open.remove(position);
            self.written.push(tool_message(id, text));
        } else {
            // A result without its call would be refused on every retry.
            self.hold_text(&format!("The result of an earlier `{}` call:\n{text}", result.name()));
        }
        if !images.is_empty() {
            self.hold_text(&format!("From `{}` (call {id}):", result.name()));
            images.into_iter().for_each(|image| self.user(image));
        }
    }

    fn hold_text(&mut self, text: &str) {
        self.held.push(json!({ "type": "text", "text": text }));
    }

    /// Writes all that the user said as one message, since some templates insist on alternation.
    fn end_user_turn(&mut self) {
        self.written.extend(self.open.drain(..).map(|id| tool_message(id, NO_RESULT)));
        let held = std::mem::take(&mut self.held);
        if !held.is_empty() {
            let texts: Option<Vec<_>> = held.iter().map(|part| part["text"].as_str()).collect();
            let plain = texts.map(|texts| Value::from(texts.join("\n\n")));
            let content = plain.unwrap_or_else(|| held.into());
            self.written.push(json!({ "role": "user", "content": content }));
        }
    }
}

fn tool_call(call: &ToolCall) -> Value {
    let arguments = call.arguments().map_or_else(|| "{}".to_owned(), Value::to_string);
    let function = json!({ "name": call.name(), "arguments": arguments });
    json!({ "id": call.id(), "type": "function", "function": function })
}

fn tool_message(id: &str, content: &str) -> Value {
    json!({ "role": "tool", "tool_call_id": id, "content": content })
}

fn image_url(image: &Image) -> Value {
    let url =
        format!("data:{};base64,{}", image.media_type(), BASE64_STANDARD.encode(image.bytes()));
    json!({ "type": "image_url", "image_url": { "url": url } })
}

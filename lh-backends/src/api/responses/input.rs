//! Writes a conversation as the flat list of items in `input`.

use lh_core::Image;
use serde_json::{Value, json};

use crate::api::history::{Answer, Content, Entry, Said, arguments, data_url, portable_id};
use crate::json::merge;

pub(super) fn write(entries: Vec<Entry<'_>>) -> Vec<Value> {
    let mut items = Vec::new();
    for entry in entries {
        match entry {
            Entry::Assistant(said) => {
                // An item's id refers to its turn's reasoning, and is refused without it.
                let has_reasoning = !said.iter().all(Said::is_visible);
                items.extend(said.into_iter().map(|said| item(said, has_reasoning)));
            }
            Entry::User(heard) => {
                items.extend(heard.answers.into_iter().map(output));
                if !heard.content.is_empty() {
                    let content: Value = heard.content.into_iter().map(content).collect();
                    items.push(json!({ "type": "message", "role": "user", "content": content }));
                }
            }
        }
    }
    items
}

fn item(said: Said<'_>, has_reasoning: bool) -> Value {
    let (mut item, fields) = match said {
        Said::Reasoning(item) => return item.clone(),
        Said::Text(text, fields) => {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            (json!({ "type": "message", "role": "assistant", "content": content }), fields)
        }
        Said::Call(call, fields) => {
            let item = json!({
                "type": "function_call",
                "call_id": portable_id(call),
                "name": call.name(),
                "arguments": arguments(call).to_string(),
            });
            (item, fields)
        }
    };
    merge(&mut item, fields);
    if let Some(item) = item.as_object_mut()
        && !has_reasoning
    {
        item.remove("id");
    }
    item
}

fn output(answer: Answer<'_>) -> Value {
    let output: Value = if answer.images.is_empty() {
        answer.text.into()
    } else {
        [text(&answer.text)].into_iter().chain(answer.images.into_iter().map(image)).collect()
    };
    json!({ "type": "function_call_output", "call_id": portable_id(answer.call), "output": output })
}

fn content(content: Content<'_>) -> Value {
    match content {
        Content::Text(words) => text(&words),
        Content::Image(picture) => image(picture),
    }
}

fn text(text: &str) -> Value {
    json!({ "type": "input_text", "text": text })
}

fn image(image: &Image) -> Value {
    json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" })
}

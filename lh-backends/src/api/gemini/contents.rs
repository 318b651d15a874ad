//! Writes a conversation as `contents`, with each signature on the part that carried it.

use lh_core::Image;
use serde_json::{Value, json};

use crate::api::history::{Answer, Content, Entry, Said, arguments, base64};
use crate::json::{items_of, merge, pick};

pub(super) const SIGNATURE: &str = "thoughtSignature";
/// Holds, for a text, the parts that it came in.
pub(super) const PIECES: &str = "pieces";

/// What Gemini accepts on a call that it did not sign.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn write(entries: Vec<Entry<'_>>, is_early: bool) -> Vec<Value> {
    let mut contents = Vec::new();
    let mut add = |role: &str, parts: Vec<Value>| {
        if !parts.is_empty() {
            contents
                .push([("role", Value::from(role)), ("parts", parts.into())].into_iter().collect());
        }
    };
    for entry in entries {
        match entry {
            Entry::Assistant(said) => {
                let mut parts: Vec<_> = said.into_iter().flat_map(parts).collect();
                let first_call = parts.iter_mut().find(|part| part.get("functionCall").is_some());
                if let Some(call) = first_call.filter(|call| !is_early && call[SIGNATURE].is_null())
                {
                    call[SIGNATURE] = UNSIGNED.into();
                }
                add("model", parts);
            }
            Entry::User(mut heard) => {
                if is_early {
                    heard.detach_images();
                }
                // The turn after calls holds their responses and nothing else.
                add("user", heard.answers.into_iter().map(response).collect());
                add("user", heard.content.into_iter().map(content).collect());
            }
        }
    }
    contents
}

fn parts(said: Said<'_>) -> Vec<Value> {
    match said {
        Said::Reasoning(part) => vec![part.clone()],
        Said::Text(text, fields) => {
            let pieces = fields.map_or(&[][..], |fields| items_of(&fields[PIECES]));
            let signed: String = pieces.iter().filter_map(|piece| piece["text"].as_str()).collect();
            if signed == text { pieces.to_vec() } else { vec![json!({ "text": text })] }
        }
        Said::Call(call, fields) => {
            let mut function = json!({ "name": call.name(), "args": arguments(call) });
            merge(&mut function, fields.map(|fields| pick(fields, &["id"])).as_ref());
            let mut part = json!({ "functionCall": function });
            merge(&mut part, fields.map(|fields| pick(fields, &[SIGNATURE])).as_ref());
            vec![part]
        }
    }
}

/// A response has an id only if Gemini gave its call one. Otherwise their order pairs them.
fn response(answer: Answer<'_>) -> Value {
    let key = if answer.is_error { "error" } else { "output" };
    let mut response = json!({ "name": answer.call.name(), "response": { key: answer.text } });
    merge(&mut response, answer.fields.map(|fields| pick(fields, &["id"])).as_ref());
    if !answer.images.is_empty() {
        response["parts"] = answer.images.into_iter().map(image).collect();
    }
    json!({ "functionResponse": response })
}

fn content(content: Content<'_>) -> Value {
    match content {
        Content::Text(text) => json!({ "text": text }),
        Content::Image(picture) => image(picture),
    }
}

fn image(image: &Image) -> Value {
    json!({ "inlineData": { "mimeType": image.media_type(), "data": base64(image) } })
}

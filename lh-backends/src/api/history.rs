//! A conversation as every dialect needs it: each call paired with a result, and only the opaque
//! parts that this model will take back. A broken history would be refused on every retry.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use lh_core::{Author, Image, Message, Part, ToolCall, ToolResult};
use serde_json::Value;

/// The keys of opaque values that hold the provider's fields of the next text or call.
pub(super) const FOR_TEXT: &str = "for_text";
pub(super) const FOR_CALL: &str = "for_call";
/// The key of an opaque value which says that all reasoning before it was refused.
pub(super) const FRESH_START: &str = "fresh_start";

const NO_OUTPUT: &str = "(no output)";
const NO_RESULT: &str = r#"{"error":"this call was interrupted, and its result is unknown"}"#;
const GO_ON: &str = "(continue)";
const IMAGE_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_ID_BYTES: usize = 64;

pub(super) enum Entry<'a> {
    User(Heard<'a>),
    Assistant(Vec<Said<'a>>),
}

/// All that came between two of the model's turns.
#[derive(Default)]
pub(super) struct Heard<'a> {
    /// One for each call of the turn before, in the order of the calls.
    pub(super) answers: Vec<Answer<'a>>,
    pub(super) content: Vec<Content<'a>>,
}

pub(super) struct Answer<'a> {
    pub(super) call: &'a ToolCall,
    /// The provider's own fields of the call.
    pub(super) fields: Option<&'a Value>,
    /// Never blank.
    pub(super) text: String,
    pub(super) images: Vec<&'a Image>,
    pub(super) is_error: bool,
}

pub(super) enum Content<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

/// A piece of the model's turn, with the provider's own fields of it.
pub(super) enum Said<'a> {
    Text(&'a str, Option<&'a Value>),
    Call(&'a ToolCall, Option<&'a Value>),
    Reasoning(&'a Value),
}

impl Said<'_> {
    pub(super) fn is_visible(&self) -> bool {
        !matches!(self, Self::Reasoning(_))
    }
}

/// Reads `messages`, with the opaque parts of `origin` if they are to be replayed.
pub(super) fn read<'a>(messages: &'a [Message], origin: &str, replay: bool) -> Vec<Entry<'a>> {
    let first_replayed = if replay { last_fresh_start(messages, origin) } else { messages.len() };
    let (mut entries, mut heard, mut open) = (Vec::new(), Heard::default(), Vec::new());
    for (position, message) in messages.iter().enumerate() {
        if message.author() == Author::Assistant {
            let said = said(message, (position >= first_replayed).then_some(origin));
            entries.extend(std::mem::replace(&mut heard, Heard::after(&said)).into_entry());
            entries.push(Entry::Assistant(said));
            open = (0..heard.answers.len()).collect();
        } else {
            message.parts().iter().for_each(|part| heard.take(part, &mut open));
        }
    }
    entries.extend(heard.into_entry());
    entries
}

/// Makes the turns alternate from the user's to the user's, and the model's end in text or a call.
pub(super) fn alternating(entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    let go_on =
        || Entry::User(Heard { answers: vec![], content: vec![Content::Text(GO_ON.into())] });
    let mut turns = Vec::with_capacity(entries.len());
    for entry in entries {
        match (entry, turns.last_mut()) {
            // Only a turn without calls is left out, so `more` holds no answers.
            (Entry::User(more), Some(Entry::User(heard))) => heard.content.extend(more.content),
            (Entry::Assistant(mut said), last) => {
                let Some(end) = said.iter().rposition(Said::is_visible) else { continue };
                said.truncate(end + 1);
                if !matches!(last, Some(Entry::User(_))) {
                    turns.push(go_on());
                }
                turns.push(Entry::Assistant(said));
            }
            (entry, _) => turns.push(entry),
        }
    }
    if !matches!(turns.last(), Some(Entry::User(_))) {
        turns.push(go_on());
    }
    turns
}

/// Whether a request with `messages` could be refused for its opaque parts.
pub(super) fn has_reasoning(messages: &[Message], origin: &str) -> bool {
    let replayed = &messages[last_fresh_start(messages, origin)..];
    replayed.iter().flat_map(|turn| kept(turn, origin)).any(|kept| kept.get(FRESH_START).is_none())
}

fn last_fresh_start(messages: &[Message], origin: &str) -> usize {
    let is_fresh = |turn: &Message| kept(turn, origin).any(|kept| kept.get(FRESH_START).is_some());
    messages.iter().rposition(is_fresh).unwrap_or(0)
}

fn kept<'a>(message: &'a Message, wanted: &str) -> impl Iterator<Item = &'a Value> {
    message.parts().iter().filter_map(move |part| match part {
        Part::Opaque { origin, value, .. } if origin == wanted => Some(value),
        _ => None,
    })
}

fn said<'a>(message: &'a Message, wanted: Option<&str>) -> Vec<Said<'a>> {
    let (mut said, mut before) = (Vec::new(), None::<&Value>);
    for part in message.parts() {
        let note = before.take();
        match part {
            Part::Text(text) if !text.trim().is_empty() => {
                said.push(Said::Text(text, note.and_then(|note| note.get(FOR_TEXT))));
            }
            Part::ToolCall(call) => {
                said.push(Said::Call(call, note.and_then(|note| note.get(FOR_CALL))));
            }
            Part::Opaque { origin, value, .. } if Some(origin.as_str()) == wanted => {
                if [FOR_TEXT, FOR_CALL, FRESH_START].iter().any(|key| value.get(key).is_some()) {
                    before = Some(value);
                } else {
                    said.push(Said::Reasoning(value));
                }
            }
            _ => {}
        }
    }
    said
}

impl<'a> Heard<'a> {
    /// What stands if nothing is heard after `said`.
    fn after(said: &[Said<'a>]) -> Self {
        let answers = said.iter().filter_map(|said| match *said {
            Said::Call(call, fields) => Some(Answer {
                call,
                fields,
                text: NO_RESULT.into(),
                images: vec![],
                is_error: true,
            }),
            _ => None,
        });
        Self { answers: answers.collect(), content: Vec::new() }
    }

    /// `open` holds the positions of the answers whose results have not come.
    fn take(&mut self, part: &'a Part, open: &mut Vec<usize>) {
        match part {
            Part::Text(text) if !text.trim().is_empty() => {
                self.content.push(Content::Text(text.into()));
            }
            Part::Image(image) => self.content.push(match why_unsendable(image) {
                Some(why) => Content::Text(why.into()),
                None => Content::Image(image),
            }),
            Part::ToolResult(result) => {
                let (text, images) = output(result);
                let is_its_call = |at: &usize| self.answers[*at].call.id() == result.call_id();
                if let Some(at) = open.iter().position(is_its_call) {
                    let answer = &mut self.answers[open.remove(at)];
                    *answer = Answer { text, images, is_error: result.is_error(), ..*answer };
                } else {
                    let text =
                        format!("The result of an earlier `{}` call:\n{text}", result.name());
                    self.content.push(Content::Text(text.into()));
                    self.content.extend(images.into_iter().map(Content::Image));
                }
            }
            _ => {}
        }
    }

    /// Moves the results' images into the content, for a server that takes none in a result.
    pub(super) fn detach_images(&mut self) {
        for Answer { call, images, .. } in
            self.answers.iter_mut().filter(|it| !it.images.is_empty())
        {
            let caption = format!("From `{}` (call {}):", call.name(), call.id());
            self.content.push(Content::Text(caption.into()));
            self.content.extend(images.drain(..).map(Content::Image));
        }
    }

    fn into_entry(self) -> Option<Entry<'a>> {
        (!self.answers.is_empty() || !self.content.is_empty()).then_some(Entry::User(self))
    }
}

fn output(result: &ToolResult) -> (String, Vec<&Image>) {
    let (mut text, mut images) = (result.text(), Vec::new());
    for part in result.parts() {
        let Part::Image(image) = part else { continue };
        match why_unsendable(image) {
            Some(why) => text = format!("{text}\n{why}"),
            None => images.push(image),
        }
    }
    if text.trim().is_empty() {
        text = if images.is_empty() { NO_OUTPUT } else { "(the image follows)" }.into();
    }
    (text, images)
}

fn why_unsendable(image: &Image) -> Option<String> {
    let kind = image.media_type();
    (!IMAGE_TYPES.contains(&kind))
        .then(|| format!("(an image of type {kind}, which cannot be shown)"))
}

pub(super) fn base64(image: &Image) -> String {
    BASE64_STANDARD.encode(image.bytes())
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type(), base64(image))
}

/// The arguments to replay. Servers refuse anything but an object.
pub(super) fn arguments(call: &ToolCall) -> Value {
    call.arguments().and_then(Value::as_object).cloned().unwrap_or_default().into()
}

/// The call's id, or a lasting stand-in for one that another provider made and this would refuse.
pub(super) fn portable_id(call: &ToolCall) -> Cow<'_, str> {
    let id = call.id();
    let is_plain =
        id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    if is_plain && (1..=MAX_ID_BYTES).contains(&id.len()) {
        id.into()
    } else {
        format!("call_{:.24}", blake3::hash(id.as_bytes()).to_hex().as_str()).into()
    }
}

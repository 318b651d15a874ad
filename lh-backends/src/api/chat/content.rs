//! A reply's text, and the markup that some servers leave in it.

use serde_json::{Deserializer, Value};

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";
const RAW_CALL: &str = "<tool_call>";
const RAW_CALL_END: &str = "</tool_call>";

/// The `content` of one turn, which may start with thinking.
#[derive(Default)]
pub(super) struct Content {
    text: String,
    /// Where the answer starts, once that is known.
    answer: Option<usize>,
}

impl Content {
    /// Adds `piece`, and returns what can now be shown of the answer.
    pub(super) fn push(&mut self, piece: &str) -> &str {
        let known = self.text.len();
        self.text.push_str(piece);
        if self.answer.is_some() {
            return &self.text[known..];
        }
        let start = self.text.trim_start();
        if start.starts_with(OPEN) {
            let from = self.text.floor_char_boundary(known.saturating_sub(CLOSE.len()));
            self.answer = self.text[from..].find(CLOSE).map(|at| from + at + CLOSE.len());
        } else if !OPEN.starts_with(start) {
            self.answer = Some(0);
        }
        self.answer.map_or("", |start| &self.text[start..])
    }

    /// The thinking, with its tags, and the answer.
    ///
    /// A template may have written the opening tag itself. That is not so if the server
    /// `has_reasoning_field`.
    pub(super) fn split(mut self, has_reasoning_field: bool) -> (String, String) {
        let end = match self.answer {
            Some(0) if !has_reasoning_field => end_of_unopened_thinking(&self.text),
            None if self.text.trim_start().starts_with(OPEN) => Some(self.text.len()),
            answer => answer.filter(|start| *start > 0),
        };
        let start = end.map_or(0, |end| self.text.len() - self.text[end..].trim_start().len());
        let answer = self.text.split_off(start);
        (self.text, answer)
    }
}

/// Finds a lone closing tag, unless the text is JSON or merely speaks of the tags.
fn end_of_unopened_thinking(text: &str) -> Option<usize> {
    let (before, after) = text.split_once(CLOSE)?;
    let is_quoted = before.trim_start().starts_with(['{', '`'])
        || before.contains(OPEN)
        || before.ends_with([' ', '`', '"', '\'']) && !after.starts_with('\n');
    (!is_quoted).then_some(before.len() + CLOSE.len())
}

/// Takes from `answer` a tool call that the server failed to parse.
pub(super) fn take_raw_call(answer: &mut String) -> Option<String> {
    let is_quoted = |at: usize| answer[..at].ends_with([' ', '`', '"', '\'']);
    let at = answer.match_indices(RAW_CALL).map(|(at, _)| at).find(|at| !is_quoted(*at))?;
    (!answer.trim_start().starts_with('{')).then(|| answer.split_off(at))
}

/// Reads `<tool_call>{"name": …, "arguments": {…}}</tool_call>`, once or more, to the end of `raw`.
///
/// Text after a call, such as the end of a code fence, suggests an example and no request.
pub(super) fn whole_raw_calls(mut raw: &str) -> Option<Vec<Value>> {
    let mut calls = Vec::new();
    while !raw.is_empty() {
        let inside = raw.strip_prefix(RAW_CALL)?;
        // The arguments may hold the closing tag, so the JSON says where it ends.
        let mut values = Deserializer::from_str(inside).into_iter::<Value>();
        let call = values.next()?.ok()?;
        if !call["name"].is_string() || !call["arguments"].is_object() {
            return None;
        }
        raw = inside[values.byte_offset()..].trim_start().strip_prefix(RAW_CALL_END)?.trim_start();
        calls.push(call);
    }
    Some(calls)
}

//! Asking agents for JSON, and finding it in what they say.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Value};

use crate::{Error, ErrorKind, Result, excerpt};

const MAX_QUOTED_BYTES: usize = 300;

/// The JSON Schema of `T`, with its parts inlined and without the keys that models have no use for.
pub fn schema_for<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

/// Reads the last top-level JSON object in `text`, whatever prose or code fence surrounds it.
///
/// An object that is cut short or malformed voids those before it and inside it, since the reply
/// that was meant is then unknown.
///
/// ```
/// let reply = "I first thought {\"n\": 1}, but:\n```json\n{\"n\": 2}\n```";
/// let value: serde_json::Value = lh_core::read_json_reply(reply)?;
/// assert_eq!(value["n"], 2);
/// # Ok::<(), lh_core::Error>(())
/// ```
///
/// # Errors
/// With [`ErrorKind::Unreadable`] if there is no such object, or it is not a `T`.
pub fn read_json_reply<T: DeserializeOwned>(text: &str) -> Result<T> {
    let unreadable = |why: String| {
        let quoted = excerpt(text.trim(), MAX_QUOTED_BYTES);
        Error::new(ErrorKind::Unreadable, format!("{why}. The reply was: {quoted:?}"))
    };
    let object = last_object(text)
        .ok_or_else(|| unreadable("the reply holds no whole JSON object".to_owned()))?;
    serde_json::from_str(object)
        .map_err(|error| unreadable(format!("the reply does not fit its schema: {error}")))
}

fn last_object(text: &str) -> Option<&str> {
    let mut last = None;
    let mut rest = text;
    let mut is_inside_malformed = false;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        if !rest[1..].trim_start().starts_with('"') {
            rest = &rest[1..];
            continue;
        }
        let mut values = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        match values.next()? {
            Ok(_) => {
                let (object, after) = rest.split_at(values.byte_offset());
                // After an object that never closed, only the very end of the text is surely outside it.
                let ends_text = after.chars().all(|letter| letter.is_whitespace() || letter == '`');
                last = (ends_text || !is_inside_malformed).then_some(object);
                rest = after;
            }
            Err(error) if error.is_eof() => return None,
            Err(error) => {
                let (skipped, after) = rest.split_at(end_of_malformed(rest, error.line()));
                is_inside_malformed |= !skipped.ends_with('}');
                last = None;
                rest = after;
            }
        }
    }
    last
}

/// Where scanning resumes after the malformed object that starts `text`: at its closing brace or,
/// if that is missing, at the next line past the fault that itself starts with a brace.
fn end_of_malformed(text: &str, faulty_line: usize) -> usize {
    let mut depth = 0usize;
    let mut line = 1;
    let mut in_string = false;
    let mut escaped = false;
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'\n' => {
                line += 1;
                in_string = false;
                escaped = false;
                if line >= faulty_line && text[index + 1..].starts_with('{') {
                    return index + 1;
                }
            }
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b'{' if !in_string => depth += 1,
            b'}' if !in_string && depth == 1 => return index + 1,
            b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

//! Fills in the `${NAME}` references with which settings keep keys out of storage.

use lh_core::{Error, Result};

/// How deep defaults may hold references with defaults.
const MAX_NESTING: u32 = 8;

/// Replaces each `${NAME}`, `${env:NAME}` and `${NAME:-default}` in `text` from the environment.
///
/// Anything else in braces stays as it is, since it may be the syntax of a script.
///
/// ```
/// let text = lh_backends::expand_variables("Bearer ${NO_SUCH_TOKEN:-none}")?;
/// assert_eq!(text, "Bearer none");
/// # Ok::<(), lh_core::Error>(())
/// ```
///
/// # Errors
/// Naming the variable, if it is not set and has no default.
pub fn expand_variables(text: &str) -> Result<String> {
    expand(text, MAX_NESTING)
}

fn expand(text: &str, depth_left: u32) -> Result<String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((reference, after)) = split_at_closing(after)
    {
        expanded += before;
        rest = after;
        let Some((name, default)) = variable_of(reference) else {
            expanded.extend(["${", reference, "}"]);
            continue;
        };
        expanded += &match (std::env::var(name).ok(), default) {
            (Some(value), _) => value,
            (None, Some(default)) if depth_left > 0 => expand(default, depth_left - 1)?,
            (None, _) => return Err(Error::invalid(format!("set the variable {name}"))),
        };
    }
    Ok(expanded + rest)
}

/// Parts `text` at the brace that closes a reference, whose default may hold others.
fn split_at_closing(text: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    for (place, _) in text.match_indices(['$', '}']) {
        if text[place..].starts_with("${") {
            open += 1;
        } else if text[place..].starts_with('}') {
            open -= 1;
        }
        if open == 0 {
            return Some((&text[..place], &text[place + 1..]));
        }
    }
    None
}

/// The variables that [`expand_variables`] would read for `text`.
pub fn variables_named_in(text: &str) -> Vec<String> {
    let references = text.split("${").skip(1).filter_map(|rest| rest.split_once('}'));
    references.filter_map(|(reference, _)| Some(variable_of(reference)?.0.to_owned())).collect()
}

/// Whether a variable or header of this name would hold a key, and `value` writes that out in full.
pub fn is_literal_secret(name: &str, value: &str) -> bool {
    const WORDS: [&str; 6] = ["key", "token", "secret", "password", "authorization", "cookie"];
    let name = name.to_lowercase();
    let is_secret = name.split(['_', '-']).any(|part| WORDS.iter().any(|it| part.ends_with(it)));
    is_secret && !value.contains("${")
}

/// The name and the default in a reference to a variable.
fn variable_of(reference: &str) -> Option<(&str, Option<&str>)> {
    let reference =
        reference.strip_prefix("env:").filter(|it| !it.starts_with('-')).unwrap_or(reference);
    let (name, default) = match reference.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (reference, None),
    };
    let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then_some((name, default))
}

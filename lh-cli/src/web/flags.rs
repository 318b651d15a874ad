//! Turns a request's fields into `lh`'s arguments.

use longhorizon::{Error, Result};
use serde_json::{Map, Value};

pub(super) const BUDGETS: [&str; 4] = ["max_rounds", "max_time", "max_tokens", "max_cost"];
/// These take true or false.
const SWITCHES: [&str; 2] = ["keep_going", "tick"];

/// Each is one argument, `--name=value`, so that no value can pass for a flag.
pub(super) fn flags(fields: Map<String, Value>, known: &[&str]) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    for (name, value) in fields {
        if !known.contains(&name.as_str()) {
            let known = known.join(", ");
            return Err(Error::invalid(format!("there is no field `{name}`: use one of {known}")));
        }
        let flag = format!("--{}", name.replace('_', "-"));
        if SWITCHES.contains(&name.as_str()) {
            match value {
                Value::Bool(true) => flags.push(flag),
                Value::Bool(false) | Value::Null => {}
                _ => return Err(Error::invalid(format!("`{name}` must be true or false"))),
            }
            continue;
        }
        for value in if let Value::Array(values) = value { values } else { vec![value] } {
            let value = match value {
                Value::String(text) => argument(text)?,
                Value::Number(number) => number.to_string(),
                Value::Null => continue,
                _ => return Err(Error::invalid(format!("`{name}` must be text or a number"))),
            };
            flags.push(format!("{flag}={value}"));
        }
    }
    Ok(flags)
}

pub(super) fn argument(text: String) -> Result<String> {
    if text.len() >= 100_000 || text.contains('\0') {
        return Err(Error::invalid("a field is over 100 kB, or holds a NUL"));
    }
    Ok(text)
}

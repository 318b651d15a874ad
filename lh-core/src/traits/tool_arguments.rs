//! Reads a call's arguments as the model meant them.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{ToolError, ToolErrorKind, ToolSpec, excerpt};

const MAX_SHOWN_BYTES: usize = 100;

impl ToolSpec {
    /// Reads a call's arguments. Models often quote a number, a boolean or a list, so a value that
    /// plainly stands for one of the schema's type is taken as that.
    ///
    /// ```
    /// # use lh_core::ToolSpec;
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Page {
    ///     number: u32,
    /// }
    ///
    /// let spec = ToolSpec::new::<Page>("page", "Show a page");
    /// let page: Page = spec.read_arguments(serde_json::json!({ "number": "2" }))?;
    /// assert_eq!(page.number, 2);
    /// # Ok::<(), lh_core::ToolError>(())
    /// ```
    ///
    /// # Errors
    /// If they do not fit `T`. It names an argument that has the wrong type.
    pub fn read_arguments<T: DeserializeOwned>(
        &self,
        mut arguments: Value,
    ) -> Result<T, ToolError> {
        let mut misfit = None;
        for (name, value) in arguments.as_object_mut().into_iter().flatten() {
            let types = types_of(&self.schema()["properties"][name]);
            let fits = |value: &Value| types.iter().any(|kind| has_type(value, kind));
            if types.is_empty() || fits(value) {
                continue;
            }
            match other_reading(value).filter(fits) {
                Some(meant) => *value = meant,
                None => {
                    let given = excerpt(&value.to_string(), MAX_SHOWN_BYTES).into_owned();
                    misfit =
                        Some(format!("`{name}` takes {}, and not {given}", types.join(" or ")));
                }
            }
        }
        // A schema may say less than its type accepts, so the type decides.
        serde_json::from_value(arguments).map_err(|error| {
            let message = match misfit {
                Some(misfit) => format!("{misfit}: {error}"),
                None => error.to_string(),
            };
            ToolError::new(ToolErrorKind::InvalidArguments, message)
        })
    }
}

/// The types that a schema allows. There are none if it does not say.
fn types_of(schema: &Value) -> Vec<&str> {
    if let Some(choices) = schema["anyOf"].as_array() {
        let of_each: Vec<_> = choices.iter().map(types_of).collect();
        return if of_each.iter().any(Vec::is_empty) { Vec::new() } else { of_each.concat() };
    }
    match &schema["type"] {
        Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
        one => one.as_str().into_iter().collect(),
    }
}

fn has_type(value: &Value, kind: &str) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(number) => kind == "number" || (kind == "integer" && !number.is_f64()),
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

fn other_reading(value: &Value) -> Option<Value> {
    match value {
        // Models that have read much Python write its words.
        Value::String(text) => match text.trim() {
            "" | "None" => Some(Value::Null),
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            json => serde_json::from_str(json).ok(),
        },
        // As text, `1.10` would lose a digit, so this is only for the likes of `2.0`.
        Value::Number(number) if number.is_f64() => {
            Some(number.as_f64()?.to_string().parse::<i64>().ok()?.into())
        }
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}

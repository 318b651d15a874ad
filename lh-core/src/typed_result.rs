//! Holds an executor's claim to the schema of its goal's result.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Result};

/// A result as JSON text, or why a claim is none.
pub(crate) type Reading = Result<Arc<str>, String>;

pub(crate) fn parse<T: DeserializeOwned>(json: Option<&str>) -> Result<T> {
    let json = json.ok_or_else(|| {
        let why = "there is no result: it takes a goal with `Goal::returning`, and work that has reached its end";
        Error::new(ErrorKind::NotFound, why)
    })?;
    serde_json::from_str(json)
        .map_err(|error| Error::invalid(format!("the result is not of this type: {error}")))
}

#[cfg(feature = "typed-results")]
pub(crate) use enabled::{read, schema_of};

/// A goal with a result's schema is refused at the start where this feature is off.
#[cfg(not(feature = "typed-results"))]
pub(crate) fn read(_schema: &serde_json::Value, _claim: &str) -> Reading {
    Err("this build cannot check a result".to_owned())
}

#[cfg(feature = "typed-results")]
mod enabled {
    use schemars::generate::SchemaSettings;
    use schemars::transform::RecursiveTransform;
    use schemars::{JsonSchema, Schema};
    use serde_json::Value;

    use super::Reading;
    use crate::{Goal, excerpt, read_json_reply};

    const MAX_FAULTS: usize = 5;
    const MAX_FAULT_BYTES: usize = 200;
    /// Every whole number up to this is exact as a float.
    const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

    pub(crate) fn schema_of<T: JsonSchema>() -> Value {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.meta_schema = None)
            .with_transform(RecursiveTransform(bound_integer));
        settings.into_generator().into_root_schema_for::<T>().to_value()
    }

    /// A number that fits the schema must also fit its Rust type, and a format binds no validator.
    fn bound_integer(schema: &mut Schema) {
        let (least, most): (Value, Value) = match schema.get("format").and_then(Value::as_str) {
            Some("int32") => (i32::MIN.into(), i32::MAX.into()),
            Some("uint32") => (0.into(), u32::MAX.into()),
            Some("int64" | "int") => (i64::MIN.into(), i64::MAX.into()),
            Some("uint64" | "uint") => (0.into(), u64::MAX.into()),
            _ => return,
        };
        let keywords = schema.ensure_object();
        keywords.entry("minimum").or_insert(least);
        keywords.entry("maximum").or_insert(most);
    }

    pub(crate) fn read(schema: &Value, claim: &str) -> Reading {
        let limit = Goal::MAX_RESULT_BYTES;
        if claim.len() > limit {
            return Err(format!("it has {} bytes, and the limit is {limit}", claim.len()));
        }
        let mut value = find_json(claim).ok_or("it holds no whole JSON value")?;
        drop_zero_fractions(&mut value);
        let validator = jsonschema::validator_for(schema)
            .map_err(|error| format!("the schema itself is invalid: {error}"))?;
        let mut faults = Vec::new();
        for error in validator.iter_errors(&value).take(MAX_FAULTS) {
            let fault = format!("at `{}`: {}", error.instance_path(), error.masked());
            faults.push(excerpt(&fault, MAX_FAULT_BYTES).into_owned());
        }
        if faults.is_empty() { Ok(value.to_string().into()) } else { Err(faults.join("; ")) }
    }

    /// The whole claim, or else the code block that it ends with, or else its last object.
    fn find_json(claim: &str) -> Option<Value> {
        let in_block = || {
            let (_, block) = claim.trim_end().strip_suffix("```")?.rsplit_once("```")?;
            serde_json::from_str(block.split_once('\n')?.1).ok()
        };
        serde_json::from_str(claim).ok().or_else(in_block).or_else(|| read_json_reply(claim).ok())
    }

    /// To a schema `3.0` is an integer, and to serde it is not.
    fn drop_zero_fractions(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
            Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
            Value::Number(number) if number.is_f64() => {
                let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() <= MAX_EXACT;
                if let Some(float) = number.as_f64().filter(is_whole) {
                    *number = (float as i64).into();
                }
            }
            _ => {}
        }
    }
}

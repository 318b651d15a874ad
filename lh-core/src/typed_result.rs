//! Holds an executor's claim to the schema of its goal's result.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Result};

/// A result as JSON text, or why a claim is none.
pub(crate) type Reading = Result<Arc<str>, String>;

/// Tries JSON as the Rust type itself, which may refuse what its schema allows. No store can keep it.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(not(feature = "typed-results"), expect(dead_code, reason = "no goal has a type"))]
pub(crate) struct TypeCheck(Option<fn(&str) -> serde_json::Result<()>>);

/// A goal is the same goal once it has been stored.
impl PartialEq for TypeCheck {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for TypeCheck {}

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
pub(crate) fn read(_schema: &serde_json::Value, _: TypeCheck, _claim: &str) -> Reading {
    Err("this build cannot check a result".to_owned())
}

#[cfg(feature = "typed-results")]
mod enabled {
    use schemars::generate::SchemaSettings;
    use schemars::transform::RecursiveTransform;
    use schemars::{JsonSchema, Schema};
    use serde_json::Value;

    use super::{Reading, TypeCheck};
    use crate::vocabulary::goal::{MAX_JSON_DEPTH, is_deeper_than};
    use crate::{Goal, excerpt};

    const MAX_FAULTS: usize = 5;
    const MAX_FAULT_BYTES: usize = 200;
    /// Every whole number up to this is exact as a float.
    const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

    impl TypeCheck {
        pub(crate) fn of<T: serde::de::DeserializeOwned>() -> Self {
            Self(Some(|json| serde_json::from_str::<T>(json).map(drop)))
        }
    }

    pub(crate) fn schema_of<T: JsonSchema>() -> Value {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.meta_schema = None)
            .with_transform(RecursiveTransform(bound_number));
        settings.into_generator().into_root_schema_for::<T>().to_value()
    }

    /// A number that fits the schema must also fit its Rust type, and a format binds no validator.
    fn bound_number(schema: &mut Schema) {
        let (least, most): (Value, Value) = match schema.get("format").and_then(Value::as_str) {
            Some("int32") => (i32::MIN.into(), i32::MAX.into()),
            Some("uint32") => (0.into(), u32::MAX.into()),
            Some("int64" | "int") => (i64::MIN.into(), i64::MAX.into()),
            Some("uint64" | "uint") => (0.into(), u64::MAX.into()),
            Some("float") => (f32::MIN.into(), f32::MAX.into()),
            _ => return,
        };
        let keywords = schema.ensure_object();
        keywords.entry("minimum").or_insert(least);
        keywords.entry("maximum").or_insert(most);
    }

    pub(crate) fn read(schema: &Value, type_check: TypeCheck, claim: &str) -> Reading {
        let limit = Goal::MAX_RESULT_BYTES;
        if claim.len() > limit {
            return Err(format!("it has {} bytes, and the limit is {limit}", claim.len()));
        }
        let mut value = find_json(claim)
            .ok_or("it holds no whole JSON value, or several: reply with the JSON alone")?;
        if is_deeper_than(&value, MAX_JSON_DEPTH) {
            return Err(format!("it has more than {MAX_JSON_DEPTH} levels"));
        }
        drop_zero_fractions(&mut value);
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .build(schema)
            .map_err(|error| format!("the schema itself is invalid: {error}"))?;
        let mut faults = Vec::new();
        for error in validator.iter_errors(&value).take(MAX_FAULTS) {
            let fault = format!("at `{}`: {}", error.instance_path(), error.masked());
            faults.push(excerpt(&fault, MAX_FAULT_BYTES).into_owned());
        }
        if !faults.is_empty() {
            return Err(faults.join("; "));
        }
        let json = value.to_string();
        if let Some(Err(error)) = type_check.0.map(|check| check(&json)) {
            return Err(excerpt(&error.to_string(), MAX_FAULT_BYTES).into_owned());
        }
        Ok(json.into())
    }

    /// The whole claim, or else its one code block of JSON, or else all that follows its opening words.
    fn find_json(claim: &str) -> Option<Value> {
        let parse = |text: &str| serde_json::from_str(text).ok();
        if let Some(whole) = parse(claim) {
            return Some(whole);
        }
        let blocks = claim.split("\n```").skip(usize::from(!claim.starts_with("```"))).step_by(2);
        let mut values = blocks.filter_map(|block| parse(block.split_once('\n')?.1));
        match (values.next(), values.next()) {
            (Some(only), None) => Some(only),
            (Some(_), Some(_)) => None,
            _ => parse(&claim[claim.find(['{', '['])?..]),
        }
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

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

// A field that is absent when it is missing or says nothing. A model that must write every field
// fills those that it has no use for with null, "", [] or an object of these.
#[derive(JsonSchema)]
#[schemars(transparent)]
pub(super) struct Optional<T>(pub(super) Option<T>);

impl<T> Optional<Vec<Optional<T>>> {
    pub(super) fn items(self) -> impl Iterator<Item = T> {
        self.0.into_iter().flatten().filter_map(|item| item.0)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Optional<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Option::<Value>::deserialize(deserializer)?.filter(|value| !is_blank(value));
        value.as_ref().map(read).transpose().map(Self).map_err(Error::custom)
    }
}

/// A small model writes `"true"` where `true` is wanted.
fn read<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    T::deserialize(value).or_else(|error| match value.as_str().map(str::parse) {
        Some(Ok(flag)) => T::deserialize(Value::Bool(flag)),
        _ => Err(error),
    })
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) | Value::Number(_) => false,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.values().all(is_blank),
    }
}

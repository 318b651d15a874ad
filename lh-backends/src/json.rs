//! Reads JSON from servers and programs, which may leave out any field or give it another type.

use serde_json::Value;

/// The text in `value`. Servers write "nothing" as an absent field, as null and as `""`.
#[cfg(feature = "api")]
pub(crate) fn text_of(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The text in `value`, which is empty unless it is a string.
pub(crate) fn text_or_empty(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items in `value`, which has none unless it is an array.
pub(crate) fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The count in `value`, which is 0 unless it is a whole number.
pub(crate) fn count_of(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// The names of the properties that a JSON Schema requires.
pub(crate) fn required(schema: &Value) -> impl Iterator<Item = &str> {
    items_of(&schema["required"]).iter().filter_map(Value::as_str)
}

/// The fields of `object` that are among `names` and are not null.
#[cfg(feature = "api")]
pub(crate) fn pick(object: &Value, names: &[&str]) -> Value {
    let present = names.iter().filter(|name| !object[**name].is_null());
    present.map(|name| (*name, object[*name].clone())).collect()
}

/// Adds the fields of `extra` to `object`.
#[cfg(feature = "api")]
pub(crate) fn merge(object: &mut Value, extra: Option<&Value>) {
    if let (Some(object), Some(Value::Object(extra))) = (object.as_object_mut(), extra) {
        object.extend(extra.clone());
    }
}

/// The entries of `map`, beginning with those that `first` names, in its order.
#[cfg(feature = "api")]
pub(crate) fn in_order<'a>(
    map: &'a serde_json::Map<String, Value>,
    first: &[Value],
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by_cached_key(|(name, _)| {
        first.iter().position(|wanted| wanted == *name).unwrap_or(first.len())
    });
    entries.into_iter()
}

/// `under`, with the fields of `over` in place of its own, at any depth.
pub(crate) fn laid_over(under: Value, over: Value) -> Value {
    match (under, over) {
        (Value::Object(mut under), Value::Object(over)) => {
            for (key, value) in over {
                let entry = under.entry(key).or_insert(Value::Null);
                *entry = laid_over(entry.take(), value);
            }
            Value::Object(under)
        }
        (_, over) => over,
    }
}

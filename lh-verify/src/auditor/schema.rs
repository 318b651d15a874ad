//! The schemas of an auditor's reply. They have no descriptions, which every call would pay for.

use std::sync::LazyLock;

use serde_json::{Value, json};

/// A verdict with its defects, and no more.
pub(super) static PLAIN: LazyLock<Value> = LazyLock::new(|| {
    let kind = json!({ "type": "string", "enum": ["unfinished", "faked", "wrong_contract"] });
    let defect = json!({
        "type": "object",
        "properties": { "kind": kind, "blocking": { "type": "boolean" }, "text": text() },
        "required": ["kind", "blocking", "text"],
    });
    json!({
        "type": "object",
        "properties": { "verdict": outcome(), "evidence": text(), "defects": list_of(defect) },
        "required": ["verdict", "evidence"],
    })
});

/// All that an auditor of work may say.
pub(super) static FULL: LazyLock<Value> = LazyLock::new(|| {
    let requirement = json!({
        "type": "object",
        "properties": {
            "number": { "type": "integer" },
            "verdict": outcome(),
            "evidence": text(),
            "check": text(),
        },
        "required": ["number", "verdict", "evidence"],
    });
    let mut schema = PLAIN.clone();
    let properties = &mut schema["properties"];
    properties["requirements"] = list_of(requirement);
    properties["mended"] = list_of(json!({ "type": "integer" }));
    properties["repaired"] = json!({ "type": "boolean" });
    properties["notes"] = list_of(text());
    schema
});

/// The same, where the verdicts on requirements may not be left out.
pub(super) static ITEMISED: LazyLock<Value> = LazyLock::new(|| {
    let mut schema = FULL.clone();
    schema["required"] = json!(["verdict", "evidence", "requirements"]);
    schema
});

fn outcome() -> Value {
    json!({ "type": "string", "enum": ["pass", "fail", "inconclusive"] })
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn list_of(item: Value) -> Value {
    let mut list = json!({ "type": "array" });
    list["items"] = item;
    list
}

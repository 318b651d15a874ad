//! The auditor's reply: read strictly where a pass is at stake, and leniently where a fault is.
//!
//! These types have no doc comments, which would be sent to the model with every schema.

use lh_core::{Defect, DefectKind, Error, ErrorKind, Outcome, Result, Verdict};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

const TEXT_NAMES: [&str; 7] =
    ["text", "description", "message", "detail", "reason", "issue", "summary"];
const MINOR_SEVERITIES: [&str; 4] = ["minor", "low", "nit", "info"];

#[derive(Deserialize, JsonSchema)]
pub(super) struct Reply {
    #[schemars(extend("enum" = ["pass", "fail", "inconclusive"]))]
    verdict: String,
    #[schemars(with = "String")]
    evidence: Option<Value>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "defects_schema")]
    defects: Value,
}

fn defects_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "items": {
            "type": "object",
            "properties": {
                "kind": { "type": "string", "enum": ["unfinished", "faked", "wrong_contract"] },
                "blocking": { "type": "boolean" },
                "text": { "type": "string" },
            },
            "required": ["kind", "blocking", "text"],
        },
    })
}

impl Reply {
    pub(super) fn into_verdict(self) -> Result<Verdict> {
        let unreadable = |why| Err(Error::new(ErrorKind::Unreadable, why));
        let outcome = match self.verdict.trim().to_lowercase().as_str() {
            "pass" => Outcome::Pass,
            "fail" => Outcome::Fail,
            "inconclusive" => Outcome::Inconclusive,
            _ => return unreadable(r#""verdict" must be "pass", "fail" or "inconclusive""#),
        };
        let evidence = self.evidence.as_ref().map(text).unwrap_or_default();
        let defects = match self.defects {
            Value::Array(defects) => defects,
            single => vec![single],
        };
        let defects = defects.iter().filter(|value| !text(value).is_empty()).map(defect);
        let verdict = defects.fold(Verdict::new(outcome, evidence), Verdict::with_defect);
        if verdict.is_pass() && verdict.evidence().is_empty() {
            return unreadable(r#"a pass needs "evidence": say what you observed"#);
        }
        Ok(verdict)
    }
}

fn defect(value: &Value) -> Defect {
    let field = |name: &str| value.get(name).map(text).unwrap_or_default();
    let word = |name: &str| field(name).to_lowercase();
    let kind = match word("kind").as_str() {
        "faked" => DefectKind::Faked,
        "wrong_contract" => DefectKind::WrongContract,
        _ => DefectKind::Unfinished,
    };
    let described = TEXT_NAMES.into_iter().map(field).find(|text| !text.is_empty());
    let described = described.unwrap_or_else(|| text(value));
    let is_minor = match (word("blocking").as_str(), word("severity").as_str()) {
        ("false", "") => true,
        ("false" | "", severity) => MINOR_SEVERITIES.contains(&severity),
        _ => false,
    };
    if is_minor { Defect::minor(kind, described) } else { Defect::blocking(kind, described) }
}

/// Any value as text, which is empty if the value says nothing.
fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => {
            items.iter().map(text).collect::<Vec<_>>().join("\n").trim().to_owned()
        }
        Value::Object(fields) if fields.is_empty() => String::new(),
        other => other.to_string(),
    }
}

//! The auditor's reply: read strictly where a pass is at stake, and leniently where a fault is.

use lh_core::{
    Defect, DefectKind, Error, ErrorKind, Outcome, RequirementVerdict, Result, Scope, Verdict,
};
use serde::Deserialize;
use serde_json::Value;

const TEXT_NAMES: [&str; 7] =
    ["text", "description", "message", "detail", "reason", "issue", "summary"];
const MINOR_SEVERITIES: [&str; 4] = ["minor", "low", "nit", "info"];
/// No contract comes near this.
const MAX_REQUIREMENTS: usize = 1000;

#[derive(Deserialize)]
pub(super) struct Reply {
    verdict: String,
    evidence: Option<Value>,
    #[serde(default)]
    defects: Value,
    #[serde(default)]
    requirements: Value,
    #[serde(default)]
    mended: Value,
    #[serde(default)]
    repaired: Value,
    #[serde(default)]
    notes: Value,
}

impl Reply {
    /// Whether it has a list of requirements, even an empty one.
    pub(super) fn lists_requirements(&self) -> bool {
        self.requirements.is_array()
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = &str> {
        items(&self.notes).filter_map(Value::as_str)
    }

    pub(super) fn to_verdict(&self, scope: Scope) -> Result<Verdict> {
        let Some(outcome) = outcome(&self.verdict) else {
            return Err(unreadable(r#""verdict" must be "pass", "fail" or "inconclusive""#));
        };
        let evidence = self.evidence.as_ref().map(text).unwrap_or_default();
        let mut verdict = Verdict::new(outcome, evidence);
        for value in items(&self.defects) {
            verdict = verdict.with_defect(defect(value));
        }
        if verdict.is_pass() && verdict.evidence().is_empty() {
            return Err(unreadable(r#"a pass needs "evidence": say what you observed"#));
        }
        if items(&self.requirements).count() > MAX_REQUIREMENTS {
            return Err(unreadable(r#""requirements" must have one item for each requirement"#));
        }
        let mut misread = None;
        for value in items(&self.requirements) {
            match requirement(value) {
                Ok(found) => verdict = verdict.with_requirement(found),
                Err(error) => misread = Some(error),
            }
        }
        // What cannot be read may be a failure, which matters only if the goal would pass without it.
        let would_pass = verdict.is_pass() && verdict.requirements().iter().all(|it| it.is_pass());
        if let Some(error) = misread
            && scope == Scope::Goal
            && would_pass
        {
            return Err(error);
        }
        for number in items(&self.mended).filter_map(|value| number(value, 'D')) {
            verdict = verdict.with_mended(number);
        }
        if let Ok(is_repaired) = text(&self.repaired).to_lowercase().parse() {
            verdict = verdict.with_repaired(is_repaired);
        }
        Ok(verdict)
    }
}

fn unreadable(why: &str) -> Error {
    Error::new(ErrorKind::Unreadable, why)
}

fn outcome(word: &str) -> Option<Outcome> {
    match word.trim().to_lowercase().as_str() {
        "pass" => Some(Outcome::Pass),
        "fail" => Some(Outcome::Fail),
        "inconclusive" => Some(Outcome::Inconclusive),
        _ => None,
    }
}

/// The items of a list, or the one value that stands in its place, less those that say nothing.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter(|item| !text(item).is_empty())
}

/// A number, which a model may write as the prompt does: `"R2"`.
fn number(value: &Value, prefix: char) -> Option<u32> {
    text(value).to_uppercase().trim_start_matches(prefix).parse().ok()
}

fn requirement(value: &Value) -> Result<RequirementVerdict> {
    let word = text(&value["verdict"]);
    let outcome = if word.eq_ignore_ascii_case("unknown") {
        Some(Outcome::Inconclusive)
    } else {
        outcome(&word)
    };
    let (Some(number), Some(outcome)) = (number(&value["number"], 'R'), outcome) else {
        return Err(unreadable(
            r#"each of "requirements" needs its "number", and a "verdict" of "pass", "fail" or "inconclusive""#,
        ));
    };
    let evidence = text(&value["evidence"]);
    if outcome == Outcome::Pass && evidence.is_empty() {
        return Err(unreadable(&format!(r#"the pass of R{number} needs "evidence" of its own"#)));
    }
    let found = RequirementVerdict::new(number, outcome, evidence);
    Ok(match value["check"].as_str().map(str::trim) {
        Some(command) if !command.is_empty() => found.with_check(command),
        _ => found,
    })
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

//! Takes secrets out of text that is to leave its run.

use std::sync::LazyLock;

use regex::Regex;

const REDACTED: &str = "[redacted]";
/// A shorter value is a placeholder, and would match ordinary text.
const MIN_SECRET_BYTES: usize = 8;
const SECRET_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL"];

/// The first group of each is kept.
const SHAPES: [&str; 6] = [
    r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    r"(\b|\\n)(?:sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|ASIA|AIza)[A-Za-z0-9_-]{16,}",
    r"()eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]+",
    r"((?i:bearer|authorization: basic) )[A-Za-z0-9._~+/=-]{12,}",
    r#"(://[^\s/:@]*:)[^\s/"]+@"#,
    r#"((?i:(?:api|access|secret|private)[_-]?key|token|secret|passw(?:or)?d)\\?["']?[ \t]*[=:][ \t]*)(?:\\?["'][^"'\n]{4,}["']|[^\s"'\\,;()]{6,})"#,
];

static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| SHAPES.into_iter().flat_map(Regex::new).collect());

/// Knows the values of this process's secret variables, and the usual shapes of keys.
pub(crate) struct Redactor {
    values: Vec<String>,
}

impl Redactor {
    pub(crate) fn new() -> Self {
        let secret = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            let (name, value) = (name.to_str()?.to_uppercase(), value.to_str()?.trim());
            let is_secret = SECRET_NAMES.iter().any(|word| name.contains(word));
            (is_secret && value.len() >= MIN_SECRET_BYTES).then(|| value.to_owned())
        };
        let mut values: Vec<_> = std::env::vars_os().filter_map(secret).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { values }
    }

    pub(crate) fn text(&self, text: &str) -> String {
        let text = self.values.iter().fold(text.to_owned(), |text, it| text.replace(it, REDACTED));
        let replacement = format!("${{1}}{REDACTED}");
        PATTERNS.iter().fold(text, |text, it| it.replace_all(&text, &replacement).into_owned())
    }

    #[cfg(feature = "settings")]
    pub(crate) fn json(&self, value: &mut serde_json::Value) {
        use serde_json::Value;

        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|it| self.json(it)),
            Value::Object(fields) => fields.values_mut().for_each(|it| self.json(it)),
            _ => {}
        }
    }
}

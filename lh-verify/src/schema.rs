use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use jsonschema::{ValidationError, Validator};
use lh_core::{Error, Result, Verdict, Verifier, VerifyContext, excerpt};
use serde_json::Value;

use crate::content::{Content, DEFAULT_MAX_BYTES, locate, unreadable};

const MAX_MISMATCHES: usize = 20;
const MAX_MISMATCH_BYTES: usize = 300;

/// Passes when a JSON file fits a JSON Schema. A failure names each mismatch by its JSON Pointer.
///
/// ```
/// let schema = serde_json::json!({ "type": "object", "required": ["total"] });
/// let verifier = lh_verify::SchemaVerifier::new("report.json", &schema)?;
/// # Ok::<(), lh_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SchemaVerifier {
    path: PathBuf,
    validator: Arc<Validator>,
    max_bytes: usize,
}

impl SchemaVerifier {
    /// A verifier of the file at `path`, which is relative to the workspace unless it is absolute.
    ///
    /// The draft is the one that `$schema` names, or else 2020-12. Known `format`s are enforced.
    ///
    /// # Errors
    /// If the schema is invalid, or refers to a URL or another file: neither is ever opened.
    pub fn new(path: impl Into<PathBuf>, schema: &Value) -> Result<Self> {
        let path = path.into();
        let options = jsonschema::options().offline().should_validate_formats(true);
        let validator = options.build(schema).map_err(|error| {
            Error::invalid(format!(
                "the schema for `{}` must be valid and self-contained: {}",
                path.display(),
                describe(&error)
            ))
        })?;
        Ok(Self { path, validator: Arc::new(validator), max_bytes: DEFAULT_MAX_BYTES })
    }

    /// Sets the size of the longest file to read. The default is 16 MiB; beyond it the verdict is
    /// inconclusive.
    #[must_use]
    pub fn with_max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    fn judge(&self, bytes: &[u8], expected: &str) -> Verdict {
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let value: Value = match serde_json::from_slice(json) {
            Ok(value) => value,
            Err(error) => {
                return Verdict::fail(format!("expected {expected}, but it is not JSON: {error}"));
            }
        };
        let mut errors = self.validator.iter_errors(&value);
        let mut lines: Vec<_> =
            errors.by_ref().take(MAX_MISMATCHES).map(|error| describe(&error)).collect();
        lines.extend(errors.next().map(|_| "and more".to_owned()));
        if lines.is_empty() {
            return Verdict::pass(format!("`{}` fits its schema", self.path.display()));
        }
        Verdict::fail(format!("expected {expected}, but:\n- {}", lines.join("\n- ")))
    }
}

fn describe(error: &ValidationError<'_>) -> String {
    let place = match error.instance_path().as_str() {
        "" => "the root",
        pointer => pointer,
    };
    excerpt(&format!("at {place}: {error}"), MAX_MISMATCH_BYTES).into_owned()
}

#[async_trait]
impl Verifier for SchemaVerifier {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let expected = format!("`{}` to fit its schema", self.path.display());
        match Content::of_file(&locate(cx, &self.path)?, self.max_bytes).await {
            Ok(content) if content.is_whole => {
                let verifier = self.clone();
                tokio::task::spawn_blocking(move || verifier.judge(&content.bytes, &expected))
                    .await
                    .map_err(|error| Error::other(format!("validation was cut short: {error}")))
            }
            Ok(content) => Ok(content.too_long(&expected)),
            Err(error) => Ok(unreadable(&expected, &error)),
        }
    }

    fn respects_access(&self) -> bool {
        true
    }
}

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::typed_result::TypeCheck;
use crate::{Error, Objective, PathSet, Result, RunId};

const MAX_ATTACHMENTS: usize = 100;
const MAX_CHECKS: usize = 64;
const MAX_METADATA_BYTES: usize = 16 * 1024;
const MAX_SCHEMA_BYTES: usize = 64 * 1024;
/// Well within what a JSON parser takes, even inside a record.
pub(crate) const MAX_JSON_DEPTH: usize = 64;
const MAX_CHECK_BYTES: usize = 16 * 1024;

/// The user's request, word for word, with the checks and paths that only the user can change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    text: String,
    checks: Vec<String>,
    protected: Vec<String>,
    included: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    caveats: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) metadata: Option<Arc<Value>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    result_schema: Option<Arc<Value>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    objective: Option<Arc<Objective>>,
    #[serde(skip)]
    pub(crate) type_check: TypeCheck,
    /// Only for the start, after which the run's setup has it.
    #[serde(skip)]
    pub(crate) id: Option<RunId>,
}

impl Goal {
    /// The longest request that a run accepts, in bytes. A longer one is refused, never cut.
    pub const MAX_BYTES: usize = 512 * 1024;
    /// The longest later message that a run accepts, in bytes.
    pub const MAX_MESSAGE_BYTES: usize = 64 * 1024;
    /// The longest claim that can be a [result](Self::result_schema), in bytes.
    pub const MAX_RESULT_BYTES: usize = 4 << 20;

    /// A goal with no checks yet.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            checks: Vec::new(),
            protected: Vec::new(),
            included: Vec::new(),
            attachments: Vec::new(),
            caveats: Vec::new(),
            metadata: None,
            result_schema: None,
            objective: None,
            type_check: TypeCheck::default(),
            id: None,
        }
    }

    /// Names the run, so that [starting it](crate::Harness::start) twice gives the one run.
    #[must_use]
    pub fn with_id(self, id: RunId) -> Self {
        Self { id: Some(id), ..self }
    }

    /// Stores the host's own facts with the run, as a JSON object of up to 16 KiB. Plugins and
    /// [listings](crate::RunQuery) can read them. No prompt has them.
    #[must_use]
    pub fn with_metadata(self, metadata: Value) -> Self {
        Self { metadata: Some(Arc::new(metadata)), ..self }
    }

    /// Declares the type of the run's [result](crate::Report::result).
    ///
    /// The result is the JSON in the claim of the last step. Every role is shown the schema, and
    /// the goal fails, with the mismatch as its defect, until that claim fits.
    #[cfg(feature = "typed-results")]
    #[must_use]
    pub fn returning<T: schemars::JsonSchema + serde::de::DeserializeOwned>(self) -> Self {
        let result_schema = Some(Arc::new(crate::typed_result::schema_of::<T>()));
        Self { result_schema, type_check: TypeCheck::of::<T>(), ..self }
    }

    /// Gives the run a score to improve. Only the steps that improve it are kept.
    #[must_use]
    pub fn optimizing(self, objective: Objective) -> Self {
        Self { objective: Some(Arc::new(objective)), ..self }
    }

    /// The score that the run is to improve.
    pub fn objective(&self) -> Option<&Objective> {
        self.objective.as_deref()
    }

    /// The [metadata](Self::with_metadata), or `null`.
    pub fn metadata(&self) -> &Value {
        self.metadata.as_deref().unwrap_or(&Value::Null)
    }

    /// The JSON Schema of the run's result, if the goal declares a type for one.
    pub fn result_schema(&self) -> Option<&Value> {
        self.result_schema.as_deref()
    }

    /// Adds a shell command that must exit 0 in the workspace before the run is complete.
    ///
    /// Once it has passed, every later step must keep it passing.
    #[must_use]
    pub fn check(mut self, command: impl Into<String>) -> Self {
        let command = command.into();
        if !self.checks.contains(&command) {
            self.checks.push(command);
        }
        self
    }

    /// Forbids creating, changing or deleting the paths that match a gitignore-style glob.
    #[must_use]
    pub fn protect(mut self, glob: impl Into<String>) -> Self {
        self.protected.push(glob.into());
        self
    }

    /// Makes snapshots hold the paths that match a glob, even where ignore rules leave them out.
    #[must_use]
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.included.push(glob.into());
        self
    }

    /// Names a file or folder, by its absolute path, that every role is told of and may read.
    #[must_use]
    pub fn attach(mut self, path: impl Into<PathBuf>) -> Self {
        self.attachments.push(path.into());
        self
    }

    /// Records a reason why the run verifies less than its user may think, such as a check that
    /// the host would not run. Every [report](crate::Report::caveats) repeats it. No role sees it.
    #[must_use]
    pub fn caveat(mut self, text: impl Into<String>) -> Self {
        self.caveats.push(text.into());
        self
    }

    pub(crate) fn caveats(&self) -> &[String] {
        &self.caveats
    }

    pub(crate) fn with_protected(self, protected: Vec<String>) -> Self {
        Self { protected, ..self }
    }

    /// The attached files and folders.
    pub fn attachments(&self) -> &[PathBuf] {
        &self.attachments
    }

    /// The request.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The user's checks.
    pub fn checks(&self) -> &[String] {
        &self.checks
    }

    /// The globs of the protected paths.
    pub fn protected(&self) -> &[String] {
        &self.protected
    }

    /// The globs of the paths that snapshots hold in spite of ignore rules.
    pub fn included(&self) -> &[String] {
        &self.included
    }

    /// Rewrites globs that spell out the workspace's own path, which would otherwise match nothing.
    pub(crate) fn rooted_at(mut self, root: &Path) -> Self {
        for glob in self.protected.iter_mut().chain(&mut self.included) {
            *glob = Self::glob_from_root(glob, root);
        }
        self
    }

    pub(crate) fn glob_from_root(glob: &str, root: &Path) -> String {
        match root.to_str().and_then(|root| glob.strip_prefix(root)?.strip_prefix('/')) {
            Some(inside) => format!("./{inside}"),
            None => glob.to_owned(),
        }
    }

    /// Whether the engine's own words to the user should be in Chinese.
    pub(crate) fn is_chinese(&self) -> bool {
        let start = || self.text.chars().take(2000);
        let han = start().filter(|letter| ('\u{4e00}'..='\u{9fff}').contains(letter)).count();
        let has_kana = start().any(|letter| ('\u{3040}'..='\u{30ff}').contains(&letter));
        !has_kana && han * 5 > start().filter(char::is_ascii_alphabetic).count()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        validate_text("the goal", &self.text, Self::MAX_BYTES)?;
        if self.checks.len() > MAX_CHECKS {
            return Err(Error::invalid(format!(
                "a goal takes at most {MAX_CHECKS} checks: join some in a script"
            )));
        }
        if self.attachments.len() > MAX_ATTACHMENTS {
            return Err(Error::invalid(format!(
                "a goal takes at most {MAX_ATTACHMENTS} attachments: attach their folder"
            )));
        }
        let is_usable = |path: &&PathBuf| path.is_absolute() && path.to_str().is_some();
        if let Some(path) = self.attachments.iter().find(|path| !is_usable(path)) {
            return Err(Error::invalid(format!(
                "the attachment {} needs an absolute path in UTF-8",
                path.display()
            )));
        }
        for check in &self.checks {
            validate_text("a check", check, MAX_CHECK_BYTES)?;
        }
        if let Some(objective) = &self.objective {
            objective.validate()?;
        }
        if let Some(metadata) = &self.metadata {
            if !metadata.is_object() {
                return Err(Error::invalid("a run's metadata must be a JSON object"));
            }
            validate_json("the metadata", metadata, MAX_METADATA_BYTES)?;
        }
        if let Some(schema) = &self.result_schema {
            if !cfg!(feature = "typed-results") {
                return Err(Error::invalid(
                    "this goal has a typed result, which needs the feature `typed-results`",
                ));
            }
            validate_json("the result's schema", schema, MAX_SCHEMA_BYTES)?;
        }
        PathSet::new(self.protected.iter().chain(&self.included)).map(drop)
    }

    pub(crate) fn validate_message(text: &str) -> Result<()> {
        validate_text("the message", text, Self::MAX_MESSAGE_BYTES)
    }
}

impl From<&String> for Goal {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<&str> for Goal {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Goal {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

fn validate_json(name: &str, value: &Value, max_bytes: usize) -> Result<()> {
    if is_deeper_than(value, MAX_JSON_DEPTH) || value.to_string().len() > max_bytes {
        return Err(Error::invalid(format!(
            "{name} may have up to {max_bytes} bytes and {MAX_JSON_DEPTH} levels"
        )));
    }
    Ok(())
}

pub(crate) fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let is_too_deep = |inner| levels == 0 || is_deeper_than(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().any(is_too_deep),
        Value::Object(fields) => fields.values().any(is_too_deep),
        _ => false,
    }
}

pub(super) fn validate_text(name: &str, text: &str, max_bytes: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("{name} is empty: say what is wanted")));
    }
    if text.len() > max_bytes {
        return Err(Error::invalid(format!(
            "{name} has {} bytes and the limit is {max_bytes}: put the detail in a file and name that file",
            text.len()
        )));
    }
    Ok(())
}

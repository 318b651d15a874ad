//! Keeps replies' schemas as files, for agents that are programs.

use std::fs;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use lh_core::{Error, Result};
use serde_json::Value;
use tempfile::NamedTempFile;

/// More than our roles have between them.
const MAX_KEPT: usize = 8;

/// The latest schemas, since every round needs the same few. A file goes with its last holder.
#[derive(Clone, Debug, Default)]
pub(super) struct SchemaFiles(Arc<Mutex<Vec<Kept>>>);

type Kept = (String, Arc<NamedTempFile>);

impl SchemaFiles {
    pub(super) fn file(&self, schema: &Value) -> Result<Arc<NamedTempFile>> {
        let text = schema.to_string();
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = kept.extract_if(.., |(known, _)| *known == text).next();
        // An agent, or whatever cleans the temporary folder, may have touched it since.
        let file = match earlier {
            Some((_, file)) if fs::read_to_string(file.path()).is_ok_and(|it| it == text) => file,
            _ => Arc::new(write(&text)?),
        };
        kept.insert(0, (text, file.clone()));
        kept.truncate(MAX_KEPT);
        Ok(file)
    }
}

fn write(text: &str) -> Result<NamedTempFile> {
    let file = tempfile::Builder::new().prefix("lh-schema-").suffix(".json").tempfile();
    file.and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file))
        .map_err(|error| Error::other(format!("cannot write the reply's schema: {error}")))
}

//! Keeps replies' schemas as files, for agents that are programs.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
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
            Some((_, file)) if is_intact(&file, &text).unwrap_or(false) => file,
            _ => Arc::new(write(&text)?),
        };
        kept.insert(0, (text, file.clone()));
        kept.truncate(MAX_KEPT);
        Ok(file)
    }
}

/// Never opens the path, where a pipe or a device could stand by now.
fn is_intact(file: &NamedTempFile, text: &str) -> io::Result<bool> {
    let (named, held) = (fs::symlink_metadata(file.path())?, file.as_file().metadata()?);
    let mut bytes = vec![0; text.len()];
    file.as_file().read_exact_at(&mut bytes, 0)?;
    let is_same_file = (named.dev(), named.ino()) == (held.dev(), held.ino());
    let is_readable = held.mode() & 0o400 != 0;
    Ok(is_same_file && is_readable && held.len() == text.len() as u64 && bytes == text.as_bytes())
}

fn write(text: &str) -> Result<NamedTempFile> {
    let file = tempfile::Builder::new().prefix("lh-schema-").suffix(".json").tempfile();
    file.and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file))
        .map_err(|error| Error::other(format!("cannot write the reply's schema: {error}")))
}

//! Lists runs.

use std::path::Path;

use super::find::{has_moved_to, is_in, resolve_folder};
use crate::{ContextStore, Result, RunEntry};

/// Every run, newest first. One whose ledger is damaged is listed too.
///
/// # Errors
/// If the store cannot be read.
pub async fn list(store: &dyn ContextStore) -> Result<Vec<RunEntry>> {
    let mut entries = store.list().await?;
    entries.reverse();
    Ok(entries)
}

/// The runs whose workspace is `folder`, or that were started there on a branch, newest first.
///
/// # Errors
/// If the store cannot be read, or the folder is missing.
pub async fn list_in(store: &dyn ContextStore, folder: impl AsRef<Path>) -> Result<Vec<RunEntry>> {
    let all = list(store).await?;
    let folder = resolve_folder(folder)?;
    let mut entries = Vec::new();
    for entry in all {
        if is_in(&entry, &folder) || has_moved_to(store, &entry, &folder).await {
            entries.push(entry);
        }
    }
    Ok(entries)
}

//! A difference file by file, for a reader who opens the large files only on demand.

use std::path::Path;

use lh_core::{Change, Error, ErrorKind, Result, SnapshotId};

use super::diff::Difference;
use super::tree::Kind;
use super::{SnapshotStore, patch};

/// A larger version is compared only on demand.
const MAX_SMALL_BYTES: u64 = 256 << 10;
/// How much is read for the patches of one listing.
const MAX_READ_BYTES: u64 = 8 << 20;
const MAX_PATCHES: usize = 100;
const MAX_PATCH_BYTES: usize = 16 << 10;
const MAX_DEMANDED_BYTES: u64 = 32 << 20;

/// One changed file or link, from [`SnapshotStore::diff_by_file`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    change: Change,
    patch: Option<String>,
    has_content: bool,
}

impl FileDiff {
    /// Its path, and how it changed.
    pub fn change(&self) -> &Change {
        &self.change
    }

    /// Its hunks, if they are short. Otherwise [`SnapshotStore::patch_of`] gives them.
    pub fn patch(&self) -> Option<&str> {
        self.patch.as_deref()
    }

    /// Whether the later snapshot keeps it as a [file](SnapshotStore::file), which a link is not.
    pub fn has_content(&self) -> bool {
        self.has_content
    }
}

impl SnapshotStore {
    /// Lists every file and link that differs, with the patches of the first 100 small ones.
    ///
    /// # Errors
    /// As for [`diff`](Self::diff).
    pub async fn diff_by_file(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<FileDiff>> {
        self.with_differences(from, to, |store, differences| {
            let mut files = Vec::new();
            let mut compared = 0;
            let mut read_bytes = 0;
            for difference in differences {
                let Some(change) = difference.change().filter(|it| !it.is_folder()) else {
                    continue;
                };
                let mut patch = None;
                if compared < MAX_PATCHES && read_bytes < MAX_READ_BYTES {
                    let size = larger_size(store, &difference);
                    if size <= MAX_SMALL_BYTES {
                        patch = Some(patch::of_file(store, &difference, MAX_SMALL_BYTES)?);
                        compared += 1;
                        read_bytes += size;
                    }
                }
                files.push(FileDiff {
                    change,
                    patch: patch.filter(|patch| patch.len() <= MAX_PATCH_BYTES),
                    has_content: difference.new.is_some_and(|node| node.kind == Kind::File),
                });
            }
            Ok(files)
        })
        .await
    }

    /// The hunks of one file, uncut. A binary file, or one of over 32 MiB, is only said to be so.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if `path` does not differ, and as for [`diff`](Self::diff).
    pub async fn patch_of(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        path: impl AsRef<Path>,
    ) -> Result<String> {
        // As text, since that is how a name which is not UTF-8 comes back from a reader.
        let path = path.as_ref().to_string_lossy().into_owned();
        self.with_differences(from, to, move |store, differences| {
            let is_wanted = |it: &&Difference| it.path.to_string_lossy() == path;
            match differences.iter().find(is_wanted) {
                Some(difference) => patch::of_file(store, difference, MAX_DEMANDED_BYTES),
                None => Err(Error::new(ErrorKind::NotFound, format!("{path} has not changed"))),
            }
        })
        .await
    }
}

fn larger_size(store: &SnapshotStore, difference: &Difference) -> u64 {
    let versions = difference.old.iter().chain(&difference.new);
    versions.map(|node| store.size(&node.hash)).max().unwrap_or(0)
}

//! A private temporary folder.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::marker::Marker;

const PRIVATE: u32 = 0o700;

/// Dropping it removes the folder.
pub(super) struct Scratch(PathBuf);

impl Scratch {
    /// The folder in `parent` that `marker` names.
    pub(super) fn of(marker: &Marker, parent: &Path) -> Self {
        Self(path(marker, parent))
    }

    pub(super) fn create(marker: &Marker, parent: &Path) -> io::Result<Self> {
        DirBuilder::new().mode(PRIVATE).create(path(marker, parent))?;
        Ok(Self::of(marker, parent))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Most are empty.
        let removed = fs::remove_dir(&self.0).or_else(|_| fs::remove_dir_all(&self.0));
        if removed.is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
            unlock(self.0.clone());
            if let Err(error) = fs::remove_dir_all(&self.0) {
                tracing::warn!(folder = %self.0.display(), %error, "a temporary folder is left");
            }
        }
    }
}

// Short, because the path of a socket inside it may hold only about 100 bytes.
fn path(marker: &Marker, parent: &Path) -> PathBuf {
    parent.join(format!("lh-{marker}"))
}

/// Opens up the folders that a command left read-only, as Go and many test suites do.
fn unlock(root: PathBuf) {
    let mut paths = vec![root];
    while let Some(path) = paths.pop() {
        if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let _ = fs::set_permissions(&path, Permissions::from_mode(PRIVATE));
            paths.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
}

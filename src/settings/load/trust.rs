//! Remembers which folders' settings files the user has agreed to.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::SettingsFile;
use crate::{Error, Home, Result};

/// What is left out of a project's settings file, because its folder is not [trusted](Home::trust).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Withheld {
    file: PathBuf,
    keys: Vec<String>,
}

impl Withheld {
    /// What `file` loses without trust, if anything.
    pub(super) fn from_file(file: &SettingsFile) -> Option<Self> {
        let keys: Vec<String> = file.keys_needing_trust().into_iter().map(str::to_owned).collect();
        if keys.is_empty() {
            return None;
        }
        Some(Self { file: file.path().to_owned(), keys })
    }

    /// The project's file.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The keys that are not used.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    pub(crate) fn refusal(&self) -> Error {
        Error::invalid(format!(
            "{self}, and this folder is not trusted. Read the file, then trust the folder"
        ))
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = self.keys.join(", ");
        write!(f, "{} sets {keys}, which can run programs or reach addresses", self.file.display())
    }
}

impl Home {
    /// Lets the `lh.toml` in `folder` name programs and addresses from now on. Ask the user first.
    ///
    /// # Errors
    /// If the folder is missing, or this home cannot be written to.
    pub fn trust(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref().canonicalize()?;
        std::fs::create_dir_all(self.trust_marks())?;
        Ok(std::fs::write(self.trust_mark(&folder), folder.as_os_str().as_bytes())?)
    }

    /// Whether `folder` has been [trusted](Self::trust). That says nothing of the folders in it.
    pub fn trusts(&self, folder: impl AsRef<Path>) -> bool {
        folder.as_ref().canonicalize().is_ok_and(|folder| self.trust_mark(&folder).exists())
    }

    /// Holds a file for each trusted folder, with its path. No role can write here.
    fn trust_marks(&self) -> PathBuf {
        self.root().join("trusted")
    }

    fn trust_mark(&self, folder: &Path) -> PathBuf {
        let key = blake3::hash(folder.as_os_str().as_bytes()).to_hex();
        self.trust_marks().join(&key[..32])
    }
}

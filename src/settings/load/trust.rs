//! Remembers which folders' settings files the user has agreed to.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::SettingsFile;
use crate::{Error, Home, Result, Settings};

/// What is left out of a project's settings file, because its folder is not [trusted](Home::trust).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Withheld {
    file: PathBuf,
    /// Those that can run programs come first, and then those that would loosen the settings.
    keys: Vec<String>,
    risky_keys: usize,
    checks: Vec<String>,
    has_plan: bool,
    has_score: bool,
}

impl Withheld {
    /// What `file` loses without trust when it is laid over the files `beneath`, if anything.
    pub(super) fn from_file(file: &SettingsFile, beneath: &[SettingsFile]) -> Result<Option<Self>> {
        let mut keys: Vec<String> =
            file.keys_needing_trust().into_iter().map(str::to_owned).collect();
        let risky_keys = keys.len();
        keys.extend(file.clone().untrusted().keys_loosening(beneath)?);
        if keys.is_empty() {
            return Ok(None);
        }
        let settings = SettingsFile::merge([file.clone()])?;
        let has_score = settings.score_command().is_some();
        let Settings { check, plan, .. } = settings;
        let file = file.path().to_owned();
        Ok(Some(Self {
            file,
            keys,
            risky_keys,
            checks: check,
            has_plan: plan.is_some(),
            has_score,
        }))
    }

    /// Whether the user surely meant to use the file, since `settings` cannot do without it.
    pub(super) fn is_needed_by(&self, settings: &Settings) -> bool {
        // They would not want a detected agent to spend in place of the file's.
        let lacks_agent = self.risky_keys > 0 && settings.unfilled_role().is_some();
        let lacks_checks = !self.checks.is_empty() && !settings.has_checks() && settings.verifies();
        // Without its score, the run would keep steps that make things worse.
        let lacks_score = self.has_score && settings.score_command().is_none();
        lacks_agent || lacks_checks || lacks_score
    }

    /// What a run with `settings` must say at its end, since it verifies less than the file asks.
    pub(super) fn caveats_for(&self, settings: &Settings) -> Vec<String> {
        let why = format!("since the folder of {} is not trusted", self.file.display());
        let mut caveats = Vec::new();
        for check in self.checks.iter().filter(|check| !settings.check.contains(check)) {
            caveats.push(format!("the check `{check}` was not run, {why}"));
        }
        if self.has_plan && settings.plan.is_none() {
            caveats.push(format!("the plan and its checks were not used, {why}"));
        }
        caveats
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
        let (risky, loosening) = self.keys.split_at(self.risky_keys);
        let mut clauses = Vec::new();
        if !risky.is_empty() {
            clauses
                .push(format!("{}, which can run programs or reach addresses", risky.join(", ")));
        }
        if !loosening.is_empty() {
            clauses.push(format!(
                "{}, which would loosen or overrule your settings",
                loosening.join(", ")
            ));
        }
        write!(f, "{} sets {}", self.file.display(), clauses.join("; and "))
    }
}

impl Home {
    /// Lets the `lh.toml` in `folder` name programs and addresses, and loosen settings, from now on. Ask the user first.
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

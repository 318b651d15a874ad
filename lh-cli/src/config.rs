//! Finds the settings files that apply to a folder, and remembers which folders the user trusts.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use longhorizon::{Error, Home, Result, Settings, SettingsFile};

use crate::terminal::{self, note};

pub(crate) const FILE_NAME: &str = "lh.toml";

/// The settings files for one folder, weakest first.
pub(crate) struct Config {
    pub(crate) files: Vec<SettingsFile>,
    /// What is left out of the project's file for want of trust, in words.
    pub(crate) withheld: Option<String>,
    /// Whether a later run would obey the project's file, so that no step may write it.
    guards_project_file: bool,
}

impl Config {
    /// Reads the user's file, and then `named` or else the project's.
    pub(crate) fn load(folder: &Path, named: Option<&Path>, home: &Home) -> Result<Self> {
        let exists = |path: &PathBuf| path.symlink_metadata().is_ok();
        let mut files =
            Vec::from_iter(user_file().filter(exists).map(SettingsFile::read).transpose()?);
        let (is_trusted, mut withheld) = (is_trusted(folder, home), None);
        let project = Some(folder.join(FILE_NAME)).filter(exists);
        if let Some(path) = named {
            files.push(SettingsFile::read(path)?);
        } else if let Some(path) = &project {
            let file = SettingsFile::read(path)?;
            let keys = file.keys_needing_trust().join(", ");
            if is_trusted || keys.is_empty() {
                files.push(file);
            } else {
                withheld = Some(format!(
                    "{} sets {keys}, which can run programs or reach addresses",
                    path.display()
                ));
                files.push(file.untrusted());
            }
        }
        Ok(Self { files, withheld, guards_project_file: is_trusted || project.is_some() })
    }

    /// As [`load`](Self::load), but at a terminal it first asks whether to trust the folder.
    pub(crate) fn load_or_ask(folder: &Path, named: Option<&Path>, home: &Home) -> Result<Self> {
        let config = Self::load(folder, named, home)?;
        let question = config.withheld.as_ref().map(|what| format!("{what}. Trust this folder?"));
        if question.is_some_and(|question| terminal::confirm(&question)) {
            trust(folder, home)?;
            return Self::load(folder, named, home);
        }
        Ok(config)
    }

    /// The files' settings, with `flags` applied over them.
    pub(crate) fn settings(
        &self,
        flags: impl FnOnce(&mut Settings) -> Result<()>,
    ) -> Result<Settings> {
        let mut settings = SettingsFile::merge(self.files.iter().cloned())?;
        flags(&mut settings)?;
        if self.guards_project_file {
            settings.protect.push(format!("/{FILE_NAME}"));
        }
        settings.with_plan_read()
    }

    /// Says what is left out. With no agent named elsewhere, the user surely meant to use the file.
    pub(crate) fn warn_or_refuse(&self, settings: &Settings) -> Result<()> {
        let Some(what) = &self.withheld else { return Ok(()) };
        let message = format!("{what}, and this folder is not trusted. {HOW_TO_TRUST}");
        if settings.unfilled_role().is_some() {
            return Err(Error::invalid(message));
        }
        note(format_args!("warning: those settings are not used: {message}"));
        Ok(())
    }
}

pub(crate) const HOW_TO_TRUST: &str = "Read the file, then run `lh init` or pass --config lh.toml";

/// `longhorizon/lh.toml` in `$XDG_CONFIG_HOME` or `~/.config`.
pub(crate) fn user_file() -> Option<PathBuf> {
    let named =
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let folder = named.or_else(|| Some(std::env::home_dir()?.join(".config")))?;
    Some(folder.join("longhorizon").join(FILE_NAME))
}

pub(crate) fn trust(folder: &Path, home: &Home) -> Result<()> {
    let (folder, marks) = (folder.canonicalize()?, marks(home));
    std::fs::create_dir_all(&marks)?;
    Ok(std::fs::write(marks.join(mark(&folder)), folder.as_os_str().as_bytes())?)
}

fn is_trusted(folder: &Path, home: &Home) -> bool {
    folder.canonicalize().is_ok_and(|folder| marks(home).join(mark(&folder)).exists())
}

/// Holds a file for each trusted folder, with its path. No role can write here.
fn marks(home: &Home) -> PathBuf {
    home.root().join("trusted")
}

fn mark(folder: &Path) -> String {
    blake3::hash(folder.as_os_str().as_bytes()).to_hex()[..32].to_owned()
}

//! Finds the settings that apply to a folder, and lays them over one another.

use std::path::{Path, PathBuf};

use super::{SettingsFile, Withheld};
use crate::evolve::{Version, Versions};
use crate::guard::StandingRules;
use crate::{Detector, Error, Home, Notice, Result, Settings};

/// Says which settings files to read: the user's, and over it a project's or a named one.
///
/// ```no_run
/// use longhorizon::{Detector, Home, SettingsSources};
///
/// # async fn example() -> longhorizon::Result<()> {
/// let layers = SettingsSources::new().load("./app", &Home::locate()?)?;
/// let detector = Detector::new();
/// let settled = layers.settle(&detector, |settings| {
///     settings.max_rounds = Some(10);
///     Ok(())
/// });
/// let settled = settled.await?;
/// for notice in &settled.notices {
///     eprintln!("{notice}");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct SettingsSources {
    user_file: Option<PathBuf>,
    named_file: Option<PathBuf>,
}

/// The settings that apply to one folder, from [`SettingsSources::load`]. Weakest first, they are
/// the user's file, the project's, an evolved version, and the host's overrides.
#[derive(Clone, Debug)]
pub struct SettingsLayers {
    home: Home,
    folder: PathBuf,
    files: Vec<SettingsFile>,
    withheld: Option<Withheld>,
    /// Whether a later run would obey the project's file, so that no step may write it.
    guards_project_file: bool,
    version: Option<Version>,
}

/// What [`SettingsLayers::settle`] came to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settled {
    /// The settings for a run.
    pub settings: Settings,
    /// What the user should hear of how they came about.
    pub notices: Vec<Notice>,
}

impl Default for SettingsSources {
    fn default() -> Self {
        Self::new()
    }
}

impl SettingsSources {
    /// The usual files. The user's is `longhorizon/lh.toml` in `$XDG_CONFIG_HOME` or `~/.config`.
    pub fn new() -> Self {
        Self { user_file: usual_user_file(), named_file: None }
    }

    /// Looks for the user's file here, or with `None` nowhere. It need not exist.
    #[must_use]
    pub fn with_user_file(self, path: Option<PathBuf>) -> Self {
        Self { user_file: path, ..self }
    }

    /// Reads this file in place of the project's. Since the user named it, it needs no trust.
    #[must_use]
    pub fn with_file(self, path: impl Into<PathBuf>) -> Self {
        Self { named_file: Some(path.into()), ..self }
    }

    /// Reads the files for the project in `folder`. Unless `home` [trusts](Home::trust) that
    /// folder, the keys of its own file that are risky or would loosen the settings are [withheld](SettingsLayers::withheld).
    ///
    /// # Errors
    /// As [`SettingsFile::read`] does.
    pub fn load(&self, folder: impl AsRef<Path>, home: &Home) -> Result<SettingsLayers> {
        let folder = folder.as_ref();
        let project_file = folder.join(SettingsFile::NAME);
        let has_project_file = is_present(&project_file);
        let is_trusted = home.trusts(folder);

        let mut files = Vec::new();
        let mut withheld = None;
        if let Some(path) = &self.user_file
            && is_present(path)
        {
            files.push(read_found(path)?);
        }
        if let Some(path) = &self.named_file {
            files.push(SettingsFile::read(path)?);
        } else if has_project_file {
            let mut file = read_found(&project_file)?;
            if !is_trusted {
                withheld = Withheld::from_file(&file, &files)?;
                file = file.untrusted();
            }
            files.push(file);
        }
        Ok(SettingsLayers {
            home: home.clone(),
            folder: folder.to_owned(),
            files,
            withheld,
            guards_project_file: is_trusted || has_project_file,
            version: None,
        })
    }

    /// The settings of the user's file and the named one, for work that belongs to no project.
    ///
    /// # Errors
    /// As [`SettingsFile::read`] does.
    pub fn without_project(&self) -> Result<Settings> {
        let user_file = self.user_file.iter().filter(|path| path.exists());
        let named_file = self.named_file.iter().map(SettingsFile::read);
        let files = user_file.map(|path| read_found(path)).chain(named_file);
        SettingsFile::merge(files.collect::<Result<Vec<_>>>()?)
    }
}

impl SettingsLayers {
    /// The files that were read, weakest first.
    pub fn files(&self) -> &[SettingsFile] {
        &self.files
    }

    /// What is left out for want of trust. To use it, call [`Home::trust`] and load again.
    pub fn withheld(&self) -> Option<&Withheld> {
        self.withheld.as_ref()
    }

    /// Adds the project's [evolved version](crate::evolve), if one serves this run. The latest is
    /// [reviewed](Versions::review) first, and the notice is given if that rolls it back.
    ///
    /// # Errors
    /// If the versions or the runs cannot be read.
    pub async fn draw_version(&mut self) -> Result<Option<Notice>> {
        // What is wrong with the folder is better said by the harness.
        let Ok(versions) = Versions::of(&self.home, &self.folder) else { return Ok(None) };
        let reviewed = versions.review().await?;
        self.version = versions.draw()?;
        Ok(match reviewed {
            Some(Version { number, rolled_back: Some(why), .. }) => {
                Some(Notice::VersionRolledBack { number, why })
            }
            _ => None,
        })
    }

    /// The files' settings alone, which may leave a role without an agent.
    ///
    /// # Errors
    /// If they do not fit together, or name a plan that cannot be read.
    pub fn of_files(&self) -> Result<Settings> {
        self.guarded(SettingsFile::merge(self.files.iter().cloned())?)
    }

    /// Lays the layers over one another, calling `overrides` once. A role that is left without an
    /// agent gets the first that `detector` finds.
    ///
    /// # Errors
    /// As `overrides`, [`of_files`](Self::of_files), [`check_trust`](Self::check_trust) and
    /// [`Detector::fill`] do.
    pub async fn settle(
        &self,
        detector: &Detector,
        overrides: impl FnOnce(&mut Settings) -> Result<()>,
    ) -> Result<Settled> {
        let mut settings = SettingsFile::merge(self.files.iter().cloned())?;
        if let Some(version) = &self.version {
            version.change.apply_but_effort(&mut settings);
        }
        settings.evolved = self.version.as_ref().map(|version| version.number);

        // A version's effort beats the files', and an override's beats both. So the files' is set
        // aside, to see whether the overrides name one.
        let sets_effort = self.version.as_ref().is_some_and(|it| it.change.effort.is_some());
        let files_effort = if sets_effort { settings.effort.take() } else { None };
        overrides(&mut settings)?;
        let is_effort_overridden = settings.effort.is_some();
        settings.effort = settings.effort.or(files_effort);

        let mut settings = self.guarded(settings)?;
        // What is wrong with the folder is better said by the harness.
        if let Ok(rules) = StandingRules::of(&self.home, &self.folder) {
            settings.hook.extend(rules.as_hook()?);
        }
        let mut notices = Vec::new();
        notices.extend(self.check_trust(&settings)?);
        if let Some(withheld) = &self.withheld {
            settings.caveats = withheld.caveats_for(&settings);
        }
        notices.extend(detector.fill(&mut settings).await?);
        if let Some(version) = &self.version {
            // It is for the executor's agents alone, and only now are those known.
            if !is_effort_overridden {
                version.change.apply_effort(&mut settings);
            }
            notices.push(Notice::VersionServed(version.number));
        }
        Ok(Settled { settings, notices })
    }

    /// Gives a warning if anything is [withheld](Self::withheld) from `settings`.
    ///
    /// # Errors
    /// If that leaves a role without an agent, or the run without a check. The user then surely
    /// meant to use the file.
    pub fn check_trust(&self, settings: &Settings) -> Result<Option<Notice>> {
        let Some(withheld) = &self.withheld else { return Ok(None) };
        if withheld.is_needed_by(settings) {
            return Err(withheld.refusal());
        }
        Ok(Some(Notice::Untrusted(withheld.clone())))
    }

    fn guarded(&self, mut settings: Settings) -> Result<Settings> {
        // Last among the globs, so that no `!` pattern can lift it.
        if self.guards_project_file {
            settings.protect.push(format!("/{}", SettingsFile::NAME));
        }
        settings.with_plan_read()
    }
}

/// Reads a file that nobody named. One that is named may be a pipe, as `<(…)` gives in a shell.
fn read_found(path: &Path) -> Result<SettingsFile> {
    if path.metadata().is_ok_and(|status| !status.is_file() && !status.is_dir()) {
        let why = "it is a pipe, socket or device. Remove it, or put a text file in its place";
        return Err(Error::invalid(format!("cannot read {}: {why}", path.display())));
    }
    SettingsFile::read(path)
}

/// A broken link counts, so that it is reported and not passed over.
fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn usual_user_file() -> Option<PathBuf> {
    let folder = match std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from) {
        Some(named) if named.is_absolute() => named,
        _ => std::env::home_dir()?.join(".config"),
    };
    Some(folder.join("longhorizon").join(SettingsFile::NAME))
}

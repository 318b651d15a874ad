//! A project's promoted changes, and which of them serves a run.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Adjustment, Candidate};
use crate::eval::Estimate;
use crate::files::{read_json, write_json};
use crate::{ContextStore, Error, Event, Home, Result, RunEntry, Settings, Status};

const FORMAT: u32 = 1;
/// How many of a version's latest runs it is judged by.
const WINDOW: usize = 30;
/// It is judged again before every run, so without a floor one early failure would end it.
const MIN_RUNS: usize = 5;

/// A change that won.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Version {
    /// Its number, from 1.
    pub number: u32,
    /// All that it changes, including what it took over from the version before.
    pub change: Adjustment,
    /// Why it was proposed.
    pub reason: String,
    /// How it did on the held-out tasks.
    pub evidence: String,
    /// The share of runs that it serves. The rest go to the version before.
    pub share: f64,
    /// Why it serves none any more.
    pub rolled_back: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    versions: Vec<Version>,
}

/// The versions of one project, which are kept in a [`Home`].
#[derive(Clone, Debug)]
pub struct Versions {
    home: Home,
    project: PathBuf,
    file: PathBuf,
}

impl Versions {
    /// Those of the project in `folder`.
    pub fn of(home: &Home, folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let unusable = |error| Error::invalid(format!("{}: {error}", folder.display()));
        let project = folder.canonicalize().map_err(unusable)?;
        let key = blake3::hash(project.as_os_str().as_encoded_bytes()).to_hex();
        let file = home.root().join("versions").join(format!("{key:.32}.json"));
        Ok(Self { home: home.clone(), project, file })
    }

    /// All of them, oldest first.
    pub fn list(&self) -> Result<Vec<Version>> {
        match read_json::<Stored>(&self.file)? {
            Some(Stored { format: FORMAT, versions }) => Ok(versions),
            Some(_) => {
                Err(Error::invalid(format!("{} is from a newer version", self.file.display())))
            }
            None => Ok(Vec::new()),
        }
    }

    /// Draws the version for a new run by the shares, and applies it. Call [`review`](Self::review) first.
    pub fn serve(&self, settings: &mut Settings) -> Result<Option<u32>> {
        let drawn = self.draw()?;
        if let Some(version) = &drawn {
            *settings = version.change.applied_to(settings.clone());
        }
        settings.evolved = drawn.map(|it| it.number);
        Ok(settings.evolved)
    }

    /// Rolls the latest version back, and gives it, if its runs are `complete` less often than
    /// those of the version before, beyond noise.
    pub async fn review(&self) -> Result<Option<Version>> {
        let mut serving = self.serving()?;
        let Some(latest) = serving.pop() else { return Ok(None) };
        let mut runs = self.home.store().await?.list().await?;
        runs.sort_by_key(|run| std::cmp::Reverse(run.first().ok().map(crate::Record::at)));
        let previous = serving.pop().map(|it| it.number);
        let Some(after) = self.share_complete(&runs, Some(latest.number)) else { return Ok(None) };
        let Some(before) = self.share_complete(&runs, previous) else { return Ok(None) };
        // The upper end of Newcombe's interval for the difference.
        if after.value - before.value + (after.high - after.value).hypot(before.value - before.low)
            >= 0.0
        {
            return Ok(None);
        }
        let after = after.value * 100.0;
        let before = before.value * 100.0;
        let why = format!("{after:.0}% of its runs were complete, against {before:.0}% before it");
        self.edit(|versions| {
            let own = versions
                .iter_mut()
                .find(|it| it.number == latest.number && it.rolled_back.is_none());
            Ok(own.map(|it| roll_back(it, why)))
        })
    }

    /// Takes the latest version out of service, and gives it.
    pub fn roll_back(&self) -> Result<Version> {
        self.edit(|versions| Ok(roll_back(latest(versions)?, "the user asked for it".to_owned())))
    }

    /// Sets the share of runs that the latest version serves.
    pub fn set_share(&self, share: f64) -> Result<()> {
        check_share(share)?;
        self.edit(|versions| latest(versions).map(|it| it.share = share))
    }

    /// The latest version takes its share of the runs, and leaves the rest to those before it.
    pub(crate) fn draw(&self) -> Result<Option<Version>> {
        Ok(self.serving()?.into_iter().rfind(|it| fastrand::f64() < it.share))
    }

    pub(super) fn current(&self) -> Result<Adjustment> {
        Ok(self.serving()?.pop().map(|it| it.change).unwrap_or_default())
    }

    pub(super) fn promote(&self, candidate: &Candidate, share: f64) -> Result<u32> {
        self.edit(|versions| {
            let number = versions.len() as u32 + 1;
            versions.push(Version {
                number,
                change: candidate.change.clone().unwrap_or_default(),
                reason: candidate.reason.clone(),
                evidence: candidate.held_out.iter().map(ToString::to_string).collect(),
                share,
                rolled_back: None,
            });
            Ok(number)
        })
    }

    fn serving(&self) -> Result<Vec<Version>> {
        Ok(self.list()?.into_iter().filter(|it| it.rolled_back.is_none()).collect())
    }

    /// How many of a version's latest runs were complete, if there are enough to tell.
    fn share_complete(&self, newest_first: &[RunEntry], version: Option<u32>) -> Option<Estimate> {
        let endings = newest_first.iter().filter_map(|run| self.is_complete(run, version));
        let endings: Vec<bool> = endings.take(WINDOW).collect();
        if endings.len() < MIN_RUNS {
            return None;
        }
        let complete = endings.iter().filter(|it| **it).count() as f64;
        Some(Estimate::of_share(complete, endings.len()))
    }

    /// `None` for a run of another project or version, or whose ending says nothing of its settings.
    fn is_complete(&self, run: &RunEntry, version: Option<u32>) -> Option<bool> {
        let Event::Created { setup, .. } = run.first().ok()?.event() else { return None };
        let is_own = setup.folder() == Some(&self.project)
            && Settings::of_run(setup).ok()?.evolved == version;
        if !is_own {
            return None;
        }
        match run.status()? {
            Status::Complete => Some(true),
            Status::Blocked | Status::Stalled | Status::Exhausted => Some(false),
            _ => None,
        }
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Vec<Version>) -> Result<T>) -> Result<T> {
        std::fs::create_dir_all(self.file.with_file_name(""))?;
        let lock = File::create(self.file.with_extension("lock"))?;
        lock.lock()?;
        let mut versions = self.list()?;
        let value = edit(&mut versions)?;
        write_json(&self.file, &Stored { format: FORMAT, versions }).map(|()| value)
    }
}

fn latest(versions: &mut [Version]) -> Result<&mut Version> {
    let latest = versions.iter_mut().rfind(|it| it.rolled_back.is_none());
    latest.ok_or_else(|| Error::invalid("no evolved version serves this project"))
}

fn roll_back(version: &mut Version, why: String) -> Version {
    version.rolled_back = Some(why);
    version.clone()
}

pub(super) fn check_share(share: f64) -> Result<()> {
    if !(0.0..=1.0).contains(&share) {
        return Err(Error::invalid("a share must be from 0 to 1"));
    }
    Ok(())
}

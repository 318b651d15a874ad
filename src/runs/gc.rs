//! Which runs' snapshots a home gives up.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::find;
use crate::snapshots::{Collector, SnapshotStore};
use crate::{ContextStore, Error, ErrorKind, Home, Result, RunEntry, RunId, Status};

const DEFAULT_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What [`Home::gc`] is to free, besides what belongs to no run.
///
/// The default is the runs that ended `complete` or `unverified` more than 30 days ago.
#[derive(Clone, Debug)]
pub struct Gc {
    choice: Choice,
    is_dry_run: bool,
}

#[derive(Clone, Debug)]
enum Choice {
    OlderThan(Duration),
    Named(Vec<RunId>),
}

/// What [`Home::gc`] freed, or in a dry run would free.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct GcReport {
    runs: Vec<RunId>,
    bytes: u64,
    dry_run: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept_worktrees: Vec<KeptWorktree>,
}

/// A collected run's worktree that [`Home::gc`] leaves in place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KeptWorktree {
    /// Its top folder.
    pub folder: PathBuf,
    /// Why it stays, in words.
    pub reason: String,
}

impl Default for Gc {
    fn default() -> Self {
        Self::older_than(DEFAULT_AGE)
    }
}

impl Gc {
    /// The runs that ended `complete` or `unverified`, and were last used, more than `age` ago.
    pub fn older_than(age: Duration) -> Self {
        Self { choice: Choice::OlderThan(age), is_dry_run: false }
    }

    /// These runs and no others, finished or not.
    pub fn runs(runs: impl IntoIterator<Item = RunId>) -> Self {
        Self { choice: Choice::Named(runs.into_iter().collect()), is_dry_run: false }
    }

    /// As [`runs`](Self::runs), with each run named by its id or the start of it.
    ///
    /// # Errors
    /// If one could be several runs, or cannot be an id.
    pub async fn named(
        store: &dyn ContextStore,
        prefixes: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let mut runs = Vec::new();
        // The caller's iterator need not be one that can cross threads.
        let prefixes: Vec<String> = prefixes.into_iter().map(|it| it.as_ref().to_owned()).collect();
        for prefix in prefixes {
            let run = match find(store, &prefix).await {
                // Snapshots may outlive their ledger.
                Err(error) if error.kind() == ErrorKind::NotFound => prefix.parse()?,
                found => found?,
            };
            runs.push(run);
        }
        Ok(Self::runs(runs))
    }

    /// Sets whether only to report, and remove nothing.
    #[must_use]
    pub fn with_dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }
}

impl Choice {
    /// The chosen runs that still have snapshots.
    fn among(&self, entries: &[RunEntry], collector: &Collector) -> Result<Vec<RunId>> {
        let mut runs = match self {
            Self::Named(runs) => {
                runs.iter().try_for_each(|run| check_named(run, entries, collector))?;
                runs.clone()
            }
            Self::OlderThan(age) => {
                let old = entries.iter().filter(|it| time_since_done(it, collector) >= Some(*age));
                old.map(|entry| entry.run().clone()).collect()
            }
        };
        runs.retain(|run| collector.last_used(run).is_some());
        runs.sort();
        runs.dedup();
        Ok(runs)
    }
}

fn check_named(run: &RunId, entries: &[RunEntry], collector: &Collector) -> Result<()> {
    let entry = entries.iter().find(|entry| entry.run() == run);
    if collector.is_running(run) || entry.is_some_and(|entry| entry.status().is_none()) {
        let message = format!("run {run} is running: wait for it to end, or stop it");
        return Err(Error::new(ErrorKind::Busy, message));
    }
    if entry.is_none() && collector.last_used(run).is_none() {
        let message = format!("there is no run {run}: check the id, and LH_HOME");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    Ok(())
}

/// How long a finished run has lain unused. A later restore counts, since it saves what it replaces.
fn time_since_done(entry: &RunEntry, collector: &Collector) -> Option<Duration> {
    let is_done = matches!(entry.status()?, Status::Complete | Status::Unverified);
    let used = entry.last().ok()?.at().max(collector.last_used(entry.run())?);
    if !is_done || collector.is_running(entry.run()) {
        return None;
    }
    used.elapsed().ok()
}

impl GcReport {
    /// The runs that lost their snapshots, and so can no longer be resumed, restored or forked.
    pub fn runs(&self) -> &[RunId] {
        &self.runs
    }

    /// The worktrees of those runs that stay, each with the reason.
    pub fn kept_worktrees(&self) -> &[KeptWorktree] {
        &self.kept_worktrees
    }

    /// The space freed.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether nothing was really removed.
    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }
}

impl Home {
    /// Frees the snapshots, history files, transcripts and worktrees of the chosen runs, and all that
    /// belongs to no run.
    ///
    /// Ledgers and git branches stay, and forks keep what they inherited. It is safe beside running runs, which wait
    /// for it before their next snapshot.
    ///
    /// # Errors
    /// [`Busy`](ErrorKind::Busy) if a named run is running, [`NotFound`](ErrorKind::NotFound) if
    /// one is unknown, and as for [`Collector::collect`].
    pub async fn gc(&self, gc: &Gc) -> Result<GcReport> {
        let ledgers = self.store().await?;
        let collector = SnapshotStore::open(self.snapshots_folder())?.collector().await?;
        // Listed only now, when no run can be resumed.
        let runs = gc.choice.among(&ledgers.list().await?, &collector)?;
        let mut bytes = 0;
        // History goes first: a run that outlives this call writes it again from its ledger.
        for folder in runs.iter().flat_map(|run| self.folders_of(run)) {
            bytes += size_of_files(&folder);
            if !gc.is_dry_run {
                remove_folder(&folder)?;
            }
        }
        bytes += if gc.is_dry_run {
            collector.dry_run(&runs).await?
        } else {
            collector.collect(&runs).await?
        };
        let report = GcReport { runs, bytes, dry_run: gc.is_dry_run, kept_worktrees: Vec::new() };
        #[cfg(feature = "settings")]
        let report = self.free_worktrees(&*ledgers, report).await?;
        Ok(report)
    }

    #[cfg(feature = "settings")]
    async fn free_worktrees(
        &self,
        ledgers: &dyn ContextStore,
        mut report: GcReport,
    ) -> Result<GcReport> {
        for run in &report.runs {
            let Ok(entry) = ledgers.entry(run).await else { continue };
            let (Ok(Some(_)), Ok(last)) = (entry.setup().map(|it| it.branch()), entry.last())
            else {
                continue;
            };
            let Ok(state) = crate::State::load(ledgers, run).await else { continue };
            match crate::git::remove_worktree_of(self, &state, last.at(), report.dry_run).await? {
                Ok(bytes) => report.bytes += bytes,
                Err((folder, reason)) => {
                    report.kept_worktrees.push(KeptWorktree { folder, reason })
                }
            }
        }
        report.bytes += crate::git::remove_unclaimed(self, report.dry_run).await?;
        Ok(report)
    }

    /// Whether a run can still be resumed, as far as garbage collection goes.
    #[cfg(feature = "settings")]
    pub(crate) async fn has_snapshots_of(&self, state: &crate::State) -> Result<bool> {
        let collector = SnapshotStore::open(self.snapshots_folder())?.collector().await?;
        Ok(state.snapshot().is_none() || collector.last_used(state.setup().run()).is_some())
    }

    /// Removes a run's ledger, snapshots, history files and transcripts, and frees its id. Its
    /// workspace and its forks stay. Other runs wait for it, as for [`gc`](Self::gc).
    ///
    /// # Errors
    /// [`Busy`](ErrorKind::Busy) while the run is live, [`NotFound`](ErrorKind::NotFound) if it is
    /// unknown, and as for [`Collector::collect`].
    pub async fn delete(&self, run: &RunId) -> Result<()> {
        let ledgers = self.store().await?;
        // Its ledger may have been deleted alone.
        if !self.folders_of(run).iter().any(|folder| folder.exists()) {
            ledgers.entry(run).await?;
        }
        let lease = ledgers.acquire(run).await?;
        let collector = SnapshotStore::open(self.snapshots_folder())?.collector().await?;
        collector.erase(std::slice::from_ref(run)).await?;
        self.folders_of(run).iter().try_for_each(|folder| remove_folder(folder))?;
        // Last, so that a deletion that was cut short can be asked for again.
        ledgers.delete(&lease).await
    }

    fn folders_of(&self, run: &RunId) -> [PathBuf; 3] {
        [
            self.log_folder(run),
            self.history_folder().join(run.as_str()),
            self.transcripts().folder_of(run),
        ]
    }
}

fn remove_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != NotFound => {
            Err(Error::other(format!("cannot remove {}: {error}", folder.display())))
        }
        _ => Ok(()),
    }
}

pub(crate) fn size_of_files(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let size = |file: fs::DirEntry| match file.metadata() {
        Ok(status) if status.is_dir() => size_of_files(&file.path()),
        status => status.map_or(0, |status| status.len()),
    };
    files.map(size).sum()
}

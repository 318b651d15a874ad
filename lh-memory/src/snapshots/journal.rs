//! What a run's scans must remember across processes, as one line of JSON per change.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use blake3::Hash;
use lh_core::{Error, ErrorKind, LeftOut, PathSet, Result, RunId, SnapshotId};
use serde::{Deserialize, Serialize};

use super::diff;
use super::disk::Doing;
use super::omission::{AnyPath, Omission, Omissions};
use super::rules::{HeldSets, RuleFile};
use super::store::{SnapshotStore, write_durably};
use super::tree::{Kind, Node};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    /// The lines above are a copy of this parent's.
    Fork(RunId),
    Scan(Scanned),
}

#[derive(Serialize, Deserialize)]
struct Scanned {
    snapshot: SnapshotId,
    /// Present for a run's first scan.
    start: Option<Start>,
    /// Paths that the previous snapshot held. With the latest snapshot, these lists give every
    /// path once held, so no earlier snapshot has to be kept.
    gone: Vec<AnyPath>,
    left_out: Vec<(AnyPath, Omission)>,
    no_longer_left_out: Vec<AnyPath>,
}

#[derive(Serialize, Deserialize)]
struct Start {
    rules: Vec<RuleFile>,
    held: Vec<Vec<String>>,
}

/// What a path has been to a run's snapshots.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Past {
    New,
    /// A folder on the way to a held path.
    Passage,
    Held,
}

/// A run's memory of its scans.
#[derive(Default)]
pub(super) struct Journal {
    path: PathBuf,
    /// The length of the whole lines. A crash may leave part of another after them.
    length: u64,
    has_started: bool,
    latest: Option<SnapshotId>,
    starting_rules: Option<HashMap<PathBuf, Vec<RuleFile>>>,
    /// What the first scan of this run, and of each run that it was forked from, left out.
    starts: Vec<(Omissions, HeldSets)>,
    left_out: Omissions,
    paths: HashMap<OsString, Past>,
}

impl Journal {
    pub(super) fn open(store: &SnapshotStore, run: &RunId, parent: Option<&RunId>) -> Result<Self> {
        let path = store.journal(run);
        if !path.try_exists().doing("find", &path)? {
            let inherited = parent.map(|parent| inherit(store, parent)).transpose()?;
            write_durably(&path, &inherited.unwrap_or_default())?;
        }
        let lines = whole_lines(&path)?;
        let mut journal = Self { length: lines.len() as u64, path, ..Self::default() };
        for (index, line) in lines.split_inclusive(|byte| *byte == b'\n').enumerate() {
            let line = serde_json::from_slice(line).map_err(Error::from);
            if let Err(error) = line.and_then(|line| journal.apply(line)) {
                let (file, number) = (journal.path.display(), index + 1);
                let message =
                    format!("line {number} of {file} is damaged: {error}; start a new run");
                return Err(Error::new(ErrorKind::Corrupt, message));
            }
        }
        if let Some(latest) = &journal.latest {
            journal.remember_paths(store, None, store.root_tree(latest)?)?;
        }
        Ok(journal)
    }

    pub(super) fn past(&self, path: &Path) -> Past {
        self.paths.get(path.as_os_str()).copied().unwrap_or(Past::New)
    }

    pub(super) fn is_latest(&self, snapshot: &SnapshotId) -> bool {
        self.latest.as_ref() == Some(snapshot)
    }

    /// The ignore files that `folder` had at the start, weakest first.
    pub(super) fn starting_rules(&self, folder: &Path) -> &[RuleFile] {
        self.starting_rules.as_ref().and_then(|rules| rules.get(folder)).map_or(&[], Vec::as_slice)
    }

    /// The path at or above `path` that the start left out, if it may have hidden `path`.
    pub(super) fn left_out_at_start<'a>(&self, path: &'a Path, node: &Node) -> Option<&'a Path> {
        self.starts.iter().find_map(|(left_out, held)| {
            path.ancestors().find(|above| {
                left_out.get(*above).is_some_and(|why| {
                    !(why.yields_to_held_sets() && held.contains(path, node.is_folder()))
                })
            })
        })
    }

    /// Notes a scan durably, if it found anything new, and returns what it newly left out.
    pub(super) fn record(
        &mut self,
        store: &SnapshotStore,
        snapshot: &SnapshotId,
        left_out: &Omissions,
        rules: Vec<RuleFile>,
        held: &HeldSets,
    ) -> Result<Vec<LeftOut>> {
        if self.has_started && self.is_latest(snapshot) && *left_out == self.left_out {
            return Ok(Vec::new());
        }
        let previous = self.latest.as_ref().map(|id| store.root_tree(id)).transpose()?;
        let newly = left_out.iter().filter(|(path, why)| self.left_out.get(*path) != Some(why));
        let no_longer = self.left_out.keys().filter(|path| !left_out.contains_key(*path));
        let scanned = Scanned {
            snapshot: snapshot.clone(),
            start: (!self.has_started).then(|| Start { rules, held: held.globs() }),
            left_out: newly.map(|(path, why)| (AnyPath(path.clone()), *why)).collect(),
            no_longer_left_out: no_longer.cloned().map(AnyPath).collect(),
            gone: self.remember_paths(store, previous, store.root_tree(snapshot)?)?,
        };
        let named = scanned.left_out.iter().map(|(path, why)| LeftOut::new(&path.0, why.reason()));
        let named = named.collect();
        let line = Line::Scan(scanned);
        self.append(&encode(&line)?).doing("write", &self.path)?;
        self.apply(line).map(|()| named)
    }

    fn append(&mut self, line: &[u8]) -> std::io::Result<()> {
        let file = File::options().write(true).open(&self.path)?;
        file.set_len(self.length)?;
        file.write_all_at(line, self.length)?;
        file.sync_data()?;
        self.length += line.len() as u64;
        Ok(())
    }

    fn apply(&mut self, line: Line) -> Result<()> {
        let Line::Scan(scanned) = line else {
            self.has_started = false;
            self.left_out.clear();
            return Ok(());
        };
        self.latest = Some(scanned.snapshot);
        for AnyPath(path) in scanned.gone {
            self.remember_gone(&path);
        }
        for AnyPath(path) in scanned.no_longer_left_out {
            self.left_out.remove(&path);
        }
        self.left_out.extend(scanned.left_out.into_iter().map(|(path, why)| (path.0, why)));
        if let Some(Start { rules, held }) = scanned.start {
            let held = held.into_iter().map(PathSet::new).collect::<Result<_>>()?;
            self.starts.push((self.left_out.clone(), HeldSets::new(held)));
            self.starting_rules.get_or_insert_with(|| by_folder(rules));
            self.has_started = true;
        }
        Ok(())
    }

    fn remember_gone(&mut self, path: &Path) {
        self.paths.insert(path.into(), Past::Held);
        for folder in path.ancestors().skip(1) {
            if self.past(folder) != Past::New {
                break;
            }
            self.paths.insert(folder.into(), Past::Passage);
        }
    }

    /// Remembers the paths that `to` adds, and returns the held ones that it lacks.
    fn remember_paths(
        &mut self,
        store: &SnapshotStore,
        from: Option<Hash>,
        to: Hash,
    ) -> Result<Vec<AnyPath>> {
        let mut gone = Vec::new();
        diff::walk(store, from, to, |difference| match (difference.old, difference.new) {
            (_, Some(new)) => {
                let now = if new.kind == Kind::Passage { Past::Passage } else { Past::Held };
                let past = self.paths.entry(difference.path.into()).or_insert(now);
                *past = now.max(*past);
            }
            (Some(old), None) if old.kind != Kind::Passage => gone.push(AnyPath(difference.path)),
            (_, None) => {}
        })?;
        Ok(gone)
    }
}

fn by_folder(rules: Vec<RuleFile>) -> HashMap<PathBuf, Vec<RuleFile>> {
    let mut folders: HashMap<_, Vec<_>> = HashMap::new();
    for file in rules {
        folders.entry(file.folder().to_owned()).or_default().push(file);
    }
    folders
}

fn inherit(store: &SnapshotStore, parent: &RunId) -> Result<Vec<u8>> {
    let path = store.journal(parent);
    if !path.exists() {
        let message = format!(
            "run {parent} has no snapshots here ({} is missing); fork it with the store that it used",
            path.display()
        );
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    Ok([whole_lines(&path)?, encode(&Line::Fork(parent.clone()))?].concat())
}

fn whole_lines(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = fs::read(path).doing("read", path)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    Ok(bytes)
}

fn encode(line: &Line) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(line)?;
    bytes.push(b'\n');
    Ok(bytes)
}

//! What a run's scans must remember across processes.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use blake3::Hash;
use lh_core::{Error, ErrorKind, LeftOut, Result, RunId, SnapshotId, ToolFolder};

use super::diff::{self, Difference};
use super::disk::Doing;
use super::held::HeldSets;
use super::lines::{self, Line, Scanned, Start};
use super::omission::{AnyPath, Omission, Omissions};
use super::retention::Holdings;
use super::rules::RuleFile;
use super::scan::Findings;
use super::store::{SnapshotStore, write_durably};
use super::tree::{Kind, Node};

/// What a path has been to a run's snapshots.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Past {
    New,
    /// A folder on the way to a held path.
    Passage,
    Held,
}

/// What a run's first scan did not look at.
struct Outset {
    left_out: Omissions,
    held: HeldSets,
    narrowed: HashSet<PathBuf>,
}

impl Outset {
    /// Whether the scan would have held `path`, had it been there, in spite of rules and tags.
    fn looked_for(&self, path: &Path, is_folder: bool) -> bool {
        let mut narrowed = path.ancestors().filter(|folder| self.narrowed.contains(*folder));
        self.held.contains(path, is_folder)
            && narrowed.all(|folder| {
                // A tag can only narrow the sets further, so assuming one never deletes more.
                let inside = self.held.inside_ignored(folder, true);
                inside.is_some_and(|held| held.contains(path, is_folder))
            })
    }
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
    starts: Vec<Outset>,
    left_out: Omissions,
    /// Asked about every path in every scan, so its hash is a quick one.
    paths: foldhash::HashMap<OsString, Past>,
    /// The folders that restores have touched since the last scan, and whether each had to go.
    restored_folders: HashMap<PathBuf, bool>,
    holdings: Holdings,
}

impl Journal {
    pub(super) fn open(store: &SnapshotStore, run: &RunId, parent: Option<&RunId>) -> Result<Self> {
        let path = store.journal(run);
        if !path.try_exists().doing("find", &path)? {
            let inherited = parent.map(|parent| inherit(store, parent)).transpose()?;
            write_durably(&path, &inherited.unwrap_or_default())?;
        }
        let mut journal = Self { path: path.clone(), ..Self::default() };
        journal.length = lines::replay(&path, |line| journal.apply(line))?.len() as u64;
        journal.holdings.check_not_collected(run)?;
        if let Some(latest) = &journal.latest {
            journal.remember_paths(store, None, store.root_tree(latest)?)?;
        }
        Ok(journal)
    }

    /// What the latest scan in the journal at `path` left out. It needs no hold on the workspace.
    pub(super) fn read_left_out(path: &Path) -> Result<Vec<PathBuf>> {
        Ok(Self::read(path)?.left_out.into_keys().collect())
    }

    /// What a journal says, for a reader that does not hold the workspace.
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut journal = Self::default();
        if path.try_exists().doing("find", path)? {
            lines::replay(path, |line| journal.apply(line))?;
        }
        Ok(journal)
    }

    pub(super) fn past(&self, path: &Path) -> Past {
        self.paths.get(path.as_os_str()).copied().unwrap_or(Past::New)
    }

    pub(super) fn known_paths(&self) -> usize {
        self.paths.len()
    }

    /// The topmost paths that the latest scan left out.
    pub(super) fn left_out(&self) -> &Omissions {
        &self.left_out
    }

    pub(super) fn holdings(&self) -> &Holdings {
        &self.holdings
    }

    pub(super) fn latest(&self) -> Option<&SnapshotId> {
        self.latest.as_ref()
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
        self.starts.iter().find_map(|start| {
            path.ancestors().find(|above| {
                start.left_out.get(*above).is_some_and(|why| {
                    !(why.yields_to_held_sets() && start.looked_for(path, node.is_folder()))
                })
            })
        })
    }

    /// Whether a restore has tried to remove this folder, or the previous scan passed over it.
    pub(super) fn is_unwanted(&self, folder: &Path) -> bool {
        match self.restored_folders.get(folder) {
            Some(had_to_go) => *had_to_go,
            None => self.left_out.get(folder) == Some(&Omission::Ignored),
        }
    }

    /// What the start and the previous scan left out, caches aside, and `now` lacks.
    pub(super) fn no_longer_left_out(&self, now: &Omissions) -> impl Iterator<Item = &PathBuf> {
        let was_there = |path: &PathBuf| {
            let mut reasons = self.starts.iter().filter_map(|start| start.left_out.get(path));
            reasons.any(|why| *why != Omission::Cache)
        };
        let is_cache = |path: &PathBuf| {
            path.file_name().and_then(ToolFolder::named) == Some(ToolFolder::Cache)
        };
        let gone = self.left_out.keys().filter(|path| !now.contains_key(*path));
        gone.filter(move |path| was_there(path) && !is_cache(path))
    }

    /// Notes a scan durably, if it found anything new, and returns what it newly left out.
    pub(super) fn record(
        &mut self,
        store: &SnapshotStore,
        snapshot: &SnapshotId,
        findings: Findings,
        held: &HeldSets,
    ) -> Result<Vec<LeftOut>> {
        let Findings { left_out, rules, narrowed, .. } = findings;
        self.restored_folders.clear();
        if self.has_started && self.is_latest(snapshot) && left_out == self.left_out {
            return Ok(Vec::new());
        }
        let previous = self.latest.as_ref().map(|id| store.root_tree(id)).transpose()?;
        let root = store.root_tree(snapshot)?;
        let (gone, bytes) = self.remember_paths(store, previous, root)?;
        let newly = left_out.iter().filter(|(path, why)| self.left_out.get(*path) != Some(why));
        let no_longer = self.left_out.keys().filter(|path| !left_out.contains_key(*path));
        let scanned = Scanned {
            snapshot: snapshot.clone(),
            start: (!self.has_started).then(|| Start {
                rules,
                held: held.stored(),
                narrowed: narrowed.into_iter().map(AnyPath).collect(),
            }),
            left_out: newly.map(|(path, why)| (AnyPath(path.clone()), *why)).collect(),
            no_longer_left_out: no_longer.cloned().map(AnyPath).collect(),
            bytes: previous.map_or(0, |_| bytes + store.size(&root)),
            gone,
        };
        let named = scanned.left_out.iter().map(|(path, why)| LeftOut::new(&path.0, why.reason()));
        let named = named.collect();
        self.note(Line::Scan(scanned)).map(|()| named)
    }

    /// Counts the paths that a restore has brought as held, and notes the folders that had to go.
    pub(super) fn hold(&mut self, restored: &[Difference]) {
        for (path, node) in restored.iter().filter_map(|it| Some((&it.path, it.new?))) {
            self.remember(path.clone(), &node);
        }
        for Difference { path, old, new } in restored {
            if old.iter().chain(new).any(Node::is_folder) {
                self.restored_folders.insert(path.clone(), new.is_none());
            }
        }
    }

    fn remember(&mut self, path: PathBuf, node: &Node) {
        let now = if node.kind == Kind::Passage { Past::Passage } else { Past::Held };
        let past = self.paths.entry(path.into()).or_insert(now);
        *past = now.max(*past);
    }

    pub(super) fn note(&mut self, line: Line) -> Result<()> {
        self.append(&line.encode()?).doing("write", &self.path)?;
        self.apply(line)
    }

    fn append(&mut self, line: &[u8]) -> std::io::Result<()> {
        let file = File::options().write(true).open(&self.path)?;
        if file.metadata()?.len() != self.length {
            file.set_len(self.length)?;
        }
        file.write_all_at(line, self.length)?;
        file.sync_data()?;
        self.length += line.len() as u64;
        Ok(())
    }

    fn apply(&mut self, line: Line) -> Result<()> {
        self.holdings.apply(&line);
        if let Line::Fork(_) = line {
            self.has_started = false;
            self.left_out.clear();
        }
        let Line::Scan(scanned) = line else { return Ok(()) };
        self.latest = Some(scanned.snapshot);
        for AnyPath(path) in scanned.gone {
            self.remember_gone(&path);
        }
        for AnyPath(path) in scanned.no_longer_left_out {
            self.left_out.remove(&path);
        }
        self.left_out.extend(scanned.left_out.into_iter().map(|(path, why)| (path.0, why)));
        if let Some(Start { rules, held, narrowed }) = scanned.start {
            self.starts.push(Outset {
                left_out: self.left_out.clone(),
                held: HeldSets::load(held)?,
                narrowed: narrowed.into_iter().map(|folder| folder.0).collect(),
            });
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

    /// Remembers the paths that `to` adds. Returns the held ones that it lacks, and the size of
    /// what it changes.
    fn remember_paths(
        &mut self,
        store: &SnapshotStore,
        from: Option<Hash>,
        to: Hash,
    ) -> Result<(Vec<AnyPath>, u64)> {
        let (mut gone, mut bytes) = (Vec::new(), 0);
        diff::walk(store, from, to, |difference| match (difference.old, difference.new) {
            (_, Some(new)) => {
                bytes += from.map_or(0, |_| store.size(&new.hash));
                self.remember(difference.path, &new);
            }
            (Some(old), None) if old.kind != Kind::Passage => gone.push(AnyPath(difference.path)),
            (_, None) => {}
        })?;
        Ok((gone, bytes))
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
    Holdings::read(&path)?.check_not_collected(parent)?;
    Ok([lines::replay(&path, |_| Ok(()))?, Line::Fork(parent.clone()).encode()?].concat())
}

//! Decides which of a run's snapshots expire, to bound the space that it takes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use lh_core::{Error, ErrorKind, LeftOut, Result, RunId, SnapshotId};

use super::SnapshotStore;
use super::lines::{self, Line};
use super::marks::{Keep, Marks};

/// So many of a run's newest snapshots never expire.
const NEWEST: usize = 3;
const EXPIRED: &str = "old versions expired, to keep the run's snapshots within their size limit";

/// The snapshots of one run, and how much is kept of each.
#[derive(Default)]
pub(super) struct Holdings {
    snapshots: HashMap<SnapshotId, Holding>,
    scans: usize,
    /// No less than what later snapshots add to the first.
    bytes: u64,
    /// The snapshots that the run had, if it was collected.
    pub(super) collected: Option<Vec<SnapshotId>>,
}

#[derive(Clone, Copy)]
struct Holding {
    /// The number of the latest scan that gave this snapshot.
    scan: usize,
    keep: Keep,
    worth: Worth,
}

/// The order in which snapshots expire, last first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Start,
    Needed,
    Saved,
    Ordinary,
}

/// What a snapshot keeps that none of more worth does.
struct Share<'a> {
    snapshot: &'a SnapshotId,
    holding: Holding,
    files: Vec<(PathBuf, u64)>,
}

impl Holdings {
    pub(super) fn read(journal: &Path) -> Result<Self> {
        let mut holdings = Self::default();
        lines::replay(journal, |line| {
            holdings.apply(&line);
            Ok(())
        })?;
        Ok(holdings)
    }

    pub(super) fn apply(&mut self, line: &Line) {
        match line {
            Line::Scan(scanned) => {
                self.scans += 1;
                self.bytes = self.bytes.saturating_add(scanned.bytes);
                let worth = if scanned.start.is_some() { Worth::Start } else { Worth::Ordinary };
                let now = Holding { scan: self.scans, keep: Keep::Whole, worth };
                let holding = self.snapshots.entry(scanned.snapshot.clone()).or_insert(now);
                *holding = Holding { worth: worth.min(holding.worth), ..now };
            }
            Line::Saved(snapshot) => {
                if let Some(holding) = self.snapshots.get_mut(snapshot) {
                    holding.worth = holding.worth.min(Worth::Saved);
                }
            }
            Line::Expired { snapshots, bytes } => {
                self.bytes = *bytes;
                for (snapshot, keep) in snapshots {
                    self.snapshots.entry(snapshot.clone()).and_modify(|it| it.keep = *keep);
                }
            }
            Line::Collected(snapshots) => self.collected = Some(snapshots.clone()),
            Line::Fork(_) => {}
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&SnapshotId, Keep)> {
        self.snapshots.iter().map(|(snapshot, holding)| (snapshot, holding.keep))
    }

    pub(super) fn check_not_collected(&self, run: &RunId) -> Result<()> {
        if self.collected.is_none() {
            return Ok(());
        }
        let message =
            format!("the snapshots of run {run} were freed by garbage collection; start a new run");
        Err(Error::new(ErrorKind::NotFound, message))
    }

    pub(super) fn may_exceed(&self, max_bytes: u64) -> bool {
        self.bytes > max_bytes
    }

    /// The line that brings the run within `max_bytes` if any can, and the paths that it affects.
    pub(super) fn expire(
        &self,
        store: &SnapshotStore,
        needed: &[SnapshotId],
        max_bytes: u64,
    ) -> Result<(Line, Vec<LeftOut>)> {
        let (shares, mut bytes) = self.measure(store, needed)?;
        // A little more than need be expires, so that not every scan has to sweep.
        let goal = if bytes > max_bytes { max_bytes - max_bytes / 10 } else { max_bytes };
        let (mut snapshots, mut paths) = (Vec::new(), BTreeSet::new());
        for worth in [Worth::Ordinary, Worth::Saved] {
            for (from, to) in [(Keep::Whole, Keep::SmallFiles), (Keep::SmallFiles, Keep::Paths)] {
                let oldest_first = shares.iter().rev().filter(|it| it.holding.worth == worth);
                for share in oldest_first.filter(|it| it.holding.keep >= from) {
                    if bytes <= goal {
                        break;
                    }
                    snapshots.push((share.snapshot.clone(), to));
                    for (path, size) in share.files.iter().filter(|it| Keep::for_file(it.1) == from)
                    {
                        bytes -= size;
                        paths.insert(path);
                    }
                }
            }
        }
        let paths = paths.into_iter().map(|path| LeftOut::new(path, EXPIRED)).collect();
        Ok((Line::Expired { snapshots, bytes }, paths))
    }

    /// Each snapshot's share, the last to expire first, and what they add to the start in all.
    fn measure(
        &self,
        store: &SnapshotStore,
        needed: &[SnapshotId],
    ) -> Result<(Vec<Share<'_>>, u64)> {
        let share = |(snapshot, &holding)| Share { snapshot, holding, files: Vec::new() };
        let mut shares: Vec<_> = self.snapshots.iter().map(share).collect();
        shares.sort_by_key(|it| Reverse(it.holding.scan));
        for (age, Share { snapshot, holding, .. }) in shares.iter_mut().enumerate() {
            if age < NEWEST || needed.contains(snapshot) {
                holding.worth = holding.worth.min(Worth::Needed);
            }
        }
        shares.sort_by_key(|it| it.holding.worth);

        let (mut marks, mut bytes) = (Marks::default(), 0);
        for Share { snapshot, holding, files } in &mut shares {
            marks.add(store, store.root_tree(snapshot)?, holding.keep, |object| {
                if holding.worth == Worth::Start {
                    return;
                }
                let size = store.size(&object.hash);
                let least = if object.is_tree { Keep::Paths } else { Keep::for_file(size) };
                if object.before < Some(least) && least <= holding.keep {
                    bytes += size;
                    files.extend((!object.is_tree).then(|| (object.path.to_owned(), size)));
                }
            })?;
        }
        Ok((shares, bytes))
    }
}

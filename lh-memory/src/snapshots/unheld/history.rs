//! The log of what a run has seen among unheld paths, and what follows from it.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use lh_core::{Error, ErrorKind, Result, UnheldChange};
use serde::{Deserialize, Serialize};

use super::copies::MAX_FILE_BYTES;
use super::seen::{Area, Delta, Inventory, Seen};
use crate::snapshots::databases;
use crate::snapshots::disk::Doing;
use crate::snapshots::omission::AnyPath;
use crate::snapshots::store::make_private;

const ARCHIVES: [&str; 10] = ["7z", "bz2", "gz", "lz4", "rar", "tar", "tgz", "xz", "zip", "zst"];

/// One line of the log.
#[derive(Serialize, Deserialize)]
pub(super) struct Look {
    /// 0 if nothing changed.
    pub(super) mark: u64,
    pub(super) time: i64,
    /// Paths that were there all along.
    pub(super) found: Vec<(AnyPath, Seen)>,
    pub(super) changes: Vec<Delta>,
    /// The changes in brief. Those that an undo made have no names.
    pub(super) named: Vec<UnheldChange>,
}

#[derive(Default)]
pub(in crate::snapshots) struct History {
    log: PathBuf,
    /// The length of the whole lines. A crash may leave part of another after them.
    length: u64,
    mark: u64,
    latest_time: Option<i64>,
    named: Vec<(u64, Vec<UnheldChange>)>,
    /// What was deleted or overwritten, and has not come back.
    gone: BTreeMap<PathBuf, Gone>,
    /// The databases' journals that have been seen with something in them.
    journals: HashSet<PathBuf>,
}

struct Gone {
    seen: Seen,
    is_deleted: bool,
}

impl History {
    /// Reads the log for the workspace at `root`, and gives the paths as it last saw them.
    pub(super) fn open(folder: &Path, root: &Path) -> Result<(Self, Inventory)> {
        // A run may work in several folders, and a folder that is renamed is still the same one.
        let status = root.metadata().doing("read", root)?;
        let (inode, born) =
            Seen::of(&status, Area::Own, 0).map_or((0, 0), |it| (it.inode, it.born));
        let log = folder.join(format!("log-{inode}-{born}"));

        let mut history = Self { log: log.clone(), ..Self::default() };
        let mut inventory = Inventory::default();
        history.length = replay(&log, |look| {
            history.follow(&look);
            for (path, seen) in look.found {
                inventory.insert(path.0, seen);
            }
            for Delta { path, after, .. } in look.changes {
                match after {
                    Some(seen) if seen.is_inside_tool_folder() => {}
                    Some(seen) => inventory.insert(path.0, seen),
                    None => _ = inventory.remove(&path.0),
                }
            }
        })?;
        Ok((history, inventory))
    }

    pub(super) fn latest_time(&self) -> Option<i64> {
        self.latest_time
    }

    /// Notes a look durably, if it is the first or found anything. Its mark is above `since`.
    pub(super) fn record(&mut self, mut look: Look, since: u64) -> Result<()> {
        if !look.changes.is_empty() || !look.named.is_empty() {
            // Marks follow the clock, so they also grow when a run goes on elsewhere.
            look.mark = look.time.unsigned_abs().max(self.mark.max(since).saturating_add(1));
        } else if look.found.is_empty() && self.latest_time.is_some() {
            return Ok(());
        }
        let mut line = serde_json::to_vec(&look)?;
        line.push(b'\n');
        let is_worth_syncing = look.mark > 0 || !look.found.is_empty();
        self.append(&line, is_worth_syncing).doing("write", &self.log)?;
        self.follow(&look);
        Ok(())
    }

    fn append(&mut self, line: &[u8], is_synced: bool) -> io::Result<()> {
        if self.length == 0 {
            make_private(self.log.parent().unwrap_or(&self.log))?;
        }
        let mut options = File::options();
        let file = options.write(true).create(true).truncate(false).mode(0o600).open(&self.log)?;
        file.set_len(self.length)?;
        file.write_all_at(line, self.length)?;
        if is_synced {
            file.sync_data()?;
        }
        self.length += line.len() as u64;
        Ok(())
    }

    fn follow(&mut self, look: &Look) {
        self.mark = self.mark.max(look.mark);
        self.latest_time = Some(look.time);
        if !look.named.is_empty() {
            self.named.push((look.mark, look.named.clone()));
        }
        let found = look.found.iter().map(|(path, seen)| (&*path.0, seen));
        let changed = look.changes.iter().filter_map(|it| Some((it.path(), it.after.as_ref()?)));
        for (path, seen) in found.chain(changed) {
            if seen.size > 0 && databases::database_of(path).is_some() {
                self.journals.insert(path.to_owned());
            }
        }
        for change in &look.changes {
            self.follow_loss(change);
        }
    }

    fn follow_loss(&mut self, change: &Delta) {
        if let (Some(gone), Some(now)) = (self.gone.get(change.path()), &change.after) {
            let is_plain_folder = now.is_folder() && now.area == Area::Own;
            let has_content = now.copy.is_some() && now.copy == gone.seen.copy;
            let is_moved_back = change.before.is_none() && now.is_same_node(&gone.seen);
            if is_plain_folder || has_content || is_moved_back {
                self.gone.remove(change.path());
            }
            return;
        }
        let Some(before) = change.before.as_ref().filter(|it| it.depth == 0) else { return };
        let is_deleted = change.after.is_none();
        // A folder that is named as changed is still there, unless it was a repository.
        let is_overwritten =
            before.is_original && (!change.is_folder() || before.area == Area::Git);
        if is_deleted || is_overwritten {
            let gone = Gone { seen: before.clone(), is_deleted };
            self.gone.entry(change.path().to_owned()).or_insert(gone);
        }
    }

    /// Says that discarded work made `path`, so that nobody misses it.
    pub(super) fn write_off(&mut self, path: &Path) {
        self.gone.remove(path);
    }

    /// Calls `visit` with each look that found changes, oldest first.
    pub(super) fn read_changes(&self, mut visit: impl FnMut(u64, Vec<Delta>)) -> Result<()> {
        replay(&self.log, |look| visit(look.mark, look.changes)).map(drop)
    }

    /// The changes after `mark`, with the latest word on each path, and the mark for all so far.
    pub(in crate::snapshots) fn since(&self, mark: u64) -> (Vec<UnheldChange>, u64) {
        let mut all: Vec<UnheldChange> = Vec::new();
        let first = self.named.partition_point(|(at, _)| *at <= mark);
        for change in self.named[first..].iter().flat_map(|(_, named)| named) {
            match all.iter_mut().find(|known| known.path() == change.path()) {
                Some(known) if known.is_loss() => {}
                Some(known) => *known = change.clone(),
                None => all.push(change.clone()),
            }
        }
        all.sort_by_key(|change| !change.is_loss());
        (all, self.mark.max(mark))
    }

    /// Whether all that was at and below a deleted `path` can be brought back.
    pub(in crate::snapshots) fn has_copy_of(&self, path: &Path) -> bool {
        let from_path = self.gone.range(path.to_owned()..);
        let mut below = from_path.take_while(|(gone, _)| gone.starts_with(path));
        self.gone.contains_key(path)
            && below.all(|(_, Gone { seen, .. })| {
                seen.copy.is_some() || (seen.is_folder() && seen.area == Area::Own)
            })
    }

    pub(in crate::snapshots) fn has_seen_journal(&self, path: &Path) -> bool {
        self.journals.contains(path)
    }

    /// The means to tell whether a path holds data that is gone from where it was.
    pub(in crate::snapshots) fn missing(&self) -> Missing<'_> {
        let mut missing = Missing::default();
        for (path, Gone { seen, is_deleted }) in &self.gone {
            if seen.is_folder() {
                if seen.area != Area::Own {
                    missing.folders.push(seen);
                }
            } else if seen.size > 0 {
                missing.by_size.entry(seen.size).or_default().push((path, seen));
                missing.has_deleted_original |= seen.is_original && *is_deleted;
            }
        }
        missing
    }
}

#[derive(Default)]
pub(in crate::snapshots) struct Missing<'a> {
    by_size: BTreeMap<u64, Vec<(&'a Path, &'a Seen)>>,
    /// Repositories and tools' folders, whose files are not known one by one.
    folders: Vec<&'a Seen>,
    has_deleted_original: bool,
}

impl Missing<'_> {
    pub(in crate::snapshots) fn is_empty(&self) -> bool {
        self.by_size.is_empty() && self.folders.is_empty()
    }

    /// Whether the file or folder at `path` may be one that is missing, moved, copied or packed.
    /// `hash` is that of its content, if known.
    pub(in crate::snapshots) fn may_be_at(
        &self,
        path: &Path,
        status: &Metadata,
        hash: Option<&str>,
    ) -> bool {
        let Some(now) = Seen::of(status, Area::Own, 0) else { return false };
        if now.is_folder() {
            // Without a time of birth, an equal inode may only have been used again.
            return now.born != 0 && self.folders.iter().any(|folder| folder.is_same_node(&now));
        }
        let is_archive = path.extension().is_some_and(|it| ARCHIVES.iter().any(|end| it == *end));
        if is_archive && self.has_deleted_original {
            return true;
        }
        self.by_size.get(&now.size).into_iter().flatten().any(|(was_at, gone)| {
            if let (Some(copy), Some(hash)) = (&gone.copy, hash) {
                return **copy == *hash;
            }
            now.size > MAX_FILE_BYTES
                || now.inode == gone.inode
                || path.file_name() == was_at.file_name()
        })
    }
}

/// Applies each whole line, and gives their length.
fn replay(log: &Path, mut apply: impl FnMut(Look)) -> Result<u64> {
    if !fs::exists(log).doing("find", log)? {
        return Ok(0);
    }
    let mut reader = BufReader::new(File::open(log).doing("read", log)?);
    let mut length = 0;
    let mut line = Vec::new();
    loop {
        line.clear();
        reader.read_until(b'\n', &mut line).doing("read", log)?;
        if !line.ends_with(b"\n") {
            return Ok(length);
        }
        apply(serde_json::from_slice(&line).map_err(|error| {
            let message = format!(
                "{} is damaged: {error}; delete it, and ignored paths are watched afresh",
                log.display()
            );
            Error::new(ErrorKind::Corrupt, message)
        })?);
        length += line.len() as u64;
    }
}

//! Removes from a store whatever no run keeps.
//!
//! Whatever vouches for an object goes before the object does: first journals, then stamps, then
//! root trees. So a sweep that is cut short leaves only garbage, which the next one removes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind::NotFound};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hash;
use lh_core::{Result, RunId, SnapshotId};

use super::disk::{self, Doing};
use super::lines::Line;
use super::lock::Holder;
use super::marks::{Keep, Marks};
use super::pack::{Entry, Pack, PackWriter};
use super::retention::Holdings;
use super::stamps;
use super::store::{DRAFT_PREFIX, SnapshotStore, is_draft, make_private, write_durably};
use super::store_lock::StoreLock;

/// A sweep that has been planned, for a store that nothing else is using.
pub(super) struct Sweep<'a> {
    store: &'a SnapshotStore,
    _store_lock: &'a StoreLock,
    doomed: Vec<RunId>,
    collected: Vec<(RunId, Vec<SnapshotId>)>,
    /// Files and folders other than objects.
    litter: Vec<PathBuf>,
    /// Root trees come first.
    objects: Vec<Hash>,
    /// The packs that hold garbage, each with what is to be kept of it.
    packs: Vec<(Arc<Pack>, Vec<Entry>)>,
    /// The objects to be removed that an expired snapshot still names.
    expired: Vec<Hash>,
    bytes: u64,
}

/// Each run's holdings, or why they cannot be read.
pub(super) type Runs = BTreeMap<RunId, Result<Holdings>>;

pub(super) fn read_runs(store: &SnapshotStore) -> Result<Runs> {
    let run =
        |path: PathBuf| Some((path.file_name()?.to_str()?.parse().ok()?, Holdings::read(&path)));
    Ok(list(&store.runs())?.into_iter().filter_map(run).collect())
}

impl<'a> Sweep<'a> {
    /// Plans to collect `doomed`. It fails unless all that the other runs keep can be found.
    pub(super) fn plan(
        store: &'a SnapshotStore,
        store_lock: &'a StoreLock,
        runs: &Runs,
        doomed: &[RunId],
    ) -> Result<Self> {
        let (collected, litter, objects, expired) = Default::default();
        let mut sweep = Self {
            store,
            _store_lock: store_lock,
            doomed: doomed.to_vec(),
            collected,
            litter,
            objects,
            packs: Vec::new(),
            expired,
            bytes: 0,
        };
        let mut marks = Marks::default();
        let mut roots = Vec::new();
        for (run, holdings) in runs {
            let is_collected = holdings.as_ref().is_ok_and(|it| it.collected.is_some());
            let unheld = store.unheld().join(run.as_str());
            if (is_collected || doomed.contains(run)) && unheld.exists() {
                sweep.litter.push(unheld);
            }
            if let Ok(Holdings { collected: Some(snapshots), .. }) = holdings {
                roots.extend_from_slice(snapshots);
            } else if doomed.contains(run) {
                let snapshots = holdings.iter().flat_map(Holdings::iter);
                let snapshots: Vec<_> = snapshots.map(|(id, _)| id.clone()).collect();
                roots.extend_from_slice(&snapshots);
                sweep.collected.push((run.clone(), snapshots));
            } else {
                let marked = holdings.as_ref().map_err(Clone::clone).and_then(|holdings| {
                    let mut mark = |root, keep| marks.add(store, root, keep, |_| {});
                    holdings.iter().try_for_each(|(id, keep)| mark(store.root_tree(id)?, keep))
                });
                let advice = format!("nothing can be freed before run {run} is collected");
                marked.map_err(|error| error.context(advice))?;
            }
        }
        sweep.find_litter(&marks)?;
        sweep.find_objects(&marks)?;
        sweep.find_packed_objects(&marks).doing("read", store.packs().folder())?;
        roots.sort_unstable();
        sweep.objects.sort_by_cached_key(|hash| {
            roots.binary_search_by(|root| root.as_str().cmp(&hash.to_hex())).is_err()
        });
        Ok(sweep)
    }

    /// The space that it frees.
    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    fn find_litter(&mut self, marks: &Marks) -> Result<()> {
        for folder in [&self.store.runs(), self.store.packs().folder()] {
            self.litter.extend(list(folder)?.into_iter().filter(|path| is_draft(path)));
        }
        for workspace in list(&self.store.workspaces())?.into_iter().filter(|it| it.is_dir()) {
            let is_in_use = |it: Holder| it.is_live || it.root.try_exists().unwrap_or(true);
            if !Holder::of(&workspace).is_some_and(is_in_use) {
                self.litter.push(workspace);
                continue;
            }
            self.litter.extend(list(&workspace.join("staging"))?);
            let file = workspace.join("stamps");
            let keep = stamps::snapshot_of(&file).and_then(|root| marks.trees.get(&root));
            self.litter.extend((file.exists() && keep != Some(&Keep::Whole)).then_some(file));
        }
        for note in list(&self.store.expired())? {
            let keep = hash_of(&[&note]).and_then(|hash| marks.files.get(&hash));
            let is_idle = keep.is_none_or(|keep| *keep == Keep::Whole);
            self.litter.extend(is_idle.then_some(note));
        }
        self.bytes += self.litter.iter().map(|path| size(path)).sum::<u64>();
        Ok(())
    }

    fn find_objects(&mut self, marks: &Marks) -> Result<()> {
        for group in list(&self.store.objects())?.into_iter().filter(|it| it.is_dir()) {
            for object in list(&group)? {
                let Some(hash) = hash_of(&[&group, &object]) else { continue };
                let bytes = size(&object);
                if !marks.keeps(&hash, bytes) {
                    self.objects.push(hash);
                    self.expired.extend(marks.files.contains_key(&hash).then_some(hash));
                    self.bytes += bytes;
                }
            }
        }
        Ok(())
    }

    fn find_packed_objects(&mut self, marks: &Marks) -> io::Result<()> {
        for pack in self.store.packs().all()?.iter() {
            let is_kept = |entry: &Entry| marks.keeps(&entry.hash, entry.length.into());
            let (kept, garbage): (Vec<_>, Vec<_>) = pack.entries()?.into_iter().partition(is_kept);
            if garbage.is_empty() {
                continue;
            }
            for Entry { hash, length, .. } in garbage {
                self.expired.extend(marks.files.contains_key(&hash).then_some(hash));
                self.bytes += u64::from(length);
            }
            self.packs.push((pack.clone(), kept));
        }
        // Those that need the least room go first, and so make room for the others.
        self.packs.sort_by_key(|(_, kept)| kept.len());
        Ok(())
    }

    /// Also removes the journals, which would say that the doomed runs were collected.
    pub(super) fn run_and_forget(self) -> Result<()> {
        let store = self.store;
        let doomed = self.doomed.clone();
        self.run()?;
        doomed
            .iter()
            .map(|run| store.journal(run))
            .filter(|it| it.exists())
            .try_for_each(|it| remove(&it))?;
        sync(&store.runs())
    }

    pub(super) fn run(self) -> Result<()> {
        for (run, snapshots) in self.collected {
            write_durably(&self.store.journal(&run), &Line::Collected(snapshots).encode()?)?;
        }
        self.litter.iter().try_for_each(|path| remove(path))?;
        let mut folders: Vec<_> = self.litter.iter().filter_map(|path| path.parent()).collect();
        folders.dedup();
        folders.into_iter().try_for_each(sync)?;

        if !self.expired.is_empty() {
            let folder = self.store.expired();
            make_private(&folder).doing("make", &folder)?;
            for note in self.expired.iter().map(|hash| self.store.expiry_note(hash)) {
                File::create(&note).doing("write", &note)?;
            }
            sync(&folder)?;
        }
        self.objects.iter().try_for_each(|hash| remove(&self.store.object(hash)))?;
        for (pack, kept) in &self.packs {
            if !kept.is_empty() {
                repack(self.store, pack, kept).doing("rewrite", pack.path())?;
            }
            remove(pack.path())?;
            self.store.packs().forget();
        }
        Ok(())
    }
}

/// Makes a new pack of some objects of `old`, and returns once it is durable.
fn repack(store: &SnapshotStore, old: &Pack, kept: &[Entry]) -> io::Result<()> {
    let folder = store.packs().folder();
    // It is removed if the disk fills up.
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)?;
    let mut pack = PackWriter::create(draft.path())?;
    for entry in kept {
        pack.add(entry.hash, &old.read(entry)?)?;
    }
    store.add_pack(draft.path(), &pack.finish()?)?;
    File::open(folder)?.sync_all()
}

/// The hash that the names of these paths spell.
fn hash_of(paths: &[&Path]) -> Option<Hash> {
    let names = paths.iter().map(|path| path.file_name()?.to_str());
    Hash::from_hex(names.collect::<Option<String>>()?).ok()
}

/// What a folder holds, if there is one.
pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == NotFound => Ok(Vec::new()),
        entries => {
            entries.and_then(|it| it.map(|it| Ok(it?.path())).collect()).doing("list", folder)
        }
    }
}

fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(status) if status.is_dir() => list(path).iter().flatten().map(|it| size(it)).sum(),
        status => status.map_or(0, |it| it.len()),
    }
}

fn remove(path: &Path) -> Result<()> {
    disk::remove_whole(path).doing("remove", path)
}

fn sync(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|it| it.sync_all()).doing("sync", folder)
}

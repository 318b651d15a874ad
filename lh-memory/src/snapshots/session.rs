//! A run's hold on a workspace, through which its snapshots and restores are made.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use lh_core::{Error, ErrorKind, GitRepository, LeftOut, PathSet, Result, RunId, Scan, SnapshotId};

use super::batch::{self, Batch};
use super::branch::Scratch;
use super::disk::{self, Doing, lock};
use super::git::{Git, Repository};
use super::held::HeldSets;
use super::journal::Journal;
use super::lines::Line;
use super::lock::Reservation;
use super::restore;
use super::rules::{Compiler, RuleFile};
use super::scan::Scanner;
use super::stamps::Stamps;
use super::store::{SnapshotStore, make_private};
use super::store_lock::StoreLock;
use super::sweep::{self, Sweep};
use super::watch::{Footing, Watch};

/// How long a run waits to free what has expired, before it leaves that to the next sweep.
const SWEEP_PATIENCE: Duration = Duration::from_secs(10);

/// The sizes that a run's snapshots keep to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Caps {
    pub(super) file_bytes: u64,
    pub(super) run_bytes: u64,
}

/// Tells work in progress that its run has let go of the workspace.
#[derive(Default)]
pub(super) struct Release(AtomicBool);

impl Release {
    pub(super) fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "the run has let go of its workspace"));
        }
        Ok(())
    }
}

/// Work in progress shares the session, so the workspace stays reserved until that has stopped.
pub(super) struct WorkspaceSession {
    pub(super) run: RunId,
    pub(super) held_sets: Vec<PathSet>,
    root: Arc<Path>,
    store: SnapshotStore,
    staging: PathBuf,
    held: Arc<HeldSets>,
    git: Git,
    excluded: PathSet,
    compiler: Compiler,
    release: Release,
    /// Locked for the whole of a snapshot or restore.
    memory: Mutex<Memory>,
    _reservation: Reservation,
}

/// What one scan leaves to the next.
struct Memory {
    journal: Journal,
    stamps: Stamps,
    watch: Watch,
    /// The repositories that it found inside the workspace.
    nested: Vec<Arc<Repository>>,
}

/// What the run's guard keeps.
pub(super) struct Hold(pub(super) Arc<WorkspaceSession>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.release.0.store(true, Ordering::Relaxed);
    }
}

impl WorkspaceSession {
    pub(super) fn new(
        root: Arc<Path>,
        store: SnapshotStore,
        run: &RunId,
        parent: Option<&RunId>,
        held: Vec<PathSet>,
        excluded: PathSet,
    ) -> Result<Self> {
        open_root(&root)?;
        let release = Release::default();
        let _store_lock = StoreLock::shared(&store, &release)?;
        let own = store.workspace(&root);
        let staging = own.join("staging");
        make_private(&staging).doing("make", &staging)?;
        let reservation = Reservation::take(&store, &root, run)?;
        batch::discard_drafts(&staging);
        Scratch::clear_leftovers(&store, &root);
        let (journal, stamps) = rayon::join(
            || Journal::open(&store, run, parent),
            || Stamps::load(own.join("stamps"), &store),
        );
        Ok(Self {
            run: run.clone(),
            held_sets: held.clone(),
            git: Git::new(root.clone()),
            root,
            store,
            staging,
            held: Arc::new(HeldSets::new(held)),
            excluded,
            compiler: Compiler::default(),
            release,
            memory: Mutex::new(Memory {
                journal: journal?,
                stamps,
                watch: Watch::default(),
                nested: Vec::new(),
            }),
            _reservation: reservation,
        })
    }

    pub(super) fn snapshot(
        &self,
        ignored: &PathSet,
        needed: &[SnapshotId],
        caps: Caps,
        was_read_only: bool,
    ) -> Result<Scan> {
        let memory = &mut *lock(&self.memory);
        let root = open_root(&self.root)?;
        let repository = GitRepository::around(&self.root);
        let around = repository.clone().map(|it| Repository::read(it, &self.git, &self.release));
        let rules_above = around.as_ref().map(|it| it.rules_above(&self.root)).unwrap_or_default();
        let footing = Footing::new(root.as_fd(), around.clone(), &rules_above, ignored);
        let before = memory.journal.latest().cloned();
        let mut scan = match &before {
            Some(latest) if was_read_only && self.saw_no_change(memory, &footing) => {
                Scan::new(latest.clone())
            }
            _ => {
                memory.watch.begin_scan(memory.journal.known_paths());
                let scan =
                    self.scan(memory, root.as_fd(), around, rules_above, ignored, caps.file_bytes)?;
                memory.watch.end_scan(footing);
                scan
            }
        };
        if let Some(head) = repository.and_then(|it| it.head()) {
            scan = scan.with_head(head);
        }
        let journal = &mut memory.journal;
        if before.as_ref() == Some(scan.snapshot())
            || !journal.holdings().may_exceed(caps.run_bytes)
        {
            return Ok(scan);
        }
        // The snapshot is safe, so trouble with older ones must not fail it.
        let expired = self.expire(journal, needed, caps.run_bytes).unwrap_or_else(|error| {
            tracing::warn!(%error, "old snapshots could not be expired");
            Vec::new()
        });
        let left_out = [scan.left_out(), &expired].concat();
        Ok(scan.with_left_out(left_out))
    }

    fn saw_no_change(&self, memory: &Memory, footing: &Footing) -> bool {
        // No `.git` is watched, so each nested repository is read again.
        let is_unchanged = |known: &Arc<Repository>| {
            let location = GitRepository::at(known.location.top());
            location.is_some_and(|it| Repository::read(it, &self.git, &self.release) == *known)
        };
        memory.watch.saw_no_change(footing) && memory.nested.iter().all(is_unchanged)
    }

    /// Brings the run within `max_bytes`, and names the paths that lose old versions.
    fn expire(
        &self,
        journal: &mut Journal,
        needed: &[SnapshotId],
        max_bytes: u64,
    ) -> Result<Vec<LeftOut>> {
        let (line, paths) = journal.holdings().expire(&self.store, needed, max_bytes)?;
        journal.note(line)?;
        if !paths.is_empty()
            && let Err(error) = self.sweep()
        {
            tracing::warn!(%error, "expired snapshots still take up space");
        }
        Ok(paths)
    }

    fn sweep(&self) -> Result<()> {
        let store_lock = StoreLock::alone(&self.store, SWEEP_PATIENCE)?;
        Sweep::plan(&self.store, &store_lock, &sweep::read_runs(&self.store)?, &[])?.run()
    }

    fn scan(
        &self,
        Memory { journal, stamps, watch, nested }: &mut Memory,
        root: BorrowedFd<'_>,
        around: Option<Arc<Repository>>,
        rules_above: Vec<RuleFile>,
        ignored: &PathSet,
        max_file_bytes: u64,
    ) -> Result<Scan> {
        let _store_lock = StoreLock::shared(&self.store, &self.release)?;
        let batch = Batch::new(&self.store, &self.staging);
        let latest = journal.latest().map(SnapshotId::as_str);
        stamps.renew(&self.store, |snapshot| latest == Some(&snapshot.to_hex()));
        stamps.begin_scan();
        let scanner = Scanner {
            root,
            root_path: &self.root,
            watch,
            journal,
            held: &self.held,
            git: &self.git,
            ignored,
            excluded: &self.excluded,
            max_file_bytes,
            compiler: &self.compiler,
            stamps,
            batch: &batch,
            release: &self.release,
            began: SystemTime::now(),
            findings: Mutex::default(),
        };
        let tree = scanner.run(around.clone(), rules_above)?;
        let mut findings = std::mem::take(&mut *lock(&scanner.findings));
        *nested = std::mem::take(&mut findings.nested);
        self.git.retain(|top| nested.iter().chain(&around).any(|it| it.location.top() == top));

        let id: SnapshotId = tree.to_hex().parse()?;
        batch.commit(!journal.is_latest(&id)).doing("save a snapshot in", &self.store.objects())?;
        stamps.end_scan(&tree);
        let lost = (journal.no_longer_left_out(&findings.left_out))
            .filter(|path| self.root.join(path).symlink_metadata().is_err())
            .map(LeftOut::lost);
        let lost: Vec<_> = lost.collect();
        let left_out = [lost, journal.record(&self.store, &id, findings, &self.held)?].concat();
        Ok(Scan::new(id).with_left_out(left_out))
    }

    pub(super) fn restore(
        &self,
        saved: &SnapshotId,
        target: &SnapshotId,
        only: Option<&[PathBuf]>,
    ) -> Result<Vec<LeftOut>> {
        let journal = &mut lock(&self.memory).journal;
        let _store_lock = StoreLock::shared(&self.store, &self.release)?;
        let mut differences = self.store.differences(saved, target)?;
        if let Some(only) = only {
            restore::limit(&mut differences, only, &self.held);
        }
        let root = open_root(&self.root)?;
        // On a full disk, a restore may be what frees space.
        if let Err(error) = journal.note(Line::Saved(saved.clone())) {
            tracing::warn!(%error, "what a restore replaces may expire as early as other snapshots");
        }
        let kept = restore::apply(root.as_fd(), &self.store, journal, &self.release, &differences)?;
        // A target from another machine holds paths that no scan here has seen, and rules may ignore.
        journal.hold(&differences);
        Ok(kept)
    }
}

fn open_root(root: &Path) -> Result<OwnedFd> {
    disk::open_folder(root).doing("open the workspace", root)
}

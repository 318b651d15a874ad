//! A run's hold on a workspace, through which its snapshots and restores are made.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use lh_core::{
    Error, ErrorKind, GitRepository, LeftOut, PathSet, Result, RunId, Scan, SnapshotId, UnheldUndo,
    UnheldUndone,
};

use super::batch::{self, Batch};
use super::branch::Scratch;
use super::disk::{self, Doing, lock};
use super::git::{Git, Repository};
use super::hazards::Hazards;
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
use super::unheld::{Bounds, Unheld};
use super::watch::{Footing, Watch};

/// How long a run waits to free what has expired, before it leaves that to the next sweep.
const SWEEP_PATIENCE: Duration = Duration::from_secs(10);

/// The sizes that a run's snapshots keep to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Caps {
    pub(super) file_bytes: u64,
    pub(super) run_bytes: u64,
}

/// A [`ScanRequest`](lh_core::ScanRequest) that owns its parts, with the workspace's caps.
pub(super) struct Request {
    pub(super) ignored: PathSet,
    pub(super) held: PathSet,
    pub(super) needed: Vec<SnapshotId>,
    pub(super) since: u64,
    pub(super) was_read_only: bool,
    pub(super) caps: Caps,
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
    git: Git,
    excluded: PathSet,
    compiler: Compiler,
    release: Release,
    /// A copy of a workspace is thrown away, so what it leaves out is not worth watching.
    is_copy: bool,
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
    /// The tenancy's held sets, and the further globs that the latest request added to them.
    held: Arc<HeldSets>,
    further_held: Vec<String>,
    /// What the latest request ignored.
    ignored: PathSet,
    /// Opened when first needed, and again after it has failed.
    unheld: Option<Unheld>,
}

struct Scanned {
    snapshot: SnapshotId,
    /// What is newly left out.
    left_out: Vec<LeftOut>,
    /// What was left out from the start, and is gone.
    deleted: Vec<PathBuf>,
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
        is_copy: bool,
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
            excluded,
            compiler: Compiler::default(),
            release,
            is_copy,
            memory: Mutex::new(Memory {
                journal: journal?,
                stamps,
                watch: Watch::default(),
                nested: Vec::new(),
                held: Arc::new(HeldSets::new(held)),
                further_held: Vec::new(),
                ignored: PathSet::default(),
                unheld: None,
            }),
            _reservation: reservation,
        })
    }

    pub(super) fn snapshot(&self, request: &Request) -> Result<Scan> {
        let memory = &mut *lock(&self.memory);
        self.take_terms(memory, request);
        let root = open_root(&self.root)?;
        let repository = GitRepository::around(&self.root);
        let around = repository.clone().map(|it| Repository::read(it, &self.git, &self.release));
        let rules_above = around.as_ref().map(|it| it.rules_above(&self.root)).unwrap_or_default();
        let footing = Footing::new(
            root.as_fd(),
            around.clone(),
            &rules_above,
            &request.ignored,
            &request.held,
        );
        let before = memory.journal.latest().cloned();
        let scanned = match &before {
            Some(latest) if request.was_read_only && self.saw_no_change(memory, &footing) => {
                Scanned { snapshot: latest.clone(), left_out: Vec::new(), deleted: Vec::new() }
            }
            _ => {
                memory.watch.begin_scan(memory.journal.known_paths());
                let scanned = self.scan(memory, root.as_fd(), around, rules_above, request.caps)?;
                memory.watch.end_scan(footing);
                scanned
            }
        };
        self.with_unheld(memory, |unheld, bounds| unheld.look(bounds, request.since))?;

        let history = memory.unheld.as_ref().map(Unheld::history);
        let mut left_out = Vec::new();
        for path in scanned.deleted {
            let has_copy = history.is_some_and(|history| history.has_copy_of(&path));
            left_out.push(if has_copy { LeftOut::deleted(path) } else { LeftOut::lost(path) });
        }
        left_out.extend(scanned.left_out);
        let is_new = before.as_ref() != Some(&scanned.snapshot);
        let max_bytes = request.caps.run_bytes;
        if is_new && memory.journal.holdings().may_exceed(max_bytes) {
            // The snapshot is safe, so trouble with older ones must not fail it.
            match self.expire(&mut memory.journal, &request.needed, max_bytes) {
                Ok(expired) => left_out.extend(expired),
                Err(error) => tracing::warn!(%error, "old snapshots could not be expired"),
            }
        }

        let mut scan = Scan::new(scanned.snapshot).with_left_out(left_out);
        if let Some((changes, mark)) = history.map(|history| history.since(request.since)) {
            scan = scan.with_unheld(changes, mark);
        }
        if let Some(head) = repository.and_then(|it| it.head()) {
            scan = scan.with_head(head);
        }
        Ok(scan)
    }

    fn take_terms(&self, memory: &mut Memory, request: &Request) {
        memory.ignored = request.ignored.clone();
        if memory.further_held != request.held.globs() {
            let mut sets = self.held_sets.clone();
            if !request.held.globs().is_empty() {
                sets.push(request.held.clone());
            }
            memory.held = Arc::new(HeldSets::new(sets));
            memory.further_held = request.held.globs().to_vec();
        }
    }

    /// Lets `work` use the watch over unheld paths, if there is one.
    fn with_unheld<T: Default>(
        &self,
        memory: &mut Memory,
        work: impl FnOnce(&mut Unheld, &Bounds<'_>) -> Result<T>,
    ) -> Result<T> {
        if self.is_copy {
            return Ok(T::default());
        }
        let mut unheld = match memory.unheld.take() {
            Some(unheld) => unheld,
            None => Unheld::open(&self.store, &self.run, self.root.clone())?,
        };
        let mut gits = vec![PathBuf::from(".git")];
        for repository in &memory.nested {
            let top = repository.location.top().strip_prefix(&self.root);
            gits.extend(top.map(|top| top.join(".git")));
        }
        gits.sort();
        let bounds = Bounds {
            journal: &memory.journal,
            others: gits,
            ignored: &memory.ignored,
            excluded: &self.excluded,
            release: &self.release,
        };
        let outcome = work(&mut unheld, &bounds)?;
        memory.unheld = Some(unheld);
        Ok(outcome)
    }

    pub(super) fn undo_unheld(&self, request: &UnheldUndo) -> Result<UnheldUndone> {
        self.with_unheld(&mut lock(&self.memory), |unheld, bounds| unheld.undo(bounds, request))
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
        Memory { journal, stamps, watch, nested, held, ignored, .. }: &mut Memory,
        root: BorrowedFd<'_>,
        around: Option<Arc<Repository>>,
        rules_above: Vec<RuleFile>,
        caps: Caps,
    ) -> Result<Scanned> {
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
            held,
            git: &self.git,
            ignored,
            excluded: &self.excluded,
            caps,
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
        let no_longer = journal.no_longer_left_out(&findings.left_out);
        let deleted = no_longer.filter(|path| self.root.join(path).symlink_metadata().is_err());
        let deleted = deleted.cloned().collect();
        let left_out = journal.record(&self.store, &id, findings, held)?;
        Ok(Scanned { snapshot: id, left_out, deleted })
    }

    pub(super) fn restore(
        &self,
        saved: &SnapshotId,
        target: &SnapshotId,
        only: Option<&[PathBuf]>,
    ) -> Result<Vec<LeftOut>> {
        let Memory { journal, held, unheld, .. } = &mut *lock(&self.memory);
        let _store_lock = StoreLock::shared(&self.store, &self.release)?;
        let mut differences = self.store.differences(saved, target)?;
        let differing = differences.iter().map(|it| it.path.clone()).collect();
        if let Some(only) = only {
            restore::limit(&mut differences, only, held);
        }
        let unheld = unheld.as_ref().map(Unheld::history);
        let hazards = Hazards { root: &self.root, journal, unheld }.among(&differences, &differing);
        let root = open_root(&self.root)?;
        // On a full disk, a restore may be what frees space.
        if let Err(error) = journal.note(Line::Saved(saved.clone())) {
            tracing::warn!(%error, "what a restore replaces may expire as early as other snapshots");
        }
        let kept = restore::apply(
            root.as_fd(),
            &self.store,
            journal,
            &self.release,
            &differences,
            &hazards,
        )?;
        // A target from another machine holds paths that no scan here has seen, and rules may ignore.
        journal.hold(&differences);
        Ok(kept)
    }
}

fn open_root(root: &Path) -> Result<OwnedFd> {
    disk::open_folder(root).doing("open the workspace", root)
}

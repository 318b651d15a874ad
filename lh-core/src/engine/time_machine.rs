//! Restores and forks that the user asks for. No role is called, so no agent or key is needed.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::admission::check_own_folder;
use super::harness::Options;
use super::moving::move_back;
use super::observe::bounded;
use super::restoring::{RestorePlan, Restored, save_record_restore};
use super::session::Opening;
use super::{Ledger, Session, delivering};
use crate::{
    Change, Committer, ContextStore, Destination, DiffSummary, Environment, Error, Event, LeftOut,
    RestoreCause, Result, RunId, Scan, ScanRequest, Setup, SnapshotId, State, Status, Ticker,
    Timeline, UnheldChange, UnheldUndo, UnheldUndone, Workspace,
};

/// Takes a run's workspace to another point of its [`Timeline`], or forks the run there.
///
/// Whatever it replaces is saved first. The run must not be running, and is left `paused`.
pub struct TimeMachine {
    store: Arc<dyn ContextStore>,
    options: Options,
}

/// Where to restore to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestorePoint {
    /// The end of a round; 0 is the start. The facts of later rounds are dropped.
    Round(u32),
    /// Any snapshot of the run, and only these paths of it unless there are none. It changes only
    /// files: a resume adopts them like a person's edits.
    Files(SnapshotId, Vec<PathBuf>),
    /// Where things were before the latest restore. Its facts come back unless a step has run since.
    Undo,
}

/// What a restore or a fork did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restoration {
    run: RunId,
    saved: SnapshotId,
    changes: Vec<Change>,
    kept: Vec<LeftOut>,
    unheld: UnheldUndone,
}

impl Restoration {
    /// The run, which for a fork is the new one.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// The snapshot that holds what was replaced.
    pub fn saved(&self) -> &SnapshotId {
        &self.saved
    }

    /// What changed in the workspace.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The paths that had to stay as they were.
    pub fn kept(&self) -> &[LeftOut] {
        &self.kept
    }

    /// What it did to the small ignored files that the workspace keeps copies of.
    pub fn unheld(&self) -> &UnheldUndone {
        &self.unheld
    }
}

impl TimeMachine {
    /// A time machine for the runs in `store`, whose snapshots `workspace` can reach.
    pub fn new(store: impl ContextStore + 'static, workspace: impl Workspace + 'static) -> Self {
        Self {
            store: Arc::new(store),
            options: Options { workspace: Some(Arc::new(workspace)), ..Options::default() },
        }
    }

    /// Sets the environment, so that processes left by a crashed run are ended first.
    #[must_use]
    pub fn with_environment(mut self, environment: impl Environment + 'static) -> Self {
        self.options.environment = Some(Arc::new(environment));
        self
    }

    /// Has a restore take the run's git branch along. For a fork, this is the fork's own branch.
    #[must_use]
    pub fn with_committer(mut self, committer: impl Committer + 'static) -> Self {
        self.options.committer = Some(Arc::new(committer));
        self
    }

    /// Has a restore take back the ticks of the tasks that it undoes.
    #[must_use]
    pub fn with_ticker(mut self, ticker: impl Ticker + 'static) -> Self {
        self.options.ticker = Some(Arc::new(ticker));
        self
    }

    /// Restores the run's workspace.
    ///
    /// # Errors
    /// If the run or the workspace is in use, there is no such point, or the work of workers is yet
    /// to be [retrieved](Self::retrieve). Nothing has then changed.
    pub async fn restore(&self, run: &RunId, point: RestorePoint) -> Result<Restoration> {
        let lease = self.store.acquire(run).await?;
        let timeline = Timeline::load(&*self.store, run).await?;
        if timeline.state().files().is_away() {
            return Err(Error::invalid(format!("run {run} is with workers: retrieve it first")));
        }
        let journey = match point {
            RestorePoint::Round(round) => Journey {
                unheld: Some(timeline.mark_after(round)?..u64::MAX),
                ..Journey::new(timeline.after(round)?.clone(), Destination::Round(round))
            },
            RestorePoint::Files(snapshot, within) => {
                // An ignored file is no part of a snapshot, so it comes back only if it is named.
                let mark = if within.is_empty() { None } else { timeline.mark_of(&snapshot) };
                let unheld = mark.map(|mark| mark..u64::MAX);
                Journey { within, unheld, ..Journey::new(snapshot, Destination::Files) }
            }
            RestorePoint::Undo => {
                let (target, destination, mark) = timeline.undo()?;
                Journey { unheld: Some(mark..u64::MAX), ..Journey::new(target, destination) }
            }
        };
        let session = self.open(timeline.state()).await?;
        travel(
            &self.options,
            Ledger::new(timeline.state().clone(), lease, &session),
            &session,
            journey,
        )
        .await
    }

    async fn open(&self, state: &State) -> Result<Session> {
        check_own_folder(state.setup(), self.options.folder().as_deref())?;
        let store = self.store.clone();
        Session::open(store, &self.options, state.setup(), state.goal(), Opening::default()).await
    }

    /// Brings what workers changed into the workspace that the run began in, and gives the record
    /// of that. The run keeps its ending. A resume does this too.
    ///
    /// # Errors
    /// If the run or the workspace is in use.
    pub async fn retrieve(&self, run: &RunId) -> Result<Option<Event>> {
        let lease = self.store.acquire(run).await?;
        let state = State::load(&*self.store, run).await?;
        let session = self.open(&state).await?;
        move_back(&mut Ledger::new(state, lease, &session), &session).await
    }

    /// Makes a new run from the end of one of `parent`'s rounds, in this time machine's workspace.
    ///
    /// The fork inherits the goal, settings, facts and spending up to there. The parent's ledger
    /// is untouched.
    ///
    /// # Errors
    /// As for a restore, and if a later round acted outside the workspace: the fork would start
    /// from a world that no longer exists, and might do the same again.
    pub async fn fork(&self, parent: &RunId, round: u32) -> Result<Restoration> {
        let timeline = Timeline::load(&*self.store, parent).await?;
        let target = timeline.after(round)?.clone();
        if let Some(last) = timeline.outside_effects_after(round).last() {
            return Err(Error::invalid(format!(
                "round {last} had effects outside the workspace, which a fork cannot undo: fork from round {last} or later"
            )));
        }
        if timeline.state().setup().branch().is_some() != self.options.committer.is_some() {
            return Err(Error::invalid(
                "a fork needs a git branch of its own if, and only if, its parent has one",
            ));
        }
        let setup = Setup {
            run: RunId::random(),
            branch: self.options.branch(),
            folder: self.options.folder(),
            ..timeline.state().setup().clone()
        };
        let opening = Opening { parent: Some(parent), ..Opening::default() };
        let goal = timeline.state().goal();
        let session =
            Session::open(self.store.clone(), &self.options, &setup, goal, opening).await?;
        let lease = self.store.acquire(&setup.run).await?;
        let length = usize::try_from(timeline.records_through(round)?).unwrap_or(usize::MAX);
        let mut records = self.store.read(parent, 0, length).await?;
        if let Some(first) = records.first_mut() {
            // The copied records are to be read as the parent's are.
            let format = timeline.state().format();
            first.event = Event::Created { format, setup: Arc::new(setup) };
        }
        self.store.inherit_blobs(&session.shared.run, parent).await?;
        for record in &mut records {
            // The fork has a workspace of its own, wherever the parent's has moved.
            if let Event::Resumed { folder, .. } = &mut record.event {
                *folder = None;
            }
        }
        let mut ledger = Ledger::with_history(records, lease, &session)?;
        ledger.record(Event::Forked { parent: parent.clone() })?;
        travel(&self.options, ledger, &session, Journey::new(target, Destination::Round(round)))
            .await
    }
}

struct Journey {
    target: SnapshotId,
    destination: Destination,
    /// The only paths to restore, unless there are none.
    within: Vec<PathBuf>,
    /// The marks between which changes to small ignored files are taken back.
    unheld: Option<Range<u64>>,
}

impl Journey {
    fn new(target: SnapshotId, destination: Destination) -> Self {
        Self { target, destination, within: Vec::new(), unheld: None }
    }
}

/// Restores the files, and leaves the run paused.
async fn travel(
    options: &Options,
    mut ledger: Ledger,
    session: &Session,
    journey: Journey,
) -> Result<Restoration> {
    let Journey { target, destination, within, unheld } = journey;
    let workspace = session.required_workspace()?;
    let plan = async |scan: Scan| {
        let differences = workspace.diff(&scan.snapshot, &target).await?;
        let mut changed_unheld = Vec::new();
        if let (Some(span), false) = (&unheld, within.is_empty()) {
            let request = ScanRequest::default().since(span.start);
            changed_unheld = workspace.snapshot(&request).await?.unheld;
        }
        let changes = limited_to(&within, differences, &changed_unheld)?;
        let event = Event::RestoreRequested {
            saved: scan.snapshot,
            target: target.clone(),
            destination,
            mark: scan.mark,
        };
        let unheld = unheld.map(|span| UnheldUndo::new([span]).within(&within));
        Ok(RestorePlan { event, changes, unheld })
    };
    let (saved, Restored { changes, kept, unheld }) =
        save_record_restore(&mut ledger, session, &target, plan).await?;
    let summary = DiffSummary::of(&changes);
    ledger.record(Event::Restored {
        cause: RestoreCause::Requested,
        saved: saved.clone(),
        changes: summary,
        kept: bounded(kept.clone()),
    })?;
    delivering::follow_restore(options, &mut ledger, session).await?;
    ledger.record(Event::Ended {
        status: Status::Paused,
        reason: "the user restored the workspace".to_owned(),
    })?;
    ledger.commit().await?;
    Ok(Restoration { run: session.shared.run.clone(), saved, changes, kept, unheld })
}

/// The changes under `paths`, or all of them if no path is named.
fn limited_to(
    paths: &[PathBuf],
    mut changes: Vec<Change>,
    unheld: &[UnheldChange],
) -> Result<Vec<Change>> {
    if paths.is_empty() {
        return Ok(changes);
    }
    changes.retain(|change| paths.iter().any(|path| change.path().starts_with(path)));
    for path in paths {
        // Unheld changes are named briefly, so a folder may stand for the file that is asked for.
        let is_near = |named: &Path| named.starts_with(path) || path.starts_with(named);
        let near: Vec<_> = unheld.iter().filter(|change| is_near(change.path().as_ref())).collect();
        if near.iter().any(|change| change.has_copy())
            || changes.iter().any(|change| change.path().starts_with(path))
        {
            continue;
        }
        let why = if near.is_empty() {
            "does not differ from that snapshot: give a path from the top of the workspace"
        } else {
            "cannot be restored: snapshots leave it out, and no earlier copy of it is kept"
        };
        return Err(Error::invalid(format!("{} {why}", path.display())));
    }
    Ok(changes)
}

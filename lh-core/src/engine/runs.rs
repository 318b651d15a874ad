//! Asks a store about its runs, with no harness.

use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::updates::STORE_POLL;
use super::{Mailbox, Report, Updates};
use crate::policy::reason_for_halt;
use crate::{ContextStore, ErrorKind, Event, Mail, Result, RunEntry, RunId, State, Status};

const DEFAULT_PAGE: usize = 50;
/// How many runs are read at a time, in looking for those that match.
const BATCH: usize = 256;

/// Reads, cancels and deletes the runs in a store, from any process. Clones are cheap.
///
/// ```
/// use lh_core::*;
///
/// async fn show_latest(runs: &Runs) -> Result<()> {
///     let query = RunQuery::new().with_metadata("tenant", "acme").with_limit(20);
///     for entry in runs.list(&query).await?.entries() {
///         match runs.report(entry.run()).await? {
///             Some(report) => println!("{}: {}", entry.run(), report.status()),
///             None => println!("{}: running", entry.run()),
///         }
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Runs {
    store: Arc<dyn ContextStore>,
}

/// Which runs to [list](Runs::list).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunQuery {
    metadata: Map<String, Value>,
    limit: usize,
    cursor: Option<u64>,
}

/// Some runs, newest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunPage {
    entries: Vec<RunEntry>,
    next: Option<u64>,
}

impl Default for RunQuery {
    fn default() -> Self {
        Self::new()
    }
}

impl RunQuery {
    /// The newest 50 runs.
    pub fn new() -> Self {
        Self { metadata: Map::new(), limit: DEFAULT_PAGE, cursor: None }
    }

    /// Only the runs whose [metadata](crate::Goal::with_metadata) has this value under this key.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Sets the most that a page holds, which is at least one.
    #[must_use]
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// Goes on from where [an earlier page](RunPage::next) ended, whatever was added or deleted since.
    #[must_use]
    pub fn with_cursor(self, cursor: impl Into<Option<u64>>) -> Self {
        Self { cursor: cursor.into(), ..self }
    }

    fn matches(&self, entry: &RunEntry) -> bool {
        let metadata = entry.setup().map_or(&Value::Null, |setup| setup.metadata());
        self.metadata.iter().all(|(key, value)| metadata.get(key) == Some(value))
    }
}

impl RunPage {
    /// The runs.
    pub fn entries(&self) -> &[RunEntry] {
        &self.entries
    }

    /// The [cursor](RunQuery::with_cursor) for the next page, or `None` if this is the last.
    pub fn next(&self) -> Option<u64> {
        self.next
    }
}

impl Runs {
    /// The runs in `store`.
    pub fn new(store: impl ContextStore + 'static) -> Self {
        Self::sharing(Arc::new(store))
    }

    pub(super) fn sharing(store: Arc<dyn ContextStore>) -> Self {
        Self { store }
    }

    /// How a run ended, or `None` while some process works on it.
    ///
    /// # Errors
    /// `NotFound` or `Corrupt` if the run is unknown or damaged.
    pub async fn report(&self, run: &RunId) -> Result<Option<Report>> {
        let entry = self.store.entry(run).await?;
        if entry.status().is_none() {
            return Ok(None);
        }
        let state = State::load(&*self.store, run).await?;
        let was_resumed_meanwhile = state.position() > entry.last()?.position() + 1;
        Ok((state.ending().is_some() || !was_resumed_meanwhile).then(|| Report::new(&state)))
    }

    /// A run's records from position `from`, as they come, until no process has the run.
    ///
    /// It has no [activity](crate::Update::Activity), which only the run's [`Control`](crate::Control)
    /// sees. For an unknown run it gives [`Update::Lost`](crate::Update::Lost).
    pub fn follow(&self, run: &RunId, from: u64) -> Updates {
        Updates::new(None, self.store.clone(), run.clone(), from)
    }

    /// One page of the runs that match. It reads past those that do not, so a rare match is slow.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub async fn list(&self, query: &RunQuery) -> Result<RunPage> {
        // One more than is wanted tells whether there is a next page.
        let wanted = query.limit.saturating_add(1);
        let batch = if query.metadata.is_empty() { wanted.min(BATCH) } else { BATCH };
        let mut entries = Vec::new();
        let mut last_listed = None;
        let mut before = query.cursor;
        loop {
            let numbered = self.store.page(before, batch).await?;
            let is_last = numbered.len() < batch;
            for (number, entry) in numbered {
                before = Some(number);
                if !query.matches(&entry) {
                    continue;
                }
                if entries.len() == query.limit {
                    return Ok(RunPage { entries, next: last_listed });
                }
                entries.push(entry);
                last_listed = Some(number);
            }
            if is_last {
                return Ok(RunPage { entries, next: None });
            }
        }
    }

    /// The runs to [recover](crate::Harness::recover) after a restart, oldest first: those that were
    /// suspended or whose process died, and that nobody has asked to stop or pause.
    ///
    /// # Errors
    /// If the store cannot be read. A damaged run is passed over.
    pub async fn unfinished(&self) -> Result<Vec<RunEntry>> {
        let mut unfinished = Vec::new();
        for entry in self.store.list().await? {
            if entry.is_live() || !was_cut_off(&entry) {
                continue;
            }
            match State::load(&*self.store, entry.run()).await {
                Ok(state) if is_unfinished(&*self.store, &state).await? => unfinished.push(entry),
                Err(error) if !matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::NotFound) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(unfinished)
    }

    /// Stops a run wherever it is, so that no restart takes it up, and gives its report once it has
    /// ended. One that is over, and not just waiting or paused, keeps its ending.
    ///
    /// # Errors
    /// `NotFound` or `Corrupt` if the run is unknown or damaged.
    pub async fn cancel(&self, run: &RunId) -> Result<Report> {
        let mailbox = Mailbox { store: self.store.clone(), run: run.clone() };
        let mut asked_at = None;
        loop {
            let entry = self.store.entry(run).await?;
            let position = entry.last()?.position();
            if !entry.is_live() && !may_go_on(&entry) {
                return Ok(Report::new(&State::load(&*self.store, run).await?));
            }
            // A resume ignores what was asked before it, so it is asked again as the ledger grows.
            if asked_at.replace(position) != Some(position) {
                mailbox.stop().await?;
            }
            if entry.is_live() || !self.end_without_owner(run).await? {
                tokio::time::sleep(STORE_POLL).await;
            }
        }
    }

    /// Gives `false` if the run has found an owner meanwhile.
    async fn end_without_owner(&self, run: &RunId) -> Result<bool> {
        let lease = match self.store.acquire(run).await {
            Err(error) if error.kind() == ErrorKind::Busy => return Ok(false),
            lease => lease?,
        };
        let entry = self.store.entry(run).await?;
        if may_go_on(&entry) {
            let status = Status::Interrupted;
            let ending = entry.last()?.followed_by_ending(status, reason_for_halt(status));
            self.store.append(&lease, &[ending]).await?;
        }
        Ok(true)
    }

    /// Removes a run from the store. `Home::delete` also removes its snapshots and transcripts.
    ///
    /// # Errors
    /// `NotFound` if it is unknown, `Busy` while it is live, and `Invalid` if the store cannot delete.
    pub async fn delete(&self, run: &RunId) -> Result<()> {
        self.store.entry(run).await?;
        let lease = self.store.acquire(run).await?;
        self.store.delete(&lease).await
    }
}

/// Whether its ledger stops short of an ending, or ends with a suspension.
pub(super) fn was_cut_off(entry: &RunEntry) -> bool {
    entry.last().is_ok_and(|last| match last.event() {
        Event::Ended { status, .. } => *status == Status::Suspended,
        _ => true,
    })
}

fn may_go_on(entry: &RunEntry) -> bool {
    was_cut_off(entry) || matches!(entry.status(), Some(Status::Waiting | Status::Paused))
}

/// Whether a run that has no owner is meant to go on.
pub(super) async fn is_unfinished(store: &dyn ContextStore, state: &State) -> Result<bool> {
    let is_suspension = |status: Status| status == Status::Suspended;
    if !state.ending().is_none_or(|(status, _)| is_suspension(status))
        || !state.halting().is_none_or(is_suspension)
        || state.handed_to().is_some()
    {
        return Ok(false);
    }
    // Its owner may have died before it took a request to stop.
    let unread = store.inbox(state.setup().run(), state.mail_taken()).await?;
    let is_halt = |mail: &Mail| matches!(mail, Mail::Halt { sent_at, .. } if state.is_since_opening(*sent_at));
    Ok(!unread.iter().any(is_halt))
}

impl fmt::Debug for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runs").finish_non_exhaustive()
    }
}

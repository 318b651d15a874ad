//! What the page needs of a run, kept up to date by reading only its new records.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use longhorizon::{
    BlobId, ChangeKind, ContextStore, Event, Home, Outcome, Record, RestoreCause, Result, RunEntry,
    RunId, Scope, State, Task, Timeline, Usage, excerpt,
};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::markdown;
use crate::output::changes::as_json;
use crate::output::views;

const MAX_OPEN_RUNS: usize = 16;
const MAX_STEP_BYTES: usize = 160;
const MAX_FILES: usize = 500;
const MAX_PATCH_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Index(Mutex<VecDeque<(RunId, Arc<Mutex<Indexed>>)>>);

pub(super) struct Indexed {
    pub(super) timeline: Timeline,
    pub(super) digest: Digest,
}

#[derive(Default)]
pub(super) struct Digest {
    pub(super) rounds: BTreeMap<u32, Round>,
    /// The run's blobs, each with its media type if it is a picture.
    pub(super) blobs: HashMap<BlobId, Option<String>>,
    /// The round of the latest call.
    pub(super) at_work: u32,
    next_step: String,
    has_failed: bool,
    verified: usize,
}

#[derive(Default, Serialize)]
pub(super) struct Round {
    round: u32,
    step: String,
    verdict: Option<Outcome>,
    goal: Option<Outcome>,
    repair: bool,
    rollback: bool,
    /// How many requirements were verified at its end.
    verified: usize,
    /// Its first and last records.
    span: (u64, u64),
}

impl Index {
    pub(super) async fn get(
        &self,
        store: &impl ContextStore,
        run: &RunId,
    ) -> Result<OwnedMutexGuard<Indexed>> {
        let mut open = self.0.lock().await;
        let known = open.iter().position(|(known, _)| known == run).and_then(|at| open.remove(at));
        let indexed = match known {
            Some((_, indexed)) => indexed,
            None => {
                let timeline = Timeline::begin(store, run).await?;
                Arc::new(Mutex::new(Indexed { timeline, digest: Digest::default() }))
            }
        };
        open.push_front((run.clone(), indexed.clone()));
        open.truncate(MAX_OPEN_RUNS);
        drop(open);
        let mut guard = indexed.lock_owned().await;
        let Indexed { timeline, digest } = &mut *guard;
        timeline.catch_up(store, |record, state| digest.follow(record, state)).await?;
        Ok(guard)
    }
}

impl Digest {
    fn follow(&mut self, record: &Record, state: &State) {
        let (event, number, position) = (record.event(), record.round(), record.position());
        let new = || Round { round: number, span: (position, position), ..Round::default() };
        let round = self.rounds.entry(number).or_insert_with(new);
        match event {
            Event::Started { task, round: at_work, .. } => {
                self.at_work = if task.role().is_some() { *at_work } else { self.at_work };
                if *task == Task::Execute {
                    (round.step, round.repair) = (self.next_step.clone(), self.has_failed);
                }
            }
            Event::Judged { scope: Scope::Amendment, .. } => {}
            Event::Judged { scope, verdict, .. } => {
                let slot = if *scope == Scope::Goal { &mut round.goal } else { &mut round.verdict };
                (*slot, self.has_failed) = (Some(verdict.outcome()), !verdict.is_pass());
            }
            Event::Unjudged => self.has_failed = false,
            Event::Restored { cause: RestoreCause::Rollback, .. } => round.rollback = true,
            Event::Pictured { pictures, .. } => {
                let kinds =
                    pictures.iter().map(|it| (it.blob().clone(), Some(it.media_type().into())));
                self.blobs.extend(kinds);
            }
            _ => {}
        }
        for blob in event.blobs() {
            self.blobs.entry(blob.clone()).or_default();
        }
        if !matches!(event, Event::Started { .. } | Event::Spent { .. } | Event::Planned { .. }) {
            let standings = state.standings();
            self.verified =
                standings.iter().filter(|it| it.outcome() == Some(Outcome::Pass)).count();
        }
        if let Some(step) = state.planned_steps().next() {
            self.next_step = excerpt(step.instruction(), MAX_STEP_BYTES).into_owned();
        }
        (round.span.1, round.verified) = (position, self.verified);
    }
}

impl Indexed {
    /// The whole run in outline. It reads no transcript, blob or file.
    pub(super) async fn summary(&self, home: &Home, entry: &RunEntry) -> Result<Value> {
        let state = self.timeline.state();
        let mut view = views::summary(entry, state)?;
        let mut spend = BTreeMap::<u32, Usage>::new();
        for (round, usage) in state.usage_by_round() {
            *spend.entry(round.min(state.rounds())).or_default() += usage;
        }
        let spend = spend.into_iter().map(|(round, usage)| {
            json!([round, usage.uncached_tokens() + usage.cached_tokens(), usage.cost_usd()])
        });
        view["position"] = state.position().into();
        view["timeline"] = serde_json::to_value(Vec::from_iter(self.digest.rounds.values()))?;
        view["spend"] = spend.collect();
        view["reply_html"] = markdown::render(view["reply"].as_str().unwrap_or_default()).into();
        let files = self.files(home).await.unwrap_or_default();
        view["more_files"] = files.len().saturating_sub(MAX_FILES).into();
        view["files"] = files.into_iter().take(MAX_FILES).collect();
        let last = entry.last().ok().filter(|_| entry.is_live() && state.ending().is_none());
        let since = last.and_then(|last| last.at().elapsed().ok()).unwrap_or_default();
        view["seconds_since_record"] = since.as_secs().into();
        view.as_object_mut().map(|view| view.remove("usage_by_round"));
        Ok(view)
    }

    /// The files that the run has made or changed.
    pub(super) async fn files(&self, home: &Home) -> Result<Vec<String>> {
        let Some(now) = self.timeline.state().snapshot() else { return Ok(Vec::new()) };
        let changes = home.snapshots()?.diff(self.timeline.after(0)?, now).await?;
        let files = changes.iter().filter(|it| !it.is_folder() && it.kind() != ChangeKind::Deleted);
        Ok(files.filter_map(|change| Some(change.path().to_str()?.to_owned())).collect())
    }

    /// One round in full.
    pub(super) async fn round(
        &self,
        home: &Home,
        store: &impl ContextStore,
        number: u32,
    ) -> Result<Option<Value>> {
        let Some(Round { span: (first, last), .. }) = self.digest.rounds.get(&number) else {
            return Ok(None);
        };
        let run = self.timeline.state().setup().run();
        let records = store.read(run, *first, (last - first + 1) as usize).await?;
        let mut calls = home.transcripts().read(run, number)?;
        // The planner's last calls are for a round that has not begun.
        if !self.digest.rounds.contains_key(&(number + 1)) {
            calls.extend(home.transcripts().read(run, number + 1)?);
        }
        let records = Value::from_iter(records.iter().map(views::logged));
        let mut view = json!({ "records": records, "calls": calls });
        if let Ok((from, to)) = self.timeline.work_of(number) {
            let snapshots = home.snapshots()?;
            match tokio::try_join!(
                snapshots.diff(from, to),
                snapshots.patch(from, to, MAX_PATCH_BYTES)
            ) {
                Ok((changes, patch)) => {
                    (view["changes"], view["patch"]) = (as_json(&changes), patch.into());
                }
                Err(error) => view["no_patch"] = error.to_string().into(),
            }
        }
        Ok(Some(view))
    }
}

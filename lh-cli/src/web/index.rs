//! What the page needs of a run, kept up to date by reading only its new records.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use longhorizon::{
    BlobId, ChangeKind, ContextStore, Event, Home, Outcome, Record, Result, RoundSummary, RunEntry,
    RunId, State, Step, Timeline, Usage, Verdict, excerpt,
};
use serde_json::{Value, json};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::markdown;
use crate::output::advice::with_flags;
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

/// What the page needs that the timeline does not have.
#[derive(Default)]
pub(super) struct Digest {
    /// The run's blobs, each with its media type if it is a picture.
    pub(super) blobs: HashMap<BlobId, Option<String>>,
    /// The round of the latest call.
    pub(super) at_work: u32,
    /// How many requirements are verified now, and were at the end of each round.
    verified: usize,
    verified_by_round: HashMap<u32, usize>,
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
        let event = record.event();
        match event {
            Event::Started { task, round, .. } if task.role().is_some() => self.at_work = *round,
            Event::Pictured { pictures, .. } => {
                for picture in pictures {
                    self.blobs.insert(picture.blob().clone(), Some(picture.media_type().into()));
                }
            }
            _ => {}
        }
        for blob in event.blobs() {
            self.blobs.entry(blob.clone()).or_default();
        }
        // A step that starts voids the goal's proof, which would make the count dip until it ends.
        if !matches!(event, Event::Started { .. } | Event::Spent { .. } | Event::Planned { .. }) {
            let standings = state.standings();
            self.verified =
                standings.iter().filter(|it| it.outcome() == Some(Outcome::Pass)).count();
        }
        self.verified_by_round.insert(record.round(), self.verified);
    }

    /// One round, as the page's list of them shows it.
    fn outline(&self, round: &RoundSummary) -> Value {
        json!({
            "round": round.number(),
            "step": excerpt(round.step().map_or("", Step::instruction), MAX_STEP_BYTES),
            "verdict": round.step_verdict().map(Verdict::outcome),
            "goal": round.goal_verdict().map(Verdict::outcome),
            "repair": round.is_repair(),
            "rollback": round.has_rollback(),
            "try": round.scored().map(|it| {
                json!({ "round": it.round(), "score": it.score(), "outcome": it.outcome() })
            }),
            "verified": self.verified_by_round.get(&round.number()).unwrap_or(&0),
            "span": [round.records().start(), round.records().end()],
        })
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
        view["timeline"] =
            self.timeline.rounds().iter().map(|it| self.digest.outline(it)).collect();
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
        let rounds = self.timeline.rounds();
        let Some(round) = rounds.get(number as usize) else { return Ok(None) };
        let (first, last) = round.records().into_inner();
        let run = self.timeline.state().setup().run();
        let records = store.read(run, first, (last - first + 1) as usize).await?;
        let mut calls = home.transcripts().read(run, number)?;
        // The planner's last calls are for a round that has not begun.
        if rounds.len() == number as usize + 1 {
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
                    view["changes"] = as_json(&changes);
                    view["patch"] = patch.into();
                }
                Err(error) => view["no_patch"] = with_flags(&error.to_string()).into(),
            }
        }
        Ok(Some(view))
    }
}

//! A run and its rounds, as the page reads them.

use std::collections::HashSet;

use longhorizon::{
    ChangeKind, ContextStore, Home, Mail, Result, RoundSummary, RunEntry, Step, Verdict, excerpt,
};
use serde_json::{Value, json};

use super::index::Indexed;
use super::{budgets, markdown};
use crate::output::advice::with_flags;
use crate::output::changes::as_json;
use crate::output::views;

const MAX_STEP_BYTES: usize = 160;
const MAX_FILES: usize = 500;
const MAX_PATCH_BYTES: usize = 1 << 20;

impl Indexed {
    /// The whole run in outline. It reads no transcript, blob or file.
    pub(super) async fn summary(
        &self,
        home: &Home,
        store: &impl ContextStore,
        entry: &RunEntry,
    ) -> Result<Value> {
        let Self { timeline, digest } = self;
        let state = timeline.state();
        let mut view = views::summary(entry, state)?;
        let held: HashSet<u32> = timeline.rounds_in_workspace().collect();
        let outlines = timeline.rounds().iter().map(|round| self.outline(round, &held));
        let files = self.files(home).await.unwrap_or_default();
        let last = entry.last().ok().filter(|_| entry.is_live() && state.ending().is_none());
        let since = last.and_then(|last| last.at().elapsed().ok()).unwrap_or_default();
        let parent = timeline.parent().map(|run| json!({ "run": run, "round": digest.forked_at }));
        let reply = markdown::render(view["reply"].as_str().unwrap_or_default());
        for (key, value) in [
            ("position", state.position().into()),
            ("snapshot", json!(state.snapshot())),
            ("timeline", outlines.collect()),
            ("spend", digest.bars.spend()),
            ("limits", budgets::limits(state.budget())),
            ("spent_limit", budgets::spent_limit(state).into()),
            ("reply_html", reply.into()),
            ("more_files", files.len().saturating_sub(MAX_FILES).into()),
            ("files", files.into_iter().take(MAX_FILES).collect()),
            ("seconds_since_record", since.as_secs().into()),
            ("origin", json!(state.setup().branch().map(|branch| branch.origin()))),
            ("parent", parent.into()),
            ("restored_to", digest.restored_to.into()),
            ("replaced", json!(digest.replaced)),
            ("flaky_checks", json!(digest.flaky_checks)),
            ("rejections", json!(digest.rejections)),
            ("goal_rejection", json!(digest.goal_rejection)),
            ("warnings", self.warnings(home)?.into()),
            ("queued", self.queued(store, entry).await?),
        ] {
            view[key] = value;
        }
        view.as_object_mut().map(|view| view.remove("usage_by_round"));
        Ok(view)
    }

    /// One round, as the page's list of them shows it.
    fn outline(&self, round: &RoundSummary, held: &HashSet<u32>) -> Value {
        let number = round.number();
        let mut outline = json!({
            "round": number,
            "step": excerpt(round.step().map_or("", Step::instruction), MAX_STEP_BYTES),
            "verdict": round.step_verdict().map(Verdict::outcome),
            "goal": round.goal_verdict().map(Verdict::outcome),
            "repair": round.is_repair(),
            "rollback": round.has_rollback(),
            "try": round.scored().map(|it| {
                json!({ "round": it.round(), "score": it.score(), "outcome": it.outcome() })
            }),
            "verified": self.digest.bars.verified_in(number),
            "span": [round.records().start(), round.records().end()],
        });
        // Only where they hold, since a run may have thousands of rounds.
        for (mark, holds) in [
            ("discarded", round.step().is_some() && !held.contains(&number)),
            ("flaky", self.digest.flaky_rounds.contains(&number)),
            ("goal_after_rollback", self.digest.judged_after_rollback.contains(&number)),
            ("job", round.step().is_some_and(|step| step.job().is_some())),
        ] {
            if holds {
                outline[mark] = true.into();
            }
        }
        outline
    }

    fn warnings(&self, home: &Home) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for (run, _) in self.timeline.authors() {
            let mut own = home.warnings(run)?;
            own.retain(|warning| !all.contains(warning));
            all.extend(own);
        }
        Ok(all)
    }

    /// What the run has been sent, and has yet to act on.
    pub(super) async fn queued(
        &self,
        store: &impl ContextStore,
        entry: &RunEntry,
    ) -> Result<Value> {
        let state = self.timeline.state();
        let unread = store.inbox(entry.run(), state.mail_taken()).await?;
        let has_worker = entry.status().is_none() || state.handed_to().is_some();
        let halt = state.halting_after(&unread).filter(|_| has_worker && state.ending().is_none());
        let mut messages = Vec::new();
        for mail in unread {
            if let Mail::Message { text, .. } = mail {
                messages.push(text);
            }
        }
        Ok(json!({ "messages": messages, "halt": halt }))
    }

    /// The files that the run has made or changed.
    pub(super) async fn files(&self, home: &Home) -> Result<Vec<String>> {
        let Some(now) = self.timeline.state().snapshot() else { return Ok(Vec::new()) };
        let changes = home.snapshots()?.diff(self.timeline.after(0)?, now).await?;
        let files = changes.iter().filter(|it| !it.is_folder() && it.kind() != ChangeKind::Deleted);
        Ok(files.filter_map(|change| Some(change.path().to_str()?.to_owned())).collect())
    }

    /// One round's records and transcripts.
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
        let mut calls = home.transcripts().read_round(&self.timeline, number)?;
        // The planner's last calls are for a round that has not begun.
        if rounds.len() == number as usize + 1 {
            calls.extend(home.transcripts().read_round(&self.timeline, number + 1)?);
        }
        let records = Value::from_iter(records.iter().map(views::logged));
        Ok(Some(json!({ "records": records, "calls": calls })))
    }

    /// Adds a round's changes, as one patch, to its `view`.
    pub(super) async fn add_patch(&self, home: &Home, number: u32, view: &mut Value) -> Result<()> {
        let Ok((from, to)) = self.timeline.work_of(number) else { return Ok(()) };
        let snapshots = home.snapshots()?;
        match tokio::try_join!(snapshots.diff(from, to), snapshots.patch(from, to, MAX_PATCH_BYTES))
        {
            Ok((changes, patch)) => {
                view["changes"] = as_json(&changes);
                view["patch"] = patch.into();
            }
            Err(error) => view["no_patch"] = with_flags(&error.to_string()).into(),
        }
        Ok(())
    }
}

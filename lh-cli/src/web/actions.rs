//! The routes that steer runs. Each takes effect, or fails and changes nothing.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use longhorizon::{ContextStore, Mailbox, Result, RunId, Runs, Status, runs};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::bench::{Bench, Shared};
use super::budgets;
use super::flags::{BUDGETS, argument, flags};
use super::refusal::{Answer, Refusal};

/// How often, and how long apart, a run that has just ended is asked whether it has let go.
const LETTING_GO: (u32, Duration) = (10, Duration::from_millis(100));

#[derive(Deserialize)]
pub(super) struct Resumption {
    message: Option<String>,
    #[serde(flatten)]
    budgets: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Words {
    text: String,
    /// The question that the person saw, so that an answer never reaches a later one.
    question: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Point {
    round: u32,
    into: Option<String>,
}

impl Bench {
    fn mailbox(&self, run: &RunId) -> Mailbox {
        Mailbox::new(self.store.clone(), run.clone())
    }

    async fn is_live(&self, run: &RunId) -> Result<bool> {
        Ok(self.store.entry(run).await?.is_live())
    }

    async fn awaits_worker(&self, run: &RunId) -> Result<bool> {
        runs::awaits_worker(&self.store, run).await
    }

    async fn running(&self, run: &RunId) -> Answer<Mailbox> {
        let idle = || Refusal(StatusCode::CONFLICT, format!("run {run} is not running"));
        let will_hear = self.is_live(run).await? || self.awaits_worker(run).await?;
        will_hear.then(|| self.mailbox(run)).ok_or_else(idle)
    }

    /// Whether some process has the run, and is not just letting go of it.
    async fn stays_live(&self, run: &RunId) -> Result<bool> {
        let (tries, pause) = LETTING_GO;
        for _ in 0..tries {
            let entry = self.store.entry(run).await?;
            if !entry.is_live() || entry.status().is_none() {
                return Ok(entry.is_live());
            }
            tokio::time::sleep(pause).await;
        }
        Ok(true)
    }

    /// Refuses an answer unless a question is open, is the one that was `seen`, and has none yet.
    async fn check_question(&self, run: &RunId, seen: Option<&str>) -> Answer<()> {
        let indexed = self.index.get(&self.store, run).await?;
        let state = indexed.timeline.state();
        if seen.is_some() && seen != state.question() {
            return Err(Refusal(StatusCode::CONFLICT, "that question is no longer open".into()));
        }
        Ok(self.mailbox(run).check_awaits_answer(state).await?)
    }
}

pub(super) async fn message(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Json(words): Json<Words>,
) -> Answer {
    bench.mailbox(&run).tell(words.text).await?;
    Ok(Json(json!({ "run": run, "running": bench.is_live(&run).await? })))
}

pub(super) async fn answer(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Json(words): Json<Words>,
) -> Answer {
    // Otherwise a yes from a second tab could reach a question that nobody has seen.
    let _turn = bench.answering.lock().await;
    let has_listener = bench.awaits_worker(&run).await? || bench.stays_live(&run).await?;
    bench.check_question(&run, words.question.as_deref()).await?;
    if has_listener {
        bench.mailbox(&run).answer(words.text).await?;
        return Ok(Json(json!({ "run": run })));
    }
    // A resume stores its message only once it has the run and the workspace.
    let message = format!("--message={}", argument(words.text)?);
    Ok(Json(bench.launcher.start(vec!["resume".into(), run.to_string(), message]).await?))
}

pub(super) async fn pause(State(bench): Shared, Path(run): Path<RunId>) -> Answer {
    bench.running(&run).await?.pause().await?;
    Ok(Json(json!({ "run": run })))
}

pub(super) async fn stop(State(bench): Shared, Path(run): Path<RunId>) -> Answer {
    let is_waiting = bench.store.entry(&run).await?.status() == Some(Status::Waiting);
    if is_waiting && !bench.stays_live(&run).await? {
        Runs::new(bench.store.clone()).cancel(&run).await?;
    } else {
        bench.running(&run).await?.stop().await?;
    }
    Ok(Json(json!({ "run": run })))
}

pub(super) async fn resume(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Json(how): Json<Resumption>,
) -> Answer {
    if bench.stays_live(&run).await? {
        return Err(Refusal(StatusCode::CONFLICT, format!("run {run} is running")));
    }
    let limits = flags(how.budgets, &BUDGETS)?;
    if bench.store.entry(&run).await?.status() == Some(Status::Exhausted) {
        let indexed = bench.index.get(&bench.store, &run).await?;
        if let Some(why) = budgets::why_too_low(indexed.timeline.state(), &limits) {
            return Err(Refusal(StatusCode::CONFLICT, why));
        }
    }
    let message = how.message.map(argument).transpose()?.map(|text| format!("--message={text}"));
    let own = ["resume".into(), run.to_string()].into_iter().chain(message);
    Ok(Json(bench.launcher.start(own.chain(limits).collect()).await?))
}

pub(super) async fn undo(State(bench): Shared, Path(run): Path<RunId>) -> Answer {
    bench.store.entry(&run).await?;
    Ok(Json(bench.launcher.finish(vec!["restore".into(), run.to_string(), "--undo".into()]).await?))
}

async fn travel(bench: &Bench, command: &str, run: &RunId, Point { round, into }: Point) -> Answer {
    bench.store.entry(run).await?;
    let into = into.map(argument).transpose()?;
    let into = into.map(|folder| format!("--into={}", bench.locate(&folder).display()));
    let own = [command.into(), run.to_string(), format!("--round={round}")];
    Ok(Json(bench.launcher.finish(own.into_iter().chain(into).collect()).await?))
}

pub(super) async fn restore(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Json(point): Json<Point>,
) -> Answer {
    travel(&bench, "restore", &run, point).await
}

pub(super) async fn fork(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Json(point): Json<Point>,
) -> Answer {
    travel(&bench, "fork", &run, point).await
}

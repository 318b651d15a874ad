//! The routes that start and steer runs.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use longhorizon::{ContextStore, Error, Mailbox, Result, RunId, Status, runs};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::bench::{Bench, Shared};
use super::refusal::{Answer, Refusal};

/// The fields that become flags of the same name.
const BUDGETS: [&str; 4] = ["max_rounds", "max_time", "max_tokens", "max_cost"];
const SETTINGS: [&str; 9] = [
    "check", "protect", "preset", "agent", "planner", "executor", "auditor", "base_url", "writable",
];

#[derive(Deserialize)]
pub(super) struct NewRun {
    goal: String,
    folder: Option<String>,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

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

/// Each is one argument, `--name=value`, so that no value can pass for a flag.
fn flags(fields: Map<String, Value>, known: &[&str]) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    for (name, value) in fields {
        if !known.contains(&name.as_str()) {
            let known = known.join(", ");
            return Err(Error::invalid(format!("there is no field `{name}`: use one of {known}")));
        }
        for value in if let Value::Array(values) = value { values } else { vec![value] } {
            let value = match value {
                Value::String(text) => argument(text)?,
                Value::Number(number) => number.to_string(),
                Value::Null => continue,
                _ => return Err(Error::invalid(format!("`{name}` must be text or a number"))),
            };
            flags.push(format!("--{}={value}", name.replace('_', "-")));
        }
    }
    Ok(flags)
}

fn argument(text: String) -> Result<String> {
    if text.len() >= 100_000 || text.contains('\0') {
        return Err(Error::invalid("a field is over 100 kB, or holds a NUL"));
    }
    Ok(text)
}

pub(super) async fn start(State(bench): Shared, Json(new): Json<NewRun>) -> Answer {
    let file = tempfile::NamedTempFile::new().map_err(Error::from)?;
    std::fs::write(&file, new.goal).map_err(Error::from)?;
    let folder = bench.locate(&argument(new.folder.unwrap_or_default())?);
    let own =
        ["run".into(), format!("@{}", file.path().display()), format!("-C{}", folder.display())];
    let flags = flags(new.settings, &[&SETTINGS[..], &BUDGETS].concat())?;
    Ok(Json(bench.launcher.start(own.into_iter().chain(flags).collect()).await?))
}

impl Bench {
    fn locate(&self, folder: &str) -> std::path::PathBuf {
        let in_home =
            folder.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        in_home.unwrap_or_else(|| self.folder.join(folder))
    }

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
    let indexed = bench.index.get(&bench.store, &run).await?;
    if words.question.is_some_and(|seen| Some(&*seen) != indexed.timeline.state().question()) {
        return Err(Refusal(StatusCode::CONFLICT, "that question is no longer open".into()));
    }
    bench.mailbox(&run).answer(words.text).await?;
    drop(indexed);
    // A run that waits at a terminal takes the answer itself. Any other is just letting go.
    for _ in 0..10 {
        if bench.awaits_worker(&run).await? {
            break;
        }
        if !bench.is_live(&run).await? {
            return Ok(Json(bench.launcher.start(vec!["resume".into(), run.to_string()]).await?));
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    Ok(Json(json!({ "run": run })))
}

pub(super) async fn pause(State(bench): Shared, Path(run): Path<RunId>) -> Answer {
    bench.running(&run).await?.pause().await?;
    Ok(Json(json!({ "run": run })))
}

pub(super) async fn stop(State(bench): Shared, Path(run): Path<RunId>) -> Answer {
    bench.running(&run).await?.stop().await?;
    Ok(Json(json!({ "run": run })))
}

pub(super) async fn resume(
    State(bench): Shared,
    Path(run): Path<RunId>,
    Json(how): Json<Resumption>,
) -> Answer {
    if bench.is_live(&run).await? {
        return Err(Refusal(StatusCode::CONFLICT, format!("run {run} is running")));
    }
    if bench.store.entry(&run).await?.status() == Some(Status::Exhausted) && how.budgets.is_empty()
    {
        return Err(Refusal(StatusCode::CONFLICT, "the budget is spent: give a higher one".into()));
    }
    let message = how.message.map(argument).transpose()?.map(|text| format!("--message={text}"));
    let own = ["resume".into(), run.to_string()].into_iter().chain(message);
    Ok(Json(bench.launcher.start(own.chain(flags(how.budgets, &BUDGETS)?).collect()).await?))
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

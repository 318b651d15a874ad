//! Runs as JSON: what `--json` prints.

use std::time::SystemTime;

use longhorizon::{
    Awaited, ContextStore, Event, Record, Report, Result, RunEntry, RunId, State, Status, excerpt,
};
use serde_json::{Value, json};

use super::advice::{UNPROTECT, with_flags};

const MAX_LISTED_GOAL_BYTES: usize = 400;
const PAGE_RECORDS: usize = 1024;

fn time(at: SystemTime) -> String {
    humantime::format_rfc3339_seconds(at).to_string()
}

pub(crate) fn status(entry: &RunEntry) -> String {
    entry.status().map_or("running".to_owned(), |status| status.to_string())
}

/// Why a run ended, with `lh`'s flags if an error ended it. Other endings quote people and agents,
/// whose words stay as they are.
pub(crate) fn reason(status: Status, reason: &str) -> String {
    match status {
        Status::Failed => with_flags(reason),
        Status::Waiting => reason.replace(UNPROTECT.0, UNPROTECT.1),
        _ => reason.to_owned(),
    }
}

/// An event in words, with `lh`'s flags if it is an error.
pub(crate) fn describe(event: &Event) -> Option<String> {
    let text = event.describe()?;
    Some(match event {
        Event::Faulted { .. } | Event::Broke { .. } | Event::Executed { claim: Err(_), .. } => {
            with_flags(&text)
        }
        Event::Ended { status, .. } => reason(*status, &text),
        _ => text,
    })
}

/// What a run is waiting for, on one line.
pub(crate) fn awaiting(entry: &RunEntry, awaited: &Awaited) -> String {
    let verb = if entry.status().is_none() { "Waiting" } else { "Was waiting" };
    format!("{verb} for {awaited}").replace(['\n', '\t'], " ")
}

fn awaited(awaited: &Awaited) -> Value {
    let wait = awaited.wait();
    json!({
        "reason": wait.reason(),
        "command": wait.command(),
        "event": wait.event(),
        "job": wait.job(),
        "since": time(awaited.since()),
        "until": time(awaited.since() + wait.limit()),
    })
}

/// How a run ended.
pub(crate) fn report(report: &Report) -> Result<Value> {
    let mut view = serde_json::to_value(report)?;
    view["reason"] = reason(report.status(), report.reason()).into();
    Ok(view)
}

/// A run in a listing, which reads only its first and last records.
pub(crate) fn listed(entry: &RunEntry) -> Value {
    let setup = entry.setup().ok();
    json!({
        "run": entry.run(),
        "status": status(entry),
        "goal": setup.map(|setup| excerpt(setup.goal().text(), MAX_LISTED_GOAL_BYTES)),
        "folder": setup.and_then(|setup| setup.folder()),
        "branch": setup.and_then(|setup| setup.branch()).map(|branch| branch.name()),
        "started": entry.first().ok().map(|record| time(record.at())),
        "updated": entry.last().ok().map(|record| time(record.at())),
        "rounds": entry.last().ok().map(Record::round),
        "awaiting": entry.awaited().map(awaited),
        "error": entry.last().err().map(|error| error.to_string()),
    })
}

/// The [`summary`], with the facts.
pub(crate) fn shown(entry: &RunEntry, state: &State) -> Result<Value> {
    let mut view = summary(entry, state)?;
    let fact = |fact: &longhorizon::Fact| json!({ "round": fact.round(), "step": fact.step(), "evidence": fact.evidence(), "stale": fact.is_stale() });
    view["facts"] = state.facts().iter().map(fact).collect();
    Ok(view)
}

/// The report, with the true status, the goal and each requirement's evidence.
pub(crate) fn summary(entry: &RunEntry, state: &State) -> Result<Value> {
    let mut view = report(&Report::new(state))?;
    for (key, value) in [
        ("status", status(entry).into()),
        ("live", entry.is_live().into()),
        ("goal", state.goal().text().into()),
        ("folder", json!(state.setup().folder())),
        ("started", json!(entry.first().ok().map(|record| time(record.at())))),
        ("budget", state.budget().to_string().into()),
        ("question", state.question().into()),
        ("question_topic", json!(state.question_topic())),
        ("awaiting", state.awaited().map(awaited).into()),
        ("requirements", json!(state.standings())),
        ("concerns", json!(state.concerns())),
        ("services", json!(state.declared_services())),
    ] {
        view[key] = value;
    }
    Ok(view)
}

/// A ledger's record, with its words.
pub(crate) fn logged(record: &Record) -> Value {
    let mut view = json!({
        "position": record.position(),
        "time": time(record.at()),
        "round": record.round(),
        "text": describe(record.event()),
        "event": record.event(),
    });
    if let Some(rulings) = record.rulings() {
        view["rulings"] = rulings;
    }
    view
}

/// The next records from `position`, which it moves on. None are left when it gives none.
pub(crate) async fn page(
    store: &impl ContextStore,
    run: &RunId,
    position: &mut u64,
) -> Result<Vec<Record>> {
    let records = store.read(run, *position, PAGE_RECORDS).await?;
    *position += records.len() as u64;
    Ok(records)
}

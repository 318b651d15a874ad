//! Reads what a run's job has printed.

use crate::{ContextStore, Error, ErrorKind, Event, Home, Result, RoundSummary, RunId, Timeline};

/// The log of the job of `round` or, with none, of the run's latest job. The job may be running.
///
/// It is the first 16 MiB, from the call's transcript. Where that is not on this machine, or the job
/// printed more, the end of the log follows from the store.
///
/// # Errors
/// `NotFound` if there is no such job.
pub async fn job_log(home: &Home, run: &RunId, round: Option<u32>) -> Result<String> {
    let store = home.store().await?;
    let timeline = Timeline::load(&store, run).await?;
    let is_wanted = |it: &&RoundSummary| {
        it.step().is_some_and(|step| step.job().is_some())
            && round.is_none_or(|round| round == it.number())
    };
    let Some(summary) = timeline.rounds().iter().rfind(is_wanted) else {
        let which = round.map(|round| format!(" in round {round}")).unwrap_or_default();
        return Err(Error::new(ErrorKind::NotFound, format!("run {run} has run no job{which}")));
    };

    let mut log = String::new();
    for call in home.transcripts().read_round(&timeline, summary.number())? {
        if call.first().is_some_and(|first| first["role"] == "job") {
            let texts = call.iter().filter(|entry| entry["kind"] == "text");
            log.extend(texts.filter_map(|entry| entry["text"].as_str()));
        }
    }
    let log = crate::without_colour(&log).into_owned();
    let end = stored_end(&store, run, summary).await?;
    // The first line of a long log's end says how much came before it.
    let proper = end.split_once('\n').map_or(&*end, |(_, rest)| rest);
    if log.ends_with(proper) && (log.len() >= end.len() || end.is_empty()) {
        return Ok(log);
    }
    Ok(if log.is_empty() { end } else { format!("{log}\n{end}") })
}

async fn stored_end(
    store: &impl ContextStore,
    run: &RunId,
    round: &RoundSummary,
) -> Result<String> {
    let (first, last) = round.records().into_inner();
    let count = usize::try_from(last - first + 1).unwrap_or(usize::MAX);
    for record in store.read(run, first, count).await? {
        let Event::Executed { trace, .. } = record.event() else { continue };
        return Ok(match trace.blob() {
            Some(blob) => String::from_utf8_lossy(&store.blob(blob).await?).into_owned(),
            None => trace.to_string(),
        });
    }
    Ok(String::new())
}

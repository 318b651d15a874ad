//! `lh runs`, `lh show` and `lh log`.

use std::time::Duration;

use clap::Args;
use longhorizon::{ContextStore, Event, Home, Outcome, Record, Result, RunEntry, State, excerpt};
use serde_json::Value;

use crate::args::WhichRun;
use crate::progress::indented;
use crate::terminal::{self, Tone, clock};
use crate::{runs, views};

const POLL: Duration = Duration::from_millis(200);
const MAX_GOAL_LETTERS: usize = 60;
const MAX_TEXT_BYTES: usize = 600;

#[derive(Args)]
pub(crate) struct RunsArgs {
    /// Only the runs in this folder
    #[arg(short = 'C', value_name = "DIR")]
    folder: Option<std::path::PathBuf>,
    /// Print one array
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub(crate) struct ShowArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Print one object
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub(crate) struct LogArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Keep printing until the run ends
    #[arg(long, short)]
    follow: bool,
    /// Print every record, as one object a line
    #[arg(long)]
    json: bool,
}

pub(crate) async fn runs(args: RunsArgs, home: &Home) -> Result<u8> {
    let mut entries = home.store().await?.list().await?;
    if let Some(folder) = &args.folder {
        let folder = runs::resolved(folder)?;
        entries.retain(|it| runs::setup(it).is_some_and(|setup| setup.folder() == Some(&folder)));
    }
    entries.reverse();
    if args.json {
        return terminal::result(&Value::from_iter(entries.iter().map(views::listed)).to_string())
            .map(|()| 0);
    }
    if entries.is_empty() {
        terminal::note("There are no runs. Start one with `lh run`.");
    }
    for entry in &entries {
        let view = views::listed(entry);
        let text = |key: &str| view[key].as_str().unwrap_or_default();
        let about = format!("{}{}", text("goal"), text("error")).replace(['\n', '\t'], " ");
        let about: String = about.chars().take(MAX_GOAL_LETTERS).collect();
        let line = format!(
            "{}  {:11}  {}  {}  {about}",
            entry.run(),
            text("status"),
            text("updated"),
            text("folder")
        );
        terminal::line(entry.status().map(Tone::of_status), &line)?;
    }
    Ok(0)
}

pub(crate) async fn show(args: ShowArgs, home: &Home) -> Result<u8> {
    let store = home.store().await?;
    let run = runs::find(&store, &args.which).await?;
    let (entry, state) = (store.entry(&run).await?, State::load(&store, &run).await?);
    if args.json {
        return terminal::result(&views::shown(&entry, &state)?.to_string()).map(|()| 0);
    }
    for (tone, line) in overview(&entry, &state, MAX_TEXT_BYTES) {
        terminal::line(tone, &line)?;
    }
    Ok(0)
}

/// A run in Markdown, with each text cut to `max_bytes`.
pub(crate) fn overview(
    entry: &RunEntry,
    state: &State,
    max_bytes: usize,
) -> Vec<(Option<Tone>, String)> {
    let short = |text: &str| excerpt(text.trim(), max_bytes).into_owned();
    let heading = |title: &str| (Some(Tone::Heading), format!("\n## {title}\n\n"));
    let title = format!("# Run {}: {}", entry.run(), runs::status(entry));
    let mut lines = vec![(entry.status().map(Tone::of_status), title)];
    lines.extend(state.ending().map(|(_, reason)| (None, format!("\n{reason}"))));
    lines.extend([heading("Goal"), (None, short(state.goal().text())), heading("Requirements")]);
    for standing in state.standings() {
        let mark = if standing.outcome() == Some(Outcome::Pass) { 'x' } else { ' ' };
        let number = standing.number().map(|number| format!("R{number}: ")).unwrap_or_default();
        let text = short(standing.text()).replace('\n', " ");
        lines
            .push((standing.outcome().map(Tone::of_outcome), format!("- [{mark}] {number}{text}")));
        let evidence = standing.outcome().map(|it| format!("{it}: {}", short(standing.evidence())));
        lines.push((None, indented(evidence.unwrap_or("not verified".into()))));
    }
    let facts = state.facts();
    lines.extend((!facts.is_empty()).then(|| heading("Facts")));
    lines.extend(facts.iter().map(|fact| (None, format!("- {fact}").replace('\n', "\n    "))));
    let (rounds, time) = (state.rounds(), clock(state.elapsed()));
    let spent =
        format!("- {rounds} rounds, {time}, {}. The budget: {}", state.usage(), state.budget());
    lines.extend([heading("Spend"), (None, spent)]);
    lines.extend(state.usage_by_role().map(|(role, usage)| (None, format!("- {role}: {usage}"))));
    if state.ending().is_some() {
        lines.extend([heading("Reply"), (None, state.reply())]);
    }
    lines
}

pub(crate) async fn log(args: LogArgs, home: &Home) -> Result<u8> {
    let store = home.store().await?;
    let (run, mut position) = (runs::find(&store, &args.which).await?, 0);
    // Asked before each read, so that the last records of a run that then ends are not missed.
    let mut is_live = args.follow;
    loop {
        let records = views::page(&store, &run, &mut position).await?;
        for record in &records {
            let line = match args.json {
                true => Some((None, views::logged(record).to_string())),
                false => entry_of(record),
            };
            if let Some((tone, line)) = line
                && !terminal::line(tone, &line)?
            {
                return Ok(0);
            }
        }
        if records.is_empty() {
            if !is_live {
                return Ok(0);
            }
            tokio::time::sleep(POLL).await;
            is_live = store.entry(&run).await?.is_live();
        }
    }
}

pub(crate) fn entry_of(record: &Record) -> Option<(Option<Tone>, String)> {
    let tone = match record.event() {
        Event::Judged { verdict, .. } => Some(Tone::of_outcome(verdict.outcome())),
        Event::Ended { status, .. } => Some(Tone::of_status(*status)),
        _ => None,
    };
    let text = record.event().describe()?.trim_end().replace('\n', "\n    ");
    Some((tone, format!("[{}] round {}: {text}", clock(record.elapsed()), record.round())))
}

//! A run and its records as text.

use longhorizon::{Event, Outcome, Record, RunEntry, State, excerpt};

use super::changes::with_recovery;
use super::terminal::{Tone, clock, indented};
use super::views;

/// A run in Markdown, with each text cut to `max_bytes`.
pub(crate) fn overview(
    entry: &RunEntry,
    state: &State,
    max_bytes: usize,
) -> Vec<(Option<Tone>, String)> {
    let short = |text: &str| excerpt(text.trim(), max_bytes).into_owned();
    let heading = |title: &str| (Some(Tone::Heading), format!("\n## {title}\n\n"));
    let title = format!("# Run {}: {}", entry.run(), views::status(entry));
    let mut lines = vec![(entry.status().map(Tone::of_status), title)];
    if let Some((status, reason)) = state.ending() {
        lines.push((None, format!("\n{}", views::reason(status, reason))));
    }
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
    let caveats = state.caveats();
    if !caveats.is_empty() {
        lines.push(heading("Needs a look"));
    }
    for (tone, text) in with_recovery(entry.run(), &caveats) {
        lines.push((Some(tone), format!("- {text}")));
    }
    let facts = state.facts();
    if !facts.is_empty() {
        lines.push(heading("Facts"));
    }
    lines.extend(facts.iter().map(|fact| (None, format!("- {fact}").replace('\n', "\n    "))));
    let rounds = state.rounds();
    let time = clock(state.elapsed());
    let plural = if rounds == 1 { "" } else { "s" };
    let spent = format!(
        "- {rounds} round{plural}, {time}, {}. The budget: {}",
        state.usage(),
        state.budget()
    );
    lines.extend([heading("Spend"), (None, spent)]);
    lines.extend(state.usage_by_role().map(|(role, usage)| (None, format!("- {role}: {usage}"))));
    if state.ending().is_some() {
        lines.extend([heading("Reply"), (None, state.reply())]);
    }
    lines
}

pub(crate) fn log_line(record: &Record) -> Option<(Option<Tone>, String)> {
    let tone = match record.event() {
        Event::Judged { verdict, .. } => Some(Tone::of_outcome(verdict.outcome())),
        Event::Ended { status, .. } => Some(Tone::of_status(*status)),
        _ => None,
    };
    let text = views::describe(record.event())?.trim_end().replace('\n', "\n    ");
    Some((tone, format!("[{}] round {}: {text}", clock(record.elapsed()), record.round())))
}

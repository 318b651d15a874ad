//! A run and its records as text.

use longhorizon::{Basis, Event, Outcome, Record, RunEntry, Standing, State, excerpt};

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
    let (done, not_done): (Vec<_>, Vec<_>) =
        state.standings().into_iter().partition(|it| it.outcome() == Some(Outcome::Pass));
    for (title, standings) in [("Done", done), ("Not done", not_done)] {
        if !standings.is_empty() {
            lines.push(heading(title));
        }
        for standing in standings {
            let mark = if standing.outcome() == Some(Outcome::Pass) { 'x' } else { ' ' };
            let number = standing.number().map(|number| format!("R{number}: ")).unwrap_or_default();
            let text = short(standing.text()).replace('\n', " ");
            let tone = standing.outcome().map(Tone::of_outcome);
            lines.push((tone, format!("- [{mark}] {number}{text}")));
            lines.push((None, indented(evidence_of(&standing, max_bytes))));
        }
    }
    let concerns = state.concerns();
    let caveats = state.caveats();
    if !(concerns.is_empty() && caveats.is_empty()) {
        lines.push(heading("Needs a look"));
    }
    for (tone, text) in with_recovery(entry.run(), &caveats) {
        lines.push((Some(tone), format!("- {text}")));
    }
    for concern in concerns {
        lines.push((None, format!("- {}", short(&concern.to_string()).replace('\n', " "))));
    }
    lines.extend([heading("Goal"), (None, short(state.goal().text()))]);
    if let Some(evidence) = state.goal_evidence() {
        lines.extend([
            heading("Verdict on the goal"),
            (None, indented(format!("pass: {}", short(evidence)))),
        ]);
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

/// What a requirement's outcome rests on.
fn evidence_of(standing: &Standing, max_bytes: usize) -> String {
    let Some(outcome) = standing.outcome() else { return "not verified".to_owned() };
    // That verdict's words may be about some other requirement, so they are shown once, by themselves.
    if standing.basis() == Some(Basis::Goal) && standing.number().is_some() {
        return "covered only by the verdict on the whole goal".to_owned();
    }
    // An auditor's words tell a reader more than the output of a check that passed.
    if let (Some(evidence), Some(round)) = (standing.audit_evidence(), standing.round()) {
        let evidence = excerpt(evidence.trim(), max_bytes);
        return format!("{outcome}: {evidence} (audited in round {round}; its check passes)");
    }
    let evidence = excerpt(standing.evidence().trim(), max_bytes);
    match (standing.round(), standing.basis()) {
        (Some(round), _) => format!("{outcome}: {evidence} (audited in round {round})"),
        (None, Some(Basis::Check)) if standing.number().is_some() => {
            format!("{outcome}: {evidence} (by a check)")
        }
        _ => format!("{outcome}: {evidence}"),
    }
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

//! A run and its records as text.

use std::path::PathBuf;

use longhorizon::{
    Basis, Event, Outcome, Record, Result, RunEntry, RunId, Standing, State, TaskStanding,
    TaskStatus, excerpt,
};

use super::changes::{how_to_recover, with_recovery};
use super::terminal::{Tone, clock, indented};
use super::views;

const MAX_PATHS: usize = 10;

/// A run in Markdown, with each text cut to `max_bytes`. `of_head` is what [`about_head`] gave.
pub(crate) fn overview(
    entry: &RunEntry,
    state: &State,
    of_head: Option<String>,
    max_bytes: usize,
) -> Vec<(Option<Tone>, String)> {
    let short = |text: &str| excerpt(text.trim(), max_bytes).into_owned();
    let heading = |title: &str| (Some(Tone::Heading), format!("\n## {title}\n\n"));
    let title = format!("# Run {}: {}", entry.run(), views::status(entry));
    let mut lines = vec![(entry.status().map(Tone::of_status), title)];
    if let Some((status, reason)) = state.ending() {
        lines.push((None, format!("\n{}", views::reason(status, reason))));
    }
    if let Some(awaited) = state.awaited() {
        lines.push((Some(Tone::Open), format!("\n{}", views::awaiting(entry, awaited))));
    }
    if let (Some(objective), Some(score)) = (state.goal().objective(), state.score()) {
        lines.push((None, format!("\nThe run is to {objective}. The best: {score}")));
    }
    if let (Some(branch), Some(commit)) = (state.setup().branch(), state.commit()) {
        let count = state.commits_made().count();
        let plural = if count == 1 { "" } else { "s" };
        lines.push((
            None,
            format!("\nBranch {}: {count} commit{plural}, up to {commit}", branch.name()),
        ));
    }
    let tasks = state.tasks();
    if !tasks.is_empty() {
        lines.push(heading("Tasks"));
    }
    for task in &tasks {
        lines.extend(task_lines(entry.run(), task, max_bytes));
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
    if !(concerns.is_empty() && caveats.is_empty() && of_head.is_none()) {
        lines.push(heading("Needs a look"));
    }
    lines.extend(of_head.map(|text| (Some(Tone::Open), format!("- {text}"))));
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

/// A task with its status, its evidence, and the way to get back its work if that was set aside.
pub(crate) fn task_lines(
    run: &RunId,
    task: &TaskStanding,
    max_bytes: usize,
) -> Vec<(Option<Tone>, String)> {
    let (mark, tone) = match task.status() {
        TaskStatus::Done => ('x', Some(Tone::Good)),
        TaskStatus::Failed => (' ', Some(Tone::Bad)),
        TaskStatus::Open => (' ', None),
        _ => (' ', Some(Tone::Open)),
    };
    let mut lines = vec![(tone, format!("- [{mark}] {}: {}", task.status(), task.name()))];
    if !task.evidence().is_empty() {
        lines.push((None, indented(excerpt(task.evidence(), max_bytes))));
    }
    lines.extend(task.snapshot().map(|saved| (None, indented(how_to_recover(run, saved)))));
    lines
}

/// Says so if git's HEAD is not what a run in place has verified, given the paths that `differ`.
pub(crate) fn about_head(run: &RunId, differ: &Result<Vec<PathBuf>>) -> Option<String> {
    let paths = match differ {
        Ok(paths) if paths.is_empty() => return None,
        Ok(paths) => paths,
        Err(error) => {
            return Some(format!(
                "Git's HEAD could not be compared with what was verified: {error}"
            ));
        }
    };
    let shown: Vec<_> = paths.iter().take(MAX_PATHS).map(|path| path.to_string_lossy()).collect();
    let more = match paths.len() - shown.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    Some(format!(
        "Git's HEAD differs from what was verified, in {}{more}\n  To commit what was verified: lh export {run} --branch NAME",
        shown.join(", ")
    ))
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

//! What is said when a run has ended.

use longhorizon::{Report, Result, RunId, State, Status, Step, TaskStatus};

use super::terminal::{self, Tone, note, note_in};
use super::{changes, exit, overview, views};

const MAX_TASK_BYTES: usize = 300;

/// Prints the reply or the report, and gives the exit code.
pub(crate) fn show_reply(report: &Report, json: bool) -> Result<u8> {
    let shown = if json { views::report(report)?.to_string() } else { report.reply().to_owned() };
    terminal::result(&shown)?;
    Ok(exit::for_status(report.status()))
}

/// Prints the id of a run that goes on without this process.
pub(crate) fn show_id(run: &RunId, json: bool) -> Result<()> {
    terminal::result(&if json {
        serde_json::json!({ "run": run }).to_string()
    } else {
        run.to_string()
    })
}

/// As [`show_reply`], for a run that has paused to show its plan.
pub(crate) fn show_plan(state: &State, report: &Report, json: bool) -> Result<u8> {
    let requirements = state.contract().requirements();
    let steps: Vec<&Step> = state.planned_steps().collect();
    terminal::result(&if json {
        let mut shown = views::report(report)?;
        shown["contract"] = serde_json::to_value(requirements)?;
        shown["plan"] = serde_json::to_value(steps)?;
        shown.to_string()
    } else {
        let contract = requirements.iter().map(|it| format!("R{}: {it}\n", it.number()));
        let checks = state.goal().checks().iter().map(|check| format!("Check: `{check}`\n"));
        let plan: String =
            (1..).zip(steps).map(|(number, it)| format!("{number}. {it}\n")).collect();
        format!("# Contract\n\n{}\n# Plan\n\n{plan}", contract.chain(checks).collect::<String>())
    })?;
    Ok(exit::for_status(report.status()))
}

/// Says how the run ended, and how to go on. `flags` are those that a resume needs again.
pub(crate) fn conclude(report: &Report, flags: &str) {
    let run = format!("{}{flags}", report.run());
    let rounds = report.rounds();
    note_in(
        Tone::of_status(report.status()),
        format_args!("{}: {}", report.status(), views::reason(report.status(), report.reason())),
    );
    note(format_args!("{rounds} round{}, {}", if rounds == 1 { "" } else { "s" }, report.usage()));
    if !report.time_saved().is_zero() || report.discarded_usage().calls() > 0 {
        let saved = terminal::clock(report.time_saved());
        let discarded = report.discarded_usage();
        note(format_args!("Branches saved {saved}. Discarded work took {discarded}"));
    }
    if let Some(score) = report.score() {
        note(format_args!("Best score: {score}"));
    }
    if let (Some(branch), Some(commit)) = (report.branch(), report.commit()) {
        note(format_args!("Branch {branch}, commit {commit}"));
    }
    let mut has_failed_task = false;
    for task in report
        .tasks()
        .iter()
        .filter(|it| !matches!(it.status(), TaskStatus::Done | TaskStatus::Open))
    {
        has_failed_task |= task.status() == TaskStatus::Failed;
        for (tone, text) in overview::task_lines(report.run(), task, MAX_TASK_BYTES) {
            note_in(tone.unwrap_or(Tone::Open), text);
        }
    }
    for (tone, text) in changes::with_recovery(report.run(), report.caveats()) {
        note_in(tone, text);
    }
    match report.status() {
        Status::Complete | Status::Unverified => {}
        Status::Waiting => note(format_args!("Answer with: lh resume {run} --message TEXT")),
        Status::Exhausted => {
            note(format_args!("Go on with a higher limit: lh resume {run} --max-… (see --help)"))
        }
        Status::Blocked if has_failed_task => note(format_args!(
            "Try the failed tasks again with: lh resume {run} [--message ADVICE]"
        )),
        Status::Blocked | Status::Stalled => {
            note(format_args!("Go on with advice: lh resume {run} --message TEXT"))
        }
        _ => note(format_args!("Go on with: lh resume {run}")),
    }
}

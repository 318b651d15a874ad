//! Changed files, and what a restore or a move did to them.

use std::path::Path;

use longhorizon::{
    Caveat, CaveatKind, Change, Event, LeftOut, Restoration, Result, RunId, SnapshotId, State,
};
use serde_json::{Value, json};

use super::terminal::{self, Tone, note};

const SHORT_ID_BYTES: usize = 12;

pub(crate) fn as_lines(changes: &[Change]) -> String {
    changes.iter().map(Change::to_string).collect::<Vec<_>>().join("\n")
}

pub(crate) fn as_json(changes: &[Change]) -> Value {
    changes
        .iter()
        .map(|change| json!({ "path": change.path().to_string_lossy(), "kind": change.kind() }))
        .collect()
}

/// Guarantee 6: every restore says how to get back what it replaced.
pub(crate) fn how_to_recover(run: &RunId, saved: &SnapshotId) -> String {
    let short = saved.as_str().get(..SHORT_ID_BYTES).unwrap_or(saved.as_str());
    format!(
        "To get it back, with the run stopped: lh restore {run} --snapshot {short} [--path PATH]"
    )
}

/// Each caveat, with the way to get back what it is about.
pub(crate) fn with_recovery(run: &RunId, caveats: &[Caveat]) -> Vec<(Tone, String)> {
    let mut lines = Vec::new();
    for caveat in caveats {
        let mut text = caveat.to_string();
        if let Some(saved) = caveat.snapshot() {
            text = format!("{text}\n  {}", how_to_recover(run, saved));
        }
        lines.push((if caveat.kind() == CaveatKind::Lost { Tone::Bad } else { Tone::Open }, text));
    }
    // Unheld changes come last, and one line serves them all.
    if let Some((_, text)) = lines.last_mut()
        && caveats.iter().any(Caveat::has_copy)
    {
        *text += &format!(
            "\n  To get a small ignored file back as it was: lh restore {run} --round 0 --path PATH"
        );
    }
    lines
}

/// Prints the result of a restore or a fork: one object, or else `plain`.
pub(crate) fn show_restored(restored: &Restoration, json: bool, plain: &str) -> Result<()> {
    if !restored.kept().is_empty() {
        note(format_args!("Left as they were: {}", LeftOut::list(restored.kept())));
    }
    if !restored.unheld().is_empty() {
        note(restored.unheld());
    }
    if !json {
        let mut plain = plain.to_owned();
        if plain.is_empty() {
            plain = as_lines(restored.unheld().changes().first());
        }
        return terminal::result(if plain.is_empty() { "No files changed." } else { &plain });
    }
    let view = json!({
        "run": restored.run(),
        "saved": restored.saved(),
        "changes": as_json(restored.changes()),
        "kept": restored.kept(),
        "unheld": {
            "changes": as_json(restored.unheld().changes().first()),
            "kept": restored.unheld().kept(),
            "set_aside_in": restored.unheld().set_aside_in().map(Path::to_string_lossy),
        },
    });
    terminal::result(&view.to_string())
}

/// Says where a restore or a fork has left the run's git branch, if it has one.
pub(crate) fn show_branch(state: &State) {
    let (Some(branch), Some(commit)) = (state.setup().branch(), state.commit()) else { return };
    if state.is_on_branch() {
        note(format_args!("The branch {} is at {commit}.", branch.name()));
    }
    for caveat in state.caveats().iter().filter(|it| it.kind() == CaveatKind::NotOnBranch) {
        note(caveat);
    }
}

/// Says what taking a run back from a fleet changed.
pub(crate) fn show_retrieved(run: &RunId, moved: &Event) {
    if let Some(text) = moved.describe() {
        note(text);
    }
    if let Event::Moved { saved: Some(saved), replaced_edits, .. } = moved
        && !replaced_edits.is_empty()
    {
        note(how_to_recover(run, saved));
    }
}

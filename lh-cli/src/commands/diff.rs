//! `lh diff`.

use clap::Args;
use longhorizon::{Home, Result};
use serde_json::json;

use crate::options::WhichRun;
use crate::output::changes::{as_json, as_lines};
use crate::output::terminal::{self, note};

const MAX_PATCH_BYTES: usize = 64 << 20;

#[derive(Args)]
pub(crate) struct DiffArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Only this round's work, even if it was rolled back
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to"])]
    round: Option<u32>,
    /// Compare from the end of this round [default: 0, the start]
    #[arg(long, value_name = "N")]
    from: Option<u32>,
    /// Compare up to the end of this round [default: the run's latest snapshot]
    #[arg(long, value_name = "N")]
    to: Option<u32>,
    /// List the paths without their content
    #[arg(long)]
    stat: bool,
    /// Print one object with the changes and the patch
    #[arg(long)]
    json: bool,
}

pub(crate) async fn diff(args: DiffArgs, home: &Home) -> Result<u8> {
    let timeline = args.which.timeline(home).await?;
    let start = timeline.after(args.from.unwrap_or(0))?;
    let (from, to) = match (args.round, args.to) {
        (Some(round), _) => timeline.work_of(round)?,
        (None, Some(round)) => (start, timeline.after(round)?),
        (None, None) => (start, timeline.state().snapshot().unwrap_or(start)),
    };
    if timeline.state().ending().is_none() {
        note("The run is under way or was killed, so what it has not yet seen is not shown.");
    }
    let snapshots = home.snapshots()?;
    let changes = snapshots.diff(from, to).await?;
    let patch =
        if args.stat { None } else { Some(snapshots.patch(from, to, MAX_PATCH_BYTES).await?) };
    if args.json {
        terminal::result(
            &json!({ "from": from, "to": to, "changes": as_json(&changes), "patch": patch })
                .to_string(),
        )?;
    } else if changes.is_empty() {
        note("No files changed.");
    } else {
        terminal::exact_result(
            &patch.filter(|patch| !patch.is_empty()).unwrap_or_else(|| as_lines(&changes)),
        )?;
    }
    Ok(0)
}

//! `lh bisect`.

use std::time::Duration;

use clap::Args;
use longhorizon::runs::{Bisect, BisectProgress, Bisection, Breakage};
use longhorizon::{Home, Milestone, Result, excerpt};
use serde_json::json;

use crate::options::WhichRun;
use crate::output::changes;
use crate::output::terminal::{self, note};

/// The check passes at the end, or never passed: no round broke it.
const NOTHING_BROKE: u8 = 3;
const MAX_OUTPUT_BYTES: usize = 2000;

#[derive(Args)]
pub(crate) struct BisectArgs {
    #[command(flatten)]
    which: WhichRun,
    /// The command that now fails. It runs in scratch copies, with the workspace's ignored files
    #[arg(long, value_name = "CMD")]
    check: String,
    /// Time for one run of the check [default: the run's own]
    #[arg(long, value_name = "TIME", value_parser = longhorizon::parse_duration)]
    check_timeout: Option<Duration>,
    /// Print one object, whose `round` is null if no round broke the check
    #[arg(long)]
    json: bool,
}

pub(crate) async fn bisect(args: BisectArgs, home: &Home) -> Result<u8> {
    let mut bisect = Bisect::new(args.check)?;
    if let Some(timeout) = args.check_timeout {
        bisect = bisect.with_timeout(timeout);
    }
    let run = args.which.find(&home.store().await?).await?;
    let why = match bisect.run(home, &run, show_progress).await? {
        Bisection::Broke(breakage) => {
            terminal::result(&describe(&breakage, args.json))?;
            return Ok(0);
        }
        Bisection::StillPasses => "The check passes on the run's latest snapshot.",
        _ => "The check passes on no snapshot of the run.",
    };
    if args.json {
        terminal::result(&json!({ "round": null, "reason": why }).to_string())?;
    } else {
        terminal::result(why)?;
    }
    Ok(NOTHING_BROKE)
}

fn show_progress(progress: BisectProgress<'_>) {
    match progress {
        BisectProgress::PlainCopies(why) => note(format_args!(
            "The copies have no .git and none of the folders above (no overlay: {why})."
        )),
        BisectProgress::Checked { milestone, output, .. } => {
            note(format_args!("{}: {} ({})", place(milestone), output.outcome(), output.exit()))
        }
        _ => {}
    }
}

fn describe(breakage: &Breakage, json: bool) -> String {
    let milestone = breakage.milestone();
    let output = breakage.output().to_string();
    if json {
        let view = json!({
            "round": milestone.round(),
            "by": if milestone.is_rounds_work() { "round" } else { "person" },
            "changes": changes::as_json(breakage.changes()),
            "output": output,
        });
        return view.to_string();
    }
    format!(
        "The check broke {}:\n{}\n\n{}",
        place(milestone),
        changes::as_lines(breakage.changes()),
        excerpt(&output, MAX_OUTPUT_BYTES)
    )
}

fn place(milestone: &Milestone) -> String {
    match (milestone.is_rounds_work(), milestone.round()) {
        (true, round) => format!("in round {round}"),
        (false, 0) => "before the first round".to_owned(),
        (false, round) => format!("with an edit or restore after round {round}"),
    }
}

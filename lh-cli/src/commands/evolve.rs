//! `lh evolve`.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use longhorizon::eval::{ResultFolders, Suite};
use longhorizon::evolve::{Adjustment, Candidate, Evolution, Version, Versions};
use longhorizon::{Detector, Home, Result};

use crate::options::batch::Batch;
use crate::options::config;
use crate::options::flags::Flags;
use crate::output::terminal::{self, note};

#[derive(Args)]
pub(crate) struct EvolveArgs {
    /// A folder of task folders. With none, the project's versions are listed
    suite: Option<PathBuf>,
    /// The project whose later runs a winner serves
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The share of runs that the winner serves or, with no suite, the latest version [default: 1]
    #[arg(long, value_name = "0..1")]
    share: Option<f64>,
    /// Take the latest version out of service
    #[arg(long, conflicts_with_all = ["suite", "share"])]
    rollback: bool,
    /// The most proposals to test [default: 3]
    #[arg(long, value_name = "N")]
    proposals: Option<usize>,
    /// How many times the current tokens and dollars a winner may take [default: 1.5]
    #[arg(long, value_name = "RATIO")]
    cost_limit: Option<f64>,
    /// How many times the current running time a winner may take [default: 2]
    #[arg(long, value_name = "RATIO")]
    time_limit: Option<f64>,
    #[command(flatten)]
    batch: Batch,
    /// Print a list of objects
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) async fn evolve(args: EvolveArgs, home: &Home) -> Result<u8> {
    let versions = Versions::of(home, &args.folder)?;
    let Some(suite) = &args.suite else { return manage(&args, &versions).await };
    let suite = Suite::read(suite)?;
    let layers = config::load_or_ask(args.flags.config.as_deref(), &args.folder, home)?;
    let detector = Detector::new();
    let settled = layers.settle(&detector, |settings| {
        // They are about the project's files, which the suite's tasks do not have.
        settings.check.clear();
        settings.protect.clear();
        args.flags.apply(settings)
    });
    let settled = settled.await?;
    settled.notices.iter().for_each(terminal::notify);
    let folder = args.batch.folder(&ResultFolders::of_evolutions(home, &suite))?;
    let mut evolution = Evolution::new(suite, settled.settings, folder);
    evolution.repeats = args.batch.repeats;
    evolution.parallel = args.batch.jobs.into();
    evolution.proposals = args.proposals.unwrap_or(evolution.proposals);
    evolution.cost_limit = args.cost_limit.unwrap_or(evolution.cost_limit);
    evolution.time_limit = args.time_limit.unwrap_or(evolution.time_limit);
    evolution.share = args.share.unwrap_or(evolution.share);
    let mut shown = HashSet::new();
    let candidates = evolution.run(&versions, |trial| {
        if shown.insert(trial.run.clone()) {
            note(format_args!("{} under {}: {}", trial.task, trial.arm, trial.grade()));
        }
    });
    let candidates = candidates.await?;
    let shown = if args.json {
        serde_json::to_string(&candidates)?
    } else if candidates.is_empty() {
        "Nothing was proposed, and nothing has changed.".to_owned()
    } else {
        candidates.iter().map(show_candidate).collect()
    };
    terminal::result(&shown)?;
    Ok(0)
}

async fn manage(args: &EvolveArgs, versions: &Versions) -> Result<u8> {
    if args.rollback {
        versions.roll_back()?;
    } else {
        if let Some(share) = args.share {
            versions.set_share(share)?;
        }
        versions.review().await?;
    }
    let versions = versions.list()?;
    let shown = if args.json {
        serde_json::to_string(&versions)?
    } else if versions.is_empty() {
        "This project has no evolved versions. `lh evolve SUITE` looks for one.".to_owned()
    } else {
        versions.iter().map(show_version).collect()
    };
    terminal::result(&shown)?;
    Ok(0)
}

fn show_change(change: &Adjustment) -> String {
    let fields = serde_json::to_value(change).unwrap_or_default();
    let set = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| format!("  {key} = {value}\n")).collect()
}

fn show_candidate(
    Candidate { reason, change, held_out, rejection, version, .. }: &Candidate,
) -> String {
    let fate = match version {
        Some(number) => format!("Promoted as version {number}"),
        None => format!("Rejected: {}", rejection.as_deref().unwrap_or_default()),
    };
    let held_out: String = held_out.iter().map(|it| format!("  Held out, {it}\n")).collect();
    let change: String = change.iter().map(show_change).collect();
    format!("{fate}\n  Proposed because: {reason}\n{change}{held_out}")
}

fn show_version(Version { number, change, evidence, share, rolled_back, .. }: &Version) -> String {
    let state = match rolled_back {
        Some(why) => format!("rolled back, as {why}"),
        None => format!("serves {:.0}% of the runs that no later one takes", share * 100.0),
    };
    format!("Version {number}: {state}\n{}  Held out, {evidence}\n", show_change(change))
}

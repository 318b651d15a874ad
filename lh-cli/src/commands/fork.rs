//! `lh fork`.

use std::path::PathBuf;

use clap::Args;
use longhorizon::{Home, Result, runs};

use crate::options::WhichRun;
use crate::output::changes;
use crate::output::terminal::note;

#[derive(Args)]
pub(crate) struct ForkArgs {
    #[command(flatten)]
    which: WhichRun,
    /// The round to go on from; 0 is the start
    #[arg(long, value_name = "N")]
    round: u32,
    /// A new or empty folder for the fork [default: the run's own, which is saved and restored]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// Print one object with the new run's id
    #[arg(long)]
    json: bool,
}

pub(crate) async fn fork(args: ForkArgs, home: &Home) -> Result<u8> {
    let run = args.which.find(&home.store().await?).await?;
    let fork = runs::fork(home, &run, args.round, args.into.as_deref()).await?;
    changes::show_restored(&fork, args.json, fork.run().as_str())?;
    if args.into.is_none() && !fork.changes().is_empty() {
        note(changes::as_lines(fork.changes()));
        note(changes::how_to_recover(fork.run(), fork.saved()));
    }
    note(format_args!("Go on with: lh resume {}", fork.run()));
    Ok(0)
}

//! `lh fork`.

use std::path::PathBuf;

use clap::Args;
use longhorizon::{Home, Result, State, runs};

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
    /// The fork's own git branch, if the run has one [default: the run's, with a number]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Print one object with the new run's id
    #[arg(long)]
    json: bool,
}

pub(crate) async fn fork(args: ForkArgs, home: &Home) -> Result<u8> {
    let run = args.which.find(&home.store().await?).await?;
    let into = args.into.as_deref();
    let fork = match &args.branch {
        Some(name) => runs::fork_to_branch(home, &run, args.round, into, Some(name)).await?,
        None => runs::fork(home, &run, args.round, into).await?,
    };
    let state = State::load(&home.store().await?, fork.run()).await?;
    changes::show_restored(&fork, args.json, fork.run().as_str())?;
    changes::show_branch(&state);
    if args.into.is_none() && state.setup().branch().is_none() && !fork.changes().is_empty() {
        note(changes::as_lines(fork.changes()));
        note(changes::how_to_recover(fork.run(), fork.saved()));
    }
    note(format_args!("Go on with: lh resume {}", fork.run()));
    Ok(0)
}

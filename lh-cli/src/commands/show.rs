//! `lh show`.

use clap::Args;
use longhorizon::{ContextStore, Home, Result, State};

use crate::options::WhichRun;
use crate::output::overview::overview;
use crate::output::{terminal, views};

const MAX_TEXT_BYTES: usize = 600;

#[derive(Args)]
pub(crate) struct ShowArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Print one object
    #[arg(long)]
    json: bool,
}

pub(crate) async fn show(args: ShowArgs, home: &Home) -> Result<u8> {
    let store = home.store().await?;
    let run = args.which.find(&store).await?;
    let entry = store.entry(&run).await?;
    let state = State::load(&store, &run).await?;
    if args.json {
        return terminal::result(&views::shown(&entry, &state)?.to_string()).map(|()| 0);
    }
    for (tone, line) in overview(&entry, &state, MAX_TEXT_BYTES) {
        terminal::line(tone, &line)?;
    }
    Ok(0)
}

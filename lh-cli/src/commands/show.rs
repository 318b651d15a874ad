//! `lh show`.

use std::path::PathBuf;

use clap::Args;
use longhorizon::{ContextStore, Home, Result, Timeline, git};

use crate::options::WhichRun;
use crate::output::overview::{about_head, overview};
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
    let timeline = Timeline::load(&store, &run).await?;
    let state = timeline.state();
    // While the run works, HEAD is bound to differ.
    let differ = if entry.is_live() {
        Ok(Vec::new())
    } else {
        git::differences_from_head(home, &timeline).await
    };
    if args.json {
        let mut view = views::shown(&entry, state)?;
        let names = |paths: &Vec<PathBuf>| -> Vec<String> {
            paths.iter().map(|it| it.display().to_string()).collect()
        };
        view["differs_from_head"] = differ.as_ref().ok().map(names).into();
        return terminal::result(&view.to_string()).map(|()| 0);
    }
    for (tone, line) in overview(&entry, state, about_head(&run, &differ), MAX_TEXT_BYTES) {
        terminal::line(tone, &line)?;
    }
    Ok(0)
}

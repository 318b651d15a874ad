//! `lh runs`.

use clap::Args;
use longhorizon::{Home, Result, runs};
use serde_json::Value;

use crate::output::terminal::{self, Tone};
use crate::output::views;

const MAX_GOAL_LETTERS: usize = 60;

#[derive(Args)]
pub(crate) struct RunsArgs {
    /// Only the runs in this folder
    #[arg(short = 'C', value_name = "DIR")]
    folder: Option<std::path::PathBuf>,
    /// Print one array
    #[arg(long)]
    json: bool,
}

pub(crate) async fn runs(args: RunsArgs, home: &Home) -> Result<u8> {
    let store = home.store().await?;
    let entries = match &args.folder {
        Some(folder) => runs::list_in(&store, folder).await?,
        None => runs::list(&store).await?,
    };
    if args.json {
        return terminal::result(&Value::from_iter(entries.iter().map(views::listed)).to_string())
            .map(|()| 0);
    }
    if entries.is_empty() {
        terminal::note("There are no runs. Start one with `lh run`.");
    }
    for entry in &entries {
        let view = views::listed(entry);
        let text = |key: &str| view[key].as_str().unwrap_or_default();
        let about = format!("{}{}", text("goal"), text("error")).replace(['\n', '\t'], " ");
        let about: String = about.chars().take(MAX_GOAL_LETTERS).collect();
        let line = format!(
            "{}  {:11}  {}  {}  {about}",
            entry.run(),
            text("status"),
            text("updated"),
            text("folder")
        );
        terminal::line(entry.status().map(Tone::of_status), &line)?;
        if let Some(awaited) = entry.awaited() {
            terminal::line(None, &format!("    {}", views::awaiting(entry, awaited)))?;
        }
    }
    Ok(0)
}

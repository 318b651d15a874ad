//! `lh event`, which ends a run's wait.

use clap::Args;
use longhorizon::{ContextStore, Goal, Home, Mailbox, Result, read_text, runs};
use serde_json::json;

use crate::options::WhichRun;
use crate::output::terminal;

#[derive(Args)]
pub(crate) struct EventArgs {
    /// The run, if it is not the folder's latest; then the event's name
    #[arg(value_name = "[RUN] NAME", num_args = 1..=2, required = true)]
    words: Vec<String>,
    /// What the planner is to see with it, or @FILE. It is no requirement
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    data: String,
    /// The folder whose latest run is meant
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: std::path::PathBuf,
    /// Print one object
    #[arg(long)]
    json: bool,
}

pub(crate) async fn event(mut args: EventArgs, home: &Home) -> Result<u8> {
    let name = args.words.pop().unwrap_or_default();
    let data = match args.data.strip_prefix('@') {
        Some(path) => read_text(path, Goal::MAX_MESSAGE_BYTES)?,
        None => args.data,
    };
    let store = home.store().await?;
    let run = WhichRun { run: args.words.pop(), folder: args.folder }.find(&store).await?;
    // Read first, since the event may end the wait at once.
    let entry = store.entry(&run).await?;
    Mailbox::new(store.clone(), run.clone()).deliver(&name, data).await?;

    let awaited = entry.awaited().map(|awaited| awaited.wait());
    let is_awaited = awaited.is_some_and(|wait| wait.event() == Some(&name));
    let shown = if args.json {
        json!({ "run": run, "running": entry.is_live(), "awaited": is_awaited }).to_string()
    } else if !entry.is_live() && runs::awaits_worker(&store, &run).await? {
        super::tell::saved_for_worker(&run)
    } else if !entry.is_live() {
        format!("Saved for run {run}, which is not running. Go on with: lh resume {run}")
    } else if is_awaited {
        format!("Delivered to run {run}.")
    } else if let Some(wait) = awaited {
        format!("Kept for a later wait of run {run}, which is now waiting for {wait}.")
    } else {
        format!("Kept for a later wait of run {run}, which is not waiting now.")
    };
    terminal::result(&shown)?;
    Ok(0)
}

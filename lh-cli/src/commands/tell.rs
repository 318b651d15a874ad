//! `lh tell`, which reaches a run through the store.

use clap::Args;
use longhorizon::{ContextStore, Error, Goal, Home, Mailbox, Result, RunId, read_text, runs};
use serde_json::json;

use crate::options::WhichRun;
use crate::output::terminal;

#[derive(Args)]
pub(crate) struct SayArgs {
    /// The run, if it is not the folder's latest; then the words, or @FILE
    #[arg(value_name = "[RUN] TEXT", num_args = 1..=2, required = true)]
    words: Vec<String>,
    /// The folder whose latest run is meant
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: std::path::PathBuf,
    /// Print one object
    #[arg(long)]
    json: bool,
}

pub(crate) async fn tell(args: SayArgs, home: &Home) -> Result<u8> {
    say(args, home, async |mailbox, text| mailbox.tell(text).await).await
}

/// Finds the run and the words, has `post` send them, and says who will read them.
pub(super) async fn say(
    SayArgs { mut words, folder, json }: SayArgs,
    home: &Home,
    post: impl AsyncFnOnce(Mailbox, String) -> Result<()>,
) -> Result<u8> {
    let text = words.pop().unwrap_or_default();
    let text = match text.strip_prefix('@') {
        Some(path) => read_text(path, Goal::MAX_MESSAGE_BYTES)?,
        None => text,
    };
    let store = home.store().await?;
    let run = WhichRun { run: words.pop(), folder }.find(&store).await?;
    if text.len() >= 8 && run.as_str().starts_with(&text) {
        return Err(Error::invalid(format!(
            "that is the id of run {run}: put your words after it"
        )));
    }
    post(Mailbox::new(store.clone(), run.clone()), text).await?;
    let is_live = store.entry(&run).await?.is_live();
    let shown = if json {
        json!({ "run": run, "running": is_live }).to_string()
    } else if is_live {
        format!("Sent to run {run}.")
    } else if runs::awaits_worker(&store, &run).await? {
        saved_for_worker(&run)
    } else {
        format!("Saved for run {run}, which is not running. Go on with: lh resume {run}")
    };
    terminal::result(&shown)?;
    Ok(0)
}

pub(super) fn saved_for_worker(run: &RunId) -> String {
    format!("Saved for run {run}. The next worker to take it will act on it.")
}

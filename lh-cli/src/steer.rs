//! `lh tell`, `lh answer`, `lh pause` and `lh stop`, which reach a run through the store.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use longhorizon::{ContextStore, Error, Goal, Home, Mailbox, Result, RunId, read_text};
use serde_json::json;

use crate::args::WhichRun;
use crate::{runs, terminal};

const POLL: Duration = Duration::from_millis(100);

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

#[derive(Args)]
pub(crate) struct HaltArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Return at once, and not when the run has ended
    #[arg(long)]
    no_wait: bool,
    /// Print one object
    #[arg(long)]
    json: bool,
}

async fn open(home: &Home, which: &WhichRun) -> Result<(Arc<dyn ContextStore>, RunId, Mailbox)> {
    let store = home.store().await?;
    let run = runs::find(&store, which).await?;
    Ok((store.clone(), run.clone(), Mailbox::new(store, run)))
}

pub(crate) async fn say(
    SayArgs { mut words, folder, json }: SayArgs,
    home: &Home,
    is_answer: bool,
) -> Result<u8> {
    let text = words.pop().unwrap_or_default();
    let text = match text.strip_prefix('@') {
        Some(path) => read_text(path, Goal::MAX_MESSAGE_BYTES)?,
        None => text,
    };
    let (store, run, mailbox) = open(home, &WhichRun { run: words.pop(), folder }).await?;
    if text.len() >= 8 && run.as_str().starts_with(&text) {
        return Err(Error::invalid(format!(
            "that is the id of run {run}: put your words after it"
        )));
    }
    if is_answer {
        mailbox.answer(text).await?
    } else {
        mailbox.tell(text).await?
    }
    let is_live = store.entry(&run).await?.is_live();
    terminal::result(&match (json, is_live) {
        (true, _) => json!({ "run": run, "running": is_live }).to_string(),
        (_, true) => format!("Sent to run {run}."),
        _ if runs::awaits_worker(&store, &run).await? => saved_for_worker(&run),
        (_, false) => {
            format!("Saved for run {run}, which is not running. Go on with: lh resume {run}")
        }
    })?;
    Ok(0)
}

fn saved_for_worker(run: &RunId) -> String {
    format!("Saved for run {run}. The next worker to take it will act on it.")
}

pub(crate) async fn halt(args: HaltArgs, home: &Home, at_once: bool) -> Result<u8> {
    let (store, run, mailbox) = open(home, &args.which).await?;
    let mut entry = store.entry(&run).await?;
    let awaits_worker = runs::awaits_worker(&store, &run).await?;
    if !(entry.is_live() || awaits_worker) {
        return Err(Error::invalid(format!(
            "run {run} is not running: it is {}",
            runs::status(&entry)
        )));
    }
    if at_once {
        mailbox.stop().await?
    } else {
        mailbox.pause().await?
    }
    if !(at_once || args.no_wait || awaits_worker) {
        terminal::note("Waiting for the call under way to finish. `lh stop` cuts it short.");
    }
    while entry.is_live() && !args.no_wait {
        tokio::time::sleep(POLL).await;
        entry = store.entry(&run).await?;
    }
    let status = runs::status(&entry);
    terminal::result(&match args.json {
        true => json!({ "run": run, "status": status }).to_string(),
        false if awaits_worker => saved_for_worker(&run),
        false => format!("Run {run} is {status}."),
    })?;
    Ok(0)
}

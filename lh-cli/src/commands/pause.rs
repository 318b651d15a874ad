//! `lh pause`, which reaches a run through the store.

use std::time::Duration;

use clap::Args;
use longhorizon::{ContextStore, Error, Home, Mailbox, Result, RunEntry, Runs, Status, runs};
use serde_json::json;

use super::tell::saved_for_worker;
use crate::options::WhichRun;
use crate::output::{terminal, views};

const POLL: Duration = Duration::from_millis(100);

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

#[derive(PartialEq)]
pub(super) enum Halt {
    AfterTheCall,
    AtOnce,
}

pub(crate) async fn pause(args: HaltArgs, home: &Home) -> Result<u8> {
    halt(args, home, Halt::AfterTheCall).await
}

pub(super) async fn halt(args: HaltArgs, home: &Home, when: Halt) -> Result<u8> {
    let store = home.store().await?;
    let run = args.which.find(&store).await?;
    let mut entry = store.entry(&run).await?;
    let awaits_worker = runs::awaits_worker(&store, &run).await?;
    if when == Halt::AtOnce && !entry.is_live() && entry.status() == Some(Status::Waiting) {
        Runs::new(store.clone()).cancel(&run).await?;
        return show(&store.entry(&run).await?, false, args.json);
    }
    if !entry.is_live() && !awaits_worker {
        let status = views::status(&entry);
        return Err(Error::invalid(format!("run {run} is not running: it is {status}")));
    }
    let mailbox = Mailbox::new(store.clone(), run.clone());
    match when {
        Halt::AfterTheCall => mailbox.pause().await?,
        Halt::AtOnce => mailbox.stop().await?,
    }
    if when == Halt::AfterTheCall && !args.no_wait && !awaits_worker {
        terminal::note("Waiting for the call under way to finish. `lh stop` cuts it short.");
    }
    while entry.is_live() && !args.no_wait {
        tokio::time::sleep(POLL).await;
        entry = store.entry(&run).await?;
    }
    show(&entry, awaits_worker, args.json)
}

fn show(entry: &RunEntry, awaits_worker: bool, json: bool) -> Result<u8> {
    let run = entry.run();
    let status = views::status(entry);
    let shown = if json {
        json!({ "run": run, "status": status }).to_string()
    } else if awaits_worker {
        saved_for_worker(run)
    } else {
        format!("Run {run} is {status}.")
    };
    terminal::result(&shown)?;
    Ok(0)
}

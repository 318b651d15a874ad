//! `lh log`.

use std::time::Duration;

use clap::Args;
use longhorizon::{ContextStore, Home, Result, runs};

use crate::options::WhichRun;
use crate::output::overview::log_line;
use crate::output::{terminal, views};

const POLL: Duration = Duration::from_millis(200);

#[derive(Args)]
pub(crate) struct LogArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Keep printing until the run ends
    #[arg(long, short)]
    follow: bool,
    /// Print every record, as one object a line
    #[arg(long)]
    json: bool,
    /// Print the output of the latest job, or of that round's
    #[arg(long, value_name = "ROUND", require_equals = true, conflicts_with_all = ["follow", "json"])]
    job: Option<Option<u32>>,
}

pub(crate) async fn log(args: LogArgs, home: &Home) -> Result<u8> {
    let store = home.store().await?;
    let run = args.which.find(&store).await?;
    if let Some(round) = args.job {
        return terminal::result(runs::job_log(home, &run, round).await?.trim_end()).map(|()| 0);
    }
    let mut position = 0;
    // Asked before each read, so that the last records of a run that then ends are not missed.
    let mut is_live = args.follow;
    loop {
        let records = views::page(&store, &run, &mut position).await?;
        for record in &records {
            let line = if args.json {
                Some((None, views::logged(record).to_string()))
            } else {
                log_line(record)
            };
            if let Some((tone, line)) = line
                && !terminal::line(tone, &line)?
            {
                return Ok(0);
            }
        }
        if records.is_empty() {
            if !is_live {
                return Ok(0);
            }
            tokio::time::sleep(POLL).await;
            is_live = store.entry(&run).await?.is_live();
        }
    }
}

//! `lh run`.

use std::path::PathBuf;

use clap::Args;
use longhorizon::runs::NewRun;
use longhorizon::{
    ContextStore, Detector, Goal, Report, Result, RunId, State, Status, Usage, read_text,
};

#[cfg(feature = "temporal")]
use super::live::remote::Remote;
use super::live::signals::Signals;
use super::live::{self, traces};
use crate::options::config;
use crate::options::flags::Flags;
#[cfg(feature = "temporal")]
use crate::options::fleet::RemoteArgs;
use crate::options::store::StoreArgs;
use crate::output::ending;
use crate::output::opening::Opening;
use crate::output::progress::Progress;
use crate::output::terminal::note;

#[derive(Args)]
pub(crate) struct RunArgs {
    /// What is wanted, or @FILE to read that from a file
    goal: String,
    /// The workspace
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Name the run. If it exists with this goal, go on with it or report on it
    #[arg(long, value_name = "ID")]
    id: Option<RunId>,
    #[command(flatten)]
    flags: Flags,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    remote: RemoteArgs,
    /// Print one report object instead of the reply
    #[arg(long)]
    json: bool,
    /// For `lh web`: once the run has begun, print a line of JSON with its id and any warnings
    #[arg(long, hide = true)]
    announce: bool,
}

pub(crate) async fn run(args: RunArgs, store_args: &StoreArgs) -> Result<u8> {
    let text = match args.goal.strip_prefix('@') {
        Some(path) => read_text(path, Goal::MAX_BYTES)?,
        None => args.goal.clone(),
    };
    let home = store_args.home().await?;
    let mut opening = Opening::new(args.announce);
    let mut layers = config::load_or_ask(args.flags.config.as_deref(), &args.folder, &home)?;
    opening.notify(layers.draw_version().await?);
    let settled = layers.settle(&Detector::new(), |settings| args.flags.apply(settings)).await?;
    opening.notify(settled.notices);
    let mut new = NewRun::prepare(text, settled.settings, &args.folder, &home).await?;
    if let Some(id) = args.id.clone() {
        new = new.with_id(id);
    }
    let settings = new.settings();

    let mut begin = async |run: &RunId| {
        opening.introduce(run, settings, &args.folder);
        opening.notify(new.warnings());
        traces::exporter(settings, &home, run).await
    };

    #[cfg(feature = "temporal")]
    if let Some(remote) = Remote::connect(&args.remote, store_args, &home).await? {
        let run = remote.fleet.start(new.harness(), new.goal().clone()).await?;
        let exporter = begin(run.run()).await?;
        opening.announce(run.run())?;
        let progress = Progress::new(run.run().clone(), settings, Usage::default());
        let following = remote.follow(run, progress, &home, &args.folder, args.json);
        let Some(report) = traces::during(exporter, following).await? else { return Ok(0) };
        return end(&new, &report, args.json).await;
    }

    let signals = Signals::listen()?;
    let known = match &args.id {
        Some(id) => new.harness().store().entry(id).await.ok(),
        None => None,
    };
    let handle = new.start().await?;
    if let Some(status) = known.and_then(|entry| entry.status()) {
        note(format_args!(
            "This run exists already, and was {status}. Finished work is not done or checked again."
        ));
    }
    let exporter = begin(handle.run()).await?;
    let progress = Progress::new(handle.run().clone(), settings, Usage::default());
    opening.describe_sandbox(settings, &args.folder, &home);
    opening.announce(handle.run())?;
    let report = traces::during(exporter, live::follow(handle, signals, progress)).await?;
    end(&new, &report, args.json).await
}

async fn end(new: &NewRun, report: &Report, json: bool) -> Result<u8> {
    if new.settings().plan_only && report.status() == Status::Paused {
        let state = State::load(new.harness().store(), report.run()).await?;
        return ending::show_plan(&state, report, json);
    }
    ending::show_reply(report, json)
}

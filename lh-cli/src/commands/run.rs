//! `lh run`.

use std::path::PathBuf;

use clap::Args;
use longhorizon::runs::NewRun;
use longhorizon::{
    ContextStore, Detector, Error, Goal, Report, Result, RunId, Settings, State, Status, Usage,
    read_text,
};

#[cfg(feature = "temporal")]
use super::live::remote::Remote;
use super::live::signals::Signals;
use super::live::{self, background, traces};
use crate::options::config;
use crate::options::flags::Flags;
#[cfg(feature = "temporal")]
use crate::options::fleet::FleetArgs;
use crate::options::overnight::Detach;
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

    /// Print one report object instead of the reply
    #[arg(long)]
    json: bool,
    /// For `lh web`: once the run has begun, print a line of JSON with its id and any warnings
    #[arg(long, hide = true)]
    announce: bool,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    background: Detach,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    fleet: FleetArgs,
}

pub(crate) async fn run(args: RunArgs, store_args: &StoreArgs) -> Result<u8> {
    #[cfg(feature = "temporal")]
    let is_remote = args.fleet.is_given();
    #[cfg(not(feature = "temporal"))]
    let is_remote = false;
    let detach = args.background.detach;
    if detach && !is_remote && !background::is_detached_process() {
        return background::start(args.json).await;
    }
    let text = match args.goal.strip_prefix('@') {
        Some(path) => read_text(path, Goal::MAX_BYTES)?,
        None => args.goal.clone(),
    };
    let home = store_args.home().await?;
    let mut opening = Opening::new(args.announce);
    let mut layers = config::load_or_ask(args.flags.config.as_deref(), &args.folder, &home)?;
    opening.notify(layers.draw_version().await?);
    let known = match &args.id {
        Some(id) => home.store().await?.entry(id).await.ok(),
        None => None,
    };
    let adjust = |settings: &mut Settings| {
        args.flags.apply(settings)?;
        if let Some(Ok(setup)) = known.as_ref().map(|entry| entry.setup()) {
            settings.keep_plan_of(setup);
        }
        Ok(())
    };
    let settled = layers.settle(&Detector::new(), adjust).await?;
    opening.notify(settled.notices);
    if settled.settings.branch.is_some() {
        if is_remote {
            return Err(Error::invalid(
                "workers cannot reach your repository, so --branch is for a run on this machine. Make a branch of a fleet's run with `lh export --branch`",
            ));
        }
        note("Making the worktree.");
    }
    let new = match args.id.clone() {
        Some(id) => NewRun::prepare_named(id, text, settled.settings, &args.folder, &home).await?,
        None => NewRun::prepare(text, settled.settings, &args.folder, &home).await?,
    };
    let settings = new.settings();

    let mut begin = async |run: &RunId| {
        opening.introduce(run, settings, new.folder());
        opening.describe_branch(settings.branch.as_deref(), new.folder());
        opening.notify(new.warnings());
        traces::exporter(settings, &home, run).await
    };

    #[cfg(feature = "temporal")]
    if let Some(remote) = Remote::connect(&args.fleet, detach, store_args, &home).await? {
        let run = remote.fleet.start(new.harness(), new.goal().clone()).await?;
        let exporter = begin(run.run()).await?;
        opening.announce(run.run(), &home)?;
        let progress = Progress::new(run.run().clone(), settings, Usage::default());
        let following = remote.follow(run, progress, &home, &args.folder, args.json);
        let Some(report) = traces::during(exporter, following).await? else { return Ok(0) };
        return end(&new, &report, args.json).await;
    }

    let signals = Signals::listen()?;

    let handle = new.start().await?;
    if let Some(status) = known.and_then(|entry| entry.status()) {
        note(format_args!(
            "This run exists already, and was {status}. Finished work is not done or checked again."
        ));
    }
    let exporter = begin(handle.run()).await?;
    let progress = Progress::new(handle.run().clone(), settings, Usage::default());
    opening.describe_sandbox(settings, new.folder(), &home);
    opening.announce(handle.run(), &home)?;
    if detach {
        background::let_go(handle.run(), &home)?;
    }
    let report = traces::during(exporter, live::follow(handle, signals, progress)).await?;
    // A new run that nobody attends has had no answer, so its ledger need not be read again.
    if crate::output::terminal::is_attended() || args.id.is_some() {
        super::rules::offer(&home, report.run()).await;
    }
    end(&new, &report, args.json).await
}

async fn end(new: &NewRun, report: &Report, json: bool) -> Result<u8> {
    if new.settings().plan_only && report.status() == Status::Paused {
        let state = State::load(new.harness().store(), report.run()).await?;
        return ending::show_plan(&state, report, json);
    }
    ending::show_reply(report, json)
}

//! `lh resume`.

use std::path::PathBuf;

use clap::Args;
use longhorizon::Result;
use longhorizon::runs::Resumption;

#[cfg(feature = "temporal")]
use super::live::remote::Remote;
use super::live::signals::Signals;
use super::live::{self, background, traces};
use crate::options::WhichRun;
use crate::options::flags::Limits;
#[cfg(feature = "temporal")]
use crate::options::fleet::FleetArgs;
use crate::options::overnight::Detach;
use crate::options::store::StoreArgs;
use crate::output::ending;
use crate::output::opening::Opening;
use crate::output::progress::Progress;

#[derive(Args)]
pub(crate) struct ResumeArgs {
    /// The run's id, or the start of it [default: the folder's latest run]
    run: Option<String>,
    /// The folder whose latest run is meant. With RUN, where its workspace has been moved to
    #[arg(short = 'C', value_name = "DIR")]
    folder: Option<PathBuf>,
    /// An answer to the run's question, or a further request
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// One more command that must exit 0
    #[arg(long = "check", value_name = "CMD")]
    checks: Vec<String>,
    /// More paths that no step may create, change or delete, in gitignore syntax
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Protected paths that steps may change from now on
    #[arg(long, value_name = "GLOB")]
    unprotect: Vec<String>,

    /// Print one report object instead of the reply
    #[arg(long)]
    json: bool,
    /// For `lh web`: once the run has begun, print a line of JSON with its id and any warnings
    #[arg(long, hide = true)]
    announce: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    background: Detach,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    fleet: FleetArgs,
}

pub(crate) async fn resume(args: ResumeArgs, store_args: &StoreArgs) -> Result<u8> {
    #[cfg(feature = "temporal")]
    let is_remote = args.fleet.is_given();
    #[cfg(not(feature = "temporal"))]
    let is_remote = false;
    let detach = args.background.detach;
    if detach && !is_remote && !background::is_detached_process() {
        return background::start(args.json).await;
    }
    let home = store_args.home().await?;
    let which = WhichRun { run: args.run, folder: args.folder.clone().unwrap_or(".".into()) };
    let run = which.find(&home.store().await?).await?;
    let budget = |budget| args.limits.over(budget);
    let mut resumption = match &args.folder {
        Some(folder) => Resumption::prepare_in(&home, &run, folder, budget).await?,
        None => Resumption::prepare(&home, &run, budget).await?,
    };
    for glob in &args.protect {
        resumption = resumption.protecting(glob);
    }
    for glob in &args.unprotect {
        resumption = resumption.unprotecting(glob);
    }
    if let Some(text) = &args.message {
        resumption = resumption.with_message(text);
    }
    for command in &args.checks {
        resumption = resumption.with_check(command);
    }
    let settings = resumption.settings();
    let folder = resumption.folder();
    let mut exporter = traces::exporter(settings, &home, &run).await?;
    if let Some(exporter) = &mut exporter {
        // What happened before this resume has been sent already.
        exporter.skip().await?;
    }
    let mut opening = Opening::new(args.announce);
    let progress = Progress::new(run.clone(), settings, resumption.state().usage());

    #[cfg(feature = "temporal")]
    if let Some(remote) = Remote::connect(&args.fleet, detach, store_args, &home).await? {
        let run = remote.resume(&resumption, args.message, &home).await?;
        opening.introduce(run.run(), settings, folder);
        opening.announce(run.run(), &home)?;
        let following = remote.follow(run, progress, &home, folder, args.json);
        let Some(report) = traces::during(exporter, following).await? else { return Ok(0) };
        return ending::show_reply(&report, args.json);
    }

    let signals = Signals::listen()?;
    let handle = resumption.start().await?;
    opening.introduce(&run, settings, folder);
    opening.describe_branch(resumption.state().setup().branch().map(|it| it.name()), folder);
    opening.describe_sandbox(settings, folder, &home);
    opening.announce(&run, &home)?;
    if detach {
        background::let_go(&run, &home)?;
    }
    let report = traces::during(exporter, live::follow(handle, signals, progress)).await?;
    super::rules::offer(&home, report.run()).await;
    ending::show_reply(&report, args.json)
}

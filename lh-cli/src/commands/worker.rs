//! `lh worker`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use longhorizon::{Error, Result, Settings, Setup};

use super::live::signals::Signals;
use crate::options::fleet::FleetArgs;
use crate::options::store::StoreArgs;
use crate::output::terminal::note;

#[derive(Args)]
#[command(mut_arg("temporal", |arg| arg.required(true)))]
pub(crate) struct WorkerArgs {
    #[command(flatten)]
    fleet: FleetArgs,
    /// Where each run gets a workspace, named by its id
    #[arg(long, value_name = "DIR")]
    work: PathBuf,
    /// How long this worker may be silent before its runs move
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = longhorizon::parse_duration)]
    silence: Duration,
}

pub(crate) async fn worker(args: WorkerArgs, store: &StoreArgs) -> Result<u8> {
    let builder =
        args.fleet.builder(store)?.ok_or_else(|| Error::invalid("add --temporal ADDRESS"))?;
    let home = store.home_with(Some(args.silence)).await?;
    let fleet = builder.silence(args.silence).connect(home.store().await?).await?;
    let work = make(&args.work)?;
    let mut signals = Signals::listen()?;
    note(format_args!("Working in {}", work.display()));
    let harness_for = move |setup: Setup| {
        let home = home.clone();
        let folder = work.join(setup.run().as_str());
        async move {
            let harness = async { Settings::of_run(&setup)?.harness(make(&folder)?, &home).await };
            let outcome = harness.await;
            match &outcome {
                Ok(_) => note(format_args!("Taking run {}", setup.run())),
                Err(error) => crate::output::terminal::advise(format_args!(
                    "error: run {}: {error}",
                    setup.run()
                )),
            }
            outcome
        }
    };
    fleet.work(harness_for, signals.next()).await.map(|()| 0)
}

fn make(folder: &Path) -> Result<PathBuf> {
    let made = std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
    made.map_err(|error| Error::invalid(format!("cannot work in {}: {error}", folder.display())))
}

//! `lh worker`, and `--temporal` for `lh run` and `lh resume`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use lh_temporal::{Fleet, FleetBuilder, RemoteRun};
use longhorizon::{Error, Home, Report, Result, RunId, Settings, Setup, Status};

use crate::progress::Progress;
use crate::signals::Signals;
use crate::store::StoreArgs;
use crate::terminal::{self, note};
use crate::{run, time_travel};

#[derive(Args)]
pub(crate) struct FleetArgs {
    /// Temporal's server, whose workers do the run: HOST:PORT, or https://HOST:PORT. It needs --store
    #[arg(long, value_name = "ADDRESS")]
    temporal: Option<String>,
    /// Temporal's namespace [default: default]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    namespace: Option<String>,
    /// The task queue that the workers share [default: longhorizon]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    queue: Option<String>,
}

#[derive(Args)]
pub(crate) struct RemoteArgs {
    #[command(flatten)]
    fleet: FleetArgs,
    /// Print the run's id, and leave it to the workers
    #[arg(long, requires = "temporal")]
    detach: bool,
}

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

impl FleetArgs {
    fn flags(&self) -> String {
        let flags =
            [("temporal", &self.temporal), ("namespace", &self.namespace), ("queue", &self.queue)];
        flags
            .iter()
            .filter_map(|(flag, value)| Some(format!(" --{flag} {}", value.as_ref()?)))
            .collect()
    }

    fn builder(&self, store: &StoreArgs) -> Result<Option<FleetBuilder>> {
        let Some(address) = &self.temporal else { return Ok(None) };
        if store.url().is_none() {
            return Err(Error::invalid(
                "workers need a store that they all reach: add --store URL",
            ));
        }
        let key = std::env::var("TEMPORAL_API_KEY").ok().filter(|key| !key.is_empty());
        let builder = key.into_iter().fold(Fleet::builder(address), FleetBuilder::api_key);
        let builder = self.namespace.iter().fold(builder, FleetBuilder::namespace);
        Ok(Some(self.queue.iter().fold(builder, FleetBuilder::queue)))
    }
}

pub(crate) async fn worker(args: WorkerArgs, store: &StoreArgs) -> Result<u8> {
    let builder =
        args.fleet.builder(store)?.ok_or_else(|| Error::invalid("add --temporal ADDRESS"))?;
    let home = store.home_with(Some(args.silence)).await?;
    let fleet = builder.silence(args.silence).connect(home.store().await?).await?;
    let (work, mut signals) = (make(&args.work)?, Signals::listen()?);
    note(format_args!("Working in {}", work.display()));
    let harness_for = move |setup: Setup| {
        let (home, folder) = (home.clone(), work.join(setup.run().as_str()));
        async move {
            let harness = async { Settings::of_run(&setup)?.harness(make(&folder)?, &home).await };
            let outcome = harness.await;
            match &outcome {
                Ok(_) => note(format_args!("Taking run {}", setup.run())),
                Err(error) => note(format_args!("error: run {}: {error}", setup.run())),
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

/// The fleet that a command gives its run to.
pub(crate) struct Remote {
    pub(crate) fleet: Fleet,
    pub(crate) detach: bool,
    /// What a resume needs to reach the same workers.
    flags: String,
}

impl Remote {
    pub(crate) async fn connect(
        args: &RemoteArgs,
        store: &StoreArgs,
        home: &Home,
    ) -> Result<Option<Self>> {
        let Some(builder) = args.fleet.builder(store)? else { return Ok(None) };
        let fleet = builder.connect(home.store().await?).await?;
        Ok(Some(Self { fleet, detach: args.detach, flags: args.fleet.flags() }))
    }

    /// Joins a run that a worker holds.
    pub(crate) async fn join(&self, run: &RunId, message: Option<String>) -> Result<RemoteRun> {
        let run = self.fleet.attach(run).await?;
        if let Some(text) = message {
            run.tell(text).await?;
        }
        Ok(run)
    }

    /// Shows the run until it ends, and then brings its work into `folder`. Gives `None` if it detaches.
    pub(crate) async fn follow(
        &self,
        run: RemoteRun,
        mut progress: Progress,
        (home, folder): (&Home, &Path),
        json: bool,
    ) -> Result<Option<Report>> {
        if self.detach {
            let id = run.run();
            let shown =
                if json { serde_json::json!({ "run": id }).to_string() } else { id.to_string() };
            return terminal::result(&shown).map(|()| None);
        }
        let mut signals = Signals::listen()?;
        let stopping = signals.stop_then_exit(async { run.stop().await.unwrap_or_else(note) });
        let report = tokio::select! {
            report = run.follow(|record| progress.record(record)) => report,
            never = stopping => match never {},
        };
        let advise =
            |_: &Error| note(format_args!("Go on with: lh resume {}{}", run.run(), self.flags));
        let report = report.inspect_err(advise)?;
        // A worker holds a waiting run open for its answer.
        if report.status() != Status::Waiting {
            time_travel::retrieve(home, folder, run.run()).await?;
        }
        run::conclude(&report, &self.flags);
        Ok(Some(report))
    }
}

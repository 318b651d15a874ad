//! `--temporal`, for `lh run` and `lh resume`.

use std::path::Path;

use lh_temporal::{Fleet, RemoteRun};
use longhorizon::runs::Resumption;
use longhorizon::{ContextStore, Error, Home, Report, Result, RunId, Status};

use super::signals::Signals;
use crate::options::fleet::FleetArgs;
use crate::options::store::StoreArgs;
use crate::output::progress::Progress;
use crate::output::terminal::note;
use crate::output::{changes, ending};

/// The fleet that a command gives its run to.
pub(crate) struct Remote {
    pub(crate) fleet: Fleet,
    detach: bool,
    /// What a resume needs to reach the same workers.
    flags: String,
}

impl Remote {
    pub(crate) async fn connect(
        args: &FleetArgs,
        detach: bool,
        store: &StoreArgs,
        home: &Home,
    ) -> Result<Option<Self>> {
        let Some(builder) = args.builder(store)? else { return Ok(None) };
        let fleet = builder.connect(home.store().await?).await?;
        Ok(Some(Self { fleet, detach, flags: args.flags() }))
    }

    /// Gives the run to the workers again, or joins it if one holds it and only a message is new.
    pub(crate) async fn resume(
        &self,
        resumption: &Resumption,
        message: Option<String>,
        home: &Home,
    ) -> Result<RemoteRun> {
        let run = resumption.request().run();
        if !resumption.changes_terms() && home.store().await?.entry(run).await?.is_live() {
            let joined = self.fleet.attach(run).await?;
            if let Some(text) = message {
                joined.tell(text).await?;
            }
            return Ok(joined);
        }
        if self.detach {
            // Nothing would show what the resume brings back.
            retrieve(home, resumption.folder(), run).await?;
        }
        self.fleet.resume(resumption.harness(), resumption.request().clone()).await
    }

    /// Shows the run until it ends, and then brings its work into `folder`. Gives `None` if it detaches.
    pub(crate) async fn follow(
        &self,
        run: RemoteRun,
        mut progress: Progress,
        home: &Home,
        folder: &Path,
        json: bool,
    ) -> Result<Option<Report>> {
        if self.detach {
            return ending::show_id(run.run(), json).map(|()| None);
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
            retrieve(home, folder, run.run()).await?;
        }
        ending::conclude(&report, &self.flags);
        Ok(Some(report))
    }
}

/// Takes a run back from the fleet with its work, and says what that changed.
async fn retrieve(home: &Home, folder: &Path, run: &RunId) -> Result<()> {
    if let Some(moved) = home.time_machine(folder).await?.retrieve(run).await? {
        changes::show_retrieved(run, &moved);
    }
    Ok(())
}

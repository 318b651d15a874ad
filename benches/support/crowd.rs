//! Starts more runs than a process with 1,024 descriptors can hold, each with a workspace and commands.

use std::sync::Arc;

use futures::future::join_all;
use longhorizon::local::Local;
use longhorizon::{
    Agent, Episode, ErrorKind, Goal, Home, Preset, Result, RunHandle, Status, async_trait,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::RwLock;

const STARTS: usize = 400;
const STARTS_AT_ONCE: usize = 50;

#[derive(Debug)]
pub(crate) struct Tally {
    pub(crate) held: usize,
    pub(crate) refused: usize,
    pub(crate) completed: usize,
}

/// Works only once the gate opens, so that every run is live at once.
#[derive(Clone)]
struct Gated(Arc<RwLock<()>>);

#[async_trait]
impl Agent for Gated {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        drop(self.0.read().await);
        episode.environment()?.run(episode.shell("sleep 0.2; echo made > file")).await?;
        Ok("made".to_owned())
    }
}

pub(crate) async fn run() -> Result<Tally> {
    let limit = Rlimit { current: Some(1024), ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, limit).map_err(std::io::Error::from)?;
    let scratch = tempfile::tempdir()?;
    let home = Home::at(scratch.path().join("home"))?;
    let agent = Gated(Arc::default());
    let gate = agent.0.write().await;

    let start = async |number: usize| -> Result<RunHandle> {
        let folder = scratch.path().join(format!("tenants/{}/{number}", number % 10));
        std::fs::create_dir_all(&folder)?;
        let harness =
            home.equip(Preset::Retry.builder(agent.clone()), folder, Local::new()).await?.build();
        harness.start(Goal::new("Make a file").check("test -s file")).await
    };
    let mut handles = Vec::new();
    let mut refused = 0;
    for first in (0..STARTS).step_by(STARTS_AT_ONCE) {
        for started in join_all((first..first + STARTS_AT_ONCE).map(start)).await {
            match started {
                Ok(handle) => handles.push(handle),
                Err(error) if error.kind() == ErrorKind::Busy => refused += 1,
                Err(error) => return Err(error),
            }
        }
    }

    drop(gate);
    let mut tally = Tally { held: handles.len(), refused, completed: 0 };
    for handle in handles {
        let report = handle.finish().await?;
        if report.status() == Status::Complete && report.rounds() == 1 {
            tally.completed += 1;
        } else {
            eprintln!("{} after {} rounds: {}", report.status(), report.rounds(), report.reason());
        }
    }
    Ok(tally)
}

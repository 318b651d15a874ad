//! How a caller's runs come to be worked on.

use std::path::PathBuf;

use crate::{
    ContextStore, Error, Executor, Goal, Harness, Planner, Result, RunHandle, RunId, Verifier,
    async_trait,
};

/// A goal from a calling agent. It can only add to what the owner's settings demand.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Errand {
    /// The id that its run is to have. Its end marks the run as one that callers may steer.
    pub id: RunId,
    /// The caller's words.
    pub goal: String,
    /// One of the [desk's](super::Desk) folders.
    pub folder: PathBuf,
    /// Further commands that must exit 0.
    pub checks: Vec<String>,
    /// Further paths that no step may change. A glob that starts with `!` is refused.
    pub protect: Vec<String>,
}

impl Errand {
    /// Refuses checks for a run that has hooks, which never see a run's own checks.
    ///
    /// # Errors
    /// If it has checks, and `has_hooks`.
    pub fn check_against_hooks(&self, has_hooks: bool) -> Result<()> {
        if has_hooks && !self.checks.is_empty() {
            return Err(Error::invalid(
                "the owner's hooks or rules guard what runs here, and a check would get past them: name the command in the goal instead",
            ));
        }
        Ok(())
    }
}

/// Starts and resumes runs, and lets them go on by themselves.
///
/// A [`Harness`] does that in this process, for the one folder that it works in.
#[async_trait]
pub trait Launcher: Send + Sync + 'static {
    /// Returns once the run is on record.
    async fn start(&self, errand: &Errand) -> Result<()>;

    /// Takes up a run that is not live, and returns once that is on record.
    async fn resume(&self, run: &RunId) -> Result<()>;
}

#[async_trait]
impl<P, E, V, S> Launcher for Harness<P, E, V, S>
where
    P: Planner + 'static,
    E: Executor + 'static,
    V: Verifier + 'static,
    S: ContextStore + 'static,
{
    async fn start(&self, errand: &Errand) -> Result<()> {
        errand.check_against_hooks(self.has_hooks())?;
        // The settings' own checks and protection belong to the goal, and not to the harness.
        let mut goal = match self.settings().get("longhorizon") {
            Some(stored) => {
                let settings: crate::Settings = serde_json::from_value(stored.clone())?;
                settings.goal(&errand.goal, &errand.folder)?
            }
            None => Goal::new(&errand.goal),
        };
        for check in &errand.checks {
            goal = goal.check(check);
        }
        for glob in &errand.protect {
            goal = goal.protect(glob);
        }
        let_go(Harness::start(self, goal.with_id(errand.id.clone())).await?);
        Ok(())
    }

    async fn resume(&self, run: &RunId) -> Result<()> {
        let_go(Harness::resume(self, run.clone()).await?);
        Ok(())
    }
}

/// Its ending is on record, where the caller reads it.
fn let_go(handle: RunHandle) {
    tokio::spawn(handle.finish());
}

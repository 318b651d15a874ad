//! Finds where a check went from passing to failing, in scratch copies.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::find::workspace_of;
use crate::local::Local;
use crate::snapshots::SnapshotStore;
use crate::{
    Access, Change, Command, CommandGroup, Environment, Error, Home, Milestone, Outcome, Output,
    Result, RunId, Settings, Timeline, WorkspaceCopy,
};

/// A search for the round of a run that broke a check.
///
/// The check runs in scratch copies of the run's snapshots, which borrow the workspace's ignored
/// files. The workspace itself is not changed.
///
/// ```no_run
/// use longhorizon::runs::{Bisect, Bisection};
///
/// # async fn example(home: longhorizon::Home, run: longhorizon::RunId) -> longhorizon::Result<()> {
/// let found = Bisect::new("cargo test parser")?.run(&home, &run, |_| {}).await?;
/// if let Bisection::Broke(breakage) = found {
///     println!("round {}: {}", breakage.milestone().round(), breakage.output());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Bisect {
    check: String,
    timeout: Option<Duration>,
}

/// What a [`Bisect`] tells while it searches.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum BisectProgress<'a> {
    /// The copies will have no `.git` and none of the folders above, as there is no overlay. This
    /// says why there is none.
    PlainCopies(&'a str),
    /// The check has run on a milestone.
    #[non_exhaustive]
    Checked {
        /// The milestone.
        milestone: &'a Milestone,
        /// How the check went there.
        output: &'a Output,
    },
}

/// What a [`Bisect`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Bisection {
    /// The check went from passing to failing.
    Broke(Box<Breakage>),
    /// It passes on the run's latest snapshot.
    StillPasses,
    /// It passes on no snapshot of the run.
    NeverPassed,
}

/// Where a check broke.
#[derive(Clone, Debug)]
pub struct Breakage {
    milestone: Milestone,
    changes: Vec<Change>,
    output: Output,
}

impl Breakage {
    /// The check fails on this milestone, and passes on the one before it.
    pub fn milestone(&self) -> &Milestone {
        &self.milestone
    }

    /// What differs between those two.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// How the check failed there.
    pub fn output(&self) -> &Output {
        &self.output
    }
}

impl Bisect {
    /// A search with this shell command, which now fails.
    ///
    /// # Errors
    /// If the command is blank.
    pub fn new(check: impl Into<String>) -> Result<Self> {
        let check = check.into();
        if check.trim().is_empty() {
            return Err(Error::invalid("the check is empty: give the command that now fails"));
        }
        Ok(Self { check, timeout: None })
    }

    /// Sets the time for one run of the check, in place of the run's own. A check that passes it
    /// counts as failing, since a hang is a breakage.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Searches the run's milestones.
    ///
    /// # Errors
    /// If the run or its snapshots are gone, or the check would test the workspace and not the copies.
    pub async fn run(
        &self,
        home: &Home,
        run: &RunId,
        mut on_progress: impl FnMut(BisectProgress<'_>),
    ) -> Result<Bisection> {
        let timeline = Timeline::load(&home.store().await?, run).await?;
        // Refuses a run that has no snapshot yet.
        timeline.after(0)?;
        let setup = timeline.state().setup();
        let workspace = workspace_of(setup)?;

        // A run that its host assembled has no settings, and gets the default confinement.
        let settings = Settings::of_run(setup).unwrap_or_default();
        let local = home.environment(settings.environment(workspace));
        local.check_copies(workspace, std::slice::from_ref(&self.check))?;
        if let Some(why) = local.why_plain_copies(workspace) {
            on_progress(BisectProgress::PlainCopies(&why));
        }

        let snapshots = home.snapshots()?;
        let left_out = snapshots.left_out(run).await?;
        let timeout = self.timeout.unwrap_or(timeline.state().budget().check_timeout());
        let check = Command::new("sh")
            .with_args(["-c", &self.check])
            .with_access(Access::ReadWrite)
            .with_timeout(timeout);
        let mut search = Search { snapshots, local, check, workspace, left_out, on_progress };
        search.among(timeline.milestones()).await
    }
}

struct Search<'a, F> {
    snapshots: SnapshotStore,
    local: Local,
    check: Command,
    workspace: &'a Path,
    /// What the copies borrow from the workspace as it is now.
    left_out: Vec<PathBuf>,
    on_progress: F,
}

impl<F: FnMut(BisectProgress<'_>)> Search<'_, F> {
    async fn among(&mut self, milestones: &[Milestone]) -> Result<Bisection> {
        let Some(mut bad) = milestones.len().checked_sub(1) else {
            return Ok(Bisection::NeverPassed);
        };
        let Some(mut output) = self.failure_on(&milestones[bad]).await? else {
            return Ok(Bisection::StillPasses);
        };
        let mut good = None;
        if bad > 0 && self.failure_on(&milestones[0]).await?.is_none() {
            good = Some(0);
        }
        loop {
            let next = match good {
                Some(good) if good + 1 == bad => break,
                Some(good) => usize::midpoint(good, bad),
                // With no pass to halve towards, any milestone may hold the only one.
                None if bad > 1 => bad - 1,
                None => return Ok(Bisection::NeverPassed),
            };
            if let Some(failure) = self.failure_on(&milestones[next]).await? {
                bad = next;
                output = failure;
            } else {
                good = Some(next);
            }
        }
        let milestone = milestones[bad].clone();
        let before = milestones[bad - 1].snapshot();
        let changes = self.snapshots.diff(before, milestone.snapshot()).await?;
        Ok(Bisection::Broke(Box::new(Breakage { milestone, changes, output })))
    }

    /// Runs the check on a fresh copy, and gives its output unless it passes.
    async fn failure_on(&mut self, milestone: &Milestone) -> Result<Option<Output>> {
        let scratch = tempfile::Builder::new().prefix("lh-bisect-").tempdir()?;
        let copy = scratch.path().canonicalize()?.join("workspace");
        self.snapshots.export(milestone.snapshot(), &copy).await?;
        let group = CommandGroup::new();
        let bare = WorkspaceCopy::new(&copy, self.workspace, &self.left_out);
        self.local.furnish(&bare, &group).await?;
        let check = self.check.clone().with_folder(copy).with_group(&group);
        let output = self.local.run(check).await?;
        (self.on_progress)(BisectProgress::Checked { milestone, output: &output });
        if output.outcome() == Outcome::Pass {
            return Ok(None);
        }
        Ok(Some(output))
    }
}

//! `lh bisect`: finds where a check went from passing to failing, in scratch copies.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use longhorizon::local::Local;
use longhorizon::snapshots::SnapshotStore;
use longhorizon::{
    Access, Command, CommandGroup, Environment, Error, Home, Milestone, Outcome, Output, Result,
    Settings, WorkspaceCopy, excerpt,
};
use serde_json::json;

use crate::args::WhichRun;
use crate::terminal::{self, note};
use crate::{runs, time_travel};

/// The check passes at the end, or never passed: no round broke it.
const NOTHING_BROKE: u8 = 3;
const MAX_OUTPUT_BYTES: usize = 2000;

#[derive(Args)]
pub(crate) struct BisectArgs {
    #[command(flatten)]
    which: WhichRun,
    /// The command that now fails. It runs in scratch copies, with the workspace's ignored files
    #[arg(long, value_name = "CMD")]
    check: String,
    /// Time for one run of the check [default: the run's own]
    #[arg(long, value_name = "TIME", value_parser = longhorizon::parse_duration)]
    check_timeout: Option<Duration>,
    /// Print one object, whose `round` is null if no round broke the check
    #[arg(long)]
    json: bool,
}

struct Probe {
    snapshots: SnapshotStore,
    local: Local,
    check: Command,
    workspace: PathBuf,
    /// What the copies borrow from the workspace as it is now.
    left_out: Vec<PathBuf>,
}

pub(crate) async fn bisect(args: BisectArgs, home: &Home) -> Result<u8> {
    if args.check.trim().is_empty() {
        return Err(Error::invalid("the check is empty: give the command that now fails"));
    }
    let timeline = runs::open(home, &args.which).await?;
    timeline.after(0)?;
    let timeout = args.check_timeout.unwrap_or(timeline.state().budget().check_timeout());
    let setup = timeline.state().setup();
    let folder = setup.folder().unwrap_or(&args.which.folder);
    let local = home.environment(Settings::of_run(setup).unwrap_or_default().environment(folder));
    local.check_copies(folder, std::slice::from_ref(&args.check))?;
    if let Some(why) = local.why_plain_copies(folder) {
        note(format_args!(
            "The copies have no .git and none of the folders above (no overlay: {why})."
        ));
    }
    let snapshots = home.snapshots()?;
    let probe = Probe {
        workspace: folder.to_owned(),
        left_out: snapshots.left_out(setup.run()).await?,
        snapshots,
        local,
        check: Command::new("sh")
            .with_args(["-c", &args.check])
            .with_access(Access::ReadWrite)
            .with_timeout(timeout),
    };
    let milestones = timeline.milestones();
    let (text, report, code) = match probe.search(milestones).await? {
        Finding::Broke(index, output) => {
            let (good, bad) = (&milestones[index - 1], &milestones[index]);
            let changes = probe.snapshots.diff(good.snapshot(), bad.snapshot()).await?;
            let output = output.to_string();
            let text = format!(
                "The check broke {}:\n{}\n\n{}",
                place(bad),
                time_travel::as_lines(&changes),
                excerpt(&output, MAX_OUTPUT_BYTES)
            );
            let by = if bad.is_rounds_work() { "round" } else { "person" };
            (
                text,
                json!({ "round": bad.round(), "by": by, "changes": time_travel::as_json(&changes), "output": output }),
                0,
            )
        }
        Finding::NotBroken(why) => {
            (why.to_owned(), json!({ "round": null, "reason": why }), NOTHING_BROKE)
        }
    };
    terminal::result(&if args.json { report.to_string() } else { text })?;
    Ok(code)
}

enum Finding {
    /// The check passes just before this milestone, and fails on it.
    Broke(usize, Output),
    NotBroken(&'static str),
}

impl Probe {
    async fn search(&self, milestones: &[Milestone]) -> Result<Finding> {
        let mut bad = milestones.len() - 1;
        let Some(mut failure) = self.failure(&milestones[bad]).await? else {
            return Ok(Finding::NotBroken("The check passes on the run's latest snapshot."));
        };
        // With a pass at the start the search can halve. Without one, any milestone may hold the only pass.
        let mut good = (bad > 0 && self.failure(&milestones[0]).await?.is_none()).then_some(0);
        loop {
            let next = match good {
                Some(good) if good + 1 == bad => return Ok(Finding::Broke(bad, failure)),
                Some(good) => usize::midpoint(good, bad),
                None if bad > 1 => bad - 1,
                None => {
                    return Ok(Finding::NotBroken("The check passes on no snapshot of the run."));
                }
            };
            match self.failure(&milestones[next]).await? {
                Some(output) => (bad, failure) = (next, output),
                None => good = Some(next),
            }
        }
    }

    /// Runs the check on a fresh copy. One that times out counts as failing: a hang is a breakage.
    async fn failure(&self, milestone: &Milestone) -> Result<Option<Output>> {
        let scratch = tempfile::Builder::new().prefix("lh-bisect-").tempdir()?;
        let copy = scratch.path().canonicalize()?.join("workspace");
        self.snapshots.export(milestone.snapshot(), &copy).await?;
        let group = CommandGroup::new();
        let bare = WorkspaceCopy::new(&copy, &self.workspace, &self.left_out);
        self.local.furnish(&bare, &group).await?;
        let check = self.check.clone().with_folder(copy).with_group(&group);
        let output = self.local.run(check).await?;
        note(format_args!("{}: {} ({})", place(milestone), output.outcome(), output.exit()));
        Ok((output.outcome() != Outcome::Pass).then_some(output))
    }
}

fn place(milestone: &Milestone) -> String {
    match (milestone.is_rounds_work(), milestone.round()) {
        (true, round) => format!("in round {round}"),
        (false, 0) => "before the first round".to_owned(),
        (false, round) => format!("with an edit or restore after round {round}"),
    }
}

//! `lh diff`, `lh restore` and `lh fork`.

use std::path::{Component, Path, PathBuf};

use clap::{ArgGroup, Args};
use longhorizon::{
    Change, Error, Event, Home, LeftOut, Restoration, RestorePoint, Result, RunId, SnapshotId,
};
use serde_json::{Value, json};

use crate::args::WhichRun;
use crate::runs;
use crate::terminal::{self, note};

const MAX_PATCH_BYTES: usize = 64 << 20;
const SHORT_ID_BYTES: usize = 12;

#[derive(Args)]
pub(crate) struct DiffArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Only this round's work, even if it was rolled back
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to"])]
    round: Option<u32>,
    /// Compare from the end of this round [default: 0, the start]
    #[arg(long, value_name = "N")]
    from: Option<u32>,
    /// Compare up to the end of this round [default: the run's latest snapshot]
    #[arg(long, value_name = "N")]
    to: Option<u32>,
    /// List the paths without their content
    #[arg(long)]
    stat: bool,
    /// Print one object with the changes and the patch
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("point").required(true))]
pub(crate) struct RestoreArgs {
    #[command(flatten)]
    which: WhichRun,
    /// The end of this round; 0 is the start. Later facts are dropped
    #[arg(long, value_name = "N", group = "point")]
    round: Option<u32>,
    /// A snapshot that the run named, by its id or the start of it
    #[arg(long, value_name = "ID", group = "point")]
    snapshot: Option<String>,
    /// Take back the latest restore
    #[arg(long, group = "point")]
    undo: bool,
    /// Bring back only this file or folder, named from the top of the workspace
    #[arg(long = "path", value_name = "PATH", conflicts_with = "undo")]
    paths: Vec<PathBuf>,
    /// Print one object that says what changed
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub(crate) struct ForkArgs {
    #[command(flatten)]
    which: WhichRun,
    /// The round to go on from; 0 is the start
    #[arg(long, value_name = "N")]
    round: u32,
    /// A new or empty folder for the fork [default: the run's own, which is saved and restored]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// Print one object with the new run's id
    #[arg(long)]
    json: bool,
}

pub(crate) async fn diff(args: DiffArgs, home: &Home) -> Result<u8> {
    let timeline = runs::open(home, &args.which).await?;
    let start = timeline.after(args.from.unwrap_or(0))?;
    let (from, to) = match (args.round, args.to) {
        (Some(round), _) => timeline.work_of(round)?,
        (None, Some(round)) => (start, timeline.after(round)?),
        (None, None) => (start, timeline.state().snapshot().unwrap_or(start)),
    };
    if timeline.state().ending().is_none() {
        note("The run is under way or was killed, so what it has not yet seen is not shown.");
    }
    let snapshots = home.snapshots()?;
    let changes = snapshots.diff(from, to).await?;
    let patch =
        if args.stat { None } else { Some(snapshots.patch(from, to, MAX_PATCH_BYTES).await?) };
    if args.json {
        terminal::result(
            &json!({ "from": from, "to": to, "changes": as_json(&changes), "patch": patch })
                .to_string(),
        )?;
    } else if changes.is_empty() {
        note("No files changed.");
    } else {
        terminal::exact_result(
            &patch.filter(|patch| !patch.is_empty()).unwrap_or_else(|| as_lines(&changes)),
        )?;
    }
    Ok(0)
}

pub(crate) async fn restore(args: RestoreArgs, home: &Home) -> Result<u8> {
    let timeline = runs::open(home, &args.which).await?;
    let (run, folder) =
        (timeline.state().setup().run(), runs::folder_of(timeline.state().setup())?);
    let paths = args.paths.iter().map(|path| from_top(path, folder)).collect();
    let point = match (args.round, &args.snapshot) {
        (Some(round), _) if args.paths.is_empty() => RestorePoint::Round(round),
        (Some(round), _) => RestorePoint::Files(timeline.after(round)?.clone(), paths),
        (None, Some(prefix)) => RestorePoint::Files(timeline.find(prefix)?.clone(), paths),
        (None, None) => RestorePoint::Undo,
    };
    // A workspace that was deleted outright is what a restore is most needed for.
    std::fs::create_dir_all(folder)?;
    if timeline.state().handed_to().is_some() {
        retrieve(home, folder, run).await?;
    }
    let restored = home.time_machine(folder).await?.restore(run, point).await?;
    for round in args.round.map(|round| timeline.outside_effects_after(round)).unwrap_or_default() {
        note(format_args!(
            "Round {round} had effects outside the workspace, which are not undone."
        ));
    }
    report(&restored, args.json, &as_lines(restored.changes()))?;
    note(format_args!("Undo with: lh restore {run} --undo"));
    Ok(0)
}

/// Takes a run back from a fleet with its work, and says what that changed.
pub(crate) async fn retrieve(home: &Home, folder: &Path, run: &RunId) -> Result<()> {
    let Some(moved) = home.time_machine(folder).await?.retrieve(run).await? else { return Ok(()) };
    moved.describe().into_iter().for_each(note);
    if let Event::Moved { saved: Some(saved), replaced_edits, .. } = &moved
        && !replaced_edits.is_empty()
    {
        note(how_to_recover(run, saved));
    }
    Ok(())
}

pub(crate) async fn fork(args: ForkArgs, home: &Home) -> Result<u8> {
    let timeline = runs::open(home, &args.which).await?;
    let setup = timeline.state().setup();
    timeline.after(args.round)?;
    let new_folder = args.into.as_deref().filter(|folder| !folder.exists());
    let folder = match &args.into {
        Some(folder) => make_empty(folder)?,
        None => runs::folder_of(setup)?,
    };
    let fork = async { home.time_machine(folder).await?.fork(setup.run(), args.round).await };
    // Only an empty folder can be removed, so nothing is lost.
    let fork = fork.await.inspect_err(|_| _ = new_folder.map(std::fs::remove_dir))?;
    report(&fork, args.json, fork.run().as_str())?;
    if args.into.is_none() && !fork.changes().is_empty() {
        note(as_lines(fork.changes()));
        note(how_to_recover(fork.run(), fork.saved()));
    }
    note(format_args!("Go on with: lh resume {}", fork.run()));
    Ok(0)
}

/// Guarantee 6: every restore says how to get back what it replaced.
pub(crate) fn how_to_recover(run: &RunId, saved: &SnapshotId) -> String {
    let short = saved.as_str().get(..SHORT_ID_BYTES).unwrap_or(saved.as_str());
    format!(
        "To get it back, with the run stopped: lh restore {run} --snapshot {short} [--path PATH]"
    )
}

fn report(restored: &Restoration, json: bool, plain: &str) -> Result<()> {
    if !restored.kept().is_empty() {
        note(format_args!("Left as they were: {}", LeftOut::list(restored.kept())));
    }
    let (run, saved, kept) = (restored.run(), restored.saved(), restored.kept());
    match (json, plain) {
        (true, _) => terminal::result(&json!({ "run": run, "saved": saved, "changes": as_json(restored.changes()), "kept": kept }).to_string()),
        (false, "") => terminal::result("No files changed."),
        (false, text) => terminal::result(text),
    }
}

fn make_empty(folder: &Path) -> Result<&Path> {
    let refuse =
        |why: String| Error::invalid(format!("cannot fork into {}: {why}", folder.display()));
    std::fs::create_dir_all(folder).map_err(|error| refuse(error.to_string()))?;
    match folder.read_dir()?.next() {
        None => Ok(folder),
        Some(_) => Err(refuse("it is not empty. Name a new folder".to_owned())),
    }
}

fn from_top(path: &Path, top: &Path) -> PathBuf {
    path.strip_prefix(top)
        .unwrap_or(path)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

pub(crate) fn as_lines(changes: &[Change]) -> String {
    changes.iter().map(Change::to_string).collect::<Vec<_>>().join("\n")
}

pub(crate) fn as_json(changes: &[Change]) -> Value {
    changes
        .iter()
        .map(|change| json!({ "path": change.path().to_string_lossy(), "kind": change.kind() }))
        .collect()
}

//! `lh restore`.

use std::path::{Component, Path, PathBuf};

use clap::{ArgGroup, Args};
use longhorizon::{Home, RestorePoint, Result, State, runs};

use crate::options::WhichRun;
use crate::output::changes;
use crate::output::terminal::note;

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

pub(crate) async fn restore(args: RestoreArgs, home: &Home) -> Result<u8> {
    let timeline = args.which.timeline(home).await?;
    let setup = timeline.state().setup();
    let run = setup.run();
    let folder = runs::workspace_of(setup)?;
    let paths = args.paths.iter().map(|path| from_top(path, folder)).collect();
    let point = match (args.round, &args.snapshot) {
        (Some(round), _) if args.paths.is_empty() => RestorePoint::Round(round),
        (Some(round), _) => RestorePoint::Files(timeline.after(round)?.clone(), paths),
        (None, Some(prefix)) => RestorePoint::Files(timeline.find(prefix)?.clone(), paths),
        (None, None) => RestorePoint::Undo,
    };
    let time_machine = runs::time_machine(home, timeline.state()).await?;
    if timeline.state().handed_to().is_some()
        && let Some(moved) = time_machine.retrieve(run).await?
    {
        changes::show_retrieved(run, &moved);
    }
    let restored = time_machine.restore(run, point).await?;
    for round in args.round.map(|round| timeline.outside_effects_after(round)).unwrap_or_default() {
        note(format_args!(
            "Round {round} had effects outside the workspace, which are not undone."
        ));
    }
    changes::show_restored(&restored, args.json, &changes::as_lines(restored.changes()))?;
    changes::show_branch(&State::load(&home.store().await?, run).await?);
    note(format_args!("Undo with: lh restore {run} --undo"));
    Ok(0)
}

fn from_top(path: &Path, top: &Path) -> PathBuf {
    path.strip_prefix(top)
        .unwrap_or(path)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

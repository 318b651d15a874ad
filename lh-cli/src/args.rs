//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::bisect::BisectArgs;
use crate::doctor::DoctorArgs;
use crate::eval::EvalArgs;
use crate::evolve::EvolveArgs;
use crate::export::ExportArgs;
use crate::flags::{Flags, Limits};
#[cfg(feature = "temporal")]
use crate::fleet::{RemoteArgs, WorkerArgs};
use crate::gc::GcArgs;
use crate::init::InitArgs;
use crate::inspect::{LogArgs, RunsArgs, ShowArgs};
use crate::lessons::LessonsArgs;
use crate::steer::{HaltArgs, SayArgs};
use crate::store::StoreArgs;
use crate::time_travel::{DiffArgs, ForkArgs, RestoreArgs};
use crate::web::WebArgs;

const EXIT_CODES: &str = "\
Exit codes:
  0    complete, unverified
  1    failed
  2    bad usage or settings
  3    blocked, stalled, exhausted
  4    waiting, paused
  130  interrupted";

/// Keeps an AI agent working until a goal is verified done.
#[derive(Parser)]
#[command(name = "lh", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Work at a goal until it is verified
    #[command(after_help = "\
Example:
  lh run \"Make the tests pass\" --agent deepseek:deepseek-v4-pro --check \"cargo test\" --protect \"tests/**\"")]
    Run(Box<RunArgs>),
    /// Take up a run again, with its settings and spending intact
    #[command(after_help = "Example:\n  lh resume --message \"Also add a --verbose flag\"")]
    Resume(ResumeArgs),
    /// Send a message, which the run's next call sees
    #[command(after_help = "Example:\n  lh tell \"Keep the public API as it is\"")]
    Tell(SayArgs),
    /// Answer a run's question, or approve or deny its step
    #[command(after_help = "Example:\n  lh answer \"no, use the staging server\"")]
    Answer(SayArgs),
    /// End a run once the call under way has finished
    #[command(after_help = "Example:\n  lh pause && vi src/lib.rs && lh resume")]
    Pause(HaltArgs),
    /// End a run at once. It can be resumed
    #[command(after_help = "Example:\n  lh stop 3f2a")]
    Stop(HaltArgs),
    /// List the runs, newest first
    #[command(after_help = "Example:\n  lh runs -C .")]
    Runs(RunsArgs),
    /// Show a run's requirements with their evidence, its facts and its spending
    #[command(after_help = "Example:\n  lh show 3f2a")]
    Show(ShowArgs),
    /// Print what has happened in a run
    #[command(after_help = "Example:\n  lh log --follow")]
    Log(LogArgs),
    /// Print all that is known of a run, as Markdown, JSON or a web page
    #[command(after_help = "Example:\n  lh export > report.md")]
    Export(ExportArgs),
    /// Open the workbench: start, watch, steer and inspect runs in a browser
    #[command(after_help = "Example:\n  lh web --port 0 --no-open")]
    Web(WebArgs),
    /// Show what a run, or one of its rounds, changed
    #[command(after_help = "Example:\n  lh diff --round 3")]
    Diff(DiffArgs),
    /// Take the workspace back to a round or a snapshot, saving what is there first
    #[command(after_help = "Example:\n  lh restore --round 2")]
    Restore(RestoreArgs),
    /// Make a new run from the end of a round
    #[command(after_help = "Example:\n  lh fork --round 2 --into ../other-way")]
    Fork(ForkArgs),
    /// Name the round that broke a check, working in a scratch copy
    #[command(after_help = "Example:\n  lh bisect --check \"cargo test parser\"")]
    Bisect(BisectArgs),
    /// Run a suite of tasks under several settings, and compare them
    #[command(
        after_help = "Example:\n  lh eval suites/starter --agent claude --preset direct --preset audit"
    )]
    Eval(Box<EvalArgs>),
    /// Propose better prompts and settings from a suite's failures, and keep one that wins
    #[command(after_help = "Example:\n  lh evolve suites/starter --share 0.2")]
    Evolve(Box<EvolveArgs>),
    /// List or remove a project's lessons, or save a run's procedure as a skill
    #[command(after_help = "Example:\n  lh lessons remove 3")]
    Lessons(LessonsArgs),
    /// Work on the runs that are given to a Temporal server
    #[cfg(feature = "temporal")]
    #[command(
        after_help = "Example:\n  LH_STORE=postgres://lh@db/runs lh worker --temporal temporal:7233 --work /srv/runs"
    )]
    Worker(WorkerArgs),
    /// Free the space that old runs' snapshots take
    #[command(after_help = "Example:\n  lh gc")]
    Gc(GcArgs),
    /// Say which backends are usable, and how to mend what is wrong
    #[command(after_help = "Example:\n  lh doctor")]
    Doctor(DoctorArgs),
    /// Write a commented lh.toml from what is found, and trust this folder
    #[command(after_help = "Example:\n  lh init")]
    Init(InitArgs),
    /// Print the JSON Schema of lh.toml
    #[command(after_help = "Example:\n  lh schema > lh.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(lh completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// What is wanted, or @FILE to read that from a file
    pub(crate) goal: String,
    /// The workspace
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    pub(crate) folder: PathBuf,
    #[command(flatten)]
    pub(crate) flags: Flags,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    pub(crate) remote: RemoteArgs,
    /// Print one report object instead of the reply
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct ResumeArgs {
    #[command(flatten)]
    pub(crate) which: WhichRun,
    /// An answer to the run's question, or a further request
    #[arg(long, value_name = "TEXT")]
    pub(crate) message: Option<String>,
    /// One more command that must exit 0
    #[arg(long = "check", value_name = "CMD")]
    pub(crate) checks: Vec<String>,
    #[command(flatten)]
    pub(crate) limits: Limits,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    pub(crate) remote: RemoteArgs,
    /// Print one report object instead of the reply
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct WhichRun {
    /// The run's id, or the start of it [default: the folder's latest run]
    pub(crate) run: Option<String>,
    /// The folder whose latest run is meant
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    pub(crate) folder: PathBuf,
}

//! The commands, each in a file with its arguments. `live` has what those that follow a run share,
//! and `desk` what those that serve other agents do.

mod a2a;
mod answer;
mod bisect;
mod completions;
mod desk;
mod diff;
mod doctor;
mod eval;
mod event;
mod evolve;
mod export;
mod fork;
mod gc;
mod init;
mod lessons;
mod live;
mod log;
mod mcp;
mod pause;
mod restore;
mod resume;
mod rules;
mod run;
mod runs;
mod schema;
mod show;
mod stop;
mod tell;
mod web;
#[cfg(feature = "temporal")]
mod worker;

use clap::{CommandFactory, Parser, Subcommand};
use longhorizon::Result;

use crate::options::store::StoreArgs;

const EXIT_CODES: &str = "\
Exit codes:
  0    complete, unverified
  1    failed
  2    bad usage or settings
  3    blocked, stalled, exhausted
  4    waiting, paused, suspended
  130  interrupted";

/// Keeps an AI agent working until a goal is verified done.
#[derive(Parser)]
#[command(name = "lh", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    store: StoreArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Work at a goal until it is verified
    #[command(after_help = "\
Example:
  lh run \"Make the tests pass\" --agent deepseek:deepseek-v4-pro --check \"cargo test\" --protect \"tests/**\"")]
    Run(Box<run::RunArgs>),
    /// Take up a run again, with its settings and spending intact
    #[command(after_help = "Example:\n  lh resume --message \"Also add a --verbose flag\"")]
    Resume(Box<resume::ResumeArgs>),
    /// Send a message, which the run's next call sees
    #[command(after_help = "Example:\n  lh tell \"Keep the public API as it is\"")]
    Tell(tell::SayArgs),
    /// Answer a run's question, or approve or deny its step
    #[command(after_help = "Example:\n  lh answer \"no, use the staging server\"")]
    Answer(tell::SayArgs),
    /// Deliver an event, which ends a run's wait for it
    #[command(after_help = "Example:\n  lh event ci-finished --data @result.json")]
    Event(event::EventArgs),
    /// End a run once the call under way has finished
    #[command(after_help = "Example:\n  lh pause && vi src/lib.rs && lh resume")]
    Pause(pause::HaltArgs),
    /// End a run at once. It can be resumed
    #[command(after_help = "Example:\n  lh stop 3f2a")]
    Stop(pause::HaltArgs),
    /// List the runs, newest first
    #[command(after_help = "Example:\n  lh runs -C .")]
    Runs(runs::RunsArgs),
    /// Show a run's requirements with their evidence, its facts and its spending
    #[command(after_help = "Example:\n  lh show 3f2a")]
    Show(show::ShowArgs),
    /// Print what has happened in a run
    #[command(after_help = "Example:\n  lh log --follow")]
    Log(log::LogArgs),
    /// Print all that is known of a run, as Markdown, JSON or a web page
    #[command(after_help = "Example:\n  lh export > report.md")]
    Export(export::ExportArgs),
    /// Open the workbench: start, watch, steer and inspect runs in a browser
    #[command(after_help = "Example:\n  lh web --port 0 --no-open")]
    Web(web::WebArgs),
    /// Let an agent or an editor start and follow runs, as an MCP server on stdio
    #[command(after_help = "Example:\n  claude mcp add longhorizon -- lh mcp -C ~/app")]
    Mcp(mcp::McpArgs),
    /// Let other agents give this folder goals, as an A2A server
    #[command(after_help = "Example:\n  lh a2a -C ~/app --port 7471")]
    A2a(a2a::A2aArgs),
    /// Show what a run, or one of its rounds, changed
    #[command(after_help = "Example:\n  lh diff --round 3")]
    Diff(diff::DiffArgs),
    /// Take the workspace back to a round or a snapshot, saving what is there first
    #[command(after_help = "Example:\n  lh restore --round 2")]
    Restore(restore::RestoreArgs),
    /// Make a new run from the end of a round
    #[command(after_help = "Example:\n  lh fork --round 2 --into ../other-way")]
    Fork(fork::ForkArgs),
    /// Name the round that broke a check, working in a scratch copy
    #[command(after_help = "Example:\n  lh bisect --check \"cargo test parser\"")]
    Bisect(bisect::BisectArgs),
    /// Run a suite of tasks under several settings, and compare them
    #[command(
        after_help = "Example:\n  lh eval suites/starter --agent claude --preset direct --preset audit"
    )]
    Eval(Box<eval::EvalArgs>),
    /// Propose better prompts and settings from a suite's failures, and keep one that wins
    #[command(after_help = "Example:\n  lh evolve suites/starter --share 0.2")]
    Evolve(Box<evolve::EvolveArgs>),
    /// List or remove a project's lessons and made tools, or save a run's procedure as a skill
    #[command(after_help = "Example:\n  lh lessons remove 3")]
    Lessons(lessons::LessonsArgs),
    /// List, add or remove a project's standing rules, which an agent holds each step to
    #[command(after_help = "Example:\n  lh rules add \"Never touch billing\"")]
    Rules(rules::RulesArgs),
    /// Work on the runs that are given to a Temporal server
    #[cfg(feature = "temporal")]
    #[command(
        after_help = "Example:\n  LH_STORE=postgres://lh@db/runs lh worker --temporal temporal:7233 --work /srv/runs"
    )]
    Worker(worker::WorkerArgs),
    /// Free the space that old runs' snapshots take
    #[command(after_help = "Example:\n  lh gc")]
    Gc(gc::GcArgs),
    /// Say which backends are usable, and how to mend what is wrong
    #[command(after_help = "Example:\n  lh doctor")]
    Doctor(doctor::DoctorArgs),
    /// Write a commented lh.toml from what is found, and trust this folder
    #[command(after_help = "Example:\n  lh init")]
    Init(init::InitArgs),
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

/// Does the command, and gives its exit code.
pub(crate) async fn dispatch(Cli { command, store }: Cli) -> Result<u8> {
    match command {
        Command::Run(args) => run::run(*args, &store).await,
        Command::Resume(args) => resume::resume(*args, &store).await,
        Command::Tell(args) => tell::tell(args, &store.home().await?).await,
        Command::Answer(args) => answer::answer(args, &store.home().await?).await,
        Command::Event(args) => event::event(args, &store.home().await?).await,
        Command::Pause(args) => pause::pause(args, &store.home().await?).await,
        Command::Stop(args) => stop::stop(args, &store.home().await?).await,
        Command::Runs(args) => runs::runs(args, &store.home().await?).await,
        Command::Show(args) => show::show(args, &store.home().await?).await,
        Command::Log(args) => log::log(args, &store.home().await?).await,
        Command::Export(args) => export::export(args, &store.home().await?).await,
        Command::Web(args) => web::web(args, &store).await,
        Command::Mcp(args) => mcp::mcp(args, &store).await,
        Command::A2a(args) => a2a::a2a(args, &store).await,
        Command::Rules(args) => rules::rules(args, &store.home().await?).await,
        Command::Diff(args) => diff::diff(args, &store.home().await?).await,
        Command::Restore(args) => restore::restore(args, &store.home().await?).await,
        Command::Fork(args) => fork::fork(args, &store.home().await?).await,
        Command::Bisect(args) => bisect::bisect(args, &store.home().await?).await,
        Command::Eval(args) => eval::eval(*args).await,
        Command::Evolve(args) => evolve::evolve(*args, &store.home().await?).await,
        Command::Lessons(args) => lessons::lessons(args, &store.home().await?).await,
        #[cfg(feature = "temporal")]
        Command::Worker(args) => worker::worker(args, &store).await,
        Command::Gc(args) => gc::gc(args, &store.home().await?).await,
        Command::Doctor(args) => doctor::doctor(args, &store.home().await?).await,
        Command::Init(args) => init::init(args).await,
        Command::Schema => schema::schema(),
        Command::Completions { shell } => completions::completions(shell, Cli::command()),
    }
}

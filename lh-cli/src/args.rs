//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use longhorizon::{AgentSpec, AuditorSpec, Budget, Preset, Settings};

use crate::bisect::BisectArgs;
use crate::time_travel::{DiffArgs, ForkArgs, RestoreArgs};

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
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Work at a goal until it is verified
    #[command(after_help = "\
Example:
  lh run \"Make the tests pass\" --agent deepseek:deepseek-v4-pro --check \"cargo test\" --protect \"tests/**\"")]
    Run(Box<RunArgs>),
    /// Take up a run again, with its settings and spending intact
    Resume(ResumeArgs),
    /// Show what a run, or one of its rounds, changed
    Diff(DiffArgs),
    /// Take the workspace back to a round or a snapshot, saving what is there first
    Restore(RestoreArgs),
    /// Make a new run from the end of a round
    Fork(ForkArgs),
    /// Name the round that broke a check, working in a scratch copy
    Bisect(BisectArgs),
    /// Free the space that old runs' snapshots take
    Gc(crate::gc::GcArgs),
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// What is wanted, or @FILE to read that from a file
    pub(crate) goal: String,
    /// The workspace
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    pub(crate) folder: PathBuf,
    /// The agent for every role: PROVIDER:MODEL or command:COMMAND
    #[arg(long, value_name = "SPEC")]
    agent: Option<AgentSpec>,
    /// The planner's agent
    #[arg(long, value_name = "SPEC")]
    planner: Option<AgentSpec>,
    /// The executor's agent
    #[arg(long, value_name = "SPEC")]
    executor: Option<AgentSpec>,
    /// The auditor's agent, or `none` to let the checks decide
    #[arg(long, value_name = "SPEC|none")]
    auditor: Option<AuditorSpec>,
    /// audit, retry or direct [default: audit]
    #[arg(long, value_name = "NAME")]
    preset: Option<Preset>,
    /// A command that must exit 0 before the run is complete
    #[arg(long = "check", value_name = "CMD")]
    pub(crate) checks: Vec<String>,
    /// Paths that no step may create, change or delete, in gitignore syntax
    #[arg(long = "protect", value_name = "GLOB")]
    pub(crate) protected: Vec<String>,
    /// Ignored paths that snapshots should hold all the same
    #[arg(long = "include", value_name = "GLOB")]
    pub(crate) included: Vec<String>,
    #[command(flatten)]
    limits: Limits,
    /// End a command: agent that prints nothing for this long [default: off]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    idle_timeout: Option<Duration>,
    /// One more folder that every role may write to
    #[arg(long, value_name = "DIR")]
    writable: Vec<PathBuf>,
    /// A folder of build output, which planners and auditors may write to as well
    #[arg(long = "build-cache", value_name = "DIR")]
    build_caches: Vec<PathBuf>,
    /// Do not confine commands
    #[arg(long)]
    no_sandbox: bool,
    /// Where every role's model is served
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How a model API uses tools [default: native]
    #[arg(long, value_name = "MODE")]
    tool_mode: Option<ToolMode>,
    /// Model calls in one episode on a model API [default: 200]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// Print one report object instead of the reply
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ToolMode {
    /// Native tool calls
    Native,
    /// Schema-constrained actions, for models that have no tool calls
    Actions,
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

/// Totals for the whole run, across resumes.
#[derive(Args)]
pub(crate) struct Limits {
    /// Rounds in all [default: 50]
    #[arg(long, value_name = "N")]
    max_rounds: Option<u32>,
    /// Uncached tokens in all [default: 5000000 on a model API]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Running time in all, without pauses and limit waits [default: 8h]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_time: Option<Duration>,
    /// Time for one call to a planner, executor or auditor [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    step_timeout: Option<Duration>,
    /// Time for one check [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    check_timeout: Option<Duration>,
}

impl RunArgs {
    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.preset = self.preset.unwrap_or_default();
        settings.agent.clone_from(&self.agent);
        settings.planner.clone_from(&self.planner);
        settings.executor.clone_from(&self.executor);
        settings.auditor.clone_from(&self.auditor);
        settings.base_url.clone_from(&self.base_url);
        settings.actions = self.tool_mode == Some(ToolMode::Actions);
        settings.max_turns = self.max_turns;
        settings.writable.clone_from(&self.writable);
        settings.build_caches.clone_from(&self.build_caches);
        settings.idle_timeout = self.idle_timeout;
        settings.no_sandbox = self.no_sandbox;
        settings.budget = Some(self.limits.over(settings.default_budget()));
        settings
    }
}

impl Limits {
    pub(crate) fn over(&self, budget: Budget) -> Budget {
        budget
            .with_rounds(self.max_rounds.unwrap_or(budget.rounds()))
            .with_tokens(self.max_tokens.or(budget.tokens()))
            .with_time(self.max_time.unwrap_or(budget.time()))
            .with_step_timeout(self.step_timeout.unwrap_or(budget.step_timeout()))
            .with_check_timeout(self.check_timeout.unwrap_or(budget.check_timeout()))
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    // Lowered, since the parser would read `30M` as thirty months.
    humantime::parse_duration(&text.to_lowercase())
        .map_err(|_| "write a number and a unit, such as 90s, 30m or 8h".to_owned())
}

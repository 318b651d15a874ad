//! `lh eval`.

use std::path::{Path, PathBuf};

use clap::Args;
use longhorizon::eval::{Arm, Eval, ResultFolders, Suite, Trial};
use longhorizon::{AgentSpec, Detector, Home, Preset, Result, Settings, excerpt};

use crate::options::batch::Batch;
use crate::options::config;
use crate::options::flags::SharedFlags;
use crate::output::advice::with_flags;
use crate::output::exit;
use crate::output::terminal::{self, note};

const BAR_WIDTH: usize = 24;
const MAX_NAME_BYTES: usize = 60;

#[derive(Args)]
pub(crate) struct EvalArgs {
    /// A folder of task folders, or a checkout of a public benchmark
    suite: PathBuf,
    /// Only the tasks with this name, or that this glob matches
    #[arg(long, value_name = "GLOB")]
    task: Vec<String>,
    /// A preset. Each further one makes more arms
    #[arg(long, value_name = "NAME")]
    preset: Vec<Preset>,
    /// The agent for every role. Each further one makes more arms
    #[arg(long, value_name = "SPEC")]
    agent: Vec<AgentSpec>,
    /// A settings file. Each further one makes more arms
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Add an arm that tries again as retry does, and never sees the check or its output
    #[arg(long)]
    blind: bool,
    /// Run each task's own solution and no agent, to see that this machine can grade the suite
    #[arg(long, conflicts_with_all = ["preset", "agent", "blind"])]
    reference: bool,
    /// The agent that decides the points of a rubric that have no command
    #[arg(long, value_name = "SPEC")]
    judge: Option<AgentSpec>,
    #[command(flatten)]
    batch: Batch,
    /// Print one object instead of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: SharedFlags,
}

pub(crate) async fn eval(args: EvalArgs) -> Result<u8> {
    let mut suite = Suite::read(&args.suite)?;
    for warning in suite.warnings() {
        terminal::warn(warning);
    }
    if !args.task.is_empty() {
        suite = suite.matching(&args.task)?;
    }
    let arms = arms(&args, &suite).await?;
    let folder = args.batch.folder(&ResultFolders::of_evals(&Home::locate()?, &suite))?;
    let mut eval = arms.into_iter().fold(Eval::new(suite, &folder), Eval::with_arm);
    if let Some(judge) = &args.judge {
        eval = eval.with_judge(judges_settings(&args, judge)?);
    }
    let eval = eval.with_repeats(args.batch.repeats).with_parallel(args.batch.jobs.into());
    let size = eval.size();
    let mut done = 0;
    draw_bar(done, size);
    let report = eval.run(|trial| {
        done += 1;
        show(trial, done, size);
    });
    let mut report = tokio::select! {
        report = report => report?,
        _ = tokio::signal::ctrl_c() => {
            note("Interrupted. The same command with --resume, or the same --out, goes on.");
            return Ok(exit::INTERRUPTED);
        }
    };
    for trial in &mut report.trials {
        trial.reason = crate::output::views::reason(trial.status, &trial.reason);
        trial.error = trial.error.as_deref().map(with_flags);
    }
    let json = serde_json::to_string(&report)?;
    let page = folder.join("report.html");
    std::fs::write(folder.join("report.json"), &json)?;
    std::fs::write(&page, report.to_html())?;
    note(format_args!("Report: {}", page.display()));
    terminal::result(&if args.json { json } else { report.to_string() })?;
    let has_errors = report.arms.iter().any(|arm| arm.errors > 0);
    let cannot_grade = args.reference && report.trials.iter().any(|trial| !trial.solved);
    Ok(if has_errors || cannot_grade { 1 } else { 0 })
}

/// One arm for each combination, named after what differs among them.
async fn arms(args: &EvalArgs, suite: &Suite) -> Result<Vec<Arm>> {
    if args.reference {
        let mut settings = config::sources(first_config(args)).without_project()?;
        args.flags.apply(&mut settings, None, None)?;
        return Ok(vec![Arm::reference("reference", settings)]);
    }
    let mut arms = Vec::new();
    for config in each_or_none(&args.config) {
        let config = config.map(PathBuf::as_path);
        for agent in each_or_none(&args.agent) {
            for preset in each_or_none(&args.preset) {
                let settings = settings(args, suite, config, agent, preset.copied()).await?;
                let mut name = differences(args, config, agent);
                if args.preset.len() > 1 || args.blind || name.is_empty() {
                    name.push(settings.preset.to_string());
                }
                arms.push(Arm::new(name.join(" "), settings));
            }
            if args.blind {
                let settings = settings(args, suite, config, agent, Some(Preset::Retry)).await?;
                let mut name = differences(args, config, agent);
                name.push("blind".to_owned());
                arms.push(Arm::blind(name.join(" "), settings));
            }
        }
    }
    Ok(arms)
}

async fn settings(
    args: &EvalArgs,
    suite: &Suite,
    config: Option<&Path>,
    agent: Option<&AgentSpec>,
    preset: Option<Preset>,
) -> Result<Settings> {
    let mut settings = config::sources(config).without_project()?;
    args.flags.apply(&mut settings, preset, agent.map(|it| vec![it.clone()]))?;
    // No other role is called, so none needs an agent found for it.
    if suite.is_for_auditors() && settings.agent.is_none() {
        settings.agent = settings.auditor.clone().filter(|agents| !agents.is_empty());
    }
    if let Some(notice) = Detector::new().fill(&mut settings).await? {
        terminal::notify(&notice);
    }
    if settings.lessons || settings.telemetry.otlp.is_some() {
        terminal::warn("an evaluation's runs share no lessons, and send no traces");
    }
    settings.with_plan_read()
}

/// The judge is reached as the first arm's agents are. Their limits are not its own.
fn judges_settings(args: &EvalArgs, judge: &AgentSpec) -> Result<Settings> {
    let mut arms = config::sources(first_config(args)).without_project()?;
    args.flags.apply(&mut arms, None, None)?;
    let mut settings = Settings::new(judge.clone());
    settings.agents = arms.agents;
    settings.writable = arms.writable;
    settings.no_sandbox = arms.no_sandbox;
    settings.use_login = arms.use_login;
    // A server that was named for a local model is not where a vendor's model is.
    if judge.to_string().starts_with("compat:") || args.agent.contains(judge) {
        settings.base_url = arms.base_url;
        settings.tool_mode = arms.tool_mode;
    }
    Ok(settings)
}

fn first_config(args: &EvalArgs) -> Option<&Path> {
    args.config.first().map(PathBuf::as_path)
}

/// The parts of an arm's name that tell it from those of other files and agents.
fn differences(args: &EvalArgs, config: Option<&Path>, agent: Option<&AgentSpec>) -> Vec<String> {
    let mut parts = Vec::new();
    if let Some(config) = config
        && args.config.len() > 1
    {
        parts.push(config_name(config, &args.config));
    }
    if let Some(agent) = agent
        && args.agent.len() > 1
    {
        parts.push(agent_name(agent, &args.agent));
    }
    parts
}

fn each_or_none<T>(values: &[T]) -> Vec<Option<&T>> {
    if values.is_empty() { vec![None] } else { values.iter().map(Some).collect() }
}

fn config_name(path: &Path, all: &[PathBuf]) -> String {
    let is_unique = all.iter().filter(|it| it.file_stem() == path.file_stem()).count() == 1;
    match path.file_stem() {
        Some(stem) if is_unique => stem.display().to_string(),
        _ => path.display().to_string(),
    }
}

fn agent_name(agent: &AgentSpec, all: &[AgentSpec]) -> String {
    let name = agent.to_string();
    if excerpt(&name, MAX_NAME_BYTES) == name && !name.contains('\n') {
        return name;
    }
    format!("agent {}", all.iter().take_while(|it| *it != agent).count() + 1)
}

fn show(trial: &Trial, done: usize, size: usize) {
    note(format_args!("[{done}/{size}] {} under {}: {}", trial.task, trial.arm, trial.grade()));
    draw_bar(done, size);
}

/// The next note takes its place.
fn draw_bar(done: usize, size: usize) {
    if done < size {
        let full = "#".repeat(done * BAR_WIDTH / size);
        terminal::status(&format!("[{full:-<BAR_WIDTH$}] {done}/{size}"));
    }
}

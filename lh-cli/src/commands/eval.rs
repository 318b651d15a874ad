//! `lh eval`.

use std::path::{Path, PathBuf};

use clap::Args;
use longhorizon::eval::{Arm, Eval, ResultFolders, Suite, Trial};
use longhorizon::{AgentSpec, Detector, Home, Preset, Result, excerpt};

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
    /// A folder of task folders
    suite: PathBuf,
    /// A preset. Each further one makes more arms
    #[arg(long, value_name = "NAME")]
    preset: Vec<Preset>,
    /// The agent for every role. Each further one makes more arms
    #[arg(long, value_name = "SPEC")]
    agent: Vec<AgentSpec>,
    /// A settings file. Each further one makes more arms
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    #[command(flatten)]
    batch: Batch,
    /// Print one object instead of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: SharedFlags,
}

pub(crate) async fn eval(args: EvalArgs) -> Result<u8> {
    let suite = Suite::read(&args.suite)?;
    let arms = arms(&args).await?;
    let folder = args.batch.folder(&ResultFolders::of_evals(&Home::locate()?, &suite))?;
    let eval = arms.into_iter().fold(Eval::new(suite, &folder), Eval::with_arm);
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
    Ok(if has_errors { 1 } else { 0 })
}

/// One arm for each combination, named after what differs among them.
async fn arms(args: &EvalArgs) -> Result<Vec<Arm>> {
    let mut arms = Vec::new();
    for config in each_or_none(&args.config) {
        for agent in each_or_none(&args.agent) {
            for preset in each_or_none(&args.preset) {
                arms.push(arm(args, config.map(PathBuf::as_path), agent, preset.copied()).await?);
            }
        }
    }
    Ok(arms)
}

async fn arm(
    args: &EvalArgs,
    config: Option<&Path>,
    agent: Option<&AgentSpec>,
    preset: Option<Preset>,
) -> Result<Arm> {
    let mut settings = config::sources(config).without_project()?;
    args.flags.apply(&mut settings, preset, agent.map(|it| vec![it.clone()]))?;
    if let Some(notice) = Detector::new().fill(&mut settings).await? {
        terminal::notify(&notice);
    }
    if settings.lessons || settings.telemetry.otlp.is_some() {
        terminal::warn("an evaluation's runs share no lessons, and send no traces");
    }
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
    if args.preset.len() > 1 || parts.is_empty() {
        parts.push(settings.preset.to_string());
    }
    Ok(Arm::new(parts.join(" "), settings.with_plan_read()?))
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

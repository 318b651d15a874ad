//! `lh eval`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::{Args, value_parser};
use longhorizon::eval::{Arm, Eval, Suite, Trial};
use longhorizon::{AgentSpec, Error, Home, Preset, Result, SettingsFile, excerpt};

use crate::config::user_file;
use crate::flags::SharedFlags;
use crate::terminal::{self, note};
use crate::{detect, exit};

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

/// How a suite is run.
#[derive(Args)]
pub(crate) struct Batch {
    /// Runs of each task under each arm
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=10_000))]
    pub(crate) repeats: u32,
    /// Runs that go on at once
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    pub(crate) jobs: u16,
    /// The folder for workspaces and results. What it holds already is taken up [default: a new one]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Take up the suite's latest results
    #[arg(long, conflicts_with = "out")]
    resume: bool,
}

impl Batch {
    pub(crate) fn folder(&self, home: &Home, kind: &str, suite: &Suite) -> Result<PathBuf> {
        let key = blake3::hash(suite.folder().as_os_str().as_encoded_bytes()).to_hex();
        let all = home.root().join(kind).join(&key[..12]);
        let folder = match (&self.out, self.resume) {
            (Some(out), _) => out.clone(),
            (_, false) => {
                let now = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
                all.join(now.replace(':', ""))
            }
            (_, true) => {
                // A call that was refused leaves a folder in which nothing began.
                let has_begun = |it: &PathBuf| {
                    inside(&it.join("trials")).any(|it| it.join("run.json").exists())
                };
                let latest = inside(&all).filter(has_begun).max();
                latest.ok_or_else(|| Error::invalid("this suite has no results to resume"))?
            }
        };
        note(format_args!("Results: {}", folder.display()));
        Ok(folder)
    }
}

fn inside(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(crate) async fn eval(args: EvalArgs) -> Result<u8> {
    let (suite, arms) = (Suite::read(&args.suite)?, arms(&args).await?);
    let folder = args.batch.folder(&Home::locate()?, "evals", &suite)?;
    let eval = arms.into_iter().fold(Eval::new(suite, &folder), Eval::with_arm);
    let eval = eval.with_repeats(args.batch.repeats).with_parallel(args.batch.jobs.into());
    let (size, mut done) = (eval.size(), 0);
    draw_bar(done, size);
    let report = eval.run(|trial| {
        done += 1;
        show(trial, done, size);
    });
    let report = tokio::select! {
        report = report => report?,
        _ = tokio::signal::ctrl_c() => {
            note("Interrupted. The same command with --resume, or the same --out, goes on.");
            return Ok(exit::INTERRUPTED);
        }
    };
    let (json, page) = (serde_json::to_string(&report)?, folder.join("report.html"));
    std::fs::write(folder.join("report.json"), &json)?;
    std::fs::write(&page, report.to_html())?;
    note(format_args!("Report: {}", page.display()));
    terminal::result(&if args.json { json } else { report.to_string() })?;
    Ok(u8::from(report.arms.iter().any(|arm| arm.errors > 0)))
}

/// One arm for each combination, named after what differs among them.
async fn arms(args: &EvalArgs) -> Result<Vec<Arm>> {
    let mut arms = Vec::new();
    for config in each_or_none(&args.config) {
        for agent in each_or_none(&args.agent) {
            for preset in each_or_none(&args.preset) {
                let files = user_file().filter(|it| it.exists()).into_iter().chain(config.cloned());
                let files = files.map(SettingsFile::read).collect::<Result<Vec<_>>>()?;
                let mut settings = SettingsFile::merge(files)?;
                args.flags.apply(
                    &mut settings,
                    preset.copied(),
                    agent.map(|it| vec![it.clone()]),
                )?;
                detect::fill(&mut settings).await?;
                if settings.lessons || settings.telemetry.otlp.is_some() {
                    note("warning: an evaluation's runs share no lessons, and send no traces");
                }
                let parts = [
                    config
                        .filter(|_| args.config.len() > 1)
                        .map(|it| config_name(it, &args.config)),
                    agent.filter(|_| args.agent.len() > 1).map(|it| agent_name(it, &args.agent)),
                    preset.filter(|_| args.preset.len() > 1).map(Preset::to_string),
                ];
                let name = Vec::from_iter(parts.into_iter().flatten()).join(" ");
                let name = if name.is_empty() { settings.preset.to_string() } else { name };
                arms.push(Arm::new(name, settings.with_plan_read()?));
            }
        }
    }
    Ok(arms)
}

fn each_or_none<T>(values: &[T]) -> Vec<Option<&T>> {
    if values.is_empty() { vec![None] } else { values.iter().map(Some).collect() }
}

fn config_name(path: &Path, all: &[PathBuf]) -> String {
    let is_unique = all.iter().filter(|it| it.file_stem() == path.file_stem()).count() == 1;
    path.file_stem().filter(|_| is_unique).unwrap_or(path.as_os_str()).display().to_string()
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

//! Harbor's task folders, where a task needs no container.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::dockerfile::{self, Image};
use super::{Found, inside, read_instruction};
use crate::eval::SuiteTask;
use crate::eval::files::Placement;
use crate::eval::script::MAX_SCRIPT_BYTES;
use crate::eval::task::{Grader, Solution, Stage};
use crate::{Error, Result, excerpt, read_text, toml_text};

const USUAL_FOLDER: &str = "/app";
const MAX_LINE_BYTES: usize = 120;
/// Settings of `[environment]` that only Harbor can honour.
const CONTAINER_SETTINGS: [&str; 6] =
    ["env", "gpu_types", "healthcheck", "mcp_servers", "skills_dir", "tpu"];
/// A test that installs system packages would fail in the sandbox, and pass that off as a grade.
const SYSTEM_INSTALLERS: [&str; 5] = ["apt-get ", "apt install", "apk add", "dnf ", "yum "];

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    agent: Phase,
    #[serde(default)]
    verifier: Phase,
    #[serde(default)]
    environment: toml::Table,
    #[serde(default)]
    steps: Vec<Step>,
    multi_step_reward_strategy: Option<String>,
}

#[derive(Default, Deserialize)]
struct Phase {
    timeout_sec: Option<f64>,
    #[serde(default)]
    env: toml::Table,
}

#[derive(Default, Deserialize)]
struct Step {
    name: String,
    #[serde(default)]
    agent: Phase,
    #[serde(default)]
    verifier: Phase,
    min_reward: Option<toml::Value>,
}

/// Why a task was not read.
enum Obstacle {
    NeedsContainer(String),
    Fault(Error),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

pub(super) fn is_task(folder: &Path) -> bool {
    folder.join("task.toml").is_file()
}

pub(super) fn read(name: &str, folder: &Path, found: &mut Found) -> Result<()> {
    let mut installs = Vec::new();
    match read_task(name, folder, &mut installs) {
        Ok(task) => {
            found.tasks.push(task);
            if !installs.is_empty() {
                let installs = installs.join("; ");
                found.warnings.push(format!(
                    "task `{name}` expects this machine to have what its image installs: {installs}"
                ));
            }
        }
        Err(Obstacle::NeedsContainer(why)) => {
            found
                .warnings
                .push(format!("task `{name}` is left out, as it needs a container: {why}"));
        }
        Err(Obstacle::Fault(error)) => return Err(error),
    }
    Ok(())
}

fn read_task(name: &str, folder: &Path, installs: &mut Vec<String>) -> Result<SuiteTask, Obstacle> {
    let path = folder.join("task.toml");
    let config: Config = toml_text::parse(&read_text(&path, MAX_SCRIPT_BYTES)?)
        .map_err(|problem| problem.in_file(&path))?;
    check_settings(&config, folder)?;
    let image = read_image(&folder.join("environment"))?;
    let named = config.environment.get("workdir").and_then(toml::Value::as_str);
    let named = named.map(|path| Path::new(path).components().collect());
    let fixed: PathBuf = named.or(image.folder).unwrap_or_else(|| USUAL_FOLDER.into());
    if fixed.parent().is_none() {
        return Err(Obstacle::NeedsContainer("it works in /".to_owned()));
    }
    installs.extend(image.installs);

    let mut stages = Vec::new();
    if config.steps.is_empty() {
        stages.push(read_stage(&config, &Step::default(), folder, folder)?);
    }
    for step in &config.steps {
        let own = folder.join("steps").join(inside(&step.name)?);
        stages.push(read_stage(&config, step, folder, &own)?);
    }
    let mut files = Vec::new();
    for Placement { source, place } in image.files {
        let Ok(place) = place.strip_prefix(&fixed) else {
            return Err(Obstacle::NeedsContainer(format!("it puts files in {}", place.display())));
        };
        files.push(Placement { source, place: place.to_owned() });
    }
    if let Some(first) = stages.first_mut() {
        first.files.splice(0..0, files);
    }

    let mut task = SuiteTask::new(name, folder, stages)?;
    task.fixed_folder = Some(fixed.display().to_string());
    task.is_graded_at_end = config.multi_step_reward_strategy.as_deref() == Some("final");
    Ok(task)
}

fn check_settings(config: &Config, folder: &Path) -> Result<(), Obstacle> {
    let is_set = |key: &&str| match config.environment.get(*key) {
        Some(toml::Value::Array(items)) => !items.is_empty(),
        Some(toml::Value::Table(table)) => !table.is_empty(),
        other => other.is_some(),
    };
    let has = |name: &str| folder.join("environment").join(name).exists();
    let mut verifiers = config.steps.iter().map(|step| &step.verifier).chain([&config.verifier]);
    let why = if let Some(key) = CONTAINER_SETTINGS.into_iter().find(is_set) {
        format!("it sets `environment.{key}`")
    } else if verifiers.any(|verifier| !verifier.env.is_empty()) {
        "it sets `verifier.env`".to_owned()
    } else if has("docker-compose.yaml") || has("docker-compose.yml") {
        "it has a compose file".to_owned()
    } else if config.environment.contains_key("docker_image") && !has("Dockerfile") {
        "it names an image, and has no Dockerfile".to_owned()
    } else {
        return Ok(());
    };
    Err(Obstacle::NeedsContainer(why))
}

fn read_image(context: &Path) -> Result<Image, Obstacle> {
    let path = context.join("Dockerfile");
    if !path.exists() {
        return Ok(Image::default());
    }
    dockerfile::read(&read_text(path, MAX_SCRIPT_BYTES)?, context).map_err(|line| {
        Obstacle::NeedsContainer(format!("its Dockerfile has `{}`", excerpt(&line, MAX_LINE_BYTES)))
    })
}

/// `own` is the step's folder, or the task's if it has no steps.
fn read_stage(config: &Config, step: &Step, task: &Path, own: &Path) -> Result<Stage, Obstacle> {
    // A step's tests go over those that all steps share.
    let mut folders = vec![task.join("tests"), own.join("tests")];
    folders.dedup();
    folders.retain(|folder| folder.is_dir());
    let Some(script) = folders.iter().map(|it| it.join("test.sh")).rfind(|it| it.is_file()) else {
        return Err(Error::invalid(format!("{} has no tests/test.sh", own.display())).into());
    };
    let script = read_text(script, MAX_SCRIPT_BYTES)?;
    for line in script.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if SYSTEM_INSTALLERS.iter().any(|installer| line.contains(installer)) {
            let line = excerpt(line, MAX_LINE_BYTES);
            return Err(Obstacle::NeedsContainer(format!("its test.sh has `{line}`")));
        }
    }

    let least = step.min_reward.as_ref().map(|least| least.get("reward").unwrap_or(least));
    let mut stage = Stage {
        name: step.name.clone(),
        goal: read_instruction(&own.join("instruction.md"))?,
        time_limit: seconds(step.agent.timeout_sec.or(config.agent.timeout_sec))?,
        graders: vec![Grader::Reward {
            folders,
            time_limit: seconds(step.verifier.timeout_sec.or(config.verifier.timeout_sec))?,
        }],
        least_score: least.and_then(|least| least.clone().try_into().ok()),
        ..Stage::default()
    };
    if own != task && own.join("workdir").is_dir() {
        stage.files.push(Placement { source: own.join("workdir"), place: PathBuf::new() });
        stage.has_setup = own.join("workdir/setup.sh").is_file();
    }
    if own.join("solution/solve.sh").is_file() {
        stage.solution = Some(Solution::Folder(own.join("solution")));
    }
    Ok(stage)
}

fn seconds(limit: Option<f64>) -> Result<Option<Duration>> {
    let Some(limit) = limit else { return Ok(None) };
    match Duration::try_from_secs_f64(limit) {
        Ok(time) if !time.is_zero() => Ok(Some(time)),
        _ => Err(Error::invalid(format!("`timeout_sec` must be above zero, and is {limit}"))),
    }
}

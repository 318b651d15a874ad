//! The routes of the form for a new run.

use axum::Json;
use axum::extract::{Query, State};
use longhorizon::{
    AgentSpec, Backend, Budget, Detector, Error, Preset, Result, Role, SettingsSources, runs,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::bench::{Bench, Shared};
use super::budgets;
use super::flags::{BUDGETS, argument, flags};
use super::refusal::Answer;
use crate::output::advice::{HOW_TO_TRUST, with_flags};

/// The fields that become flags of the same name.
const SETTINGS: [&str; 19] = [
    "check",
    "protect",
    "preset",
    "agent",
    "planner",
    "executor",
    "auditor",
    "base_url",
    "writable",
    "branch",
    "setup",
    "copy",
    "plan",
    "keep_going",
    "tick",
    "minimize",
    "maximize",
    "target",
    "patience",
];

#[derive(Deserialize)]
pub(super) struct NewRun {
    goal: String,
    folder: Option<String>,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

#[derive(Deserialize)]
pub(super) struct Place {
    #[serde(default)]
    folder: String,
}

pub(super) async fn start(State(bench): Shared, Json(mut new): Json<NewRun>) -> Answer {
    let file = tempfile::NamedTempFile::new().map_err(Error::from)?;
    std::fs::write(&file, new.goal).map_err(Error::from)?;
    let folder = bench.locate(&argument(new.folder.unwrap_or_default())?);
    if let Some(Value::String(plan)) = new.settings.get_mut("plan") {
        // Nobody at the page knows where the server was started.
        *plan = super::bench::locate_from(&folder, plan).display().to_string();
    }
    let own =
        ["run".into(), format!("@{}", file.path().display()), format!("-C{}", folder.display())];
    let flags = flags(new.settings, &[&SETTINGS[..], &BUDGETS].concat())?;
    Ok(Json(bench.launcher.start(own.into_iter().chain(flags).collect()).await?))
}

pub(super) async fn defaults(State(bench): Shared, Query(place): Query<Place>) -> Json<Value> {
    let builtin = budgets::limits(&Budget::default());
    let mut view = json!({
        "folder": bench.folder.to_string_lossy(),
        "presets": Vec::from_iter(Preset::ALL.iter().map(Preset::to_string)),
        "max_rounds": builtin["max_rounds"],
        "max_time": builtin["max_time"],
    });
    match in_force(&bench, &place.folder) {
        Ok(settings) => {
            view["max_rounds"] = settings["max_rounds"].clone();
            view["max_time"] = settings["max_time"].clone();
            view["settings"] = settings;
        }
        Err(error) => view["problem"] = with_flags(&error.to_string()).into(),
    }
    Json(view)
}

/// What a run in `folder` gets for each field that the form leaves empty.
fn in_force(bench: &Bench, folder: &str) -> Result<Value> {
    let folder = runs::resolve_folder(bench.locate(folder))?;
    let layers = SettingsSources::new().load(&folder, &bench.home)?;
    let settings = layers.of_files()?;
    let names = |agents: &[AgentSpec]| Vec::from_iter(agents.iter().map(AgentSpec::to_string));
    let of_role =
        |role, own: &Option<Vec<AgentSpec>>| own.as_ref().map(|_| names(settings.agents_for(role)));
    let mut view = json!({
        "files": Vec::from_iter(layers.files().iter().map(|it| it.path().to_string_lossy())),
        "withheld": layers.withheld().map(|it| format!("{it}. {HOW_TO_TRUST}")),
        "preset": settings.preset.to_string(),
        "agent": settings.agent.as_deref().map(names),
        "planner": of_role(Role::Planner, &settings.planner),
        "executor": of_role(Role::Executor, &settings.executor),
        "auditor": of_role(Role::Auditor, &settings.auditor),
        "check": settings.check,
        "protect": settings.protect,
        "branch": settings.branch,
        "setup": settings.setup,
        "plan": settings.plan.as_ref().map(|it| it.to_string_lossy()),
        "keep_going": settings.keep_going,
        "minimize": settings.minimize,
        "maximize": settings.maximize,
        "target": settings.target,
        "patience": settings.patience,
    });
    let limits = budgets::limits(&settings.budget());
    for name in BUDGETS {
        view[name] = limits[name].clone();
    }
    Ok(view)
}

/// The agents that this machine has, in the order in which a run would choose one.
pub(super) async fn agents() -> Json<Value> {
    let usable = |backend: &Backend| {
        Some(json!({ "agent": backend.agent()?.to_string(), "detail": backend.detail() }))
    };
    Json(Detector::new().all().await.iter().filter_map(usable).collect())
}

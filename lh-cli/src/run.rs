//! `lh run` and `lh resume`.

use std::path::Path;

use longhorizon::evolve::{Version, Versions};
use longhorizon::local::Sandbox;
use longhorizon::{
    AgentSpec, Goal, Home, Report, Result, Resume, Role, RunHandle, RunId, Settings, State, Status,
    Step, Usage, excerpt, read_text,
};

use crate::args::{ResumeArgs, RunArgs};
use crate::config::Config;
use crate::flags::Flags;
#[cfg(feature = "temporal")]
use crate::fleet::Remote;
use crate::progress::Progress;
use crate::signals::Signals;
use crate::store::StoreArgs;
use crate::terminal::{self, Tone, note, note_in};
use crate::{asking, detect, exit, runs, traces, warnings};

const MAX_SPEC_BYTES: usize = 80;

pub(crate) async fn run(args: RunArgs, place: &StoreArgs) -> Result<u8> {
    let text = match args.goal.strip_prefix('@') {
        Some(path) => read_text(path, Goal::MAX_BYTES)?,
        None => args.goal.clone(),
    };
    let home = place.home().await?;
    let settings = settle(&args.flags, &args.folder, &home).await?;
    let goal = settings.goal(text, &args.folder)?;
    let harness = settings.harness(&args.folder, &home).await?;
    settings.check_copies(&args.folder, &home)?;
    let begin = async |run: &RunId| {
        introduce(run, &settings, &args.folder);
        warnings::about_unused_agents(&settings);
        warnings::about_idle_globs(&settings.protect, &args.folder);
        warnings::about_protected_links(&settings.protect, &args.folder);
        let progress = Progress::new(run.clone(), &settings, Usage::default());
        traces::exporter(&settings, &home, run).await.map(|exporter| (progress, exporter))
    };
    let end = async |report: Report| match settings.plan_only && report.status() == Status::Paused {
        true => show_plan(&State::load(harness.store(), report.run()).await?, &report, args.json),
        false => give(&report, args.json),
    };
    #[cfg(feature = "temporal")]
    if let Some(remote) = Remote::connect(&args.remote, place, &home).await? {
        let run = remote.fleet.start(&harness, goal).await?;
        let (progress, exporter) = begin(run.run()).await?;
        let following = remote.follow(run, progress, (&home, &args.folder), args.json);
        let Some(report) = traces::during(exporter, following).await? else { return Ok(0) };
        return end(report).await;
    }
    let signals = Signals::listen()?;
    let handle = harness.start(goal).await?;
    let (progress, exporter) = begin(handle.run()).await?;
    describe_sandbox(&settings, &args.folder, &home);
    end(traces::during(exporter, follow(handle, signals, progress)).await?).await
}

fn show_plan(state: &State, report: &Report, json: bool) -> Result<u8> {
    let requirements = state.contract().requirements();
    let steps: Vec<&Step> = state.planned_steps().collect();
    terminal::result(&if json {
        let mut shown = serde_json::to_value(report)?;
        shown["contract"] = serde_json::to_value(requirements)?;
        shown["plan"] = serde_json::to_value(steps)?;
        shown.to_string()
    } else {
        let contract = requirements.iter().map(|it| format!("R{}: {it}\n", it.number()));
        let checks = state.goal().checks().iter().map(|check| format!("Check: `{check}`\n"));
        let plan: String =
            (1..).zip(steps).map(|(number, it)| format!("{number}. {it}\n")).collect();
        format!("# Contract\n\n{}\n# Plan\n\n{plan}", contract.chain(checks).collect::<String>())
    })?;
    Ok(exit::for_status(report.status()))
}

/// Flags, then an evolved version, then files, then defaults. A role that is left without an agent gets the first usable one.
async fn settle(flags: &Flags, folder: &Path, home: &Home) -> Result<Settings> {
    let config = Config::load_or_ask(folder, flags.config.as_deref(), home)?;
    let mut settings = config.settings(|settings| flags.apply(settings))?;
    config.warn_or_refuse(&settings)?;
    detect::fill(&mut settings).await?;
    // What is wrong with the folder is better said by the harness.
    let Ok(versions) = Versions::of(home, folder) else { return Ok(settings) };
    if let Some(Version { number, rolled_back: Some(why), .. }) = versions.review().await? {
        note(format_args!("Evolved version {number} is rolled back: {why}"));
    }
    if let Some(number) = versions.serve(&mut settings)? {
        note(format_args!("Using evolved version {number}"));
        // A flag beats a version too.
        let protect = std::mem::take(&mut settings.protect);
        flags.apply(&mut settings)?;
        // No version changes them, and their order matters.
        settings.protect = protect;
    }
    Ok(settings)
}

pub(crate) async fn resume(args: ResumeArgs, place: &StoreArgs) -> Result<u8> {
    let home = place.home().await?;
    let store = home.store().await?;
    let run = runs::find(&store, &args.which).await?;
    let state = State::load(&store, &run).await?;
    let (mut settings, mut limits) = (Settings::of_run(state.setup())?, Settings::default());
    args.limits.apply(&mut limits);
    let budget = limits.limits_over(*state.budget());
    settings.max_cost = budget.cost_usd();
    let folder = runs::folder_of(state.setup())?;
    let harness = settings.harness(folder, &home).await?;
    let mut exporter = traces::exporter(&settings, &home, &run).await?;
    if let Some(exporter) = &mut exporter {
        exporter.skip().await?;
    }
    let resume = args.message.iter().fold(Resume::new(run.clone()), Resume::with_message);
    let resume = args.checks.iter().fold(resume.with_budget(budget), Resume::with_check);
    let progress = Progress::new(run.clone(), &settings, state.usage());
    #[cfg(feature = "temporal")]
    if let Some(remote) = Remote::connect(&args.remote, place, &home).await? {
        let is_unchanged = args.checks.is_empty() && budget == *state.budget();
        let run = match is_unchanged && store.entry(&run).await?.is_live() {
            true => remote.join(&run, args.message).await?,
            false => {
                if remote.detach {
                    // Nothing would show what the resume brings back.
                    crate::time_travel::retrieve(&home, folder, &run).await?;
                }
                remote.fleet.resume(&harness, resume).await?
            }
        };
        introduce(run.run(), &settings, folder);
        let following = remote.follow(run, progress, (&home, folder), args.json);
        return traces::during(exporter, following).await?.map_or(Ok(0), |it| give(&it, args.json));
    }
    let signals = Signals::listen()?;
    let handle = harness.resume(resume).await?;
    introduce(handle.run(), &settings, folder);
    describe_sandbox(&settings, folder, &home);
    give(&traces::during(exporter, follow(handle, signals, progress)).await?, args.json)
}

fn introduce(run: &RunId, settings: &Settings, folder: &Path) {
    note(format_args!("Run {run}, preset {}", settings.preset));
    for role in [Role::Planner, Role::Executor, Role::Auditor] {
        cast_of(settings, role).iter().for_each(|cast| note(format_args!("  {cast}")));
    }
    if settings.environment(folder).sandbox() == Sandbox::Unavailable {
        note(
            "This system has no Landlock, so commands are not confined. Snapshots still guard the workspace.",
        );
    }
}

/// For a run on this machine. A worker's sandbox may differ.
fn describe_sandbox(settings: &Settings, folder: &Path, home: &Home) {
    if !settings.agents_for(Role::Auditor).is_empty() {
        note(format_args!("  {}.", settings.auditor_confinement(folder, home)));
    }
    for warning in settings.sandbox_warnings(folder, home) {
        note(format_args!("warning: {warning}"));
    }
}

/// A role and its agents on one line, if it has any.
pub(crate) fn cast_of(settings: &Settings, role: Role) -> Option<String> {
    let name = |spec: &AgentSpec| excerpt(&spec.to_string(), MAX_SPEC_BYTES).replace('\n', " ");
    let names: Vec<String> = settings.agents_for(role).iter().map(name).collect();
    (!names.is_empty()).then(|| format!("{role}: {}", names.join(", then ")))
}

async fn follow(handle: RunHandle, mut signals: Signals, mut progress: Progress) -> Result<Report> {
    let (showing, control) = (progress.follow(handle.updates()), handle.control());
    let stopping = signals.stop_then_exit(async { control.stop() });
    let finishing = async {
        asking::attend(&handle).await;
        handle.finish().await
    };
    let report = tokio::select! {
        (report, ()) = async { tokio::join!(finishing, showing) } => report?,
        never = stopping => match never {},
    };
    conclude(&report, "");
    Ok(report)
}

pub(crate) fn give(report: &Report, json: bool) -> Result<u8> {
    terminal::result(&if json {
        serde_json::to_string(report)?
    } else {
        report.reply().to_owned()
    })?;
    Ok(exit::for_status(report.status()))
}

/// `flags` are those that a resume needs again.
pub(crate) fn conclude(report: &Report, flags: &str) {
    let (run, rounds) = (format!("{}{flags}", report.run()), report.rounds());
    note_in(
        Tone::of_status(report.status()),
        format_args!("{}: {}", report.status(), report.reason()),
    );
    note(format_args!("{rounds} round{}, {}", if rounds == 1 { "" } else { "s" }, report.usage()));
    if !report.time_saved().is_zero() || report.discarded_usage().calls() > 0 {
        let (saved, discarded) = (terminal::clock(report.time_saved()), report.discarded_usage());
        note(format_args!("Branches saved {saved}. Discarded work took {discarded}"));
    }
    match report.status() {
        Status::Complete | Status::Unverified => {}
        Status::Waiting => note(format_args!("Answer with: lh resume {run} --message TEXT")),
        Status::Exhausted => {
            note(format_args!("Go on with a higher limit: lh resume {run} --max-… (see --help)"))
        }
        Status::Blocked | Status::Stalled => {
            note(format_args!("Go on with advice: lh resume {run} --message TEXT"))
        }
        _ => note(format_args!("Go on with: lh resume {run}")),
    }
}

//! `lh run` and `lh resume`.

use std::path::Path;

use longhorizon::evolve::{Version, Versions};
use longhorizon::local::Sandbox;
use longhorizon::{
    AgentSpec, Goal, Home, Report, Result, Resume, Role, RunHandle, Settings, State, Status, Step,
    Usage, excerpt, read_text,
};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::args::{ResumeArgs, RunArgs};
use crate::config::Config;
use crate::flags::Flags;
use crate::progress::Progress;
use crate::terminal::{self, Tone, note, note_in};
use crate::{asking, detect, exit, runs, traces, warnings};

const MAX_SPEC_BYTES: usize = 80;

pub(crate) async fn run(args: RunArgs) -> Result<u8> {
    let text = match args.goal.strip_prefix('@') {
        Some(path) => read_text(path, Goal::MAX_BYTES)?,
        None => args.goal.clone(),
    };
    let home = Home::locate()?;
    let settings = settle(&args.flags, &args.folder, &home).await?;
    let goal = settings.goal(text, &args.folder)?;
    let harness = settings.harness(&args.folder, &home).await?;
    let signals = Signals::listen()?;
    let handle = harness.start(goal).await?;
    introduce(&handle, &settings, &args.folder);
    warnings::about_unused_agents(&settings);
    warnings::about_idle_globs(&settings.protect, &args.folder);
    warnings::about_protected_links(&settings.protect, &args.folder);
    let progress = Progress::new(handle.run().clone(), &settings, Usage::default());
    let exporter = traces::exporter(&settings, &home, handle.run()).await?;
    let report = traces::during(exporter, follow(handle, signals, progress)).await?;
    if settings.plan_only && report.status() == Status::Paused {
        return show_plan(&State::load(harness.store(), report.run()).await?, &report, args.json);
    }
    give(&report, args.json)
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
        flags.apply(&mut settings)?;
    }
    Ok(settings)
}

pub(crate) async fn resume(args: ResumeArgs) -> Result<u8> {
    let home = Home::locate()?;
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
    let resume = Resume::new(run).with_budget(budget);
    let resume = args.message.into_iter().fold(resume, Resume::with_message);
    let signals = Signals::listen()?;
    let handle = harness.resume(args.checks.into_iter().fold(resume, Resume::with_check)).await?;
    introduce(&handle, &settings, folder);
    let progress = Progress::new(handle.run().clone(), &settings, state.usage());
    give(&traces::during(exporter, follow(handle, signals, progress)).await?, args.json)
}

fn introduce(handle: &RunHandle, settings: &Settings, folder: &Path) {
    note(format_args!("Run {}, preset {}", handle.run(), settings.preset));
    for role in [Role::Planner, Role::Executor, Role::Auditor] {
        cast_of(settings, role).iter().for_each(|cast| note(format_args!("  {cast}")));
    }
    if settings.environment(folder).sandbox() == Sandbox::Unavailable {
        note(
            "This system has no Landlock, so commands are not confined. Snapshots still guard the workspace.",
        );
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
    let stopping = async {
        signals.next().await;
        control.stop();
        note("Stopping. Press Ctrl-C again to stop at once.");
        signals.next().await;
        // The run is as safe as after a crash, and its commands end when this process does.
        std::process::exit(exit::INTERRUPTED.into())
    };
    let finishing = async {
        asking::attend(&handle).await;
        handle.finish().await
    };
    let report = tokio::select! {
        (report, ()) = async { tokio::join!(finishing, showing) } => report?,
        never = stopping => never,
    };
    conclude(&report);
    Ok(report)
}

fn give(report: &Report, json: bool) -> Result<u8> {
    terminal::result(&if json {
        serde_json::to_string(report)?
    } else {
        report.reply().to_owned()
    })?;
    Ok(exit::for_status(report.status()))
}

fn conclude(report: &Report) {
    let (run, rounds) = (report.run(), report.rounds());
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

/// Ctrl-C and SIGTERM. Listening starts before the run does, so that neither is ever missed.
struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    fn listen() -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}

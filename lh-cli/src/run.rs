//! `lh run` and `lh resume`.

use std::path::Path;

use longhorizon::local::Sandbox;
use longhorizon::{
    Goal, Home, Report, Result, Resume, Role, RunHandle, Settings, State, Status, Usage, excerpt,
};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::args::{ResumeArgs, RunArgs};
use crate::progress::Progress;
use crate::terminal::{self, note};
use crate::{exit, goal_text, runs, warnings};

const MAX_SPEC_BYTES: usize = 80;

pub(crate) async fn run(args: RunArgs) -> Result<u8> {
    let goal = Goal::new(goal_text::read(&args.goal)?);
    let goal = args.checks.iter().fold(goal, Goal::check);
    let goal = args.protected.iter().fold(goal, Goal::protect);
    let goal = args.included.iter().fold(goal, Goal::include);
    let settings = args.settings();
    let harness = settings.harness(&args.folder, &Home::locate()?).await?;
    let signals = Signals::listen()?;
    let handle = harness.start(goal).await?;
    introduce(&handle, &settings, &args.folder);
    warnings::about_unused_agents(&settings);
    warnings::about_idle_globs(&args.protected, &args.folder);
    warnings::about_protected_links(&args.protected, &args.folder);
    let progress = Progress::new(handle.run().clone(), &settings, Usage::default());
    follow(handle, signals, progress, args.json).await
}

pub(crate) async fn resume(args: ResumeArgs) -> Result<u8> {
    let home = Home::locate()?;
    let store = home.store().await?;
    let run = runs::find(&store, &args.which).await?;
    let state = State::load(&store, &run).await?;
    let settings = Settings::of_run(state.setup())?;
    let folder = runs::folder_of(state.setup())?;
    let harness = settings.harness(folder, &home).await?;
    let resume = Resume::new(run).with_budget(args.limits.over(*state.budget()));
    let resume = args.message.into_iter().fold(resume, Resume::with_message);
    let signals = Signals::listen()?;
    let handle = harness.resume(args.checks.into_iter().fold(resume, Resume::with_check)).await?;
    introduce(&handle, &settings, folder);
    let progress = Progress::new(handle.run().clone(), &settings, state.usage());
    follow(handle, signals, progress, args.json).await
}

fn introduce(handle: &RunHandle, settings: &Settings, folder: &Path) {
    note(format_args!("Run {}, preset {}", handle.run(), settings.preset));
    for role in [Role::Planner, Role::Executor, Role::Auditor] {
        if let Some(agent) = settings.agent_for(role) {
            note(format_args!(
                "  {role}: {}",
                excerpt(&agent.to_string().replace('\n', " "), MAX_SPEC_BYTES)
            ));
        }
    }
    if settings.environment(folder).sandbox() == Sandbox::Unavailable {
        note(
            "This system has no Landlock, so commands are not confined. Snapshots still guard the workspace.",
        );
    }
}

async fn follow(
    handle: RunHandle,
    mut signals: Signals,
    mut progress: Progress,
    json: bool,
) -> Result<u8> {
    let (mut updates, control) = (handle.updates(), handle.control());
    let showing = async {
        while let Some(update) = updates.recv().await {
            progress.show(&update);
        }
    };
    let stopping = async {
        signals.next().await;
        control.stop();
        note("Stopping. Press Ctrl-C again to stop at once.");
        signals.next().await;
        // The run is as safe as after a crash, and its commands end when this process does.
        std::process::exit(exit::INTERRUPTED.into())
    };
    let report = tokio::select! {
        (report, ()) = async { tokio::join!(handle.finish(), showing) } => report?,
        never = stopping => never,
    };
    conclude(&report);
    terminal::result(&if json {
        serde_json::to_string(&report)?
    } else {
        report.reply().to_owned()
    })?;
    Ok(exit::for_status(report.status()))
}

fn conclude(report: &Report) {
    let (run, rounds) = (report.run(), report.rounds());
    note(format_args!("{}: {}", report.status(), report.reason()));
    note(format_args!("{rounds} round{}, {}", if rounds == 1 { "" } else { "s" }, report.usage()));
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

//! Live progress on stderr: the round, the role, the current tool, verdicts and spending.

use std::collections::HashSet;
use std::fmt::Display;
use std::time::{Duration, Instant};

use longhorizon::local::DENIED_WRITE_PREFIX;
use longhorizon::{
    Activity, Budget, Checks, Event, LeftOut, Record, Role, RunId, Settings, Task, Update, Updates,
    Usage, excerpt,
};

use super::changes::how_to_recover;
use super::countdown::Countdown;
use super::terminal::{Tone, clock, indented, note, note_in};

const MAX_TOOL_BYTES: usize = 160;
const MAX_EVENT_BYTES: usize = 900;

pub(crate) struct Progress {
    began: Instant,
    run: RunId,
    spent: Usage,
    budget: Budget,
    has_planner: bool,
    said_once: HashSet<String>,
    countdown: Countdown,
}

impl Progress {
    pub(crate) fn new(run: RunId, settings: &Settings, spent: Usage) -> Self {
        Self {
            began: Instant::now(),
            run,
            spent,
            budget: Budget::default(),
            has_planner: settings.has(Role::Planner),
            said_once: HashSet::new(),
            countdown: Countdown::default(),
        }
    }

    /// Shows a run's updates until it is over.
    pub(crate) async fn follow(&mut self, mut updates: Updates) {
        loop {
            let mut next = std::pin::pin!(updates.recv());
            let update = loop {
                tokio::select! {
                    update = &mut next => break update,
                    () = self.countdown.tick() => {}
                }
            };
            let Some(update) = update else { return self.countdown.stop() };
            self.show(&update);
        }
    }

    fn show(&mut self, update: &Update) {
        match update {
            Update::Recorded(record) => self.record(record),
            Update::Activity { activity, .. } => self.activity(activity),
            _ => {}
        }
    }

    pub(crate) fn record(&mut self, record: &Record) {
        let event = record.event();
        match event {
            Event::Created { setup, .. } => self.budget(setup.budget()),
            Event::Resumed { budget: total, .. } => self.budget(total),
            Event::Spent { usage, .. } => self.spent += **usage,
            Event::Started { task, round, .. } => self.started(*task, *round, record),
            Event::Observed { observation, .. } if !observation.left_out().is_empty() => {
                let paths = LeftOut::list(observation.left_out());
                self.once(format!("Left out of snapshots: {paths}"));
                self.describe(event);
            }
            // Each run of a score's command may leave the same files.
            Event::PuttingBack { saved, .. } if !self.said_once.insert(saved.to_string()) => {}
            Event::Restored { saved, .. } | Event::PuttingBack { saved, .. } => {
                self.describe(event);
                detail(how_to_recover(&self.run, saved));
            }
            Event::Moved { saved: Some(saved), replaced_edits, .. }
                if !replaced_edits.is_empty() =>
            {
                self.describe(event);
                detail(how_to_recover(&self.run, saved));
            }
            Event::Checked { checks, .. } => self.checked(checks),
            Event::Judged { verdict, .. } => {
                let text = event.describe().unwrap_or_default();
                note_in(
                    Tone::of_outcome(verdict.outcome()),
                    indented(excerpt(text.trim_end(), MAX_EVENT_BYTES)),
                );
            }
            Event::Awaiting { awaited, .. } => {
                self.describe(event);
                if let Some(name) = awaited.wait().event() {
                    self.once(format!(
                        "Deliver it with: lh event {} {name} [--data TEXT]",
                        self.run
                    ));
                } else if awaited.wait().job().is_some() {
                    self.once(format!("Read a job's output with: lh log {} --job", self.run));
                }
            }
            Event::Ended { .. } => {}
            _ => self.describe(event),
        }
    }

    fn budget(&mut self, budget: &Budget) {
        self.budget = *budget;
        let step = humantime::format_duration(budget.step_timeout());
        let check = humantime::format_duration(budget.check_timeout());
        note(format_args!("  budget: {budget}; {step} a step, {check} a check"));
    }

    fn started(&self, task: Task, round: u32, record: &Record) {
        let doing = match task {
            Task::Contract | Task::Plan | Task::Reply if !self.has_planner => return,
            Task::Contract => "planner, drawing the contract".to_owned(),
            Task::Plan => format!("round {round}: planner"),
            Task::Execute => format!("round {round}: executor"),
            Task::Verify(scope) => format!("auditor, judging the {scope}"),
            Task::Check => "checks".to_owned(),
            Task::Score => "measuring the score".to_owned(),
            Task::Await => "waiting".to_owned(),
            Task::Reply => "writing the reply".to_owned(),
            _ => return,
        };
        let used = match self.spent.calls() {
            0 => String::new(),
            _ => {
                format!(" ({}; {:.0}% of the budget)", self.spent, 100.0 * self.share_used(record))
            }
        };
        note_in(Tone::Heading, format_args!("[{}] {doing}{used}", clock(self.began.elapsed())));
    }

    /// Of whichever limit is nearest.
    fn share_used(&self, record: &Record) -> f64 {
        let Self { budget, spent, .. } = self;
        let tokens = budget.tokens().map(|all| spent.uncached_tokens() as f64 / all as f64);
        let cost = spent.cost_usd().zip(budget.cost_usd()).map(|(used, all)| used / all);
        let rounds = f64::from(record.round()) / f64::from(budget.rounds());
        let time = record.elapsed().div_duration_f64(budget.time());
        tokens.into_iter().chain(cost).fold(rounds.max(time), f64::max)
    }

    fn checked(&mut self, checks: &Checks) {
        for check in checks.all() {
            let flaky = if check.is_flaky() { " (flaky: it failed once first)" } else { "" };
            detail(format_args!(
                "`{}`: {}{flaky}",
                excerpt(check.command(), MAX_TOOL_BYTES),
                check.outcome()
            ));
            self.denied_writes(check.output());
        }
    }

    fn activity(&mut self, activity: &Activity) {
        match activity {
            Activity::ToolStarted { name, input, .. } => {
                detail(format_args!("{name}: {}", one_line(input)))
            }
            Activity::ToolFinished { name, ok, output, .. } => {
                if !ok {
                    detail(format_args!("{name} failed: {}", one_line(output)));
                }
                self.denied_writes(output);
            }
            Activity::Waiting { delay, reason, .. } => {
                self.countdown.start(*delay);
                let delay = humantime::format_duration(Duration::from_secs(delay.as_secs().max(1)));
                detail(format_args!("Retrying in {delay}: {reason}"));
            }
            Activity::Notice(text) => self.once(text.clone()),
            _ => {}
        }
    }

    fn describe(&self, event: &Event) {
        if let Some(text) = super::views::describe(event) {
            detail(excerpt(text.trim_end(), MAX_EVENT_BYTES));
        }
    }

    fn denied_writes(&mut self, output: &str) {
        for line in output.lines().filter(|line| line.starts_with(DENIED_WRITE_PREFIX)) {
            self.once(line.to_owned());
        }
    }

    fn once(&mut self, text: String) {
        if !self.said_once.contains(&text) {
            detail(&text);
            self.said_once.insert(text);
        }
    }
}

fn one_line(text: &str) -> String {
    excerpt(text.trim(), MAX_TOOL_BYTES).replace('\n', " ⏎ ")
}

fn detail(text: impl Display) {
    note(indented(text));
}

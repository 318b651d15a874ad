//! Live progress on stderr: the round, the role, the current tool, verdicts and spending.

use std::collections::HashSet;
use std::fmt::Display;
use std::time::{Duration, Instant};

use longhorizon::local::DENIED_WRITE_PREFIX;
use longhorizon::{
    Activity, Actor, Budget, Checks, Event, LeftOut, Record, Role, RunId, Settings, Task, Update,
    Updates, Usage, excerpt,
};

use crate::countdown::Countdown;
use crate::terminal::{clock, note};
use crate::time_travel;

const MAX_TOOL_BYTES: usize = 160;
const MAX_EVENT_BYTES: usize = 900;

pub(crate) struct Progress {
    began: Instant,
    run: RunId,
    spent: Usage,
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

    fn record(&mut self, record: &Record) {
        let event = record.event();
        match event {
            Event::Created { setup, .. } => budget(setup.budget()),
            Event::Resumed { budget: total, .. } => budget(total),
            Event::Spent { usage, .. } => self.spent += **usage,
            Event::Started { task, round, .. } => self.started(*task, *round),
            Event::Observed { by, observation, .. } if !observation.left_out().is_empty() => {
                let paths = LeftOut::list(observation.left_out());
                self.once(format!("Left out of snapshots, so not restorable: {paths}"));
                if *by == Actor::Executor {
                    self.describe(event);
                }
            }
            Event::Restored { saved, .. } => {
                self.describe(event);
                detail(time_travel::how_to_recover(&self.run, saved));
            }
            Event::Checked { checks, .. } => self.checked(checks),
            Event::Ended { .. } | Event::Message { .. } => {}
            _ => self.describe(event),
        }
    }

    fn started(&self, task: Task, round: u32) {
        let doing = match task {
            Task::Contract | Task::Plan | Task::Reply if !self.has_planner => return,
            Task::Contract => "planner, drawing the contract".to_owned(),
            Task::Plan => format!("round {round}: planner"),
            Task::Execute => format!("round {round}: executor"),
            Task::Verify(scope) => format!("auditor, judging the {scope}"),
            Task::Check => "checks".to_owned(),
            Task::Reply => "writing the reply".to_owned(),
            _ => return,
        };
        let spent =
            if self.spent.calls() == 0 { String::new() } else { format!(" ({})", self.spent) };
        note(format_args!("[{}] {doing}{spent}", clock(self.began.elapsed())));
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
            Activity::ToolStarted { name, input } => {
                detail(format_args!("{name}: {}", one_line(input)))
            }
            Activity::ToolFinished { name, ok, output } => {
                if !ok {
                    detail(format_args!("{name} failed: {}", one_line(output)));
                }
                self.denied_writes(output);
            }
            Activity::Waiting { delay, reason } => {
                self.countdown.start(*delay);
                let delay = humantime::format_duration(Duration::from_secs(delay.as_secs().max(1)));
                detail(format_args!("Retrying in {delay}: {reason}"));
            }
            Activity::Notice(text) => self.once(text.clone()),
            _ => {}
        }
    }

    fn describe(&self, event: &Event) {
        event.describe().iter().for_each(|text| detail(excerpt(text.trim_end(), MAX_EVENT_BYTES)));
    }

    fn denied_writes(&mut self, output: &str) {
        output
            .lines()
            .filter(|line| line.starts_with(DENIED_WRITE_PREFIX))
            .for_each(|line| self.once(line.to_owned()));
    }

    fn once(&mut self, text: String) {
        if !self.said_once.contains(&text) {
            detail(&text);
            self.said_once.insert(text);
        }
    }
}

fn budget(budget: &Budget) {
    let (step, check) = (
        humantime::format_duration(budget.step_timeout()),
        humantime::format_duration(budget.check_timeout()),
    );
    note(format_args!("  budget: {budget}; {step} a step, {check} a check"));
}

fn one_line(text: &str) -> String {
    excerpt(text.trim(), MAX_TOOL_BYTES).replace('\n', " ⏎ ")
}

fn detail(text: impl Display) {
    note(format_args!("    {}", text.to_string().replace('\n', "\n      ")));
}
